//! What the `meaning` of a machine instruction works with.

use crate::{Address, Align, Base, Builder, Opcode, Operand, Tables, Type, Value};

/// Builds the generic instructions that a machine instruction stands for, and appends its results.
pub type Meaning = fn(&mut Machine, &[Operand], &mut Vec<Value>);

/// A builder, and the state that one machine instruction leaves for the next, such as condition flags.
///
/// A register arrives as the widest type of its bank. A result that is narrower has unspecified bits above it.
/// In a bank that has no registers, values keep their own types.
pub struct Machine<'f> {
    builder: Builder<'f>,
    state: Option<Value>,
    keeps_state: bool,
    lacks_state: bool,
    features: u64,
    result: Type,
    stand_ins: Vec<(usize, Value)>,
}

impl<'f> std::ops::Deref for Machine<'f> {
    type Target = Builder<'f>;
    fn deref(&self) -> &Builder<'f> {
        &self.builder
    }
}

impl std::ops::DerefMut for Machine<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

impl<'f> Machine<'f> {
    /// A machine with the features of `tables`, whose state is unspecified.
    pub fn new(builder: Builder<'f>, tables: &Tables) -> Machine<'f> {
        Machine {
            builder,
            state: None,
            keeps_state: false,
            lacks_state: false,
            features: tables.features,
            result: Type::TOKEN,
            stand_ins: Vec::new(),
        }
    }

    /// Whether it has all the features in `bits`.
    pub fn has(&self, bits: u64) -> bool {
        self.features & bits == bits
    }

    /// Starts an instruction whose first result has the type `result`.
    pub fn begin(&mut self, result: Type) {
        self.result = result;
    }

    /// The type of the instruction's first result.
    pub fn result_type(&self) -> Type {
        self.result
    }

    /// The generic `opcode` on `operands`, with the instruction's own result type.
    pub fn operation(&mut self, opcode: Opcode, operands: &[Value]) -> Value {
        self.builder.build_from(opcode, self.result, operands)
    }

    /// The immediate `number` as an i64 that nothing folds, since it is the result of a `G_FREEZE`.
    pub fn immediate(&mut self, number: impl Into<i64>) -> Value {
        let constant = self.builder.int(Type::I64, number.into());
        self.builder.freeze(constant)
    }

    /// What `instructions!` makes of `immediate(n)` where the meaning has no other use of `n`, the operand `at`.
    #[doc(hidden)]
    pub fn stand_in(&mut self, at: usize, number: impl Into<i64>) -> Value {
        let value = self.immediate(number);
        self.stand_ins.push((at, value));
        value
    }

    /// The values that have stood in for immediates since the last call, each after the index of its operand.
    ///
    /// A meaning depends on such an operand through these values alone. With another i64 in their place, it is the
    /// meaning for that immediate.
    pub fn take_stand_ins(&mut self) -> Vec<(usize, Value)> {
        std::mem::take(&mut self.stand_ins)
    }

    /// The state, as a `ty`. An instruction that reads it also keeps it.
    pub fn state(&mut self, ty: Type) -> Value {
        self.keeps_state = true;
        self.lacks_state |= self.state.is_none();
        self.state.unwrap_or_else(|| self.builder.undefined(ty))
    }

    /// Whether an instruction has set the state, and none has destroyed it since.
    pub fn has_state(&self) -> bool {
        self.state.is_some()
    }

    /// Whether an instruction has read the state while there was none.
    pub fn lacks_state(&self) -> bool {
        self.lacks_state
    }

    /// Replaces the state.
    pub fn set_state(&mut self, state: Value) {
        self.state = Some(state);
        self.keeps_state = true;
    }

    /// Ends an instruction. One that has not named the state destroys it, unless it `spares` it.
    pub fn finish(&mut self, spares: bool) {
        let is_kept = std::mem::take(&mut self.keeps_state) || spares;
        self.state = self.state.filter(|_| is_kept);
    }

    /// The pointer that a memory operand names. Whoever runs a meaning has made each one a plain value.
    pub fn pointer(&mut self, address: Address) -> Value {
        match address.base() {
            Base::Value(base) if address.index().is_none() => self.builder.offset(base, address.offset.into()),
            _ => self.builder.fail(crate::Error::invalid("a meaning cannot build an address of its own")),
        }
    }

    /// The `ty` at `address`.
    pub fn read(&mut self, ty: Type, address: Address) -> Value {
        let pointer = self.pointer(address);
        self.builder.load(ty, pointer, Align::ONE)
    }

    /// Puts `value` at `address`.
    pub fn write(&mut self, address: Address, value: Value) {
        let pointer = self.pointer(address);
        self.builder.store(value, pointer, Align::ONE);
    }

    /// The lowest bits of `register`, as a `ty`.
    pub fn low(&mut self, ty: Type, register: Value) -> Value {
        let whole = self.builder.reinterpret(Type::int(self.ty(register).total_bits()), register);
        let bits = self.builder.resize(Type::int(ty.total_bits()), whole, false);
        self.builder.reinterpret(ty, bits)
    }
}

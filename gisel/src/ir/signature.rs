//! Signatures, and the calls that are built from one.

use crate::dsl::Field;
use crate::generic::G_GLOBAL_VALUE;
use crate::{Attributes, Builder, Error, Flags, Function, Inst, Operand, Result, SymbolId, Type, Value};
use smallvec::SmallVec;
use std::fmt;

/// What a call and its callee must agree on: the types, the convention, and whether there are variable arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The parameters, and then the results.
    types: SmallVec<[Type; 6]>,
    parameter_count: usize,
    flags: Flags,
}

impl Signature {
    /// That of a C function.
    pub fn new(parameters: &[Type], returns: &[Type]) -> Signature {
        Signature::from_parts(parameters.iter().copied(), returns.iter().copied(), Flags::empty())
    }

    /// The same with those of `attributes` that callers must know of, such as `VARIADIC` or `TAILCC`.
    pub fn with(self, attributes: Attributes) -> Signature {
        Signature { flags: self.flags | attributes.call_flags(), ..self }
    }

    fn from_parts(parameters: impl Iterator<Item = Type>, returns: impl Iterator<Item = Type>, flags: Flags) -> Self {
        let mut types: SmallVec<_> = parameters.collect();
        let parameter_count = types.len();
        types.extend(returns);
        Signature { types, parameter_count, flags: flags & (Flags::CONVENTIONS | Flags::VARIADIC) }
    }

    /// The types of the parameters.
    pub fn parameters(&self) -> &[Type] {
        &self.types[..self.parameter_count]
    }

    /// The types of the results.
    pub fn returns(&self) -> &[Type] {
        &self.types[self.parameter_count..]
    }

    /// The attributes that it gives a function.
    pub fn attributes(&self) -> Attributes {
        Attributes::of_callee(self.flags)
    }

    /// Fails unless `call`, which is what some call passes and expects, suits the function `callee` with this signature.
    pub fn check_call(&self, callee: &[u8], call: &Signature) -> Result<()> {
        if self.admits(call) {
            return Ok(());
        }
        let callee = String::from_utf8_lossy(callee);
        Err(Error::invalid(format!("`{callee}` has the signature {self}, and is called as {call}")))
    }

    fn admits(&self, call: &Signature) -> bool {
        let has_arguments = match self.flags.contains(Flags::VARIADIC) {
            true => call.parameters().starts_with(self.parameters()),
            false => call.parameters() == self.parameters(),
        };
        has_arguments && call.returns() == self.returns() && call.flags == self.flags
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        write!(f, "({}) -> ({})", list(self.parameters()), list(self.returns()))?;
        self.attributes().iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase()))
    }
}

impl Function {
    /// A function with `signature`, ready for a [`Builder`].
    pub fn with_signature(signature: &Signature) -> Function {
        let mut function = Function::new(signature.parameters(), signature.returns());
        function.attributes = signature.attributes();
        function
    }

    /// Its signature, until the legalizer changes the types.
    pub fn signature(&self) -> Option<Signature> {
        let parameters = self.parameters().map(|value| self.ty(value));
        let flags = self.attributes.call_flags();
        (self.stage < crate::Stage::Legalize)
            .then(|| Signature::from_parts(parameters, self.returns.iter().copied(), flags))
    }

    /// What the `G_CALL` `call` passes and expects.
    pub(crate) fn signature_of_call(&self, call: Inst) -> Signature {
        let ty = |&operand: &Operand| self.ty(Value::read(operand));
        let arguments = self.operands(call)[1..].iter().filter(|operand| !operand.is_root());
        Signature::from_parts(arguments.map(ty), self.results(call).iter().map(ty), self.flags(call))
    }

    /// The symbol that the `G_CALL` `call` names as its callee.
    pub(crate) fn named_callee(&self, call: Inst) -> Option<SymbolId> {
        let address = self.definition(self.operands(call).first()?.value()?)?;
        match *self.operands(address) {
            [Operand::Symbol(symbol), Operand::Immediate(0)] if self.opcode(address) == G_GLOBAL_VALUE => Some(symbol),
            _ => None,
        }
    }
}

/// Calls with a signature.
impl Builder<'_> {
    /// Calls the function at `callee`, which has `signature`, and returns its results. The arguments must suit that.
    pub fn call_as(&mut self, signature: &Signature, callee: Value, arguments: &[Value]) -> Vec<Value> {
        let flags = self.flags;
        self.flags = (flags - Flags::CONVENTIONS) | signature.flags;
        let results = self.call(callee, arguments, signature.returns());
        self.flags = flags;
        let types = arguments.iter().map(|&argument| self.ty(argument));
        let call = Signature::from_parts(types, signature.returns().iter().copied(), signature.flags);
        if !signature.admits(&call) {
            self.fail(Error::invalid(format!("a function with the signature {signature} is called as {call}")));
        }
        results
    }

    /// Ends the block with a call that takes the place of this function, and returns to its caller.
    ///
    /// If both functions are [`TAILCC`](Attributes::TAILCC), they may have any parameters. In another convention, the
    /// arguments must take no more of the stack than this function's own.
    pub fn tail_call(&mut self, signature: &Signature, callee: Value, arguments: &[Value]) {
        let flags = self.flags;
        self.flags |= Flags::MUSTTAIL;
        let results = self.call_as(signature, callee, arguments);
        self.flags = flags;
        self.ret(&results);
    }
}

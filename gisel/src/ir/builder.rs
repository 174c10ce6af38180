//! The builder: a cursor into a function. `opcodes!` generates its method for each opcode; the rest are here.
//!
//! No method fails. Misuse leaves a function that the verifier rejects, in [`Module::define`] at the latest.

use crate::dsl::{Properties, Rest};
use crate::generic::*;
use crate::{
    Address, Attributes, Bank, Base, Block, DataType, Error, Flags, Function, Inst, Location, Opcode, Operand, Passing,
    SymbolId, Type, Value, interpret, ir,
};
use num_bigint::{BigInt, BigUint};
use std::borrow::Cow;

/// How many of the latest literals are searched for an equal one. Searching them all would be quadratic.
const RECENT_LITERALS: usize = 32;

/// Adds instructions to a function.
pub struct Builder<'f> {
    pub(crate) function: &'f mut Function,
    pub(crate) block: Block,
    /// New instructions go ahead of this one, or at the end of the block.
    pub(crate) before: Option<Inst>,
    pub(crate) flags: Flags,
    pub(crate) location: Location,
    /// While the legalizer builds, the target's `long double`, which decides the names of math routines.
    pub(crate) long_double: Option<Type>,
}

/// An operand whose type is known: a value, or a number that becomes a constant of that type.
pub trait Input {
    /// The value that this stands for.
    fn into_value(self, builder: &mut Builder, ty: Type) -> Value;
}

impl Input for Value {
    #[inline]
    fn into_value(self, _: &mut Builder, _: Type) -> Value {
        self
    }
}

impl Input for f64 {
    fn into_value(self, builder: &mut Builder, ty: Type) -> Value {
        builder.float(ty, self)
    }
}

impl Input for BigUint {
    fn into_value(self, builder: &mut Builder, ty: Type) -> Value {
        builder.splat_bits(ty, &self)
    }
}

macro_rules! integer_inputs {
    ($($number:ty),*) => {$(
        impl Input for $number {
            #[inline]
            fn into_value(self, builder: &mut Builder, ty: Type) -> Value {
                if ty.is_float() { builder.float(ty, self as f64) } else { builder.int(ty, self.into()) }
            }
        }
    )*};
}
integer_inputs!(i32, u32, i64);

impl<'f> AsMut<Builder<'f>> for Builder<'f> {
    #[inline]
    fn as_mut(&mut self) -> &mut Builder<'f> {
        self
    }
}

/// The cursor.
impl<'f> Builder<'f> {
    /// A builder at the end of the entry block of `function`.
    pub fn new(function: &'f mut Function) -> Builder<'f> {
        Builder {
            function,
            block: Function::ENTRY,
            before: None,
            flags: Flags::empty(),
            location: Location::UNKNOWN,
            long_double: None,
        }
    }

    /// The function so far.
    #[inline]
    pub fn function(&self) -> &Function {
        self.function
    }

    /// The function, for changes that are not instructions.
    #[inline]
    pub fn function_mut(&mut self) -> &mut Function {
        self.function
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// The parameter at `index`.
    pub fn parameter(&mut self, index: usize) -> Value {
        let found = self.function.parameters().nth(index);
        found.unwrap_or_else(|| self.fail(Error::invalid(format!("the function has no parameter {index}"))))
    }

    /// A new block, which enters the layout when the builder first switches to it.
    #[inline]
    pub fn new_block(&mut self) -> Block {
        self.function.add_block()
    }

    /// The block that instructions go to.
    #[inline]
    pub fn current_block(&self) -> Block {
        self.block
    }

    /// Continues at the end of `block`. A new block is laid out after the current one.
    #[inline]
    pub fn switch_to(&mut self, block: Block) {
        if block.index() >= self.function.block_count() {
            self.fail(Error::invalid("this block belongs to another function"));
            return;
        }
        if !self.function.is_placed(block) {
            self.function.place(block, self.block);
        }
        self.block = block;
        self.before = None;
    }

    /// Continues ahead of the terminator of `block`, which is complete. With debug information, it also takes the
    /// position of that.
    pub fn reopen(&mut self, block: Block) {
        self.switch_to(block);
        let last = self.function.last(self.block);
        // An invoke and its call are one terminator.
        self.before = last
            .filter(|&last| self.function.opcode(last) == G_INVOKE)
            .and_then(|last| self.function.previous(last))
            .or(last);
        if let Some(last) = last.filter(|_| self.function.debug.is_some()) {
            self.location = self.function.location(last);
        }
    }

    /// Continues ahead of `inst`, which is in `block`, and at its location.
    pub fn before(&mut self, block: Block, inst: Inst) {
        self.block = block;
        self.before = Some(inst);
        self.location = self.function.location(inst);
    }

    /// Moves what follows the cursor to a new block, which it returns, and leaves the current one without a
    /// terminator. Phis follow in [`Function::apply_splits`].
    pub fn split(&mut self) -> Block {
        let tail = self.new_block();
        self.function.place(tail, self.block);
        if let Some(from) = self.before.take() {
            self.function.move_tail(self.block, from, tail);
            self.forget_variables();
            self.function.edits.splits.push((self.block, tail));
        }
        tail
    }

    /// The flags that new instructions get.
    #[inline]
    pub fn flags(&self) -> Flags {
        self.flags
    }

    /// Gives `flags` to the instructions that follow. `STRICT` and `VOLATILE` go only where they have a meaning.
    #[inline]
    pub fn set_flags(&mut self, flags: Flags) {
        self.flags = flags;
        if flags.contains(Flags::STRICT) {
            self.function.attributes |= Attributes::STRICTFP;
        }
    }

    /// The location that new instructions get.
    #[inline]
    pub fn location(&self) -> Location {
        self.location
    }

    /// Gives `location` to the instructions that follow, for errors to point at.
    #[inline]
    pub fn set_location(&mut self, location: Location) {
        self.location = location;
    }

    /// Records that the function cannot be compiled, and returns a stand-in for the value that was wanted.
    #[cold]
    pub fn fail(&mut self, error: Error) -> Value {
        self.function.fault.get_or_insert(error.at(self.location));
        self.function.add_value(Type::INVALID)
    }
}

/// The caller has just written `operand` in parts, and reading it as a whole would wait for those to reach the cache.
#[inline(always)]
fn copy_to(pool: &mut Vec<Operand>, operand: &Operand) {
    match *operand {
        Operand::Value(value) => pool.push(Operand::Value(value)),
        Operand::Immediate(number) => pool.push(Operand::Immediate(number)),
        other => pool.push(other),
    }
}

/// Instructions of any opcode.
impl Builder<'_> {
    /// Adds an instruction that defines the given values. Both lists are slices or arrays of operands.
    #[inline(never)]
    pub fn push(
        &mut self,
        opcode: Opcode,
        results: &(impl AsRef<[Operand]> + ?Sized),
        operands: &(impl AsRef<[Operand]> + ?Sized),
    ) -> Inst {
        // Each pair of lengths gets a copy of this, with no loop and no call of `memcpy`.
        let (results, operands) = (results.as_ref(), operands.as_ref());
        let pool = &mut self.function.pool;
        let start = pool.len();
        pool.reserve(results.len() + operands.len());
        results.iter().for_each(|result| copy_to(pool, result));
        operands.iter().for_each(|operand| copy_to(pool, operand));
        self.seal(opcode, start, results.len())
    }

    #[inline(always)]
    fn seal(&mut self, opcode: Opcode, start: usize, results: usize) -> Inst {
        self.function.claim(start, results, self.location);
        if opcode.is(Properties::FLOATING) {
            self.append_floating(opcode, start, results)
        } else {
            self.append(opcode, start, results)
        }
    }

    #[inline(always)]
    fn append(&mut self, opcode: Opcode, start: usize, results: usize) -> Inst {
        let flags = if self.flags.is_empty() { self.flags } else { opcode.applicable(self.flags) };
        self.function.append(opcode, flags, (start, results), self.location, Some((self.block, self.before)))
    }

    #[inline(never)]
    fn append_floating(&mut self, opcode: Opcode, start: usize, results: usize) -> Inst {
        if results != 1 {
            self.fail(Error::invalid(format!("{opcode} has one result")));
        }
        self.function.append(opcode, Flags::empty(), (start, results), self.location, None)
    }

    /// Adds an instruction with new results of the given types.
    #[inline]
    pub fn build<const N: usize>(
        &mut self,
        opcode: Opcode,
        types: [Type; N],
        operands: &(impl AsRef<[Operand]> + ?Sized),
    ) -> [Value; N] {
        let values = types.map(|ty| self.function.add_value(ty));
        self.push(opcode, &values.map(Operand::Value), operands);
        values
    }

    /// Like [`Builder::build`], for a number of results that is not known in advance.
    pub fn build_many(&mut self, opcode: Opcode, types: &[Type], operands: &[Operand]) -> Vec<Value> {
        let values: Vec<Value> = types.iter().map(|&ty| self.function.add_value(ty)).collect();
        self.push(opcode, &values.iter().map(|&value| value.into()).collect::<Vec<_>>(), operands);
        values
    }

    pub(crate) fn build_from(&mut self, opcode: Opcode, ty: Type, values: &[Value]) -> Value {
        self.build(opcode, [ty], &values.iter().map(|&value| value.into()).collect::<Vec<_>>())[0]
    }

    /// The values among repeated operands.
    pub fn values(&self, rest: Rest) -> Vec<Value> {
        rest.of(self.function).iter().filter_map(|operand| operand.value()).collect()
    }

    /// A new virtual register in `bank`, for a machine instruction to define.
    #[inline]
    pub fn register(&mut self, bank: &'static Bank) -> Value {
        self.function.add_value_in(bank.widest, Some(bank))
    }

    /// The address of a read-only copy of `bytes`, aligned to its size, for a machine instruction to read.
    pub fn literal(&mut self, bytes: &[u8]) -> Address {
        let literals = &mut self.function.literals;
        let known = (0..literals.len()).rev().take(RECENT_LITERALS).find(|&at| *literals[at] == *bytes);
        let number = known.unwrap_or(literals.len());
        if known.is_none() {
            literals.push(bytes.into());
        }
        Address::new(Base::Literal(number as u32))
    }
}

/// Constants and addresses.
impl Builder<'_> {
    #[inline]
    fn constant(&mut self, ty: Type, bits: Operand) -> Value {
        self.build(if ty.is_float() { G_FCONSTANT } else { G_CONSTANT }, [ty], &[bits])[0]
    }

    /// The constant with `number`, sign-extended or truncated, as the bits of each lane.
    #[inline]
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        if ty.is_vector() && number != 0 && number != -1 {
            return self.splat_bits(ty, &ir::wrap(BigInt::from(number), ty.bits()));
        }
        let unused = 64 - ty.total_bits().clamp(1, 64);
        self.constant(ty, Operand::Immediate(number << unused >> unused))
    }

    /// The float nearest to `number`, in each lane.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.splat_bits(ty, &interpret::float::from_f64(ty, number).into())
    }

    /// The constant whose whole bits are `bits`, with lane 0 lowest.
    pub fn bits(&mut self, ty: Type, bits: &BigUint) -> Value {
        let constant = self.function.intern(ty, bits);
        self.constant(ty, constant.0)
    }

    /// The constant that has `bits` in each lane.
    pub(crate) fn splat_bits(&mut self, ty: Type, bits: &BigUint) -> Value {
        let mut all = bits & ir::low_bits(ty.bits());
        let mut lanes = 1;
        while lanes < ty.lanes() {
            all |= &all << (lanes * ty.bits());
            lanes *= 2;
        }
        self.bits(ty, &all)
    }

    /// The address of `symbol`.
    pub fn address_of(&mut self, symbol: SymbolId) -> Value {
        self.global_value(Type::PTR, symbol, 0)
    }

    /// The address of a new stack slot.
    pub fn stack_slot(&mut self, ty: impl Into<DataType>) -> Value {
        let ty = ty.into();
        let align = ty.align;
        let slot = self.function.add_slot(ty, align);
        self.frame_index(Type::PTR, slot)
    }
}

/// Opcodes with repeated operands.
impl Builder<'_> {
    /// Declares the parameters. This is the first instruction of a function.
    pub fn entry(&mut self, parameters: impl IntoIterator<Item = (Type, Passing)>) -> Inst {
        self.crossing(G_ENTRY, parameters, None, [])
    }

    /// Calls `callee` with plainly passed arguments, and returns its results.
    pub fn call(&mut self, callee: Value, arguments: &[Value], returns: &[Type]) -> Vec<Value> {
        let arguments = arguments.iter().map(|&value| (value, Passing::PLAIN));
        let inst = self.call_with(callee, arguments, returns.iter().map(|&ty| (ty, Passing::PLAIN)));
        self.function.results(inst).iter().filter_map(|result| result.value()).collect()
    }

    /// Calls `callee`, saying how each argument and result is passed.
    #[inline]
    pub fn call_with(
        &mut self,
        callee: Value,
        arguments: impl IntoIterator<Item = (Value, Passing)>,
        returns: impl IntoIterator<Item = (Type, Passing)>,
    ) -> Inst {
        self.crossing(G_CALL, returns, Some(callee), arguments)
    }

    /// Calls the routine `name` of the platform's libraries.
    pub fn libcall(&mut self, name: impl Into<Cow<'static, str>>, arguments: &[Value], returns: &[Type]) -> Vec<Value> {
        let external = self.function.external(name);
        let callee = self.external_symbol(Type::PTR, external);
        self.call(callee, arguments, returns)
    }

    /// Returns `values`.
    pub fn ret(&mut self, values: &[Value]) {
        self.ret_with(values.iter().map(|&value| (value, Passing::PLAIN)));
    }

    /// Returns `values`, saying how each is passed.
    #[inline]
    pub fn ret_with(&mut self, values: impl IntoIterator<Item = (Value, Passing)>) {
        self.crossing(G_RETURN, [], None, values);
    }

    #[inline]
    fn crossing(
        &mut self,
        opcode: Opcode,
        results: impl IntoIterator<Item = (Type, Passing)>,
        callee: Option<Value>,
        arguments: impl IntoIterator<Item = (Value, Passing)>,
    ) -> Inst {
        let start = self.function.pool.len();
        for (ty, passing) in results {
            let value = self.function.add_value(ty);
            self.function.pool.push(Operand::Argument(value, passing));
        }
        let pool = &mut self.function.pool;
        let count = pool.len() - start;
        pool.extend(callee.map(Operand::Value));
        pool.extend(arguments.into_iter().map(|(value, passing)| Operand::Argument(value, passing)));
        self.seal(opcode, start, count)
    }

    /// A phi with one value for each predecessor. Those of a loop can follow in [`Builder::set_incoming`].
    #[inline]
    pub fn phi(&mut self, ty: Type, incoming: &[(Value, Block)]) -> Value {
        let start = self.function.pool.len();
        let value = self.function.add_value(ty);
        self.function.pool.push(value.into());
        self.function.pool.extend(pairs(incoming));
        self.seal(G_PHI, start, 1);
        value
    }

    /// Replaces the incoming values of `phi`.
    pub fn set_incoming(&mut self, phi: Value, incoming: &[(Value, Block)]) {
        match self.function.definition(phi).filter(|&inst| self.function.opcode(inst) == G_PHI) {
            Some(inst) => self.function.set_operands(inst, &pairs(incoming).collect::<Vec<_>>()),
            None => {
                self.fail(Error::invalid("only a phi has incoming values"));
            }
        }
    }

    /// A `G_BRCOND` whose condition nearly always has the `expected` value, if one is given.
    pub fn brcond_expecting(&mut self, condition: Value, yes: Block, no: Block, expected: Option<bool>) {
        let (condition, yes, no) =
            if expected == Some(false) { (self.not(condition), no, yes) } else { (condition, yes, no) };
        self.flags.set(Flags::LIKELY, expected.is_some());
        self.brcond(condition, yes, no);
        self.flags -= Flags::LIKELY;
    }

    /// Goes to the block of the case that equals `value`, or else to `default`.
    pub fn switch(&mut self, value: Value, default: Block, cases: &[(i64, Block)]) {
        let unused = 64 - self.ty(value).bits().clamp(1, 64);
        let cases = cases.iter().flat_map(|&(n, to)| [Operand::Immediate(n << unused >> unused), Operand::Block(to)]);
        let operands: Vec<_> = [value.into(), Operand::Block(default)].into_iter().chain(cases).collect();
        self.push(G_SWITCH, &[], &operands);
    }

    /// The vector of `lanes`.
    pub fn build_vector(&mut self, lanes: &[Value]) -> Value {
        let element = lanes.first().map_or(Type::INVALID, |&first| self.ty(first));
        self.build_from(G_BUILD_VECTOR, element.vector(lanes.len() as u32), lanes)
    }

    /// The lanes of `a` and `b`, numbered in one run, that `mask` names. Lane −1 is undefined.
    pub fn shuffle_vector(&mut self, a: Value, b: Value, mask: &[i32]) -> Value {
        let lanes = mask.iter().map(|&lane| Operand::Immediate(lane.into()));
        let operands: Vec<_> = [a.into(), b.into()].into_iter().chain(lanes).collect();
        self.build(G_SHUFFLE_VECTOR, [self.ty(a).element().vector(mask.len() as u32)], &operands)[0]
    }
}

fn pairs(incoming: &[(Value, Block)]) -> impl Iterator<Item = Operand> {
    incoming.iter().flat_map(|&(value, block)| [Operand::Value(value), Operand::Block(block)])
}

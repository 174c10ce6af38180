//! A function: arenas of instructions, operands and values, with each block a linked list through them.
//!
//! Every stage edits the lists in place, and nothing is freed before the whole function is cleared for the next one.
//! Floating instructions (constants and addresses) are in no list: they are available everywhere.

use crate::dsl::Properties;
use crate::generic::{G_ENTRY, G_PHI};
use crate::{
    Address, Align, Attributes, Bank, Block, Builder, DataType, Error, External, Flags, Inst, Location, Opcode,
    Operand, Options, Passing, Register, RegisterSet, Slot, SymbolId, Type, Value, enumeration,
};
use num_bigint::BigUint;
use std::borrow::Cow;
use std::cell::Cell;
use std::sync::Arc;

enumeration! {
    /// The last step of the pipeline that a function has been through.
    Stage { Read, Combine, Legalize, Banks, Select, Allocate }
}

/// A piece of a function's frame.
#[derive(Clone, Debug)]
pub struct StackSlot {
    /// Its type, which gives its size.
    pub ty: DataType,
    /// Its alignment.
    pub align: Align,
}

/// What selection and allocation have learnt about the frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The size of the largest set of stack arguments that a call passes.
    pub outgoing: u32,
    /// The alignment that the stack pointer needs at calls, if it is more than the ABI's own.
    pub align: u32,
    /// If it is not 0, the prologue aligns the stack pointer to this, and the slots are addressed from that pointer.
    pub slot_align: u32,
    /// The registers that the function writes. One that is only clobbered above the bits that the function has to
    /// [preserve](crate::Tables::with_partly_preserved) is not among them.
    pub written: RegisterSet,
    /// The registers that the frame keeps for itself, and that allocation leaves alone.
    pub reserved: RegisterSet,
    /// The size of the stack arguments that the function removes when it returns.
    pub popped: u32,
    /// How much further than its own stack arguments those of its tail calls reach into the frame.
    pub tail_room: u32,
    /// The word that holds the lowest address which the frame may reach, as the entry finds it.
    pub limit: Option<Address>,
}

impl Frame {
    /// Keeps `register` from allocation.
    pub fn reserve(&mut self, register: Register) {
        self.reserved = self.reserved.union(RegisterSet::of(&[register]));
    }
}

const NONE: u32 = u32::MAX;
/// Marks a value's `definition` as another value that replaces it.
const ALIAS: u32 = 1 << 31;

#[derive(Clone, Copy, Debug)]
struct InstData {
    opcode: Opcode,
    flags: Flags,
    results: u16,
    start: u32,
    end: u32,
    location: Location,
    previous: u32,
    next: u32,
}

#[derive(Clone, Copy, Debug)]
struct ValueData {
    ty: Type,
    definition: u32,
    bank: Option<&'static Bank>,
}

#[derive(Clone, Copy, Debug)]
struct BlockData {
    first: u32,
    last: u32,
    /// The next block in the layout.
    next: u32,
    placed: bool,
}

/// The body of a function, at any stage.
#[derive(Clone, Debug)]
pub struct Function {
    insts: Vec<InstData>,
    pub(crate) pool: Vec<Operand>,
    values: Vec<ValueData>,
    blocks: Vec<BlockData>,
    pub(crate) slots: Vec<StackSlot>,
    pub(crate) wide: Vec<BigUint>,
    pub(crate) literals: Vec<Box<[u8]>>,
    pub(crate) externals: Vec<Cow<'static, str>>,
    pub(crate) edits: crate::ir::edits::Edits,
    pub(crate) variables: Vec<crate::ir::variables::Declared>,
    /// The properties of the opcodes that it has had, which spare most functions the search for rare ones.
    pub(crate) properties: Properties,
    /// The first misuse of the builder, which the verifier reports.
    pub(crate) fault: Option<Error>,
    pub(crate) stage: Stage,
    /// Whether a value has been replaced since a pass last cleared this.
    pub(crate) has_replaced: bool,
    /// How many entries at the start of the pool are known to name no replaced value.
    resolved: usize,
    /// The types that it returns.
    pub returns: Vec<Type>,
    /// What is true of it as a whole.
    pub attributes: Attributes,
    /// Its requests that have a value.
    pub options: Option<Arc<Options>>,
    /// CPU features to add or remove, as in `+avx2,-bmi`.
    pub features: Option<Arc<str>>,
    /// The blocks that have symbols.
    pub labels: Vec<(SymbolId, Block)>,
    /// What is known of its frame.
    pub frame: Frame,
    /// Its debug information.
    pub debug: Option<Box<crate::debug::Body>>,
}

impl Default for Function {
    /// A function with an empty entry block, for a reader to fill.
    fn default() -> Function {
        Function {
            insts: Vec::new(),
            pool: Vec::new(),
            values: Vec::new(),
            blocks: vec![BlockData { first: NONE, last: NONE, next: NONE, placed: true }],
            slots: Vec::new(),
            wide: Vec::new(),
            literals: Vec::new(),
            externals: Vec::new(),
            edits: Default::default(),
            variables: Vec::new(),
            properties: Properties::empty(),
            fault: None,
            stage: Stage::Read,
            has_replaced: false,
            resolved: 0,
            returns: Vec::new(),
            attributes: Attributes::empty(),
            options: None,
            features: None,
            labels: Vec::new(),
            frame: Frame::default(),
            debug: None,
        }
    }
}

type Arenas = (Vec<InstData>, Vec<Operand>, Vec<ValueData>, Vec<BlockData>);

/// Arenas with room for more operands than this are not kept.
const MAX_SPARE_OPERANDS: usize = 1 << 18;

thread_local! {
    /// The arenas of the last function that this thread has dropped. A JIT's front end builds one function after
    /// another, and growing them anew would take a twentieth of its whole time.
    static SPARE: Cell<Option<Arenas>> = const { Cell::new(None) };
}

impl Drop for Function {
    fn drop(&mut self) {
        use std::mem::take;
        if (1..=MAX_SPARE_OPERANDS).contains(&self.pool.capacity()) {
            let arenas = (take(&mut self.insts), take(&mut self.pool), take(&mut self.values), take(&mut self.blocks));
            SPARE.try_with(|spare| spare.set(Some(arenas))).ok();
        }
    }
}

#[inline]
fn link(index: u32) -> Option<Inst> {
    (index != NONE).then_some(Inst(index))
}

impl Function {
    /// The block where execution starts. Nothing branches to it.
    pub const ENTRY: Block = Block(0);

    /// A function that takes `parameters` and returns `returns`, ready for a [`Builder`].
    pub fn new(parameters: &[Type], returns: &[Type]) -> Function {
        let mut function = Function::default();
        if let Ok(Some(spare)) = SPARE.try_with(Cell::take) {
            (function.insts, function.pool, function.values, function.blocks) = spare;
            function.clear();
        }
        function.returns = returns.to_vec();
        Builder::new(&mut function).entry(parameters.iter().map(|&ty| (ty, Passing::PLAIN)));
        function
    }

    /// Gives back the memory that it has taken over from a much larger function.
    pub(crate) fn trim(&mut self) {
        if self.pool.capacity() > 4 * self.pool.len() {
            self.insts.shrink_to_fit();
            self.pool.shrink_to_fit();
            self.values.shrink_to_fit();
            self.blocks.shrink_to_fit();
        }
    }

    /// Makes this a copy of `other`, keeping its memory.
    pub(crate) fn copy_from(&mut self, other: &Function) {
        // The pattern names every field, so that a new one cannot be forgotten.
        macro_rules! fields {
            ($($field:ident),*) => {
                let Function { $($field),* } = self;
                $($field.clone_from(&other.$field);)*
            };
        }
        fields!(
            insts,
            pool,
            values,
            blocks,
            slots,
            wide,
            literals,
            externals,
            edits,
            variables,
            properties,
            fault,
            stage,
            has_replaced,
            resolved,
            returns,
            attributes,
            options,
            features,
            labels,
            frame,
            debug
        );
    }

    /// Makes this the default function again, keeping its memory.
    pub fn clear(&mut self) {
        self.insts.clear();
        self.pool.clear();
        self.resolved = 0;
        self.values.clear();
        self.blocks.clear();
        self.blocks.push(BlockData { first: NONE, last: NONE, next: NONE, placed: true });
        self.slots.clear();
        self.wide.clear();
        self.literals.clear();
        self.externals.clear();
        self.returns.clear();
        self.labels.clear();
        self.variables.clear();
        self.properties = Properties::empty();
        self.options = None;
        self.fault = None;
        self.features = None;
        self.stage = Stage::Read;
        self.edits = Default::default();
        self.attributes = Attributes::empty();
        self.frame = Frame::default();
        self.debug = None;
    }

    /// The last stage that it has been through.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// Whether it may have an instruction with one of `properties`.
    #[inline]
    pub(crate) fn may_have(&self, properties: Properties) -> bool {
        self.properties.intersects(properties)
    }

    /// The parameters, before selection.
    pub fn parameters(&self) -> impl Iterator<Item = Value> {
        let entry = self.first(Function::ENTRY).filter(|&inst| self.opcode(inst) == G_ENTRY);
        entry.into_iter().flat_map(|inst| self.results(inst)).filter_map(|result| result.value())
    }

    /// The stack slots, by [`Slot::index`].
    pub fn slots(&self) -> &[StackSlot] {
        &self.slots
    }

    /// Adds a stack slot.
    #[inline]
    pub fn add_slot(&mut self, ty: DataType, align: Align) -> Slot {
        self.slots.push(StackSlot { ty, align });
        Slot(self.slots.len() as u32 - 1)
    }

    /// The constants that machine instructions read from memory, by the number in [`crate::Base::Literal`].
    pub fn literals(&self) -> &[Box<[u8]>] {
        &self.literals
    }

    /// The name of a routine outside the module.
    pub fn external_name(&self, external: External) -> &str {
        &self.externals[external.index()]
    }

    /// The handle for the routine `name`.
    pub fn external(&mut self, name: impl Into<Cow<'static, str>>) -> External {
        self.externals.push(name.into());
        External(self.externals.len() as u32 - 1)
    }
}

/// Values.
impl Function {
    /// How many values there are, for side tables.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// Adds a value that nothing defines yet.
    #[inline]
    pub fn add_value(&mut self, ty: Type) -> Value {
        self.add_value_in(ty, None)
    }

    #[inline]
    pub(crate) fn add_value_in(&mut self, ty: Type, bank: Option<&'static Bank>) -> Value {
        #[cfg(feature = "mutants")]
        assert!(self.values.len() < 1 << 20, "an expansion that has lost its guard does not end");
        self.values.push(ValueData { ty, definition: NONE, bank });
        Value(self.values.len() as u32 - 1)
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values.get(value.index()).map_or(Type::INVALID, |data| data.ty)
    }

    /// Gives every value, and every result of the function, the type that `change` makes of its own.
    pub fn change_types(&mut self, change: impl Fn(Type) -> Type) {
        for ty in self.values.iter_mut().map(|value| &mut value.ty).chain(&mut self.returns) {
            *ty = change(*ty);
        }
    }

    pub(crate) fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value.index()].ty = ty;
    }

    /// The bank of `value`, once it has one.
    #[inline]
    pub fn bank(&self, value: Value) -> Option<&'static Bank> {
        self.values.get(value.index())?.bank
    }

    #[inline]
    pub(crate) fn set_bank(&mut self, value: Value, bank: Option<&'static Bank>) {
        self.values[value.index()].bank = bank;
    }

    #[inline]
    pub(crate) fn set_banks(&mut self, bank: impl Fn(Type) -> Option<&'static Bank>) {
        let mut last = (Type::INVALID, None);
        for data in self.values.iter_mut() {
            if data.ty != last.0 {
                last = (data.ty, bank(data.ty));
            }
            data.bank = last.1;
        }
    }

    /// The instruction that defines `value`.
    #[inline]
    pub fn definition(&self, value: Value) -> Option<Inst> {
        match self.values.get(value.index())?.definition {
            own if own & ALIAS == 0 => Some(Inst(own)),
            _ => self.replacement_definition(value),
        }
    }

    #[cold]
    fn replacement_definition(&self, value: Value) -> Option<Inst> {
        link(self.values.get(self.resolve(value).index())?.definition)
    }

    #[inline(always)]
    pub(crate) fn defining_opcode(&self, value: Value) -> Option<Opcode> {
        Some(self.insts.get(self.definition(value)?.index())?.opcode)
    }

    /// The floating instruction that defines `value`, if it is one.
    #[inline]
    pub fn floating(&self, value: Value) -> Option<Inst> {
        self.definition(value).filter(|&inst| self.opcode(inst).is(Properties::FLOATING))
    }

    /// Gives `inst` another opcode, and as many other operands.
    #[doc(hidden)]
    pub fn overwrite(&mut self, inst: Inst, opcode: Opcode, operands: &[Operand]) {
        let range = self.operand_range(inst);
        self.resolved = self.resolved.min(range.start);
        self.pool[range].copy_from_slice(operands);
        self.insts[inst.index()].opcode = opcode;
    }

    pub(crate) fn set_flags(&mut self, inst: Inst, flags: Flags) {
        self.insts[inst.index()].flags = flags;
    }

    /// Makes `new` stand for `old`. Operands change in [`Function::apply_replacements`].
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.values[old.index()].definition = ALIAS | new.0;
            self.has_replaced = true;
            self.resolved = 0;
        }
    }

    /// The types of all the values that the function has, or has had.
    pub fn value_types(&self) -> impl Iterator<Item = Type> {
        self.values.iter().map(|value| value.ty)
    }

    pub(crate) fn has_vectors(&self) -> bool {
        self.value_types().any(Type::is_vector)
    }

    /// The value that stands for `value`.
    #[inline]
    pub fn resolve(&self, value: Value) -> Value {
        resolve(&self.values, value)
    }

    /// Points phis at the blocks that precede them now, after [`Builder::repeat`] or [`Builder::split`] cut blocks.
    pub fn apply_splits(&mut self) {
        crate::ir::edits::Edits::apply(self);
    }

    /// Rewrites every use of a replaced value.
    pub fn apply_replacements(&mut self) {
        let values = &self.values[..];
        for operand in &mut self.pool[self.resolved..] {
            operand.map_values(|value| resolve(values, value));
        }
        self.resolved = self.pool.len();
    }

    #[inline]
    pub(crate) fn resolve_operands(&mut self, inst: Inst) {
        let range = self.operand_range(inst);
        for operand in &mut self.pool[range] {
            if let Operand::Value(value) | Operand::Argument(value, _) = operand {
                *value = resolve(&self.values, *value);
            }
        }
    }
}

#[inline]
fn resolve(values: &[ValueData], mut value: Value) -> Value {
    while let Some(data) = values.get(value.index())
        && (ALIAS..NONE).contains(&data.definition)
    {
        value = Value(data.definition & !ALIAS);
    }
    value
}

/// Instructions.
impl Function {
    /// How many instructions it has had. Those that were removed keep their numbers.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// Adds an instruction, at a `place` as [`Function::insert`] takes it or in no block. Its results, then its
    /// operands, are the pool's entries from `start` on, and the results are [claimed](Function::claim).
    #[inline(always)]
    pub(crate) fn append(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        (start, results): (usize, usize),
        at: Location,
        place: Option<(Block, Option<Inst>)>,
    ) -> Inst {
        let inst = Inst(self.insts.len() as u32);
        let results = results as u16;
        let start = start as u32;
        let end = self.pool.len() as u32;
        let (previous, next) = place.map_or((NONE, NONE), |(block, before)| self.make_way(block, inst, before));
        self.properties |= opcode.properties();
        self.insts.push(InstData { opcode, flags, results, start, end, location: at, previous, next });
        inst
    }

    /// Makes the next instruction the definition of the `count` results in the pool from `start` on.
    #[inline(always)]
    pub(crate) fn claim(&mut self, start: usize, count: usize, at: Location) {
        for result in &self.pool[start..start + count] {
            if let Some(data) = result.value().and_then(|value| self.values.get_mut(value.index())) {
                data.definition = self.insts.len() as u32;
            }
        }
        if count > u16::MAX.into() {
            self.refuse_results(at);
        }
    }

    #[cold]
    fn refuse_results(&mut self, at: Location) {
        self.fault = Some(Error::unsupported("an instruction has more than 65535 results").at(at));
    }

    /// The opcode of `inst`.
    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.insts[inst.index()].opcode
    }

    pub(crate) fn set_opcode(&mut self, inst: Inst, opcode: Opcode) {
        self.insts[inst.index()].opcode = opcode;
    }

    /// The flags of `inst`.
    #[inline]
    pub fn flags(&self, inst: Inst) -> Flags {
        self.insts[inst.index()].flags
    }

    /// Where the text has `inst`, or what it was made from.
    #[inline]
    pub fn location(&self, inst: Inst) -> Location {
        self.insts[inst.index()].location
    }

    pub(crate) fn set_location(&mut self, inst: Inst, location: Location) {
        self.insts[inst.index()].location = location;
    }

    #[inline]
    pub(crate) fn result_range(&self, inst: Inst) -> std::ops::Range<usize> {
        let data = &self.insts[inst.index()];
        data.start as usize..data.start as usize + data.results as usize
    }

    #[inline]
    pub(crate) fn operand_range(&self, inst: Inst) -> std::ops::Range<usize> {
        let data = &self.insts[inst.index()];
        data.start as usize + data.results as usize..data.end as usize
    }

    /// What `inst` defines.
    #[inline]
    pub fn results(&self, inst: Inst) -> &[Operand] {
        &self.pool[self.result_range(inst)]
    }

    /// The results and the operands of `inst`.
    #[inline(always)]
    pub(crate) fn fields(&self, inst: Inst) -> (&[Operand], &[Operand]) {
        let data = &self.insts[inst.index()];
        self.pool[data.start as usize..data.end as usize].split_at(data.results.into())
    }

    /// The first result of `inst`, which has one.
    #[inline]
    pub fn result(&self, inst: Inst) -> Value {
        self.pool[self.insts[inst.index()].start as usize].value().unwrap_or_default()
    }

    /// Makes `value` the first result of `inst`.
    pub(crate) fn set_result(&mut self, inst: Inst, value: Value) {
        self.pool[self.insts[inst.index()].start as usize] = value.into();
        self.values[value.index()].definition = inst.0;
    }

    /// What `inst` uses.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        &self.pool[self.operand_range(inst)]
    }

    /// Gives `inst` other operands.
    pub fn set_operands(&mut self, inst: Inst, operands: &[Operand]) {
        let start = self.pool.len() as u32;
        let results = self.result_range(inst);
        self.pool.extend_from_within(results);
        self.pool.extend_from_slice(operands);
        let data = &mut self.insts[inst.index()];
        data.start = start;
        data.end = self.pool.len() as u32;
    }

    /// Keeps the entries of `phi` whose blocks `is_kept` accepts.
    pub(crate) fn retain_incoming(&mut self, phi: Inst, is_kept: impl Fn(Block) -> bool) {
        let range = self.operand_range(phi);
        let mut end = range.start;
        for at in range.step_by(2) {
            if self.pool[at + 1].block().is_some_and(&is_kept) {
                self.pool.copy_within(at..at + 2, end);
                end += 2;
            }
        }
        self.insts[phi.index()].end = end as u32;
    }

    /// Replaces each block among the operands of `inst`.
    #[inline]
    pub(crate) fn map_blocks(&mut self, inst: Inst, mut map: impl FnMut(Block) -> Block) {
        let range = self.operand_range(inst);
        for operand in &mut self.pool[range] {
            if let Operand::Block(block) = operand {
                *block = map(*block);
            }
        }
    }

    /// The values among the operands of `inst`, which is generic.
    #[inline]
    pub(crate) fn used_values(&self, inst: Inst) -> impl Iterator<Item = Value> {
        self.operands(inst).iter().filter_map(|operand| operand.value())
    }

    /// The results of `inst`, as values.
    #[inline]
    pub(crate) fn defined_values(&self, inst: Inst) -> impl Iterator<Item = Value> {
        self.results(inst).iter().filter_map(|result| result.value())
    }

    /// The types that the opcode's type parameters have in `inst`. A missing one is the token type.
    #[inline]
    pub fn type_parameters(&self, inst: Inst) -> [Type; 2] {
        let data = &self.insts[inst.index()];
        data.opcode.carriers().map(|carrier| {
            let Some((is_operand, at)) = carrier else { return Type::TOKEN };
            let at = data.start as usize + usize::from(at) + if is_operand { data.results.into() } else { 0 };
            self.pool.get(at).and_then(|operand| operand.value()).map_or(Type::TOKEN, |value| self.ty(value))
        })
    }

    /// Whether `inst` must run even if nothing uses its results, and keep its place among others that must.
    #[inline]
    pub fn has_effects(&self, inst: Inst) -> bool {
        let data = &self.insts[inst.index()];
        data.opcode.is(Properties::WRITES.union(Properties::TERMINATOR))
            || data.flags.intersects(Flags::VOLATILE.union(Flags::STRICT))
    }
}

/// Blocks and their lists.
impl Function {
    /// How many blocks there are, for side tables.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Adds a block that has no place in the layout yet.
    #[inline]
    pub(crate) fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData { first: NONE, last: NONE, next: NONE, placed: false });
        Block(self.blocks.len() as u32 - 1)
    }

    /// Whether `block` is in the layout.
    #[inline]
    pub(crate) fn is_placed(&self, block: Block) -> bool {
        self.blocks.get(block.index()).is_some_and(|data| data.placed)
    }

    #[inline]
    pub(crate) fn place(&mut self, block: Block, after: Block) {
        let next = std::mem::replace(&mut self.blocks[after.index()].next, block.0);
        let data = &mut self.blocks[block.index()];
        data.next = next;
        data.placed = true;
    }

    /// Lays out the blocks of `order`, which starts with the entry, and drops the others.
    pub(crate) fn set_layout(&mut self, order: &[Block]) {
        for data in &mut self.blocks {
            data.next = NONE;
            data.placed = false;
        }
        self.blocks[0].placed = true;
        for pair in order.windows(2) {
            self.place(pair[1], pair[0]);
        }
    }

    /// The block after `block` in the layout.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        link(self.blocks[block.index()].next).map(|next| Block(next.0))
    }

    /// The blocks, in the order of the layout.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(Function::ENTRY), |&block| self.next_block(block))
    }

    /// The instructions of `block`, in order.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> {
        std::iter::successors(self.first(block), |&inst| self.next(inst))
    }

    /// The phis that start `block`.
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.insts(block).take_while(|&inst| self.opcode(inst) == G_PHI)
    }

    /// The first instruction of `block`.
    #[inline]
    pub fn first(&self, block: Block) -> Option<Inst> {
        link(self.blocks[block.index()].first)
    }

    /// The last instruction of `block`, which is its terminator once it is complete.
    #[inline]
    pub fn last(&self, block: Block) -> Option<Inst> {
        link(self.blocks[block.index()].last)
    }

    /// The instruction after `inst` in its block.
    #[inline]
    pub fn next(&self, inst: Inst) -> Option<Inst> {
        link(self.insts[inst.index()].next)
    }

    /// The instruction before `inst` in its block.
    #[inline]
    pub fn previous(&self, inst: Inst) -> Option<Inst> {
        link(self.insts[inst.index()].previous)
    }

    /// The instruction after `inst`, or with `None` the first of `block`.
    #[inline]
    pub(crate) fn after(&self, block: Block, inst: Option<Inst>) -> Option<Inst> {
        inst.map_or_else(|| self.first(block), |inst| self.next(inst))
    }

    /// The instruction before `inst`, or with `None` the last of `block`.
    #[inline]
    pub(crate) fn before(&self, block: Block, inst: Option<Inst>) -> Option<Inst> {
        inst.map_or_else(|| self.last(block), |inst| self.previous(inst))
    }

    /// Makes `left` and `right` neighbours. Either may be `NONE`, which is past every instruction, for an end of
    /// `block`.
    #[inline]
    fn join(&mut self, block: Block, left: u32, right: u32) {
        let insts = &mut self.insts[..];
        let ends = &mut self.blocks[block.index()];
        *insts.get_mut(left as usize).map_or(&mut ends.first, |data| &mut data.next) = right;
        *insts.get_mut(right as usize).map_or(&mut ends.last, |data| &mut data.previous) = left;
    }

    /// Puts `inst` into `block` ahead of `before`, or at its end.
    #[inline(always)]
    pub(crate) fn insert(&mut self, block: Block, inst: Inst, before: Option<Inst>) {
        let (previous, next) = self.make_way(block, inst, before);
        let data = &mut self.insts[inst.index()];
        data.previous = previous;
        data.next = next;
    }

    /// Puts `inst`, which comes from a later block, ahead of the terminator of `block`. To a debugger it becomes a part
    /// of that, since the program has not yet reached its own position.
    pub(crate) fn hoist(&mut self, block: Block, inst: Inst) {
        let terminator = self.last(block);
        self.insert(block, inst, terminator);
        if let Some(terminator) = terminator.filter(|_| self.debug.is_some()) {
            self.set_location(inst, self.location(terminator));
        }
    }

    /// Points the future neighbours of `inst` at it, and gives them.
    #[inline(always)]
    fn make_way(&mut self, block: Block, inst: Inst, before: Option<Inst>) -> (u32, u32) {
        let insts = &mut self.insts[..];
        let ends = &mut self.blocks[block.index()];
        let previous =
            std::mem::replace(before.map_or(&mut ends.last, |next| &mut insts[next.index()].previous), inst.0);
        *insts.get_mut(previous as usize).map_or(&mut ends.first, |data| &mut data.next) = inst.0;
        (previous, before.map_or(NONE, |next| next.0))
    }

    /// Takes `inst` out of `block`. Its operands stay readable.
    #[inline]
    pub fn remove(&mut self, block: Block, inst: Inst) {
        let InstData { previous, next, .. } = self.insts[inst.index()];
        self.join(block, previous, next);
    }

    /// The first instruction of `block` that is no phi.
    pub(crate) fn first_after_phis(&self, block: Block) -> Option<Inst> {
        self.insts(block).find(|&inst| self.opcode(inst) != G_PHI)
    }

    /// Takes every instruction out of `block`.
    pub(crate) fn clear_block(&mut self, block: Block) {
        self.join(block, NONE, NONE);
    }

    /// Moves the instructions of `tail`, which has some, to the end of `block`.
    pub(crate) fn absorb(&mut self, block: Block, tail: Block) {
        let BlockData { first, last, .. } = self.blocks[tail.index()];
        self.join(block, self.blocks[block.index()].last, first);
        self.join(block, last, NONE);
        self.clear_block(tail);
    }

    /// Moves `from` and all that follows it in `block` to the empty block `tail`.
    pub(crate) fn move_tail(&mut self, block: Block, from: Inst, tail: Block) {
        let (previous, last) = (self.insts[from.index()].previous, self.blocks[block.index()].last);
        self.join(block, previous, NONE);
        self.join(tail, NONE, from.0);
        self.join(tail, last, NONE);
    }
}

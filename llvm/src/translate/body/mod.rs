//! One function's body: its parameters, its blocks, and a method for each instruction.
//!
//! A parser keeps a [`Local`] for each name or number that it has met, and calls the methods in the order of the
//! instructions. An instruction with a list of operands, such as a phi or a call, takes them one at a time, so that no
//! parser has to collect them.
//!
//! A value that is used before it is defined gets a stand-in, which [`Body::resolve`] replaces.
//!
//! The builder has no flags between two calls of these methods. Whatever is built for an operand therefore never gets
//! the flags of the instruction that uses it.

mod aggregate;
mod assembly;
mod atomic;
mod call;
mod constant;
mod control;
mod debug;
mod instruction;
mod intrinsic;
mod memory;
mod rearrange;
mod unwinding;

pub use aggregate::{Leaves, Member};
pub use assembly::{InlineAssembly, assembly_text};
pub use atomic::Synchronization;
pub use call::{Call, CallType, Callee, Tail};
pub use control::Switch;
pub use debug::{DebugOperand, DebugRecord, RecordKind, SourcePosition};
pub use instruction::Cast;
pub use memory::{ElementAddress, Index};
pub use unwinding::Clause;

use super::Translator;
use super::attributes::{Facts, FunctionAttributes, Hook};
use super::types::Ty;
use gisel::generic::G_ENTRY;
use gisel::{
    Attributes, Block, Builder, Error, Flags, Function, Location, Operand, Passing, Result, SymbolId, Type, Value,
};

/// What a value or a block of LLVM has become.
#[derive(Clone, Copy, Default)]
pub enum Local {
    /// The result of an instruction that has none.
    #[default]
    Nothing,
    Value(Value),
    Aggregate(aggregate::VersionId),
    Block(Block),
}

/// The translator's memory, kept from function to function.
#[derive(Default)]
pub struct Scratch {
    constants: constant::Cache,
    aggregates: aggregate::Aggregates,
    parameters: Vec<Operand>,
    arguments: Vec<(Value, Passing)>,
    incoming: Vec<(Value, Block)>,
    /// For each block, the number of the last phi that named it.
    named_by: Vec<u32>,
    /// The vectors that insertions have built, most of which only the next insertion has read.
    built: Vec<(Block, Value)>,
    debug: debug::State,
}

/// A function that is being built.
pub struct Body<'m> {
    pub(super) translator: &'m Translator,
    pub(super) b: Builder<'m>,
    scratch: &'m mut Scratch,
    id: SymbolId,
    attributes: &'m FunctionAttributes,
    returns: Passing,
    personality: Option<SymbolId>,
    /// Where the current instruction stands.
    at: Location,
    /// How many lanes the constants and the masks have had so far.
    lanes: usize,
    /// How many phis there have been.
    phis: u32,
    has_stand_ins: bool,
    /// Whether a block has been cut in two.
    has_splits: bool,
    /// Whether the hooks for the next return have been called already.
    has_exited: bool,
    /// Whether it has `fastcc`, or has had a `tail` call.
    looks_optimized: bool,
    /// The value of the last `llvm.expect`, what that is expected to be, and its block.
    expected: Option<(Value, i64, Block)>,
    /// The number of the label that the last statement of `asm goto` has gone to.
    taken_label: Option<Value>,
}

impl<'m> Body<'m> {
    /// Starts to fill the empty `function` with the body of `id`, which takes `size` bytes in the input.
    #[inline]
    pub fn new(
        translator: &'m Translator,
        id: SymbolId,
        personality: Option<SymbolId>,
        size: usize,
        function: &'m mut Function,
        scratch: &'m mut Scratch,
    ) -> Result<Body<'m>> {
        let header = translator.header(id).ok_or_else(|| Error::invalid("this is no function"))?;
        scratch.constants.fill(None);
        scratch.aggregates.start(size);
        scratch.parameters.clear();
        scratch.named_by.clear();
        scratch.built.clear();
        scratch.debug.start(translator.debug.subprograms.get(&id).copied());
        function.features.clone_from(&header.attributes.features);
        function.attributes.set(Attributes::STRICTFP, header.attributes.facts.contains(Facts::STRICT));
        Ok(Body {
            translator,
            b: Builder::new(function),
            scratch,
            id,
            attributes: &header.attributes,
            returns: header.signature.returns,
            personality,
            at: Location::UNKNOWN,
            lanes: 0,
            phis: 0,
            has_stand_ins: false,
            has_splits: false,
            has_exited: false,
            looks_optimized: header.signature.convention.is_fast,
            expected: None,
            taken_label: None,
        })
    }

    /// Says where the signature or the next instruction stands.
    #[inline]
    pub fn locate(&mut self, at: Location) {
        self.at = at;
        self.b.set_location(at);
    }

    pub fn set_result(&mut self, ty: &Ty) -> Result<()> {
        self.b.function_mut().returns = self.leaf_types(ty)?;
        Ok(())
    }

    pub fn add_parameter(&mut self, ty: &Ty, passing: Passing) -> Result<Local> {
        let Some(aggregate) = ty.aggregate() else {
            let &Ty::Value(ty) = ty else { return Ok(self.group(ty, &[])) };
            let value = self.new_value(ty);
            self.scratch.parameters.push(Operand::Argument(value, passing));
            return Ok(Local::Value(value));
        };
        let mut values = Vec::new();
        for leaf in self.leaves(aggregate, self.at)? {
            let value = self.new_value(leaf.ty);
            self.scratch.parameters.push(Operand::Argument(value, call::as_member(leaf, passing, self.at)?));
            values.push(value);
        }
        Ok(self.group(ty, &values))
    }

    /// Ends the parameters. The instructions of the entry block follow.
    pub fn enter(&mut self, is_variadic: bool) {
        if self.attributes.attributes.contains(Attributes::NAKED) {
            return self.enter_naked();
        }
        self.b.function_mut().attributes.set(Attributes::VARIADIC, is_variadic);
        self.b.push(G_ENTRY, &self.scratch.parameters, &[]);
        self.call_hooks(Hook::Entry);
    }

    /// Only the assembly of a naked function knows where its parameters are.
    #[cold]
    fn enter_naked(&mut self) {
        self.b.push(G_ENTRY, &[], &[]);
        for parameter in std::mem::take(&mut self.scratch.parameters).into_iter().filter_map(Operand::value) {
            let nothing = self.b.undefined(self.ty(parameter));
            self.replace(parameter, nothing);
        }
    }

    /// A block that has no place in the layout until it is started.
    #[inline]
    pub fn new_block(&mut self) -> Block {
        self.b.new_block()
    }

    #[inline]
    pub fn start_block(&mut self, block: Block) {
        self.b.switch_to(block);
        self.scratch.debug.start_block(block);
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.b.ty(value)
    }

    #[inline]
    fn new_value(&mut self, ty: Type) -> Value {
        self.b.function_mut().add_value(ty)
    }

    /// A stand-in for a value of type `ty` that is defined later.
    #[inline]
    pub fn stand_in(&mut self, ty: Type) -> Local {
        Local::Value(self.new_value(ty))
    }

    /// A stand-in for an aggregate whose leaves have `types`.
    pub fn aggregate_stand_in(&mut self, types: &[Type]) -> Local {
        let values: Vec<Value> = types.iter().map(|&ty| self.new_value(ty)).collect();
        self.aggregate(&values)
    }

    /// Makes `definition` take the place of `stand_in`, which was first used `at` a place. A block is its own stand-in.
    /// A stand-in that takes its own place stays undefined, and the verifier says so.
    pub fn resolve(&mut self, stand_in: Local, definition: Local, at: Location) -> Result<()> {
        match (stand_in, definition) {
            (Local::Block(_), Local::Block(_)) => return Ok(()),
            (Local::Value(old), Local::Value(new)) if self.ty(old) == self.ty(new) => {
                self.replace(old, new);
                return Ok(());
            }
            (Local::Aggregate(_), Local::Aggregate(_)) => {
                let old = self.values(stand_in);
                let new = self.values(definition);
                if self.have_types(&old, new.iter().map(|&value| self.ty(value))) {
                    for (old, new) in old.into_iter().zip(new) {
                        self.replace(old, new);
                    }
                    return Ok(());
                }
            }
            _ => {}
        }
        Err(Error::invalid("this name is defined with another type").at(at))
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.b.function_mut().replace(old, new);
        self.has_stand_ins = true;
    }

    fn have_types(&self, values: &[Value], types: impl IntoIterator<Item = Type>) -> bool {
        values.iter().map(|&value| self.ty(value)).eq(types)
    }

    #[inline]
    fn is_shader(&self) -> bool {
        self.translator.layout.is_shader
    }

    /// Gives `flags` to the instructions that `build` adds.
    #[inline(always)]
    fn with_flags<T>(&mut self, flags: Flags, build: impl FnOnce(&mut Builder<'m>) -> T) -> T {
        self.b.set_flags(flags);
        let built = build(&mut self.b);
        self.b.set_flags(Flags::empty());
        built
    }

    /// Completes the function. `block_named` finds each block that [`Translator::declare_label`] was given.
    pub fn finish(&mut self, mut block_named: impl FnMut(&[u8]) -> Option<Block>) -> Result<()> {
        let translator = self.translator;
        let function = self.b.function_mut();
        for (name, &symbol) in translator.labels.get(&self.id).into_iter().flatten() {
            let no_block = || Error::invalid("this is the address of no block").at(translator.module[symbol].location);
            function.labels.push((symbol, block_named(name).ok_or_else(no_block)?));
        }
        // The order of the symbols depends on the form of the input.
        function.labels.sort_unstable_by_key(|&(symbol, block)| (block, symbol));
        translator.apply_settings(function, self.attributes);
        function.attributes |= translator.history.attributes(self.attributes.facts, self.looks_optimized);
        if function.attributes.contains(Attributes::NAKED) {
            function.attributes -= Attributes::STACK_PROTECTOR | Attributes::PROTECTS_SLOTS | Attributes::FENTRY;
        }
        if translator.layout.has_segments(function) {
            function.attributes |= Attributes::SEGMENTS;
        }
        if self.has_splits {
            function.apply_splits();
        }
        if self.has_stand_ins {
            function.apply_replacements();
        }
        if !self.scratch.built.is_empty() {
            self.drop_unused_vectors();
        }
        Ok(())
    }
}

//! The walk over an allocated function that encodes it.
//!
//! The framework decides what goes where: the prologue, the blocks in their order, the [`landing`](super::landing)
//! stubs, and the copies that shrink-wrapping makes. The target's encoder implements [`Emit`], and writes the bytes.

use super::frame::FrameLayout;
use super::landing::Stubs;
use super::shrink_wrap::ShrinkWrapping;
use super::sites::{self, TrapStub};
use super::{Assembly, CallFrameInstruction as Unwind, Label, Mark, Reference, debug::Origin, pseudo};
use crate::dsl::Properties;
use crate::{
    Address, Attributes, Base, Block, Error, External, Function, Inst, Module, Opcode, Operand, Register, Result,
    SymbolId, TrapCode,
};
use rustc_hash::FxHashSet;

/// The function in a row of `instructions!`, which encodes its results and its operands with an `E`.
pub type Encode<E> = fn(&mut E, &[Operand], &[Operand]);

/// Makes a target's encoder dereference to the [`Emitter`] in one of its fields, as [`Emit`] requires.
#[macro_export]
macro_rules! holds_emitter {
    ($encoder:ident.$field:tt) => {
        impl<'a> ::std::ops::Deref for $encoder<'a> {
            type Target = $crate::native::emit::Emitter<'a>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                &self.$field
            }
        }

        impl ::std::ops::DerefMut for $encoder<'_> {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.$field
            }
        }
    };
}

/// A target's encoder. It holds an [`Emitter`], and says where with [`holds_emitter!`](crate::holds_emitter).
pub trait Emit<'a>: std::ops::DerefMut<Target = Emitter<'a>> + Sized {
    /// The target's name, for errors.
    const TARGET: &'static str;
    /// The kind of a jump with no condition.
    const JUMP: u32;

    /// The encoder of each of the target's instructions.
    fn encoders() -> impl Fn(Opcode) -> Option<Encode<Self>>;

    /// The encoder of `opcode`, if it is an instruction of one of the target's [`Plugins`](super::Plugins).
    fn plugin_encoder(&self, _opcode: Opcode) -> Option<Encode<Self>> {
        None
    }

    /// Makes the frame, and tells the unwinder of each step.
    fn prologue(&mut self);

    /// Undoes the prologue. It keeps every register that may hold an argument or a result.
    fn epilogue(&mut self);

    /// Writes what comes first in the function, ahead of any prologue.
    fn start(&mut self) {}

    /// Writes what comes last in the function.
    fn end(&mut self) {}

    /// Writes what the target of an indirect branch must start with.
    fn branch_target(&mut self) {}

    /// Copies the guard value to `canary`, right after the prologue. By default stack protectors are refused.
    fn store_canary(&mut self, _canary: Address) {
        let error = Error::unsupported(format!("{} has no stack protector", Self::TARGET));
        self.fail(error.with_help("use `-fno-stack-protector`"));
    }

    /// Stops the program if `canary` no longer holds the guard value. It keeps the registers that the epilogue does.
    fn check_canary(&mut self, _canary: Address) {}

    /// Puts the exception and its selector, as the unwinder leaves them, where the target's landing pad finds them.
    fn save_exception(&mut self) {
        self.fail(Error::unsupported(format!("{} has no exceptions", Self::TARGET)));
    }

    /// Writes one instruction that raises a signal. By default trap codes are refused.
    fn trap(&mut self) {
        self.fail(Error::unsupported(format!("{} has no trap codes", Self::TARGET)));
    }

    /// Traps with [`TrapCode::STACK_OVERFLOW`] if the frame would reach below the address in the word at `limit`. It comes
    /// ahead of the prologue, and keeps the arguments. By default such limits are refused.
    fn check_stack_limit(&mut self, _limit: Address) {
        self.fail(Error::unsupported(format!("{} has no limit on the stack", Self::TARGET)));
    }

    /// Traps with `code`.
    fn trap_with(&mut self, code: TrapCode) {
        self.out.mark(Mark::Trap(Some(code)));
        self.trap();
        self.out.mark(Mark::Trap(None));
    }

    /// Whether an instruction with `opcode` fetches a result that a call which throws has not left.
    fn needs_normal_return(_opcode: Opcode) -> bool {
        false
    }

    /// Goes to `block`, which costs nothing if that comes next.
    #[inline]
    fn jump(&mut self, block: Block) {
        let label = self.label_of(block);
        if self.following != Some(label) {
            self.out.jump(Self::JUMP, label);
        }
    }

    /// Goes to `yes` by a jump of `kind`, and otherwise to `no`. The kind `inverse` has the opposite condition.
    #[inline]
    fn branch(&mut self, kind: u32, inverse: u32, yes: Block, no: Block) {
        let [if_yes, if_no] = [yes, no].map(|block| self.label_of(block));
        // Where neither follows, the shorter loop is the likelier, and gets the one jump.
        let repeats_on_no = self.following != Some(if_no) && self.out.progress_at(if_no) > self.out.progress_at(if_yes);
        let (kind, taken, other) =
            if self.following == Some(if_yes) || repeats_on_no { (inverse, no, yes) } else { (kind, yes, no) };
        let label = self.label_of(taken);
        self.out.jump(kind, label);
        self.jump(other);
    }

    /// Leaves the frame if there is one, and then the function by `exit`, which is a return or a tail call.
    #[inline]
    fn leave(&mut self, exit: impl FnOnce(&mut Self)) {
        let has_epilogue = self.has_frame && !self.frame.is_empty();
        if has_epilogue {
            if let Some(canary) = self.frame.canary {
                self.check_canary(canary);
            }
            self.out.note(Unwind::RememberState);
            self.epilogue();
        }
        exit(self);
        if has_epilogue {
            self.out.note(Unwind::RestoreState);
        }
        self.is_block_over = true;
    }
}

/// What every target's encoder works with: the function, its frame, the code buffer, and the place that the walk is at.
pub struct Emitter<'a> {
    /// The module of the function.
    pub module: &'a Module,
    /// The function, which has been through allocation.
    pub function: &'a Function,
    /// Its frame.
    pub frame: &'a FrameLayout,
    /// The code buffer.
    pub out: &'a mut Assembly,
    pub(super) block: Block,
    inst: Inst,
    /// What comes after the current block.
    following: Option<Label>,
    /// Whether the code at this place runs inside the frame.
    has_frame: bool,
    /// Where frameless code goes to reach a block that is not frameless: a prologue ahead of it, or a copy of it.
    detours: Vec<(Block, Label)>,
    /// Whether the rest of the block is left out, after an error or an instruction that leaves the function.
    is_block_over: bool,
    fault: Option<Error>,
    pub(super) trap_stubs: Vec<TrapStub>,
}

impl<'a> Emitter<'a> {
    /// Stands at the start of `function`.
    #[inline]
    pub fn new(module: &'a Module, function: &'a Function, frame: &'a FrameLayout, out: &'a mut Assembly) -> Self {
        Emitter {
            module,
            function,
            frame,
            out,
            block: Function::ENTRY,
            inst: Inst::default(),
            following: None,
            has_frame: false,
            detours: Vec::new(),
            is_block_over: false,
            fault: None,
            trap_stubs: Vec::new(),
        }
    }

    /// The instruction that is being encoded.
    #[inline]
    pub fn inst(&self) -> Inst {
        self.inst
    }

    /// Tells the debug information, if there is any, that `inst` starts here, or else code that is no instruction.
    #[inline(always)]
    pub(super) fn step(&mut self, inst: Option<Inst>) {
        if self.function.debug.is_some() {
            self.out.step(inst.map_or(Origin::Frame, Origin::Inst));
        }
    }

    /// The same for a stub that only `inst` leads to.
    pub(super) fn step_aside(&mut self, inst: Inst) {
        if self.function.debug.is_some() {
            self.out.step(Origin::StubOf(inst));
        }
    }

    /// Gives the line of the function to the code from here on, which is a stub that only its entry leads to.
    pub fn start_stub_of_entry(&mut self) {
        if self.function.debug.is_some() {
            self.out.step(Origin::StubOfEntry);
        }
    }

    /// Whether the code at this place runs inside the frame.
    #[inline]
    pub fn has_frame(&self) -> bool {
        self.has_frame
    }

    /// Makes the current instruction fail with `error`, unless it has failed already.
    #[cold]
    pub fn fail(&mut self, error: Error) {
        self.fault.get_or_insert(error);
        self.is_block_over = true;
    }

    /// Makes the current instruction fail if `result` is an error.
    pub fn check(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.fail(error);
        }
    }

    /// Where a jump from here to `block` goes.
    #[inline]
    pub fn label_of(&self, block: Block) -> Label {
        let detour = self.detours.iter().find(|detour| detour.0 == block && !self.has_frame);
        detour.map_or(block.into(), |detour| detour.1)
    }

    /// Adds a table that has, for each of `targets`, its 32-bit distance from the table's start.
    pub fn jump_table(&mut self, targets: impl Iterator<Item = Block>) -> Reference {
        let labels: Vec<Label> = targets.map(|block| self.label_of(block)).collect();
        self.out.jump_table(labels)
    }

    /// The register that `base` is measured from here, and its offset from that. A symbol and a literal have none.
    #[inline]
    pub fn locate(&self, base: Base) -> Option<(Register, i32)> {
        self.frame.locate(base, self.has_frame)
    }

    /// A reference to `symbol`, which must have one address for all threads.
    #[inline]
    pub fn symbol(&mut self, symbol: SymbolId) -> Reference {
        if self.module[symbol].thread_local {
            self.fail(Error::invalid("the address of a thread-local variable needs G_THREAD_LOCAL"));
        }
        Reference::Symbol(symbol)
    }

    /// A reference to `symbol`, which must be a thread-local variable.
    pub fn thread_local(&mut self, symbol: SymbolId) -> Reference {
        if !self.module[symbol].thread_local {
            self.fail(Error::invalid("G_THREAD_LOCAL needs a thread-local variable"));
        }
        Reference::Symbol(symbol)
    }

    /// A reference to the routine `name`.
    pub fn external(&self, name: External) -> Reference {
        Reference::External(self.function.external_name(name).to_owned().into())
    }

    /// Says whether the code from here on runs inside the frame, and tells the unwinder if that is a change.
    #[inline]
    pub fn set_has_frame(&mut self, has_frame: bool) {
        if self.has_frame != has_frame {
            self.has_frame = has_frame;
            self.describe_frame();
        }
    }

    fn describe_frame(&mut self) {
        let FrameLayout { stack, size, ref saves, .. } = *self.frame;
        self.out.note(Unwind::CfaOffset(if self.has_frame { size } else { stack.pushed_by_call as i32 }));
        for save in saves {
            let Some(name) = (stack.dwarf_name)(save.register) else { continue };
            self.out.note(if self.has_frame { Unwind::Offset(name, -save.depth) } else { Unwind::Restore(name) });
        }
    }
}

/// Encodes the whole function of `e`.
pub fn function<'a, E: Emit<'a>>(e: &mut E) -> Result<()> {
    let (function, frame) = (e.function, e.frame);
    let plan = if frame.may_shrink_wrap { ShrinkWrapping::find(function, frame.stack.preserved) } else { None };
    let plan = plan.unwrap_or_default();
    for &block in plan.prologues.iter().chain(&plan.exits) {
        let label = e.out.label();
        e.detours.push((block, label));
    }
    let prologue_ahead_of = |e: &E, block| {
        let at = plan.prologues.iter().position(|&own| own == block)?;
        Some(e.detours[at].1)
    };
    let address_taken: FxHashSet<Block> = function.labels.iter().map(|&(_, block)| block).collect();
    let mut stubs = Stubs::default();
    let fault_codes = sites::fault_codes(function)?;
    let mark_faults = |e: &mut E, block: Option<Block>| {
        if !fault_codes.is_empty() {
            e.out.mark(Mark::Trap(block.and_then(|block| fault_codes[block.index()])));
        }
    };

    if function.debug.is_some() {
        e.out.slots = frame.slot_addresses(function);
    }
    e.step(None);
    e.start();
    if let Some(limit) = function.frame.limit {
        e.check_stack_limit(limit);
    }
    if plan.has_frame(Function::ENTRY) {
        enter(e);
    }
    for block in function.blocks() {
        if let Some(label) = prologue_ahead_of(e, block) {
            e.set_has_frame(false);
            e.out.bind(label);
            enter(e);
        }
        e.set_has_frame(plan.has_frame(block));
        mark_faults(e, Some(block));
        e.out.bind(block.into());
        if !address_taken.is_empty() && address_taken.contains(&block) {
            e.branch_target();
        }
        e.following = function.next_block(block).map(|next| prologue_ahead_of(e, next).unwrap_or(next.into()));
        if e.out.keeps_lone_jumps && only_jumps(function, block) {
            e.following = None;
        }
        if function.last(block).is_some_and(|last| function.opcode(last) == pseudo::Invoke::OPCODE) {
            stubs.encode_invoking_block(e, block)?;
        } else {
            instructions(e, block, function.insts(block))?;
        }
    }
    e.following = None;
    mark_faults(e, None);
    stubs.encode(e)?;
    for &block in &plan.exits {
        e.set_has_frame(false);
        let label = e.label_of(block);
        mark_faults(e, Some(block));
        e.out.bind(label);
        instructions(e, block, function.insts(block))?;
    }
    mark_faults(e, None);
    sites::encode_trap_stubs(e);
    e.step(None);
    e.end();
    e.fault.take().map_or(Ok(()), Err)
}

fn only_jumps(function: &Function, block: Block) -> bool {
    let only = function.first(block).filter(|&first| function.next(first).is_none());
    only.is_some_and(|jump| matches!(function.operands(jump), [Operand::Block(_)]))
}

fn enter<'a>(e: &mut impl Emit<'a>) {
    e.step(None);
    e.has_frame = true;
    e.prologue();
    if let Some(canary) = e.frame.canary {
        e.store_canary(canary);
    }
}

/// Encodes `insts`, which are in `block`, up to the first that leaves the function.
#[inline]
pub(super) fn instructions<'a, E: Emit<'a>>(e: &mut E, block: Block, insts: impl Iterator<Item = Inst>) -> Result<()> {
    let (function, encoder_of) = (e.function, E::encoders());
    let features = e.out.features;
    let has_stack_maps = function.attributes.contains(Attributes::STACK_MAPS);
    e.block = block;
    for inst in insts {
        let (opcode, (results, operands)) = (function.opcode(inst), function.fields(inst));
        e.inst = inst;
        e.step(Some(inst));
        // The allocator adds moves and memory forms, which the selector has not seen.
        if !opcode.runs_with(features) {
            return Err(lacks_features(function, inst));
        }
        let safepoint = (has_stack_maps && opcode.is(Properties::CALL)).then(|| e.out.label());
        match encoder_of(opcode).or_else(|| e.plugin_encoder(opcode)) {
            Some(encode) => encode(e, results, operands),
            None => pseudo::encode(e, inst),
        }
        if let Some(start) = safepoint {
            e.mark_safepoint(inst, start);
        }
        if e.is_block_over {
            e.is_block_over = false;
            return e.fault.take().map_or(Ok(()), |fault| Err(fault.at(function.location(inst))));
        }
    }
    Ok(())
}

#[cold]
fn lacks_features(function: &Function, inst: Inst) -> Error {
    let message = format!("{} needs a feature that this function does not have", function.opcode(inst));
    Error::invalid(message).at(function.location(inst))
}

//! Which calls the optimizer inlines. It sees each callee as that is after its own calls have been inlined.

use super::unwinding::landing_pad;
use super::{has_signature, invoke_of, needs_frame};
use crate::analysis::memory::{Origin, Place};
use crate::dsl::{Field, Properties};
use crate::generic::*;
use crate::optimize::edit::incoming;
use crate::optimize::last::needs_canary;
use crate::optimize::log::deed;
use crate::optimize::passes::{Context, Optimizer};
use crate::{
    Attributes, Block, Flags, FlowGraph, Function, Inst, Module, Operand, Options, SymbolId, Tables, Traits, Value,
};
use rustc_hash::FxHashSet;

// The largest sizes that are inlined.
/// At a call that seldom runs.
const TINY: usize = 8;
const SMALL: usize = 30;
const HINTED: usize = 60;
/// What each argument adds that is a constant or the address of a slot, and what all of them may add.
const BONUS: usize = 10;
const MAX_BONUS: usize = 40;
/// The factor for a call in a loop.
const IN_LOOP: usize = 2;
const LARGEST_SMALL: usize = IN_LOOP * HINTED + MAX_BONUS;
/// For a function that has one call and no other use.
const ONLY_CALL: usize = 2000;

/// A function that has reached this size takes in only what must be inlined.
const MAX_CALLER: usize = 10_000;
/// How deep functions may nest that are not small. Each level copies all those below it again.
const MAX_DEPTH: u32 = 8;
const MAX_FORCED_DEPTH: u32 = 32;
/// The bytes of slots that a caller takes on from one callee, and from all.
const MAX_FRAME: u64 = 512;
const MAX_FRAMES: u64 = 4096;

/// The attributes whose point is that the function is entered and left by itself.
const OWN_BOUNDARY: Attributes =
    Attributes::VARIADIC.union(Attributes::NAKED).union(Attributes::OPTNONE).union(Attributes::REALIGN);

/// What callers need to know of a compact function.
#[derive(Default)]
pub(crate) struct Summary {
    /// About as many as the machine instructions that it makes.
    pub size: usize,
    /// How deep the functions in it nest that were not small.
    pub depth: u32,
    /// The symbol of each direct call.
    pub callees: Vec<SymbolId>,
    /// The symbols that it uses in any other way.
    pub others: Vec<SymbolId>,
    frame: u64,
    is_movable: bool,
    personality: Option<SymbolId>,
    has_resume: bool,
    has_fault_code: bool,
    has_tail_call: bool,
    passes_vectors: bool,
}

impl Summary {
    pub fn of(function: &Function, depth: u32) -> Summary {
        let frame = function.slots().iter().map(|slot| slot.ty.size).fold(0, u64::saturating_add);
        let is_movable = !function.attributes.intersects(OWN_BOUNDARY) && !needs_frame(function);
        let mut summary = Summary { depth, frame, is_movable, ..Summary::default() };
        for block in function.blocks() {
            let size: usize = function.insts(block).map(|inst| summary.note(function, inst)).sum();
            summary.size += if ends_the_way(function, block) { size / 2 } else { size };
        }
        summary
    }

    /// Gives the size of `inst`.
    #[inline]
    fn note(&mut self, function: &Function, inst: Inst) -> usize {
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        let callee = if opcode == G_CALL { function.named_callee(inst) } else { None };
        self.callees.extend(callee);
        for &operand in &operands[callee.is_some().into()..] {
            let floating = operand.value().and_then(|value| function.floating(value));
            if let Some(&Operand::Symbol(id)) = floating.map_or(Some(&operand), |own| function.operands(own).first()) {
                self.others.push(id);
            }
        }
        if opcode.is(Properties::WRITES) {
            self.note_effect(function, inst);
        }
        match opcode {
            _ if [G_BR, G_PHI, G_ENTRY, G_RETURN, G_INVOKE, G_TRUNC, G_PTRTOINT, G_INTTOPTR, G_BITCAST]
                .contains(&opcode) =>
            {
                0
            }
            _ if opcode == G_PTR_ADD => function.floating(Value::read(operands[1])).is_none().into(),
            _ if opcode == G_CALL || opcode == G_SWITCH => 1 + operands.len() / (1 + usize::from(opcode == G_SWITCH)),
            _ => 1,
        }
    }

    fn note_effect(&mut self, function: &Function, inst: Inst) {
        let opcode = function.opcode(inst);
        if opcode == G_CALL {
            let mut values = function.used_values(inst).chain(function.defined_values(inst));
            self.has_tail_call |= function.flags(inst).contains(Flags::TAIL);
            self.passes_vectors |= values.any(|value| function.ty(value).is_vector());
        } else if opcode == G_LANDINGPAD {
            self.personality = Some(G_LANDINGPAD::operands(function, inst, false).0);
        } else if opcode == G_RESUME {
            self.has_resume = true;
            self.is_movable &= function.next(inst).is_some_and(|next| function.opcode(next) == G_UNREACHABLE);
        }
        self.has_fault_code |= opcode == G_FAULT_START;
    }

    /// Whether some call of the function `id`, which this describes, could be inlined.
    pub fn is_candidate(&self, module: &Module, id: SymbolId, has_one_call: bool) -> bool {
        let traits = module[id].traits;
        let is_wanted =
            traits.contains(Traits::ALWAYSINLINE) || self.size <= if has_one_call { ONLY_CALL } else { LARGEST_SMALL };
        is_wanted && self.is_movable && !traits.contains(Traits::NOINLINE) && module.is_definitive(id)
    }

    /// Whether the function `id`, which this describes, is likely to be copied to each of its callers.
    pub fn is_small(&self, module: &Module, id: SymbolId) -> bool {
        self.is_candidate(module, id, false) && (self.size <= SMALL || module[id].traits.contains(Traits::ALWAYSINLINE))
    }
}

fn ends_the_way(function: &Function, block: Block) -> bool {
    function.last(block).is_some_and(|last| [G_UNREACHABLE, G_TRAP_WITH].contains(&function.opcode(last)))
}

/// A function that is ready to be inlined.
#[derive(Clone, Copy)]
pub(crate) struct Callee<'a> {
    pub function: &'a Function,
    pub tables: &'a Tables,
    pub summary: &'a Summary,
    /// Whether it is gone once this call is inlined.
    pub has_one_call: bool,
}

/// How a function has grown, and may still grow.
#[derive(Default)]
pub(crate) struct Growth {
    /// The sizes that it may yet take in.
    pub allowance: usize,
    pub depth: u32,
    pub inlined: Vec<SymbolId>,
    /// Whether it has taken in calls from a function with fewer CPU features, which may have kept them from being inlined.
    pub has_upgraded_calls: bool,
}

/// What is known of the caller while its calls are picked.
struct Picker<'a> {
    function: &'a Function,
    context: &'a Context<'a>,
    size: usize,
    frames: u64,
    personality: Option<SymbolId>,
    is_rare: Vec<bool>,
    /// The pads that use their selectors.
    selecting: FxHashSet<Inst>,
    /// The calls whose results are used although they may have thrown.
    misused: FxHashSet<Inst>,
}

impl Optimizer {
    /// Inlines the calls of `function` that pay, and tells whether there were any. `callee` gives those that are ready.
    /// It leaves `self.flow` up to date.
    pub(crate) fn inline<'a>(
        &mut self,
        function: &mut Function,
        context: &mut Context,
        (summary, growth): (&Summary, &mut Growth),
        callee: impl Fn(SymbolId) -> Option<Callee<'a>>,
    ) -> bool {
        self.resume(function);
        // The code of a callee would come to lie among the instructions that the fault code is for.
        if summary.has_fault_code || !summary.callees.iter().any(|&id| callee(id).is_some()) {
            return false;
        }
        self.loops.compute(&self.flow);
        let mut picker = Picker::new(function, context, summary, &self.flow);
        let mut picked = Vec::new();
        for &block in self.flow.order() {
            for call in function.insts(block).filter(|&inst| function.opcode(inst) == G_CALL) {
                let Some((id, own)) = function.named_callee(call).and_then(|id| Some((id, callee(id)?))) else {
                    continue;
                };
                let is_in_loop = self.loops.innermost(block).is_some();
                if own.summary.size <= growth.allowance
                    && picker.pays(block, call, id, own, is_in_loop)
                    && picker.suits(call, id, own)
                {
                    picker.take(own.summary);
                    growth.allowance -= own.summary.size;
                    growth.depth = growth.depth.max(own.summary.depth + u32::from(own.summary.size > LARGEST_SMALL));
                    growth.inlined.push(id);
                    growth.has_upgraded_calls |=
                        !own.summary.callees.is_empty() && !own.tables.includes(context.tables);
                    picked.push((block, call, own.function));
                }
            }
        }
        for &(block, call, body) in picked.iter().rev() {
            context.log.note(function, call, deed!(INLINE, "the body of its callee has taken its place"));
            self.splicer.splice(context.module, function, block, call, body, None);
        }
        if !picked.is_empty() {
            self.splicer.finish(function);
            self.resume(function);
        }
        !picked.is_empty()
    }
}

impl<'a> Picker<'a> {
    fn new(function: &'a Function, context: &'a Context, summary: &Summary, flow: &FlowGraph) -> Picker<'a> {
        let (selecting, misused) = Default::default();
        let is_rare = rare_blocks(function, flow);
        let Summary { size, personality, .. } = *summary;
        let mut picker = Picker { function, context, size, frames: 0, personality, is_rare, selecting, misused };
        if personality.is_some() {
            picker.survey_pads(flow);
        }
        picker
    }

    /// Fills `selecting` and `misused`.
    fn survey_pads(&mut self, flow: &FlowGraph) {
        let function = self.function;
        let mut note = |value, block: Block, edge_from: Option<Block>| {
            let Some(definition) = function.definition(value) else { return };
            if function.opcode(definition) == G_LANDINGPAD && function.result(definition) != value {
                self.selecting.insert(definition);
            } else if let Some(invoke) = invoke_of(function, definition) {
                let normal = Block::read(function.operands(invoke)[0]);
                let is_on_edge = block == normal && edge_from.is_some_and(|from| function.last(from) == Some(invoke));
                let is_only_entry = || {
                    flow.predecessors(normal).iter().take(3).filter(|&&from| !flow.dominates(normal, from)).count() == 1
                };
                if !(is_on_edge || flow.dominates(normal, edge_from.unwrap_or(block)) && is_only_entry()) {
                    self.misused.insert(definition);
                }
            }
        };
        for &block in flow.order() {
            for inst in function.insts(block) {
                match function.opcode(inst) == G_PHI {
                    true => incoming(function, inst).for_each(|(value, from)| note(value, block, Some(from))),
                    false => function.used_values(inst).for_each(|value| note(value, block, None)),
                }
            }
        }
    }

    fn pays(&self, block: Block, call: Inst, id: SymbolId, callee: Callee, is_in_loop: bool) -> bool {
        let (function, traits) = (self.function, self.context.module[id].traits);
        let Summary { size, depth, frame, .. } = *callee.summary;
        if traits.contains(Traits::ALWAYSINLINE) {
            return depth < MAX_FORCED_DEPTH || size <= LARGEST_SMALL;
        }
        let is_known = |value| function.floating(value).is_some() || is_in_slot(function, value);
        let bonus = BONUS * function.used_values(call).skip(1).filter(|&value| is_known(value)).count();
        let base = if traits.contains(Traits::INLINEHINT) { HINTED } else { SMALL };
        let limit = match () {
            _ if self.is_rare[block.index()] || traits.contains(Traits::COLD) => TINY,
            _ if callee.has_one_call && depth < MAX_DEPTH => ONLY_CALL,
            _ => bonus.min(MAX_BONUS) + if is_in_loop { IN_LOOP * base } else { base },
        };
        let has_room = frame == 0 || frame <= MAX_FRAME && self.frames + frame <= MAX_FRAMES;
        let keeps_canary = !needs_canary(callee.function) || function.attributes.contains(Attributes::STACK_PROTECTOR);
        size <= limit && (size <= TINY || self.size < MAX_CALLER) && has_room && keeps_canary
    }

    /// Whether the code of `callee` means in the caller what it means by itself.
    fn suits(&self, call: Inst, id: SymbolId, callee: Callee) -> bool {
        let (function, body, summary) = (self.function, callee.function, callee.summary);
        let (module, tables) = (self.context.module, self.context.tables);
        let modes = |own: &Function| own.attributes & (Attributes::STRICTFP | Attributes::DAZ);
        let has_same_floats =
            modes(function) == modes(body) || modes(body).is_empty() && !body.may_have(Properties::STRICT);
        // The features decide which registers carry vectors.
        let has_features =
            tables.includes(callee.tables) && (!summary.passes_vectors || callee.tables.includes(tables));
        let conventions = Flags::CONVENTIONS | Flags::VARIADIC | Flags::MUSTTAIL;
        // A chain of tail calls takes no stack, which a program may count on.
        let breaks_chain = summary.has_tail_call && function.flags(call).contains(Flags::TAIL);
        let has_same_personality = self.personality.zip(summary.personality).is_none_or(|(own, other)| own == other);
        summary.is_candidate(module, id, true)
            && !function.flags(call).contains(Flags::VOLATILE)
            && function.flags(call) & conventions == body.attributes.call_flags()
            && has_signature(function, call, body)
            && !breaks_chain
            && has_same_floats
            && has_features
            && has_same_options(function, body)
            && has_same_personality
            && invoke_of(function, call).is_none_or(|invoke| self.can_unwind_to(call, invoke, summary))
    }

    fn can_unwind_to(&self, call: Inst, invoke: Inst, callee: &Summary) -> bool {
        let (normal, pad) = G_INVOKE::operands(self.function, invoke, false);
        let Some(landing) = landing_pad(self.function, pad).filter(|_| normal != pad) else { return false };
        !(self.misused.contains(&call) || callee.has_resume && self.selecting.contains(&landing))
    }

    fn take(&mut self, callee: &Summary) {
        self.size += callee.size;
        self.frames = self.frames.saturating_add(callee.frame);
        self.personality = self.personality.or(callee.personality);
    }
}

fn is_in_slot(function: &Function, address: Value) -> bool {
    matches!(Place::new(function, address, 0).base, Origin::Slot(_))
}

/// Whether the code of `callee` loses nothing that its options ask for in `caller`.
fn has_same_options(caller: &Function, callee: &Function) -> bool {
    let of_code = |options: &Options| (options.stack_align, options.probe_size, options.zeroed);
    let [outer, inner] = [caller, callee].map(|own| own.options.as_deref().map(of_code).unwrap_or_default());
    inner == Default::default() || inner == outer
}

/// Whether each block is only reached by unlikely edges, or ends the program.
fn rare_blocks(function: &Function, flow: &FlowGraph) -> Vec<bool> {
    let mut is_rare = vec![true; function.block_count()];
    is_rare[Function::ENTRY.index()] = false;
    for &block in flow.order() {
        is_rare[block.index()] |= block != Function::ENTRY && ends_the_way(function, block);
        let is_biased = function.last(block).is_some_and(|last| function.flags(last).contains(Flags::LIKELY));
        let likely = if is_rare[block.index()] {
            0
        } else if is_biased {
            1
        } else {
            usize::MAX
        };
        flow.successors(block).take(likely).for_each(|to| is_rare[to.index()] = false);
    }
    is_rare
}

/// How many calls of `function` go through a pointer.
pub(crate) fn indirect_calls(function: &Function) -> usize {
    let insts = function.blocks().flat_map(|block| function.insts(block));
    insts.filter(|&inst| function.opcode(inst) == G_CALL && function.named_callee(inst).is_none()).count()
}

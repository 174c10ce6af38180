//! Inlining. [`splice`] puts one body in the place of one call. The optimizer picks its calls by [`policy`], and a
//! target or a front end picks its own with [`inline_calls`].

pub(crate) mod policy;
mod splice;
mod unwinding;

pub(super) use splice::Splicer;

use super::copy::Copier;
use super::flow::Tidier;
use crate::dsl::{Field, Properties};
use crate::generic::{G_CALL, G_INVOKE, G_LANDINGPAD};
use crate::{
    Attributes, Block, Error, Flags, FlowGraph, Function, Inst, Module, Opcode, Operand, Result, Stage, SymbolId, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// A call that [`inline_calls`] asks about.
#[non_exhaustive]
pub struct CallSite<'m> {
    /// The function so far, which has the call.
    pub caller: &'m Function,
    /// The `G_CALL` in `caller`.
    pub call: Inst,
    /// The symbol that it calls, unless it calls through a pointer.
    pub callee: Option<SymbolId>,
    /// How many inlined calls lead from the root to this one.
    pub depth: usize,
    /// Why it cannot be inlined, if it cannot.
    pub obstacle: Option<Obstacle>,
}

/// What to do with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Leave it a call.
    Keep,
    /// Inline it. This is an error if the call has an [`Obstacle`].
    Inline,
    /// Inline it, with an argument that the call passes outside its operands. Each instruction of the callee that has
    /// this opcode, which has one result, gives way to this value of the caller.
    InlineWith(Opcode, Value),
}

/// Why a call cannot be inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// The call is through a pointer, or the module has no body of generic instructions for the callee.
    NoBody,
    /// The types of the arguments or of the results are not those of the callee.
    Signature,
    /// The callee is the root, or is being inlined around this call.
    Recursion,
    /// The call is an invoke or a `musttail` call.
    SpecialCall,
    /// The callee needs a frame of its own. It has labels, landing pads or `musttail` calls, calls `setjmp`, allocates
    /// stack space at run time, or asks for its variable arguments, its frame or its return address.
    OwnFrame,
}

impl Obstacle {
    fn error(self, module: &Module, callee: Option<SymbolId>) -> Error {
        let Some(callee) = callee else { return Error::unsupported("a call through a pointer cannot be inlined") };
        let name = String::from_utf8_lossy(module[callee].name());
        let reason = match self {
            Obstacle::Signature => return Error::invalid(format!("this call does not have the signature of `{name}`")),
            Obstacle::NoBody => "the module has no body of generic instructions for it",
            Obstacle::Recursion => "it is recursive",
            Obstacle::SpecialCall => "this call is an invoke or a `musttail` call",
            Obstacle::OwnFrame => "it needs a stack frame of its own",
        };
        Error::unsupported(format!("`{name}` cannot be inlined, because {reason}"))
    }
}

/// The symbol that the `G_CALL` `call` names, unless it calls through a pointer or calls a library routine.
pub fn direct_callee(function: &Function, call: Inst) -> Option<SymbolId> {
    function.named_callee(call)
}

/// A call that is yet to be inlined.
struct Pending {
    block: Block,
    call: Inst,
    callee: SymbolId,
    depth: usize,
    implicit: Option<(Opcode, Value)>,
}

/// A copy of the function `root` in which each call that `decide` picks is replaced by the body of its callee.
///
/// `decide` sees each reachable call, and those in the bodies that it has inlined too. Three matters are left to it:
/// how large the function may grow, whether a definition that the linker could replace may stand for its symbol, and
/// whether a callee with other CPU features or options suits the root. The result wants a
/// [`clean_up`](super::clean_up).
pub fn inline_calls(
    module: &Module,
    root: SymbolId,
    mut decide: impl FnMut(&CallSite) -> Result<Decision>,
) -> Result<Function> {
    let mut bodies = Bodies { module, known: FxHashMap::default() };
    let no_body = || module[root].error(Error::invalid, "has no body of generic instructions");
    let mut function = bodies.get(root).ok_or_else(no_body)?.0.clone();
    let mut splicer = Splicer::default();
    // This is a stack, so the walk is depth first, and the last call in a block is the first to cut it.
    let mut pending = Vec::new();
    // The functions from the root to the one whose calls are asked about.
    let mut path = vec![root];
    let mut on_path = FxHashSet::from_iter([root]);
    let mut calls = calls(&function);
    loop {
        for (block, call) in calls {
            let (callee, depth) = (function.named_callee(call), path.len() - 1);
            function.resolve_operands(call);
            let obstacle = bodies.obstacle(&function, call, &on_path);
            let locate = |error: Error| error.at(function.origin(function.location(call)));
            let implicit =
                match decide(&CallSite { caller: &function, call, callee, depth, obstacle }).map_err(locate)? {
                    Decision::Keep => continue,
                    Decision::Inline => None,
                    Decision::InlineWith(opcode, value) => Some((opcode, value)),
                };
            obstacle.map_or(Ok(()), |obstacle| Err(locate(obstacle.error(module, callee))))?;
            pending.extend(callee.map(|callee| Pending { block, call, callee, depth, implicit }));
        }
        let Some(Pending { block, call, callee, depth, implicit }) = pending.pop() else { break };
        for symbol in path.drain(depth + 1..) {
            on_path.remove(&symbol);
        }
        path.push(callee);
        on_path.insert(callee);
        splicer.splice(module, &mut function, block, call, &bodies.known[&callee].0, implicit);
        calls = std::mem::take(&mut splicer.calls);
    }
    splicer.finish(&mut function);
    Ok(function)
}

fn calls(function: &Function) -> Vec<(Block, Inst)> {
    let of_block =
        |block| function.insts(block).filter(|&inst| function.opcode(inst) == G_CALL).map(move |call| (block, call));
    function.blocks().flat_map(of_block).collect()
}

/// The functions of a module without their unreachable code, and whether each needs a frame of its own.
struct Bodies<'m> {
    module: &'m Module,
    known: FxHashMap<SymbolId, (Function, bool)>,
}

impl Bodies<'_> {
    fn get(&mut self, symbol: SymbolId) -> Option<&(Function, bool)> {
        let original = self.module.function(symbol).filter(|function| function.stage() < Stage::Banks)?;
        Some(self.known.entry(symbol).or_insert_with(|| {
            let (mut pruned, mut body) = (original.clone(), Function::default());
            // Nested calls are inlined here with no step between them that could give their positions an order.
            pruned.debug = None;
            Tidier::default().prune(&mut pruned, &mut FlowGraph::default());
            Copier::default().compact(&pruned, &mut body);
            let has_pad = body.blocks().any(|block| body.insts(block).any(|inst| body.opcode(inst) == G_LANDINGPAD));
            let needs_frame = has_pad || needs_frame(&body);
            (body, needs_frame)
        }))
    }

    fn obstacle(&mut self, caller: &Function, call: Inst, on_path: &FxHashSet<SymbolId>) -> Option<Obstacle> {
        let callee = caller.named_callee(call);
        let Some((body, needs_frame)) = callee.and_then(|callee| self.get(callee)) else {
            return Some(Obstacle::NoBody);
        };
        if !has_signature(caller, call, body) {
            Some(Obstacle::Signature)
        } else if callee.is_some_and(|callee| on_path.contains(&callee)) {
            Some(Obstacle::Recursion)
        } else if invoke_of(caller, call).is_some() || caller.flags(call).contains(Flags::MUSTTAIL) {
            Some(Obstacle::SpecialCall)
        } else {
            needs_frame.then_some(Obstacle::OwnFrame)
        }
    }
}

/// Whether the meaning of `function` depends on its frame, apart from its landing pads.
fn needs_frame(function: &Function) -> bool {
    let is_tied = |inst| {
        let opcode = function.opcode(inst);
        opcode.is(Properties::FRAME) && opcode != G_LANDINGPAD || function.flags(inst).contains(Flags::MUSTTAIL)
    };
    !function.labels.is_empty()
        || function.attributes.contains(Attributes::SETJMP)
        || function.blocks().flat_map(|block| function.insts(block)).any(is_tied)
}

/// Whether `call` has the types that `callee` takes and gives, and no roots.
fn has_signature(caller: &Function, call: Inst, callee: &Function) -> bool {
    let ty = |&operand: &Operand| caller.ty(Value::read(operand));
    let arguments = &caller.operands(call)[1..];
    callee.parameters().map(|value| callee.ty(value)).eq(arguments.iter().map(ty))
        && callee.returns.iter().copied().eq(caller.results(call).iter().map(ty))
        && !arguments.iter().any(|argument| argument.is_root())
}

fn invoke_of(function: &Function, call: Inst) -> Option<Inst> {
    function.next(call).filter(|&next| function.opcode(next) == G_INVOKE)
}

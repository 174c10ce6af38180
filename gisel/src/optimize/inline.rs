//! Inlining, by copying each body to its call site from a work list.
//!
//! The result is a new function, so callees are read from a module that does not change, and a body that is copied
//! brings its own calls to the list. Nothing recurses on the depth of the calls.

use super::copy::Copier;
use super::edit::incoming;
use crate::dsl::{Argument, Field, Properties};
use crate::generic::{G_CALL, G_ENTRY, G_GLOBAL_VALUE, G_INVOKE, G_PHI, G_RETURN};
use crate::{
    Align, Attributes, Block, Builder, DataType, Error, Flags, FlowGraph, Function, Inst, Module, Opcode, Operand,
    PassingFlags, Result, Stage, SymbolId, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// The attributes that describe how a function is entered and left. A caller takes on all the others of its callees.
const OF_THE_BOUNDARY: Attributes = Attributes::VARIADIC
    .union(Attributes::PRESERVE_MOST)
    .union(Attributes::PRESERVE_ALL)
    .union(Attributes::COLDCC)
    .union(Attributes::NO_CALLER_SAVED)
    .union(Attributes::UNTRACKED)
    .union(Attributes::RETURN_THUNK)
    .union(Attributes::FENTRY)
    .union(Attributes::HOTPATCH);

/// A call that [`inline_calls`] asks about.
#[non_exhaustive]
pub struct CallSite<'m> {
    /// The function of the module that has the call. It is the root or a function that is being inlined.
    pub caller: &'m Function,
    /// The `G_CALL` in `caller`.
    pub call: Inst,
    /// The symbol that it calls, unless it calls through a pointer.
    pub callee: Option<SymbolId>,
    /// How many inlined calls lead from the root to `caller`.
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
    let address = function.definition(G_CALL::operands(function, call, false).0)?;
    match *function.operands(address) {
        [Operand::Symbol(symbol), Operand::Immediate(0)] if function.opcode(address) == G_GLOBAL_VALUE => Some(symbol),
        _ => None,
    }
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
    decide: impl FnMut(&CallSite) -> Result<Decision>,
) -> Result<Function> {
    let mut inliner = Inliner {
        module,
        decide,
        bodies: FxHashMap::default(),
        pending: Vec::new(),
        path: Vec::new(),
        on_path: FxHashSet::default(),
    };
    let no_body = || module[root].error(Error::invalid, "has no body of generic instructions");
    let body = inliner.body(root).ok_or_else(no_body)?;
    let mut function = Function::default();
    function.returns.clone_from(&body.function.returns);
    function.options.clone_from(&body.function.options);
    function.features.clone_from(&body.function.features);
    function.attributes = body.function.attributes;
    inliner.pending.push(Instance {
        body,
        depth: 0,
        arguments: Vec::new(),
        implicit: None,
        start: Function::ENTRY,
        continuation: None,
    });
    while let Some(instance) = inliner.pending.pop() {
        function.attributes |= instance.body.function.attributes - OF_THE_BOUNDARY;
        inliner.enter(&instance);
        inliner.copy_body(&instance, &mut Builder::new(&mut function))?;
    }
    Ok(function)
}

/// A function of the module, and what is worked out once for all its copies.
struct Body<'m> {
    symbol: SymbolId,
    function: &'m Function,
    flow: FlowGraph,
    needs_frame: bool,
}

/// A copy of a body that is yet to be made.
struct Instance<'m> {
    body: Rc<Body<'m>>,
    depth: usize,
    arguments: Vec<Value>,
    /// The operands of [`Decision::InlineWith`], with the value as the new function has it.
    implicit: Option<(Opcode, Value)>,
    /// The empty block that becomes its entry.
    start: Block,
    /// Where it returns to, unless it is the root.
    continuation: Option<Continuation>,
}

/// The block that follows an inlined call, and its phis for the results.
struct Continuation {
    block: Block,
    results: Vec<Value>,
}

struct Inliner<'m, F> {
    module: &'m Module,
    decide: F,
    bodies: FxHashMap<SymbolId, Rc<Body<'m>>>,
    /// This is a stack, so the walk is depth first, and the callers of the next instance are at the start of `path`.
    pending: Vec<Instance<'m>>,
    /// The functions from the root to the one that is being copied.
    path: Vec<SymbolId>,
    on_path: FxHashSet<SymbolId>,
}

fn needs_frame(function: &Function, flow: &FlowGraph) -> bool {
    let is_tied = |inst| function.opcode(inst).is(Properties::FRAME) || function.flags(inst).contains(Flags::MUSTTAIL);
    !function.labels.is_empty()
        || function.attributes.contains(Attributes::SETJMP)
        || flow.order().iter().flat_map(|&block| function.insts(block)).any(is_tied)
}

impl<'m, F: FnMut(&CallSite) -> Result<Decision>> Inliner<'m, F> {
    fn body(&mut self, symbol: SymbolId) -> Option<Rc<Body<'m>>> {
        let function = self.module.function(symbol).filter(|function| function.stage() < Stage::Banks)?;
        let body = self.bodies.entry(symbol).or_insert_with(|| {
            let flow = FlowGraph::new(function);
            Rc::new(Body { symbol, function, needs_frame: needs_frame(function, &flow), flow })
        });
        Some(body.clone())
    }

    /// Makes `path` end at `instance`.
    fn enter(&mut self, instance: &Instance) {
        for symbol in self.path.drain(instance.depth..) {
            self.on_path.remove(&symbol);
        }
        self.path.push(instance.body.symbol);
        self.on_path.insert(instance.body.symbol);
    }

    fn copy_body(&mut self, instance: &Instance<'m>, b: &mut Builder) -> Result<()> {
        let Body { function: source, ref flow, .. } = *instance.body;
        let mut copier = Copier::new(source);
        for (old, &new) in source.parameters().zip(&instance.arguments) {
            copier.bind(old, new);
        }
        // An inlined call cuts its block in two, so a block of the source starts in one block and may end in another.
        let mut starts = vec![instance.start; source.block_count()];
        for block in &flow.order()[1..] {
            starts[block.index()] = b.new_block();
        }
        let mut ends = starts.clone();
        let mut phis = Vec::new();
        let mut returns = Vec::new();
        // The slots of the root are not an inlined function's own, so its calls may use them after all.
        let lost_flags = if instance.continuation.is_some() { Flags::TAIL } else { Flags::empty() };
        b.switch_to(instance.start);
        for &block in flow.order() {
            b.switch_to(starts[block.index()]);
            for inst in source.insts(block) {
                b.set_location(source.location(inst));
                let opcode = source.opcode(inst);
                let is_inlined = opcode == G_CALL
                    && self
                        .open_call(instance, inst, &mut copier, b)
                        .map_err(|error| error.at(source.location(inst)))?;
                if is_inlined || opcode == G_ENTRY && instance.continuation.is_some() {
                    continue;
                }
                if let Some((_, value)) = instance.implicit.filter(|implicit| implicit.0 == opcode) {
                    copier.bind(source.result(inst), value);
                } else if opcode == G_PHI {
                    let phi = b.phi(source.ty(source.result(inst)), &[]);
                    copier.bind(source.result(inst), phi);
                    phis.push((inst, phi));
                } else if let Some(continuation) = instance.continuation.as_ref().filter(|_| opcode == G_RETURN) {
                    let values = copier.operands(b, inst, |block| block);
                    returns.push((values, b.current_block()));
                    b.br(continuation.block);
                } else {
                    copier.copy(b, inst, source.flags(inst) - lost_flags, |block| starts[block.index()]);
                }
            }
            ends[block.index()] = b.current_block();
        }
        for (old, phi) in phis {
            let live = incoming(source, old).filter(|&(_, from)| flow.position(from).is_some());
            let pairs: Vec<_> = live.map(|(value, from)| (copier.value(b, value), ends[from.index()])).collect();
            b.set_incoming(phi, &pairs);
        }
        for (index, &phi) in instance.continuation.iter().flat_map(|own| &own.results).enumerate() {
            let pairs: Vec<_> = returns.iter().map(|(values, from)| (Value::read(values[index]), *from)).collect();
            b.set_incoming(phi, &pairs);
        }
        copy_labels(&instance.body, &starts, b);
        Ok(())
    }

    /// Asks about `call`, and tells whether it is to be inlined. If so, the current block ends in a branch to the
    /// callee's entry, and the builder continues in the block that the callee returns to.
    fn open_call(&mut self, caller: &Instance<'m>, call: Inst, copier: &mut Copier, b: &mut Builder) -> Result<bool> {
        let source = caller.body.function;
        let callee = direct_callee(source, call);
        let body = self.inlinable(source, call, callee);
        let obstacle = body.as_ref().err().copied();
        let implicit = match (self.decide)(&CallSite { caller: source, call, callee, depth: caller.depth, obstacle })? {
            Decision::Keep => return Ok(false),
            Decision::Inline => None,
            Decision::InlineWith(opcode, value) => Some((opcode, copier.value(b, value))),
        };
        let body = body.map_err(|obstacle| obstacle.error(self.module, callee))?;
        let arguments = source.operands(call)[1..].iter().map(|&operand| pass(b, copier, operand)).collect();
        let start = b.new_block();
        let after = b.new_block();
        b.br(start);
        // Switching to the two blocks lays them out in this order.
        b.switch_to(start);
        b.switch_to(after);
        let results: Vec<Value> = body.function.returns.iter().map(|&ty| b.phi(ty, &[])).collect();
        for (&old, &new) in source.results(call).iter().zip(&results) {
            copier.bind(Value::read(old), new);
        }
        let continuation = Some(Continuation { block: after, results });
        self.pending.push(Instance { body, depth: caller.depth + 1, arguments, implicit, start, continuation });
        Ok(true)
    }

    /// The body that can take the place of `call`.
    fn inlinable(&mut self, caller: &Function, call: Inst, callee: Option<SymbolId>) -> Result<Rc<Body<'m>>, Obstacle> {
        let body = callee.and_then(|callee| self.body(callee)).ok_or(Obstacle::NoBody)?;
        let ty = |&operand: &Operand| caller.ty(Value::read(operand));
        let parameters = body.function.parameters().map(|value| body.function.ty(value));
        let has_signature = parameters.eq(caller.operands(call)[1..].iter().map(ty))
            && body.function.returns.iter().copied().eq(caller.results(call).iter().map(ty));
        let is_invoke = caller.next(call).is_some_and(|next| caller.opcode(next) == G_INVOKE);
        if !has_signature {
            Err(Obstacle::Signature)
        } else if self.on_path.contains(&body.symbol) {
            Err(Obstacle::Recursion)
        } else if is_invoke || caller.flags(call).contains(Flags::MUSTTAIL) {
            Err(Obstacle::SpecialCall)
        } else if body.needs_frame {
            Err(Obstacle::OwnFrame)
        } else {
            Ok(body)
        }
    }
}

/// The value that the callee gets for the argument `operand`. For `byval` it is the address of a copy.
fn pass(b: &mut Builder, copier: &mut Copier, operand: Operand) -> Value {
    let Argument(value, passing) = Argument::read(operand);
    let value = copier.value(b, value);
    if !passing.flags.contains(PassingFlags::BYVAL) {
        return value;
    }
    let align = Align::new(passing.align().into()).unwrap_or(Align::ONE);
    let slot = b.function_mut().add_slot(DataType::array(Type::I8.into(), passing.size().into()), align);
    let copy = b.frame_index(b.ty(value), slot);
    let size = b.int(Type::I32, passing.size().into());
    b.memcpy(copy, value, size);
    copy
}

/// Gives the labels of `body` to the copies of their blocks. A label that nothing jumps to still needs an address.
fn copy_labels(body: &Body, starts: &[Block], b: &mut Builder) {
    for &(symbol, block) in &body.function.labels {
        let mut copy = starts[block.index()];
        if body.flow.position(block).is_none() {
            copy = b.new_block();
            b.switch_to(copy);
            b.unreachable();
        }
        b.function_mut().labels.push((symbol, copy));
    }
}

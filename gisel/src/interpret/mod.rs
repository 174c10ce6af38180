//! The interpreter: runs generic gMIR from the opcodes' declared meanings, and tracks poison and FP exceptions.
//!
//! A few opcodes are primitives, with their meaning in Rust. Any other is run by building its `eval` expression as a
//! small function of primitives and calling that. The constant folder is this same code.

pub(crate) mod float;
pub(crate) mod flow;
pub(crate) mod integer;
pub(crate) mod lanes;
pub(crate) mod memory;
pub(crate) mod series;

use crate::dsl::{Field, Properties};
use crate::{
    Block, Builder, Error, ErrorKind, Flags, Function, Inst, Module, Operand, Result, Slot, Stage, SymbolId, Type,
    Value, dsl, ir, verify_function,
};
use num_bigint::BigUint;
pub use rustc_apfloat::{Round, Status};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A value at run time: the bits of each lane, or `None` for a lane that is poison.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Datum(pub Vec<Option<BigUint>>);

impl Datum {
    /// The value of type `ty` whose whole bits are `bits`, with lane 0 lowest.
    pub fn new(ty: Type, bits: impl Into<BigUint>) -> Datum {
        let bits = bits.into();
        Datum((0..ty.lanes()).map(|lane| Some(lanes::field(&bits, lane * ty.bits(), ty.bits()))).collect())
    }

    /// The whole bits of a value of type `ty`, unless a lane is poison.
    pub fn bits(&self, ty: Type) -> Option<BigUint> {
        lanes::join(&self.0, ty.bits())
    }
}

/// One lane of an instruction, as a primitive sees it.
#[non_exhaustive]
pub struct Lane {
    /// The bits of each operand. Immediates are numbers too.
    pub operands: Vec<BigUint>,
    /// The elements of the type parameters.
    pub types: [Type; 2],
    /// The flags of the instruction.
    pub flags: Flags,
    /// The rounding mode.
    pub rounding: Round,
    /// The exceptions raised so far.
    pub status: Status,
    unspecified: u8,
    /// Whether the result becomes a constant of the program, for which an estimate is not good enough.
    is_folded: bool,
}

impl Lane {
    /// A lane of an instruction that has no flags.
    pub(crate) fn alone(types: [Type; 2], operands: Vec<BigUint>, rounding: Round) -> Lane {
        let flags = Flags::empty();
        Lane { operands, types, flags, rounding, status: Status::OK, unspecified: UNSPECIFIED, is_folded: false }
    }
}

/// What a primitive gives for one lane.
#[non_exhaustive]
pub enum Outcome {
    /// The bits of the result.
    Bits(BigUint),
    /// The bits of two results.
    Pair(BigUint, BigUint),
    /// Poison.
    Poison,
    /// Undefined behaviour, for the given reason.
    Failure(&'static str),
    /// A result that the interpreter cannot compute, for the given reason.
    Unknown(&'static str),
}

/// The meaning of a lanewise opcode, on operands that are not poison.
pub type Primitive = fn(&mut Lane) -> Outcome;
#[doc(hidden)]
pub type Execute = fn(&mut Interpreter, &Step) -> Result<Flow>;

/// An instruction with the values of its operands.
#[doc(hidden)]
pub struct Step<'a> {
    function: &'a Function,
    inst: Inst,
    values: Vec<Datum>,
}

impl Step<'_> {
    fn operand<T: Field>(&self, at: usize) -> T {
        T::read(self.function.operands(self.inst)[at])
    }

    fn types(&self) -> [Type; 2] {
        self.function.type_parameters(self.inst)
    }

    fn result_types(&self) -> impl Iterator<Item = Type> {
        self.function.results(self.inst).iter().map(|&result| self.function.ty(Value::read(result)))
    }

    /// The scalar value at `at`, where poison is undefined behaviour.
    fn number(&self, at: usize) -> Result<u64> {
        let bits =
            self.values[at].0[0].as_ref().ok_or_else(|| fault("poison decides a branch, an address or a size"))?;
        Ok(bits.try_into().unwrap_or(u64::MAX))
    }
}

#[doc(hidden)]
pub enum Flow {
    Values(Vec<Datum>),
    Jump(Block),
    Call(SymbolId, Vec<Datum>),
    Return(Vec<Datum>),
}

fn value(datum: Datum) -> Result<Flow> {
    Ok(Flow::Values(vec![datum]))
}

fn fault(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Execution, message)
}

/// The bits that stand for "unspecified".
fn junk(byte: u8, width: u32) -> BigUint {
    BigUint::from_bytes_le(&vec![byte; width.div_ceil(8) as usize]) & ir::low_bits(width)
}

#[derive(Clone)]
enum Code<'m> {
    Defined(&'m Function),
    Meaning(Rc<Function>),
}

impl std::ops::Deref for Code<'_> {
    type Target = Function;

    fn deref(&self) -> &Function {
        match self {
            Code::Defined(function) => function,
            Code::Meaning(function) => function,
        }
    }
}

struct Activation<'m> {
    code: Code<'m>,
    arguments: Vec<Datum>,
    values: Vec<Datum>,
    slots: FxHashMap<Slot, u64>,
    variables: FxHashMap<u32, Datum>,
    /// The memory to free on return.
    allocations: Vec<u64>,
    previous: Block,
    block: Block,
    inst: Option<Inst>,
}

/// An opcode, its flags, its operands other than values, and the types of its results and values.
type Instance = (usize, Flags, Vec<Operand>, Vec<Type>);

/// The byte that fills unspecified bits at first. It has ones and zeros, so that code which counts on either fails.
const UNSPECIFIED: u8 = 0xa5;

/// Runs the functions of a verified module that has not been through selection.
pub struct Interpreter<'m> {
    module: &'m Module,
    memory: memory::Memory,
    stack: Vec<Activation<'m>>,
    meanings: FxHashMap<Instance, Rc<Function>>,
    /// The rounding mode.
    pub rounding: Round,
    /// The exceptions raised so far. Transcendental functions always report Inexact.
    pub status: Status,
    /// The byte that fills unspecified bits. Those in which two runs with different bytes differ are unspecified.
    pub unspecified: u8,
    /// How many instructions one call may run before it fails. At first there is no limit.
    pub max_steps: u64,
    is_folding: bool,
}

impl<'m> Interpreter<'m> {
    const MAX_DEPTH: usize = 100_000;

    /// An interpreter with fresh global variables.
    pub fn new(module: &'m Module) -> Interpreter<'m> {
        let (memory, stack, meanings) = Default::default();
        Interpreter {
            module,
            memory,
            stack,
            meanings,
            rounding: Round::NearestTiesToEven,
            status: Status::OK,
            unspecified: UNSPECIFIED,
            max_steps: u64::MAX,
            is_folding: false,
        }
    }

    /// Calls the function `name`.
    pub fn call(&mut self, name: impl AsRef<[u8]>, arguments: &[Datum]) -> Result<Vec<Datum>> {
        let id = self.module.find(name).ok_or_else(|| fault("the module has no function of this name"))?;
        self.run(self.callee(id)?, arguments.to_vec())
    }

    /// The results of `inst`, whose operands are all constants. It fails where it could only estimate them.
    pub(crate) fn fold(&mut self, function: &Function, inst: Inst) -> Result<Vec<Datum>> {
        let constant = |value| Datum::new(function.ty(value), function.constant_bits(value).unwrap_or_default());
        let values = function.operands(inst).iter().filter_map(|operand| operand.value()).map(constant).collect();
        let alone = isolate(function, inst, None)?;
        self.is_folding = true;
        self.run(Code::Meaning(Rc::new(alone)), values)
    }

    fn callee(&self, id: SymbolId) -> Result<Code<'m>> {
        let module = self.module;
        let body = module.function(id).filter(|function| function.stage < Stage::Select);
        body.map(Code::Defined)
            .ok_or_else(|| module[id].error(fault, "has no generic body that the interpreter could run"))
    }

    fn enter(&mut self, code: Code<'m>, arguments: Vec<Datum>) -> Result<()> {
        if self.stack.len() == Self::MAX_DEPTH {
            return Err(fault(format!("calls are nested more than {} deep", Self::MAX_DEPTH)));
        }
        let values = vec![Datum::default(); code.value_count()];
        let inst = code.first(Function::ENTRY);
        let (slots, variables, allocations, previous, block) = Default::default();
        self.stack.push(Activation { code, arguments, values, slots, variables, allocations, previous, block, inst });
        Ok(())
    }

    fn frame(&mut self) -> &mut Activation<'m> {
        self.stack.last_mut().expect("instructions run inside a call")
    }

    fn run(&mut self, code: Code<'m>, arguments: Vec<Datum>) -> Result<Vec<Datum>> {
        self.stack.clear();
        self.memory.fault_code = None;
        self.enter(code, arguments)?;
        for _ in 0..self.max_steps {
            let code = self.frame().code.clone();
            let inst = self.frame().inst;
            let inst = inst.ok_or_else(|| fault("a block has no terminator"))?;
            if let Some(results) = self.advance(&code, inst).map_err(|error| error.at(code.location(inst)))? {
                return Ok(results);
            }
        }
        Err(fault(format!("it does not end within {} instructions", self.max_steps)))
    }

    /// Runs one instruction. Gives the results once the outermost call returns.
    fn advance(&mut self, function: &Function, inst: Inst) -> Result<Option<Vec<Datum>>> {
        match self.evaluate(function, inst)? {
            None => {}
            Some(Flow::Values(values)) => self.assign(values)?,
            Some(Flow::Call(callee, arguments)) => self.enter(self.callee(callee)?, arguments)?,
            Some(Flow::Jump(block)) => {
                let frame = self.frame();
                frame.previous = frame.block;
                frame.block = block;
                frame.inst = function.first(block);
                // The phis of a block all read before any writes.
                let chosen: Vec<_> = function.phis(block).map(|phi| self.evaluate(function, phi)).collect();
                for flow in chosen {
                    if let Some(Flow::Values(values)) = flow? {
                        self.assign(values)?;
                    }
                }
            }
            Some(Flow::Return(values)) => {
                let finished = self.stack.pop().into_iter().flat_map(|frame| frame.allocations);
                for address in finished {
                    self.memory.free(address);
                }
                if self.stack.is_empty() {
                    return Ok(Some(values));
                }
                self.assign(values)?;
            }
        }
        Ok(None)
    }

    /// Gives the current instruction its results, and moves past it.
    fn assign(&mut self, values: Vec<Datum>) -> Result<()> {
        let frame = self.frame();
        let Some(inst) = frame.inst else { return Ok(()) };
        let results = frame.code.results(inst);
        if values.len() < results.len() {
            return Err(fault(format!("{} values were given where {} are needed", values.len(), results.len())));
        }
        for (&result, datum) in results.iter().zip(values) {
            let (result, ty) = (Value::read(result), frame.code.ty(Value::read(result)));
            if datum.0.len() != ty.lanes() as usize
                || datum.0.iter().flatten().any(|lane| lane.bits() > ty.bits().into())
            {
                return Err(fault(format!("a value does not have the type {ty}")));
            }
            frame.values[result.index()] = datum;
        }
        frame.inst = frame.code.next(inst);
        Ok(())
    }

    /// What `inst` does, or `None` if it has called its meaning.
    fn evaluate(&mut self, function: &Function, inst: Inst) -> Result<Option<Flow>> {
        let mut values = Vec::new();
        for value in function.operands(inst).iter().filter_map(|operand| operand.value()) {
            match function.floating(value).map(|floating| self.evaluate(function, floating)).transpose()? {
                Some(Some(Flow::Values(constant))) => values.extend(constant),
                _ => values.push(self.frame().values[value.index()].clone()),
            }
        }
        let step = Step { function, inst, values };
        let opcode = function.opcode(inst);
        let declaration = opcode.declaration();
        if let Some(primitive) = declaration.primitive.filter(|_| opcode.is(Properties::LANEWISE)) {
            self.each_lane(primitive, &step).map(Some)
        } else if let Some(execute) = declaration.execute {
            execute(self, &step).map(Some)
        } else if let Some(eval) = declaration.eval {
            let all = || function.results(inst).iter().chain(function.operands(inst));
            let types = all().filter_map(|operand| Some(function.ty(operand.value()?))).collect();
            let others = all().filter(|operand| operand.value().is_none()).copied().collect();
            let meaning = match self.meanings.entry((opcode.index(), function.flags(inst), others, types)) {
                std::collections::hash_map::Entry::Occupied(known) => known.get().clone(),
                std::collections::hash_map::Entry::Vacant(new) => {
                    new.insert(Rc::new(isolate(function, inst, Some(eval))?)).clone()
                }
            };
            self.enter(Code::Meaning(meaning), step.values).map(|()| None)
        } else {
            Err(Error::unsupported(format!("the interpreter cannot run {opcode}")))
        }
    }

    fn each_lane(&mut self, primitive: Primitive, step: &Step) -> Result<Flow> {
        let types = step.types();
        let flags = step.function.flags(step.inst);
        let mut results = vec![Datum::default(); step.result_types().count()];
        for index in 0..types[0].lanes() as usize {
            let mut values = step.values.iter();
            let operand = |&operand: &Operand| match operand {
                Operand::Immediate(number) => Some(BigUint::from(number as u64)),
                _ => values.next()?.0.get(index)?.clone(),
            };
            let operands = step.function.operands(step.inst).iter().map(operand).collect::<Option<_>>();
            let outcome = operands.map_or(Outcome::Poison, |operands| {
                let types = types.map(Type::element);
                let rounding = self.rounding;
                let status = self.status;
                let (unspecified, is_folded) = (self.unspecified, self.is_folding);
                let mut lane = Lane { operands, types, flags, rounding, status, unspecified, is_folded };
                let outcome = primitive(&mut lane);
                self.status = lane.status;
                outcome
            });
            let lanes = match outcome {
                Outcome::Bits(bits) => [Some(bits), None],
                Outcome::Pair(first, second) => [Some(first), Some(second)],
                Outcome::Poison => [None, None],
                Outcome::Unknown(reason) => {
                    return Err(Error::unsupported(format!("{}: {reason}", step.function.opcode(step.inst))));
                }
                Outcome::Failure(reason) => {
                    return Err(fault(format!("{}: {reason}", step.function.opcode(step.inst))));
                }
            };
            for (result, lane) in results.iter_mut().zip(lanes) {
                result.0.push(lane);
            }
        }
        Ok(Flow::Values(results))
    }
}

/// A function that takes the value operands of `inst` and returns its results, computed by it or by `expansion`.
pub(crate) fn isolate(source: &Function, inst: Inst, expansion: Option<dsl::Expansion>) -> Result<Function> {
    let types = |operands: &[Operand]| operands.iter().filter_map(|o| Some(source.ty(o.value()?))).collect::<Vec<_>>();
    let returns = types(source.results(inst));
    let mut function = Function::new(&types(source.operands(inst)), &returns);
    let mut parameters = function.parameters().collect::<Vec<_>>().into_iter();
    let mut operands = source.operands(inst).to_vec();
    for operand in operands.iter_mut() {
        operand.map_values(|value| parameters.next().unwrap_or(value));
    }

    let mut b = Builder::new(&mut function);
    b.set_flags(source.flags(inst));
    let mut results = b.build_many(source.opcode(inst), &returns, &operands);
    if let Some((expansion, copy)) = expansion.zip(b.function.last(Function::ENTRY)) {
        b.function.remove(Function::ENTRY, copy);
        b.set_flags(source.flags(inst) & Flags::STRICT);
        results.clear();
        expansion(&mut b, copy, Type::TOKEN, &mut results);
    }
    b.ret(&results);
    // A meaning may be written for fewer types than its signature admits.
    if expansion.is_some() {
        let blame = |error: Error| {
            Error::invalid(format!("the meaning of {} is not valid here: {}", source.opcode(inst), error.message()))
        };
        verify_function(&Module::new(), &function).map_err(blame)?;
    }
    function.fault.take().map_or(Ok(function), Err)
}

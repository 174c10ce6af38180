//! The meaning of constants, choices, branches and calls.

use super::{Datum, Flow, Interpreter, Round, Step, fault, junk, value};
use crate::dsl::Field;
use crate::{Block, Constant, Error, Operand, Result, TrapCode, Type};

pub fn constant(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    let [ty, _] = step.types();
    value(Datum::new(ty, step.function.bits(ty, step.operand(0))))
}

pub fn undefined(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    let [ty, _] = step.types();
    value(Datum::new(ty, junk(interpreter.unspecified, ty.total_bits())))
}

pub fn freeze(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    let some = || junk(interpreter.unspecified, step.types()[0].bits());
    value(Datum(step.values[0].0.iter().map(|lane| Some(lane.clone().unwrap_or_else(some))).collect()))
}

pub fn select(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    let choose = |lane: usize| step.values[if step.values[0].0[lane].as_ref()?.bit(0) { 1 } else { 2 }].0[lane].clone();
    value(Datum((0..step.values[0].0.len()).map(choose).collect()))
}

pub fn phi(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    let from = Operand::Block(interpreter.frame().previous);
    let at = step.function.operands(step.inst).iter().position(|&operand| operand == from);
    value(step.values[at.ok_or_else(|| fault("the phi has no value for this predecessor"))? / 2].clone())
}

pub fn branch(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    Ok(Flow::Jump(step.operand(0)))
}

pub fn branch_if(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    Ok(Flow::Jump(step.operand(if step.number(0)? == 1 { 1 } else { 2 })))
}

pub fn switch(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    step.number(0)?;
    let [ty, _] = step.types();
    let mut cases = step.function.operands(step.inst)[2..].chunks(2);
    let taken = cases.find(|case| step.values[0] == Datum::new(ty, step.function.bits(ty, Constant::read(case[0]))));
    Ok(Flow::Jump(taken.map_or_else(|| step.operand(1), |case| Block::read(case[1]))))
}

pub fn jump_table(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    let entry = step.function.operands(step.inst)[1..].get(step.number(0)? as usize);
    Ok(Flow::Jump(Block::read(*entry.ok_or_else(|| fault("the index is past the jump table"))?)))
}

pub fn branch_indirect(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    let symbol = interpreter.memory.symbol_at(step.number(0)?);
    let label = step.function.labels.iter().find(|label| Some(label.0) == symbol);
    Ok(Flow::Jump(label.ok_or_else(|| fault("the address is no label of this function"))?.1))
}

pub fn trap(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    Err(fault(format!("the program reached {}", step.function.opcode(step.inst))))
}

pub fn trapped(code: TrapCode) -> Error {
    fault(format!("the program trapped with code {}", code.0))
}

pub fn trap_with(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    Err(trapped(step.operand(0)))
}

pub fn trap_if(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    if step.number(0)? == 1 { Err(trapped(step.operand(1))) } else { Ok(Flow::Values(Vec::new())) }
}

pub fn fault_start(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    interpreter.memory.fault_code = Some(step.operand(0));
    Ok(Flow::Values(Vec::new()))
}

pub fn fault_end(interpreter: &mut Interpreter, _: &Step) -> Result<Flow> {
    interpreter.memory.fault_code = None;
    Ok(Flow::Values(Vec::new()))
}

pub fn get(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    let [ty, _] = step.types();
    let known = interpreter.frame().variables.get(&step.operand::<u32>(0)).cloned();
    value(known.unwrap_or_else(|| Datum::new(ty, 0u8)))
}

pub fn set(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    interpreter.frame().variables.insert(step.operand(1), step.values[0].clone());
    Ok(Flow::Values(Vec::new()))
}

pub fn rounding(interpreter: &mut Interpreter, _: &Step) -> Result<Flow> {
    let modes = [Round::TowardZero, Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative];
    value(Datum::new(Type::I32, modes.iter().position(|&mode| mode == interpreter.rounding).unwrap_or(4)))
}

pub fn entry(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    let mut arguments = std::mem::take(&mut interpreter.frame().arguments);
    for (argument, &parameter) in arguments.iter_mut().zip(step.function.results(step.inst)) {
        if let Operand::Argument(_, passing) = parameter
            && passing.flags.contains(crate::PassingFlags::BYVAL)
        {
            *argument = interpreter.private_copy(argument, passing.size().into())?;
        }
    }
    Ok(Flow::Values(arguments))
}

pub fn call(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    let callee = interpreter.memory.symbol_at(step.number(0)?).ok_or_else(|| fault("the callee is no function"))?;
    Ok(Flow::Call(callee, step.values[1..].to_vec()))
}

pub fn ret(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    Ok(Flow::Return(step.values.clone()))
}

//! A few rows in one block, in two forms that use the same buffer: their meanings, and the instructions themselves.
//!
//! Every operand is loaded before the first row and every result is stored after the last, so nothing comes between.

use super::variants::{self, Variant};
use crate::Cpu;
use crate::instance::{Instance, Precision, Role};
use crate::lift::whole_register;
use crate::zeros::{MEMORY, add_cell};
use gisel::dsl::{FieldKind, ImmediateKind, Machine, Properties};
use gisel::generic::{G_IMPLICIT_DEF, G_LOAD};
use gisel::*;
use std::fmt;

/// A row, and a number for each of its immediates.
#[derive(Clone)]
pub struct Step {
    pub opcode: Opcode,
    pub immediates: Vec<i64>,
    pub variant: Variant,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.opcode)?;
        let kinds = self.opcode.declaration().operands.fixed.iter().filter_map(|field| match field.1 {
            FieldKind::Immediate(kind) => Some(kind),
            _ => None,
        });
        kinds.zip(&self.immediates).try_for_each(|(kind, &number)| match kind {
            ImmediateKind::Names(names) => write!(f, " {}", names[number as usize]),
            _ => write!(f, " {number}"),
        })?;
        f.write_str(self.variant.description())
    }
}

/// A register, and the cell that it is loaded from or stored to.
#[derive(Clone, Copy)]
struct Held {
    bank: &'static Bank,
    kind: FieldKind,
    offset: usize,
}

#[derive(Clone, Copy)]
enum Input {
    Register(Held),
    /// An address that is only computed with. It is a number from the buffer, which lies elsewhere in each run.
    Pointer(Held),
    /// The address of the cell at this offset.
    Memory(usize),
    /// A cell of which a variant reads this many bits, in place of a register.
    Folded(Held, Variant, u32),
    /// The operand at this position again.
    Again(usize),
    Immediate(i64),
}

struct Placed {
    opcode: Opcode,
    inputs: Vec<Input>,
    results: Vec<Held>,
}

pub struct Sequence<'a> {
    cpu: &'a Cpu,
    rows: Vec<Placed>,
    has_variant: bool,
    pub meaning: Instance,
    /// Whether it reads state that it has not set, and whether it leaves any.
    pub lacks_state: bool,
    pub leaves_state: bool,
}

/// The bank of a register field, if `cpu` has that bank.
pub fn bank(cpu: &Cpu, kind: FieldKind) -> Option<&'static Bank> {
    cpu.tables.register_types().filter_map(|ty| cpu.tables.bank(ty)).find(|&bank| match kind {
        FieldKind::Register(own) => std::ptr::eq(own, bank),
        FieldKind::Fixed(Some(register)) => bank.registers().contains(register),
        _ => false,
    })
}

impl<'a> Sequence<'a> {
    pub fn new(cpu: &'a Cpu, steps: &[Step]) -> Result<Sequence<'a>> {
        let sequence = Sequence::build(cpu, steps, &[])?;
        let has_address = |step: &&Step| step.opcode.declaration().operands.fixed.iter().any(is_address);
        let mut computing = Vec::new();
        for step in
            steps.iter().filter(has_address).filter(|own| !own.opcode.is(Properties::READS | Properties::WRITES))
        {
            // A row that reads a literal has no effects either.
            let alone = Sequence::build(cpu, std::slice::from_ref(step), &[])?;
            if !alone.loads_through_an_address() {
                computing.push(step.opcode);
            }
        }
        if computing.is_empty() { Ok(sequence) } else { Sequence::build(cpu, steps, &computing) }
    }

    fn loads_through_an_address(&self) -> bool {
        let function = &self.meaning.function;
        let loads = function.insts(Function::ENTRY).filter(|&inst| function.opcode(inst) == G_LOAD);
        loads.count() > self.meaning.cells.iter().filter(|cell| cell.role == Role::Input).count()
    }

    /// The rows among `computing` only compute with their addresses.
    fn build(cpu: &'a Cpu, steps: &[Step], computing: &[Opcode]) -> Result<Sequence<'a>> {
        // A row may have no operands, and a buffer may not be empty.
        let mut meaning = Instance { size: 1, ..Instance::default() };
        let mut function = Function::new(&[Type::PTR], &[]);
        let m = &mut Machine::new(Builder::new(&mut function), &cpu.tables);
        let mut rows = Vec::new();
        for (at, step) in steps.iter().enumerate() {
            let owner = if at == 0 { String::new() } else { format!(" of {step}") };
            let inputs = inputs(cpu, &mut meaning, step, &owner, computing.contains(&step.opcode))?;
            let results = lift(cpu, &mut meaning, m, step.opcode, &inputs, &owner)?;
            rows.push(Placed { opcode: step.opcode, inputs, results });
        }
        let (lacks_state, leaves_state) = (m.lacks_state(), m.has_state());
        m.ret(&[]);
        poison_unspecified_flags(&mut function);
        let rounds =
            |inst| function.opcode(inst).is(Properties::STRICT) && function.ty(function.result(inst)).is_float();
        if function.insts(Function::ENTRY).any(rounds) {
            meaning.precision = Precision::AnyNan;
        }
        meaning.numbers = steps.iter().take(2).flat_map(|step| step.immediates.clone()).collect();
        meaning.function = function;
        let has_variant = steps.iter().any(|step| step.variant != Variant::Plain);
        Ok(Sequence { cpu, rows, has_variant, meaning, lacks_state, leaves_state })
    }

    /// The function that has the instructions, ready for allocation.
    pub fn selected(&self, module: &Module) -> Result<Function> {
        // The selector makes the entry and the return, around a store that shows where the buffer's address is.
        let mut function = Function::new(&[Type::PTR], &[]);
        function.features = Some(self.cpu.features.as_str().into());
        let b = &mut Builder::new(&mut function);
        emit!(b, store(parameter(0), parameter(0), Align::ONE));
        b.ret(&[]);
        self.cpu.tables.advance(module, &mut function, Stage::Legalize)?;
        self.cpu.tables.advance(module, &mut function, Stage::Select)?;
        let address = |inst| match function.operands(inst) {
            &[Operand::Address(address), _] => Some((inst, address)),
            _ => None,
        };
        let found = function.insts(Function::ENTRY).find_map(address);
        let (store, buffer) = found.ok_or_else(|| Error::unsupported("the target's store takes no address"))?;

        let cell = |offset: usize| Operand::Address(buffer.plus(offset as i32));
        let b = &mut Builder::new(&mut function);
        b.before(Function::ENTRY, store);
        let mut load = |held: Held| {
            let [_, load, _] = held.bank.moves();
            let register = b.register(held.bank);
            b.push(load, &[register.into()], &[cell(held.offset)]);
            register
        };
        let mut operand = |input: &Input, earlier: &[Operand]| match *input {
            Input::Register(held) => held.operand(load(held)),
            Input::Pointer(held) => Operand::Address(Address::new(Base::Value(load(held)))),
            Input::Memory(offset) => cell(offset),
            Input::Folded(held, Variant::Broadcast, _) => Operand::Address(buffer.plus(held.offset as i32).broadcast()),
            Input::Folded(held, ..) => cell(held.offset),
            Input::Again(at) => earlier[at],
            Input::Immediate(number) => Operand::Immediate(number),
        };
        let operands: Vec<Vec<Operand>> = self.rows.iter().map(|row| in_turn(&row.inputs, &mut operand)).collect();
        let mut defined = Vec::new();
        for (row, operands) in self.rows.iter().zip(operands) {
            let registers: Vec<(Held, Value)> = row.results.iter().map(|&held| (held, b.register(held.bank))).collect();
            let results: Vec<Operand> = registers.iter().map(|&(held, register)| held.operand(register)).collect();
            b.push(row.opcode, &results, &operands);
            defined.extend(registers);
        }
        for (held, register) in defined {
            let [_, _, store] = held.bank.moves();
            b.push(store, &[], &[cell(held.offset), register.into()]);
        }
        function.remove(Function::ENTRY, store);
        function.attributes.set(Attributes::RELAXED, self.has_variant && self.cpu.tables.has_variants());
        Ok(function)
    }
}

impl Held {
    /// Adds its cell to `instance`.
    fn new(cpu: &Cpu, instance: &mut Instance, name: String, role: Role, kind: FieldKind) -> Result<Held> {
        let bank = bank(cpu, kind).ok_or_else(|| Error::unsupported(format!("`{name}` is in no bank")))?;
        Ok(Held { bank, kind, offset: add_cell(instance, name, role, bank.widest()) })
    }

    fn operand(self, register: Value) -> Operand {
        if let FieldKind::Fixed(Some(fixed)) = self.kind { Operand::Fixed(register, fixed) } else { register.into() }
    }
}

fn is_address(field: &(&str, FieldKind)) -> bool {
    matches!(field.1, FieldKind::Address)
}

/// Gives each operand of `step` a cell, whose name ends in `owner`.
fn inputs(cpu: &Cpu, instance: &mut Instance, step: &Step, owner: &str, computes: bool) -> Result<Vec<Input>> {
    let mut immediates = step.immediates.iter();
    let (row, declaration) = (step.opcode, step.opcode.declaration());
    let input = |(at, &(name, kind)): (usize, &(&str, FieldKind))| {
        let name = format!("{name}{owner}");
        Ok(match kind {
            _ if let Some(bits) = step.variant.bits_read(row, at) => {
                Input::Folded(Held::new(cpu, instance, name, Role::Input, kind)?, step.variant, bits)
            }
            // A result that stays tied can only keep the lanes of its own operand.
            _ if at > row.operand_count()
                && let Some(tied) = declaration.tied.filter(|_| !row.is(Properties::RELAXED)) =>
            {
                Input::Again(tied)
            }
            FieldKind::Immediate(_) if let Some(&number) = immediates.next() => Input::Immediate(number),
            FieldKind::Address if computes && let Some(bank) = cpu.tables.bank(Type::PTR) => {
                Input::Pointer(Held::new(cpu, instance, name, Role::Input, FieldKind::Register(bank))?)
            }
            FieldKind::Address => Input::Memory(add_cell(instance, format!("*{name}"), Role::Memory, MEMORY)),
            _ => Input::Register(Held::new(cpu, instance, name, Role::Input, kind)?),
        })
    };
    let further = &declaration.operands.repeated[..step.variant.further_operands()];
    declaration.operands.fixed.iter().chain(further).enumerate().map(input).collect()
}

/// The operand for each of `inputs`, which may depend on the earlier ones.
fn in_turn(inputs: &[Input], mut operand: impl FnMut(&Input, &[Operand]) -> Operand) -> Vec<Operand> {
    let mut operands = Vec::new();
    for input in inputs {
        operands.push(operand(input, &operands));
    }
    operands
}

/// Builds the meaning of `row`, and stores each result in a new cell.
fn lift(
    cpu: &Cpu,
    instance: &mut Instance,
    m: &mut Machine,
    row: Opcode,
    inputs: &[Input],
    owner: &str,
) -> Result<Vec<Held>> {
    let cell = |m: &mut Machine, offset: usize| emit!(m, offset(parameter(0), offset as i64));
    let load = |m: &mut Machine, held: Held| {
        let pointer = cell(m, held.offset);
        m.load(held.bank.widest(), pointer, Align::ONE)
    };
    let operand = |input: &Input, earlier: &[Operand]| match *input {
        Input::Register(held) => load(m, held).into(),
        Input::Pointer(held) => {
            let number = load(m, held);
            Operand::Address(Address::new(Base::Value(m.low(Type::PTR, number))))
        }
        Input::Memory(offset) => Operand::Address(Address::new(Base::Value(cell(m, offset)))),
        Input::Folded(held, variant, bits) => {
            let pointer = cell(m, held.offset);
            variant.read(m, held.bank.widest(), bits, pointer).into()
        }
        Input::Again(at) => earlier[at],
        Input::Immediate(number) => Operand::Immediate(number),
    };
    let operands = in_turn(inputs, operand);
    let (operands, further) = operands.split_at(row.operand_count());
    let declaration = row.declaration();
    let fields = declaration.results.fixed;
    let meaning = declaration.meaning.ok_or_else(|| Error::unsupported(format!("{row} has no `meaning`")))?;
    let mut values = Vec::new();
    m.begin(fields.first().and_then(|field| bank(cpu, field.1)).map_or(Type::TOKEN, Bank::widest));
    meaning(m, operands, &mut values);
    m.finish(row.is(Properties::CHEAP));
    if values.len() != fields.len() {
        return Err(Error::invalid(format!("the meaning of {row} gives {} results", values.len())));
    }
    let mut results = Vec::new();
    for (&(name, kind), value) in fields.iter().zip(values) {
        let value = variants::governed(m, row, value, further);
        let held = Held::new(cpu, instance, format!("{name}{owner}"), Role::Output, kind)?;
        // With the meaning's own type, one NaN can pass for another.
        if let Some(cell) = instance.cells.last_mut().filter(|_| !m.ty(value).is_pointer()) {
            cell.ty = m.ty(value);
        }
        let register = whole_register(m, held.bank.widest(), value);
        let pointer = cell(m, held.offset);
        m.store(register, pointer, Align::ONE);
        results.push(held);
    }
    Ok(results)
}

/// The interpreter gives all unspecified flags one value, so the exclusive or of two would seem to be known.
fn poison_unspecified_flags(function: &mut Function) {
    let Some(first) = function.first(Function::ENTRY).and_then(|entry| function.next(entry)) else { return };
    let is_flag = |&value: &Value| {
        function.ty(value) == Type::I1
            && function.floating(value).is_some_and(|own| function.opcode(own) == G_IMPLICIT_DEF)
    };
    let operands = function.insts(Function::ENTRY).flat_map(|inst| function.operands(inst));
    let flags: Vec<Value> = operands.filter_map(|operand| operand.value()).filter(is_flag).collect();
    let b = &mut Builder::new(function);
    b.before(Function::ENTRY, first);
    let poison = emit!(b, shl(int(Type::I1, 1), 1));
    flags.into_iter().for_each(|flag| function.replace(flag, poison));
    function.apply_replacements();
}

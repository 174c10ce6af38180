//! Turns a selected function back into generic instructions, through the meanings of its machine instructions.

use crate::zeros::Claim;
use gisel::dsl::{Field, Machine, Properties};
use gisel::generic::G_COPY;
use gisel::*;
use rustc_hash::FxHashMap;

/// A selected function as generic instructions.
pub struct Lifted {
    pub function: Function,
    pub stand_ins: Vec<StandIn>,
}

/// The i64 through which alone a lifted function depends on an immediate, or on the offset of an address.
pub struct StandIn {
    pub inst: Inst,
    pub position: usize,
    pub value: Value,
}

fn stand_ins(m: &mut Machine, inst: Inst) -> impl Iterator<Item = StandIn> + use<> {
    m.take_stand_ins().into_iter().map(move |(position, value)| StandIn { inst, position, value })
}

struct Lifter<'a> {
    selected: &'a Function,
    m: Machine<'a>,
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
    claim: Option<(Value, Claim)>,
    stand_ins: Vec<StandIn>,
}

/// An error of kind `Unsupported` names what has no meaning. A `claim` is observed where its value is defined.
pub fn lift(selected: &Function, tables: &Tables, claim: Option<(Value, Claim)>) -> Result<Lifted> {
    tables.check_addresses(selected)?;
    let mut function = Function::new(&[Type::PTR], &[]);
    for slot in selected.slots() {
        function.add_slot(slot.ty.clone(), slot.align);
    }
    let mut m = Machine::new(Builder::new(&mut function), tables);
    let graph = FlowGraph::new(selected);
    let own = |&block: &Block| (block, if block == Function::ENTRY { block } else { m.new_block() });
    let blocks = graph.order().iter().map(own).collect();
    let mut lifter = Lifter { selected, m, values: FxHashMap::default(), blocks, claim, stand_ins: Vec::new() };
    for &block in graph.order() {
        lifter.m.switch_to(lifter.blocks[&block]);
        selected.insts(block).try_for_each(|inst| lifter.instruction(inst))?;
    }
    Ok(Lifted { stand_ins: lifter.stand_ins, function })
}

/// The same for a target whose values keep their types, where only some instructions of `block` were selected.
pub fn lift_in_place(mut function: Function, block: Block, tables: &Tables) -> Result<Lifted> {
    let mut found = Vec::new();
    let all: Vec<Inst> = function.insts(block).filter(|&inst| function.opcode(inst).is(Properties::MACHINE)).collect();
    for inst in all {
        let opcode = function.opcode(inst);
        let mut operands = function.operands(inst).to_vec();
        let mut results = Vec::new();
        let meaning =
            opcode.declaration().meaning.ok_or_else(|| Error::unsupported(format!("{opcode} has no `meaning`")))?;
        for operand in operands.iter_mut() {
            operand.map_values(|value| function.resolve(value));
        }
        let old: Vec<Value> = function.results(inst).iter().map(|&own| Value::read(own)).collect();
        let ty = old.first().map_or(Type::TOKEN, |&first| function.ty(first));
        let mut m = Machine::new(Builder::new(&mut function), tables);
        m.before(block, inst);
        m.begin(ty);
        meaning(&mut m, &operands, &mut results);
        found.extend(stand_ins(&mut m, inst));
        function.remove(block, inst);
        for (old, new) in old.into_iter().zip(results) {
            function.replace(old, new);
        }
    }
    function.apply_replacements();
    Ok(Lifted { function, stand_ins: found })
}

/// The register of type `whole` that holds `result`, with unspecified bits above it. No register is poison.
pub fn whole_register(m: &mut Machine, whole: Type, result: Value) -> Value {
    let int = Type::int(whole.total_bits());
    let mut bits = emit!(m, reinterpret(Type::int(ty(result).total_bits()), freeze(result)));
    if m.ty(bits).bits() < int.bits() {
        bits = m.anyext(int, bits);
    }
    m.low(whole, bits)
}

impl Lifter<'_> {
    fn instruction(&mut self, inst: Inst) -> Result<()> {
        let opcode = self.selected.opcode(inst);
        let selected = self.selected;
        let mut results = Vec::new();
        let meaning = opcode.declaration().meaning;
        if meaning.is_none() && opcode != G_COPY {
            return Err(Error::unsupported(format!("{opcode} has no `meaning`")));
        }
        let operands = selected
            .operands(inst)
            .iter()
            .enumerate()
            .map(|(at, &operand)| self.operand(at, operand))
            .collect::<Result<Vec<_>>>()?;
        self.m.begin(selected.results(inst).first().map_or(Type::TOKEN, |&first| selected.ty(Value::read(first))));
        match meaning {
            Some(meaning) => meaning(&mut self.m, &operands, &mut results),
            None => results.push(Value::read(operands[0])),
        }
        self.stand_ins.extend(stand_ins(&mut self.m, inst));
        self.m.finish(opcode == G_COPY || opcode.is(Properties::CHEAP));
        if results.len() != selected.results(inst).len() {
            return Err(Error::invalid(format!("the meaning of {opcode} gives {} results", results.len())));
        }
        for (old, new) in selected.results(inst).iter().map(|&own| Value::read(own)).zip(results) {
            let register = whole_register(&mut self.m, selected.bank(old).map_or(selected.ty(old), Bank::widest), new);
            self.values.insert(old, register);
            if let Some((_, claim)) = self.claim.filter(|&(value, _)| value == old) {
                claim.observe(&mut self.m, register);
            }
        }
        Ok(())
    }

    fn value(&self, old: Value) -> Result<Value> {
        self.values.get(&old).copied().ok_or_else(|| Error::invalid("a register is read that nothing defines"))
    }

    fn operand(&mut self, at: usize, mut operand: Operand) -> Result<Operand> {
        match &mut operand {
            Operand::Block(block) => *block = self.blocks[block],
            Operand::Value(value) | Operand::Fixed(value, _) => *value = self.value(*value)?,
            Operand::Address(address) => *address = Address::new(Base::Value(self.pointer(at, *address)?)),
            _ => {}
        }
        Ok(operand)
    }

    fn pointer(&mut self, at: usize, address: Address) -> Result<Value> {
        let mut pointer = match address.base() {
            Base::Value(base) => self.value(base).map(|base| self.m.low(Type::PTR, base))?,
            Base::Slot(slot) => self.m.frame_index(Type::PTR, slot),
            Base::Symbol(symbol) => self.m.address_of(symbol),
            Base::Literal(literal) => {
                let bytes = &self.selected.literals()[literal as usize];
                let m = &mut self.m;
                let ty = Type::int(8 * bytes.len() as u32);
                let slot = m.stack_slot(ty);
                emit!(m, store(bits(ty, &BigUint::from_bytes_le(bytes)), slot, Align::ONE));
                slot
            }
            Base::Incoming | Base::Outgoing => return Err(Error::unsupported("it reaches into the frame")),
        };
        if let Some((index, shift)) = address.index() {
            let index = self.value(index)?;
            let m = &mut self.m;
            let index = match address.extension() {
                IndexExtension::None => m.low(Type::I64, index),
                IndexExtension::Zero32 => emit!(m, zext(Type::I64, low(Type::I32, index))),
                IndexExtension::Sign32 => emit!(m, sext(Type::I64, low(Type::I32, index))),
            };
            pointer = emit!(m, ptr_add(pointer, shl(index, shift)));
        }
        let offset = self.m.stand_in(at, address.offset);
        Ok(self.m.ptr_add(pointer, offset))
    }
}

//! Turns a selected function back into generic instructions, through the meanings of its machine instructions.

use gisel::dsl::{Field, Machine, Properties};
use gisel::generic::G_COPY;
use gisel::*;
use rustc_hash::FxHashMap;

struct Lifter<'a> {
    selected: &'a Function,
    m: Machine<'a>,
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
}

/// An error of kind `Unsupported` names what has no meaning.
pub fn lift(selected: &Function) -> Result<Function> {
    let mut function = Function::new(&[Type::PTR], &[]);
    selected.slots().iter().for_each(|slot| _ = function.add_slot(slot.ty.clone(), slot.align));
    let mut m = Machine::new(Builder::new(&mut function));
    let graph = FlowGraph::new(selected);
    let own = |&block: &Block| (block, if block == Function::ENTRY { block } else { m.new_block() });
    let blocks = graph.order().iter().map(own).collect();
    let mut lifter = Lifter { selected, m, values: FxHashMap::default(), blocks };
    for &block in graph.order() {
        lifter.m.switch_to(lifter.blocks[&block]);
        selected.insts(block).try_for_each(|inst| lifter.instruction(inst))?;
    }
    Ok(function)
}

impl Lifter<'_> {
    fn instruction(&mut self, inst: Inst) -> Result<()> {
        let (opcode, selected, mut results) = (self.selected.opcode(inst), self.selected, Vec::new());
        let meaning = opcode.declaration().meaning;
        if meaning.is_none() && opcode != G_COPY {
            return Err(Error::unsupported(format!("{opcode} has no `meaning`")));
        }
        let operands =
            selected.operands(inst).iter().map(|&operand| self.operand(operand)).collect::<Result<Vec<_>>>()?;
        match meaning {
            Some(meaning) => meaning(&mut self.m, &operands, &mut results),
            None => results.push(Value::read(operands[0])),
        }
        self.m.finish(opcode == G_COPY || opcode.is(Properties::CHEAP));
        if results.len() != selected.results(inst).len() {
            return Err(Error::invalid(format!("the meaning of {opcode} gives {} results", results.len())));
        }
        for (old, new) in selected.results(inst).iter().map(|&own| Value::read(own)).zip(results) {
            let whole = selected.bank(old).map_or(selected.ty(old), Bank::widest);
            let (int, m) = (Type::int(whole.total_bits()), &mut self.m);
            let mut bits = emit!(m, reinterpret(Type::int(ty(new).total_bits()), new));
            if m.ty(bits).bits() < int.bits() {
                bits = m.anyext(int, bits);
            }
            self.values.insert(old, m.low(whole, bits));
        }
        Ok(())
    }

    fn value(&self, old: Value) -> Result<Value> {
        self.values.get(&old).copied().ok_or_else(|| Error::invalid("a register is read that nothing defines"))
    }

    fn operand(&mut self, mut operand: Operand) -> Result<Operand> {
        match &mut operand {
            Operand::Block(block) => *block = self.blocks[block],
            Operand::Value(value) | Operand::Fixed(value, _) => *value = self.value(*value)?,
            Operand::Address(address) => *address = Address::new(Base::Value(self.pointer(*address)?)),
            _ => {}
        }
        Ok(operand)
    }

    fn pointer(&mut self, address: Address) -> Result<Value> {
        let mut pointer = match address.base() {
            Base::Value(base) => self.value(base).map(|base| self.m.low(Type::PTR, base))?,
            Base::Slot(slot) => self.m.frame_index(Type::PTR, slot),
            Base::Symbol(symbol) => self.m.address_of(symbol),
            Base::Literal(literal) => {
                let (bytes, m) = (&self.selected.literals()[literal as usize], &mut self.m);
                let ty = Type::int(8 * bytes.len() as u32);
                let slot = m.stack_slot(ty);
                emit!(m, store(bits(ty, &BigUint::from_bytes_le(bytes)), slot, Align::ONE));
                slot
            }
            Base::Incoming | Base::Outgoing => return Err(Error::unsupported("it reaches into the frame")),
        };
        if let Some((index, shift)) = address.index() {
            let (index, m) = (self.value(index)?, &mut self.m);
            pointer = emit!(m, ptr_add(pointer, shl(low(Type::I64, index), shift)));
        }
        Ok(self.m.offset(pointer, address.offset.into()))
    }
}

//! The walk that comes before allocation. It finds where each value is last used, and what each block gives to phis.

use super::NONE;
use crate::dsl::Field;
use crate::generic::G_PHI;
use crate::{Block, Function, Operand, Register, Value};

/// The distance between the positions of two instructions in the layout.
pub const STEP: u32 = 2;

/// The position between an instruction and the one before it. Ahead of a terminator, the inputs of phis are stored
/// there.
#[inline]
pub fn ahead_of(position: u32) -> u32 {
    position - 1
}

/// What is known of a value, and where it is during allocation. One record has both, since they are read together.
#[derive(Clone, Copy)]
pub struct ValueState {
    /// The block that defines it.
    block: u32,
    /// The position of its last use in the layout.
    pub last_use: u32,
    /// Whether it is used outside its block.
    pub escapes: bool,
    /// The register that some use wants it in.
    pub hint: Option<Register>,
    pub register: Option<Register>,
    /// Its spill slot, or `NONE`.
    pub slot: u32,
    /// For a phi, the slot that its predecessors store to, or `NONE`.
    pub phi_slot: u32,
}

impl ValueState {
    const UNSEEN: ValueState =
        ValueState { block: NONE, last_use: 0, escapes: false, hint: None, register: None, slot: NONE, phi_slot: NONE };

    #[inline]
    fn note_use(&mut self, block: Block, position: u32) {
        self.last_use = position;
        self.escapes |= self.block != block.0;
    }
}

#[derive(Clone, Copy)]
pub struct BlockState {
    pub incoming_edges: u32,
    /// The head of its list in [`Usage::phi_inputs`], or `NONE`.
    pub first_phi_input: u32,
}

/// The value that one predecessor gives to a phi.
#[derive(Clone, Copy)]
pub struct PhiInput {
    pub phi: Value,
    pub value: Value,
    /// The next input from the same predecessor, or `NONE`.
    pub next: u32,
}

#[derive(Default)]
pub struct Usage {
    pub values: Vec<ValueState>,
    pub blocks: Vec<BlockState>,
    pub phi_inputs: Vec<PhiInput>,
}

impl Usage {
    #[inline(never)]
    pub fn compute(&mut self, function: &Function) {
        self.values.clear();
        self.values.resize(function.value_count(), ValueState::UNSEEN);
        self.blocks.clear();
        self.blocks.resize(function.block_count(), BlockState { incoming_edges: 0, first_phi_input: NONE });
        self.list_phi_inputs(function);
        let mut position = 0;
        for block in function.blocks() {
            for inst in function.insts(block) {
                position += STEP;
                let (results, operands) = function.fields(inst);
                if function.opcode(inst) != G_PHI {
                    for &operand in operands {
                        self.note_operand(operand, block, position);
                    }
                }
                for &result in results {
                    self.values[Value::read(result).index()].block = block.0;
                }
            }
            let mut next = self.blocks[block.index()].first_phi_input;
            while let Some(input) = self.phi_inputs.get(next as usize) {
                let state = &mut self.values[input.value.index()];
                state.note_use(block, state.last_use.max(ahead_of(position)));
                next = input.next;
            }
        }
    }

    #[inline]
    fn list_phi_inputs(&mut self, function: &Function) {
        self.phi_inputs.clear();
        for phi in function.blocks().flat_map(|block| function.phis(block)) {
            for pair in function.operands(phi).chunks(2) {
                let head = &mut self.blocks[Block::read(pair[1]).index()].first_phi_input;
                let input = PhiInput { phi: function.result(phi), value: Value::read(pair[0]), next: *head };
                *head = self.phi_inputs.len() as u32;
                self.phi_inputs.push(input);
            }
        }
    }

    #[inline(always)]
    fn note_operand(&mut self, operand: Operand, block: Block, position: u32) {
        match operand {
            Operand::Fixed(value, register) => {
                let state = &mut self.values[value.index()];
                state.hint = Some(register);
                state.note_use(block, position);
            }
            Operand::Block(successor) => self.blocks[successor.index()].incoming_edges += 1,
            _ => operand.each_value(|value| self.values[value.index()].note_use(block, position)),
        }
    }
}

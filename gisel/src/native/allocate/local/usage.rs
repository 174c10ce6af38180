//! The walk that comes before allocation. It finds where each value is last used, and what each block gives to phis.

use super::NONE;
use crate::analysis::cfg::Cfg;
use crate::dsl::{Field, Properties};
use crate::generic::G_PHI;
use crate::native::pseudo::Parameters;
use crate::{Base, Block, Function, Inst, Operand, Register, Value};

/// The distance between the positions of two instructions in the layout.
pub const STEP: u32 = 2;

/// With more parameters that are pointers than this, each gets a slot without a search for its store.
const MAX_SEARCHED_POINTERS: usize = 64;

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
    /// Whether it is used outside its block, or has a lasting slot as if it were.
    pub escapes: bool,
    /// Whether it is a phi whose predecessors store to the slot of its value.
    pub is_direct_phi: bool,
    /// The register that some use wants it in.
    pub hint: Option<Register>,
    pub register: Option<Register>,
    /// Its spill slot, or `NONE`.
    pub slot: u32,
    /// For a phi, the slot that its predecessors store to, or `NONE`.
    pub phi_slot: u32,
}

impl ValueState {
    const UNSEEN: ValueState = ValueState {
        block: NONE,
        last_use: 0,
        escapes: false,
        is_direct_phi: false,
        hint: None,
        register: None,
        slot: NONE,
        phi_slot: NONE,
    };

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
    /// Whether the walk in postorder has passed it, and whether it has passed a block that leads to it before that.
    is_finished: bool,
    is_loop_head: bool,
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
    pointers: Vec<Value>,
}

impl Usage {
    #[inline(never)]
    pub fn compute(&mut self, function: &Function) {
        self.values.clear();
        self.values.resize(function.value_count(), ValueState::UNSEEN);
        self.blocks.clear();
        let unseen = BlockState { incoming_edges: 0, first_phi_input: NONE, is_finished: false, is_loop_head: false };
        self.blocks.resize(function.block_count(), unseen);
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
                if let [Operand::Value(result)] = *results
                    && function.opcode(inst).is(Properties::WRITES)
                    && !function.opcode(inst).is(Properties::CALL)
                {
                    self.values[result.index()].escapes |= function.ty(result).is_pointer();
                }
            }
            let mut next = self.blocks[block.index()].first_phi_input;
            while let Some(input) = self.phi_inputs.get(next as usize) {
                let state = &mut self.values[input.value.index()];
                state.note_use(block, state.last_use.max(ahead_of(position)));
                next = input.next;
            }
        }
        self.keep_pointer_parameters(function);
    }

    /// A value can only be live at the end of a block that its definition dominates. So a phi is dead in all its
    /// predecessors, unless one of them comes no later in postorder.
    pub fn find_direct_phis(&mut self, function: &Function, cfg: &Cfg) {
        if self.phi_inputs.is_empty() {
            return;
        }
        for &block in cfg.post_order() {
            for successor in cfg.successors(block) {
                let state = &mut self.blocks[successor.index()];
                state.is_loop_head |= !state.is_finished;
            }
            let state = &mut self.blocks[block.index()];
            state.is_finished = true;
            if !state.is_loop_head {
                for phi in function.phis(block) {
                    let state = &mut self.values[function.result(phi).index()];
                    state.is_direct_phi = true;
                    state.escapes = true;
                }
            }
        }
    }

    /// Gives a lasting slot to each parameter that is a pointer, unless the entry block stores it to a slot.
    fn keep_pointer_parameters(&mut self, function: &Function) {
        let is_at = |operand: &Operand, is_base: fn(Base) -> bool| matches!(operand, Operand::Address(own) if is_base(own.base()));
        let mut insts = function.insts(Function::ENTRY).peekable();
        let receives = |&inst: &Inst| {
            function.opcode(inst) == Parameters::OPCODE
                || matches!(function.operands(inst), [only] if is_at(only, |base| base == Base::Incoming))
        };
        self.pointers.clear();
        while let Some(inst) = insts.next_if(receives) {
            let values = function.results(inst).iter().filter_map(|result| result.value());
            self.pointers.extend(values.filter(|&value| function.ty(value).is_pointer()));
        }
        while (1..=MAX_SEARCHED_POINTERS).contains(&self.pointers.len())
            && let Some(inst) = insts.next()
        {
            if let ([], [place, Operand::Value(stored)]) = function.fields(inst)
                && is_at(place, |base| matches!(base, Base::Slot(_)))
            {
                self.pointers.retain(|pointer| pointer != stored);
            }
        }
        for pointer in &self.pointers {
            self.values[pointer.index()].escapes = true;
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

//! Runs a function of the tiny target, before allocation or after it.
//!
//! It fills whatever is clobbered with garbage, and writes early results before it reads the operands.

use crate::tiny::{PRESERVED, SCRATCH};
use gisel::dsl::Field;
use gisel::{Clobber, Function, Inst, Operand, RegisterSet, Value};
use std::collections::HashMap;

const GARBAGE: u128 = 0xdead_beef_0bad_f00d_5555_aaaa_3333_cccc;
const ROUNDS: u32 = 3;

fn low(bits: u32) -> u128 {
    u128::MAX.unbounded_shr(u128::BITS - bits)
}

/// The contents of values, registers and slots.
#[derive(Default)]
pub struct Machine {
    places: HashMap<Operand, u128>,
    outputs: Vec<u128>,
}

impl Machine {
    fn place(operand: Operand) -> Operand {
        operand.value().map_or(operand, Operand::Value)
    }

    fn read(&self, operand: Operand) -> u128 {
        match operand {
            Operand::Immediate(number) => (number as u128).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835),
            _ => self.places.get(&Machine::place(operand)).copied().unwrap_or(GARBAGE),
        }
    }

    fn narrowed(&self, operand: Operand) -> u128 {
        self.read(operand) & low(32) | GARBAGE & !low(32)
    }

    fn write(&mut self, operand: Operand, contents: u128) {
        self.places.insert(Machine::place(operand), contents);
    }

    fn clobber(&mut self, clobber: Clobber) {
        let spared = low(clobber.spared_bits());
        for register in clobber.registers().iter().map(|register| Value::physical(register).into()) {
            self.write(register, self.read(register) & spared | GARBAGE & !spared);
        }
    }

    fn step(&mut self, function: &Function, inst: Inst) {
        let results = function.results(inst);
        let operands = function.operands(inst);
        let name = function.opcode(inst).name();
        if name == "SubEarly" {
            self.write(results[0], GARBAGE);
        }
        let result = match name {
            "Mov" | "Load" | "Set" | "Input" | "G_COPY" => self.read(operands[0]),
            "MovNarrow" | "LoadNarrow" => self.narrowed(operands[0]),
            "Add" | "AddMemory" => self.read(operands[0]).wrapping_add(self.read(operands[1])),
            "SubEarly" | "SubTied" | "SubFixed" | "SubTiedFixed" => {
                self.read(operands[0]).wrapping_sub(self.read(operands[1]))
            }
            _ => GARBAGE,
        };
        match name {
            "Store" => self.write(operands[0], self.read(operands[1])),
            "StoreNarrow" => self.write(operands[0], self.narrowed(operands[1])),
            "Output" => self.outputs.push(self.read(operands[1]) & low(i64::read(operands[0]) as u32)),
            "SubTied" => self.clobber(Clobber::whole(RegisterSet::range(0, 1))),
            "CallUsual" => {
                self.clobber(Clobber::whole(SCRATCH));
                self.clobber(Clobber::above(64, PRESERVED));
            }
            "Call" => {
                for &operand in operands {
                    match operand {
                        Operand::Clobber(clobber) => self.clobber(clobber),
                        argument => self.outputs.push(self.read(argument) & low(64)),
                    }
                }
            }
            _ => {}
        }
        if let [place] = *results {
            self.write(place, result);
        }
    }

    /// The outputs of `function`. Each `Repeat` runs its loop `ROUNDS` times.
    pub fn run(function: &Function) -> Vec<u128> {
        let mut machine = Machine::default();
        let mut block = Function::ENTRY;
        let mut rounds = 0;
        loop {
            for inst in function.insts(block).skip(function.phis(block).count()) {
                machine.step(function, inst);
            }
            let next = match *function.operands(function.last(block).unwrap()) {
                [Operand::Block(to)] => to,
                [Operand::Block(again), Operand::Block(exit)] => {
                    rounds += 1;
                    if rounds % ROUNDS == 0 { exit } else { again }
                }
                _ => return machine.outputs,
            };
            let input =
                |phi| function.operands(phi).chunks(2).find(|pair| pair[1] == Operand::Block(block)).unwrap()[0];
            let phis: Vec<_> =
                function.phis(next).map(|phi| (function.results(phi)[0], machine.read(input(phi)))).collect();
            for (phi, contents) in phis {
                machine.write(phi, contents);
            }
            block = next;
        }
    }
}

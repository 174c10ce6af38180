//! Both allocators on a tiny target whose instructions have each kind of constraint and AAPCS64's kind of clobber.
//!
//! A small emulator runs a function before allocation and after it. It fills whatever is clobbered with garbage, and
//! writes early results before it reads the operands.

use fastrand::Rng;
use gisel::dsl::Field;
use gisel::{
    Address, Bank, Block, Clobber, Compiler, Function, Inst, Module, Opcode, Operand, Register, RegisterSet, Result,
    Stage, Tables, Target, Type, Value, Vocabulary, instructions, register_classes, text,
};
use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

const NAMES: [&str; 8] = ["v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7"];
const V0: Register = Register::new(0);
const V1: Register = Register::new(1);
const SCRATCH: RegisterSet = RegisterSet::range(0, 3);
/// A function preserves the low 64 bits of these.
const PRESERVED: RegisterSet = RegisterSet::range(4, 7);
const VECTOR: Type = Type::I64.vector(2);
static BANK: Bank = Bank::new("v", VECTOR, SCRATCH, PRESERVED, [Mov::OPCODE, Load::OPCODE, Store::OPCODE]);

register_classes! {
    Reg(Value) in BANK = Value::read;
}

type Row = (Opcode, fn(&mut (), &[Operand], &[Operand]));

macro_rules! nothing {
    ($out:ident;) => {
        *$out = ()
    };
}

instructions! {
    static ROWS: Row => nothing!;

    Mov(a: Reg) -> (d: Reg) { encode() }
    Load(m: Address) -> (d: Reg) { reads, encode() }
    Store(m: Address, a: Reg) { writes, encode() }
    Set(n: i64) -> (d: Reg) { cheap, encode() }
    Input(n: i64) -> (d: Reg) { writes, encode() }
    Output(bits: i64, a: Reg) { writes, encode() }
    Add(a: Reg, b: Reg | AddMemory) -> (d: Reg = a) { commutative, encode() }
    AddMemory(a: Reg, m: Address) -> (d: Reg = a) { reads, encode() }
    SubEarly(a: Reg, b: Reg) -> (d: Reg) { early, encode() }
    SubTied(a: Reg, b: Reg) -> (d: Reg = a) { clobbers = RegisterSet::range(0, 1), encode() }
    SubFixed(a: Reg @ V1, b: Reg) -> (d: Reg @ V0) { encode() }
    SubTiedFixed(a: Reg, b: Reg) -> (d: Reg @ V0 = a) { encode() }
    Call() { writes, variadic, call, encode() }
    CallUsual() { writes, call, clobbers = SCRATCH, partly_clobbers = Clobber::above(64, PRESERVED), encode() }
    Jump(to: Block) { terminator, encode() }
    Repeat(again: Block, exit: Block) { terminator, encode() }
    AlignLoop() { encode() }
    Leave() { terminator, encode() }
}

struct Tiny(Vocabulary, Arc<Tables>);

impl Target for Tiny {
    fn name(&self) -> &str {
        "tiny"
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.0
    }

    fn tables(&self, _: &str) -> Result<Arc<Tables>> {
        Ok(self.1.clone())
    }
}

impl Tiny {
    fn new() -> Tiny {
        let opcodes = ROWS.iter().map(|row| row.0);
        let tables = Tables::new("tiny", 0)
            .with_bank(&BANK, &[Type::F64, VECTOR])
            .with_branches(Jump::OPCODE, AlignLoop::OPCODE)
            .with_partly_preserved(64, PRESERVED);
        Tiny(Vocabulary::default().with_opcodes(opcodes).with_registers(&[&BANK], &NAMES), Arc::new(tables))
    }

    fn parse(&self, body: &str) -> Module {
        let source = format!("function @f -> () after select {{\n{body}\n}}");
        text::parse(source.as_bytes(), &self.0).unwrap_or_else(|error| panic!("{error}\n{source}"))
    }

    /// The allocated module, after a round trip through its text, and that text.
    fn allocate(&self, module: &Module, optimize: bool) -> (Module, String) {
        let compiler = Compiler::new(self).optimize(optimize);
        let printed = text::print(&compiler.run_until(module, Stage::Allocate).unwrap(), &self.0);
        let parsed = text::parse(printed.as_bytes(), &self.0).unwrap();
        gisel::verify(&parsed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
        assert_eq!(text::print(&parsed, &self.0), printed);
        (parsed, printed)
    }
}

fn function(module: &Module) -> &Function {
    module.function(module.find("f").unwrap()).unwrap()
}

const GARBAGE: u128 = 0xdead_beef_0bad_f00d_5555_aaaa_3333_cccc;
const ROUNDS: u32 = 3;

fn low(bits: u32) -> u128 {
    u128::MAX.unbounded_shr(u128::BITS - bits)
}

/// The contents of values, registers and slots.
#[derive(Default)]
struct Machine {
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
            "Add" | "AddMemory" => self.read(operands[0]).wrapping_add(self.read(operands[1])),
            "SubEarly" | "SubTied" | "SubFixed" | "SubTiedFixed" => {
                self.read(operands[0]).wrapping_sub(self.read(operands[1]))
            }
            _ => GARBAGE,
        };
        match name {
            "Store" => self.write(operands[0], self.read(operands[1])),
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
    fn run(function: &Function) -> Vec<u128> {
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

const USUAL: &str = "clobbers ($v0, $v1, $v2, $v3), clobbers above 64 ($v4, $v5, $v6, $v7)";

fn type_of(bits: u32) -> Type {
    if bits == 64 { Type::F64 } else { VECTOR }
}

fn random_clobber(random: &mut Rng) -> String {
    let registers: Vec<_> = NAMES.iter().filter(|_| random.bool()).map(|name| format!("${name}")).collect();
    format!("clobbers {}({})", ["", "above 32 ", "above 64 "][random.usize(..3)], registers.join(", "))
}

/// A loop over more variables than there are registers, which are 64 or 128 bits wide.
fn random_body(random: &mut Rng) -> String {
    let widths: Vec<u32> = (0..random.usize(1..12)).map(|_| 64 << random.u32(..2)).collect();
    let mut names: Vec<String> = (0..widths.len()).map(|at| format!("%phi{at}")).collect();
    let mut steps = String::new();
    for step in 0..random.usize(1..25) {
        let at = random.usize(..widths.len());
        let wide_enough = (0..widths.len()).filter(|&other| widths[other] >= widths[at]);
        let a = &names[at];
        let b = &names[random.choice(wide_enough.collect::<Vec<_>>()).unwrap()];
        let result = format!("%step{step}:v({})", type_of(widths[at]));
        let line = match random.u8(..12) {
            0 => format!("Call {a} in $v0, {b} in $v2, {USUAL}"),
            1 => format!("Call {a} in $v5, {}, {}", random_clobber(random), random_clobber(random)),
            2 => "CallUsual".into(),
            3 => format!("Output {}, {a}", widths[at]),
            4 => format!("{result} = Set {step}"),
            5 => format!("{result} = G_COPY {b}"),
            6 => format!("{result} = SubEarly {a}, {b}"),
            7 => format!("{result} = SubTied {a}, {b}"),
            8 => format!("{result} in $v0 = SubFixed {a} in $v1, {b}"),
            9 => format!("{result} in $v0 = SubTiedFixed {b}, {a}"),
            _ => format!("{result} = Add {a}, {b}"),
        };
        if line.starts_with('%') {
            names[at] = format!("%step{step}");
        }
        writeln!(steps, "{line}").unwrap();
    }
    let [mut inputs, mut phis, mut outputs] = [const { String::new() }; 3];
    for (at, (&bits, last)) in widths.iter().zip(&names).enumerate() {
        let ty = type_of(bits);
        writeln!(inputs, "%first{at}:v({ty}) = Input {}", 100 + at).unwrap();
        writeln!(phis, "%phi{at}:v({ty}) = G_PHI %first{at}, bb.0, {last}, bb.1").unwrap();
        writeln!(outputs, "Output {bits}, {last}").unwrap();
    }
    format!("bb.0:\n{inputs}Jump bb.1\nbb.1:\n{phis}{steps}Repeat bb.1, bb.2\nbb.2:\n{outputs}Leave")
}

/// The registers that `function` names, other than in clobbers that spare their low 64 bits.
fn named_registers(function: &Function) -> RegisterSet {
    let mut named = RegisterSet::EMPTY;
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        for &operand in function.results(inst).iter().chain(function.operands(inst)) {
            match operand {
                Operand::Clobber(clobber) if clobber.spared_bits() < 64 => named |= clobber.registers(),
                _ => named |= operand.value().and_then(Value::register),
            }
        }
    }
    named
}

#[test]
fn every_value_survives_random_constraints_and_clobbers() {
    let target = Tiny::new();
    for seed in 0..1000 {
        let body = random_body(&mut Rng::with_seed(seed));
        let module = target.parse(&body);
        let expected = Machine::run(function(&module));
        for optimize in [false, true] {
            let (allocated, printed) = target.allocate(&module, optimize);
            let allocated = function(&allocated);
            assert!(Machine::run(allocated) == expected, "seed {seed}:\n{body}\n{printed}");
            let unsaved = (named_registers(allocated) & PRESERVED) - allocated.frame.written;
            assert!(unsaved.is_empty(), "seed {seed}:\n{printed}");
        }
    }
}

/// The allocated text of a value of `bits` that lives across `call`, and is in a preserved register before it.
fn across(call: &str, bits: u32, optimize: bool) -> String {
    let target = Tiny::new();
    let body = format!("%x:v({}) in $v4 = Call\n{call}\n{call}\nOutput {bits}, %x\nLeave", type_of(bits));
    let (_, printed) = target.allocate(&target.parse(&body), optimize);
    printed
}

#[test]
fn a_double_stays_in_a_partly_clobbered_register_and_a_vector_does_not() {
    for call in [&format!("Call {USUAL}"), "CallUsual"] {
        for optimize in [false, true] {
            let double = across(call, 64, optimize);
            assert!(double.contains("Output 64, $v4") && !double.contains("slot"), "{double}");
            let vector = across(call, 128, optimize);
            assert!(vector.contains("Store [slot.0], $v4") && vector.contains("Load [slot.0]"), "{vector}");
        }
    }
}

#[test]
fn colouring_gives_a_preserved_register_to_a_double_but_not_to_a_vector() {
    let target = Tiny::new();
    let body = format!(
        "%wide:v({VECTOR}) = Input 1\n%narrow:v(f64) = Input 2\nJump bb.1\nbb.1:\nCall {USUAL}\n\
         Output 128, %wide\nOutput 128, %wide\nOutput 64, %narrow\nRepeat bb.1, bb.2\nbb.2:\nLeave"
    );
    let (allocated, printed) = target.allocate(&target.parse(&body), true);
    assert!(printed.contains("$v4 = Input 2") && printed.contains("Output 64, $v4"), "{printed}");
    assert_eq!(function(&allocated).frame.written & PRESERVED, RegisterSet::range(4, 4), "{printed}");
}

#[test]
fn the_frame_saves_what_a_clobber_takes_of_the_preserved_bits() {
    let target = Tiny::new();
    let cases = [
        (USUAL, "writes ($v0, $v1, $v2, $v3)"),
        ("clobbers ($v0, $v6)", "writes ($v0, $v6)"),
        ("clobbers above 32 ($v5)", "writes ($v5)"),
        ("clobbers above 64 ($v1, $v5)", "writes ($v1)"),
    ];
    for (clobbers, writes) in cases {
        for optimize in [false, true] {
            let (_, printed) = target.allocate(&target.parse(&format!("Call {clobbers}\nLeave")), optimize);
            assert!(printed.contains(writes) && printed.contains(&format!("Call {clobbers}\n")), "{printed}");
        }
    }
}

#[test]
fn an_instruction_clobbers_what_its_row_and_its_operands_say() {
    let module = Tiny::new().parse("CallUsual\nCall clobbers ($v1), clobbers above 32 ($v7)\nLeave");
    let function = function(&module);
    let found: Vec<_> = function.insts(Function::ENTRY).map(|inst| function.clobbers(inst)).collect();
    assert_eq!(
        [found[0].within(64), found[0].within(65), found[0].any()],
        [SCRATCH, SCRATCH | PRESERVED, SCRATCH | PRESERVED]
    );
    assert_eq!([found[1].within(32), found[1].within(64)], [V1.into(), RegisterSet::range(7, 7) | V1]);
    assert!(found[2].any().is_empty());
}

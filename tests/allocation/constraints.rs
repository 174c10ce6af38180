//! Both allocators on each kind of constraint and clobber, against the emulator and the checker.

use crate::emulator::Machine;
use crate::tiny::{NAMES, PRESERVED, SCRATCH, Tiny, V1, VECTOR, function};
use fastrand::Rng;
use gisel::{Function, Operand, RegisterSet, Type, Value};
use std::fmt::Write;

pub const USUAL: &str = "clobbers ($v0, $v1, $v2, $v3), clobbers above 64 ($v4, $v5, $v6, $v7)";

fn type_of(bits: u32) -> Type {
    if bits == 64 { Type::F64 } else { VECTOR }
}

pub fn random_clobber(random: &mut Rng) -> String {
    let registers: Vec<_> = NAMES.iter().filter(|_| random.bool()).map(|name| format!("${name}")).collect();
    format!("clobbers {}({})", ["", "above 32 ", "above 64 "][random.usize(..3)], registers.join(", "))
}

/// A loop over more variables than there are registers, which are 64 or 128 bits wide.
pub fn random_body(random: &mut Rng) -> String {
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

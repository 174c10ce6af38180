//! Seeded kernels of random control flow, with the results that gisel's x86-64 code gives for them.
//!
//! An even seed gives gMIR whose edges go anywhere, so most of those have loops with several entries. An odd seed gives
//! source with nested loops and switches, for clang to optimize. Both hash the path that they take.

#![allow(dead_code, reason = "each test program uses a part")]

use crate::cases::{Buffer, Case, Language};
use crate::tools::output;
use fastrand::Rng;
use gisel::IntPredicate::{Ne, Ult};
use gisel::optimize::{clean_up, ssa};
use gisel::{Block, Builder, Compiler, Function, Module, Program, Target, Type, emit, text};
use gisel_x86_64::{Linker, X86_64};
use std::process::Command;

const THREADS: u32 = 64;
/// How often one invocation may go backwards.
const FUEL: u32 = 40;

/// A compute shader that replaces each word of its buffer by a random function of it.
pub fn shader(seed: u64) -> Case {
    let (name, mut case) = function(seed, Language::Hlsl);
    case.source += &match case.language {
        Language::Gmir => format!(
            "variable @data \"storage\"=\"structured\" \"binding\"=\"0\" \"writable\"=\"true\" = [0 x i32]\n\
             function @main \"stage\"=\"compute\" \"threads\"=\"{THREADS},1,1\" -> () {{\nbb.0:\nG_ENTRY\n\
             %data:ptr = G_GLOBAL_VALUE @data, 0\n{}",
            update(&name, "ptr")
        ),
        _ => format!(
            "RWStructuredBuffer<uint> data : register(u0);\n[numthreads({THREADS}, 1, 1)]\n\
             void main(uint3 id : SV_DispatchThreadID) {{ data[id.x] = {name}(data[id.x]); }}\n"
        ),
    };
    case
}

/// The same as an OpenCL kernel. The sources of several can be joined.
pub fn kernel(seed: u64) -> Case {
    let (name, mut case) = function(seed, Language::OpenCl);
    let own = &case.name;
    case.source += &match case.language {
        Language::Gmir => {
            format!("function @{own} \"stage\"=\"kernel\" -> () {{\nbb.0:\n%data:p1 = G_ENTRY\n{}", update(&name, "p1"))
        }
        _ => format!("kernel void {own}(global uint *data) {{ data += get_global_id(0); *data = {name}(*data); }}\n"),
    };
    Case { threads: Some(THREADS), ..case }
}

fn update(name: &str, pointer: &str) -> String {
    format!(
        "%id:i64 = G_THREAD_ID 0\n%four:i64 = G_CONSTANT 4\n%offset:i64 = G_MUL %id, %four\n\
         %own:{pointer} = G_PTR_ADD %data, %offset\n%x:i32 = G_LOAD %own, 4\n%f:ptr = G_GLOBAL_VALUE @{name}, 0\n\
         %y:i32 = G_CALL %f, %x\nG_STORE %y, %own, 4\nG_RETURN\n}}\n"
    )
}

/// The name of a random function, and a case that has only that function as its source.
fn function(seed: u64, language: Language) -> (String, Case) {
    let name = format!("f{seed}");
    let mut random = Rng::with_seed(seed);
    let target = X86_64::new();
    let words: Vec<u32> = (0..THREADS).map(|_| random.u32(..)).collect();
    let (language, source, results) = if seed.is_multiple_of(2) {
        let mut module = Module::new();
        module.define(&name, graph(&mut random)).unwrap();
        (Language::Gmir, text::print(&module, target.vocabulary()), on_x86(&module, &name, &words))
    } else {
        let mut source = format!("unsigned {name}(unsigned a) {{\nunsigned b = a >> 7, c = 1, fuel = {FUEL};\n");
        statements(&mut random, &mut source, 4, Exits::default());
        source += "return a ^ b ^ c;\n}\n";
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &source).unwrap();
        let options = ["-x", "c", "-w", "-target", "x86_64-linux-gnu", "-S", "-emit-llvm", "-o", "-"];
        let ir = output(Command::new("clang-22").args(options).arg(file.path()));
        (language, source, on_x86(&gisel_llvm::read(ir.as_bytes(), target.vocabulary()).unwrap(), &name, &words))
    };
    let buffers = vec![Buffer { words, ..Buffer::default() }];
    let expected = Some(vec![results]);
    (name, Case { name: format!("random{seed}"), language, source, groups: 1, threads: None, buffers, expected })
}

#[allow(unsafe_code)]
fn on_x86(program: &impl Program, name: &str, inputs: &[u32]) -> Vec<u32> {
    let jit = Linker::new().link(&Compiler::new(&X86_64::new()).compile(program).unwrap()).unwrap();
    // SAFETY: the function has this signature, touches only its own frame, and ends.
    let function = unsafe { jit.function::<extern "C" fn(u32) -> u32>(name) }.unwrap();
    inputs.iter().map(|&input| function(input)).collect()
}

/// Variables 0 to 2 are mixed, and variable 3 is the fuel.
fn graph(random: &mut Rng) -> Function {
    let mut function = Function::new(&[Type::I32], &[Type::I32]);
    let mut b = Builder::new(&mut function);
    let blocks: Vec<Block> = (0..random.usize(3..24)).map(|_| b.new_block()).collect();
    let input = b.parameter(0);
    let backwards = random.f32() * 0.4;
    b.set(input, 0);
    emit!(b, set(lshr(input, 7), 1));
    emit!(b, set(not(input), 2));
    emit!(b, set(int(Type::I32, FUEL.into()), 3));
    b.br(blocks[0]);
    for (at, &block) in blocks.iter().enumerate() {
        b.switch_to(block);
        let [x, y] = [(); 2].map(|()| b.get(Type::I32, random.u32(0..3)));
        let mixed = emit!(b, add(mul(xor(x, lshr(x, 13)), random.u32(..) | 1), y));
        b.set(mixed, random.u32(0..3));
        if random.u8(..4) == 0 {
            b.set(x, random.u32(0..3));
        }
        if at + 1 == blocks.len() || at > 1 && random.u8(..12) == 0 {
            emit!(b, ret(&[xor(add(get(Type::I32, 0), get(Type::I32, 1)), get(Type::I32, 2))]));
            continue;
        }
        let onwards = |random: &mut Rng| {
            let reach = if random.bool() { 3 } else { blocks.len() };
            blocks[random.usize(at + 1..blocks.len().min(at + 1 + reach))]
        };
        let target =
            |random: &mut Rng| if random.f32() < backwards { blocks[random.usize(..=at)] } else { onwards(random) };
        let first = onwards(random);
        let targets = [(); 5].map(|()| target(random));
        let has_fuel = emit!(b, icmp(Ne, get(Type::I32, 3), 0));
        emit!(b, set(sub(get(Type::I32, 3), zext(Type::I32, has_fuel)), 3));
        match random.u8(..6) {
            0 => b.br(first),
            1 => {
                let cases: Vec<_> = (0..8).filter_map(|key| Some((key, *targets.get(random.usize(..7))?))).collect();
                emit!(b, switch(select(has_fuel, lshr(mixed, 29), 8), first, &cases));
            }
            _ => emit!(b, brcond(and(has_fuel, icmp(Ult, mixed, random.u32(1 << 30..))), targets[0], first)),
        }
    }
    clean_up(&mut function);
    assert!(ssa::to_phis(&mut function, usize::MAX));
    clean_up(&mut function);
    function
}

#[derive(Clone, Copy, Default)]
struct Exits {
    may_break: bool,
    may_continue: bool,
}

fn statements(random: &mut Rng, out: &mut String, depth: u32, exits: Exits) {
    let variable = |random: &mut Rng| random.char('a'..='c');
    let test = |random: &mut Rng| format!("({} >> {} & 3) != {}", variable(random), random.u8(8..30), random.u8(..4));
    let condition = |random: &mut Rng| match random.u8(..4) {
        0 => format!("{} && {}", test(random), test(random)),
        1 => format!("!({}) || !({})", test(random), test(random)),
        _ => format!("!({})", test(random)),
    };
    for _ in 0..random.u32(1..=depth.max(2)) {
        let [x, y, z] = [(); 3].map(|()| variable(random));
        *out += &format!("{x} = ({y} ^ {y} >> 13) * {}u + {z};\n", random.u32(..) | 1);
        let mut nest = |random: &mut Rng, head: String, exits: Exits, tail: String| {
            *out += &head;
            statements(random, out, depth - 1, exits);
            *out += &tail;
        };
        let cause = condition(random);
        let going = test(random);
        let looping = Exits { may_break: true, may_continue: true };
        match random.u8(if depth == 0 { 6 } else { 0 }..12) {
            0 => nest(random, format!("if ({going}) {{\n"), exits, "}\n".into()),
            1 => {
                nest(random, format!("if ({cause}) {{\n"), exits, "}".into());
                nest(random, " else {\n".into(), exits, "}\n".into());
            }
            2 => nest(random, format!("while (fuel != 0 && {going}) {{\nfuel--;\n"), looping, "}\n".into()),
            3 => nest(random, "do {\n".into(), looping, format!("}} while (fuel != 0 && fuel-- != 1 && {going});\n")),
            4 => nest(random, format!("for (unsigned i = {x} >> 30; i < 4; i++) {{\nc += i;\n"), looping, "}\n".into()),
            5 => {
                let inside = Exits { may_break: true, ..exits };
                let default = random.u8(..5);
                for key in 0..4 {
                    let opening = if key == 0 { format!("switch ({x} >> 29) {{\n") } else { String::new() };
                    let shared = if random.bool() { format!("case {}: ", key + 4) } else { String::new() };
                    let label = if key == default { "default".into() } else { format!("case {key}") };
                    let tail = if key == 3 { "}\n" } else { ["break;\n", ""][random.usize(..2)] };
                    nest(random, format!("{opening}{shared}{label}:\n"), inside, tail.into());
                }
            }
            6 | 7 if exits.may_break => *out += &format!("if ({cause}) break;\n"),
            8 if exits.may_continue => *out += &format!("if ({cause}) continue;\n"),
            9 if depth < 3 => *out += &format!("if ({x} >> 28 == 0) return a + b + c;\n"),
            _ => {}
        }
    }
}

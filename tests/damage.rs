//! Damaged text, bitcode and SPIR-V, and misuse of the builder give errors, and never a panic.
//!
//! `ROUNDS` and `SEED` say how many inputs to try and where to start. `INPUTS` names one more folder of files to
//! damage, of which each target takes those that it can compile.

#[path = "dxil/dxc.rs"]
mod dxc;
#[path = "pipelines/front_ends.rs"]
mod front_ends;
mod tools;

use fastrand::Rng;
use gisel::dsl::Properties;
use gisel::*;
use gisel_x86_64::X86_64;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

static TARGET: LazyLock<X86_64> = LazyLock::new(X86_64::new);

const WORDS: &str = "0 1 -1 2 3 7 31 32 63 64 65 127 128 255 1023 1024 4096 65536 2147483647 2147483648 -2147483648 4294967295 \
    4294967296 9223372036854775807 -9223372036854775808 18446744073709551616 0x7FF8000000000000 1.5 i1 i2 i8 i16 i24 i32 i64 i65 \
    i128 i200 ptr p3 p0.32 half bfloat float double x86_fp80 fp128 f16 f32 f80 token void label undef poison null zeroinitializer \
    {} [] <> ( ) , = x volatile musttail strict signext thread_local common internal";

fn seeds() -> std::ops::Range<u64> {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    number("SEED", 0)..number("SEED", 0) + number("ROUNDS", 20_000)
}

fn finish(program: &impl Program, random: &mut Rng) -> Result<()> {
    let compiler = Compiler::new(&*TARGET).optimize(random.bool());
    if random.u8(..8) == 0 {
        text::print(&compiler.run_until(program, Stage::ALL[random.usize(..Stage::ALL.len())])?, TARGET.vocabulary());
    }
    let image = compiler.compile(program)?;
    if random.u8(..8) == 0 {
        gisel_x86_64::listing(&image);
    }
    image.to_elf().map(drop)
}

fn has_code(module: &Module) -> bool {
    module.symbols().any(|(_, symbol)| symbol.is_function())
}

/// Texts, and whether each is gMIR. A module in LLVM's language also gives its gMIR after some stage.
fn originals(
    folders: &[&str],
    names: &Vocabulary,
    run_until: impl Fn(&Module, Stage) -> Result<Module>,
) -> Vec<(Vec<u8>, bool)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = |folder: &Path| ["gmir", "ll"].map(|extension| tools::files_under(folder, extension)).concat();
    let others = std::env::var_os("INPUTS").map_or(Vec::new(), |folder| files(folder.as_ref()));
    let own = folders.iter().flat_map(|folder| files(&root.join(folder)));
    let mut texts = Vec::new();
    for (path, is_own) in own.map(|path| (path, true)).chain(others.into_iter().map(|path| (path, false))) {
        let is_gmir = path.extension() == Some("gmir".as_ref());
        if path.metadata().unwrap().len() > 16_000 {
            continue;
        }
        let (text, stage) = (std::fs::read(path).unwrap(), Stage::ALL[texts.len() / 2 % Stage::ALL.len()]);
        let module = match is_gmir {
            true => text::parse(&text, names),
            false => gisel_llvm::read(&text, names).and_then(|module| module.into_module()),
        };
        if !is_own
            && !module.as_ref().is_ok_and(|module| run_until(module, Stage::Select).is_ok_and(|done| has_code(&done)))
        {
            continue;
        }
        let later = module.and_then(|module| run_until(&module, stage));
        texts.extend(later.map(|module| (text::print(&module, names).into_bytes(), true)));
        texts.push((text, is_gmir));
    }
    texts
}

/// The word or the single byte around a random place.
fn word(text: &[u8], random: &mut Rng) -> std::ops::Range<usize> {
    let (at, is_word) =
        (random.usize(..text.len()), |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.%@$-".contains(byte));
    at - text[..at].iter().rev().take_while(is_word).count()..at + text[at..].iter().take_while(is_word).count().max(1)
}

fn line(text: &[u8], random: &mut Rng) -> std::ops::Range<usize> {
    let (at, is_inside) = (random.usize(..text.len()), |byte: &&u8| **byte != b'\n');
    at - text[..at].iter().rev().take_while(is_inside).count()
        ..text.len().min(at + text[at..].iter().take_while(is_inside).count() + 1)
}

fn damage(text: &mut Vec<u8>, other: &[u8], random: &mut Rng) {
    let (own, any) = (word(text, random), random.choice(WORDS.split(' ').collect::<Vec<_>>()).unwrap().as_bytes());
    let alike = |from: &[u8], random: &mut Rng| {
        let is_alike =
            |first: u8| first == text[own.start] || first.is_ascii_digit() && text[own.start].is_ascii_digit();
        (0..60).map(|_| &from[word(from, random)]).find(|found| is_alike(found[0])).unwrap_or(any).to_vec()
    };
    let (range, new) = match random.u8(..16) {
        0 => (own.start..text.len(), vec![b' ']),
        1 => (own.start..own.start + 1, vec![random.u8(..)]),
        2 => (line(text, random), vec![b'\n']),
        3 => (line(text, random), text[line(text, random)].to_vec()),
        4 => (own.start..own.start, other[line(other, random)].to_vec()),
        5 | 6 => (own.clone(), any.to_vec()),
        // A type that changes everywhere often leaves the program valid.
        7..=9 => {
            let (old, new) = (
                String::from_utf8_lossy(&text[own.clone()]),
                if random.bool() { any.to_vec() } else { alike(other, random) },
            );
            (0..text.len(), String::from_utf8_lossy(text).replace(&*old, &String::from_utf8_lossy(&new)).into_bytes())
        }
        10..=12 => (own.clone(), alike(other, random)),
        _ => (own.clone(), alike(text, random)),
    };
    text.splice(range, new);
}

/// Runs `attempt` for each seed. Both outcomes must be common, or the inputs would not be testing much.
fn survive(attempt: impl Fn(&mut Rng, &mut Vec<u8>) -> Result<()>, needs_place: bool) {
    let (mut faults, mut compiled) = (BTreeMap::new(), 0);
    for seed in seeds() {
        let mut input = Vec::new();
        let fault = match catch_unwind(AssertUnwindSafe(|| attempt(&mut Rng::with_seed(seed), &mut input))) {
            Ok(Ok(())) => {
                compiled += 1;
                None
            }
            Ok(Err(error)) => {
                (needs_place && error.location() == Location::UNKNOWN).then(|| format!("no place for: {error}"))
            }
            Err(panic) => {
                Some(panic.downcast_ref::<String>().map_or("a panic".into(), |text| text.replace(char::is_numeric, "")))
            }
        };
        if let Some(fault) = fault {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("damaged-{seed}"));
            std::fs::write(&path, input).unwrap();
            faults.entry(fault).or_insert(path);
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!((seeds().count() / 50..seeds().count() * 9 / 10).contains(&compiled), "{compiled} inputs compiled");
}

/// Puts a damaged copy of one of `texts` into `text`, and tells whether it is gMIR.
fn pick_damaged(texts: &[(Vec<u8>, bool)], random: &mut Rng, text: &mut Vec<u8>) -> bool {
    let (original, is_gmir) = &texts[random.usize(..texts.len())];
    let mut others = std::iter::repeat_with(|| &texts[random.usize(..texts.len())]);
    let other = others.find(|other| other.1 == *is_gmir).unwrap();
    text.clone_from(original);
    for _ in 0..random.u8(1..4) {
        damage(text, &other.0, random);
    }
    *is_gmir
}

#[test]
fn damaged_text_compiles_or_gets_an_error_with_a_place() {
    let run_until = |module: &Module, stage| Compiler::new(&*TARGET).run_until(module, stage);
    let texts = originals(&["tests/files", "tests/cases"], TARGET.vocabulary(), run_until);
    let attempt = |random: &mut Rng, text: &mut Vec<u8>| match pick_damaged(&texts, random, text) {
        true => finish(&text::parse(text, TARGET.vocabulary())?, random),
        false => finish(&gisel_llvm::read(text, TARGET.vocabulary())?, random),
    };
    survive(attempt, true);
}

/// Changes a few bits. Most changes of a longer run leave nothing that could be read.
fn damage_bits(bytes: &mut Vec<u8>, random: &mut Rng) {
    // The tables of names at the end, and those of kinds at the start, take most of a small file.
    let at = random.usize(bytes.len() / 8..bytes.len());
    match random.u8(..32) {
        0 => bytes.truncate(at + 1),
        1..4 => bytes[at] = random.u8(..),
        4 => bytes[at] = bytes[random.usize(..bytes.len())],
        _ => bytes[at] ^= 1 << random.u8(..8),
    }
}

/// What `command` writes for `input`, unless it fails. That has the name of the file, and must not depend on its folder.
fn converted(command: &str, arguments: &[&str], input: &Path) -> Option<Vec<u8>> {
    let (folder, name) = (input.parent()?, input.file_name()?);
    let ended = Command::new(command).current_dir(folder).args(arguments).arg(name).args(["-o", "-"]).output().unwrap();
    ended.status.success().then_some(ended.stdout)
}

/// Programs with debug information, in the `form` that clang's flag names.
fn described_programs(form: &str) -> Vec<Vec<u8>> {
    let jobs =
        [("clang-22", "-O0", "c"), ("clang-22", "-O2", "c"), ("clang-15", "-O2", "c"), ("clang-22", "-O1", "c++")];
    let source = tools::root().join("tests/debugger/small.c");
    jobs.map(|(clang, level, language)| {
        converted(clang, &["-g", "-fdebug-compilation-dir=.", "-emit-llvm", form, level, "-x", language], &source)
            .unwrap()
    })
    .into()
}

#[test]
#[ignore = "needs clang-15, clang-22 and llvm-as-22"]
fn damaged_bitcode_compiles_or_gets_an_error_with_a_place() {
    let folders = [tools::root().join("tests/cases"), tools::root().join("tests/files")];
    let folders = folders.into_iter().chain(std::env::var_os("INPUTS").map(Into::into));
    let texts = folders.flat_map(|folder| tools::files_under(&folder, "ll")).take(400);
    let small = texts.filter(|path| path.metadata().unwrap().len() < 16_000);
    let groups = [small.filter_map(|path| converted("llvm-as-22", &[], &path)).collect(), described_programs("-c")];
    let attempt = |random: &mut Rng, bytes: &mut Vec<u8>| {
        let group = &groups[random.usize(..groups.len())];
        bytes.clone_from(&group[random.usize(..group.len())]);
        for _ in 0..random.u8(1..3) {
            damage_bits(bytes, random);
        }
        finish(&gisel_llvm::read(bytes, TARGET.vocabulary())?, random)
    };
    survive(attempt, true);
}

#[test]
#[ignore = "needs clang-15 and clang-22"]
fn damaged_debug_information_compiles_or_gets_an_error() {
    let names = TARGET.vocabulary();
    let mut texts = Vec::new();
    for (ir, stage) in
        described_programs("-S").into_iter().zip([Stage::Read, Stage::Allocate, Stage::Select, Stage::Allocate])
    {
        let module = Compiler::new(&*TARGET).optimize(true).run_until(&gisel_llvm::read(&ir, names).unwrap(), stage);
        texts.extend([(text::print(&module.unwrap(), names).into_bytes(), true), (ir, false)]);
    }
    let attempt = |random: &mut Rng, text: &mut Vec<u8>| match pick_damaged(&texts, random, text) {
        true => finish(&text::parse(text, names)?, random),
        false => finish(&gisel_llvm::read(text, names)?, random),
    };
    // An entry has no place of its own, and an error names it by its number.
    survive(attempt, false);
}

#[test]
fn damaged_shaders_compile_to_dxil_or_get_an_error() {
    let target = gisel_dxil::Dxil::new();
    let (compiler, names) = (Compiler::new(&target), target.vocabulary());
    let run_until = |module: &Module, stage| gisel_dxil::run_until(compiler, module, stage);
    let texts = originals(&["tests/dxil/twins", "tests/shaders"], names, run_until);
    let attempt = |random: &mut Rng, text: &mut Vec<u8>| {
        let shaders = match (pick_damaged(&texts, random, text), compiler.optimize(random.bool())) {
            (true, compiler) => gisel_dxil::compile(compiler, &text::parse(text, names)?)?,
            (false, compiler) => gisel_dxil::compile(compiler, &gisel_llvm::read(text, names)?)?,
        };
        for shader in &shaders {
            _ = shader.to_container();
            _ = shader.to_string();
        }
        Ok(())
    };
    // A module that has lost its entry point has no place to name.
    survive(attempt, false);
}

#[test]
fn damaged_shaders_compile_to_spirv_or_get_an_error() {
    for target in [gisel_spirv::Spirv::vulkan(), gisel_spirv::Spirv::opencl()] {
        let (compiler, names) = (Compiler::new(&target), target.vocabulary());
        let run_until = |module: &Module, stage| gisel_spirv::run_until(compiler, module, stage);
        let compile = |text: &[u8], is_gmir: bool, optimize: bool| match (is_gmir, compiler.optimize(optimize)) {
            (true, compiler) => gisel_spirv::compile(compiler, &text::parse(text, names)?).map(drop),
            (false, compiler) => gisel_spirv::compile(compiler, &gisel_llvm::read(text, names)?).map(drop),
        };
        let mut texts = originals(&["tests/shaders", "tests/dxil/twins", "tests/files"], names, run_until);
        // Most of those are for another target. The ones that compile count twice, so that the late stages get enough.
        let valid: Vec<_> =
            texts.iter().filter(|(text, is_gmir)| compile(text, *is_gmir, false).is_ok()).cloned().collect();
        texts.extend(valid);
        let attempt = |random: &mut Rng, text: &mut Vec<u8>| {
            let is_gmir = pick_damaged(&texts, random, text);
            compile(text, is_gmir, random.bool())
        };
        survive(attempt, false);
    }
}

/// Changes a word of a SPIR-V module, or a whole instruction.
fn damage_words(words: &mut Vec<u32>, other: &[u32], random: &mut Rng) {
    const HEADER: usize = 5;
    let instruction = |words: &[u32], random: &mut Rng| {
        let next = |&at: &usize| Some(at + (*words.get(at)? as usize >> 16).max(1)).filter(|&next| next <= words.len());
        let starts: Vec<usize> = std::iter::successors(Some(HEADER), next).collect();
        let which = random.usize(..starts.len());
        starts[which].min(words.len())..starts.get(which + 1).map_or(words.len(), |&end| end)
    };
    let (own, at) = (instruction(words, random), random.usize(..words.len()));
    match random.u8(..16) {
        0 => words.truncate(at + 1),
        1 => words[at] = random.u32(..),
        2 => words[at] ^= 1 << random.u8(..32),
        3 => {
            words[at] = [0, 1, 2, 3, 4, 5, 16, 64, 0xffff, 1 << 24, 0x7fff_ffff, 1 << 31, u32::MAX][random.usize(..13)]
        }
        4 | 5 => drop(words.drain(own)),
        6 => drop(words.splice(own, other[instruction(other, random)].to_vec())),
        7 => {
            let copy = words[instruction(words, random)].to_vec();
            words.splice(own.start..own.start, copy);
        }
        8 | 9 if !own.is_empty() => words[own.start] = words[own.start].wrapping_add(random.u32(..9)).wrapping_sub(4),
        // An id that is near another often stands for something of the same kind.
        10..=13 => words[at] = words[at].wrapping_add(random.u32(..9)).wrapping_sub(4),
        _ => words[at] = words[random.usize(..words.len())],
    }
}

fn compile_for_both(module: &Module) -> Result<()> {
    static DXIL: LazyLock<gisel_dxil::Dxil> = LazyLock::new(gisel_dxil::Dxil::new);
    static VULKAN: LazyLock<gisel_spirv::Spirv> = LazyLock::new(gisel_spirv::Spirv::vulkan);
    let words = gisel_spirv::compile(Compiler::new(&*VULKAN), module);
    for shader in gisel_dxil::compile(Compiler::new(&*DXIL), module)? {
        _ = shader.to_container();
        _ = shader.reflection().to_json();
        _ = gisel_dxil::PipelineLayout::of([shader.reflection()]).map(|layout| layout.to_container());
    }
    words.map(drop)
}

/// Damages `modules`, and at times the gMIR that they are read to.
fn survive_spirv(modules: Vec<Vec<u8>>) {
    let names = gisel_shader::vocabulary();
    let read = |bytes: &[u8]| gisel_spirv_reader::read(bytes, &names, &gisel_spirv_reader::Options::new());
    let texts: Vec<_> = modules
        .iter()
        .flat_map(|bytes| read(bytes))
        .map(|own| (text::print(&own, &names).into_bytes(), true))
        .collect();
    let words = |bytes: &Vec<u8>| bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let modules: Vec<Vec<u32>> = modules.iter().map(words).collect();
    let attempt = |random: &mut Rng, input: &mut Vec<u8>| {
        if random.u8(..4) == 0 {
            pick_damaged(&texts, random, input);
            let outcome = text::parse(input, &names).and_then(|module| compile_for_both(&module));
            // A module that has lost its entry point has no place to name.
            return outcome.map_err(|error| error.at(Location::at(0)));
        }
        let mut words = modules[random.usize(..modules.len())].clone();
        for _ in 0..random.u8(1..3) {
            damage_words(&mut words, &modules[random.usize(..modules.len())], random);
            words.extend(words.is_empty().then_some(0));
        }
        input.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        compile_for_both(&read(input)?)
    };
    survive(attempt, true);
}

#[test]
#[ignore = "needs scripts/dxil-tools and scripts/pipeline-tools"]
fn damaged_spirv_compiles_or_gets_an_error_with_a_place() {
    let own = front_ends::sources().into_iter().flat_map(|[_, kind, source]| front_ends::compile(&kind, &source));
    let others = std::env::var_os("INPUTS").map_or(Vec::new(), |folder| tools::files_under(folder.as_ref(), "spv"));
    survive_spirv(own.chain(others.into_iter().map(|path| std::fs::read(path).unwrap())).collect());
}

fn any_type(random: &mut Rng) -> Type {
    let others =
        [Type::int(random.u32(..200)), Type::TOKEN, Type::pointer(1, 32), Type::int(1 << 20), Type::I1, Type::PTR];
    let scalar =
        random.choice([&others[..], &Type::FLOATS, &[Type::I8, Type::I32, Type::I32, Type::I64]].concat()).unwrap();
    if random.u8(..4) == 0 { scalar.vector(random.u32(..10)) } else { scalar }
}

#[test]
fn any_use_of_the_builder_compiles_or_gets_an_error() {
    let mut opcodes: Vec<Opcode> = TARGET.vocabulary().opcodes().filter(|own| !own.is(Properties::MACHINE)).collect();
    opcodes.sort_by_key(|opcode| opcode.name());
    // Handles of a larger function and of another module.
    let (mut other, strange_symbol) = (
        Function::new(&[Type::I8; 40], &[]),
        (0..9)
            .map(|_| ())
            .fold(Module::new(), |mut all, ()| {
                let name = all.symbols().len().to_string();
                all.declare(name);
                all
            })
            .declare("last"),
    );
    let strange_value = other.parameters().last().unwrap();
    let [.., strange_block] = [(); 9].map(|()| Builder::new(&mut other).new_block());
    let attempt = |random: &mut Rng, _: &mut Vec<u8>| {
        let (mut module, types) = (Module::new(), [any_type(random), any_type(random), Type::PTR]);
        let (own_symbol, mut function) = (module.declare("g"), Function::new(&types, &[]));
        let (mut values, b): (Vec<Value>, _) = (function.parameters().collect(), &mut Builder::new(&mut function));
        let mut blocks = vec![Function::ENTRY, strange_block];
        for _ in 0..random.u8(1..3) {
            let value = |random: &mut Rng| {
                if random.u8(..40) == 0 { strange_value } else { values[random.usize(..values.len())] }
            };
            let (x, y, ty) = (value(random), value(random), if random.bool() { types[0] } else { any_type(random) });
            let (block, number) = (blocks[random.usize(..blocks.len())], random.i64(..) >> random.u8(..64));
            let symbol = if random.bool() { own_symbol } else { strange_symbol };
            b.set_flags(if random.u8(..4) == 0 { Flags::from_bits_truncate(random.u16(..)) } else { Flags::empty() });
            let made = match random.u8(..40) {
                0 => b.int(ty, number),
                1 => b.float(ty, number as f64),
                2 => b.bits(ty, &(BigUint::from(number as u64) << random.u8(..))),
                3 => b.lane(x, number as u32),
                4 => b.splat(ty, x),
                5 => b.resize(ty, x, random.bool()),
                6 => b.reinterpret(ty, x),
                7 => b.fpclassify(x),
                8 => b.offset(x, number),
                9 => b.shuffle_vector(x, y, &vec![number as i32; random.usize(..5)]),
                10 => b.build_vector(&[x, y][..random.usize(..3)]),
                11 => b.address_of(symbol),
                12 => b.stack_slot(DataType::array(ty.into(), number as u64)),
                13 => b.parameter(number as usize),
                14 => b.call(x, &[y], &[ty])[0],
                15 => b.phi(ty, &[(x, block)]),
                16 => {
                    b.set_incoming(x, &[(y, block)]);
                    x
                }
                17 => {
                    b.switch(x, block, &[(number, block), (number, block)]);
                    x
                }
                18 => {
                    b.switch_to(block);
                    x
                }
                19 => {
                    b.reopen(block);
                    x
                }
                20 => {
                    blocks.push(b.new_block());
                    b.br(blocks[blocks.len() - 1]);
                    b.switch_to(blocks[blocks.len() - 1]);
                    x
                }
                21 => b.add(x, number),
                22 => b.fmul(x, 0.5),
                23 => b
                    .repeat(&[x], |b, now| (b.icmp(IntPredicate::Eq, now[0], y), vec![y; random.usize(..3)]))
                    .pop()
                    .unwrap_or(x),
                _ => {
                    let opcode = opcodes[random.usize(..opcodes.len())];
                    let operand = |at: usize| match random.u8(..30) {
                        0 => Operand::Block(block),
                        1 => Operand::Symbol(symbol),
                        2 => Operand::Wide(number as u32),
                        _ if opcode.takes_immediate(at) => Operand::Immediate(number % 12),
                        3..10 => y.into(),
                        _ => x.into(),
                    };
                    let operands: Vec<Operand> = (0..opcode.operand_count()).map(operand).collect();
                    let results = [if random.bool() { b.ty(x) } else { ty }, ty.with_element(Type::I1)];
                    b.build_many(opcode, &results[..[0, 1, 1, 1, 1, 2][random.usize(..6)]], &operands)
                        .pop()
                        .unwrap_or(x)
                }
            };
            values.push(made);
        }
        b.store(values[values.len() - 1], values[2], Align::ONE);
        b.ret(&[]);
        module.define("f", function)?;
        finish(&module, random)
    };
    survive(attempt, false);
}

//! The compute kernels that the shader targets share.

use crate::cases::{self, Case};
use crate::tools::for_each;
use crate::{compile_for, compile_text, cpu, dxc, random, seeds, triple, validate};
use gisel::{Compiler, Target};
use gisel_dxil::Dxil;
use std::collections::BTreeSet;

/// The kernels that cannot run through `dxil2spv`, and why.
const UNTRANSLATED: [(&str, &str); 2] = [
    ("math", "its sines are off by 1% there, from DXC's code too"),
    ("pipeline_constants", "its push constants have no binding there"),
];

fn name(case: &Case) -> String {
    case.name.clone()
}

/// The target that has the specialization constants of `case`.
fn target(case: &Case, model: u32) -> Dxil {
    let words = case.buffers.iter().filter(|buffer| buffer.kind == "spec").flat_map(|buffer| &buffer.words);
    let plain = Dxil::for_triple(&triple(model, "compute")).unwrap();
    (0..).zip(words).fold(plain, |target, (id, &word)| target.specialize(id, word.into()))
}

/// The buffers of `case` after the shader in `disassembly` has run.
pub fn run(case: &Case, disassembly: &str) -> Vec<Vec<u32>> {
    let bind = |(register, buffer): (u32, &cases::Buffer)| {
        let bytes = buffer.words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let is_pushed = buffer.kind == "push";
        cpu::Buffer { register: if is_pushed { 0 } else { register }, is_pushed, bytes, ..Default::default() }
    };
    let mut buffers: Vec<cpu::Buffer> = (0..).zip(&case.buffers).map(bind).collect();
    cpu::Shader::load(disassembly).dispatch([case.groups, 1, 1], &mut buffers);
    buffers
        .iter()
        .map(|buffer| buffer.bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
        .collect()
}

/// Takes `case` through clang at `level` and through gisel, and runs it. Gives the disassembly.
///
/// If `TRANSLATOR` names `dxil2spv`, the container also runs on lavapipe.
pub fn check(case: &Case, model: u32, level: u32) -> String {
    check_ir(case, &case.ir(&triple(model, "compute"), level), model, level > 0)
}

fn check_ir(case: &Case, ir: &str, model: u32, optimize: bool) -> String {
    let container = compile_for(ir, &target(case, model), optimize).unwrap()[0].to_container();
    let disassembly = validate(&container);
    case.check(&run(case, &disassembly));
    let Some(translator) = std::env::var_os("TRANSLATOR") else { return disassembly };
    if let Some((name, reason)) = UNTRANSLATED.iter().find(|row| row.0 == case.name) {
        cases::report_skip(&format!("{name} on lavapipe, because {reason}"));
    } else {
        let [input, output] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&input, container).unwrap();
        let result = std::process::Command::new(translator).arg(input.path()).arg(output.path()).output().unwrap();
        assert!(result.status.success(), "{}", String::from_utf8_lossy(&result.stderr));
        case.check(&case.run_vulkan(output.path()));
    }
    disassembly
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn kernels_give_their_buffers() {
    let cases: Vec<Case> = cases::shaders().into_iter().map(Case::with_reference).collect();
    // Each kernel meets both kinds of handles and of buffer operations, and the IR of both triples.
    let runs = (0..).zip(&cases).flat_map(|(at, case)| {
        let lowest = if ["-fnative", ":f16"].iter().any(|mark| case.source.contains(mark)) { 2 } else { 0 };
        [(0, 2 + at % 4, false, false), (0, 6, false, true), (2, 6 + at % 3, false, true), (2, at % 2, true, true)]
            .map(|(level, model, is_vulkan, optimize)| (case, level, model.max(lowest), is_vulkan, optimize))
    });
    for_each(
        &Vec::from_iter(runs),
        |run| format!("{} -O{} 6.{}", run.0.name, run.1, run.2),
        |&(case, level, model, is_vulkan, optimize)| {
            let ir = case.ir(&if is_vulkan { cases::VULKAN.into() } else { triple(model, "compute") }, level);
            check_ir(case, &ir, model, optimize);
        },
    );
}

/// `scripts/dxil-suite` runs 1,000 seeds. From the last four, clang makes vector searches and an endless loop.
#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn random_control_flow_agrees_with_x86_64() {
    for_each(&Vec::from_iter((0..seeds(60)).chain([61, 191, 221, 911])), u32::to_string, |&seed| {
        let (case, model, level) = (random::shader(seed.into()), seed % 9, seed / 2 % 4);
        let ir = case.ir(&triple(model, "compute"), level);
        for optimize in [false, true].into_iter().filter(|&optimize| optimize || level == 0) {
            check_ir(&case, &ir, model, optimize);
        }
    });
}

/// The runner shares no code with the target, and this shows that it reads DXIL as DXC means it.
#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn the_code_of_dxc_gives_the_same_buffers_and_is_about_as_long() {
    let cases = cases::shaders().into_iter().filter(|case| dxc::REALISTIC.contains(&&*case.name));
    for_each(&Vec::from_iter(cases.map(Case::with_reference)), name, |case| {
        let theirs = dxc::disassemble(&dxc::compile(&case.source, "cs_6_6"));
        case.check(&run(case, &theirs));
        let rolled = Case { source: format!("{}{}", dxc::NO_UNROLLING, case.source), ..case.clone() };
        let counts = [check(&rolled, 6, 2), theirs].map(|text| dxc::instructions(&text).count());
        assert!(10 * counts[0] <= 12 * counts[1], "gisel and DXC take {counts:?} instructions");
    });
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn each_model_has_its_own_handles_and_buffer_operations() {
    let case = cases::shaders().into_iter().find(|case| case.name == "nbody").unwrap().with_reference();
    for model in 0..=8 {
        let ours = check(&case, model, 2);
        let theirs = dxc::disassemble(&dxc::compile(&case.source, &format!("cs_6_{model}")));
        let declared = |text: &str| -> BTreeSet<String> {
            text.lines()
                .filter(|line| line.contains("Handle"))
                .filter_map(|line| Some(line.strip_prefix("declare ")?.split(" #").next()?.into()))
                .collect()
        };
        assert_eq!(declared(&ours), declared(&theirs), "6.{model}");
        assert!(ours.contains(&format!("!{{!\"cs\", i32 6, i32 {model}}}")), "{ours}");
    }
}

/// DXC's assembler reads the listing, and makes the same instructions of it.
#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn listings_say_what_the_containers_hold() {
    for_each(&cases::shaders(), name, |case| {
        let triple = triple(6, "compute");
        let shader = compile_text(&case.ir(&triple, 2), &triple, true).unwrap().remove(0);
        let [assembled, direct] = [dxc::assemble(&shader.to_string()), shader.to_container()].map(|container| {
            // Only the listing names values and blocks.
            let unnamed =
                |word: &str| if word.starts_with('%') && !word.contains("dx.") { "%".into() } else { word.to_owned() };
            let words = |line: &str| line.split(';').next().unwrap().split_whitespace().map(unnamed).collect();
            dxc::instructions(&dxc::disassemble(&container)).map(words).collect::<Vec<Vec<String>>>()
        });
        assert!(!direct.is_empty() && assembled == direct, "{shader}");
    });
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn a_compile_can_stop_after_each_stage_and_go_on_from_text() {
    for_each(&Vec::from_iter(cases::shaders().into_iter().map(Case::with_reference)), name, |case| {
        let triple = triple(3, "compute");
        let target = target(case, 3);
        let source = case.ir(&triple, 2);
        let names = target.vocabulary();
        let module = match case.language {
            cases::Language::Gmir => gisel::text::parse(source.as_bytes(), names).unwrap(),
            _ => gisel_llvm::read(source.as_bytes(), names).unwrap().into_module().unwrap(),
        };
        let whole = gisel_dxil::compile(Compiler::new(&target), &module).unwrap()[0].to_container();
        for &stage in gisel::Stage::ALL {
            let text =
                gisel::text::print(&gisel_dxil::run_until(Compiler::new(&target), &module, stage).unwrap(), names);
            let container =
                compile_for(&text, &target, false).unwrap_or_else(|error| panic!("{error}\n{text}"))[0].to_container();
            // Text numbers the blocks anew, which can change their order.
            if container != whole {
                case.check(&run(case, &validate(&container)));
            }
        }
    });
}

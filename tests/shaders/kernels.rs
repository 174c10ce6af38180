//! The files in `kernels`, from clang's unoptimized and optimized IR. `ONLY=NAME` picks the ones with that name.

use crate::cases::{self, Case, Language, OPENCL, VULKAN};
use crate::environment::{Environment, for_each};
use crate::tools::{output, root};

/// clang's level, and gisel's.
const LEVELS: [(u32, &str); 3] = [(0, "-O0"), (0, "-O2"), (2, "-O2")];

fn picked(keep: impl Fn(&Case) -> bool) -> Vec<Case> {
    let only = std::env::var("ONLY").ok();
    let mut cases = cases::files();
    cases.retain(|case| keep(case) && only.as_ref().is_none_or(|name| *name == case.name));
    assert!(!cases.is_empty(), "`ONLY` names no kernel of this test");
    cases
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn vulkan() {
    for_each(
        &picked(|case| case.threads.is_none()),
        |case| case.name.clone(),
        |case| {
            let case = [case.clone().with_reference()];
            for (level, option) in LEVELS {
                Environment::Vulkan.compile(&case[0].ir(VULKAN, level), &[option]).check(&case);
            }
        },
    );
}

/// The driver takes seconds for each module, so all kernels of one language share one.
#[test]
#[ignore = "needs scripts/shader-tools"]
fn opencl() {
    let mut cases = picked(|case| case.language == Language::OpenCl);
    let source = cases.iter().map(|case| &*case.source).collect::<String>();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &source).unwrap();
    let references = cases::run_opencl(file.path(), &cases);
    for (case, reference) in cases.iter_mut().zip(references) {
        case.expected.get_or_insert(reference);
    }
    for_each(
        &LEVELS,
        |level| format!("{level:?}"),
        |&(level, option)| {
            let found = Environment::OpenCl
                .compile(&cases::ir(Language::OpenCl, &source, OPENCL, level), &[option])
                .run(&cases);
            for_each(
                &Vec::from_iter(cases.iter().zip(found)),
                |pair| pair.0.name.clone(),
                |(case, found)| case.check(found),
            );
        },
    );
}

/// The driver has 64-bit addresses, so these only go to the validator.
#[test]
#[ignore = "needs scripts/shader-tools"]
fn opencl_with_32_bit_addresses_is_valid() {
    let source: String = picked(|case| case.language == Language::OpenCl).into_iter().map(|case| case.source).collect();
    for (level, option) in LEVELS {
        let binary = Environment::OpenCl.compile(&cases::ir(Language::OpenCl, &source, "spirv32", level), &[option]);
        assert!(binary.listing().contains("Physical32"));
    }
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn each_has_a_listing_and_goes_on_from_the_text_of_any_stage() {
    let cases = Vec::from_iter(picked(|_| true).into_iter().zip(["read", "legalize", "select"].into_iter().cycle()));
    for_each(
        &cases,
        |(case, stage)| format!("{} after {stage}", case.name),
        |(case, stage)| {
            let (environment, triple) =
                if case.threads.is_some() { (Environment::OpenCl, OPENCL) } else { (Environment::Vulkan, VULKAN) };
            let ir = case.ir(triple, 2);
            let text = |option: &str| {
                let (mut command, _input) = environment.command(&ir);
                output(command.args([option, "-o", "-"]))
            };
            assert!(text("--emit=asm").contains("OpEntryPoint"));
            environment.compile(&text(&format!("--stop-after={stage}")), &[]);
        },
    );
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn the_example_in_the_manual_computes_tangents() {
    let page = std::fs::read_to_string(root().join("docs/shaders.md")).unwrap();
    let example = page.split_once("```text\n").unwrap().1.split_once("```").unwrap().0;
    let mut case = Case::parse("example", Language::Gmir, &format!("{example}; groups: 1\n; buffer: f32 64"));
    for word in case.buffers[0].words.iter_mut() {
        *word = (f32::from_bits(*word) / 2.0).to_bits();
    }
    case.expected =
        Some(vec![case.buffers[0].words.iter().map(|&word| f32::from_bits(word).tan().to_bits()).collect()]);
    Environment::Vulkan.compile(&case.source, &[]).check(&[case]);
}

/// An optimizer merges words and widens counters, which must not cost a capability.
#[test]
#[ignore = "needs scripts/shader-tools"]
fn a_shader_asks_for_int64_only_if_its_source_does() {
    let cases = picked(|case| case.language == Language::Hlsl);
    for_each(
        &cases,
        |case| case.name.clone(),
        |case| {
            let listing = Environment::Vulkan.compile(&case.ir(VULKAN, 2), &["-O2"]).listing();
            assert_eq!(listing.contains("Capability Int64"), case.source.contains("int64_t"));
        },
    );
}

/// The driver has no images of depths, so these only go to the validator.
#[test]
#[ignore = "needs scripts/shader-tools"]
fn opencl_with_images_of_depths_is_valid() {
    let source = "kernel void k(read_only image2d_depth_t from, write_only image2d_array_depth_t to, sampler_t how) {
        write_imagef(to, (int4)(0), read_imagef(from, how, (float2)(0.5f)) + read_imagef(from, (int2)(1)));
    }";
    let listing = Environment::OpenCl.compile(&cases::ir(Language::OpenCl, source, OPENCL, 2), &[]).listing();
    assert!(["OpImageSampleExplicitLod", "OpImageRead", "OpImageWrite"].iter().all(|name| listing.contains(name)));
}

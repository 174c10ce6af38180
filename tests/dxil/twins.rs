//! gMIR beside HLSL that says the same, for what clang cannot compile: vertex and pixel shaders, textures, atomics and
//! buffers of bytes. A pair of files in `twins` is a test. The first line of the HLSL lists DXC's profiles and options.
//! HLSL with no twin goes through clang for Vulkan's triple, which has real inputs and outputs.

use crate::tools::for_each;
use crate::{cases, compile_text, cpu, dxc, sources, triple, validate};
use std::collections::HashMap;

/// The contents of the part `name` of a container.
pub fn part<'a>(container: &'a [u8], name: &str) -> &'a [u8] {
    let word = |at: usize| u32::from_le_bytes(*container[at..].first_chunk().unwrap()) as usize;
    let start =
        (0..word(28)).map(|at| word(32 + 4 * at)).find(|&at| container[at..].starts_with(name.as_bytes())).unwrap();
    &container[start + 8..][..word(start + 4)]
}

/// Validates `ours`, and compares what the runtime reads of it with `theirs`. Gives both disassemblies.
pub fn assert_same_interface(ours: &[u8], theirs: &[u8]) -> [String; 2] {
    let texts = [validate(ours), dxc::disassemble(theirs)];
    for name in ["ISG1", "OSG1", "SFI0"] {
        assert!(part(ours, name) == part(theirs, name), "{name} differs\n{}\n{}", texts[0], texts[1]);
    }
    let [own, other] = texts.each_ref().map(|text| {
        let table = text.lines().skip_while(|line| !line.contains("Pipeline Runtime"));
        Vec::from_iter(
            table.take_while(|line| !line.contains("Buffer Definitions")).filter(|line| !line.contains("Name:")),
        )
    });
    assert_eq!(own, other);
    texts
}

/// The outputs and the buffers after some random vertices or pixels, or after two groups.
fn run(disassembly: &str, is_compute: bool) -> (Vec<Option<cpu::Ports>>, Vec<Vec<u8>>) {
    let mut random = fastrand::Rng::with_seed(2);
    // Sixteenths have few enough bits that no sum or product rounds. The low half is an f16 too.
    let mut number = || (f32::from(random.u8(..16)) / 16.0).to_bits();
    let buffer = |register| {
        let bytes = (0..256).flat_map(|_| number().to_le_bytes()).collect();
        cpu::Buffer { register, bytes, width: 8, ..Default::default() }
    };
    let (mut buffers, shader): (Vec<_>, _) = ((0..12).map(buffer).collect(), cpu::Shader::load(disassembly));
    let before = buffers.clone();
    let mut outputs = Vec::new();
    if is_compute {
        shader.dispatch([2, 1, 1], &mut buffers);
        assert!(before.iter().zip(&buffers).any(|(before, after)| before.bytes != after.bytes));
    } else {
        for _ in 0..16 {
            let inputs = (0..64).map(|at| ((at / 4, at % 4), u64::from(number()))).collect();
            outputs.push(shader.shade(&inputs, &mut buffers));
        }
        assert!(outputs.iter().flatten().any(|ports| !ports.is_empty()));
    }
    (outputs, buffers.into_iter().map(|buffer| buffer.bytes).collect())
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn signatures_flags_and_results_are_those_of_dxc() {
    let gmirs = HashMap::<_, _>::from_iter(sources("twins", "gmir"));
    let hlsls = sources("twins", "hlsl");
    let runs = hlsls.iter().flat_map(|(name, hlsl)| {
        hlsl.lines().next().unwrap()[3..].split(", ").map(move |profile| (name, profile, hlsl))
    });
    for_each(
        &Vec::from_iter(runs),
        |run| format!("{} {}", run.0, run.1),
        |&(name, profile, hlsl)| {
            let stage = ["compute", "vertex", "pixel"].into_iter().find(|stage| stage[..1] == profile[..1]).unwrap();
            let by_clang = || cases::ir(cases::Language::Hlsl, hlsl, &cases::VULKAN.replace("compute", stage), 2);
            let text = gmirs.get(name).cloned().unwrap_or_else(by_clang);
            let shaders = compile_text(&text, &triple(profile[5..6].parse().unwrap(), stage), true).unwrap();
            let texts = assert_same_interface(&shaders[0].to_container(), &dxc::compile(hlsl, profile));
            assert!(
                run(&texts[0], stage == "compute") == run(&texts[1], stage == "compute"),
                "{}\n{}",
                texts[0],
                texts[1]
            );
        },
    );
}

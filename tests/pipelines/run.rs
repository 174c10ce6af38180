//! Running a pipeline on lavapipe, and comparing what its variants leave.

use crate::cases::tool;
use crate::scene::{Scene, State};
use crate::stage::{Stage, Variant, file};
use crate::tools::root;
use gisel_dxil::{Member, PipelineLayout};
use std::io::BufRead;

/// Implementations may differ by this much in a float, or by this part of it if it is above 1.
const TOLERANCE: f32 = 2e-3;

/// A buffer, an image or a target after a run.
pub struct Outcome {
    /// The set and the binding. A target has no set.
    place: (Option<u32>, u32),
    words: Vec<u32>,
    pub changed: usize,
}

pub fn run(stages: &[Stage], state: State, variant: Variant) -> Vec<Outcome> {
    try_run(stages, state, variant).unwrap_or_else(|messages| panic!("{variant:?}: {messages}"))
}

/// The same, or what the driver has said as it failed.
pub fn try_run(stages: &[Stage], state: State, variant: Variant) -> Result<Vec<Outcome>, String> {
    let scene = Scene::new(stages, state, variant);
    let driver = root().join("target/shader-tools/mesa/share/vulkan/icd.d/lvp_icd.x86_64.json");
    let mut command = tool("vkpipe");
    command.env("VK_ICD_FILENAMES", driver).env("LP_NUM_THREADS", "1").stdin(file(&scene.script).reopen().unwrap());
    let finished = command.output().unwrap();
    if !finished.status.success() {
        return Err(format!("{}\n{}", finished.status, String::from_utf8_lossy(&finished.stderr)));
    }
    let mut rest = &finished.stdout[..];
    let mut outcomes = Vec::new();
    while let Some(line) = (&mut rest).lines().next() {
        let numbers: Vec<i64> = line.unwrap().split(' ').map(|number| number.parse().unwrap()).collect();
        let bytes = rest.split_off(..numbers[2] as usize).unwrap();
        let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        outcomes.push(Outcome {
            place: (numbers[0].try_into().ok(), numbers[1] as u32),
            words,
            changed: numbers[3] as usize,
        });
    }
    Ok(outcomes)
}

fn has_floats(members: &[Member]) -> bool {
    members.iter().any(|own| has_floats(&own.members) || own.members.is_empty() && !own.ty.contains("int"))
}

/// Small integers look like subnormal floats, so those have to be equal.
fn is_close(one: u32, other: u32) -> bool {
    let [x, y] = [one, other].map(f32::from_bits);
    let is_near = (x - y).abs() <= TOLERANCE * x.abs().max(1.0) && !x.is_subnormal() && !y.is_subnormal();
    is_near || x.is_nan() && y.is_nan()
}

/// A line for each word of `found` that is not as `expected`. In a block of integers, every bit counts.
pub fn differences(stages: &[Stage], expected: &[Outcome], found: &[Outcome]) -> Vec<String> {
    assert_eq!(expected.len(), found.len());
    let mut lines = Vec::new();
    for (Outcome { place, words, .. }, found) in expected.iter().zip(found) {
        let resources = stages.iter().flat_map(|stage| &stage.reflection.resources);
        let resource =
            resources.into_iter().find(|own| own.set.is_some() && (own.set, own.binding) == (place.0, Some(place.1)));
        let is_exact = resource.is_some_and(|own| !own.members.is_empty() && !has_floats(&own.members));
        let name =
            resource.map_or_else(|| format!("target {}", place.1), |own| format!("`{}` at {}", own.name, place.1));
        for (at, (&wanted, &got)) in words.iter().zip(&found.words).enumerate() {
            if wanted != got && (is_exact || !is_close(wanted, got)) {
                let [x, y] = [wanted, got].map(f32::from_bits);
                lines.push(format!("{name}, word {at}: {got:#x} ({y:e}) is not {wanted:#x} ({x:e})"));
            }
        }
    }
    lines
}

/// Direct3D wants each input of the pixel shader to be an output of the vertex shader, with its semantic and its place.
/// The stages also have to fit one root signature.
pub fn check_links(stages: &[Stage]) {
    PipelineLayout::of(stages.iter().map(|stage| &stage.reflection)).unwrap();
    let [vertex, pixel] = stages else { return };
    for input in &pixel.reflection.inputs {
        let output =
            vertex.reflection.outputs.iter().find(|own| (&own.semantic, own.index) == (&input.semantic, input.index));
        // The rasterizer gives a system value that the vertex shader does not.
        if input.location.is_some() || output.is_some() {
            assert_eq!(output.map(|output| output.place), Some(input.place), "{input:?}");
        }
    }
}

//! The pipelines in `shaders/`. The files of one have the same name up to the first dot.
//!
//! `// state:` lists `multisampled`, `multiview` or `dual`. `// glslang:` and `// dxc:` give a front end its options.
//! `// not run as Dxil:` says why the translator or the driver cannot, which leaves only the validator.

use crate::cases::report_skip;
use crate::front_ends::{self, Spirv, directive};
use crate::partners;
use crate::run::{check_links, differences, run};
use crate::scene::State;
use crate::stage::{DXIL, Stage, VULKAN, Variant, read, to_dxil, to_vulkan};
use crate::tools::for_each;
use gisel::{Compiler, Module, Result, Target, Vocabulary, text};
use std::collections::BTreeMap;

/// Fewer changed words than this would prove little.
const LEAST_CHANGED: usize = 64;

pub struct Pipeline {
    pub name: String,
    /// The rest of each file's name, and its text.
    files: Vec<(String, String)>,
}

/// Those whose names contain `ONLY`, if that is set.
pub fn all() -> Vec<Pipeline> {
    let mut files = BTreeMap::<String, Vec<_>>::new();
    for [stem, kind, source] in front_ends::sources() {
        files.entry(stem).or_default().push((kind, source));
    }
    files.retain(|name, _| name.contains(&std::env::var("ONLY").unwrap_or_default()));
    files.into_iter().map(|(name, files)| Pipeline { name, files }).collect()
}

impl Pipeline {
    pub fn modules(&self) -> Vec<Spirv> {
        self.files.iter().flat_map(|(kind, source)| front_ends::compile(kind, source)).collect()
    }

    fn directive(&self, key: &str) -> Option<&str> {
        self.files.iter().find_map(|file| directive(&file.1, key))
    }

    fn check(&self) {
        self.check_as(Stage::new);
        self.check_as(|original| {
            let module = read(&original)?;
            check_later_text(&module)?;
            Stage::compiled(original, stored(&module, DXIL.vocabulary())?, true)
        });
    }

    fn check_as(&self, compile: impl Fn(Spirv) -> Result<Stage>) {
        let compiled = |module| compile(module).unwrap_or_else(|error| panic!("{error}"));
        let mut stages: Vec<Stage> = self.modules().into_iter().map(compiled).collect();
        stages.sort_by_key(|stage| stage.reflection.stage as u8);
        let stages = if stages.len() == 1 { partners::complete(stages.remove(0)) } else { stages };
        let has = |word| self.directive("state").is_some_and(|words| words.contains(word));
        let state = State { multisampled: has("multisampled"), multiview: has("multiview"), dual_source: has("dual") };
        check_links(&stages);
        if let Some(reason) = self.directive("not run") {
            return report_skip(&format!("{} is only validated: {reason}", self.name));
        }
        let mut variants = vec![Variant::Vulkan];
        match self.directive("not run as Dxil") {
            Some(reason) => report_skip(&format!("the DXIL of {} is only validated: {reason}", self.name)),
            None => variants.push(Variant::Dxil),
        }
        check_runs(&stages, state, &variants);
    }
}

#[track_caller]
pub fn check_runs(stages: &[Stage], state: State, variants: &[Variant]) {
    let expected = run(stages, state, Variant::Original);
    assert!(expected.iter().map(|own| own.changed).sum::<usize>() >= LEAST_CHANGED, "the original does too little");
    for &variant in variants {
        let lines = differences(stages, &expected, &run(stages, state, variant));
        assert!(
            lines.is_empty(),
            "as {variant:?}, {} words differ:\n{}",
            lines.len(),
            lines[..lines.len().min(12)].join("\n")
        );
    }
}

fn stored(module: &Module, names: &Vocabulary) -> Result<Module> {
    text::parse(text::print(module, names).as_bytes(), names)
}

/// What has been stored as gMIR after a later stage still compiles to a valid shader, which is bound in the same way.
fn check_later_text(module: &Module) -> Result<()> {
    let reflection = to_dxil(module, &DXIL)?.1;
    for after in [gisel::Stage::Legalize, gisel::Stage::Select] {
        let partial = gisel_dxil::run_until(Compiler::new(&*DXIL), module, after)?;
        assert_eq!(to_dxil(&stored(&partial, DXIL.vocabulary())?, &DXIL)?.1, reflection, "after {after}");
        let partial = gisel_spirv::run_until(Compiler::new(&*VULKAN), module, after)?;
        to_vulkan(&stored(&partial, VULKAN.vocabulary())?)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs scripts/shader-tools, scripts/dxil-tools and scripts/pipeline-tools"]
fn every_variant_of_each_pipeline_gives_the_same_buffers_and_pixels() {
    for_each(&all(), |pipeline| pipeline.name.clone(), Pipeline::check);
}

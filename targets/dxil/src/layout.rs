//! A root signature that binds all that the stages of one pipeline use.

use crate::reflection::{BoundKind, BoundResource, PipelineStage, Reflection, ViewClass};
use crate::root_signature::{self, UNBOUNDED, VISIBLE_TO_ALL, VISIBLE_TO_PIXEL, VISIBLE_TO_VERTEX};
use gisel::shader::{DescriptorRange, RootContents, RootParameter, RootSignature};
use gisel::{Error, Result};
use serde::Serialize;
use std::collections::BTreeMap;

/// Version 1.0 assumes nothing of when descriptors and their data change.
const VERSION: u32 = 1;
const ALLOW_INPUT_LAYOUT: u32 = 1;
/// The words of a root signature, of which a table takes one and an address two.
const MAX_WORDS: u32 = 64;
const ADDRESS_WORDS: u32 = 2;

/// The root parameters of a pipeline: its root constants, and then the tables of each descriptor set.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PipelineLayout {
    /// The parameters, in the order of their indices.
    pub parameters: Vec<LayoutParameter>,
    #[serde(skip)]
    has_vertex_stage: bool,
}

/// One root parameter.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LayoutParameter {
    /// The one stage that sees it, unless all do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<PipelineStage>,
    /// What it binds.
    #[serde(flatten)]
    pub contents: LayoutContents,
}

/// What a root parameter binds.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum LayoutContents {
    /// Push constants or draw constants, as so many words of root constants.
    Constants { kind: BoundKind, space: u32, register: u32, words: u32 },
    /// The address of a buffer that holds push constants, if the signature has no room for their words.
    ConstantBuffer { kind: BoundKind, space: u32, register: u32 },
    /// A descriptor table. A set has one for its views, one for its samplers, and one for each array of any length.
    Table { set: u32, ranges: Vec<LayoutRange> },
}

/// The descriptors of one binding in a table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LayoutRange {
    /// Its name in the source.
    pub name: String,
    /// Its binding.
    pub binding: u32,
    /// How many descriptors come ahead of it in the table.
    pub offset: u32,
    /// How many it has. 0 is any number.
    pub count: u32,
    /// The class of its registers.
    pub class: ViewClass,
    /// Their space.
    pub space: u32,
    /// The first of them.
    pub register: u32,
}

/// A resource, with the one stage that uses it unless several do.
type Used = (BoundResource, Option<PipelineStage>);

/// The resources of all `stages`. Those that share their registers become one.
fn merged(stages: &[&Reflection]) -> Result<Vec<Used>> {
    let mut all = BTreeMap::<_, Used>::new();
    for (stage, own) in stages.iter().flat_map(|shader| shader.resources.iter().map(|own| (shader.stage, own))) {
        let (known, only) =
            all.entry((own.class, own.space, own.register)).or_insert_with(|| (own.clone(), Some(stage)));
        if (known.set, known.binding) != (own.set, own.binding) || own.set.is_none() && known.kind != own.kind {
            return Err(Error::invalid(format!("`{}` and `{}` are bound to the same register", known.name, own.name)));
        }
        known.count = if known.count == 0 || own.count == 0 { 0 } else { known.count.max(own.count) };
        known.size = known.size.max(own.size);
        *only = only.filter(|&only| only == stage);
    }
    let mut all: Vec<Used> = all.into_values().collect();
    all.sort_by_key(|(own, _)| (own.set, own.binding, own.kind == BoundKind::DrawConstants));
    Ok(all)
}

fn tables(resources: &[Used]) -> Vec<LayoutParameter> {
    let mut tables = BTreeMap::<(u32, Option<usize>, bool), (Option<PipelineStage>, Vec<LayoutRange>)>::new();
    for (at, (own, only)) in resources.iter().enumerate() {
        let (Some(set), Some(binding)) = (own.set, own.binding) else { continue };
        let key = (set, (own.count == 0).then_some(at), own.class == ViewClass::Sampler);
        let (stage, ranges) = tables.entry(key).or_insert((*only, Vec::new()));
        let offset = ranges.last().map_or(0, |last| last.offset.saturating_add(last.count));
        let &BoundResource { count, class, space, register, .. } = own;
        ranges.push(LayoutRange { name: own.name.clone(), binding, offset, count, class, space, register });
        *stage = stage.filter(|&stage| Some(stage) == *only);
    }
    let parameter =
        |((set, _, _), (stage, ranges))| LayoutParameter { stage, contents: LayoutContents::Table { set, ranges } };
    tables.into_iter().map(parameter).collect()
}

impl PipelineLayout {
    /// The layout for the shaders that `stages` describe. Give it those of several pipelines to get one for them all.
    pub fn of<'a>(stages: impl IntoIterator<Item = &'a Reflection>) -> Result<PipelineLayout> {
        let stages: Vec<&Reflection> = stages.into_iter().collect();
        let resources = merged(&stages)?;
        let tables = tables(&resources);
        let too_large =
            || Error::unsupported(format!("the root signature takes more than Direct3D's {MAX_WORDS} words"));
        let mut room = MAX_WORDS.checked_sub(tables.len() as u32).ok_or_else(too_large)?;
        let mut parameters = Vec::new();
        // The draw constants come last, and get their room first.
        for &(BoundResource { kind, space, register, size, .. }, stage) in
            resources.iter().rev().filter(|own| own.0.set.is_none())
        {
            let words = size.unwrap_or(0).div_ceil(4).max(1);
            let (taken, contents) = match words <= room {
                true => (words, LayoutContents::Constants { kind, space, register, words }),
                false => (ADDRESS_WORDS, LayoutContents::ConstantBuffer { kind, space, register }),
            };
            room = room.checked_sub(taken).ok_or_else(too_large)?;
            parameters.insert(0, LayoutParameter { stage, contents });
        }
        parameters.extend(tables);
        let has_vertex_stage = stages.iter().any(|shader| shader.stage == PipelineStage::Vertex);
        let layout = PipelineLayout { parameters, has_vertex_stage };
        match root_signature::problem(&layout.root_signature()) {
            Some(problem) => Err(Error::invalid(format!("these shaders would have a root signature {problem}"))),
            None => Ok(layout),
        }
    }

    /// The root signature, of version 1.0.
    pub fn root_signature(&self) -> RootSignature {
        let mut signature = RootSignature::new(VERSION);
        signature.flags = if self.has_vertex_stage { ALLOW_INPUT_LAYOUT } else { 0 };
        signature.parameters = self.parameters.iter().map(LayoutParameter::root_parameter).collect();
        signature
    }

    /// The bytes that `CreateRootSignature` takes.
    pub fn to_container(&self) -> Vec<u8> {
        crate::container::of_root_signature(&self.root_signature())
    }

    /// The parameters as JSON, with the names of the fields as its keys.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the keys are strings") + "\n"
    }
}

impl LayoutParameter {
    fn root_parameter(&self) -> RootParameter {
        let visibility = match self.stage {
            Some(PipelineStage::Vertex) => VISIBLE_TO_VERTEX,
            Some(PipelineStage::Pixel) => VISIBLE_TO_PIXEL,
            _ => VISIBLE_TO_ALL,
        };
        let range = |&LayoutRange { offset, count, class, space, register, .. }: &LayoutRange| {
            let count = if count == 0 { UNBOUNDED } else { count };
            DescriptorRange { class: class.into(), count, register, space, offset, flags: 0 }
        };
        let contents = match self.contents {
            LayoutContents::Constants { space, register, words, .. } => {
                RootContents::Constants { register, space, words }
            }
            LayoutContents::ConstantBuffer { space, register, .. } => {
                RootContents::Descriptor { class: ViewClass::Cbv.into(), register, space, flags: 0 }
            }
            LayoutContents::Table { ref ranges, .. } => RootContents::Table(ranges.iter().map(range).collect()),
        };
        RootParameter { visibility, contents }
    }
}

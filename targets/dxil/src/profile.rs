//! What a shader is compiled for: the shader model and the stage, as a triple names them, and the size of its waves.

use gisel::shader::{EntryPoint, ShaderStage, WaveSize};
use gisel::{Error, Module, Result, Symbol};

/// The minor number of a shader model. The major one is always 6.
pub type Model = u8;

const DEFAULT_MODEL: Model = 6;
pub const LATEST_MODEL: Model = 8;

/// What DXIL calls a stage.
#[derive(Clone, Copy, PartialEq)]
pub struct Kind {
    pub stage: ShaderStage,
    /// In a triple.
    pub name: &'static str,
    /// In the metadata.
    pub abbreviation: &'static str,
    /// In the container.
    pub number: u8,
}

const KINDS: [Kind; 3] = [
    Kind { stage: ShaderStage::Fragment, name: "pixel", abbreviation: "ps", number: 0 },
    Kind { stage: ShaderStage::Vertex, name: "vertex", abbreviation: "vs", number: 1 },
    Kind { stage: ShaderStage::Compute, name: "compute", abbreviation: "cs", number: 5 },
];

impl Kind {
    pub fn of(stage: ShaderStage) -> Result<Kind> {
        let missing = || Error::unsupported(format!("DXIL has no {stage} stage"));
        KINDS.into_iter().find(|kind| kind.stage == stage).ok_or_else(missing)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Profile {
    model: Option<Model>,
    pub kind: Option<Kind>,
}

impl Profile {
    /// Reads `dxil[v1.N][-VENDOR][-shadermodel6.N[-STAGE]]`.
    pub fn parse(triple: &str) -> Result<Profile> {
        let refuse = |problem: &str| {
            let help = "a triple is like `dxil-pc-shadermodel6.6-compute`, with a model from 6.0 to 6.8 and the stage \
                        `compute`, `vertex` or `pixel`";
            Error::unsupported(format!("`{triple}` {problem}")).with_help(help)
        };
        if !triple.starts_with("dxil") {
            return Err(refuse("is not a triple of DXIL"));
        }
        let Some((_, rest)) = triple.split_once("-shadermodel") else { return Ok(Profile::default()) };
        let (version, stage) = rest.split_once('-').map_or((rest, None), |(version, stage)| (version, Some(stage)));
        let model = version.strip_prefix("6.").and_then(|minor| minor.parse().ok()).filter(|&n| n <= LATEST_MODEL);
        let kind = |name| KINDS.into_iter().find(|kind| kind.name == name);
        Ok(Profile {
            model: Some(model.ok_or_else(|| refuse("names a shader model that is not supported"))?),
            kind: stage
                .map(|name| kind(name).ok_or_else(|| refuse("names a stage that is not supported")))
                .transpose()?,
        })
    }

    /// This profile, with what it leaves open taken from the triple of `module`.
    pub fn or_that_of(self, module: &Module) -> Result<Profile> {
        match module.triple.as_deref().filter(|triple| triple.starts_with("dxil")) {
            Some(triple) if self.model.is_none() => Profile::parse(triple),
            Some(triple) => {
                Ok(Profile { kind: self.kind.or(Profile::parse(triple).ok().and_then(|p| p.kind)), ..self })
            }
            None => Ok(self),
        }
    }

    /// This profile with at least `model`, unless it names one.
    pub fn raised_to(self, model: Model) -> Profile {
        Profile { model: self.model.or(Some(model.max(DEFAULT_MODEL))), ..self }
    }

    pub fn model(self) -> Model {
        self.model.unwrap_or(DEFAULT_MODEL)
    }

    pub fn triple(self) -> String {
        let stage = self.kind.map_or(String::new(), |kind| format!("-{}", kind.name));
        format!("dxil-pc-shadermodel6.{}{stage}", self.model())
    }
}

/// The waves that the entry point `symbol` asks for. A range of one size is just that size.
pub fn wave_size(symbol: &Symbol, entry: EntryPoint, model: Model) -> Result<Option<WaveSize>> {
    let Some(size) = entry.wave_size else { return Ok(None) };
    let WaveSize { min, max, preferred } = size;
    let is_size = |lanes: u32| lanes.is_power_of_two() && (4..=128).contains(&lanes);
    let is_ordered = match max {
        Some(max) => min <= max && preferred.is_none_or(|lanes| (min..=max).contains(&lanes)),
        None => preferred.is_none(),
    };
    let stated = [Some(min), max, preferred].into_iter().flatten();
    if !is_ordered || !stated.clone().all(is_size) {
        let text = stated.map(|lanes| lanes.to_string()).collect::<Vec<_>>().join(",");
        return Err(symbol.error(Error::invalid, &format!("cannot have waves of `{text}` lanes")));
    }
    let (size, since) = if max.is_some_and(|max| min < max) { (size, 8) } else { (WaveSize::exactly(min), 6) };
    if entry.stage != ShaderStage::Compute || model < since {
        let problem = format!("has a wave size, which needs a compute shader of model 6.{since}");
        return Err(symbol.error(Error::unsupported, &problem));
    }
    Ok(Some(size))
}

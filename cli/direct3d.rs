//! The options that say how a shader is bound in Direct3D, and `gisel root-signature`.

use crate::input::Input;
use crate::output;
use crate::report::Failure;
use clap::Args;
use gisel_dxil::{BindPoint, Dxil, PipelineLayout, Reflection, ShaderRegister};
use std::path::PathBuf;

const HEADING: &str = "Options of dxil";

#[derive(Args, Default, PartialEq)]
pub struct Direct3d {
    /// Bind SET.BINDING, SET.BINDING.sampler, `push` or `draw` to a register, as in `0.2=1.7` for space 1, register 7
    #[arg(help_heading = HEADING, long, value_name = "WHAT=SPACE.REGISTER", value_parser = binding)]
    bind: Vec<(BindPoint, ShaderRegister)>,
    /// Put a root signature for this shader alone into the container
    #[arg(help_heading = HEADING, long)]
    root_signature: bool,
    /// Take the first vertex, the first instance and the number of each draw to be 0
    #[arg(help_heading = HEADING, long)]
    draws_from_zero: bool,
    /// Negate the y of each position
    #[arg(help_heading = HEADING, long)]
    flip_y: bool,
    /// Accept that each point is one pixel, whatever size the shader gives it
    #[arg(help_heading = HEADING, long)]
    pixel_points: bool,
}

impl Direct3d {
    pub fn is_empty(&self) -> bool {
        *self == Direct3d::default()
    }

    pub fn apply(&self, target: Dxil) -> Dxil {
        let target = if self.root_signature { target.with_root_signature() } else { target };
        let target = if self.draws_from_zero { target.draws_from_zero() } else { target };
        let target = if self.flip_y { target.flip_y() } else { target };
        let target = if self.pixel_points { target.pixel_points() } else { target };
        self.bind.iter().fold(target, |target, &(point, register)| target.bind(point, register))
    }
}

fn binding(text: &str) -> Result<(BindPoint, ShaderRegister), &'static str> {
    let pair = |text: &str| {
        let (first, second) = text.split_once('.')?;
        Some((first.trim().parse().ok()?, second.trim().parse().ok()?))
    };
    let (point, register) = text.split_once('=').ok_or("it has no `=`")?;
    let point = match point.trim() {
        "push" => Some(BindPoint::PushConstants),
        "draw" => Some(BindPoint::DrawConstants),
        own if let Some(own) = own.strip_suffix(".sampler") => {
            pair(own).map(|(set, binding)| BindPoint::Sampler { set, binding })
        }
        own => pair(own).map(|(set, binding)| BindPoint::Descriptor { set, binding }),
    };
    let point = point.ok_or("what is bound is SET.BINDING, SET.BINDING.sampler, `push` or `draw`")?;
    let (space, number) = pair(register).ok_or("a register is two numbers, SPACE.REGISTER")?;
    Ok((point, ShaderRegister { space, number }))
}

#[derive(Args)]
pub struct RootSignature {
    /// What `gisel compile --reflect` has written for each shader
    #[arg(value_name = "IN.json", required = true)]
    inputs: Vec<PathBuf>,
    /// The file to write, which holds what `CreateRootSignature` takes
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Write the root parameters and the offsets in their tables as JSON
    #[arg(long, value_name = "OUT.json")]
    layout: Option<PathBuf>,
}

impl RootSignature {
    pub fn write(&self) -> Result<(), Failure> {
        let outputs = Vec::from_iter([&self.output].into_iter().chain(&self.layout));
        let mut shaders = Vec::new();
        for path in &self.inputs {
            let input = Input::open(path).map_err(|error| Failure::file("read", path, &error))?;
            output::check_distinct(&outputs, &input)?;
            let read = Reflection::from_json(&String::from_utf8_lossy(&input.text));
            shaders
                .push(read.map_err(|error| Failure::System(format!("{}: {}", input.path.display(), error.message())))?);
        }
        let layout = PipelineLayout::of(&shaders)?;
        output::write(&self.output, &layout.to_container())?;
        self.layout.iter().try_for_each(|path| output::write(path, layout.to_json().as_bytes()))
    }
}

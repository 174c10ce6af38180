//! One shader as its original module, as our SPIR-V and as our DXIL.

use crate::cases::tool;
use crate::dxc;
use crate::front_ends::Spirv;
use crate::tools::{output, root};
use gisel::{Compiler, Module, Result};
use gisel_dxil::{BoundKind, Dxil, Reflection};
use gisel_spirv_reader::Options;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;
use tempfile::NamedTempFile;

/// The set whose two bindings stand in for Direct3D's root constants: the push constants and the draw constants.
pub const ROOT_SET: u32 = 7;

pub static DXIL: LazyLock<Dxil> = LazyLock::new(Dxil::new);
pub static VULKAN: LazyLock<gisel_spirv::Spirv> = LazyLock::new(gisel_spirv::Spirv::vulkan);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    Original,
    Vulkan,
    Dxil,
}

pub struct Stage {
    pub original: Spirv,
    pub module: Module,
    pub vulkan: Spirv,
    pub container: Vec<u8>,
    pub reflection: Reflection,
}

pub fn file(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

pub fn read(original: &[u8]) -> Result<Module> {
    gisel_spirv_reader::read(original, &gisel_shader::vocabulary(), &Options::new())
}

/// `module` as SPIR-V that the validator has accepted.
pub fn to_vulkan(module: &Module) -> Result<Spirv> {
    vulkan_by(Compiler::new(&*VULKAN), module)
}

fn vulkan_by(compiler: Compiler<gisel_spirv::Spirv>, module: &Module) -> Result<Spirv> {
    let words = gisel_spirv::compile(compiler, module)?;
    let bytes: Spirv = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let options = ["--target-env", "vulkan1.3", "--scalar-block-layout"];
    output(tool("conda/bin/spirv-val").args(options).arg(file(&bytes).path()));
    Ok(bytes)
}

/// The first entry point of `module` as a container that the validator has signed in the same way.
pub fn to_dxil(module: &Module, target: &Dxil) -> Result<(Vec<u8>, Reflection)> {
    dxil_by(Compiler::new(target), module)
}

fn dxil_by(compiler: Compiler<Dxil>, module: &Module) -> Result<(Vec<u8>, Reflection)> {
    let shader = gisel_dxil::compile(compiler, module)?.remove(0);
    let container = shader.to_container();
    assert!(dxc::sign(&container).unwrap_or_else(|messages| panic!("{messages}")) == container, "the checksums differ");
    Ok((container, shader.reflection().clone()))
}

impl Stage {
    pub fn new(original: Spirv) -> Result<Stage> {
        let module = read(&original)?;
        Stage::of(original, module)
    }

    /// `module` is meant to do what `original` does.
    pub fn of(original: Spirv, module: Module) -> Result<Stage> {
        Stage::compiled(original, module, false)
    }

    pub fn compiled(original: Spirv, module: Module, optimize: bool) -> Result<Stage> {
        let vulkan = vulkan_by(Compiler::new(&*VULKAN).optimize(optimize), &module)?;
        let (container, reflection) = dxil_by(Compiler::new(&*DXIL).optimize(optimize), &module)?;
        Ok(Stage { original, module, vulkan, container, reflection })
    }

    /// What Vulkan runs for `variant`, and the name of its entry point. `options` are those of the translator.
    pub fn runnable(&self, variant: Variant, options: &[String]) -> (NamedTempFile, &str) {
        match variant {
            Variant::Original => (file(&self.original), &self.reflection.entry),
            Variant::Vulkan => (file(&self.vulkan), &self.reflection.entry),
            Variant::Dxil => (self.translated(options), "main"),
        }
    }

    /// The translator knows of each register only what the reflection says.
    fn translated(&self, options: &[String]) -> NamedTempFile {
        let path = root().join("target/dxil-tools/dxil2spv/debug/dxil2spv");
        assert!(path.exists(), "{} is missing: run scripts/pipeline-tools", path.display());
        let places = self.reflection.resources.iter().map(|own| {
            let class = ['t', 'u', 'b', 's'][own.class as usize];
            let binding = own.binding.unwrap_or((own.kind == BoundKind::DrawConstants).into());
            format!("{class},{},{}={},{binding}", own.space, own.register, own.set.unwrap_or(ROOT_SET))
        });
        let translated = file(&[]);
        let container = file(&self.container);
        let mut command = Command::new(path);
        let finished =
            command.arg(container.path()).arg(translated.path()).args(places).args(options).output().unwrap();
        assert!(finished.status.success(), "{}", String::from_utf8_lossy(&finished.stderr));
        translated
    }
}

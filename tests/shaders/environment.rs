//! Compiling for Vulkan or OpenCL, validating, and running on that environment's driver.

use crate::cases::{self, Case, tool};
pub use crate::tools::for_each;
use crate::tools::{gisel, output};
use gisel::{Compiler, Module};
use gisel_spirv::Spirv;
use std::fs;
use std::process::Command;
use tempfile::NamedTempFile;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Environment {
    Vulkan,
    OpenCl,
}

/// A module that the validator has accepted.
pub struct Binary {
    environment: Environment,
    pub file: NamedTempFile,
}

impl Environment {
    pub fn target(self) -> Spirv {
        if self == Environment::Vulkan { Spirv::vulkan() } else { Spirv::opencl() }
    }

    pub fn name(self) -> &'static str {
        ["spirv-vulkan", "spirv-opencl"][self as usize]
    }

    /// The command that compiles `text`, and the file that holds it. LLVM IR has its own triple.
    pub fn command(self, text: &str) -> (Command, NamedTempFile) {
        let is_llvm = text.contains("target triple");
        let mut command = gisel();
        let input = NamedTempFile::with_suffix(if is_llvm { ".ll" } else { ".gmir" }).unwrap();
        fs::write(&input, text).unwrap();
        command.arg("compile").arg(input.path()).args((!is_llvm).then(|| format!("--target={}", self.name())));
        (command, input)
    }

    /// Compiles LLVM IR or gMIR with the command.
    #[track_caller]
    pub fn compile(self, text: &str, options: &[&str]) -> Binary {
        let (mut command, _input) = self.command(text);
        let file = NamedTempFile::new().unwrap();
        output(command.args(options).arg("-o").arg(file.path()));
        Binary { environment: self, file }.validated()
    }

    /// Compiles `module` with the library.
    #[track_caller]
    pub fn compile_module(self, module: &Module) -> Binary {
        let words =
            gisel_spirv::compile(Compiler::new(&self.target()), module).unwrap_or_else(|error| panic!("{error}"));
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap();
        Binary { environment: self, file }.validated()
    }
}

impl Binary {
    /// Vulkan 1.1 is the oldest that can load a shader, and each later version adds rules. The validator's OpenCL has
    /// none of the extensions for halves and 64-bit atomics, so a module with those only gets SPIR-V's own rules.
    #[track_caller]
    fn validated(self) -> Binary {
        let is_extended = |listing: String| ["Float16\n", "Int64Atomics\n"].iter().any(|name| listing.contains(name));
        let versions: &[&str] = match self.environment {
            Environment::Vulkan => &["vulkan1.1", "vulkan1.3"],
            Environment::OpenCl if is_extended(self.listing()) => &["spv1.0"],
            Environment::OpenCl => &["opencl2.2"],
        };
        for version in versions {
            output(tool("conda/bin/spirv-val").args(["--target-env", version]).arg(self.file.path()));
        }
        self
    }

    pub fn listing(&self) -> String {
        output(tool("conda/bin/spirv-dis").arg(self.file.path()))
    }

    /// The buffers that each of `cases` leaves.
    pub fn run(&self, cases: &[Case]) -> Vec<Vec<Vec<u32>>> {
        match self.environment {
            Environment::Vulkan => cases.iter().map(|case| case.run_vulkan(self.file.path())).collect(),
            Environment::OpenCl => cases::run_opencl(self.file.path(), cases),
        }
    }

    #[track_caller]
    pub fn check(&self, cases: &[Case]) {
        for (case, found) in cases.iter().zip(self.run(cases)) {
            case.check(&found);
        }
    }
}

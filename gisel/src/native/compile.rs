//! The native end of the pipeline: from selected functions to an [`Image`].

use super::allocate::Allocator;
use super::assembler;
use super::debug::{self, Registers};
use super::{Assembly, Code, Image, NativeTarget};
use crate::analysis::cfg::Cfg;
use crate::pipeline::{Compiled, Worker};
use crate::{Compiler, Function, Module, Program, Result, Stage, Tables};
use std::borrow::Cow;

/// One thread's memory for the native stages.
#[derive(Default)]
pub(crate) struct Workspace {
    allocator: Allocator,
    assembly: Assembly,
}

impl Workspace {
    /// Runs [`Stage::Allocate`].
    pub fn allocate(&mut self, function: &mut Function, tables: &Tables, cfg: &mut Cfg, optimize: bool) -> Result<()> {
        self.allocator.run(function, tables, cfg, optimize)
    }
}

impl<T: ?Sized> Compiler<'_, T> {
    /// Whether each function gets a section of its own, so that a linker can drop it. Only native targets have sections.
    pub fn function_sections(mut self, is_split: bool) -> Self {
        self.splitting.functions = is_split;
        self
    }

    /// The same for each variable and constant.
    pub fn data_sections(mut self, is_split: bool) -> Self {
        self.splitting.data = is_split;
        self
    }

    /// Whether debug information becomes DWARF, as it does at first. An image has its [lines](super::Sites::lines) either
    /// way, so a JIT that shows no code to a debugger can save that time.
    pub fn dwarf(mut self, is_written: bool) -> Self {
        self.writes_dwarf = is_written;
        self
    }
}

impl<T: NativeTarget + ?Sized> Compiler<'_, T> {
    /// Compiles `program` to machine code.
    pub fn compile<'m>(&self, program: &'m impl Program) -> Result<Image<'m>> {
        let (module, target) = (program.module(), self.target());
        let mut compiler = *self;
        compiler.discards_data = true;
        let compiled = compiler.each_function(
            program,
            Stage::Allocate,
            |Worker { function, signature, native, tables, .. }| {
                self.time("encode", || {
                    let assembly = &mut native.assembly;
                    target.accept(function)?;
                    assembly.features = tables.as_ref().map_or(0, |(_, tables)| tables.features);
                    assembly.keeps_lone_jumps = !self.optimize;
                    assembly.signature = signature.take();
                    assembly.start(function);
                    if let Err(error) = target.encode(module, function, assembly) {
                        // The encoder has the bits of the features, and the tables have their names.
                        tables.iter().try_for_each(|(_, tables)| tables.check_features(function))?;
                        return Err(error);
                    }
                    assembler::Encoded::new(target, module, assembly, function)
                })
            },
        )?;
        if compiled.dead.is_empty() {
            return self.link(module, compiled);
        }
        let mut rest = module.clone();
        rest.discard(&compiled.dead);
        let (mut image, changed) = self.link(&rest, compiled)?.detach();
        image.module = Cow::Owned(changed.unwrap_or(rest));
        Ok(image)
    }

    /// Lays out the functions of `module`, and describes them.
    fn link<'m>(&self, module: &'m Module, compiled: Compiled<assembler::Encoded>) -> Result<Image<'m>> {
        let (target, functions) = (self.target(), compiled.functions);
        let note = if module.protections.is_empty() { Vec::new() } else { target.property_note(module.protections)? };
        let (mut image, mut described) =
            self.time("lay out", || assembler::image(target, module, functions, &note, self.splitting))?;
        let has_dwarf = self.writes_dwarf && !(module.debug.units.is_empty() && described.is_empty());
        if let Some(format) = target.debug_format().filter(|_| has_dwarf) {
            self.time("dwarf", || image.add_dwarf(&mut described, format))
                .map_err(|error| error.at(module.debug.location))?;
        }
        for (id, description) in described {
            if let Some(placement) = &mut image.placements[id.index()] {
                placement.sites.get_or_insert_default().rows = description.rows;
            }
        }
        for id in compiled.inlined {
            image.placements[id.index()].iter_mut().for_each(|placement| placement.is_inlined = true);
        }
        Ok(image)
    }
}

/// The code of `function`, which has been encoded into `assembly`.
#[inline]
pub(super) fn finish<T: NativeTarget + ?Sized>(
    target: &T,
    module: &Module,
    assembly: &mut Assembly,
    function: &Function,
) -> Result<Box<Code>> {
    let mut code = Box::new(assembly.finish(function, target.format())?);
    if let Some((body, format)) = function.debug.as_ref().zip(target.debug_format()) {
        let registers = Registers { banks: &target.vocabulary().banks, format };
        let (size, steps) = (code.text.bytes.len() as u32, assembly.steps());
        code.debug = Some(debug::describe(module, function, body, steps, size, &assembly.slots, registers)?);
    }
    Ok(code)
}

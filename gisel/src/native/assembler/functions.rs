//! The layout of a module that has assembly. A function with statements stays in its code buffer until they have sizes.

use super::{Assembler, Inline};
use crate::native::compile::finish;
use crate::native::debug::Description;
use crate::native::object::{Wish, layout};
use crate::native::{Assembly, Code, Image, NativeTarget, Place, Splitting};
use crate::{Error, Function, Location, Module, Result, SymbolId};

/// A function that has been encoded.
pub enum Encoded {
    Finished(Box<Code>),
    Waiting(Box<(Assembly, Function)>),
}

impl Encoded {
    /// Finishes `function` unless it has statements. Then it takes `assembly` along, and leaves an empty one.
    #[inline]
    pub fn new<T: NativeTarget + ?Sized>(
        target: &T,
        module: &Module,
        assembly: &mut Assembly,
        function: &Function,
    ) -> Result<Encoded> {
        if assembly.statements.is_empty() {
            return Ok(Encoded::Finished(finish(target, module, assembly, function)?));
        }
        for statement in &mut assembly.statements {
            statement.location = function.origin(statement.location);
        }
        Ok(Encoded::Waiting(Box::new((std::mem::take(assembly), function.clone()))))
    }

    fn waiting(&self) -> Option<&Assembly> {
        if let Encoded::Waiting(waiting) = self { Some(&waiting.0) } else { None }
    }
}

/// Assembles what the module and its `functions` have of assembly, and lays out everything. Gives what the functions
/// have for a debugger too.
pub fn image<'m, T: NativeTarget + ?Sized>(
    target: &T,
    module: &'m Module,
    functions: Vec<(SymbolId, Encoded)>,
    note: &[u8],
    splitting: Splitting,
) -> Result<(Image<'m>, Vec<(SymbolId, Description)>)> {
    let format = target.format();
    let first_statement = functions.iter().find_map(|(_, own)| Some(own.waiting()?.statements[0].location));
    let Some(location) = module.assembly.first().map(|first| first.1).or(first_statement) else {
        let code = |(id, own)| if let Encoded::Finished(code) = own { Some((id, code)) } else { None };
        let mut functions: Vec<_> = functions.into_iter().filter_map(code).collect();
        let described = take_descriptions(&mut functions);
        return layout::image(module, format, functions, note, splitting, Vec::new())
            .map(|(image, _)| (image, described));
    };
    let mut assembler = Assembler::new(module, instruction_set(target, location)?, format);
    assembler.read_module()?;
    let mut statements = Vec::new();
    for (id, assembly) in functions.iter().filter_map(|(id, own)| Some((*id, own.waiting()?))) {
        let host = Wish::of_function(&module[id], splitting);
        for statement in &assembly.statements {
            statements.push(assembler.read_inline(id, &host, statement)?);
        }
    }
    assembler.relax()?;

    let (mut finished, mut offsets) = (Vec::new(), Vec::<(SymbolId, u32)>::new());
    for (id, encoded) in functions {
        let code = match encoded {
            Encoded::Finished(code) => code,
            Encoded::Waiting(mut waiting) => {
                let (assembly, function) = &mut *waiting;
                let blame = |error: Error| error.at(module[id].location).in_function(module[id].name());
                let extents = statements[offsets.len()..].iter().map(|&own| assembler.extent(own));
                assembly.size_statements(extents).map_err(blame)?;
                let code = finish(target, module, assembly, function).map_err(blame)?;
                offsets.extend(assembly.statement_offsets().map(|offset| (id, offset)));
                code
            }
        };
        finished.push((id, code));
    }
    let described = take_descriptions(&mut finished);
    let (mut image, rooms) = layout::image(module, format, finished, note, splitting, assembler.rooms())?;
    let place = |(statement, (id, offset)): (Inline, (SymbolId, u32))| {
        let entry = image.placement(id)?.place;
        Some((statement, Place { offset: entry.offset + u64::from(offset), ..entry }))
    };
    let places: Vec<_> = statements.into_iter().zip(offsets).filter_map(place).collect();
    assembler.link(&mut image, &rooms, places.into_iter())?;
    Ok((image, described))
}

fn take_descriptions(functions: &mut [(SymbolId, Box<Code>)]) -> Vec<(SymbolId, Description)> {
    functions.iter_mut().filter_map(|(id, code)| Some((*id, code.debug.take()?))).collect()
}

fn instruction_set<T: NativeTarget + ?Sized>(target: &T, at: Location) -> Result<&'static super::InstructionSet> {
    target.instruction_set().ok_or_else(|| Error::unsupported(format!("{} has no assembler", target.name())).at(at))
}

//! What the shader targets of gisel share: their opcodes, the description of resources and stages, and the passes
//! that take ordinary gMIR to what a GPU's logical model can hold.
//!
//! A resource is a global variable with a [`Storage`], and plain loads and stores reach it, so the same function runs
//! on any target.
//!
//! ```
//! use gisel::{Align, Builder, DataType, Function, Module, Type, emit};
//! use gisel_shader::opcodes::*;
//! use gisel_shader::{EntryPoint, Resource, ResourceKind, Storage};
//!
//! let mut module = Module::new();
//! let buffer = Storage::Resource(Resource::new(ResourceKind::Structured, 0, 0).writable());
//! let angles = buffer.declare(&mut module, "angles", DataType::array(Type::F32.into(), 0))?;
//!
//! let mut function = Function::new(&[], &[]);
//! let mut b = Builder::new(&mut function);
//! let address = emit!(b, ptr_add(address_of(angles), mul(thread_id(Type::I64, 0), 4)));
//! emit!(b, store(ftan(load(Type::F32, address, Align::ONE)), address, Align::ONE));
//! b.ret(&[]);
//! let main = EntryPoint::compute([64, 1, 1]).define(&mut module, "main", function)?;
//!
//! let prepared = gisel_shader::prepare(&module)?;
//! assert_eq!(gisel_shader::variables(prepared.function(main).unwrap()), [angles]);
//! # Ok::<(), gisel::Error>(())
//! ```

mod bindings;
mod calls;
mod coherence;
mod copies;
mod dependence;
mod flatten;
mod growth;
mod handover;
mod images;
mod inline;
mod interface;
mod layout;
pub mod opcodes;
mod pointers;
mod ports;
mod promote;
mod reduce;
mod structure;
mod sum;
mod wide;

#[doc(hidden)]
pub use bindings::unused_name;
#[doc(hidden)]
pub use calls::{callee, reachable};
#[doc(hidden)]
pub use copies::{expand_copies, is_native_update};
#[doc(hidden)]
pub use flatten::flatten;
pub use gisel::shader::{Builtin, Dimension, EntryPoint, Image, Port, Resource, ResourceKind, ShaderStage, Storage};
#[doc(hidden)]
pub use handover::Handover;
#[doc(hidden)]
pub use images::{Descriptor, ImageAccess, lanes_of};
pub use interface::entry_points;
#[doc(hidden)]
pub use ports::{Part, parts};
#[doc(hidden)]
pub use structure::{Loops, structure, take_tokens};
#[doc(hidden)]
pub use sum::Sum;
#[doc(hidden)]
pub use wide::is_wide;

use gisel::optimize::edit::each_body;
use gisel::{Definition, Error, Function, Module, Operand, Program, Result, Stage, SymbolId, Vocabulary};
use rustc_hash::FxHashSet;

/// The generic opcodes and the shader opcodes.
pub fn vocabulary() -> Vocabulary {
    Vocabulary::default().with_opcodes(opcodes::every())
}

/// The module with each entry point as one function that has no calls, no pointers and reducible control flow.
///
/// Memory is reached by [`opcodes::G_READ`] and its kin, and every variable that is no resource is a flat array of
/// scalars. Other functions lose their bodies. A function that has been through a later stage already stays as it is.
#[doc(hidden)]
pub fn prepare(program: &impl Program) -> Result<Module> {
    if let Some(&(_, location)) = program.module().assembly.first() {
        return Err(gisel::Error::unsupported("a shader cannot have assembly").at(location));
    }
    let entries: Vec<SymbolId> = entry_points(program.module())?.into_iter().map(|entry| entry.0).collect();
    let mut module = reachable(program, &entries)?;
    growth::check_inlining(&module, &entries)?;
    inline::replace_builtins(&mut module)?;
    let mut bindings = bindings::Bindings::new(&module);
    let mut bodies = Vec::new();
    for &id in &entries {
        let function = match module.function(id) {
            Some(function) if function.stage() != Stage::Read => Ok(function.clone()),
            _ => entry_point(&mut module, &mut bindings, id),
        };
        bodies.push(function.map_err(|error| error.at(module[id].location).in_function(module[id].name()))?);
    }
    for id in module.symbols().map(|(id, _)| id).collect::<Vec<_>>() {
        if let Definition::Function(_) = module[id].definition {
            module[id].definition = Definition::Imported;
            module[id].linkage = gisel::Linkage::External;
        }
    }
    let fresh = bodies.iter().filter(|function| function.stage() == Stage::Read);
    let mut plain: Vec<SymbolId> = fresh.flat_map(variables).collect();
    for (id, function) in entries.into_iter().zip(bodies) {
        module[id].definition = Definition::Function(Box::new(function));
    }
    bindings.finish(&mut module)?;
    plain.retain(|&id| matches!(Storage::of(&module[id]), Ok(Storage::Local | Storage::Private | Storage::Workgroup)));
    flatten(&mut module, &plain)?;
    each_body(&mut module, |module, function| interface::check_uses(module, function))?;
    Ok(module)
}

fn entry_point(module: &mut Module, bindings: &mut bindings::Bindings, id: SymbolId) -> Result<Function> {
    let entry = EntryPoint::of(&module[id])?;
    if entry.is_some_and(|entry| entry.stage == ShaderStage::Kernel) {
        return Err(Error::unsupported("this is an OpenCL kernel, and the target takes shaders"));
    }
    let mut function = inline::inline_all(module, id)?;
    if function.parameters().next().is_some() || !function.returns.is_empty() {
        let error = Error::unsupported("a shader's entry point has no parameters and no results");
        return Err(error.with_help("use resources, G_INPUT and G_OUTPUT"));
    }
    ports::copy_addressed(module, &mut function)?;
    promote::promote(module, &bindings.holders, &mut function)?;
    pointers::recover(module, bindings, &mut function)?;
    reduce::make_reducible(&mut function)?;
    structure::check_convergence(module, &function, entry.is_some_and(|entry| !entry.unknown_convergence))?;
    coherence::declare(module, &function);
    Ok(function)
}

/// Whether `module` is being compiled to DXIL, whatever triple it was written for.
fn is_for_direct3d(module: &Module) -> bool {
    module.triple.as_deref().is_some_and(|triple| triple.starts_with("dxil"))
}

/// The symbols that the instructions in the blocks of `function` name, in the order of their first use.
#[doc(hidden)]
pub fn variables(function: &Function) -> Vec<SymbolId> {
    let mut seen = FxHashSet::default();
    let operands = function.blocks().flat_map(|block| function.insts(block)).flat_map(|inst| function.operands(inst));
    let symbol = |operand: &Operand| if let Operand::Symbol(id) = *operand { Some(id) } else { None };
    operands.filter_map(symbol).filter(|&id| seen.insert(id)).collect()
}

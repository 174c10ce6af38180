//! What only the modules of shader targets contain: target extension types, the scopes of atomics, and the metadata
//! that describes cbuffers, stage interfaces, root signatures and kernels.
//!
//! Handles become pointers and tokens become `i32`s. What gMIR has no operand for becomes attributes of symbols.

mod entry;
mod ports;
mod root_signature;

pub(super) use entry::{EntryAttributes, describe_entry_point};
pub use root_signature::root_signatures;

use super::Translator;
use super::body::Body;
use super::metadata::{Metadata, Node};
use super::types::{Layout, Ty};
use gisel::dsl::{FieldKind, ImmediateKind};
use gisel::shader::{CbufferMember, HandleKind, HandleType, KernelHandle, Port, Storage};
use gisel::{Data, DataType, Error, Linkage, Location, Operand, Result, Symbol, SymbolId, Type};
use rustc_hash::FxHashMap;

/// LLVM's numbers for the address spaces that a Vulkan pipeline provides.
const INPUT_SPACE: u32 = 7;
const OUTPUT_SPACE: u32 = 8;
const PUSH_CONSTANT_SPACE: u32 = 13;

/// The kinds of attachment that describe a shader's interface or a kernel.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Attached {
    Decorations,
    Threads,
    ThreadsHint,
    VectorHint,
    WaveSize,
}

/// The attachments of those kinds, which are read together for each symbol.
pub(super) type Nodes = FxHashMap<(SymbolId, Attached), Node>;

/// A target extension type.
#[derive(Clone)]
pub struct Extension {
    pub name: String,
    /// The last of its type parameters.
    pub contents: Option<DataType>,
    pub numbers: Vec<u32>,
}

impl Extension {
    /// Padding is a struct that has a size and no fields. Every other extension type is a handle.
    pub fn ty<'m>(&self, layout: &Layout) -> Ty<'m> {
        match self.numbers[..] {
            [size] if self.name.ends_with(".Padding") => {
                Ty::Literal(Box::new(DataType { size: size.into(), ..DataType::structure([], true) }))
            }
            _ if layout.is_kernel
                && let Some(handle) = self.kernel_handle() =>
            {
                Ty::Value(Type::pointer(handle.address_space(), layout.pointer().bits()))
            }
            _ => Ty::Value(layout.pointer()),
        }
    }

    fn kernel_handle(&self) -> Option<KernelHandle> {
        match &*self.name {
            "spirv.Sampler" => Some(KernelHandle::Sampler),
            "spirv.Image" => KernelHandle::all().find(|own| own.operands().is_some_and(|own| own[..] == self.numbers)),
            _ => None,
        }
    }
}

/// `name` without the extension types that LLVM appends to an overloaded intrinsic.
pub(super) fn without_handle_types(name: &[u8]) -> &[u8] {
    let start = [&b".tspirv."[..], b".tdx."].into_iter().filter_map(|mark| memchr::memmem::find(name, mark)).min();
    &name[..start.unwrap_or(name.len())]
}

/// Gives `variable` its storage if a Vulkan pipeline provides it, and tells whether that is so.
pub(super) fn describe(variable: &mut Symbol, address_space: u32) -> bool {
    // The decorations, which are read later, give the real port.
    let port = Port::Location { index: 0, flat: false };
    let storage = match address_space {
        INPUT_SPACE => Storage::Input(port),
        OUTPUT_SPACE => Storage::Output(port),
        PUSH_CONSTANT_SPACE => Storage::Push,
        _ => return false,
    };
    storage.assign(variable);
    variable.shader_mut().has_hlsl_layout = storage == Storage::Push;
    variable.thread_local = false;
    true
}

impl Translator {
    /// Declares the intrinsic `name`, whose result type stands `at` a place. If that type is a `handle`, the intrinsic
    /// gets a symbol that describes it.
    pub fn declare_intrinsic(&mut self, name: &[u8], handle: Option<Extension>, at: Location) -> Result<()> {
        if name.starts_with(b"llvm.dx.load.input") || name.starts_with(b"llvm.dx.store.output") {
            let error = Error::unsupported("for the DXIL triple, clang 22 does not say which input or output this is");
            return Err(error.at(at).with_help("compile for Vulkan's triple, and then with `--target dxil`"));
        }
        let Some(Extension { name: kind, contents, numbers }) = handle else { return Ok(()) };
        if self.module.find(name).is_some() {
            return Ok(());
        }
        let id = self.module.define_data(name, Data::new(contents.unwrap_or_else(|| Type::I8.into()), Vec::new()))?;
        self.module[id].linkage = Linkage::Private;
        self.module[id].shader_mut().handle = Some(HandleType { kind: HandleKind::named(&kind), parameters: numbers });
        Ok(())
    }

    /// Keeps an attachment of the symbol `id` until all of them are known.
    pub fn attach(&mut self, id: SymbolId, kind: Attached, node: Node) -> Result<()> {
        self.shader_nodes.entry((id, kind)).or_insert(node);
        Ok(())
    }

    fn attached(&self, id: SymbolId, kind: Attached) -> Option<Node> {
        self.shader_nodes.get(&(id, kind)).copied()
    }

    /// Turns the attachments that describe shaders and kernels into attributes of symbols.
    pub(super) fn apply_shader_metadata(&mut self, metadata: &dyn Metadata) -> Result<()> {
        let is_dxil = self.module.triple.as_deref().is_some_and(|triple| triple.starts_with("dxil"));
        for id in self.module.symbols().map(|(id, _)| id).collect::<Vec<_>>() {
            self.describe_port(metadata, id)?;
            if let Some(mut entry) = self.module[id].shader().entry {
                self.describe_kernel(metadata, id, &mut entry)?;
                // clang writes no convergence tokens for this triple.
                entry.unknown_convergence = is_dxil;
                self.module[id].shader_mut().entry = Some(entry);
            }
        }
        ports::number_targets(&mut self.module);
        Ok(())
    }
}

/// Keeps the decorations of a variable.
pub fn decorations(translator: &mut Translator, metadata: &dyn Metadata, id: SymbolId, node: Node) -> Result<()> {
    if translator.header(id).is_some() {
        return Err(Error::unsupported("this metadata is not supported on a function").at(metadata.location(node)));
    }
    translator.attach(id, Attached::Decorations, node)
}

/// Each tuple has the variable that holds a cbuffer's handle, and then the members. One that the optimizer removed is
/// null.
pub fn cbuffers(translator: &mut Translator, metadata: &dyn Metadata, tuples: &[Node]) -> Result<()> {
    if !translator.layout.is_shader {
        return Ok(());
    }
    for &tuple in tuples {
        let operands = metadata.operands(tuple)?.into_iter();
        let symbols = operands.map(|operand| metadata.symbol(operand, translator)).collect::<Result<Vec<_>>>()?;
        let Some((&Some(holder), members)) = symbols.split_first() else { continue };
        for (index, &member) in members.iter().enumerate() {
            let Some(member) = member else { continue };
            let cbuffer = String::from_utf8_lossy(translator.module[holder].name()).into();
            translator.module[member].shader_mut().member = Some(CbufferMember { cbuffer, index });
        }
    }
    Ok(())
}

impl Body<'_> {
    /// Builds a shader's opcode `syncscope`, if there is one, ahead of an atomic instruction of the scope `name`.
    pub(super) fn shader_scope(&mut self, name: &[u8], at: Location) -> Result<()> {
        if !self.translator.layout.is_shader {
            return Ok(());
        }
        let Some(opcode) = self.opcode(b"syncscope") else { return Ok(()) };
        let Some((_, FieldKind::Immediate(ImmediateKind::Names(scopes)))) = opcode.declaration().operands.get(0) else {
            return Ok(());
        };
        let wanted = if name.is_empty() { b"system" } else { name };
        let Some(number) = scopes.iter().position(|scope| scope.as_bytes().eq_ignore_ascii_case(wanted)) else {
            let error = Error::unsupported(format!("the scope `{}` is not supported", name.escape_ascii()));
            let help = "the scopes are `singlethread`, `subgroup`, `workgroup` and `device`";
            return Err(error.at(at).with_help(help));
        };
        self.b.push(opcode, &[], &[Operand::Immediate(number as i64)]);
        Ok(())
    }
}

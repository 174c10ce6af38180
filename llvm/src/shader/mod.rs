//! What only the modules of shader targets contain: target extension types, convergence bundles, and the metadata
//! that describes cbuffers, stage interfaces, root signatures and kernels.
//!
//! Handles become pointers and tokens become `i32`s. What gMIR has no operand for becomes attributes of symbols.

mod entry;
mod ports;
mod root_signature;

pub use entry::{describe_entry_point, symbol_attribute};

use crate::LlvmModule;
use crate::body::Body;
use crate::globals::global_name;
use crate::metadata;
use crate::types::{self, Ty, Types};
use gisel::dsl::{FieldKind, ImmediateKind};
use gisel::shader::{CbufferMember, HandleKind, HandleType, Port, Storage};
use gisel::text::Scanner;
use gisel::{Data, DataType, Error, Linkage, Operand, Result, Symbol, SymbolId, Type};
use std::borrow::Cow;

/// LLVM's numbers for the address spaces that a Vulkan pipeline provides.
const INPUT_SPACE: u32 = 7;
const OUTPUT_SPACE: u32 = 8;
const PUSH_CONSTANT_SPACE: u32 = 13;

/// `target("name", types, numbers)`.
pub struct Extension {
    name: String,
    contents: Option<DataType>,
    numbers: Vec<u32>,
}

impl Types<'_> {
    /// Takes what follows the word `target`.
    pub fn extension(&self, s: &mut Scanner, depth: u32, deepest: &mut u32) -> Result<Extension> {
        s.expect(b'(')?;
        let name = String::from_utf8_lossy(&s.string()?).into_owned();
        let mut extension = Extension { name, contents: None, numbers: Vec::new() };
        while s.eat(b',') {
            if s.peek().is_ascii_digit() {
                extension.numbers.push(s.number()?);
            } else if !s.keyword("void") {
                extension.contents = Some(self.member(s, depth, deepest)?);
            }
        }
        s.expect(b')').map(|()| extension)
    }

    /// Padding is a struct that has a size and no fields. Every other extension type is a handle.
    pub fn extension_type(&self, extension: &Extension) -> Ty<'_> {
        match extension.numbers[..] {
            [size] if extension.name.ends_with(".Padding") => {
                Ty::Literal(Box::new(DataType { size: size.into(), ..DataType::structure([], true) }))
            }
            _ => Ty::Value(self.pointer(0)),
        }
    }
}

/// `name` without the extension types that LLVM appends to an overloaded intrinsic.
pub fn without_handle_types(name: &[u8]) -> &[u8] {
    let start = [&b".tspirv."[..], b".tdx."].into_iter().filter_map(|mark| memchr::memmem::find(name, mark)).min();
    &name[..start.unwrap_or(name.len())]
}

/// Gives `variable` its storage if a Vulkan pipeline provides it, and tells whether that is so.
pub fn describe(variable: &mut Symbol, address_space: u32) -> bool {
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

impl<'t> LlvmModule<'t> {
    /// Gives the intrinsic `name`, whose result type stands at `s`, a symbol that describes that type if it is a handle.
    pub(crate) fn declare_handle_type(&mut self, name: &[u8], mut s: Scanner) -> Result<()> {
        if name.starts_with(b"llvm.dx.load.input") || name.starts_with(b"llvm.dx.store.output") {
            let error = Error::unsupported("for the DXIL triple, clang 22 does not say which input or output this is");
            return Err(error.at(s.location()).with_help("compile for Vulkan's triple, and then with `--target dxil`"));
        }
        if !s.keyword("target") || self.module.find(name).is_some() {
            return Ok(());
        }
        let Extension { name: kind, contents, numbers } = self.types.extension(&mut s, 0, &mut 0)?;
        let id = self.module.define_data(name, Data::new(contents.unwrap_or_else(|| Type::I8.into()), Vec::new()))?;
        self.headers.push(None);
        self.module[id].linkage = Linkage::Private;
        self.module[id].shader_mut().handle = Some(HandleType { kind: HandleKind::named(&kind), parameters: numbers });
        Ok(())
    }

    /// Turns the metadata that describes shaders and kernels into attributes of symbols.
    pub(crate) fn read_shader_metadata(&mut self) -> Result<()> {
        for (name, _, list) in self.named_nodes()? {
            match &name[..] {
                b"hlsl.cbs" => self.operands(list)?.into_iter().try_for_each(|node| self.read_cbuffer(node))?,
                b"dx.rootsignatures" => {
                    self.operands(list)?.into_iter().try_for_each(|node| self.read_root_signature(node))?;
                }
                _ => {}
            }
        }
        let is_dxil = self.module.triple.as_deref().is_some_and(|triple| triple.starts_with("dxil"));
        for id in self.module.symbols().map(|(id, _)| id).collect::<Vec<_>>() {
            self.read_port(id)?;
            if let Some(mut entry) = self.module[id].shader().entry {
                self.read_kernel_attachments(id, &mut entry)?;
                // clang writes no convergence tokens for this triple.
                entry.unknown_convergence = is_dxil;
                self.module[id].shader_mut().entry = Some(entry);
            }
        }
        ports::number_targets(&mut self.module);
        Ok(())
    }

    /// The node that the function or the variable `id` has as its attachment `mark`, which starts with `!`.
    fn shader_attachment(&self, id: SymbolId, mark: &str) -> Option<Scanner<'t>> {
        let text = self.text.text();
        let range = match self.headers.get(id.index()) {
            Some(Some(header)) => header.result..header.body.start,
            _ => self.module[id].location.offset().map(|start| start..gisel::text::line_end(text, start))?,
        };
        // A quote is part of a name, a section or an initializer, all of which come before the attachments.
        let start = memchr::memrchr(b'"', &text[range.clone()]).map_or(range.start, |at| range.start + at);
        memchr::memmem::find(&text[start..range.end], mark.as_bytes()).map(|at| self.text.at(start + at + mark.len()))
    }

    /// The operands of `node`, which are integers.
    fn node_numbers(&self, node: Scanner<'t>) -> Result<Vec<i64>> {
        self.operands(node)?.into_iter().map(metadata::number).collect()
    }

    /// The first operand is the variable that holds the handle. A member that the optimizer removed is `null`.
    fn read_cbuffer(&mut self, node: Scanner<'t>) -> Result<()> {
        let names = self.operands(node)?.into_iter().map(pointee).collect::<Result<Vec<_>>>()?;
        let Some((Some(holder), members)) = names.split_first() else { return Ok(()) };
        for (index, name) in members.iter().enumerate() {
            if let Some(id) = name.as_ref().and_then(|name| self.module.find(name)) {
                let cbuffer = String::from_utf8_lossy(holder).into();
                self.module[id].shader_mut().member = Some(CbufferMember { cbuffer, index });
            }
        }
        Ok(())
    }
}

/// The name in the operand `ptr @name`, unless the operand is `null`.
fn pointee(mut s: Scanner<'_>) -> Result<Option<Cow<'_, [u8]>>> {
    if s.keyword("null") {
        return Ok(None);
    }
    s.expect_keyword("ptr")?;
    types::address_space(&mut s)?;
    global_name(&mut s).map(Some)
}

impl Body<'_, '_> {
    /// Builds the opcode that is named `syncscope`, if there is one, ahead of an atomic instruction of the scope `name`.
    pub fn shader_scope(&mut self, name: &[u8]) -> Result<()> {
        let Some(&opcode) = self.m.opcodes.get(&b"syncscope"[..]) else { return Ok(()) };
        let Some((_, FieldKind::Immediate(ImmediateKind::Names(scopes)))) = opcode.declaration().operands.get(0) else {
            return Ok(());
        };
        let wanted = if name.is_empty() { b"system" } else { name };
        let Some(number) = scopes.iter().position(|scope| scope.as_bytes().eq_ignore_ascii_case(wanted)) else {
            let error = Error::unsupported(format!("the scope `{}` is not supported", name.escape_ascii()));
            let help = "the scopes are `singlethread`, `subgroup`, `workgroup` and `device`";
            return Err(error.at(self.s.location()).with_help(help));
        };
        self.b.push(opcode, &[], &[Operand::Immediate(number as i64)]);
        Ok(())
    }

    /// Takes a `convergencectrl` bundle, if it is next, and builds the opcode of that name ahead of the call.
    pub fn convergence_bundle(&mut self) -> Result<()> {
        let mut s = self.s;
        if s.eat(b'[')
            && s.string().is_ok_and(|name| *name == *b"convergencectrl")
            && let Some(&opcode) = self.m.opcodes.get(&b"convergencectrl"[..])
        {
            self.s = s;
            self.s.expect(b'(')?;
            let token = self.typed()?;
            self.s.expect(b')')?;
            self.s.expect(b']')?;
            self.b.push(opcode, &[], &[token.into()]);
        }
        Ok(())
    }
}

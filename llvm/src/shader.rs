//! What only the modules of shader targets contain: target extension types, convergence bundles, and the metadata
//! that lists a cbuffer's members or gives a kernel's size.
//!
//! Handles become pointers and tokens become `i32`s. What gMIR has no operand for becomes attributes of symbols.

use crate::LlvmModule;
use crate::body::Body;
use crate::globals::global_name;
use crate::types::{self, Ty, Types};
use gisel::text::Scanner;
use gisel::*;
use rustc_hash::FxHashMap;

/// `target("name", types, numbers)`.
pub struct Extension {
    name: String,
    contents: Option<DataType>,
    numbers: Vec<u64>,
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
                Ty::Literal(Box::new(DataType { size, ..DataType::structure([], true) }))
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

/// The attribute that a function's symbol gets for LLVM's `"key"="value"`, if that describes a shader.
pub fn symbol_attribute(key: &[u8], value: &[u8]) -> Option<(&'static str, String)> {
    let value = String::from_utf8_lossy(value);
    match key {
        b"hlsl.shader" => Some(("stage", value.replace("pixel", "fragment"))),
        b"hlsl.numthreads" => Some(("threads", value.into())),
        b"hlsl.wavesize" => Some(("wave_size", value.into())),
        _ => None,
    }
}

/// SPIR-V's numbers of the built-in variables that gMIR has names for.
const BUILTINS: [(u32, &str); 6] = [
    (0, "position"),
    (15, "position"),
    (17, "front_facing"),
    (22, "depth"),
    (42, "vertex_index"),
    (43, "instance_index"),
];

/// Gives `variable` its storage if a Vulkan pipeline provides it, and tells whether that is so.
pub fn describe(variable: &mut Symbol, address_space: u32) -> bool {
    let storages = [(7, "input"), (8, "output"), (13, "push")];
    let Some((_, storage)) = storages.into_iter().find(|row| row.0 == address_space) else { return false };
    variable.set_attribute("storage", storage);
    variable.thread_local = false;
    true
}

impl<'t> LlvmModule<'t> {
    /// Gives the intrinsic `name`, whose result type stands at `s`, a symbol that describes that type if it is a handle.
    pub(crate) fn declare_handle_type(&mut self, name: &[u8], mut s: Scanner) -> Result<()> {
        if !s.keyword("target") || self.module.find(name).is_some() {
            return Ok(());
        }
        let Extension { name: kind, contents, numbers } = self.types.extension(&mut s, 0, &mut 0)?;
        let numbers: Vec<String> = numbers.iter().map(u64::to_string).collect();
        let id = self.module.define_data(name, Data::new(contents.unwrap_or_else(|| Type::I8.into()), Vec::new()))?;
        self.headers.push(None);
        self.module[id].linkage = Linkage::Private;
        self.module[id].set_attribute("handle", kind);
        self.module[id].set_attribute("parameters", numbers.join(","));
        Ok(())
    }

    /// Notes the cbuffer of each member that `!hlsl.cbs` lists, the place of each input and output, and the size that
    /// each kernel requires.
    pub(crate) fn read_shader_metadata(&mut self) -> Result<()> {
        let (text, mut nodes) = (self.text, FxHashMap::default());
        for at in gisel::text::line_starts(text.text()) {
            let mut s = text.at(at);
            if s.eat(b'!') {
                let name = s.word();
                if s.eat(b'=') {
                    s.keyword("distinct");
                    nodes.insert(name, s);
                }
            }
        }
        let node = |s: &mut Scanner<'t>| {
            let start = *s;
            s.expect(b'!')?;
            nodes.get(s.word()).copied().ok_or_else(|| start.error("this metadata is not defined"))
        };
        if let Some(&list) = nodes.get(&b"hlsl.cbs"[..]) {
            each_operand(list, |s| self.read_cbuffer(node(s)?))?;
        }
        for id in self.module.symbols().map(|(id, _)| id).collect::<Vec<_>>() {
            if matches!(self.module[id].attribute("storage"), Some("input" | "output")) {
                let start = self.module[id].location.offset().unwrap_or(0);
                let line = &text.text()[start..gisel::text::line_end(text.text(), start)];
                let mark = b"!spirv.Decorations";
                if let Some(at) = memchr::memmem::find(line, mark) {
                    each_operand(node(&mut text.at(start + at + mark.len()))?, |s| self.read_decoration(id, node(s)?))?;
                }
            }
            let Some(Some(header)) = self.headers.get(id.index()) else { continue };
            let mark = b"!reqd_work_group_size";
            if let Some(at) = memchr::memmem::find(&text.text()[header.result..header.body.start], mark) {
                let mut sizes = Vec::new();
                each_operand(node(&mut text.at(header.result + at + mark.len()))?, |s| {
                    self.types.value(s)?;
                    s.number::<u32>().map(|size| sizes.push(size.to_string()))
                })?;
                self.module[id].set_attribute("threads", sizes.join(","));
            }
        }
        Ok(())
    }

    /// One decoration of an input or an output, by SPIR-V's numbers.
    fn read_decoration(&mut self, id: SymbolId, node: Scanner<'t>) -> Result<()> {
        let mut numbers = Vec::new();
        each_operand(node, |s| self.types.value(s).and_then(|_| s.number::<u32>()).map(|number| numbers.push(number)))?;
        let (key, value) = match numbers[..] {
            [11, number] if let Some(row) = BUILTINS.iter().find(|row| row.0 == number) => ("builtin", row.1.into()),
            [14] => ("flat", "true".into()),
            [30, location] => ("location", location.to_string()),
            _ => {
                return Err(self.module[id]
                    .error(Error::unsupported, &format!("has the decoration {numbers:?}, which is not supported")));
            }
        };
        self.module[id].set_attribute(key, value);
        Ok(())
    }

    /// The first operand is the variable that holds the handle. A member that the optimizer removed is `null`.
    fn read_cbuffer(&mut self, node: Scanner<'t>) -> Result<()> {
        let mut names = Vec::new();
        each_operand(node, |s| {
            let present = !s.keyword("null") && (s.expect_keyword("ptr")?, types::address_space(s)?, true).2;
            names.push(present.then(|| global_name(s)).transpose()?);
            Ok(())
        })?;
        let Some((Some(holder), members)) = names.split_first() else { return Ok(()) };
        for (index, name) in members.iter().enumerate() {
            if let Some(id) = name.as_ref().and_then(|name| self.module.find(name)) {
                self.module[id].set_attribute("cbuffer", String::from_utf8_lossy(holder));
                self.module[id].set_attribute("member", index.to_string());
            }
        }
        Ok(())
    }
}

fn each_operand<'t>(mut s: Scanner<'t>, each: impl FnMut(&mut Scanner<'t>) -> Result<()>) -> Result<()> {
    s.expect(b'!').and_then(|()| s.expect(b'{')).and_then(|()| s.list(b'}', each))
}

impl Body<'_, '_> {
    /// Builds the opcode that is named `syncscope.NAME`, if there is one, ahead of an atomic instruction.
    pub fn shader_scope(&mut self, name: &[u8]) -> Result<()> {
        if let Some(&opcode) = self.m.opcodes.get(&[b"syncscope.", name].concat()[..]) {
            self.b.push(opcode, &[], &[]);
        }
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
            let token = (self.s.expect(b'(')?, self.typed()?, self.s.expect(b')')?, self.s.expect(b']')?).1;
            self.b.push(opcode, &[], &[token.into()]);
        }
        Ok(())
    }
}

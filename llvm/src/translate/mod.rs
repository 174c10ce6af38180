//! Builds gMIR from LLVM IR, whatever form the IR is written in.
//!
//! A parser calls the [`Translator`] with typed values, each with the location for its errors. It goes in this order:
//!
//! 1. the triple, the data layout, the comdats, the module's assembly and the module's flags;
//! 2. every symbol, with the header of each function, and then the blocks whose addresses are taken;
//! 3. the contents of variables and aliases, which may name any symbol;
//! 4. [`Translator::finish`], and then [`Translator::add_debug_info`] if the translator wants that.
//!
//! From then on the translator is only read, and any thread can build a function through a [`body::Body`].
//!
//! The parser keeps whatever names or numbers its form gives to types, values, blocks and groups of attributes. It also
//! keeps the metadata, of which the translator asks for the little that it needs through [`metadata::Metadata`].
//! Operations, attributes and kinds of metadata go by their names in LLVM's language reference.

pub mod attributes;
pub mod body;
pub mod comdat;
pub mod constant;
pub mod debug;
pub mod function;
mod history;
pub mod metadata;
pub mod nodes;
pub mod parameters;
pub mod settings;
pub mod shader;
pub mod special;
pub mod symbol;
pub mod tracking;
pub mod types;
pub mod variable;

use function::Header;
use gisel::{Liberties, Location, Module, Opcode, Result, SymbolId, Traits, Vocabulary};
use metadata::{Attachment, Metadata};
use rustc_hash::FxHashMap;
use types::Layout;

/// A module that is being built, and what its function bodies need to know of it.
#[derive(Default)]
pub struct Translator {
    module: Module,
    layout: Layout,
    /// The opcodes, by the names of the instructions and intrinsics that they stand for.
    opcodes: FxHashMap<&'static [u8], Opcode>,
    /// The header of each function, by symbol.
    headers: Vec<Option<Header>>,
    /// The symbols of the blocks whose addresses are taken, by function and by the block's name.
    labels: FxHashMap<SymbolId, FxHashMap<Vec<u8>, SymbolId>>,
    settings: settings::Settings,
    history: history::History,
    /// Whether the triple is that of x86-64, or there is none.
    is_x86: bool,
    /// The comdats of other kinds than `any`.
    selections: FxHashMap<Vec<u8>, comdat::Selection>,
    /// Attachments and lists take effect last, since they depend on how other symbols are defined.
    attachments: Vec<(SymbolId, Attachment)>,
    lists: Vec<special::List>,
    shader_nodes: shader::Nodes,
    debug: debug::State,
}

impl Translator {
    /// An empty module. The opcodes of `vocabulary` give the instructions and intrinsics their meaning.
    pub fn new(vocabulary: &Vocabulary) -> Translator {
        let names = |opcode: Opcode| opcode.llvm_names().iter().map(move |name| (name.as_bytes(), opcode));
        let opcodes = vocabulary.opcodes().flat_map(names).collect();
        let mut translator = Translator { opcodes, is_x86: true, ..Translator::default() };
        translator.module.has_unchecked_calls = true;
        translator
    }

    #[inline]
    pub fn module(&self) -> &Module {
        &self.module
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn set_triple(&mut self, triple: &[u8]) {
        self.layout.is_shader = triple.starts_with(b"spir") || triple.starts_with(b"dxil");
        let architecture = triple.split(|&byte| byte == b'-').next().unwrap_or_default();
        let is_physical = [&b"spirv32"[..], b"spirv64", b"spir64"].iter().any(|name| architecture.starts_with(name));
        self.layout.is_kernel = is_physical || architecture == b"spir" || triple == b"spirv-opencl";
        self.is_x86 = triple.is_empty() || triple.starts_with(b"x86_64") || triple.starts_with(b"amd64");
        self.module.triple = Some(String::from_utf8_lossy(triple).into_owned());
    }

    pub fn set_data_layout(&mut self, layout: &[u8], at: Location) -> Result<()> {
        self.layout.set(&String::from_utf8_lossy(layout), at)
    }

    /// Adds a line of module-level assembly.
    pub fn add_assembly(&mut self, line: &[u8], at: Location) {
        if !line.trim_ascii().is_empty() {
            self.module.assembly.push((body::assembly_text(line).into(), at));
        }
    }

    /// Completes the module.
    pub fn finish(&mut self, metadata: &dyn Metadata) -> Result<()> {
        for (id, attachment) in std::mem::take(&mut self.attachments) {
            attachment.apply(self, metadata, id)?;
        }
        self.module.complete_aliases();
        for list in std::mem::take(&mut self.lists) {
            self.apply_list(list)?;
        }
        self.apply_named_metadata(metadata)?;
        if self.layout.is_shader {
            return self.apply_shader_metadata(metadata);
        }
        self.module.liberties.set(Liberties::OWN_DEFINITIONS, !self.settings.has_interposition);
        self.trust_front_end();
        self.group_functions_by_heat();
        self.guard_comdat_sizes()
    }

    /// A compiler leaves it to the optimizer to find its tail calls, and to drop the `linkonce` definitions that it has not
    /// needed. IR that names no producer keeps the frames and the symbols that its author has written.
    fn trust_front_end(&mut self) {
        if self.module.producers.is_empty() {
            for id in self.module.symbols().map(|own| own.0).collect::<Vec<_>>() {
                self.module[id].traits -= Traits::DISCARDABLE;
            }
        } else {
            self.module.liberties |= Liberties::TAIL_CALLS;
        }
    }
}

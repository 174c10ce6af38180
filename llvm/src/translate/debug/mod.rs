//! Turns the metadata for debuggers into the module's [entries](gisel::debug::Info).
//!
//! Each node becomes its entry by itself, in the order of the table, so nothing recurses. Nodes that are of the wrong
//! kind for their place count as absent: debug information that LLVM would drop is no reason to refuse a program.

mod converter;
pub mod expression;
pub mod fields;
mod scopes;
mod types;

use super::Translator;
use super::metadata::{Metadata, Node};
use super::nodes::{NodeId, Nodes, Record};
use converter::Converter;
use fields::*;
use gisel::debug::EntryId;
use gisel::{BigUint, Location, Result, SymbolId, Type};
use rustc_hash::{FxHashMap, FxHashSet};

/// The one version of the metadata that there is. LLVM drops debug information that lacks it.
const METADATA_VERSION: i64 = 3;
/// How many typedefs and qualifiers are looked through for what a type is.
const MAX_ALIASES: usize = 64;

/// A constant in metadata.
#[derive(Clone, Copy)]
pub enum Literal {
    /// The bits of an integer or a float, and how many it has.
    Number(u128, u32),
    Address(SymbolId, i64),
    Unknown,
}

impl Literal {
    /// The number of the scalar type `ty` that has `bits`.
    pub fn of_bits(bits: &BigUint, ty: Type) -> Literal {
        u128::try_from(bits).map_or(Literal::Unknown, |bits| Literal::Number(bits, ty.bits()))
    }
}

/// The parser's side of debug information.
pub trait Source: Sync {
    fn nodes(&self) -> &Nodes<'_>;

    /// The position of `node` in the table.
    fn id(&self, node: Node) -> Option<NodeId>;

    /// What a node of the kind [`VALUE`](super::nodes::VALUE) holds, if that is a constant.
    fn literal(&self, value: Record, translator: &Translator) -> Literal;
}

/// What the module asks for, and then what its nodes have become.
#[derive(Default)]
pub(super) struct State {
    units: Vec<Node>,
    /// Where the first of those stands.
    location: Option<Location>,
    attached: Vec<(SymbolId, Node)>,
    /// The entry of each node. A lexical block that declares nothing has that of the scope around it.
    entries: Vec<Option<EntryId>>,
    /// The node of each entry that has one.
    owners: Vec<NodeId>,
    /// The subprogram of each function.
    pub subprograms: FxHashMap<SymbolId, NodeId>,
}

impl State {
    #[inline]
    pub fn entry(&self, node: Option<NodeId>) -> Option<EntryId> {
        *self.entries.get(node?.0 as usize)?
    }

    pub fn node(&self, entry: EntryId) -> Option<NodeId> {
        self.owners.get(entry.index()).copied()
    }
}

pub fn units(translator: &mut Translator, metadata: &dyn Metadata, units: &[Node]) -> Result<()> {
    translator.debug.location = translator.debug.location.or(units.first().map(|&unit| metadata.location(unit)));
    translator.debug.units.extend(units);
    Ok(())
}

pub fn attach(translator: &mut Translator, _: &dyn Metadata, id: SymbolId, node: Node) -> Result<()> {
    translator.debug.attached.push((id, node));
    Ok(())
}

impl Translator {
    /// Whether the parser should call [`Translator::add_debug_info`], once the module is finished.
    pub fn wants_debug_info(&self) -> bool {
        !self.debug.units.is_empty() && self.settings.debug_version == METADATA_VERSION && !self.layout.is_shader
    }

    pub fn add_debug_info(&mut self, source: &dyn Source) {
        let nodes = source.nodes();
        let is_emitted = |id: &NodeId| {
            nodes.of_kind(Some(*id), unit::CODE).is_some_and(|own| own.number(unit::emissionKind) != NO_DEBUG)
        };
        let units: Vec<NodeId> =
            self.debug.units.iter().filter_map(|&node| source.id(node)).filter(is_emitted).collect();
        if units.is_empty() {
            return;
        }
        let attached: Vec<_> =
            self.debug.attached.iter().filter_map(|&(id, node)| Some((id, source.id(node)?))).collect();
        let (mut info, entries, owners) = Converter::new(self, source, &units, &attached).run();
        let state = &mut self.debug;
        state.entries = entries;
        state.owners = owners;
        info.version = if self.settings.dwarf_version >= 5 { 5 } else { 4 };
        info.location = state.location.unwrap_or(Location::UNKNOWN);
        info.is_dwarf64 = self.settings.is_dwarf64;
        let mut listed = FxHashSet::default();
        info.units = units.into_iter().filter(|&id| listed.insert(id)).filter_map(|id| state.entry(Some(id))).collect();
        let is_described = |&(_, node): &(SymbolId, NodeId)| {
            let unit = nodes.of_kind(Some(node), subprogram::CODE).and_then(|own| own.node(subprogram::unit));
            unit.is_some_and(|unit| listed.contains(&unit))
        };
        state.subprograms = attached.into_iter().filter(is_described).collect();
        self.module.debug = info;
    }

    /// The constant that `node` is.
    pub(super) fn literal(&self, source: &dyn Source, node: Option<NodeId>) -> Literal {
        let value = source.nodes().of_kind(node, super::nodes::VALUE);
        value.map_or(Literal::Unknown, |value| source.literal(value, self))
    }

    /// The size or the offset in the `field` of the type `record`.
    pub(super) fn measure(&self, source: &dyn Source, record: Record, field: usize) -> u64 {
        let mark = if record.code == composite::CODE { COMPOSITE_SIZE_IS_NODE } else { SIZE_IS_NODE };
        if record.number(0) & mark == 0 {
            return record.number(field);
        }
        if let Literal::Number(bits, _) = self.literal(source, record.node(field)) { bits as u64 } else { 0 }
    }

    /// The size in bits of the type `node`, if that is known.
    pub(super) fn size_of(&self, source: &dyn Source, node: Option<NodeId>) -> Option<u64> {
        let size =
            |ty: Record| self.measure(source, ty, if ty.code == basic::CODE { basic::size } else { derived::size });
        bases(source.nodes(), node).map(size).find(|&size| size != 0)
    }
}

/// The type `node`, and those that it is based on.
fn bases<'a>(nodes: &'a Nodes, node: Option<NodeId>) -> impl Iterator<Item = Record<'a>> {
    let ty = |node: Option<NodeId>| {
        nodes.record(node?).filter(|own| [basic::CODE, derived::CODE, composite::CODE].contains(&own.code))
    };
    let base = move |own: &Record| ty(own.node(derived::baseType).filter(|_| own.code != basic::CODE));
    std::iter::successors(ty(node), base).take(MAX_ALIASES)
}

//! Metadata as a table of nodes, each with the code and the fields that bitcode has for it.
//!
//! Bitcode keeps all its metadata here. Text only fills such a table for a module that has debug information.

use gisel::Location;
use std::borrow::Cow;

/// The kinds of node that are no debug information, by their codes in bitcode.
pub const STRING: u32 = 1;
/// A constant or a local value. Its fields have a meaning only to the parser.
pub const VALUE: u32 = 2;
pub const TUPLE: u32 = 3;
pub const DISTINCT_TUPLE: u32 = 5;

/// The position of a node in [`Nodes`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

/// How the nodes of one function refer to others. In bitcode, each function numbers its own after those of the module.
#[derive(Clone, Copy, Default)]
pub struct Numbering {
    /// The number of the function's first node, and how much further on that is in the table.
    pub first: u32,
    pub shift: u32,
}

impl Numbering {
    /// The node that has `number`.
    #[inline]
    pub fn node(self, number: u64) -> NodeId {
        let number = number.try_into().unwrap_or(u32::MAX);
        NodeId(if number < self.first { number } else { number.saturating_add(self.shift) })
    }

    /// The node that a `field` names, which is 0 for none and otherwise one more than its number.
    #[inline]
    pub fn optional(self, field: u64) -> Option<NodeId> {
        field.checked_sub(1).map(|number| self.node(number))
    }
}

#[derive(Clone, Copy)]
struct Stored {
    code: u32,
    /// The range of its fields. A string has its index among the strings here.
    start: u32,
    end: u32,
    numbering: Numbering,
    at: Location,
}

#[derive(Default)]
pub struct Nodes<'t> {
    nodes: Vec<Stored>,
    fields: Vec<u64>,
    /// How many of the fields belong to nodes already.
    used: u32,
    strings: Vec<Cow<'t, [u8]>>,
}

/// A node that is no string.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub code: u32,
    pub fields: &'a [u64],
    pub numbering: Numbering,
}

impl<'a> Record<'a> {
    /// The field at `index`. Older releases have fewer, and the rest are then zeros.
    #[inline]
    pub fn number(&self, index: usize) -> u64 {
        self.fields.get(index).copied().unwrap_or(0)
    }

    /// The node that the field at `index` names.
    #[inline]
    pub fn node(&self, index: usize) -> Option<NodeId> {
        self.numbering.optional(self.number(index))
    }

    /// The operands, if this is a tuple.
    pub fn operands(self) -> Option<impl Iterator<Item = Option<NodeId>> + Clone + use<'a>> {
        let operands = self.fields.iter().map(move |&field| self.numbering.optional(field));
        matches!(self.code, TUPLE | DISTINCT_TUPLE).then_some(operands)
    }
}

impl<'t> Nodes<'t> {
    #[inline]
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Adds a field to the next node.
    #[inline]
    pub fn add_field(&mut self, field: u64) {
        self.fields.push(field);
    }

    /// Adds a node with the fields that have been added since the last.
    #[inline]
    pub fn add(&mut self, code: u32, numbering: Numbering, at: Location) -> NodeId {
        let end = self.fields.len().try_into().unwrap_or(u32::MAX);
        let start = std::mem::replace(&mut self.used, end);
        self.push(Stored { code, start, end, numbering, at })
    }

    /// Makes room for `count` nodes, each of which is defined later.
    pub fn with_places(count: usize) -> Nodes<'t> {
        let empty = Stored { code: 0, start: 0, end: 0, numbering: Numbering::default(), at: Location::UNKNOWN };
        Nodes { nodes: vec![empty; count], ..Nodes::default() }
    }

    /// Moves the last node to the place `id`.
    pub fn move_last(&mut self, id: NodeId) {
        if let Some(last) = self.nodes.pop() {
            self.nodes[id.0 as usize] = last;
        }
    }

    pub fn add_string(&mut self, string: Cow<'t, [u8]>, at: Location) -> NodeId {
        let start = self.strings.len() as u32;
        self.strings.push(string);
        self.push(Stored { code: STRING, start, end: 0, numbering: Numbering::default(), at })
    }

    #[inline]
    fn push(&mut self, node: Stored) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn location(&self, id: NodeId) -> Option<Location> {
        self.nodes.get(id.0 as usize).map(|node| node.at)
    }

    #[inline]
    pub fn record(&self, id: NodeId) -> Option<Record<'_>> {
        let &Stored { code, start, end, numbering, .. } =
            self.nodes.get(id.0 as usize).filter(|own| own.code != STRING)?;
        Some(Record { code, fields: &self.fields[start as usize..end as usize], numbering })
    }

    /// The nodes that are no strings.
    pub fn records(&self) -> impl Iterator<Item = (NodeId, Record<'_>)> {
        (0..self.nodes.len() as u32).map(NodeId).filter_map(|id| Some((id, self.record(id)?)))
    }

    /// The node `id`, if there is one and it has `code`.
    #[inline]
    pub fn of_kind(&self, id: Option<NodeId>, code: u32) -> Option<Record<'_>> {
        self.record(id?).filter(|record| record.code == code)
    }

    /// The operands of `tuple`. Anything else has none.
    pub fn slots(&self, tuple: Option<NodeId>) -> impl Iterator<Item = Option<NodeId>> {
        tuple.and_then(|id| self.record(id)?.operands()).into_iter().flatten()
    }

    /// Those of them that are not null.
    pub fn members(&self, tuple: Option<NodeId>) -> impl Iterator<Item = NodeId> {
        self.slots(tuple).flatten()
    }

    #[inline]
    pub fn string(&self, id: NodeId) -> Option<&[u8]> {
        let node = self.nodes.get(id.0 as usize).filter(|node| node.code == STRING)?;
        self.strings.get(node.start as usize).map(|string| &**string)
    }
}

/// The number that is written with its sign in the lowest bit. A negative zero is the least number.
#[inline]
pub fn signed(operand: u64) -> i64 {
    match (operand >> 1) as i64 {
        magnitude if operand & 1 == 0 => magnitude,
        0 => i64::MIN,
        magnitude => -magnitude,
    }
}

/// The operand that [`signed`] makes `number` of.
pub fn from_signed(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}

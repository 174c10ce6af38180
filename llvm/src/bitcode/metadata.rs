//! Blocks of metadata, and the translator's view of them. A [`Node`] is a position in the table of nodes.

use super::Definitions;
use super::codes::{block, metadata as code};
use super::constants::Constant;
use super::outline::Outline;
use super::stream::{Bits, Block, Entry, damaged, part, text};
use crate::translate::Translator;
use crate::translate::debug::{Literal, Source};
use crate::translate::metadata::{Attachment, Metadata, NamedNode, Node, NodeKind};
use crate::translate::nodes::{self, NodeId, Nodes, Numbering, Record};
use gisel::{Error, Location, Result, SymbolId, Type};
use rustc_hash::FxHashMap;

const NULL: Node = Node(u32::MAX);

/// The metadata of the module and of all its functions.
#[derive(Default)]
pub struct Table<'t> {
    pub nodes: Nodes<'t>,
    /// The offset of the module's block, which stands for the place of a node that is not there.
    start: usize,
    /// The numbering of the module's own nodes.
    numbering: Numbering,
    named: Vec<(Vec<u8>, Vec<u64>, Location)>,
    /// The tuples of the named metadata.
    named_tuples: Vec<NodeId>,
    /// The names of the kinds of attachment.
    kinds: FxHashMap<u64, Vec<u8>>,
    /// The kinds and the nodes that are attached to variables and declarations, by the number of the symbol.
    pub attached: FxHashMap<u64, (Vec<u64>, Location)>,
}

impl<'t> Table<'t> {
    pub fn read(outline: &Outline<'t>) -> Result<Table<'t>> {
        let mut table = Table::default();
        outline.each_record(block::METADATA_KINDS, |record| {
            table.kinds.insert(record.get(0), text(record.operands.get(1..).unwrap_or_default()));
            Ok(())
        })?;
        for span in outline.spans_of(block::METADATA) {
            table.start = span.start;
            table.add_block(outline.bytes, outline.open(span), Numbering::default())?;
        }
        table.numbering.first = table.nodes.len() as u32;
        for (_, operands, at) in &table.named {
            for number in operands {
                table.nodes.add_field(number.saturating_add(1));
            }
            table.named_tuples.push(table.nodes.add(nodes::TUPLE, Numbering::default(), *at));
        }
        Ok(table)
    }

    /// The numbering of the function whose nodes are added next.
    pub fn next_numbering(&self) -> Numbering {
        Numbering { shift: self.nodes.len() as u32 - self.numbering.first, ..self.numbering }
    }

    pub fn add_block(&mut self, bytes: &'t [u8], mut block: Block, numbering: Numbering) -> Result<()> {
        let mut operands = Vec::new();
        let mut name = Vec::new();
        loop {
            let code = match block.start_entry()? {
                Entry::End => return Ok(()),
                Entry::Block(_) => continue,
                Entry::Record(code) => code,
            };
            let at = block.location();
            match code {
                code::KIND | code::INDEX | code::INDEX_OFFSET => block.operands(drop)?,
                code::NAME | code::NAMED_NODE | code::STRINGS | code::SYMBOL_ATTACHMENTS | nodes::STRING => {
                    operands.clear();
                    block.operands(|operand| operands.push(operand))?;
                    match (code, &operands[..]) {
                        (code::NAME, _) => name = text(&operands),
                        (code::NAMED_NODE, _) => self.named.push((std::mem::take(&mut name), operands.clone(), at)),
                        (code::SYMBOL_ATTACHMENTS, [symbol, pairs @ ..]) => {
                            self.attached.insert(*symbol, (pairs.into(), at));
                        }
                        _ => {
                            self.add_strings(bytes, &operands, at).ok_or_else(|| damaged("these are no strings", at))?
                        }
                    }
                }
                _ => {
                    block.operands(|field| self.nodes.add_field(field))?;
                    self.nodes.add(code, numbering, at);
                }
            }
        }
    }

    /// The blob has the lengths of all the strings, and from an offset on their bytes.
    fn add_strings(&mut self, bytes: &'t [u8], operands: &[u64], at: Location) -> Option<()> {
        let &[count, offset, start, length] = operands else { return None };
        let (lengths, mut rest) = part(bytes, start, length)?.split_at_checked(offset as usize)?;
        let mut bits = Bits::new(lengths, 0);
        for _ in 0..Some(count).filter(|&count| count <= 2 * offset)? {
            self.nodes.add_string(rest.split_off(..bits.variable(6) as usize)?.into(), at);
        }
        Some(())
    }

    /// The name of a kind of attachment.
    #[inline]
    pub fn kind_name(&self, kind: u64, at: Location) -> Result<&[u8]> {
        self.kinds.get(&kind).map(Vec::as_slice).ok_or_else(|| damaged("there is no such kind of metadata", at))
    }

    /// Those of a symbol's `pairs` of kinds and nodes that ask for something.
    pub fn attachments(&self, pairs: &[u64], numbering: Numbering, at: Location) -> Result<Vec<Attachment>> {
        let attachment =
            |&[kind, node]: &[u64; 2]| Attachment::new(self.kind_name(kind, at)?, Node(numbering.node(node).0), at);
        pairs.as_chunks().0.iter().filter_map(|pair| attachment(pair).transpose()).collect()
    }
}

impl Definitions<'_> {
    /// The constant that `node` is.
    fn constant(&self, node: Node) -> Result<Constant<'_>> {
        let value = self.metadata.nodes.record(NodeId(node.0)).filter(|record| record.code == nodes::VALUE);
        let constant = value.and_then(|value| self.constants.get(value.number(1) as usize));
        constant.ok_or_else(|| self.expected(node, "a constant"))
    }

    /// The type and the low bits of a number.
    fn number(&self, node: Node) -> Option<(Type, u64)> {
        let constant = self.constant(node).ok()?;
        let ty = self.types.value(constant.ty, constant.at).ok()?;
        Some((ty, constant.bits(ty)?.iter_u64_digits().next().unwrap_or(0)))
    }
}

impl Metadata for Definitions<'_> {
    fn named_nodes(&self) -> Result<Vec<NamedNode>> {
        let all = self.metadata.named.iter().zip(&self.metadata.named_tuples);
        Ok(all.map(|((name, _, at), tuple)| NamedNode { name: name.clone(), at: *at, tuple: Node(tuple.0) }).collect())
    }

    fn kind(&self, node: Node) -> NodeKind {
        match self.metadata.nodes.record(NodeId(node.0)) {
            None if self.metadata.nodes.string(NodeId(node.0)).is_some() => NodeKind::String,
            None => NodeKind::Null,
            Some(record) if record.code != nodes::VALUE => NodeKind::Tuple,
            Some(_) if matches!(self.number(node), Some((Type::F32, _))) => NodeKind::Float,
            Some(_) => NodeKind::Constant,
        }
    }

    fn operands(&self, tuple: Node) -> Result<Vec<Node>> {
        let operands = self.metadata.nodes.record(NodeId(tuple.0)).and_then(|record| record.operands());
        let operands = operands.ok_or_else(|| self.expected(tuple, "a tuple"))?;
        Ok(operands.map(|operand| operand.map_or(NULL, |id| Node(id.0))).collect())
    }

    fn string(&self, node: Node) -> Result<Vec<u8>> {
        self.metadata.nodes.string(NodeId(node.0)).map(Vec::from).ok_or_else(|| self.expected(node, "a string"))
    }

    fn integer(&self, node: Node) -> Result<i64> {
        match self.number(node) {
            Some((Type::I1, bit)) => Ok(bit as i64),
            Some((ty, bits)) if ty.is_int() => {
                let unused = u64::BITS.saturating_sub(ty.bits());
                Ok((bits as i64) << unused >> unused)
            }
            _ => Err(self.expected(node, "an integer")),
        }
    }

    fn float(&self, node: Node) -> Result<f32> {
        let Some((Type::F32, bits)) = self.number(node) else { return Err(self.expected(node, "a float")) };
        Ok(f32::from_bits(bits as u32))
    }

    fn ty(&self, node: Node, translator: &Translator) -> Result<Type> {
        self.scope(translator).value_type_of(self.constant(node)?)
    }

    fn symbol(&self, node: Node, translator: &Translator) -> Result<Option<SymbolId>> {
        if self.kind(node) == NodeKind::Null {
            return Ok(None);
        }
        Ok(self.scope(translator).sum(self.constant(node)?)?.symbol())
    }

    fn location(&self, node: Node) -> Location {
        self.metadata.nodes.location(NodeId(node.0)).unwrap_or(Location::at(self.metadata.start))
    }

    fn shown(&self, node: Node) -> Vec<u8> {
        self.string(node).or_else(|_| self.integer(node).map(|number| number.to_string().into())).unwrap_or_default()
    }

    fn expected(&self, node: Node, what: &str) -> Error {
        Error::invalid(format!("expected {what} in this metadata")).at(self.location(node))
    }
}

impl Source for Definitions<'_> {
    fn nodes(&self) -> &Nodes<'_> {
        &self.metadata.nodes
    }

    fn id(&self, node: Node) -> Option<NodeId> {
        Some(NodeId(node.0))
    }

    fn literal(&self, value: Record, translator: &Translator) -> Literal {
        self.constants.get(value.number(1) as usize).map_or(Literal::Unknown, |own| self.scope(translator).literal(own))
    }
}

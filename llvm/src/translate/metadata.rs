//! The translator's view of metadata, and what the attachments of symbols and instructions ask for.
//!
//! Nearly all metadata is for the optimizer or the debugger. A parser therefore decodes a node only when it is asked
//! to.

use super::Translator;
use crate::table::{KINDS, NAMED};
use gisel::{Error, Location, Result, SymbolId, Type};

/// How many times heavier than the other one side of a branch must be, to be the expected one.
const LOPSIDED: u64 = 20;

/// A node of metadata or an operand of one. Its number has a meaning only to the parser that made it.
#[derive(Clone, Copy)]
pub struct Node(pub u32);

#[derive(Clone, Copy, PartialEq)]
pub enum NodeKind {
    Null,
    String,
    Tuple,
    Float,
    /// Any other constant.
    Constant,
}

pub struct NamedNode {
    pub name: Vec<u8>,
    pub at: Location,
    pub tuple: Node,
}

/// The metadata of a module. Asking a node for what it does not hold is an error that names its place.
pub trait Metadata {
    fn named_nodes(&self) -> Result<Vec<NamedNode>>;

    fn kind(&self, node: Node) -> NodeKind;

    fn operands(&self, tuple: Node) -> Result<Vec<Node>>;

    fn string(&self, node: Node) -> Result<Vec<u8>>;

    fn integer(&self, node: Node) -> Result<i64>;

    fn float(&self, node: Node) -> Result<f32>;

    /// The type of a constant.
    fn ty(&self, node: Node, translator: &Translator) -> Result<Type>;

    /// The symbol that a constant address is counted from. A null node has none.
    fn symbol(&self, node: Node, translator: &Translator) -> Result<Option<SymbolId>>;

    fn location(&self, node: Node) -> Location;

    /// The last operand of a tuple, as an error shows it.
    fn shown(&self, node: Node) -> Vec<u8>;

    /// The error that `node` should have been `what`.
    fn expected(&self, node: Node, what: &str) -> Error;

    /// Operand `index` of `tuple`, which is `what`.
    fn operand(&self, tuple: Node, index: usize, what: &str) -> Result<Node> {
        self.operands(tuple)?.get(index).copied().ok_or_else(|| self.expected(tuple, what))
    }

    /// The operands of a tuple of integers.
    fn integers(&self, tuple: Node) -> Result<Vec<i64>> {
        self.operands(tuple)?.into_iter().map(|operand| self.integer(operand)).collect()
    }
}

/// What an attachment does to its symbol, given its node.
pub type Effect = fn(&mut Translator, &dyn Metadata, SymbolId, Node) -> Result<()>;

/// What named metadata does, given its operands.
pub type NamedEffect = fn(&mut Translator, &dyn Metadata, &[Node]) -> Result<()>;

/// An attachment of a symbol that asks for something.
pub struct Attachment {
    effect: Effect,
    node: Node,
}

impl Attachment {
    /// The attachment of `node` under the name `kind`, unless that kind is harmless.
    pub fn new(kind: &[u8], node: Node, at: Location) -> Result<Option<Attachment>> {
        Ok(KINDS.effect_if_known(kind, at)?.map(|effect| Attachment { effect, node }))
    }

    pub(super) fn apply(self, translator: &mut Translator, metadata: &dyn Metadata, id: SymbolId) -> Result<()> {
        (self.effect)(translator, metadata, id, self.node)
    }
}

/// Refuses an attachment of an instruction if its `kind` asks for something that an instruction cannot have.
#[inline]
pub fn check_instruction_attachment(kind: &[u8], at: Location) -> Result<()> {
    if KINDS.effect_if_known(kind, at)?.is_some() && kind != b"dbg" {
        let message = format!("the metadata `{}` is not supported on an instruction", kind.escape_ascii());
        return Err(Error::unsupported(message).at(at));
    }
    Ok(())
}

/// What the `prof` attachment of a branch expects of its condition, if the weights are lopsided.
pub(super) fn expectation(metadata: &dyn Metadata, profile: Node) -> Option<bool> {
    let ([kind, yes, no] | [kind, _, yes, no]) = *metadata.operands(profile).ok()? else { return None };
    let weight = |operand| metadata.integer(operand).ok().map(|weight| u64::from(weight as u32));
    let yes = weight(yes)?;
    let no = weight(no)?;
    let are_weights = metadata.string(kind).is_ok_and(|kind| kind == b"branch_weights");
    (are_weights && yes.max(no) > LOPSIDED * yes.min(no)).then_some(yes > no)
}

impl Translator {
    pub(super) fn apply_named_metadata(&mut self, metadata: &dyn Metadata) -> Result<()> {
        for NamedNode { name, at, tuple } in metadata.named_nodes()? {
            if let Some(effect) = NAMED.effect_if_known(&name, at)? {
                effect(self, metadata, &metadata.operands(tuple)?)?;
            }
        }
        Ok(())
    }
}

pub fn associated(translator: &mut Translator, metadata: &dyn Metadata, id: SymbolId, node: Node) -> Result<()> {
    let other = metadata.operand(node, 0, "a symbol")?;
    translator.module[id].associated = metadata.symbol(other, translator)?;
    Ok(())
}

pub fn exclude(translator: &mut Translator, _: &dyn Metadata, id: SymbolId, _: Node) -> Result<()> {
    translator.module[id].excluded = true;
    Ok(())
}

/// The node holds a signature and the hash of the function's type, which indirect calls check.
pub fn func_sanitize(translator: &mut Translator, metadata: &dyn Metadata, id: SymbolId, node: Node) -> Result<()> {
    let bytes = metadata.integers(node)?.into_iter().flat_map(|word| (word as u32).to_le_bytes());
    if let Some(header) = translator.header_mut(id) {
        header.attributes.rare_mut().options.prefix = bytes.collect();
    }
    Ok(())
}

pub fn section_prefix(translator: &mut Translator, metadata: &dyn Metadata, id: SymbolId, node: Node) -> Result<()> {
    let prefix = metadata.string(metadata.operand(node, 1, "a prefix")?)?;
    if let Some(header) = translator.header_mut(id) {
        header.section_prefix = Some(prefix.into());
    }
    Ok(())
}

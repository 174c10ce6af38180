//! Metadata, which is read when the translator asks for it. A [`Node`] is the offset at which a node or its name
//! stands.

use super::tokens::{skip, skip_item};
use super::{Definitions, Scope, literal};
use crate::translate::Translator;
use crate::translate::metadata::{Attachment, Metadata, NamedNode, Node, NodeKind, check_instruction_attachment};
use gisel::text::Scanner;
use gisel::{Error, Location, Result, SymbolId, Type};

/// Where the definitions of metadata start.
#[derive(Default)]
pub struct Index {
    /// By number, with the offset of each.
    pub numbered: Vec<(u32, u32)>,
    pub named: Vec<usize>,
}

impl Index {
    /// The position of the node with `number`. LLVM counts them from 0, so that is usually the number itself.
    #[inline]
    pub fn position(&self, number: u32) -> Option<usize> {
        let is_dense = self.numbered.get(number as usize).is_some_and(|own| own.0 == number);
        if is_dense { Some(number as usize) } else { self.numbered.binary_search_by_key(&number, |own| own.0).ok() }
    }
}

/// The node that is next.
fn node_at(s: &Scanner) -> Node {
    Node(s.offset() as u32)
}

/// The number in `!7`, if that is next.
#[inline]
pub fn node_number(mut s: Scanner) -> Option<u32> {
    if s.eat(b'!') { s.small_number()?.try_into().ok() } else { None }
}

/// Moves past a node, or the name of one.
#[inline]
pub fn skip_node(s: &mut Scanner) -> Result<()> {
    s.expect(b'!')?;
    if s.small_number().is_some() {
        return Ok(());
    }
    if s.peek().is_ascii_alphabetic() {
        s.word();
    }
    skip(s)
}

/// Whether an attachment is next, and not the definition of a node.
pub fn is_attachment(mut s: Scanner) -> bool {
    s.peek() == b'!' && !(s.name(b'!').is_ok() && s.peek() == b'=')
}

/// Takes an attachment of a symbol, such as `!associated !7`.
pub fn symbol_attachment(s: &mut Scanner) -> Result<Option<Attachment>> {
    let at = s.location();
    let kind = s.name(b'!')?;
    let attachment = Attachment::new(&kind, node_at(s), at)?;
    skip_node(s)?;
    Ok(attachment)
}

/// Takes an attachment of an instruction, such as `!dbg !7`.
#[inline]
pub fn instruction_attachment(s: &mut Scanner) -> Result<()> {
    // Most attachments are of these two harmless kinds.
    if !(s.phrase("!tbaa ") || s.phrase("!dbg ")) {
        let at = s.location();
        check_instruction_attachment(&s.name(b'!')?, at)?;
    }
    skip_node(s)
}

/// The `prof` node among the attachments that are next.
#[inline]
pub fn profile(mut s: Scanner) -> Option<Node> {
    while s.eat(b',') && s.eat(b'!') {
        if s.word() == b"prof" {
            return Some(node_at(&s));
        }
        skip_node(&mut s).ok()?;
    }
    None
}

impl<'t> Definitions<'t> {
    fn scanner(&self, node: Node) -> Scanner<'t> {
        self.text.at(node.0 as usize)
    }

    /// Where the contents of `node` stand, which is in its definition if it is a name such as `!7`.
    fn contents(&self, node: Node) -> Result<Scanner<'t>> {
        let s = self.scanner(node);
        let Some(wanted) = node_number(s) else { return Ok(s) };
        let index = self.nodes.position(wanted).ok_or_else(|| s.error("this metadata is not defined"))?;
        let (_, offset) = self.nodes.numbered[index];
        let mut s = s.at(offset as usize);
        s.name(b'!')?;
        s.expect(b'=')?;
        s.keyword("distinct");
        Ok(s)
    }
}

impl Metadata for Definitions<'_> {
    fn named_nodes(&self) -> Result<Vec<NamedNode>> {
        let named = |&offset: &usize| {
            let mut s = self.text.at(offset);
            let at = s.location();
            let name = s.name(b'!')?.into_owned();
            s.expect(b'=')?;
            Ok(NamedNode { name, at, tuple: node_at(&s) })
        };
        self.nodes.named.iter().map(named).collect()
    }

    fn kind(&self, node: Node) -> NodeKind {
        let s = self.scanner(node);
        match (s.rest(), s.peek_word()) {
            ([b'!', b'"', ..], _) => NodeKind::String,
            ([b'!', ..], _) => NodeKind::Tuple,
            (_, b"null") => NodeKind::Null,
            (_, b"float") => NodeKind::Float,
            _ => NodeKind::Constant,
        }
    }

    fn operands(&self, tuple: Node) -> Result<Vec<Node>> {
        let mut s = self.contents(tuple)?;
        let mut operands = Vec::new();
        s.expect(b'!')?;
        s.expect(b'{')?;
        s.list(b'}', |s| {
            operands.push(node_at(s));
            skip_item(s, b'}')
        })?;
        Ok(operands)
    }

    fn string(&self, node: Node) -> Result<Vec<u8>> {
        let mut s = self.scanner(node);
        s.expect(b'!')?;
        Ok(s.string()?.into_owned())
    }

    fn integer(&self, node: Node) -> Result<i64> {
        let mut s = self.scanner(node);
        let _type = s.word();
        match s.peek_word() {
            b"true" => Ok(1),
            b"false" => Ok(0),
            _ => s.number(),
        }
    }

    fn float(&self, node: Node) -> Result<f32> {
        let mut s = self.scanner(node);
        s.expect_keyword("float")?;
        let start = s;
        let bits = literal::float(&mut s, Type::F32).ok_or_else(|| start.expected("a float"))?;
        Ok(f32::from_bits(bits as u32))
    }

    fn ty(&self, node: Node, translator: &Translator) -> Result<Type> {
        Scope { definitions: self, translator }.value_type(&mut self.scanner(node))
    }

    fn symbol(&self, node: Node, translator: &Translator) -> Result<Option<SymbolId>> {
        if self.kind(node) == NodeKind::Null {
            return Ok(None);
        }
        Scope { definitions: self, translator }.typed_symbol(&mut self.scanner(node))
    }

    fn location(&self, node: Node) -> Location {
        self.scanner(node).location()
    }

    fn shown(&self, node: Node) -> Vec<u8> {
        self.scanner(node).rest().iter().copied().take_while(|byte| !b"}\r\n".contains(byte)).collect()
    }

    fn expected(&self, node: Node, what: &str) -> Error {
        self.scanner(node).expected(what)
    }
}

//! Metadata: finding its nodes, and what those that are attached to symbols ask for.

use crate::table::KINDS;
use crate::{LlvmModule, constant, entities};
use gisel::text::Scanner;
use gisel::{Error, Result, SymbolId};

/// Where the definitions of metadata start. Few are ever parsed.
#[derive(Default)]
pub struct Index {
    /// By number, with the offset of each.
    pub numbered: Vec<(u32, u32)>,
    pub named: Vec<usize>,
}

/// What an attachment does to its symbol, given its node.
pub type Effect = for<'t> fn(&mut LlvmModule<'t>, SymbolId, Scanner<'t>) -> Result<()>;

impl<'t> LlvmModule<'t> {
    /// Where each operand starts of the tuple that `s` stands at, or names as in `!7`.
    pub(crate) fn operands(&self, mut s: Scanner<'t>) -> Result<Vec<Scanner<'t>>> {
        if let Some(number) = entities::node_number(s) {
            let found = self.nodes.numbered.binary_search_by_key(&number, |node| node.0);
            let at = found.map_err(|_| s.error("this metadata is not defined"))?;
            s = s.at(self.nodes.numbered[at].1 as usize);
            s.name(b'!')?;
            s.expect(b'=')?;
            s.keyword("distinct");
        }
        let mut operands = Vec::new();
        s.expect(b'!')?;
        s.expect(b'{')?;
        s.list(b'}', |s| {
            operands.push(*s);
            while !matches!(s.peek(), b',' | b'}') {
                entities::skip(s)?;
            }
            Ok(())
        })?;
        Ok(operands)
    }

    /// The name of each named node, with where it stands and where its tuple does.
    pub(crate) fn named_nodes(&self) -> Result<Vec<(Vec<u8>, Scanner<'t>, Scanner<'t>)>> {
        let node = |&at: &usize| {
            let mut s = self.text.at(at);
            let name = s.name(b'!')?.into_owned();
            s.expect(b'=').map(|()| (name, self.text.at(at), s))
        };
        self.nodes.named.iter().map(node).collect()
    }

    /// Takes an attachment of a symbol, such as `!associated !7`. It takes effect once every symbol is declared.
    pub(crate) fn attachment(s: &mut Scanner<'t>) -> Result<Option<(Effect, Scanner<'t>)>> {
        let (start, kind) = (*s, s.name(b'!')?);
        let (effect, node) = (KINDS.effect_if_known(&kind, &start)?, *s);
        entities::skip_node(s)?;
        Ok(effect.map(|effect| (effect, node)))
    }
}

/// Takes an attachment of an instruction, such as `!dbg !7`.
#[inline]
pub fn instruction_attachment(s: &mut Scanner) -> Result<()> {
    if !(s.phrase("!tbaa ") || s.phrase("!dbg ")) {
        let (start, kind) = (*s, s.name(b'!')?);
        if KINDS.effect_if_known(&kind, &start)?.is_some() {
            let message = format!("the metadata `{}` is not supported on an instruction", kind.escape_ascii());
            return Err(Error::unsupported(message).at(start.location()));
        }
    }
    entities::skip_node(s)
}

/// The text of the operand `!"text"`.
pub fn string(mut s: Scanner) -> Result<Vec<u8>> {
    s.expect(b'!')?;
    s.string().map(Into::into)
}

/// The number of an operand such as `i32 7`.
pub fn number(mut s: Scanner) -> Result<i64> {
    s.word();
    if s.keyword("true") {
        Ok(1)
    } else if s.keyword("false") {
        Ok(0)
    } else {
        s.number()
    }
}

pub fn associated<'t>(m: &mut LlvmModule<'t>, id: SymbolId, node: Scanner<'t>) -> Result<()> {
    let mut operand = *m.operands(node)?.first().ok_or_else(|| node.expected("a symbol"))?;
    if !operand.keyword("null") {
        let ty = m.types.value(&mut operand)?;
        m.module[id].associated = constant::address(m, &mut operand, ty, 0)?.symbol;
    }
    Ok(())
}

pub fn exclude(m: &mut LlvmModule, id: SymbolId, _: Scanner) -> Result<()> {
    m.module[id].excluded = true;
    Ok(())
}

/// A signature and the hash of the function's type, which indirect calls check.
pub fn func_sanitize<'t>(m: &mut LlvmModule<'t>, id: SymbolId, node: Scanner<'t>) -> Result<()> {
    let words = m.operands(node)?.into_iter().map(number).collect::<Result<Vec<_>>>()?;
    if let Some(header) = &mut m.headers[id.index()] {
        header.attributes.rare_mut().options.prefix =
            words.into_iter().flat_map(|word| (word as u32).to_le_bytes()).collect();
    }
    Ok(())
}

pub fn section_prefix<'t>(m: &mut LlvmModule<'t>, id: SymbolId, node: Scanner<'t>) -> Result<()> {
    let prefix = string(*m.operands(node)?.get(1).ok_or_else(|| node.expected("a prefix"))?)?;
    if let Some(header) = &mut m.headers[id.index()] {
        header.section_prefix = Some(prefix.into());
    }
    Ok(())
}

/// For what the [`shader`](crate::shader) module reads from variables alone.
pub fn on_variable(m: &mut LlvmModule, id: SymbolId, node: Scanner) -> Result<()> {
    match m.headers[id.index()] {
        Some(_) => Err(Error::unsupported("this metadata is not supported on a function").at(node.location())),
        None => Ok(()),
    }
}

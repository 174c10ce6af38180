//! The metadata nodes of a shader module, and the attachments of its symbols.

use crate::LlvmModule;
use gisel::text::Scanner;
use gisel::{Result, SymbolId};
use rustc_hash::FxHashMap;

/// Where each node stands, by its name or its number.
pub struct Nodes<'t>(FxHashMap<&'t [u8], Scanner<'t>>);

impl<'t> Nodes<'t> {
    pub fn of(text: Scanner<'t>) -> Nodes<'t> {
        let mut nodes = FxHashMap::default();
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
        Nodes(nodes)
    }

    /// Takes a reference to a node, and gives where that stands.
    pub fn follow(&self, s: &mut Scanner<'t>) -> Result<Scanner<'t>> {
        let start = *s;
        s.expect(b'!')?;
        self.0.get(s.word()).copied().ok_or_else(|| start.error("this metadata is not defined"))
    }

    /// Calls `each` with every node that the named metadata `name` lists.
    pub fn each_in(&self, name: &str, mut each: impl FnMut(Scanner<'t>) -> Result<()>) -> Result<()> {
        let Some(&list) = self.0.get(name.as_bytes()) else { return Ok(()) };
        each_operand(list, |s| each(self.follow(s)?))
    }
}

pub fn each_operand<'t>(mut s: Scanner<'t>, each: impl FnMut(&mut Scanner<'t>) -> Result<()>) -> Result<()> {
    s.expect(b'!')?;
    s.expect(b'{')?;
    s.list(b'}', each)
}

impl<'t> LlvmModule<'t> {
    /// The node that the function or the variable `id` has as its attachment `mark`, which starts with `!`.
    pub(super) fn shader_attachment(&self, nodes: &Nodes<'t>, id: SymbolId, mark: &str) -> Result<Option<Scanner<'t>>> {
        let text = self.text.text();
        let range = match (self.headers.get(id.index()), self.module[id].location.offset()) {
            (Some(Some(header)), _) => header.result..header.body.start,
            (_, Some(start)) => start..gisel::text::line_end(text, start),
            _ => return Ok(None),
        };
        // A quote is part of a name, a section or an initializer, all of which come before the attachments.
        let start = memchr::memrchr(b'"', &text[range.clone()]).map_or(range.start, |at| range.start + at);
        let found = memchr::memmem::find(&text[start..range.end], mark.as_bytes());
        found.map(|at| nodes.follow(&mut self.text.at(start + at + mark.len()))).transpose()
    }

    /// The operands of `node`, which are integers.
    pub(super) fn node_numbers(&self, node: Scanner<'t>) -> Result<Vec<u32>> {
        let mut numbers = Vec::new();
        each_operand(node, |s| {
            self.types.value(s)?;
            numbers.push(s.number()?);
            Ok(())
        })?;
        Ok(numbers)
    }
}

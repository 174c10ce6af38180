//! The scopes of one function. A subprogram or a lexical block is a scope of its own for each call that it is inlined at.

use super::SourcePosition;
use crate::translate::Translator;
use crate::translate::debug::fields::{block, subprogram};
use crate::translate::nodes::{NodeId, Nodes};
use gisel::debug::{Body, DW_TAG_lexical_block, DW_TAG_subprogram, EntryId, Position, Scope};
use rustc_hash::FxHashMap;

/// How deep scopes may nest. Code that is deeper, or in a scope that is in itself, has no position.
const MAX_DEPTH: u32 = 1000;

/// The entry of a scope, and the call that it is inlined at.
type Key = (EntryId, Option<NodeId>);

#[derive(Default)]
pub struct Scopes {
    /// The index of each scope in the body, or `None` if it is in no scope of this function.
    known: FxHashMap<Key, Option<u32>>,
    depths: Vec<u32>,
    /// The call that each scope is inlined at.
    pub calls: Vec<Option<NodeId>>,
    /// A position in the scope of the last, and what it has become.
    last: Option<(SourcePosition, Position)>,
    missing: Vec<(Key, Option<SourcePosition>)>,
}

/// The file that the code of `scope` is in.
fn file_of(translator: &Translator, nodes: &Nodes, scope: NodeId) -> Option<EntryId> {
    let own = nodes.record(scope)?;
    translator.debug.entry(own.node(if own.code == subprogram::CODE { subprogram::file } else { block::file }))
}

impl Scopes {
    pub fn start(&mut self) {
        self.known = FxHashMap::default();
        self.depths.clear();
        self.depths.push(0);
        self.calls.clear();
        self.calls.push(None);
        self.last = None;
    }

    #[inline]
    pub fn position(
        &mut self,
        translator: &Translator,
        nodes: &Nodes,
        body: &mut Body,
        own: SourcePosition,
    ) -> Option<Position> {
        if self.last.is_none_or(|(last, _)| (last.scope, last.inlined_at) != (own.scope, own.inlined_at)) {
            let scope =
                self.add(translator, nodes, body, (translator.debug.entry(Some(own.scope))?, own.inlined_at))?;
            self.last =
                Some((own, Position { file: file_of(translator, nodes, own.scope), line: 0, column: 0, scope }));
        }
        self.last.map(|(_, last)| Position { line: own.line, column: own.column, ..last })
    }

    /// The index of the scope of `key`, if the function has code in it.
    pub fn find(&self, body: &Body, key: Key) -> Option<u32> {
        if key == (body.scopes[0].entry, None) { Some(0) } else { *self.known.get(&key)? }
    }

    /// The same, but it adds the scope and those around it.
    fn add(&mut self, translator: &Translator, nodes: &Nodes, body: &mut Body, mut key: Key) -> Option<u32> {
        let mut outer = loop {
            if key == (body.scopes[0].entry, None) {
                break Some(0);
            } else if let Some(&known) = self.known.get(&key) {
                break known;
            }
            self.known.insert(key, None);
            let Some((next, call)) = around(translator, nodes, key) else { break None };
            self.missing.push((key, call));
            key = next;
        };
        while let Some((key, call)) = self.missing.pop() {
            let Some(scope) = outer.filter(|&scope| self.depths[scope as usize] < MAX_DEPTH) else {
                self.missing.clear();
                return None;
            };
            let start = match call {
                Some(SourcePosition { line, column, scope: caller, .. }) => {
                    Position { file: file_of(translator, nodes, caller), line, column, scope }
                }
                None => Position { file: None, line: 0, column: 0, scope },
            };
            outer = Some(body.scopes.len() as u32);
            body.scopes.push(Scope { entry: key.0, start, is_call: call.is_some() });
            self.depths.push(self.depths[scope as usize] + 1);
            self.calls.push(key.1);
            self.known.insert(key, outer);
        }
        outer
    }
}

/// The scope around that of `key`, with the call if `key` is an inlined subprogram.
fn around(translator: &Translator, nodes: &Nodes, (entry, inlined_at): Key) -> Option<(Key, Option<SourcePosition>)> {
    let own = translator.module.debug.entry(entry)?;
    if own.tag == DW_TAG_lexical_block {
        return Some(((own.parent?, inlined_at), None));
    }
    let call = SourcePosition::of(nodes, inlined_at).filter(|_| own.tag == DW_TAG_subprogram)?;
    Some(((translator.debug.entry(Some(call.scope))?, call.inlined_at), Some(call)))
}

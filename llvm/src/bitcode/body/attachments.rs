//! The metadata that is attached to a function's instructions, each of which goes by its position.

use crate::bitcode::stream::Block;
use crate::bitcode::{Parser, Parts};
use crate::translate::metadata::{Node, check_instruction_attachment};
use gisel::Result;

/// The kinds that have the same number in every module.
const PROFILE: u64 = 2;
const ALIASING: u64 = 1;

#[derive(Default)]
pub struct Attachments {
    operands: Vec<u64>,
    /// The `prof` nodes, in the order of their instructions.
    profiles: Vec<(u64, Node)>,
}

impl Attachments {
    pub fn read(&mut self, module: &Parser, parts: &Parts) -> Result<()> {
        self.profiles.clear();
        let Some(span) = parts.prelude.attachments else { return Ok(()) };
        let mut block = Block::new(module.bytes, span, &module.shared);
        while block.record(&mut self.operands)?.is_some() {
            let ([instruction], pairs) = self.operands.as_rchunks() else { continue };
            let at = block.location();
            for &[kind, node] in pairs {
                match kind {
                    ALIASING => {}
                    PROFILE => self.profiles.push((*instruction, Node(parts.prelude.numbering.node(node).0))),
                    _ => check_instruction_attachment(module.definitions.metadata.kind_name(kind, at)?, at)?,
                }
            }
        }
        Ok(())
    }

    #[inline]
    pub fn profile(&self, instruction: u64) -> Option<Node> {
        let index = self.profiles.binary_search_by_key(&instruction, |own| own.0).ok()?;
        Some(self.profiles[index].1)
    }
}

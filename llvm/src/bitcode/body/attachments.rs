//! The metadata that is attached to a function's instructions, each of which goes by its position.

use crate::bitcode::stream::Block;
use crate::bitcode::{Parser, Parts};
use crate::translate::metadata::{Node, check_instruction_attachment};
use crate::translate::nodes::NodeId;
use gisel::Result;

/// The kinds that have the same number in every module.
const PROFILE: u64 = 2;
const ALIASING: u64 = 1;

#[derive(Default)]
pub struct Attachments {
    operands: Vec<u64>,
    /// The `prof` nodes, in the order of their instructions.
    profiles: Vec<(u64, Node)>,
    /// The `DIAssignID`s in the same order, and how many of them are behind the parser.
    assignments: Vec<(u64, NodeId)>,
    passed: usize,
}

impl Attachments {
    pub fn read(&mut self, module: &Parser, parts: &Parts) -> Result<()> {
        self.profiles.clear();
        self.assignments.clear();
        self.passed = 0;
        let Some(span) = parts.prelude.attachments else { return Ok(()) };
        let mut block = Block::new(module.bytes, span, &module.shared);
        while block.record(&mut self.operands)?.is_some() {
            let ([instruction], pairs) = self.operands.as_rchunks() else { continue };
            let at = block.location();
            for &[kind, node] in pairs {
                match kind {
                    ALIASING => {}
                    PROFILE => self.profiles.push((*instruction, Node(parts.prelude.numbering.node(node).0))),
                    _ => match module.definitions.metadata.kind_name(kind, at)? {
                        b"DIAssignID" => self.assignments.push((*instruction, parts.prelude.numbering.node(node))),
                        name => check_instruction_attachment(name, at)?,
                    },
                }
            }
        }
        Ok(())
    }

    /// The `DIAssignID` of `instruction`, which comes after those that have been asked for.
    #[inline]
    pub fn assignment(&mut self, instruction: u64) -> Option<NodeId> {
        let &(_, id) = self.assignments.get(self.passed).filter(|own| own.0 == instruction)?;
        self.passed += 1;
        Some(id)
    }

    #[inline]
    pub fn profile(&self, instruction: u64) -> Option<Node> {
        let index = self.profiles.binary_search_by_key(&instruction, |own| own.0).ok()?;
        Some(self.profiles[index].1)
    }
}

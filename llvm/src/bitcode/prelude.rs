//! What the module must know of a function's block before its instructions are read: the blocks whose addresses it
//! takes, its metadata and its attachments.

use super::codes::{block, constant, inst};
use super::metadata::Table;
use super::outline::Outline;
use super::stream::{Block, Entry, Span};
use crate::translate::metadata::Attachment;
use crate::translate::nodes::Numbering;
use gisel::{Location, Result};

/// LLVM writes the blocks at the end of a function with this width, and with no abbreviations.
const TRAILER_WIDTH: u32 = 3;
/// The first nine bits of a block of attachments: an unabbreviated record, and its code.
const FIRST_ATTACHMENT: u32 = 3 | 11 << TRAILER_WIDTH;
const FIRST_BITS: u32 = (1 << 9) - 1;

#[derive(Clone, Copy)]
pub struct Prelude {
    pub numbering: Numbering,
    pub attachments: Option<Span>,
}

impl Prelude {
    /// Adds the nodes of the function at `span` to `metadata`, and the blocks that its constants name to `addresses`.
    pub fn read<'t>(
        outline: &Outline<'t>,
        span: Span,
        metadata: &mut Table<'t>,
        addresses: &mut Vec<(u64, u64, Location)>,
    ) -> Result<Prelude> {
        let numbering = metadata.next_numbering();
        let mut function = outline.open(span);
        loop {
            match function.start_entry()? {
                Entry::Block(inner) if inner.id == block::METADATA => {
                    metadata.add_block(outline.bytes, outline.open(inner), numbering)?;
                }
                Entry::Block(inner) if inner.id == block::CONSTANTS => find_addresses(outline.open(inner), addresses)?,
                Entry::Record(inst::BLOCK_COUNT) => function.operands(drop)?,
                _ => return Ok(Prelude { numbering, attachments: find_attachments(outline.bytes, span) }),
            }
        }
    }

    /// Those of the function itself, which come first. The records for instructions have an odd length.
    pub fn attachments(&self, outline: &Outline, metadata: &Table) -> Result<Vec<Attachment>> {
        let Some(span) = self.attachments else { return Ok(Vec::new()) };
        let mut pairs = Vec::new();
        outline.open(span).record(&mut pairs)?;
        let pairs = if pairs.len().is_multiple_of(2) { &pairs[..] } else { &[] };
        metadata.attachments(pairs, self.numbering, Location::at(span.start))
    }
}

fn find_addresses(mut constants: Block, addresses: &mut Vec<(u64, u64, Location)>) -> Result<()> {
    loop {
        match constants.start_entry()? {
            Entry::End => return Ok(()),
            Entry::Block(_) => {}
            Entry::Record(constant::BLOCK_ADDRESS) => {
                let mut last_two = (0, 0);
                constants.operands(|operand| last_two = (last_two.1, operand))?;
                addresses.push((last_two.0, last_two.1, constants.location()));
            }
            Entry::Record(_) => constants.operands(drop)?,
        }
    }
}

/// Finds the block of attachments, which follows the instructions, without decoding those.
///
/// The block starts with known bits, and the word ahead of it is its length. That leads to the word of zeros that ends
/// the function, or to the orders of uses, which lie between. The reader of the body checks that it was the right one.
fn find_attachments(bytes: &[u8], function: Span) -> Option<Span> {
    let (words, _) = bytes[function.start..function.end].as_chunks();
    let word = |index: usize| words.get(index).map(|&bytes| u32::from_le_bytes(bytes));
    let last = words.len().checked_sub(1).filter(|&last| word(last) == Some(0))?;
    let use_orders =
        1 | block::USE_ORDERS << function.width.min(u16::BITS) | TRAILER_WIDTH << (function.width.min(u16::BITS) + 8);
    let leads_to_end = |end: usize| {
        end == last || word(end) == Some(use_orders) && word(end + 1).is_some_and(|own| end + 2 + own as usize == last)
    };
    let span_at = |start: usize| {
        let end = start + word(start - 1)? as usize;
        let (start, end_offset) = (function.start + 4 * start, function.start + 4 * end);
        leads_to_end(end).then_some(Span { id: block::ATTACHMENTS, width: TRAILER_WIDTH, start, end: end_offset })
    };
    (1..last)
        .rev()
        .filter(|&start| word(start).is_some_and(|own| own & FIRST_BITS == FIRST_ATTACHMENT))
        .find_map(span_at)
}

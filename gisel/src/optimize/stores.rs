//! Removal of the stores that nothing reads: those to a slot that is only written, and those that a later store or the
//! return overtakes in the same block.

use super::log::deed;
use super::passes::Context;
use crate::analysis::memory::{Aliases, Exposure, Object, Place};
use crate::dsl::Properties;
use crate::generic::G_RETURN;
use crate::lists::Few;
use crate::{Block, Function};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// How many of the next stores are compared with one.
const MAX_LATER: usize = 8;

/// Tells whether it has removed any.
pub(super) fn run(function: &mut Function, context: &mut Context, aliases: &Aliases) -> bool {
    let mut has_removed = false;
    let mut stale = FxHashSet::default();
    for block in function.blocks().collect::<Few<Block>>() {
        let mut later = SmallVec::<[Place; MAX_LATER]>::new();
        let mut previous = function.last(block);
        let mut is_frame_unread = previous.is_some_and(|last| function.opcode(last) == G_RETURN);
        while let Some(inst) = previous.and_then(|next| function.previous(next)) {
            if !function.opcode(inst).is(Properties::READS) && !function.has_effects(inst) {
                previous = Some(inst);
                continue;
            }
            let (written, read) = (Place::written_by(function, inst), Place::read_by(function, inst));
            let is_dead = |place: &Place| {
                aliases.exposure(place.object) == Exposure::Written
                    || is_frame_unread && matches!(place.object, Object::Slot(_))
                    || later.iter().any(|own| own.offset_of(*place).is_some())
            };
            if let Some(place) = written.filter(is_dead) {
                function.remove(block, inst);
                context.log.note(function, inst, deed!(STORES, "nothing reads what it writes"));
                stale.extend(if let Object::Slot(slot) = place.object { Some(slot) } else { None });
                has_removed = true;
                continue;
            }
            later.truncate(MAX_LATER - 1);
            later.insert_many(0, written);
            if let Some(read) = read {
                later.retain(|own| !aliases.may_overlap(context.module, *own, read));
                is_frame_unread &= matches!(read.object, Object::Symbol(_) | Object::Parameter);
            } else if written.is_none() {
                later.clear();
                is_frame_unread = false;
            }
            previous = Some(inst);
        }
    }
    if let Some(body) = function.debug.as_mut().filter(|_| !stale.is_empty()) {
        body.forget_slots(|slot| stale.contains(&slot));
    }
    has_removed
}

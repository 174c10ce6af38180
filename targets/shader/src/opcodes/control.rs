//! The marks that [`structure`](crate::structure()) leaves ahead of branches.

use gisel::{Block, opcodes};

opcodes! {
    /// The opcodes of this family.
    pub static CONTROL: trait ControlOps;

    /// Makes this block the header of a loop, which goes round through `next` and ends at `merge`.
    G_LOOP_MERGE(merge: Block, next: Block) { opaque, writes }

    /// Says that the ways out of this block meet again at `merge`.
    G_SELECTION_MERGE(merge: Block) { opaque, writes }
}

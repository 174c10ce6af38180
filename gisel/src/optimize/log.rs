//! What the passes have done to each instruction, for [`Trace`](crate::inspect::Trace).

use crate::trace::{Cause, Firing};
use crate::{Function, Inst, Passes, Source};

/// A pass, and a place in it with words for what happens there.
pub(super) type Deed = (Passes, &'static Source);

macro_rules! deed {
    ($pass:ident, $text:literal) => {
        ($crate::Passes::$pass, &$crate::Source { file: file!(), line: line!(), text: $text })
    };
}
pub(super) use deed;

/// It keeps nothing unless someone is tracing.
#[derive(Default)]
pub(crate) struct Log(pub Option<Vec<Firing>>);

impl Log {
    #[inline]
    pub(super) fn note(&mut self, function: &Function, inst: Inst, deed: Deed) {
        note(self.0.as_mut(), function, inst, deed, function.inst_count());
    }

    /// The same for a deed that has made the instructions from number `first` on.
    #[inline]
    pub(super) fn note_made(&mut self, function: &Function, inst: Inst, deed: Deed, first: usize) {
        note(self.0.as_mut(), function, inst, deed, first);
    }
}

#[inline]
pub(super) fn note(firings: Option<&mut Vec<Firing>>, function: &Function, inst: Inst, deed: Deed, first: usize) {
    if let Some(firings) = firings {
        firings.push(Firing::new(function, inst, deed.1, Cause::Pass(deed.0), first));
    }
}

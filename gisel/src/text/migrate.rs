//! What older versions of the format spell in another way.

use super::Scanner;
use crate::Attributes;

/// The attributes of functions that version 2 renamed, by their names in version 1.
const VERSION_1_ATTRIBUTES: [(&str, Attributes); 3] = [
    ("chained", Attributes::FRAME_POINTER),
    ("protected", Attributes::STACK_PROTECTOR),
    ("preserving", Attributes::PRESERVE_MOST),
];

/// Reads the attributes of a function in a file of `version`.
pub(super) fn attributes(s: &mut Scanner, version: u64) -> Attributes {
    let mut all: Attributes = super::body::flags(s);
    while version == 1
        && let Some(&(_, renamed)) = VERSION_1_ATTRIBUTES.iter().find(|row| s.keyword(row.0))
    {
        all |= renamed | super::body::flags(s);
    }
    all
}

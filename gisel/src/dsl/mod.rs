//! What the DSL's macros generate and refer to. `docs/dsl.md` describes the syntax.
//!
//! Backend authors name the traits and [`Rest`]. The records are public only because generated code builds them, and
//! may gain fields in any release.

mod condition;
mod declaration;
mod feature;
mod field;
mod meaning;
mod method;
mod mutant;
pub(crate) mod pattern;
mod row;
mod rules;
mod signature;
mod variants;

pub use condition::*;
pub use declaration::*;
pub use feature::Feature;
pub use field::*;
pub use meaning::*;
pub use method::*;
pub use mutant::GuardMutant;
pub use row::*;
pub use rules::*;
pub use signature::*;
pub use variants::*;

//! The text form of [shader attributes](crate::shader::ShaderAttributes): pairs such as `"stage"="compute"`.
//!
//! Pairs may come in any order, and are printed in one order and without defaults. A pair that says nothing to a shader
//! stays a string, since a target in another crate may read it.

mod block;
mod parse;
mod print;
mod root_signature;

pub(super) use parse::{check_complete, set_attribute};
pub(super) use print::pairs;

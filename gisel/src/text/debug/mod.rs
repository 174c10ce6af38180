//! The lines that start with `debug`: the entries of a module, and what ties a function to them.

mod parse;
mod print;

pub(super) use parse::{body_line, module_line};
pub(super) use print::Marks;

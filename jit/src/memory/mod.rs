//! The memory of JIT code. No page of it is ever both writable and executable, under any address.
//!
//! A large module has a [`Mapping`] of its own. Small ones share the pages of the [`arena`], into which their code is
//! [`publish`]ed while other threads may be running their neighbours.

pub mod arena;
mod free_list;
pub mod pages;
mod publish;

pub use pages::Mapping;

use gisel::Error;

pub fn cannot_map(error: std::io::Error) -> Error {
    crate::failure(format!("cannot map the module: {error}"))
}

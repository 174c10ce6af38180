//! A table-driven instruction selector framework in the style of LLVM's GlobalISel.
//!
//! Build a [`Module`] with a [`Builder`] or read one with [`text::parse`], and hand it to a [`Compiler`] for a
//! [`Target`]. An operation is declared once, with [`opcodes!`]; a target is tables written with [`instructions!`],
//! [`legalize!`], [`select!`] and [`combine!`].
//!
//! ```
//! use gisel::interpret::{Datum, Interpreter};
//! use gisel::{Builder, Function, Module, Type};
//!
//! let mut function = Function::new(&[Type::F32], &[Type::I1]);
//! let mut b = Builder::new(&mut function);
//! let x = b.parameter(0);
//! let tangent = b.ftan(x);
//! let is_nan = b.isnan(tangent);
//! b.ret(&[is_nan]);
//!
//! let mut module = Module::new();
//! module.define("bad_angle", function)?;
//! let infinity = Datum::new(Type::F32, f32::INFINITY.to_bits());
//! assert_eq!(Interpreter::new(&module).call("bad_angle", &[infinity])?, [Datum::new(Type::I1, true)]);
//! # Ok::<(), gisel::Error>(())
//! ```

// The macros' output names this crate by its path, here as anywhere.
extern crate self as gisel;

pub mod analysis;
mod banks;
mod define;
pub mod dsl;
mod error;
pub mod generic;
pub mod inspect;
pub mod interpret;
mod ir;
mod legalize;
mod lists;
pub mod lower;
pub mod native;
pub mod optimize;
mod pipeline;
mod plugin;
mod prepare;
mod program;
mod select;
mod tables;
mod target;
pub mod text;
mod threads;
mod timings;
mod trace;
mod treatment;
mod verify;

pub use analysis::classes;
#[doc(hidden)]
pub use analysis::flow::FlowGraph;
pub use analysis::known_bits::KnownBits;
pub use dsl::{Feature, LegalizeRule, Opcode, Root, SelectRule, SelectRules, Source};
pub use error::{Error, ErrorKind, Location, Result};
pub use ir::*;
pub use legalize::{Cost, Query};
pub use num_bigint::BigUint;
pub use opcodes_derive::{combine, emit, instructions, legalize, opcodes, select};
pub use optimize::Passes;
pub use optimize::combine::{CombineRules, Combiner};
pub use pipeline::Compiler;
pub use plugin::Plugin;
pub use program::{BodyReader, Program};
pub use select::Selector;
pub use tables::{Carrier, Tables};
pub use target::{Bank, Target, Vocabulary};
#[doc(hidden)]
pub use threads::Threads;
pub use timings::Timings;
pub use treatment::Treatment;
pub use verify::{verify, verify_function};

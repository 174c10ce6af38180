//! Rewrites that keep the meaning of generic gMIR, for any target.
//!
//! At `-O2` the [`Compiler`](crate::Compiler) runs the [`Passes`], which `docs/optimizer.md` describes. A target or a front
//! end can call some of them by itself, on verified functions that have no banks yet, and passes in what it decides.
//!
//! | Pass | What it does |
//! |---|---|
//! | [`inline_calls`] | Copies callees into their caller |
//! | [`promote_slots`] | Turns stack slots into SSA values |
//! | [`ssa::to_phis`] | Builds SSA form from numbered variables |
//! | [`fold_constants`] | Folds the values and the branches that constants decide |
//! | [`clean_up`] | Removes unreachable, repeated and unused code |
//!
//! ```
//! use gisel::optimize::{Decision, SlotsOnly, clean_up, edit, inline_calls, promote_slots};
//! use gisel::{Align, Builder, Function, Module, Type, emit};
//!
//! let mut module = Module::new();
//! let mut triple = Function::new(&[Type::PTR], &[Type::I32]);
//! let mut b = Builder::new(&mut triple);
//! emit!(b, ret(&[mul(load(Type::I32, parameter(0), Align::ONE), 3)]));
//! let triple = module.define("triple", triple)?;
//!
//! let mut main = Function::new(&[Type::I32], &[Type::I32]);
//! let mut b = Builder::new(&mut main);
//! let slot = b.stack_slot(Type::I32);
//! emit!(b, store(parameter(0), slot, Align::ONE));
//! let results = emit!(b, call(address_of(triple), &[slot], &[Type::I32]));
//! b.ret(&results);
//! let main = module.define("main", main)?;
//!
//! let mut function = inline_calls(&module, main, |site| {
//!     Ok(if site.obstacle.is_none() { Decision::Inline } else { Decision::Keep })
//! })?;
//! clean_up(&mut function);
//! promote_slots(&mut function, &SlotsOnly);
//! let names = edit::instructions(&function).into_iter().map(|(_, inst)| function.opcode(inst).name());
//! assert_eq!(names.filter(|&name| name != "G_BR").collect::<Vec<_>>(), ["G_ENTRY", "G_MUL", "G_RETURN"]);
//! # Ok::<(), gisel::Error>(())
//! ```

mod bytes;
mod clean;
pub(crate) mod combine;
mod copy;
pub mod edit;
mod flow;
mod fold;
mod hoist;
mod inline;
mod last;
mod log;
mod number;
mod passes;
mod promote;
pub mod ssa;
mod stores;
pub(crate) mod tidy;

pub(crate) use inline::policy;
pub(crate) use last::drop_queries;
pub(crate) use log::Log;
pub(crate) use passes::{Context, Optimizer};

pub use bytes::assemble;
pub use clean::clean_up;
pub use fold::{Branches, fold_constants};
pub use inline::{CallSite, Decision, Obstacle, direct_callee, inline_calls};
pub use passes::Passes;
pub use promote::{Promotion, PromotionPolicy, SlotsOnly, promote_slots};

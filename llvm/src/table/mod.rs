//! The table of all that LLVM IR can ask for besides its instructions, and what becomes of each thing.
//!
//! Every such name is looked up here, whatever form the IR is in. A row that is honoured carries the translator's code
//! for it, which takes parsed values, or else says how the output honours it anyway. A keyword that has no row is an
//! error. Quoted attributes and the names of metadata are open sets, whose unknown members mean nothing to LLVM's code
//! generator either.

mod reference;
mod rows;

pub use reference::reference;
pub use rows::*;

use gisel::{Error, Location, Result, Treatment};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

/// Names, with commas between them, that are treated alike. `E` is what honouring one takes.
pub struct Row<E> {
    names: &'static str,
    treatment: Treatment,
    effect: Option<E>,
}

const fn honoured<E>(names: &'static str, how: &'static str, effect: E) -> Row<E> {
    Row { names, treatment: Treatment::Honoured(how), effect: Some(effect) }
}

/// What is honoured with no code in its row: by the translation of some instruction or symbol, or by every output.
const fn implicit<E>(names: &'static str, how: &'static str) -> Row<E> {
    Row { names, treatment: Treatment::Honoured(how), effect: None }
}

const fn harmless<E>(names: &'static str, why: &'static str) -> Row<E> {
    Row { names, treatment: Treatment::Harmless(why), effect: None }
}

const fn refused<E>(names: &'static str, what: &'static str) -> Row<E> {
    Row { names, treatment: Treatment::Refused(what), effect: None }
}

impl<E> Row<E> {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.names.split(',').map(str::trim)
    }
}

/// The rows for one kind of name.
pub struct Part<E: 'static> {
    title: &'static str,
    /// What an error calls one of these names.
    noun: &'static str,
    /// What becomes of a name that has no row.
    others: &'static str,
    rows: &'static [Row<E>],
    index: OnceLock<FxHashMap<&'static [u8], &'static Row<E>>>,
}

impl<E: Copy> Part<E> {
    const fn new(title: &'static str, noun: &'static str, others: &'static str, rows: &'static [Row<E>]) -> Part<E> {
        Part { title, noun, others, rows, index: OnceLock::new() }
    }

    #[inline]
    pub fn row(&self, name: &[u8]) -> Option<&'static Row<E>> {
        let index = || self.rows.iter().flat_map(|row| row.names().map(move |name| (name.as_bytes(), row))).collect();
        self.index.get_or_init(index).get(name).copied()
    }

    /// What to do for `name`, which stands `at` a place and has that `row`.
    #[inline]
    pub fn effect_of(&self, row: &Row<E>, name: &[u8], at: Location) -> Result<Option<E>> {
        let Treatment::Refused(what) = row.treatment else { return Ok(row.effect) };
        let message = format!("the {} `{}` asks for {what}, which is not supported", self.noun, name.escape_ascii());
        Err(Error::unsupported(message).at(at))
    }

    /// What to do for `name`, which must have a row.
    #[inline]
    pub fn effect(&self, name: &[u8], at: Location) -> Result<Option<E>> {
        let unknown = || Error::invalid(format!("there is no {} `{}`", self.noun, name.escape_ascii())).at(at);
        self.effect_of(self.row(name).ok_or_else(unknown)?, name, at)
    }

    /// What to do for `name`, which is of an open set.
    #[inline]
    pub fn effect_if_known(&self, name: &[u8], at: Location) -> Result<Option<E>> {
        self.row(name).map_or(Ok(None), |row| self.effect_of(row, name, at))
    }

    /// The error that `name` has a `value` which is not supported.
    #[cold]
    pub fn bad_value(&self, name: &[u8], value: &[u8], at: Location) -> Error {
        let name = name.escape_ascii();
        let value = value.escape_ascii();
        Error::unsupported(format!("the {} `{name}` is not supported with the value `{value}`", self.noun)).at(at)
    }
}

//! What the caller chooses: the entry point, and the values of specialization constants.

use gisel::{Error, Result};
use rustc_hash::FxHashMap;

/// How to read a module.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) entry: Option<String>,
    pub(crate) specialized: FxHashMap<u32, Specialization>,
}

/// The value of a specialization constant. It is converted to the constant's type, if it fits that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Specialization {
    /// An integer. For a boolean, 0 is false and 1 is true.
    Int(i128),
    /// A float.
    Float(f64),
}

impl Options {
    /// The options that read every entry point, and leave each specialization constant open.
    pub fn new() -> Options {
        Options::default()
    }

    /// Reads only the entry points called `name`, so that the others may be of any stage.
    pub fn entry(self, name: impl Into<String>) -> Options {
        Options { entry: Some(name.into()), ..self }
    }

    /// Makes the specialization constant `id` a plain constant. As in Vulkan, a module need not have that id.
    pub fn specialize(mut self, id: u32, value: impl Into<Specialization>) -> Options {
        self.specialized.insert(id, value.into());
        self
    }
}

macro_rules! conversions {
    ($variant:ident: $($number:ty),*) => {$(
        impl From<$number> for Specialization {
            fn from(number: $number) -> Specialization {
                Specialization::$variant(number.into())
            }
        }
    )*};
}
conversions!(Int: bool, i32, u32, i64, u64);
conversions!(Float: f32, f64);

impl std::str::FromStr for Specialization {
    type Err = Error;

    /// Reads `true`, `false`, an integer in decimal or after `0x`, or a float.
    fn from_str(text: &str) -> Result<Specialization> {
        let hexadecimal = || i128::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        let whole = text.parse().ok().or_else(hexadecimal).or_else(|| text.parse::<bool>().ok().map(i128::from));
        let any = whole.map(Specialization::Int).or_else(|| text.parse().ok().map(Specialization::Float));
        any.ok_or_else(|| Error::invalid(format!("`{text}` is not `true`, `false` or a number")))
    }
}

impl std::fmt::Display for Specialization {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Specialization::Int(number) => write!(f, "{number}"),
            Specialization::Float(number) => write!(f, "{number:?}"),
        }
    }
}

//! CPU features that a plugin declares.
//!
//! A target numbers its own features from the lowest bit. Plugins do not know of one another, so a plugin's feature
//! gets its bit when it is first used, from the highest one down.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A CPU feature that [`features!`](crate::features!) declares. Guards and `needs` name it as they name a target's own.
pub struct Feature {
    name: &'static str,
    implied: fn() -> u64,
    pub(crate) cpus: &'static str,
    pub(crate) is_on_host: fn() -> bool,
    bit: OnceLock<u64>,
}

impl Feature {
    #[doc(hidden)]
    pub const fn new(name: &'static str) -> Feature {
        Feature { name, implied: || 0, cpus: "", is_on_host: || false, bit: OnceLock::new() }
    }

    #[doc(hidden)]
    pub const fn implies(mut self, implied: fn() -> u64) -> Feature {
        self.implied = implied;
        self
    }

    #[doc(hidden)]
    pub const fn cpus(mut self, cpus: &'static str) -> Feature {
        self.cpus = cpus;
        self
    }

    #[doc(hidden)]
    pub const fn host(mut self, is_on_host: fn() -> bool) -> Feature {
        self.is_on_host = is_on_host;
        self
    }

    /// Its name in lists of features.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its own bit, and those of the features that it implies. They may differ from one process to the next.
    #[inline]
    pub fn bits(&self) -> u64 {
        self.bit() | (self.implied)()
    }

    /// Its own bit. Once the bits have run out it is all of them, which no CPU has and no target accepts.
    #[inline]
    pub(crate) fn bit(&self) -> u64 {
        static TAKEN: AtomicU32 = AtomicU32::new(0);
        *self.bit.get_or_init(|| (1u64 << 63).checked_shr(TAKEN.fetch_add(1, Relaxed)).unwrap_or(u64::MAX))
    }
}

/// Declares CPU features for [`Plugin::with_features`](crate::Plugin::with_features). Every key is optional.
///
/// ```
/// gisel::features! {
///     pub static FEATURES;
///     /// Sums of products.
///     DOT("dot") { cpus = "tiger lion", host = std::path::Path::new("/dev/dot").exists() }
///     WIDE_DOT("wide-dot") { implies = DOT, cpus = "lion" }
/// }
///
/// assert_eq!(WIDE_DOT.bits() & DOT.bits(), DOT.bits());
/// ```
///
/// | Key | Value |
/// |---|---|
/// | `implies = A && B` | The features that it turns on, and without which it is off |
/// | `cpus = "a b"` | The CPUs that have it |
/// | `host = expression` | Whether the CPU of this process has it |
#[macro_export]
macro_rules! features {
    (@ $feature:expr;) => { $feature };
    (@ $feature:expr; implies = $($($implied:ident)::+)&&+ $(, $($rest:tt)*)?) => {
        $crate::features!(@ $feature.implies(|| $($($implied)::+.bits())|+); $($($rest)*)?)
    };
    (@ $feature:expr; cpus = $cpus:expr $(, $($rest:tt)*)?) => {
        $crate::features!(@ $feature.cpus($cpus); $($($rest)*)?)
    };
    (@ $feature:expr; host = $host:expr $(, $($rest:tt)*)?) => {
        $crate::features!(@ $feature.host(|| $host); $($($rest)*)?)
    };
    (@ $feature:expr; $($other:tt)*) => {
        compile_error!(concat!(
            "expected `implies = A && B`, `cpus = \"...\"` or `host = ...`, not `", stringify!($($other)*), "`"
        ))
    };
    (
        $(#[$table_attribute:meta])* $visibility:vis static $table:ident;
        $($(#[$attribute:meta])* $constant:ident($name:literal) { $($keys:tt)* })*
    ) => {
        $(#[$table_attribute])*
        $visibility static $table: &[&$crate::Feature] = &[$(&$constant),*];
        $(
            $(#[$attribute])*
            #[doc = concat!("\nThe feature `", $name, "`.")]
            $visibility static $constant: $crate::Feature = $crate::features!(@ $crate::Feature::new($name); $($keys)*);
        )*
    };
}

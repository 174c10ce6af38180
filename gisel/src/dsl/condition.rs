//! What a guard says about the CPU alone. The checker reads it to find the CPUs on which a rule can fire.

/// The value of a guard when only the CPU's features are known. `min` is the conjunction, and `max` the disjunction.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    No,
    /// It depends on the instruction, or on hand-written Rust.
    Maybe,
    Yes,
}

impl Truth {
    pub fn of(holds: bool) -> Truth {
        if holds { Truth::Yes } else { Truth::No }
    }

    pub fn inverse(self) -> Truth {
        match self {
            Truth::No => Truth::Yes,
            Truth::Maybe => Truth::Maybe,
            Truth::Yes => Truth::No,
        }
    }
}

/// Tells whether the CPU has all the features in some bits.
type Has<'a> = &'a mut dyn FnMut(u64) -> bool;

/// A guard as a function of the CPU. It asks for every feature that the guard names, whatever the answers are.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Condition(pub fn(Has) -> Truth);

impl Condition {
    /// That of a rule with no guard.
    pub const ALWAYS: Condition = Condition(|_| Truth::Yes);
    /// That of a guard that names no feature.
    pub const UNKNOWN: Condition = Condition(|_| Truth::Maybe);

    /// Its value on a CPU that has the bits of `features`.
    pub fn on(self, features: u64) -> Truth {
        self.0(&mut |bits| features & bits == bits)
    }

    /// The bits of each feature that it names.
    pub fn features(self) -> Vec<u64> {
        let mut named = Vec::new();
        self.0(&mut |bits| {
            named.push(bits);
            true
        });
        named
    }
}

//! Whether LLVM's optimizer has seen a function, and what gisel's is told of it.
//!
//! IR does not say so, but the optimizer leaves marks that no front end makes. A wrong guess costs only time or speed.

use super::attributes::{Facts, FunctionAttributes};
use gisel::{Attributes, Traits};

/// What the headers of a module show.
#[derive(Default)]
pub(super) struct History {
    /// Whether any has a mark of the optimizer.
    has_marks: bool,
    /// Whether some body may be inlined by choice. Otherwise the module is a debug build, whose `optnone` only stands for its level.
    pub has_optimizable_body: bool,
}

impl History {
    pub fn note(&mut self, attributes: &FunctionAttributes, has_body: bool) {
        self.has_marks |= attributes.facts.contains(Facts::OPTIMIZED);
        // At `-O0`, clang gives one of the two to each function, and also to those that it makes up.
        self.has_optimizable_body |= has_body && !attributes.traits.intersects(Traits::NOINLINE | Traits::ALWAYSINLINE);
    }

    /// The attributes for a function that has `facts`. It `looks_optimized` if it has `fastcc` or a `tail` call, which some
    /// front ends write too.
    pub fn attributes(&self, facts: Facts, looks_optimized: bool) -> Attributes {
        let is_optnone = facts.contains(Facts::OPTNONE);
        let mut attributes = Attributes::empty();
        attributes.set(Attributes::OPTIMIZED, facts.contains(Facts::OPTIMIZED) || looks_optimized && self.has_marks);
        attributes.set(Attributes::OPTNONE, is_optnone && self.has_optimizable_body);
        attributes.set(Attributes::KEEPS_FRAME, is_optnone || facts.contains(Facts::KEEPS_FRAMES));
        attributes
    }
}

impl FunctionAttributes {
    /// Those of the symbol of a function that has these.
    pub(super) fn traits(&self) -> Traits {
        let mut traits = self.traits;
        traits.set(Traits::COLD, self.facts.contains(Facts::COLD));
        traits.set(Traits::READONLY, self.facts.contains(Facts::PURE));
        // A profiler's hook counts the calls of the function that it is in.
        if self.rare.as_ref().is_some_and(|rare| !rare.hooks.is_empty()) {
            traits |= Traits::NOINLINE;
        }
        traits
    }
}

//! The builder's variables. It writes them as `G_GET` and `G_SET`, which [`Module::define`](crate::Module::define) turns
//! into phis once the whole control flow is known.

use crate::dsl::Field;
use crate::generic::G_SET;
use crate::{Block, Builder, Error, Input, Inst, Type, Value};

/// A local variable of a function, which may be set any number of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(u32);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Declared {
    ty: Type,
    is_reference: bool,
    latest: Option<Latest>,
}

/// What a variable is at the end of one block, so far.
#[derive(Clone, Copy, Debug)]
struct Latest {
    block: Block,
    value: Value,
    /// The block's `G_SET` of it, which no `G_GET` reads.
    set: Option<Inst>,
}

/// Variables.
impl Builder<'_> {
    /// A new variable of type `ty`. It is zero until it is set.
    pub fn declare_variable(&mut self, ty: Type) -> Variable {
        self.function.variables.push(Declared { ty, is_reference: false, latest: None });
        Variable(self.function.variables.len() as u32 - 1)
    }

    /// The same for a variable whose values are all [references](Builder::mark_reference).
    pub fn declare_reference(&mut self, ty: Type) -> Variable {
        let variable = self.declare_variable(ty);
        self.function.variables[variable.0 as usize].is_reference = true;
        variable
    }

    /// Gives `variable` a value of its type.
    #[inline]
    pub fn set_variable(&mut self, variable: Variable, value: impl Input) {
        let Some(&Declared { ty, is_reference, latest }) = self.function.variables.get(variable.0 as usize) else {
            self.foreign_variable();
            return;
        };
        let value = value.into_value(self, ty);
        if self.ty(value) != ty {
            self.fail(Error::invalid(format!("a variable of type {ty} is set to a value of type {}", self.ty(value))));
        }
        if is_reference {
            self.mark_reference(value);
        }
        let set = match latest.filter(|own| self.is_at_end_of(own.block)).and_then(|own| own.set) {
            Some(overwritten) => {
                let at = self.function.operand_range(overwritten).start;
                self.function.pool[at] = value.into();
                self.function.remove(self.block, overwritten);
                self.function.insert(self.block, overwritten, None);
                overwritten
            }
            None => self.push(G_SET, &[], &[value.into(), u32::operand(variable.0)]),
        };
        self.remember(variable, value, Some(set));
    }

    /// The value that `variable` has here.
    #[inline]
    pub fn get_variable(&mut self, variable: Variable) -> Value {
        match self.function.variables.get(variable.0 as usize) {
            Some(&Declared { latest: Some(latest), .. }) if self.is_at_end_of(latest.block) => latest.value,
            Some(&Declared { ty, .. }) => {
                let value = self.get(ty, variable.0);
                self.remember(variable, value, None);
                value
            }
            None => self.foreign_variable(),
        }
    }

    #[inline]
    fn is_at_end_of(&self, block: Block) -> bool {
        self.block == block && self.before.is_none()
    }

    #[inline]
    fn remember(&mut self, variable: Variable, value: Value, set: Option<Inst>) {
        let latest = Latest { block: self.block, value, set };
        self.function.variables[variable.0 as usize].latest = self.before.is_none().then_some(latest);
    }

    /// Forgets what the variables are at the ends of blocks, once instructions have moved between those.
    pub(super) fn forget_variables(&mut self) {
        self.function.variables.iter_mut().for_each(|variable| variable.latest = None);
    }

    fn foreign_variable(&mut self) -> Value {
        self.fail(Error::invalid("this variable belongs to another function"))
    }
}

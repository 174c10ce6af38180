//! The builder's variables. It writes them as `G_GET` and `G_SET`, which [`Module::define`](crate::Module::define) turns
//! into phis once the whole control flow is known.

use crate::{Block, Builder, Error, Input, Type, Value};

/// A local variable of a function, which may be set any number of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(u32);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Declared {
    ty: Type,
    is_reference: bool,
    /// A block, and the value that the variable has at its end so far.
    latest: Option<(Block, Value)>,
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
        let Some(&Declared { ty, is_reference, .. }) = self.function.variables.get(variable.0 as usize) else {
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
        self.set(value, variable.0);
        self.remember(variable, value);
    }

    /// The value that `variable` has here.
    #[inline]
    pub fn get_variable(&mut self, variable: Variable) -> Value {
        match self.function.variables.get(variable.0 as usize) {
            Some(&Declared { latest: Some((block, value)), .. }) if block == self.block && self.before.is_none() => {
                value
            }
            Some(&Declared { ty, .. }) => {
                let value = self.get(ty, variable.0);
                self.remember(variable, value);
                value
            }
            None => self.foreign_variable(),
        }
    }

    #[inline]
    fn remember(&mut self, variable: Variable, value: Value) {
        self.function.variables[variable.0 as usize].latest = self.before.is_none().then_some((self.block, value));
    }

    fn foreign_variable(&mut self) -> Value {
        self.fail(Error::invalid("this variable belongs to another function"))
    }
}

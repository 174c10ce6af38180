//! Builds a module for each function, and for each statement at the top level.

mod expressions;
mod statements;

use crate::runtime::{self, Context};
use crate::syntax::{Definition, Place, Result, Statement};
use gisel::debug::{DW_LANG_C, EntryId, Position};
use gisel::{Attributes, Builder, Function, Module, Signature, Type, Value, Variable};
use gisel_x86_64::Jit;
use std::mem::offset_of;

/// The type of all values.
pub const WORD: Type = Type::I64;
/// The name of the function that a statement at the top level becomes.
pub const TOP_LEVEL: &str = "top level";

/// A function is known by its name and the number of its parameters, so a redefinition never changes a signature.
pub fn function_symbol(name: &str, arity: usize) -> String {
    format!("{name}/{arity}")
}

pub fn is_builtin(name: &str, arity: usize) -> bool {
    arity == 1 && ["array", "len", "print"].contains(&name)
}

pub fn global_symbol(name: &str) -> String {
    format!("global.{name}")
}

/// All functions of the language are `tailcc`, so that any can tail-call any other.
pub fn signature(arity: usize) -> Signature {
    let parameters: Vec<Type> = [Type::PTR].into_iter().chain(vec![WORD; arity]).collect();
    Signature::new(&parameters, &[WORD]).with(Attributes::TAILCC)
}

/// What the modules of one program share.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub jit: &'a Jit,
    pub path: &'a str,
    /// Whether each function collects when it starts, so that every safepoint sees a collection.
    pub is_stressed: bool,
}

struct Generator<'a> {
    environment: Environment<'a>,
    module: &'a mut Module,
    b: Builder<'a>,
    file: EntryId,
    context: Value,
    /// The local variables that are in scope, the innermost last.
    locals: Vec<(&'a str, Variable)>,
    is_top_level: bool,
}

impl Environment<'_> {
    pub fn function(self, definition: &Definition) -> Result<Module> {
        let Definition { place, name, parameters, body } = definition;
        let symbol = function_symbol(name, parameters.len());
        self.module(&symbol, *place, &signature(parameters.len()), parameters, body)
    }

    /// The host calls this one, so it has C's convention. It returns the value of an expression.
    pub fn top_level(self, statement: &Statement) -> Result<Module> {
        let signature = Signature::new(&[Type::PTR], &[WORD]);
        self.module(TOP_LEVEL, Place { line: 1, column: 1 }, &signature, &[], std::slice::from_ref(statement))
    }

    fn module(
        self,
        symbol: &str,
        place: Place,
        signature: &Signature,
        parameters: &[String],
        body: &[Statement],
    ) -> Result<Module> {
        let mut module = Module::new();
        let mut function = Function::with_signature(signature);
        let mut b = Builder::new(&mut function);
        let file = module.debug.add_file(self.path.as_bytes(), b".");
        let unit = module.debug.add_unit(file, b"toy", DW_LANG_C);
        b.describe(unit, module.debug.add_subprogram(symbol.as_bytes(), file, place.line));
        b.set_position(Position::new(file, place.line, place.column));
        let context = b.parameter(0);
        b.limit_stack(context, offset_of!(Context, stack_limit) as i32);

        let is_top_level = symbol == TOP_LEVEL;
        let locals = Vec::new();
        Generator { environment: self, module: &mut module, b, file, context, locals, is_top_level }
            .body(parameters, body)?;
        module.define(symbol, function)?;
        Ok(module)
    }
}

impl<'a> Generator<'a> {
    fn body(mut self, parameters: &'a [String], body: &'a [Statement]) -> Result<()> {
        for (index, name) in (1..).zip(parameters) {
            let argument = self.b.parameter(index);
            self.declare(name, argument);
        }
        let nil = self.b.int(WORD, 0);
        if self.environment.is_stressed {
            self.call_host(runtime::COLLECT, nil);
        }
        let result = match body {
            [Statement::Evaluate(expression)] if self.is_top_level => self.expression(expression)?,
            _ => self.block(body).map(|()| nil)?,
        };
        self.b.ret(&[result]);
        Ok(())
    }

    fn declare(&mut self, name: &'a str, value: Value) {
        let variable = self.b.declare_reference(WORD);
        self.b.set_variable(variable, value);
        self.locals.push((name, variable));
    }

    fn local(&self, name: &str) -> Option<Variable> {
        self.locals.iter().rfind(|local| local.0 == name).map(|local| local.1)
    }

    /// Gives the instructions from here on the position `place`.
    fn at(&mut self, place: Place) {
        self.b.set_position(Position::new(self.file, place.line, place.column));
    }

    fn call_host(&mut self, name: &str, argument: Value) -> Value {
        let callee = self.b.address_of(self.module.declare(name));
        let result = self.b.call(callee, &[self.context, argument], &[WORD])[0];
        self.b.mark_reference(result);
        result
    }
}

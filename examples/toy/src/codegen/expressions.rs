//! Expressions, with the checks of their types and bounds. Each word that is loaded or returned may be a reference.

use super::{Generator, WORD, function_symbol, global_symbol, is_builtin, signature};
use crate::runtime::{self, DIVISION_BY_ZERO, NO_MEMORY, NOT_A_NUMBER, NOT_AN_ARRAY, OUT_OF_BOUNDS};
use crate::syntax::{Error, Expression, Kind, Operator, Place, Result};
use crate::value;
use gisel::IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge};
use gisel::{Align, Type, Value, emit};

impl Generator<'_> {
    pub(super) fn expression(&mut self, expression: &Expression) -> Result<Value> {
        let place = expression.place;
        Ok(match &expression.kind {
            Kind::Nil => self.b.int(WORD, 0),
            &Kind::Number(number) => self.b.int(WORD, value::of_number(number) as i64),
            Kind::Name(name) if let Some(variable) = self.local(name) => self.b.get_variable(variable),
            Kind::Name(_) | Kind::Index(..) => {
                let address = self.address(expression)?;
                let word = self.b.load(WORD, address, Align::of(WORD));
                self.b.mark_reference(word);
                word
            }
            Kind::Array(elements) => self.array(place, elements)?,
            Kind::Call(name, arguments) if is_builtin(name, arguments.len()) => {
                let argument = self.expression(&arguments[0])?;
                self.at(place);
                self.builtin(name, argument)
            }
            Kind::Call(name, arguments) => {
                let (callee, values) = self.prepare_call(place, name, arguments)?;
                let result = self.b.call_as(&signature(arguments.len()), callee, &values)[0];
                self.b.mark_reference(result);
                result
            }
            Kind::Binary(operator, left, right) => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                self.at(place);
                self.binary(*operator, left, right)
            }
        })
    }

    /// Where a global variable or an element is.
    pub(super) fn address(&mut self, expression: &Expression) -> Result<Value> {
        match &expression.kind {
            Kind::Name(name) if self.environment.jit.address(global_symbol(name)).is_some() => {
                Ok(self.b.address_of(self.module.declare(global_symbol(name))))
            }
            Kind::Name(name) => Err(Error::at(expression.place, format!("there is no variable `{name}`"))),
            Kind::Index(array, index) => {
                let (array, index) = (self.expression(array)?, self.expression(index)?);
                self.at(expression.place);
                let (length, index) = (self.length(array), self.number(index));
                let b = &mut self.b;
                emit!(b, trap_if(icmp(Uge, index, ashr(length, 1)), OUT_OF_BOUNDS));
                Ok(self.element(array, index))
            }
            _ => Err(Error::at(expression.place, "only a variable or an element can be assigned to")),
        }
    }

    /// The callee and the arguments of a call. A function may be called before it is defined.
    pub(super) fn prepare_call(
        &mut self,
        place: Place,
        name: &str,
        given: &[Expression],
    ) -> Result<(Value, Vec<Value>)> {
        let mut values = vec![self.context];
        for argument in given {
            values.push(self.expression(argument)?);
        }
        let symbol = function_symbol(name, given.len());
        self.environment.jit.declare(&symbol, &signature(given.len()))?;
        self.at(place);
        Ok((self.b.address_of(self.module.declare(symbol)), values))
    }

    fn builtin(&mut self, name: &str, argument: Value) -> Value {
        match name {
            "array" => {
                let length = self.number(argument);
                self.allocate(length)
            }
            "len" => self.length(argument),
            _ => self.call_host(runtime::PRINT, argument),
        }
    }

    fn allocate(&mut self, length: Value) -> Value {
        let (array, b) = (self.call_host(runtime::ALLOCATE, length), &mut self.b);
        emit!(b, trap_if(icmp(Eq, array, 0), NO_MEMORY));
        array
    }

    fn array(&mut self, place: Place, elements: &[Expression]) -> Result<Value> {
        let values = elements.iter().map(|element| self.expression(element)).collect::<Result<Vec<_>>>()?;
        self.at(place);
        let length = self.b.int(WORD, values.len() as i64);
        let array = self.allocate(length);
        for (index, value) in (0..).zip(values) {
            let index = self.b.int(WORD, index);
            let address = self.element(array, index);
            self.b.store(value, address, Align::of(WORD));
        }
        Ok(array)
    }

    /// The length of `array`, as a value. Nil needs no test, since a load through it faults.
    fn length(&mut self, array: Value) -> Value {
        let b = &mut self.b;
        emit!(b, trap_if(icmp(Ne, and(array, 1), 0), NOT_AN_ARRAY));
        emit!(b, load_or_trap(WORD, inttoptr(Type::PTR, array), Align::of(WORD), NOT_AN_ARRAY))
    }

    fn element(&mut self, array: Value, index: Value) -> Value {
        let b = &mut self.b;
        emit!(b, ptr_add(inttoptr(Type::PTR, array), mul(add(index, 1), i64::from(WORD.bytes()))))
    }

    /// The integer that `word` stands for.
    fn number(&mut self, word: Value) -> Value {
        let b = &mut self.b;
        emit!(b, trap_if(icmp(Eq, and(word, 1), 0), NOT_A_NUMBER));
        b.ashr(word, 1)
    }

    fn binary(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        let (x, y) = match operator {
            Operator::Equal | Operator::Unequal => (left, right),
            _ => (self.number(left), self.number(right)),
        };
        let b = &mut self.b;
        if matches!(operator, Operator::Divide | Operator::Remainder) {
            emit!(b, trap_if(icmp(Eq, y, 0), DIVISION_BY_ZERO));
        }
        let mut compare = |predicate| emit!(b, zext(WORD, icmp(predicate, x, y)));
        let result = match operator {
            Operator::Equal => compare(Eq),
            Operator::Unequal => compare(Ne),
            Operator::Less => compare(Slt),
            Operator::AtMost => compare(Sle),
            Operator::Greater => compare(Sgt),
            Operator::AtLeast => compare(Sge),
            Operator::Add => b.add(x, y),
            Operator::Subtract => b.sub(x, y),
            Operator::Multiply => b.mul(x, y),
            Operator::Divide => b.sdiv(x, y),
            Operator::Remainder => b.srem(x, y),
        };
        emit!(b, or(shl(result, 1), 1))
    }
}

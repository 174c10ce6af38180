//! A front end with no optimizer: it walks a tree, checks each index, and computes everything anew where it is used.

use crate::shapes::{Body, Frontend, Operator};
use std::ops;

/// How many cells a program may use.
pub const CELLS: usize = 1 << 16;
const LOCALS: usize = 8;

#[derive(Clone)]
pub enum Expression {
    Number(i64),
    Count,
    Local(usize),
    Cell(Box<Expression>),
    Binary(Operator, Box<[Expression; 2]>),
}

impl From<i64> for Expression {
    fn from(number: i64) -> Expression {
        Expression::Number(number)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $operator:ident,)*) => {$(
        impl<T: Into<Expression>> ops::$name<T> for Expression {
            type Output = Expression;

            fn $method(self, other: T) -> Expression {
                Expression::Binary(Operator::$operator, Box::new([self, other.into()]))
            }
        }
    )*};
}

operators! { Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitXor bitxor Xor, Shl shl Shl, Shr shr Lshr, }

/// A condition holds if its first value is below its second.
pub enum Statement {
    /// Its first expression is a local or a cell.
    Assign(Expression, Expression),
    If([Expression; 2], Vec<Statement>, Vec<Statement>),
    While([Expression; 2], Vec<Statement>),
}

/// Where a front end keeps the locals of its programs.
#[derive(Clone, Copy)]
pub enum Storage {
    Variables,
    Slots,
}

/// Statements, whose result is the first local.
#[derive(Clone, Copy)]
pub struct Program<'a>(pub &'a [Statement], pub Storage);

impl Body for Program<'_> {
    fn build<F: Frontend>(self, f: &mut F) {
        let declare = |_| match self.1 {
            Storage::Variables => Local::Variable(f.declare()),
            Storage::Slots => Local::Slot(f.slot()),
        };
        let mut walk = Walk { locals: (0..LOCALS).map(declare).collect(), f };
        (0..LOCALS).for_each(|index| walk.statement(&Statement::Assign(Expression::Local(index), 0.into())));
        walk.statements(self.0);
        let result = walk.value(&Expression::Local(0));
        f.ret(result);
    }
}

enum Local<F: Frontend> {
    Variable(F::Variable),
    Slot(F::Slot),
}

struct Walk<'a, F: Frontend> {
    f: &'a mut F,
    locals: Vec<Local<F>>,
}

impl<F: Frontend> Walk<'_, F> {
    fn cell(&mut self, index: &Expression) -> F::Value {
        let (index, last) = (self.value(index), self.f.constant(CELLS as i64 - 1));
        let is_outside = self.f.is_below(last, index);
        self.f.trap_if(is_outside);
        let (cells, bytes) = (self.f.parameter(0), self.f.with_constant(Operator::Mul, index, 8));
        self.f.offset(cells, bytes)
    }

    fn value(&mut self, expression: &Expression) -> F::Value {
        match expression {
            Expression::Number(number) => self.f.constant(*number),
            Expression::Count => self.f.parameter(1),
            Expression::Local(index) => match self.locals[*index] {
                Local::Variable(variable) => self.f.get(variable),
                Local::Slot(slot) => self.f.load_slot(slot),
            },
            Expression::Cell(index) => {
                let address = self.cell(index);
                self.f.load(address)
            }
            Expression::Binary(operator, sides) => {
                let [x, y] = sides.each_ref().map(|side| self.value(side));
                self.f.binary(*operator, x, y)
            }
        }
    }

    fn assign(&mut self, place: &Expression, value: F::Value) {
        match place {
            Expression::Local(index) => match self.locals[*index] {
                Local::Variable(variable) => self.f.set(variable, value),
                Local::Slot(slot) => self.f.store_slot(value, slot),
            },
            Expression::Cell(index) => {
                let address = self.cell(index);
                self.f.store(value, address);
            }
            _ => panic!("only a local or a cell can be assigned"),
        }
    }

    fn branch(&mut self, condition: &[Expression; 2], yes: F::Block, no: F::Block) {
        let [x, y] = condition.each_ref().map(|side| self.value(side));
        let holds = self.f.is_below(x, y);
        self.f.branch(holds, yes, no);
    }

    fn arm(&mut self, block: F::Block, statements: &[Statement], next: F::Block) {
        self.f.enter(block);
        self.statements(statements);
        self.f.jump(next);
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(place, value) => {
                let value = self.value(value);
                self.assign(place, value);
            }
            Statement::If(condition, then, otherwise) => {
                let [yes, no, after] = [(); 3].map(|()| self.f.block());
                self.branch(condition, yes, no);
                self.arm(yes, then, after);
                self.arm(no, otherwise, after);
                self.f.enter(after);
            }
            Statement::While(condition, statements) => {
                let [head, body, after] = [(); 3].map(|()| self.f.block());
                self.f.jump(head);
                self.f.switch_to(head);
                self.branch(condition, body, after);
                self.arm(body, statements, head);
                self.f.seal(head);
                self.f.enter(after);
            }
        }
    }
}

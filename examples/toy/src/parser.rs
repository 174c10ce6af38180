//! Parses by recursive descent.

use crate::lexer::{self, Token};
use crate::syntax::Operator::*;
use crate::syntax::{Definition, Error, Expression, Item, Kind, Operator, Result, Statement};
use crate::value;

/// The parser and the code generator recurse on the tree, so its depth has a limit.
const MAX_DEPTH: u32 = 200;
const KEYWORDS: [&str; 7] = ["else", "fn", "if", "let", "nil", "return", "while"];
/// The operators, from those that bind least.
const PRECEDENCE: [&[(&str, Operator)]; 3] = [
    &[("==", Equal), ("!=", Unequal), ("<", Less), ("<=", AtMost), (">", Greater), (">=", AtLeast)],
    &[("+", Add), ("-", Subtract)],
    &[("*", Multiply), ("/", Divide), ("%", Remainder)],
];

pub fn parse(text: &str, first_line: u32) -> Result<Vec<Item>> {
    let mut parser = Parser { tokens: &lexer::tokens(text, first_line), depth: 0 };
    let mut items = Vec::new();
    while !parser.peek().text.is_empty() {
        items.push(parser.item()?);
    }
    Ok(items)
}

struct Parser<'t> {
    tokens: &'t [Token<'t>],
    depth: u32,
}

impl<'t> Parser<'t> {
    fn peek(&self) -> Token<'t> {
        self.tokens[0]
    }

    fn advance(&mut self) {
        self.tokens = &self.tokens[1..];
    }

    fn accept(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        if is_next {
            self.advance();
        }
        is_next
    }

    fn expected(&self, what: &str) -> Error {
        let Token { text, place } = self.peek();
        Error { is_incomplete: text.is_empty(), ..Error::at(place, format!("expected {what}")) }
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.accept(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Error::at(self.peek().place, "this is nested too deeply")) } else { Ok(()) }
    }

    fn name(&mut self, what: &str) -> Result<String> {
        let text = self.peek().text;
        if !text.starts_with(|first: char| first.is_alphabetic() || first == '_') || KEYWORDS.contains(&text) {
            return Err(self.expected(what));
        }
        self.advance();
        Ok(text.into())
    }

    /// Elements with commas between them, up to `end`.
    fn list<T>(&mut self, end: &str, element: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        while !self.accept(end) {
            if !elements.is_empty() {
                self.expect(",")?;
            }
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    fn item(&mut self) -> Result<Item> {
        let place = self.peek().place;
        if !self.accept("fn") {
            return self.statement().map(Item::Statement);
        }
        let name = self.name("a name")?;
        self.expect("(")?;
        let parameters = self.list(")", |parser| parser.name("a parameter"))?;
        Ok(Item::Function(Definition { place, name, parameters, body: self.block()? }))
    }

    fn block(&mut self) -> Result<Vec<Statement>> {
        self.expect("{")?;
        self.descend()?;
        let mut statements = Vec::new();
        while !self.accept("}") {
            statements.push(self.statement()?);
        }
        self.depth -= 1;
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement> {
        if self.accept("while") {
            return Ok(Statement::While(self.expression()?, self.block()?));
        } else if self.accept("if") {
            let (condition, then) = (self.expression()?, self.block()?);
            let otherwise = if self.accept("else") { self.block()? } else { Vec::new() };
            return Ok(Statement::If(condition, then, otherwise));
        }
        let statement = if self.accept("let") {
            let name = self.name("a name")?;
            self.expect("=")?;
            Statement::Let(name, self.expression()?)
        } else if self.accept("return") {
            Statement::Return(self.expression()?)
        } else {
            let first = self.expression()?;
            if self.accept("=") { Statement::Assign(first, self.expression()?) } else { Statement::Evaluate(first) }
        };
        self.expect(";")?;
        Ok(statement)
    }

    fn expression(&mut self) -> Result<Expression> {
        let depth = self.depth;
        self.descend()?;
        let expression = self.binary(0);
        self.depth = depth;
        expression
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.indexed() };
        let mut left = self.binary(level + 1)?;
        while let Some(&(_, operator)) = operators.iter().find(|own| own.0 == self.peek().text) {
            let place = self.peek().place;
            self.advance();
            self.descend()?;
            left = Expression { place, kind: Kind::Binary(operator, left.into(), self.binary(level + 1)?.into()) };
        }
        Ok(left)
    }

    fn indexed(&mut self) -> Result<Expression> {
        let mut array = self.primary()?;
        while let Token { text: "[", place } = self.peek() {
            self.advance();
            self.descend()?;
            array = Expression { place, kind: Kind::Index(array.into(), self.expression()?.into()) };
            self.expect("]")?;
        }
        Ok(array)
    }

    fn primary(&mut self) -> Result<Expression> {
        let Token { text, place } = self.peek();
        let kind = if self.accept("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        } else if text.starts_with(|first: char| first.is_ascii_digit()) {
            self.advance();
            let number = text.parse().ok().filter(|&number| number <= value::MAX_NUMBER);
            Kind::Number(number.ok_or_else(|| Error::at(place, "this is no number of 63 bits"))?)
        } else if self.accept("nil") {
            Kind::Nil
        } else if self.accept("-") {
            self.descend()?;
            Kind::Binary(Subtract, Expression { place, kind: Kind::Number(0) }.into(), self.indexed()?.into())
        } else if self.accept("[") {
            Kind::Array(self.list("]", Self::expression)?)
        } else {
            let name = self.name("a value")?;
            if self.accept("(") { Kind::Call(name, self.list(")", Self::expression)?) } else { Kind::Name(name) }
        };
        Ok(Expression { place, kind })
    }
}

//! The syntax tree, and the errors that name a place in it.

/// A line and a column, both from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub line: u32,
    pub column: u32,
}

/// Why a program was refused, or has stopped.
#[derive(Debug)]
pub struct Error {
    pub place: Option<Place>,
    pub message: String,
    /// Whether more lines could mend it, so that the REPL reads on.
    pub is_incomplete: bool,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn at(place: Place, message: impl Into<String>) -> Error {
        Error { place: Some(place), message: message.into(), is_incomplete: false }
    }
}

impl From<gisel::Error> for Error {
    fn from(error: gisel::Error) -> Error {
        Error { place: None, message: error.to_string(), is_incomplete: false }
    }
}

pub enum Item {
    Function(Definition),
    Statement(Statement),
}

pub struct Definition {
    pub place: Place,
    pub name: String,
    pub parameters: Vec<String>,
    pub body: Vec<Statement>,
}

pub enum Statement {
    Let(String, Expression),
    Assign(Expression, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    While(Expression, Vec<Statement>),
    Return(Expression),
    Evaluate(Expression),
}

pub struct Expression {
    pub place: Place,
    pub kind: Kind,
}

pub enum Kind {
    Nil,
    Number(i64),
    Name(String),
    Array(Vec<Expression>),
    Index(Box<Expression>, Box<Expression>),
    Call(String, Vec<Expression>),
    Binary(Operator, Box<Expression>, Box<Expression>),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

//! The programs whose run time is measured. The cells start with random numbers.

use crate::naive::Expression::{self, Count, Local};
use crate::naive::Statement::{self, Assign, If, While};

const SUM: Expression = Local(0);
const I: Expression = Local(1);
const J: Expression = Local(2);
const K: Expression = Local(3);
const X: Expression = Local(4);
const Y: Expression = Local(5);

/// The name of a program, its count and its statements.
pub type Kernel = (&'static str, u64, Vec<Statement>);

pub fn all() -> [Kernel; 6] {
    [
        ("Sieve", 60_000, sieve()),
        ("Matrix product", 100, matrix_product()),
        ("Collatz", 5_000, collatz()),
        ("Insertion sort", 1_500, insertion_sort()),
        ("Histogram", 500_000, histogram()),
        ("Common subsequence", 700, common_subsequence()),
    ]
}

fn cell(index: Expression) -> Expression {
    Expression::Cell(Box::new(index))
}

fn count_up(counter: Expression, from: impl Into<Expression>, mut body: Vec<Statement>) -> Vec<Statement> {
    body.push(Assign(counter.clone(), counter.clone() + 1));
    vec![Assign(counter.clone(), from.into()), While([counter, Count], body)]
}

fn join<const N: usize>(parts: [Vec<Statement>; N]) -> Vec<Statement> {
    parts.into_iter().flatten().collect()
}

fn sieve() -> Vec<Statement> {
    let strike = While([J, Count], vec![Assign(cell(J), 1.into()), Assign(J, J + I)]);
    let prime = vec![Assign(SUM, SUM + 1), Assign(J, I * 2), strike];
    let clear = count_up(I, 0, vec![Assign(cell(I), 0.into())]);
    join([clear, count_up(I, 2, vec![If([cell(I), 1.into()], prime, vec![])])])
}

fn matrix_product() -> Vec<Statement> {
    let element =
        |matrix: i64, row: Expression, column: Expression| cell(Count * Count * matrix + row * Count + column);
    let dot = count_up(K, 0, vec![Assign(X, X + element(0, I, K) * element(1, K, J))]);
    let keep = vec![Assign(element(2, I, J), X), Assign(SUM, SUM ^ element(2, I, J))];
    count_up(I, 0, count_up(J, 0, join([vec![Assign(X, 0.into())], dot, keep])))
}

fn collatz() -> Vec<Statement> {
    let step = If([X & 1, 1.into()], vec![Assign(X, X >> 1)], vec![Assign(X, X * 3 + 1)]);
    count_up(I, 1, vec![Assign(X, I), While([1.into(), X], vec![step, Assign(SUM, SUM + 1)])])
}

fn insertion_sort() -> Vec<Statement> {
    let shift = While([X, cell(J - 1)], vec![Assign(cell(J), cell(J - 1)), Assign(J, J - 1)]);
    let insert = vec![Assign(X, cell(I)), Assign(J, I), shift, Assign(cell(J), X), Assign(SUM, SUM + J)];
    join([vec![Assign(cell(0.into()), 0.into())], count_up(I, 1, insert)])
}

fn histogram() -> Vec<Statement> {
    let bucket = || cell((X >> 20) & 1023);
    let mut round = vec![Assign(X, X ^ (X << 13)), Assign(X, X ^ (X >> 7)), Assign(X, X ^ (X << 17))];
    round.extend([Assign(bucket(), bucket() + 1), Assign(SUM, SUM + bucket())]);
    join([vec![Assign(X, Count)], count_up(I, 0, round)])
}

/// Of two texts with four letters. A row of the table lies behind them.
fn common_subsequence() -> Vec<Statement> {
    let table = |column: Expression| cell(Count * 2 + column);
    let longer = If([table(J), table(J - 1)], vec![Assign(table(J), table(J - 1))], vec![]);
    let compare = If([(cell(I) ^ cell(Count + J)) & 3, 1.into()], vec![Assign(table(J), X + 1)], vec![longer]);
    let row = join([vec![Assign(X, 0.into())], count_up(J, 1, vec![Assign(Y, table(J)), compare, Assign(X, Y)])]);
    let clear = count_up(J, 0, vec![Assign(table(J), 0.into())]);
    join([clear, count_up(I, 1, row), vec![Assign(SUM, table(Count - 1))]])
}

//! Vectors, and vectors of i1, that cross loops and branches.

use super::{Ints, Writer};
use std::fmt::Write;

impl Writer {
    fn label(&mut self) -> String {
        self.count += 1;
        format!("b{}", self.count)
    }

    /// Ends the current block with `terminator`, starts `next`, and returns the one that ended.
    fn branch(&mut self, terminator: String, next: &str) -> String {
        writeln!(self.text, "  {terminator}\n{next}:").unwrap();
        std::mem::replace(&mut self.block, next.into())
    }

    /// A loop of one block that carries a sum and a mask. Part of its work is the same in each round, and part is
    /// done twice.
    pub(super) fn repeated(&mut self, ty: Ints) -> String {
        let flags = Ints { bits: 1, ..ty };
        let (first_mask, first_sum) = (self.mask(ty.lanes, 1), self.operand(ty));
        let [x, y] = [(); 2].map(|_| self.operand(ty));
        let [body, exit] = [(); 2].map(|_| self.label());
        let before = self.branch(format!("br label %{body}"), &body);
        let round = self.value(format!("phi i32 [0, %{before}], [%{body}.round, %{body}]"));
        let mask = self.value(format!("phi {flags} [{first_mask}, %{before}], [%{body}.mask, %{body}]"));
        let sum = self.value(format!("phi {ty} [{first_sum}, %{before}], [%{body}.sum, %{body}]"));
        let [outer, inner] = [(); 2].map(|_| self.pick(&["mul", "sub", "xor", "or"]));
        let invariant = self.value(format!("{outer} {ty} {x}, {y}"));
        let [term, again] = [(); 2].map(|_| self.value(format!("{inner} {ty} {sum}, {invariant}")));
        let holds = self.value(format!("icmp ult {ty} {again}, {x}"));
        let other = self.arithmetic(ty);
        let chosen = self.value(format!("select {flags} {mask}, {ty} {term}, {ty} {other}"));
        let logic = self.pick(&["and", "or", "xor"]);
        writeln!(self.text, "  %{body}.mask = {logic} {flags} {mask}, {holds}").unwrap();
        writeln!(self.text, "  %{body}.sum = add {ty} {chosen}, {sum}").unwrap();
        writeln!(self.text, "  %{body}.round = add i32 {round}, 1").unwrap();
        let goes_on = self.value(format!("icmp ult i32 {round}, 3"));
        self.branch(format!("br i1 {goes_on}, label %{body}, label %{exit}"), &exit);
        let last = self.value(format!("phi {flags} [%{body}.mask, %{body}]"));
        self.value(format!("select {flags} {last}, {ty} %{body}.sum, {ty} {invariant}"))
    }

    /// A choice by the mask of one of three paths, the first of which has two edges.
    pub(super) fn merged(&mut self, ty: Ints) -> String {
        let flags = Ints { bits: 1, ..ty };
        let [one, other, join] = [(); 3].map(|_| self.label());
        let direct = self.mask(ty.lanes, 1);
        let address = self.address("%in", 4);
        let word = self.value(format!("load i8, ptr {address}"));
        let case = self.value(format!("and i8 {word}, 3"));
        let cases = format!("i8 0, label %{join} i8 1, label %{one} i8 2, label %{join}");
        let before = self.branch(format!("switch i8 {case}, label %{other} [{cases}]"), &one);
        let first = self.mask(ty.lanes, 2);
        self.branch(format!("br label %{join}"), &other);
        let second = if self.random.bool() { self.mask(ty.lanes, 0) } else { "splat (i1 true)".into() };
        self.branch(format!("br label %{join}"), &join);
        let edges = format!("[{direct}, %{before}], [{first}, %{one}], [{direct}, %{before}], [{second}, %{other}]");
        let mask = self.value(format!("phi {flags} {edges}"));
        let [x, y] = [(); 2].map(|_| self.operand(ty));
        self.value(format!("select {flags} {mask}, {ty} {x}, {ty} {y}"))
    }
}

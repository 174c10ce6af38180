//! The rows of a function's line table, and the ranges of its scopes.

use super::{Step, extend};
use crate::debug::{Body, EntryId, Info, Position};
use crate::{Function, Inst};
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub(in crate::native) struct Row {
    pub offset: u32,
    pub file: Option<EntryId>,
    pub line: u32,
    pub column: u32,
    /// Whether a debugger stops here for the line.
    pub is_statement: bool,
    pub ends_prologue: bool,
}

struct Walk<'a> {
    body: &'a Body,
    rows: Vec<Row>,
    /// The position of the current row, and the file and the line of the last that had a line.
    current: Position,
    line: (Option<EntryId>, u32),
    is_in_prologue: bool,
    ranges: Vec<Vec<Range<u32>>>,
    /// Where the code of the current scope has started.
    scope_start: u32,
}

/// The rows for `steps`, and the ranges of each scope.
pub(super) fn describe(
    info: &Info,
    function: &Function,
    body: &Body,
    steps: &[Step],
) -> (Vec<Row>, Vec<Vec<Range<u32>>>) {
    let own = body.scopes[0];
    let declared = info.entry(own.entry).filter(|_| own.start.line == 0);
    let start = declared.map_or(own.start, |entry| Position { file: entry.file, line: entry.line, ..own.start });
    let first =
        Row { offset: 0, file: start.file, line: start.line, column: 0, is_statement: true, ends_prologue: false };
    let mut rows = Vec::with_capacity(body.points.len() + 1);
    rows.push(first);
    let ranges = vec![Vec::new(); body.scopes.len()];
    let mut walk = Walk {
        body,
        rows,
        current: start,
        line: (start.file, start.line),
        is_in_prologue: true,
        ranges,
        scope_start: 0,
    };

    let entered = entered_from_other_lines(function, body);
    let mut starts_block = false;
    let mut is_entered = false;
    for step in steps {
        if let Some(inst) = step.inst.filter(|&inst| function.previous(inst).is_none()) {
            starts_block = true;
            is_entered |= entered.binary_search(&inst).is_ok();
        }
        if step.bytes.is_empty() {
            continue;
        }
        match body.position(step.point) {
            Some(position) => walk.move_to(position, step.bytes.start, std::mem::take(&mut is_entered)),
            None if step.is_of_entry => walk.move_to(Position { scope: 0, ..start }, step.bytes.start, false),
            // The code ahead of a block in the layout need not be what ran before it.
            None if (starts_block || step.inst.is_none()) && !walk.is_in_prologue => {
                let scope = if step.point.is_some() { walk.current.scope } else { 0 };
                walk.move_to(Position { line: 0, column: 0, scope, ..walk.current }, step.bytes.start, false);
            }
            None => {}
        }
        starts_block = false;
    }
    // A function that has positions and no line, such as a thunk, is not the one of its declaration.
    if walk.is_in_prologue && body.points.iter().any(Option::is_some) {
        walk.rows.truncate(1);
        walk.rows[0].line = 0;
    }
    walk.close_scope(steps.last().map_or(0, |last| last.bytes.end));
    (walk.rows, walk.ranges)
}

/// The first instructions of the blocks that a branch on another line leads to, in the order of their numbers. A
/// debugger must stop there, even if the code ahead of them in the layout has their line.
fn entered_from_other_lines(function: &Function, body: &Body) -> Vec<Inst> {
    let mut hint = 0;
    let mut line = |inst| body.position(body.point_at(function.location(inst), &mut hint)).map(|own| own.line);
    let mut entered = Vec::new();
    for branch in function.blocks().filter_map(|block| function.last(block)) {
        let own = line(branch);
        let firsts = function.operands(branch).iter().filter_map(|operand| function.first(operand.block()?));
        entered.extend(firsts.filter(|&first| line(first) != own));
    }
    entered.sort_unstable();
    entered
}

impl Walk<'_> {
    /// Gives `position` to the code from `offset` on. A debugger stops at a new line, and also if it `is_entered`.
    #[inline]
    fn move_to(&mut self, position: Position, offset: u32, is_entered: bool) {
        let Position { file, line, column, scope } = position;
        if scope != self.current.scope {
            self.close_scope(offset);
        }
        let ends_prologue = self.is_in_prologue && line != 0;
        let is_statement = line != 0 && (ends_prologue || is_entered || (file, line) != self.line);
        let is_same = (file, line, column) == (self.current.file, self.current.line, self.current.column);
        if is_statement || !is_same {
            self.rows.push(Row { offset, file, line, column, is_statement, ends_prologue });
        }
        if line != 0 {
            self.line = (file, line);
            self.is_in_prologue = false;
        }
        self.current = position;
    }

    /// Adds the code up to `offset` to the current scope, and to those around it.
    fn close_scope(&mut self, offset: u32) {
        let start = std::mem::replace(&mut self.scope_start, offset);
        let outer = |&scope: &u32| (scope != 0).then(|| self.body.scopes[scope as usize].start.scope);
        for scope in std::iter::successors(Some(self.current.scope), outer) {
            extend(&mut self.ranges[scope as usize], start..offset);
        }
    }
}

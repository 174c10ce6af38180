//! Structured control flow, from any that is reducible. No block is copied, and each edge adds a bounded amount.
//!
//! The function is laid out along its dominator tree. A block that only one branch reaches becomes an arm of that
//! branch. The others follow their dominator in order, and the exits of a loop follow the loop. An edge that is neither
//! an arm, a break nor a continue writes its target to a label, and falls out of the constructs around it. A block
//! that other such edges pass on their way is guarded by a test of the label; most need none.
//!
//! A block thus runs once all the ways to it have met, which is what barriers and wave operations need.

mod convergence;
mod loops;
mod tokens;

use crate::opcodes::ControlOps;
pub(crate) use convergence::check_convergence;
use gisel::IntPredicate::Eq;
use gisel::generic::{G_BRCOND, G_SWITCH};
use gisel::optimize::{clean_up, ssa};
use gisel::*;
pub use loops::Loops;
use rustc_hash::FxHashMap;
pub use tokens::take_tokens;

/// From this depth on, blocks follow each other behind guards and nest no further. Drivers allow far less than SPIR-V.
const FLAT_DEPTH: u32 = 24;
/// How many operands of phis each value may cause. Past that, the values that cross blocks stay in variables.
const PHI_BUDGET: usize = 16;

enum Task {
    /// Continues with this block, if it is no arm, behind a guard if it needs one.
    Follow(Block),
    /// Lays out this block or the loop that it heads, but not what follows that.
    Enter(Block),
    /// Lays out the code of this block, and its arms.
    Code(Block),
    /// Starts an arm at this block.
    Arm(Block),
    /// Adds an edge to this block.
    Jump(Block),
    /// Ends an arm.
    Join(Block),
    /// Continues after a selection, with the `base` from before it.
    Merge(Block, u32),
    EndLoop,
}

struct Loop {
    header: Block,
    /// The block that holds the back edge.
    next: Block,
    merge: Block,
    outer_base: u32,
    /// How many edges break out of it.
    breaks: u32,
}

struct Layout<'a> {
    b: Builder<'a>,
    flow: &'a FlowGraph,
    loops: &'a Loops,
    label: u32,
    /// How often the label is tested.
    tests: u32,
    /// The blocks that follow each block's code, and those that follow each header's loop.
    followers: Vec<[Vec<Block>; 2]>,
    /// For each block, how many edges are on their way to it.
    arrivals: Vec<u32>,
    /// How many edges are on their way in all, and how many of those pass by the current arm.
    falling: u32,
    base: u32,
    depth: u32,
    /// Whether the builder's block lacks a terminator.
    is_open: bool,
    open_loops: Vec<Loop>,
    tasks: Vec<Task>,
}

/// Gives `function` structured control flow, with the marks of [`CONTROL`](crate::opcodes::CONTROL). Tells how many
/// tests of the label that takes. Values that cross many blocks may stay in [variables](ssa).
pub fn structure(function: &mut Function) -> Result<u32> {
    clean_up(function);
    let tied = take_tokens(function)?;
    let flow = FlowGraph::new(function);
    let loops = Loops::find(function, &flow, tied)?;
    let mut variables = ssa::Variables::default();
    let count = function.block_count();
    let budget = PHI_BUDGET * function.value_count();
    let mut followers = vec![[Vec::new(), Vec::new()]; count];
    for &block in flow.order() {
        ssa::demote_phis(function, block, |_| variables.fresh(), |from| from);
        let Some(dominator) = flow.dominator(block) else { continue };
        let left = loops.left(dominator, block);
        followers[left.unwrap_or(dominator).index()][usize::from(left.is_some())].push(block);
    }
    let mut layout = Layout {
        b: Builder::new(function),
        flow: &flow,
        loops: &loops,
        label: variables.fresh(),
        tests: 0,
        followers,
        arrivals: vec![0; count],
        falling: 0,
        base: 0,
        depth: 0,
        is_open: false,
        open_loops: Vec::new(),
        tasks: Vec::new(),
    };
    layout.run();
    let tests = layout.tests;
    clean_up(function);
    variables.repair(function);
    // What does not fit the budget stays in variables, which SPIR-V can hold.
    let _ = ssa::to_phis(function, budget);
    clean_up(function);
    Ok(tests)
}

impl Layout<'_> {
    fn run(&mut self) {
        self.schedule(Function::ENTRY, []);
        while let Some(task) = self.tasks.pop() {
            match task {
                Task::Follow(block) => self.follow(block),
                Task::Enter(block) => self.enter(block),
                Task::Code(block) => self.code(block),
                Task::Arm(start) => {
                    self.base = self.falling;
                    self.open(start);
                }
                Task::Jump(to) => self.jump(to),
                Task::Join(merge) => self.close(merge),
                Task::Merge(merge, base) => {
                    self.base = base;
                    self.depth -= 1;
                    self.open(merge);
                }
                Task::EndLoop => self.end_loop(),
            }
        }
        if self.is_open {
            self.b.unreachable();
        }
    }

    fn open(&mut self, block: Block) {
        self.b.switch_to(block);
        self.is_open = true;
    }

    fn close(&mut self, to: Block) {
        if std::mem::take(&mut self.is_open) {
            self.b.br(to);
        }
    }

    fn push_followers(&mut self, block: Block, after_loop: bool) {
        let followers = &self.followers[block.index()][usize::from(after_loop)];
        self.tasks.extend(followers.iter().rev().map(|&follower| Task::Follow(follower)));
    }

    /// Next comes `block`, then `between` from its last to its first, then what follows `block`.
    fn schedule(&mut self, block: Block, between: impl IntoIterator<Item = Task>) {
        self.push_followers(block, self.loops.is_header(block));
        self.tasks.extend(between);
        self.tasks.push(Task::Enter(block));
    }

    fn is_label(&mut self, block: Block) -> Value {
        self.tests += 1;
        let b = &mut self.b;
        emit!(b, icmp(Eq, get(Type::I32, self.label), block.index() as u32))
    }

    fn follow(&mut self, block: Block) {
        let arrivals = std::mem::take(&mut self.arrivals[block.index()]);
        self.falling -= arrivals;
        if arrivals == 0 {
            return;
        } else if self.falling == self.base {
            return self.schedule(block, []);
        }
        let start = self.b.new_block();
        let merge = self.b.new_block();
        let is_wanted = self.is_label(block);
        self.b.selection_merge(merge);
        self.b.brcond(is_wanted, start, merge);
        let ending = [Task::Merge(merge, self.base), Task::Join(merge)];
        self.depth += 1;
        if self.depth < FLAT_DEPTH {
            self.tasks.extend(ending);
            self.schedule(block, []);
        } else {
            self.schedule(block, ending);
        }
        self.tasks.push(Task::Arm(start));
    }

    fn enter(&mut self, block: Block) {
        if self.loops.is_header(block) {
            let [head, next, merge] = [(); 3].map(|()| self.b.new_block());
            self.close(head);
            self.b.switch_to(next);
            self.b.br(head);
            self.open(head);
            self.b.loop_merge(merge, next);
            self.open_loops.push(Loop { header: block, next, merge, outer_base: self.base, breaks: 0 });
            self.base = self.falling;
            self.depth += 1;
            self.tasks.push(Task::EndLoop);
            self.push_followers(block, false);
        }
        self.tasks.push(Task::Code(block));
    }

    /// What falls out of the body comes from inner loops, and either goes round again or goes further out.
    fn end_loop(&mut self) {
        let Some(Loop { header, next, merge, outer_base, breaks }) = self.open_loops.pop() else { return };
        let again = std::mem::take(&mut self.arrivals[header.index()]);
        self.falling -= again;
        if again > 0 && self.falling > self.base {
            let goes_round = self.is_label(header);
            self.b.brcond(goes_round, next, merge);
        } else {
            self.close(if again > 0 { next } else { merge });
        }
        self.falling += breaks;
        self.base = outer_base;
        self.depth -= 1;
        self.open(merge);
    }

    /// Where an edge to `to` goes if it is a continue or a break.
    fn exit(&self, to: Block) -> Option<Block> {
        let Loop { header, next, merge, .. } = *self.open_loops.last()?;
        if to == header { Some(next) } else { (self.loops.owner(to) != Some(header)).then_some(merge) }
    }

    /// Counts an edge to `to` that is no arm, and gives the label that it needs.
    fn depart(&mut self, to: Block) -> Option<Value> {
        let is_exit = self.exit(to).is_some();
        match self.open_loops.last_mut() {
            Some(open) if open.header == to => return None,
            Some(open) if is_exit => open.breaks += 1,
            _ => self.falling += 1,
        }
        self.arrivals[to.index()] += 1;
        Some(self.b.int(Type::I32, to.index() as i64))
    }

    fn jump(&mut self, to: Block) {
        if let Some(label) = self.depart(to) {
            self.b.set(label, self.label);
        }
        if let Some(exit) = self.exit(to) {
            self.close(exit);
        }
    }

    /// Whether `to` can be an arm of the branch in `from`.
    fn is_arm(&self, from: Block, to: Block) -> bool {
        let is_own = |&other: &Block| other == from || self.flow.dominates(to, other);
        let is_child = self.flow.dominator(to) == Some(from) && self.exit(to).is_none();
        self.depth < FLAT_DEPTH && is_child && self.flow.predecessors(to).iter().all(is_own)
    }

    fn code(&mut self, block: Block) {
        self.close(block);
        let successors: Vec<Block> = self.flow.successors(block).collect();
        let Some(last) = self.b.function().last(block).filter(|_| !successors.is_empty()) else { return };
        let opcode = self.b.function().opcode(last);
        let mut operands = self.b.function().operands(last).to_vec();
        let location = self.b.function().location(last);
        self.b.function_mut().remove(block, last);
        self.b.set_location(location);
        self.open(block);
        if let [only] = successors[..] {
            return self.jump(only);
        } else if opcode == G_BRCOND {
            let (condition, yes, no) = G_BRCOND::operands(self.b.function(), last, false);
            return self.branch(block, condition, [yes, no]);
        }
        let merge = self.begin_selection();
        let mut starts = FxHashMap::default();
        for &to in successors.iter().rev() {
            let start = *starts.entry(to).or_insert(self.b.new_block());
            self.tasks.push(Task::Join(merge));
            if self.is_arm(block, to) {
                self.schedule(to, [])
            } else {
                self.tasks.push(Task::Jump(to))
            }
            self.tasks.push(Task::Arm(start));
        }
        for operand in &mut operands {
            *operand = operand.block().map_or(*operand, |to| Operand::Block(starts[&to]));
        }
        self.b.push(G_SWITCH, &[], &operands);
    }

    fn begin_selection(&mut self) -> Block {
        let merge = self.b.new_block();
        self.b.selection_merge(merge);
        self.tasks.push(Task::Merge(merge, self.base));
        self.depth += 1;
        self.is_open = false;
        merge
    }

    fn branch(&mut self, from: Block, condition: Value, targets: [Block; 2]) {
        let exits = targets.map(|to| self.exit(to));
        let mut arms = targets.map(|to| exits == [None; 2] && self.is_arm(from, to));
        // What comes after an early return needs no arm.
        if let Some(at) = (0..2).find(|&at| arms[at] && self.flow.successors(targets[at]).next().is_none()) {
            arms[1 - at] = false;
        }
        let label = match [0, 1].map(|at| if arms[at] { None } else { self.depart(targets[at]) }) {
            [Some(yes), Some(no)] => Some(self.b.select(condition, yes, no)),
            [yes, no] => yes.or(no),
        };
        if let Some(label) = label {
            self.b.set(label, self.label);
        }
        if arms != [false; 2] {
            let merge = self.begin_selection();
            let starts = [0, 1].map(|at| if arms[at] { self.b.new_block() } else { merge });
            self.b.brcond(condition, starts[0], starts[1]);
            for at in [1, 0].into_iter().filter(|&at| arms[at]) {
                self.tasks.push(Task::Join(merge));
                self.schedule(targets[at], []);
                self.tasks.push(Task::Arm(starts[at]));
            }
        } else if exits[0] == exits[1] {
            if let Some(exit) = exits[0] {
                self.close(exit);
            }
        } else {
            let onwards = exits.contains(&None).then(|| self.b.new_block());
            let [yes, no] = exits.map(|exit| exit.or(onwards).unwrap_or(from));
            self.b.brcond(condition, yes, no);
            self.is_open = false;
            if let Some(onwards) = onwards {
                self.open(onwards);
            }
        }
    }
}

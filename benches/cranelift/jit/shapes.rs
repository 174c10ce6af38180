//! The functions that are timed. Each is written once, against what both builders can do.

/// The type of a compiled function. It takes cells and a count.
pub type Code = extern "C" fn(*mut u64, u64) -> u64;

pub const HOST: &str = "host";

pub extern "C" fn host(x: u64) -> u64 {
    x.rotate_left(5)
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    And,
    Xor,
    Shl,
    Lshr,
}

/// A builder, for words of 64 bits.
pub trait Frontend {
    type Value: Copy;
    type Block: Copy;
    type Variable: Copy;
    type Slot: Copy;

    fn parameter(&mut self, index: usize) -> Self::Value;
    fn constant(&mut self, number: i64) -> Self::Value;
    fn binary(&mut self, operator: Operator, x: Self::Value, y: Self::Value) -> Self::Value;
    fn is_below(&mut self, x: Self::Value, y: Self::Value) -> Self::Value;
    fn offset(&mut self, base: Self::Value, bytes: Self::Value) -> Self::Value;
    fn load(&mut self, address: Self::Value) -> Self::Value;
    fn store(&mut self, value: Self::Value, address: Self::Value);
    fn call_host(&mut self, argument: Self::Value) -> Self::Value;
    fn trap_if(&mut self, condition: Self::Value);
    fn declare(&mut self) -> Self::Variable;
    fn get(&mut self, variable: Self::Variable) -> Self::Value;
    fn set(&mut self, variable: Self::Variable, value: Self::Value);
    fn slot(&mut self) -> Self::Slot;
    fn load_slot(&mut self, slot: Self::Slot) -> Self::Value;
    fn store_slot(&mut self, value: Self::Value, slot: Self::Slot);
    fn block(&mut self) -> Self::Block;
    fn switch_to(&mut self, block: Self::Block);
    /// Says that all the jumps to `block` are there.
    fn seal(&mut self, block: Self::Block);
    fn jump(&mut self, to: Self::Block);
    fn branch(&mut self, condition: Self::Value, yes: Self::Block, no: Self::Block);
    fn ret(&mut self, value: Self::Value);

    fn with_constant(&mut self, operator: Operator, x: Self::Value, number: i64) -> Self::Value {
        let y = self.constant(number);
        self.binary(operator, x, y)
    }

    fn enter(&mut self, block: Self::Block) {
        self.seal(block);
        self.switch_to(block);
    }

    /// The address of the cell that the low bits of `index` choose.
    fn cell(&mut self, index: Self::Value) -> Self::Value {
        let wrapped = self.with_constant(Operator::And, index, 7);
        let bytes = self.with_constant(Operator::Shl, wrapped, 3);
        let cells = self.parameter(0);
        self.offset(cells, bytes)
    }
}

/// The code of a function.
pub trait Body: Copy {
    fn build<F: Frontend>(self, f: &mut F);
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// A row of loops, each with a conditional store.
    Loops,
    /// A row of diamonds, each with a check and a call.
    Calls,
    /// One block of arithmetic and loads.
    Straight,
}

/// About how many instructions each piece of a function has.
pub const PIECE: usize = 20;

impl Shape {
    pub const ALL: [Shape; 3] = [Shape::Loops, Shape::Calls, Shape::Straight];
}

/// So many pieces, which share up to eight variables and eight cells.
impl Body for (Shape, usize) {
    fn build<F: Frontend>(self, f: &mut F) {
        let (shape, pieces) = self;
        let count = f.parameter(1);
        let variables: Vec<F::Variable> = (0..pieces.clamp(2, 8)).map(|_| f.declare()).collect();
        variables.iter().for_each(|&variable| f.set(variable, count));
        for number in 0..pieces {
            let pair = [number, 3 * number + 1].map(|index| variables[index % variables.len()]);
            match shape {
                Shape::Loops => counted_loop(f, pair[0], number as i64),
                Shape::Calls => diamond(f, pair, number as i64),
                Shape::Straight => (0..2).for_each(|half| arithmetic(f, pair, (2 * number + half) as i64)),
            }
        }
        let mut result = f.get(variables[0]);
        for &variable in &variables[1..] {
            let next = f.get(variable);
            result = f.binary(Operator::Add, result, next);
        }
        f.ret(result);
    }
}

fn mix<F: Frontend>(f: &mut F, sum: F::Variable, cell: F::Value, number: i64) -> F::Value {
    let old = f.get(sum);
    let product = f.with_constant(Operator::Mul, old, 31 + number);
    let total = f.binary(Operator::Add, product, cell);
    let high = f.with_constant(Operator::Lshr, old, 7);
    let mixed = f.binary(Operator::Xor, total, high);
    f.set(sum, mixed);
    mixed
}

fn counted_loop<F: Frontend>(f: &mut F, sum: F::Variable, number: i64) {
    let [head, store, latch, after] = [(); 4].map(|()| f.block());
    let (counter, zero) = (f.declare(), f.constant(0));
    f.set(counter, zero);
    f.jump(head);
    f.switch_to(head);
    let index = f.get(counter);
    let turned = f.with_constant(Operator::Add, index, number);
    let address = f.cell(turned);
    let cell = f.load(address);
    let mixed = mix(f, sum, cell, number);
    let is_below = f.is_below(cell, mixed);
    f.branch(is_below, store, latch);
    f.enter(store);
    let current = f.get(sum);
    let difference = f.binary(Operator::Sub, current, cell);
    f.store(difference, address);
    f.jump(latch);
    f.enter(latch);
    let index = f.get(counter);
    let next = f.with_constant(Operator::Add, index, 1);
    f.set(counter, next);
    let count = f.parameter(1);
    let goes_on = f.is_below(next, count);
    f.branch(goes_on, head, after);
    f.seal(head);
    f.enter(after);
}

fn diamond<F: Frontend>(f: &mut F, [sum, other]: [F::Variable; 2], number: i64) {
    let [yes, no, after] = [(); 3].map(|()| f.block());
    let index = f.get(other);
    let address = f.cell(index);
    let cell = f.load(address);
    let one = f.constant(1);
    let is_zero = f.is_below(cell, one);
    f.trap_if(is_zero);
    let old = f.get(sum);
    let is_below = f.is_below(old, index);
    f.branch(is_below, yes, no);
    f.enter(yes);
    let argument = f.get(sum);
    let result = f.call_host(argument);
    let total = f.binary(Operator::Add, result, cell);
    f.set(other, total);
    f.jump(after);
    f.enter(no);
    mix(f, sum, cell, number);
    f.jump(after);
    f.enter(after);
}

fn arithmetic<F: Frontend>(f: &mut F, [sum, other]: [F::Variable; 2], number: i64) {
    let index = f.get(other);
    let address = f.cell(index);
    let cell = f.load(address);
    let mixed = mix(f, sum, cell, number);
    let difference = f.binary(Operator::Sub, mixed, index);
    f.set(other, difference);
}

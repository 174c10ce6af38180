//! Random programs as a front end with no optimizer writes them: every variable is in a slot, and expressions repeat.

use crate::expressions::{BYTES, Expressions, Scope};
use fastrand::Rng;
use gisel::IntPredicate::{Ne, Ult};
use gisel::{
    Align, Block, Builder, Data, DataType, Flags, Function, Linkage, Module, SymbolId, Traits, Type, Value, emit,
};

const HELPERS: usize = 4;
/// How many different expressions a function has of each kind.
const VARIETY: u64 = 8;

struct Statements<'a> {
    b: Builder<'a>,
    random: &'a mut Rng,
    scope: Scope,
    /// The first seed of its expressions.
    seed: u64,
    callees: &'a [SymbolId],
    /// Where the innermost loop ends.
    exit: Option<Block>,
}

impl<'a> Statements<'a> {
    fn expressions(&mut self) -> Expressions<'_, 'a> {
        let random = Rng::with_seed(self.seed + self.random.u64(..VARIETY));
        Expressions { b: &mut self.b, scope: &self.scope, random }
    }

    fn value(&mut self) -> Value {
        let depth = self.random.u32(..3);
        self.expressions().value(depth)
    }

    fn scalar(&mut self) -> Value {
        self.scope.scalars[self.random.usize(..self.scope.scalars.len())]
    }

    fn assign(&mut self, value: Value) {
        let slot = self.scalar();
        self.b.store(value, slot, Align::ONE);
    }

    fn arm(&mut self, block: Block, depth: u32, next: Block) {
        self.b.switch_to(block);
        for _ in 0..self.random.usize(..=1 + depth as usize) {
            self.statement(depth);
        }
        self.b.br(next);
    }

    fn statement(&mut self, depth: u32) {
        match self.random.u8(..if depth == 0 { 12 } else { 22 }) {
            0..4 => {
                let value = self.value();
                self.assign(value);
            }
            4..8 => self.store(),
            8 => self.transfer(),
            9..11 if !self.callees.is_empty() => self.call(),
            9..12 => self.divide(),
            12..15 => {
                let condition = self.expressions().condition(1);
                self.choose(condition, depth - 1);
            }
            15..17 => {
                let condition = self.short_circuit();
                self.choose(condition, depth - 1);
            }
            17 => self.switch(depth - 1),
            18 if let Some(exit) = self.exit => {
                let (condition, next) = (self.expressions().condition(1), self.b.new_block());
                self.b.brcond(condition, exit, next);
                self.b.switch_to(next);
            }
            _ => self.repeat(depth - 1),
        }
    }

    fn store(&mut self) {
        let (value, array) = (self.value(), self.expressions().array());
        let (ty, address) = self.expressions().element(array, 1);
        let value = self.b.resize(ty, value, false);
        self.b.set_flags(if self.random.u8(..20) == 0 { Flags::VOLATILE } else { Flags::empty() });
        self.b.store(value, address, Align::ONE);
        self.b.set_flags(Flags::empty());
    }

    fn transfer(&mut self) {
        let size = self.random.i64(1..=BYTES);
        let [to, from] = [(); 2].map(|()| {
            let array = self.expressions().array();
            self.b.offset(array, self.random.i64(0..=BYTES - size))
        });
        let b = &mut self.b;
        match self.random.bool() {
            true => emit!(b, memmove(to, from, int(Type::I64, size))),
            false => emit!(b, memset(to, int(Type::I8, size % 3), int(Type::I64, size))),
        }
    }

    fn call(&mut self) {
        let callee = self.b.address_of(self.callees[self.random.usize(..self.callees.len())]);
        let arguments = [self.value(), self.value(), self.expressions().array()];
        let result = self.b.call(callee, &arguments, &[Type::I64])[0];
        self.assign(result);
    }

    /// A division that must stay behind its test.
    fn divide(&mut self) {
        let (x, y) = (self.value(), self.value());
        let [divides, after] = [(); 2].map(|()| self.b.new_block());
        let b = &mut self.b;
        emit!(b, brcond(icmp(Ne, y, 0), divides, after));
        b.switch_to(divides);
        let quotient = b.udiv(x, y);
        self.assign(quotient);
        self.b.br(after);
        self.b.switch_to(after);
    }

    fn choose(&mut self, condition: Value, depth: u32) {
        let [yes, no, after] = [(); 3].map(|()| self.b.new_block());
        self.b.brcond(condition, yes, no);
        self.arm(yes, depth, after);
        self.arm(no, depth, after);
        self.b.switch_to(after);
    }

    fn short_circuit(&mut self) -> Value {
        let (first, start, is_or) = (self.expressions().condition(0), self.b.current_block(), self.random.bool());
        let [rest, after] = [(); 2].map(|()| self.b.new_block());
        let [yes, no] = if is_or { [after, rest] } else { [rest, after] };
        self.b.brcond(first, yes, no);
        self.b.switch_to(rest);
        let second = self.expressions().condition(1);
        self.b.br(after);
        self.b.switch_to(after);
        let decided = self.b.int(Type::I1, is_or.into());
        self.b.phi(Type::I1, &[(decided, start), (second, rest)])
    }

    /// Its first case falls through to the second.
    fn switch(&mut self, depth: u32) {
        let value = self.value();
        let [first, second, default, after] = [(); 4].map(|()| self.b.new_block());
        self.b.switch(value, default, &[(0, first), (1, second), (7, second), (-1, after)]);
        for (block, next) in [(first, second), (second, after), (default, after)] {
            self.arm(block, depth, next);
        }
        self.b.switch_to(after);
    }

    fn repeat(&mut self, depth: u32) {
        let rounds = if self.random.bool() { self.value() } else { self.b.int(Type::I64, self.random.i64(..)) };
        let [head, body, latch, after] = [(); 4].map(|()| self.b.new_block());
        let b = &mut self.b;
        let (counter, rounds) = (b.stack_slot(Type::I64), b.and(rounds, 3));
        emit!(b, store(int(Type::I64, 0), counter, Align::ONE));
        b.br(head);
        b.switch_to(head);
        emit!(b, brcond(icmp(Ult, load(Type::I64, counter, Align::ONE), rounds), body, after));
        b.switch_to(latch);
        emit!(b, store(add(load(Type::I64, counter, Align::ONE), 1), counter, Align::ONE));
        b.br(head);

        let outer = self.exit.replace(after);
        self.scope.counters.push(counter);
        self.arm(body, depth, latch);
        self.scope.counters.pop();
        self.exit = outer;
        self.b.switch_to(after);
    }

    /// Returns a hash of the scalars and of about half of the arrays, with the first of those in any case.
    fn finish(mut self) {
        let Scope { scalars, arrays, .. } = self.scope;
        let b = &mut self.b;
        let read = arrays.iter().enumerate().filter(|own| own.0 == 0 || self.random.bool());
        let words: Vec<Value> = read.flat_map(|(_, &array)| [0, 8, 16, 24].map(|at| b.offset(array, at))).collect();
        let start = b.int(Type::I64, 0);
        let hash = scalars
            .into_iter()
            .chain(words)
            .fold(start, |hash, at| emit!(b, add(mul(hash, 31), load(Type::I64, at, Align::ONE))));
        b.ret(&[hash]);
    }
}

fn array_type() -> DataType {
    DataType::array(Type::I8.into(), BYTES as u64)
}

/// It takes two numbers, and then an array if `parameters` has a pointer.
fn function(
    random: &mut Rng,
    parameters: &[Type],
    [variable, constant]: [SymbolId; 2],
    callees: &[SymbolId],
) -> Function {
    let is_main = parameters.len() == 2;
    let mut function = Function::new(parameters, &[Type::I64]);
    let mut b = Builder::new(&mut function);
    let scalars: Vec<Value> = (0..3).map(|_| b.stack_slot(Type::I64)).collect();
    for (at, &slot) in scalars.iter().enumerate() {
        let first = if at < 2 { b.parameter(at) } else { b.int(Type::I64, 1) };
        b.store(first, slot, Align::ONE);
    }
    let mut arrays = vec![b.address_of(variable)];
    arrays.extend((!is_main).then(|| b.parameter(2)));
    for byte in 0..if is_main { 3 } else { random.i64(0..2) } {
        let array = b.stack_slot(array_type());
        emit!(b, memset(array, int(Type::I8, byte), int(Type::I64, BYTES)));
        arrays.push(array);
    }
    let (seed, count, depth) = if is_main { (random.u32(..), 8, 3) } else { (random.u32(..), random.usize(1..4), 2) };
    let scope = Scope { scalars, counters: Vec::new(), arrays, constant };
    let mut statements = Statements { b, random, scope, seed: seed.into(), callees, exit: None };
    (0..count).for_each(|_| statements.statement(depth));
    statements.finish();
    function
}

/// Its function `main` takes two numbers of 64 bits, and gives one.
pub fn program(seed: u64) -> Module {
    let (mut module, random) = (Module::new(), &mut Rng::with_seed(seed));
    let data = [("variable", false), ("constant", true)].map(|(name, constant)| {
        let bytes: Vec<u8> = (0..BYTES).map(|_| random.u8(..)).collect();
        let mut data = Data::new(array_type(), bytes);
        data.constant = constant;
        let id = module.define_data(name, data).unwrap();
        module[id].linkage = Linkage::Internal;
        id
    });
    let mut helpers = Vec::new();
    for number in 0..HELPERS {
        let helper = function(random, &[Type::I64, Type::I64, Type::PTR], data, &helpers);
        let id = module.define(format!("helper{number}"), helper).unwrap();
        module[id].linkage = Linkage::Internal;
        module[id].traits = [Traits::empty(), Traits::ALWAYSINLINE, Traits::INLINEHINT][random.usize(..3)];
        helpers.push(id);
    }
    module.define("main", function(random, &[Type::I64; 2], data, &helpers)).unwrap();
    module
}

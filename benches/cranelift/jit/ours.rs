//! gisel, which keeps its target between functions and always verifies.

use crate::Backend;
use crate::shapes::{Body, Code, Frontend, HOST, Operator, host};
use gisel::{Align, Block, Builder, Compiler, Function, IntPredicate, Module, TrapCode, Type, Value, Variable};
use gisel_x86_64::{Jit, Linker, X86_64};

struct Ours<'a> {
    b: Builder<'a>,
    module: &'a mut Module,
    host: Option<Value>,
}

impl Frontend for Ours<'_> {
    type Value = Value;
    type Block = Block;
    type Variable = Variable;
    type Slot = Value;

    fn parameter(&mut self, index: usize) -> Value {
        self.b.parameter(index)
    }

    fn constant(&mut self, number: i64) -> Value {
        self.b.int(Type::I64, number)
    }

    fn binary(&mut self, operator: Operator, x: Value, y: Value) -> Value {
        match operator {
            Operator::Add => self.b.add(x, y),
            Operator::Sub => self.b.sub(x, y),
            Operator::Mul => self.b.mul(x, y),
            Operator::And => self.b.and(x, y),
            Operator::Xor => self.b.xor(x, y),
            Operator::Shl => self.b.shl(x, y),
            Operator::Lshr => self.b.lshr(x, y),
        }
    }

    fn is_below(&mut self, x: Value, y: Value) -> Value {
        self.b.icmp(IntPredicate::Ult, x, y)
    }

    fn offset(&mut self, base: Value, bytes: Value) -> Value {
        self.b.ptr_add(base, bytes)
    }

    fn load(&mut self, address: Value) -> Value {
        self.b.load(Type::I64, address, Align::of(Type::I64))
    }

    fn store(&mut self, value: Value, address: Value) {
        self.b.store(value, address, Align::of(Type::I64));
    }

    fn call_host(&mut self, argument: Value) -> Value {
        let callee = *self.host.get_or_insert_with(|| self.b.address_of(self.module.declare(HOST)));
        self.b.call(callee, &[argument], &[Type::I64])[0]
    }

    fn trap_if(&mut self, condition: Value) {
        self.b.trap_if(condition, TrapCode(1));
    }

    fn declare(&mut self) -> Variable {
        self.b.declare_variable(Type::I64)
    }

    fn get(&mut self, variable: Variable) -> Value {
        self.b.get_variable(variable)
    }

    fn set(&mut self, variable: Variable, value: Value) {
        self.b.set_variable(variable, value);
    }

    fn slot(&mut self) -> Value {
        self.b.stack_slot(Type::I64)
    }

    fn load_slot(&mut self, slot: Value) -> Value {
        self.load(slot)
    }

    fn store_slot(&mut self, value: Value, slot: Value) {
        self.store(value, slot);
    }

    fn block(&mut self) -> Block {
        self.b.new_block()
    }

    fn switch_to(&mut self, block: Block) {
        self.b.switch_to(block);
    }

    fn seal(&mut self, _: Block) {}

    fn jump(&mut self, to: Block) {
        self.b.br(to);
    }

    fn branch(&mut self, condition: Value, yes: Block, no: Block) {
        self.b.brcond(condition, yes, no);
    }

    fn ret(&mut self, value: Value) {
        self.b.ret(&[value]);
    }
}

impl Backend for Compiler<'_, X86_64> {
    type Jit = Jit;

    fn new_jit(&mut self) -> Jit {
        Linker::new().define(HOST, host as *const ()).jit()
    }

    fn add(&mut self, jit: &mut Jit, name: &str, body: impl Body) -> Code {
        let mut module = Module::new();
        let mut function = Function::new(&[Type::PTR, Type::I64], &[Type::I64]);
        body.build(&mut Ours { b: Builder::new(&mut function), module: &mut module, host: None });
        module.define(name, function).unwrap();
        jit.add(&self.compile(&module).unwrap()).unwrap();
        // SAFETY: this is the signature that was built.
        unsafe { jit.function(name) }.unwrap()
    }

    fn free(jit: Jit) {
        drop(jit);
    }
}

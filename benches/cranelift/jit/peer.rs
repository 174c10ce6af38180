//! Cranelift, which keeps its target and its contexts between functions, and runs without its verifier.

use crate::Backend;
use crate::shapes::{Body, Code, Frontend, HOST, Operator, host};
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    AbiParam, Block, FuncRef, InstBuilder, MemFlagsData, StackSlot, StackSlotData, StackSlotKind, TrapCode, Value,
};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module};

struct Theirs<'a> {
    b: FunctionBuilder<'a>,
    entry: Block,
    module: &'a mut JITModule,
    host: Option<FuncRef>,
}

impl Frontend for Theirs<'_> {
    type Value = Value;
    type Block = Block;
    type Variable = Variable;
    type Slot = StackSlot;

    fn parameter(&mut self, index: usize) -> Value {
        self.b.block_params(self.entry)[index]
    }

    fn constant(&mut self, number: i64) -> Value {
        self.b.ins().iconst(I64, number)
    }

    fn binary(&mut self, operator: Operator, x: Value, y: Value) -> Value {
        match operator {
            Operator::Add => self.b.ins().iadd(x, y),
            Operator::Sub => self.b.ins().isub(x, y),
            Operator::Mul => self.b.ins().imul(x, y),
            Operator::And => self.b.ins().band(x, y),
            Operator::Xor => self.b.ins().bxor(x, y),
            Operator::Shl => self.b.ins().ishl(x, y),
            Operator::Lshr => self.b.ins().ushr(x, y),
        }
    }

    fn is_below(&mut self, x: Value, y: Value) -> Value {
        self.b.ins().icmp(IntCC::UnsignedLessThan, x, y)
    }

    fn offset(&mut self, base: Value, bytes: Value) -> Value {
        self.b.ins().iadd(base, bytes)
    }

    fn load(&mut self, address: Value) -> Value {
        self.b.ins().load(I64, MemFlagsData::trusted(), address, 0)
    }

    fn store(&mut self, value: Value, address: Value) {
        self.b.ins().store(MemFlagsData::trusted(), value, address, 0);
    }

    fn call_host(&mut self, argument: Value) -> Value {
        let callee = *self.host.get_or_insert_with(|| {
            let mut signature = self.module.make_signature();
            signature.params.push(AbiParam::new(I64));
            signature.returns.push(AbiParam::new(I64));
            let id = self.module.declare_function(HOST, Linkage::Import, &signature).unwrap();
            self.module.declare_func_in_func(id, self.b.func)
        });
        let call = self.b.ins().call(callee, &[argument]);
        self.b.inst_results(call)[0]
    }

    fn trap_if(&mut self, condition: Value) {
        self.b.ins().trapnz(condition, TrapCode::unwrap_user(1));
    }

    fn declare(&mut self) -> Variable {
        self.b.declare_var(I64)
    }

    fn get(&mut self, variable: Variable) -> Value {
        self.b.use_var(variable)
    }

    fn set(&mut self, variable: Variable, value: Value) {
        self.b.def_var(variable, value);
    }

    fn slot(&mut self) -> StackSlot {
        self.b.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3))
    }

    fn load_slot(&mut self, slot: StackSlot) -> Value {
        let address = self.b.ins().stack_addr(I64, slot, 0);
        self.load(address)
    }

    fn store_slot(&mut self, value: Value, slot: StackSlot) {
        let address = self.b.ins().stack_addr(I64, slot, 0);
        self.store(value, address);
    }

    fn block(&mut self) -> Block {
        self.b.create_block()
    }

    fn switch_to(&mut self, block: Block) {
        self.b.switch_to_block(block);
    }

    fn seal(&mut self, block: Block) {
        self.b.seal_block(block);
    }

    fn jump(&mut self, to: Block) {
        self.b.ins().jump(to, &[]);
    }

    fn branch(&mut self, condition: Value, yes: Block, no: Block) {
        self.b.ins().brif(condition, yes, &[], no, &[]);
    }

    fn ret(&mut self, value: Value) {
        self.b.ins().return_(&[value]);
    }
}

pub struct Peer {
    isa: OwnedTargetIsa,
    context: Context,
    frontend: FunctionBuilderContext,
}

impl Peer {
    pub fn new(level: &str, allocator: &str) -> Peer {
        let mut flags = settings::builder();
        for (name, value) in [("opt_level", level), ("regalloc_algorithm", allocator), ("enable_verifier", "false")] {
            flags.set(name, value).unwrap();
        }
        let isa = cranelift_native::builder().unwrap().finish(settings::Flags::new(flags)).unwrap();
        Peer { isa, context: Context::new(), frontend: FunctionBuilderContext::new() }
    }
}

impl Backend for Peer {
    type Jit = JITModule;

    fn new_jit(&mut self) -> JITModule {
        let mut builder = JITBuilder::with_isa(self.isa.clone(), cranelift_module::default_libcall_names());
        builder.symbol(HOST, host as *const u8);
        JITModule::new(builder)
    }

    fn add(&mut self, module: &mut JITModule, name: &str, body: impl Body) -> Code {
        let Peer { context, frontend, .. } = self;
        module.clear_context(context);
        context.func.signature.params.extend([AbiParam::new(I64); 2]);
        context.func.signature.returns.push(AbiParam::new(I64));
        let mut b = FunctionBuilder::new(&mut context.func, frontend);
        let entry = b.create_block();
        b.append_block_params_for_function_params(entry);
        let mut theirs = Theirs { b, entry, module, host: None };
        theirs.enter(entry);
        body.build(&mut theirs);
        theirs.b.finalize(theirs.module.target_config());
        let id = module.declare_function(name, Linkage::Export, &context.func.signature).unwrap();
        module.define_function(id, context).unwrap();
        module.finalize_definitions().unwrap();
        // SAFETY: this is the signature that was built.
        unsafe { std::mem::transmute::<*const u8, Code>(module.get_finalized_function(id)) }
    }

    fn free(module: JITModule) {
        // SAFETY: its code is not used again.
        unsafe { module.free_memory() };
    }
}

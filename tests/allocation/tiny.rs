//! A tiny target whose instructions have each kind of constraint, and AAPCS64's kind of clobber.

use gisel::native::pseudo;
use gisel::{
    Address, Bank, Block, Clobber, Compiler, Function, Module, Opcode, Operand, Register, RegisterSet, Result, Stage,
    Tables, Target, Type, Value, Vocabulary, instructions, register_classes, text,
};
use gisel_check::allocation;
use std::sync::Arc;

pub const NAMES: [&str; 8] = ["v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7"];
const V0: Register = Register::new(0);
pub const V1: Register = Register::new(1);
pub const SCRATCH: RegisterSet = RegisterSet::range(0, 3);
/// A function preserves the low 64 bits of these.
pub const PRESERVED: RegisterSet = RegisterSet::range(4, 7);
const NONE: RegisterSet = RegisterSet::EMPTY;
pub const VECTOR: Type = Type::I64.vector(2);
static BANK: Bank = Bank::new("v", VECTOR, SCRATCH, PRESERVED, [Mov::OPCODE, Load::OPCODE, Store::OPCODE]);
/// The low 32 bits of the same registers.
static NARROW: Bank =
    Bank::new("n", Type::F32, SCRATCH, PRESERVED, [MovNarrow::OPCODE, LoadNarrow::OPCODE, StoreNarrow::OPCODE]);
static MEMORY: Bank = Bank::new("m", Type::F80, NONE, NONE, [Mov80::OPCODE, Load80::OPCODE, Store80::OPCODE]);

register_classes! {
    Reg(Value) in BANK = Value::read;
    Narrow(Value) in NARROW = Value::read;
    Memory(Address) in MEMORY = Address::read;
}

type Row = (Opcode, fn(&mut (), &[Operand], &[Operand]));

macro_rules! nothing {
    ($out:ident;) => {
        *$out = ()
    };
}

instructions! {
    static ROWS: Row => nothing!;

    Mov(a: Reg) -> (d: Reg) { encode() }
    Load(m: Address) -> (d: Reg) { reads, encode() }
    Store(m: Address, a: Reg) { writes, encode() }
    MovNarrow(a: Narrow) -> (d: Narrow) { encode() }
    LoadNarrow(m: Address) -> (d: Narrow) { reads, encode() }
    StoreNarrow(m: Address, a: Narrow) { writes, encode() }
    Mov80(a: Memory) -> (d: Memory) { encode() }
    Load80(m: Address) -> (d: Memory) { reads, encode() }
    Store80(m: Address, a: Memory) { writes, encode() }

    Set(n: i64) -> (d: Reg) { cheap, encode() }
    Input(n: i64) -> (d: Reg) { writes, encode() }
    Output(bits: i64, a: Reg) { writes, encode() }
    Add(a: Reg, b: Reg | AddMemory) -> (d: Reg = a) { commutative, encode() }
    AddMemory(a: Reg, m: Address) -> (d: Reg = a) { reads, encode() }
    SubEarly(a: Reg, b: Reg) -> (d: Reg) { early, encode() }
    SubTied(a: Reg, b: Reg) -> (d: Reg = a) { clobbers = RegisterSet::range(0, 1), encode() }
    SubFixed(a: Reg @ V1, b: Reg) -> (d: Reg @ V0) { encode() }
    SubTiedFixed(a: Reg, b: Reg) -> (d: Reg @ V0 = a) { encode() }
    Call() { writes, variadic, call, encode() }
    CallUsual() { writes, call, clobbers = SCRATCH, partly_clobbers = Clobber::above(64, PRESERVED), encode() }

    // The emulator runs none of these.
    SetFixed(n: i64) -> (d: Reg @ V1) { cheap, encode() }
    LoadClobbering(m: Address) -> (d: Reg) { reads, clobbers = RegisterSet::range(2, 2), encode() }
    Reinterpret(a: Reg | LoadNarrow) -> (d: Narrow) { encode() }
    Compare(a: Reg, b: Reg | CompareMemory) { writes, encode() }
    CompareMemory(a: Reg, m: Address) { reads, writes, encode() }
    Exchange(a: Reg, b: Reg) -> (d: Reg = a, e: Reg) { encode() }
    Mix(a: Reg, m: Address) -> (d: Reg = a) { early, reads, clobbers = RegisterSet::range(2, 2), encode() }
    Add80(a: Memory, b: Memory) -> (d: Memory) { encode() }
    Early80(a: Memory, b: Reg) -> (d: Memory) { early, encode() }
    Extend(a: Reg) -> (d: Memory) { encode() }
    Round(a: Memory) -> (d: Reg) { encode() }
    Switch(a: Reg, targets: ..Block) { terminator, early, clobbers = RegisterSet::range(1, 2), encode() }
    Dispatch(a: Reg, targets: ..Block) { terminator, computed, encode() }

    Jump(to: Block) { terminator, encode() }
    Repeat(again: Block, exit: Block) { terminator, encode() }
    AlignLoop() { encode() }
    Leave() { terminator, encode() }
}

pub struct Tiny(Vocabulary, Arc<Tables>);

impl Target for Tiny {
    fn name(&self) -> &str {
        "tiny"
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.0
    }

    fn tables(&self, _: &str) -> Result<Arc<Tables>> {
        Ok(self.1.clone())
    }
}

impl Tiny {
    pub fn new() -> Tiny {
        let opcodes = ROWS.iter().map(|row| row.0).chain(pseudo::opcodes());
        let tables = Tables::new("tiny", 0)
            .with_bank(&BANK, &[Type::F64, VECTOR])
            .with_bank(&NARROW, &[Type::F32])
            .with_bank(&MEMORY, &[Type::F80])
            .with_branches(Jump::OPCODE, AlignLoop::OPCODE)
            .with_addresses(|_, _| true)
            .with_partly_preserved(64, PRESERVED);
        let vocabulary = Vocabulary::default().with_opcodes(opcodes).with_registers(&[&BANK, &NARROW, &MEMORY], &NAMES);
        Tiny(vocabulary, Arc::new(tables))
    }

    pub fn parse(&self, body: &str) -> Module {
        self.parse_module(&format!("function @f -> () after select {{\n{body}\n}}"))
    }

    pub fn parse_module(&self, source: &str) -> Module {
        text::parse(source.as_bytes(), &self.0).unwrap_or_else(|error| panic!("{error}\n{source}"))
    }

    /// The allocated module, once it is checked and has made a round trip through its text, and that text.
    pub fn allocate(&self, module: &Module, optimize: bool) -> (Module, String) {
        let compiler = Compiler::new(self).optimize(optimize);
        allocation::check(compiler, module).unwrap().assert_ok();
        let printed = text::print(&compiler.run_until(module, Stage::Allocate).unwrap(), &self.0);
        let parsed = text::parse(printed.as_bytes(), &self.0).unwrap();
        gisel::verify(&parsed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
        assert_eq!(text::print(&parsed, &self.0), printed);
        (parsed, printed)
    }
}

pub fn function(module: &Module) -> &Function {
    module.function(module.find("f").unwrap()).unwrap()
}

//! Every form of address, on a target that has AArch64's: through the text, both allocators and the checker.

use gisel::generic::*;
use gisel::{
    Address, Bank, Base, Block, Compiler, ErrorKind, IndexExtension, Opcode, Operand, Register, RegisterSet, Result,
    SelectRules, Selector, Stage, Tables, Target, Type, Value, Vocabulary, instructions, legalize, register_classes,
    select, text,
};
use std::sync::Arc;

const NAMES: [&str; 4] = ["r0", "r1", "r2", "r3"];
const FIRST: Register = Register::new(0);
static BANK: Bank =
    Bank::new("r", Type::I64, RegisterSet::range(0, 3), RegisterSet::EMPTY, [Mov::OPCODE, Load::OPCODE, Store::OPCODE]);

register_classes! {
    Reg(Operand) in BANK = std::convert::identity;
}

type Row = (Opcode, fn(&mut (), &[Operand], &[Operand]));

macro_rules! nothing {
    ($out:ident;) => {
        *$out = ()
    };
}

instructions! {
    static ROWS: Row => nothing!;

    Mov(a: Reg) -> (d: Reg) { encode(), meaning = a }
    Set(n: i64) -> (d: Reg) { cheap, encode(), meaning = int(Type::I64, n) }
    Lea(m: Address) -> (d: Reg) { encode(), meaning = pointer(m) }
    Load(m: Address) -> (d: Reg) { reads, encode(), meaning = read(Type::I64, m) }
    Store(m: Address, a: Reg) { writes, encode(), meaning = write(m, a) }
    LoadWord(m: Address) -> (d: Reg) { reads, encode(), meaning = read(Type::I32, m) }
    Jump(to: Block) { terminator, encode(), meaning = br(to) }
    AlignLoop() { encode() }
    Enter() -> (p: Reg @ FIRST) { writes, encode(), meaning = parameter(0) }
    Leave() { terminator, encode(), meaning = ret(&[]) }
}

legalize! {
    static LEGALIZE;
    G_SHL | G_SEXT | G_ZEXT => legal(i64);
    G_TRUNC | G_LOAD | G_STORE | G_PTR_ADD | G_FREEZE | G_BR | G_ENTRY | G_RETURN => legal;
}

fn at(_: &Selector, base: Value) -> Address {
    Address::new(Base::Value(base))
}

select! {
    static COMMON;
    (G_CONSTANT bits) => Set(bits.small().unwrap_or(0));
    (G_IMPLICIT_DEF) => Set(0);
    (G_FREEZE a) => a;
    (G_TRUNC a) => a;
    (G_PTR_ADD p i) => Lea(at(p).indexed(i, 0));
    (G_LOAD p _): i32 => LoadWord(at(p));
    (G_LOAD p _) => Load(at(p));
    (G_STORE a: i64 | ptr p _) => Store(at(p), a);
    (G_BR to) => Jump(to);
    (G_ENTRY) => Enter();
    (G_RETURN []) => Leave();
}

select! {
    static RIGHT;
    (G_PTR_ADD p (G_SHL (G_SEXT i: i32) (const by @ 0..=4))) =>
        Lea(at(p).indexed_with(i, IndexExtension::Sign32, by as u32));
    (G_PTR_ADD p (G_SHL (G_ZEXT i: i32) (const by @ 0..=4))) =>
        Lea(at(p).indexed_with(i, IndexExtension::Zero32, by as u32));
}

select! {
    static WRONG;
    (G_PTR_ADD p (G_SHL (G_SEXT i: i32) (const by @ 0..=4))) =>
        Lea(at(p).indexed_with(i, IndexExtension::Zero32, by as u32));
}

struct Tiny(Vocabulary, Arc<Tables>);

impl Tiny {
    fn new(rules: &'static [SelectRules], addresses: fn(Opcode, Address) -> bool) -> Tiny {
        let opcodes = ROWS.iter().map(|row| row.0);
        let tables = Tables::new("tiny", 0)
            .with_bank(&BANK, &[Type::I32, Type::I64, Type::PTR])
            .with_legalize(LEGALIZE)
            .with_select(rules)
            .with_select(COMMON)
            .with_branches(Jump::OPCODE, AlignLoop::OPCODE)
            .with_addresses(addresses);
        Tiny(Vocabulary::default().with_opcodes(opcodes).with_registers(&[&BANK], &NAMES), Arc::new(tables))
    }

    fn allocate(&self, index: &str, optimize: bool) -> Result<String> {
        let source = format!(
            "function @f -> () after select {{
               %p:r(ptr) in $r0 = Enter
               %i:r(i64) = Load [%p]
               Store [%p + {index} + -8], %p
               Leave
             }}"
        );
        let module = text::parse(source.as_bytes(), &self.0)?;
        Ok(text::print(&Compiler::new(self).optimize(optimize).run_until(&module, Stage::Allocate)?, &self.0))
    }
}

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

const EXTENSIONS: [(IndexExtension, &str); 3] =
    [(IndexExtension::None, ""), (IndexExtension::Zero32, "zext32 "), (IndexExtension::Sign32, "sext32 ")];

#[test]
fn an_address_gives_back_its_parts() {
    let index = Value::physical(Register::new(63));
    for (extension, _) in EXTENSIONS {
        for shift in 0..=Address::MAX_SHIFT {
            let address = Address::new(Base::Outgoing).indexed_with(index, extension, shift);
            assert_eq!((address.base(), address.index()), (Base::Outgoing, Some((index, shift))));
            assert_eq!(address.extension(), extension);
        }
    }
    let plain = Address::new(Base::Outgoing);
    assert_eq!((plain.index(), plain.extension()), (None, IndexExtension::None));
}

#[test]
#[should_panic = "shifted by at most 4"]
fn a_shift_that_does_not_fit_is_not_masked() {
    Address::new(Base::Outgoing).indexed(Value::default(), 5);
}

#[test]
fn every_index_survives_allocation_and_the_text() {
    let target = Tiny::new(RIGHT, |_, _| true);
    for (_, extension) in EXTENSIONS {
        for scale in [1, 2, 4, 8, 16] {
            for optimize in [false, true] {
                let printed = target.allocate(&format!("{extension}%i * {scale}"), optimize).unwrap();
                assert!(printed.contains(&format!("Store [$r0 + {extension}$r1 * {scale} + -8], $r0")), "{printed}");
                assert_eq!(text::print(&text::parse(printed.as_bytes(), &target.0).unwrap(), &target.0), printed);
            }
        }
    }
    assert!(target.allocate("%i * 32", false).unwrap_err().message().contains("expected 1, 2, 4, 8 or 16"));
}

#[test]
fn a_target_refuses_the_addresses_that_it_lacks() {
    let target = Tiny::new(RIGHT, |_, address| address.extension() == IndexExtension::None);
    assert!(target.allocate("%i * 16", false).is_ok());
    let error = target.allocate("zext32 %i * 16", false).unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Invalid, "tiny cannot encode this address in Store"));
}

fn check(target: &Tiny) -> gisel_check::Report {
    gisel_check::Checker::new(target).only("IndexExtension").selector()
}

#[test]
fn the_checker_extends_and_shifts_the_index() {
    check(&Tiny::new(RIGHT, |_, _| true)).assert_ok();
    let wrong = check(&Tiny::new(WRONG, |_, _| true));
    assert!(wrong.failures().count() == 1 && wrong.to_string().contains("IndexExtension::Zero32"), "{wrong}");
}

#[test]
fn the_checker_refuses_a_rule_that_builds_an_address_that_the_target_lacks() {
    let report = check(&Tiny::new(RIGHT, |_, address| address.extension() == IndexExtension::None));
    assert!(
        report.failures().count() == 2 && report.to_string().contains("cannot encode this address in Lea"),
        "{report}"
    );
}

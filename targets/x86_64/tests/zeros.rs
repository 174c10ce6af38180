//! Claims that a register is zero above some bit. The selector drops a claim that a plugin's rule does not keep, and
//! the checker catches a wrong one.

use gisel::generic::*;
use gisel::*;
use gisel_check::{Checker, Report};
use gisel_x86_64::X86_64;
use gisel_x86_64::machine::{Add32rr, Imul32ri, Imul64ri, Load64, Mov64, MovImm, Movzx8, Or64rr, Store64};
use std::sync::Arc;

static BANK: Bank = Bank::new(
    "gpr",
    Type::I64,
    RegisterSet::range(0, 2),
    RegisterSet::of(&[]),
    [Mov64::OPCODE, Load64::OPCODE, Store64::OPCODE],
);

register_classes! {
    Gpr(Operand) in BANK = std::convert::identity;
}

/// These rows are never encoded.
type Row = (Opcode, fn(&mut (), &[Operand], &[Operand]));

instructions! {
    static ROWS: Row => unused!;

    Right(a: Gpr) -> (d: Gpr) { zero_above = 32, encode = nothing(), meaning = lshr(a, 32) }
    Carries(a: Gpr) -> (d: Gpr) { zero_above = 32, encode = nothing(), meaning = add(lshr(a, 32), 1) }
    Merges(m: Address) -> (d: Gpr) { reads, zero_above = 16, encode = nothing(), meaning = read(Type::I16, m) }
    Meaningless(a: Gpr) -> (d: Gpr) { zero_above = 32, encode = nothing() }
    Spills(a: Gpr | Load64) -> (d: Gpr) { zero_above = 32, encode = nothing(), meaning = lshr(a, 32) }
    Rarely(a: Gpr) -> (d: Gpr) {
        zero_above = 32,
        encode = nothing(),
        meaning = select(icmp(IntPredicate::Eq, a, 0x1234_5677), int(Type::I64, -1), 0),
    }
}

fn nothing(_: &mut ()) {}

/// A target that has nothing but those rows.
struct Planted(Vocabulary);

impl Target for Planted {
    fn name(&self) -> &str {
        "planted"
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.0
    }

    fn tables(&self, _: &str) -> Result<Arc<Tables>> {
        Ok(Arc::new(Tables::new("planted", 0).with_bank(&BANK, &[Type::I64])))
    }
}

fn planted() -> Planted {
    Planted(Vocabulary::default().with_opcodes(ROWS.iter().map(|row| row.0)))
}

/// The failure of the row or the rule whose text starts with `start`.
#[track_caller]
fn failure<'r>(report: &'r Report, start: &str) -> Option<&'r str> {
    report.outcomes().iter().find(|outcome| outcome.source.text.starts_with(start)).expect(start).failure.as_deref()
}

#[test]
fn a_wrong_claim_of_a_row_is_caught() {
    let report = Checker::new(&planted()).instructions();
    for (row, problem) in [
        ("Carries", "d above bit 32 should be 0x0, and is 0x1"),
        ("Merges", "d above bit 16 should be 0x0"),
        ("Meaningless", "it has no `meaning`"),
        ("Spills", "Load64 takes its place"),
    ] {
        assert!(failure(&report, row).is_some_and(|text| text.contains(problem)), "{row}: {report}");
    }
    assert_eq!(failure(&report, "Right"), None);
}

#[test]
#[ignore = "needs scripts/author-tools"]
fn the_solver_finds_the_one_value_that_breaks_a_claim() {
    assert_eq!(failure(&Checker::new(&planted()).instructions(), "Rarely"), None);
    let report = Checker::new(&planted()).with_solver("z3").instructions();
    assert!(failure(&report, "Rarely").is_some_and(|text| text.contains("a: i64 = 0x12345677")), "{report}");
    assert_eq!(failure(&report, "Right"), None);
}

#[test]
fn a_rule_that_breaks_the_targets_promise_is_caught() {
    select! {
        static RULES;
        // Its i32 is right, but x86-64 promises that an extension fills the whole register.
        (G_ZEXT a: i8): i32 => Or64rr(Movzx8(a), MovImm(1 << 40));
    }
    let target = X86_64::new().with_plugin(Plugin::new().with_select(RULES));
    let report = Checker::new(&target).only("tests/zeros.rs").selector();
    let problem = "the result's register above bit 8 should be 0x0";
    assert!(failure(&report, "(G_ZEXT").is_some_and(|text| text.contains(problem)), "{report}");
}

#[test]
fn an_extension_stays_if_any_rule_leaves_the_upper_half() {
    select! {
        static CLEARS;
        (G_MUL a (const 7)): i32 => Add32rr(Imul32ri(a, 6), a);
    }
    select! {
        static LEAVES;
        (G_MUL a (const 7)): i32 => Imul64ri(a, 7);
    }
    let source = b"function @f -> (i64) {
        %x:i32 = G_ENTRY
        %n:i32 = G_CONSTANT 7
        %y:i32 = G_MUL %x, %n
        %z:i64 = G_ZEXT %y
        G_RETURN %z
    }";
    let extends = |rules: &'static [SelectRules]| {
        let target = X86_64::new().with_plugin(Plugin::new().with_select(rules));
        let module = text::parse(source, target.vocabulary()).unwrap();
        let selected = Compiler::new(&target).run_until(&module, Stage::Select).unwrap();
        text::print(&selected, target.vocabulary()).contains("Movzx32")
    };
    assert_eq!([&[], CLEARS, LEAVES].map(extends), [false, false, true]);
}

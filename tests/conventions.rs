//! The framework's lowering of calls serves a convention that keeps aggregates together, as AAPCS64 does.

use gisel::generic::*;
use gisel::native::calls::{self, Call, Convention, Piece, Place, Places};
use gisel::native::frame::Stack;
use gisel::native::pseudo;
use gisel::*;
use std::sync::Arc;

const NAMES: [&str; 10] = ["d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "sp", "fp"];
const ALL: RegisterSet = RegisterSet::range(0, 7);
const NONE: RegisterSet = RegisterSet::of(&[]);
const ARGUMENTS: [Register; 8] = ALL.to_array();
static BANK: Bank = Bank::new("d", Type::I64, ALL, NONE, [Mov::OPCODE, Load::OPCODE, Store::OPCODE]);

register_classes! {
    Reg(usize) in BANK = |operand| Value::read(operand).index();
}

type Row = (Opcode, fn(&mut (), &[Operand], &[Operand]));

macro_rules! unencoded {
    ($out:ident;) => {
        *$out = ()
    };
}

instructions! {
    static ROWS: Row => unencoded!;

    Mov(a: Reg) -> (d: Reg) { encode() }
    Load(m: Address) -> (d: Reg) { reads, encode() }
    Store(m: Address, a: Reg) { writes, encode() }
    Jump(callee: Reg) { writes, variadic, call, clobbers = ALL, encode() }
    Undefined() -> (d: Reg) { encode() }
    Ret() { terminator, variadic, encode() }
}

legalize! {
    static LEGALIZE;

    G_ENTRY | G_CALL | G_RETURN => pass(i64);
}

select! {
    static SELECT;

    (G_IMPLICIT_DEF) => Undefined();
    (G_ENTRY) => custom(calls::entry::<Grouping>());
    (G_CALL callee _) => custom(calls::call::<Grouping>(callee));
    (G_RETURN _) => custom(calls::ret::<Grouping>());
}

/// An aggregate is wholly in registers, or else wholly on the stack with all that follows it.
#[derive(Default)]
struct Grouping;

impl Convention for Grouping {
    const STACK: &'static Stack = &Stack {
        pointer: Register::new(8),
        frame_pointer: Register::new(9),
        word: 8,
        align: 16,
        pushed_by_call: 0,
        preserved: NONE,
        dwarf_name: |_| None,
    };
    const RETURN: Opcode = Ret::OPCODE;
    const ADDRESS: Opcode = Load::OPCODE;

    fn argument(&mut self, places: &mut Places, piece: &Piece) -> Result<Place> {
        if places.floats + piece.members().count() > ARGUMENTS.len() {
            places.floats = ARGUMENTS.len();
        }
        Ok(places.float(&ARGUMENTS).unwrap_or_else(|| places.on_stack(8, 8)))
    }

    fn result(&mut self, _: &Selector, places: &mut Places, piece: &Piece) -> Result<Place> {
        self.argument(places, piece)
    }

    fn load_and_store(_: Type) -> [Opcode; 2] {
        [Load::OPCODE, Store::OPCODE]
    }

    fn call(&self, s: &mut Selector, call: &mut Call) {
        call.push(s, Jump::OPCODE, &[call.address.into()]);
    }
}

struct Machine(Vocabulary, Arc<Tables>);

impl Target for Machine {
    fn name(&self) -> &str {
        "grouping"
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.0
    }

    fn tables(&self, _: &str) -> Result<Arc<Tables>> {
        Ok(self.1.clone())
    }
}

/// The size of the stack arguments of a call with `arguments`, and how many parameters of those types come in
/// registers.
fn places(arguments: &[&str]) -> (u32, usize) {
    let opcodes = ROWS.iter().map(|row| row.0).chain(pseudo::opcodes());
    let vocabulary = Vocabulary::default().with_opcodes(opcodes).with_registers(&[&BANK], &NAMES);
    let tables = Tables::new("grouping", 0)
        .with_bank(&BANK, &[Type::I64, Type::PTR, Type::F64])
        .with_carriers(|_, ty, _| if ty.is_vector() { Carrier::Lanes } else { Carrier::Parts })
        .with_legalize(LEGALIZE)
        .with_select(SELECT);
    let target = Machine(vocabulary, Arc::new(tables));

    let named: Vec<String> = arguments.iter().enumerate().map(|(at, ty)| format!("{ty} %p{at}")).collect();
    let named = named.join(", ");
    let source = format!("define void @f({named}) {{\n call void undef({named})\n ret void\n}}");
    let program = gisel_llvm::read(source.as_bytes(), target.vocabulary()).unwrap();
    let module = Compiler::new(&target).run_until(&program, Stage::Select).unwrap();
    let Definition::Function(function) = &module[module.find("f").unwrap()].definition else { panic!("no body") };
    let parameters = function.first(Function::ENTRY).unwrap();
    (function.frame.outgoing, function.results(parameters).len())
}

#[test]
fn loose_values_fill_the_registers() {
    assert_eq!(places(&["double"; 9]), (8, 8));
    assert_eq!(places(&["double", "double", "double", "double", "double", "<4 x double>"]), (8, 8));
}

#[test]
fn an_aggregate_that_does_not_fit_goes_wholly_on_the_stack() {
    assert_eq!(places(&["double", "double", "double", "double", "double", "[4 x double]"]), (32, 5));
    assert_eq!(places(&["[4 x double]", "[4 x double]"]), (0, 8));
    assert_eq!(places(&["[3 x double]", "[3 x double]", "[3 x double]", "double"]), (32, 6));
}

#[test]
fn members_that_the_legalizer_splits_stay_together() {
    assert_eq!(places(&["[5 x double]", "[2 x i128]"]), (32, 5));
    assert_eq!(places(&["[5 x double]", "{ <2 x double>, <2 x double> }"]), (32, 5));
}

//! The positions that a front end gives through the builder.

use crate::gdb::answers;
use crate::tools::{output, verify_dwarf};
use gisel::debug::{DW_LANG_C, Position};
use gisel::{Builder, Compiler, Function, Module, Type};
use gisel_x86_64::X86_64;
use std::process::Command;

/// `main` calls `getpid` on the lines 3, 7 and 5, in that order.
fn module() -> Module {
    let mut module = Module::new();
    let file = module.debug.add_file(b"main.toy", b"/nonexistent");
    let unit = module.debug.add_unit(file, b"toy", DW_LANG_C);
    let subprogram = module.debug.add_subprogram(b"main", file, 1);
    let getpid = module.declare("getpid");
    let mut function = Function::new(&[], &[Type::I32]);
    let mut b = Builder::new(&mut function);
    b.describe(unit, subprogram);
    for line in [3, 7, 5] {
        b.set_position(Position::new(file, line, 4));
        let callee = b.address_of(getpid);
        b.call(callee, &[], &[Type::I32]);
    }
    b.set_position(Position::new(file, 9, 1));
    let status = b.int(Type::I32, 0);
    b.ret(&[status]);
    module.define("main", function).unwrap();
    module
}

#[test]
#[ignore = "needs gdb and llvm-dwarfdump-22"]
fn gdb_steps_through_the_lines_that_the_builder_gave() {
    let folder = tempfile::tempdir().unwrap();
    let [object, program] = ["main.o", "main"].map(|name| folder.path().join(name));
    let (target, module) = (X86_64::new(), module());
    for optimize in [false, true] {
        let image = Compiler::new(&target).optimize(optimize).compile(&module).unwrap();
        std::fs::write(&object, image.to_elf().unwrap()).unwrap();
        verify_dwarf(&object);
        output(Command::new("gcc").arg(&object).arg("-o").arg(&program));
        let text = answers(&program, "break main\nrun\nnext\nnext\nnext\n");
        assert!(text.ends_with("main.toy:3\n7\tin main.toy\n5\tin main.toy\n9\tin main.toy\n"), "{text}");
    }
}

#[test]
fn a_position_needs_a_described_function() {
    let mut module = Module::new();
    let file = module.debug.add_file(b"main.toy", b"");
    let mut function = Function::new(&[], &[]);
    let mut b = Builder::new(&mut function);
    b.set_position(Position::new(file, 1, 1));
    b.ret(&[]);
    let error = module.define("main", function).unwrap_err();
    assert_eq!(error.message(), "a function must be described before it has positions");
}

//! RISC-V has no indexed addresses, so gMIR that starts after selection cannot have any.

use gisel::{Compiler, Target, text};
use gisel_riscv::Riscv;

#[test]
fn an_address_with_an_index_is_refused() {
    let target = Riscv::new();
    for index in ["$a1 * 1", "sext32 $a1 * 16"] {
        let source = format!("function @f -> () after allocate {{\n $a0 = Ld [$a0 + {index}]\n Ret\n}}");
        let module = text::parse(source.as_bytes(), target.vocabulary()).unwrap();
        let error = Compiler::new(&target).compile(&module).err().unwrap();
        assert_eq!(error.message(), "riscv64 cannot encode this address in Ld");
    }
}

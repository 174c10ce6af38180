//! Calls through pointers to functions that have no mark for indirect branch tracking.

use gisel::{legalize, opcodes, select};

opcodes! {
    pub static OPCODES: trait Untracked;

    /// `callee`. A call of the result is exempt from indirect branch tracking.
    X86_UNTRACKED(callee: ptr) -> ptr { builder = none, llvm = "nocf_check", eval = callee }
}

legalize! {
    pub static LEGALIZE;

    X86_UNTRACKED => legal;
}

select! {
    pub static SELECT;

    (X86_UNTRACKED callee) => callee;
}

//! Values that cross a call, a return or inline assembly on the x87 stack.

use crate::instructions::*;
use gisel::{Selector, Type, Value};

/// Pushes a float of 32 bits or more.
pub fn push(s: &mut Selector, value: Value) {
    let wide = match s.ty(value) {
        Type::F32 => Carry32To80(s, value),
        Type::F64 => Carry64To80(s, value),
        _ => value,
    };
    Push80(s, wide);
}

/// Defines `values` from the top of the stack, which is empty again before any of them is narrowed.
pub fn pop(s: &mut Selector, values: &[Value]) {
    let mut narrowings = Vec::new();
    for &value in values {
        let narrow = match s.ty(value) {
            Type::F32 => Carry80To32::OPCODE,
            Type::F64 => Carry80To64::OPCODE,
            _ => {
                s.push(Pop80::OPCODE, &[value.into()], &[]);
                continue;
            }
        };
        let wide = Pop80(s);
        narrowings.push((narrow, value, wide));
    }
    for (narrow, value, wide) in narrowings {
        s.push(narrow, &[value.into()], &[wide.into()]);
    }
}

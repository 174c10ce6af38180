//! Clean-up.

use crate::{assert_agrees, body, count, parse};
use gisel::generic::{G_ADD, G_COPY, G_LOAD, G_MUL, G_PHI, G_STORE, G_TRUNC, G_UNREACHABLE, G_ZEXT};
use gisel::optimize::clean_up;
use gisel::{Function, Opcode};

/// Cleans up a function of `%x` with the lines `code`, and checks how many of each opcode are left.
#[track_caller]
fn assert_leaves(code: &str, expected: &[(Opcode, usize)]) {
    let module = parse(&format!("function @main -> (i32) {{|slot.0 = i32, align 4|bb.0:|%x:i32 = G_ENTRY|{code}|}}"));
    let mut function: Function = body(&module);
    clean_up(&mut function);
    assert_agrees(&module, &function);
    let found: Vec<_> = expected.iter().map(|&(opcode, _)| (opcode, count(&function, opcode))).collect();
    assert_eq!(found, expected);
}

#[test]
fn unused_and_repeated_results_go() {
    let code = "%unused:i32 = G_ADD %x, %x|%copy:i32 = G_COPY %x|%a:i32 = G_MUL %x, %x|%b:i32 = G_MUL %copy, %x
        %wide:i64 = G_ZEXT %b|%narrow:i32 = G_TRUNC %wide|%sum:i32 = G_ADD %a, %narrow|G_RETURN %sum";
    assert_leaves(code, &[(G_ADD, 1), (G_MUL, 1), (G_COPY, 0), (G_ZEXT, 0), (G_TRUNC, 0)]);
}

#[test]
fn a_result_is_only_reused_where_it_dominates() {
    let code = "%odd:i1 = G_TRUNC %x|G_BRCOND %odd, bb.1, bb.2
        bb.1:|%a:i32 = G_MUL %x, %x|G_RETURN %a|bb.2:|%b:i32 = G_MUL %x, %x|G_RETURN %b";
    assert_leaves(code, &[(G_MUL, 2)]);
}

#[test]
fn unreachable_code_goes_with_its_part_in_phis() {
    let code = "G_BR bb.2|bb.1:|%dead:i32 = G_MUL %x, %x|G_BR bb.2
        bb.2:|%joined:i32 = G_PHI %x, bb.0, %dead, bb.1|G_RETURN %joined";
    assert_leaves(code, &[(G_MUL, 0), (G_PHI, 0), (G_UNREACHABLE, 1)]);
}

#[test]
fn effects_stay_and_loads_are_not_merged() {
    let code = "%p:ptr = G_FRAME_INDEX slot.0|G_STORE %x, %p, 4|%a:i32 = G_LOAD %p, 4|%square:i32 = G_MUL %a, %a
        G_STORE %square, %p, 4|%b:i32 = G_LOAD %p, 4|%unused:i32 = G_LOAD %p, 4|%kept:i32 = volatile G_LOAD %p, 4
        G_RETURN %b";
    assert_leaves(code, &[(G_STORE, 2), (G_LOAD, 3)]);
}

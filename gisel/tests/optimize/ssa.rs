//! SSA construction, and the way back to variables.

use crate::{assert_agrees, body, count, parse, results, with_main};
use gisel::generic::G_PHI;
use gisel::generic::{G_GET, G_SET};
use gisel::interpret::Datum;
use gisel::optimize::edit;
use gisel::optimize::ssa::{self, Variables};
use gisel::{Block, Type};

/// Variable 0 counts the bits of variable 1. Variable 2 is read only in the block that sets it.
const LOOP: &str = "function @main -> (i32) {|bb.0:|%x:i32 = G_ENTRY|%zero:i32 = G_CONSTANT 0|%one:i32 = G_CONSTANT 1
    G_SET %zero, 0|G_SET %x, 1|G_BR bb.1
    bb.1:|%rest:i32 = G_GET 1|%done:i1 = G_ICMP eq, %rest, %zero|G_BRCOND %done, bb.3, bb.2
    bb.2:|%less:i32 = G_LSHR %rest, %one|G_SET %less, 2|%same:i32 = G_GET 2|G_SET %same, 1
    %n:i32 = G_GET 0|%more:i32 = G_ADD %n, %one|G_SET %more, 0|G_BR bb.1
    bb.3:|%result:i32 = G_GET 0|G_RETURN %result|}";

fn widths() -> Vec<Vec<Datum>> {
    crate::INPUTS.iter().map(|x| vec![Datum::new(Type::I32, 32 - x.leading_zeros())]).collect()
}

#[test]
fn only_variables_that_cross_blocks_get_phis() {
    let module = parse(LOOP);
    let mut function = body(&module);
    assert!(ssa::to_phis(&mut function, usize::MAX));
    assert_eq!([G_PHI, G_GET, G_SET].map(|opcode| count(&function, opcode)), [2, 0, 0]);
    assert_eq!(results(&with_main(&module, &function)), widths());
}

#[test]
fn variables_that_exceed_the_budget_stay_and_can_go_to_slots() {
    let module = parse(LOOP);
    let mut function = body(&module);
    assert!(!ssa::to_phis(&mut function, 3));
    assert_eq!(edit::instructions(&function), edit::instructions(&body(&module)));
    ssa::to_slots(&mut function);
    assert_eq!(results(&with_main(&module, &function)), widths());
}

#[test]
fn a_value_is_repaired_after_a_new_edge_passes_its_definition() {
    let module = parse(
        "function @main -> (i32) {|bb.0:|%x:i32 = G_ENTRY|%always:i1 = G_CONSTANT 1|G_BRCOND %always, bb.1, bb.3
        bb.1:|%square:i32 = G_MUL %x, %x|G_BR bb.2|bb.2:|G_RETURN %square|bb.3:|G_UNREACHABLE|}",
    );
    let mut function = body(&module);
    let blocks: Vec<Block> = function.blocks().collect();
    edit::redirect(&mut function, blocks[0], |to| if to == blocks[3] { blocks[2] } else { to });
    assert!(gisel::verify_function(&module, &function).is_err());
    Variables::default().repair(&mut function);
    assert!(ssa::to_phis(&mut function, usize::MAX));
    assert_agrees(&module, &function);
}

//! Inlining.

use crate::{assert_agrees, count, inline_if_possible, main_of, parse, results, with_main};
use gisel::dsl::Field;
use gisel::generic::{G_CALL, G_GET_ROUNDING};
use gisel::interpret::Datum;
use gisel::optimize::{Decision, Obstacle, edit, inline_calls};
use gisel::{Attributes, Flags, Function, Module, Type, Value};

/// A module whose `main` passes `%x` to `@f` twice.
fn calling(callee: &str) -> Module {
    parse(&format!(
        "gmir 2|unchecked calls|{callee}|function @main -> (i32) {{|bb.0:|%x:i32 = G_ENTRY|%f:ptr = G_GLOBAL_VALUE @f, 0
        %a:i32 = G_CALL %f, %x|%b:i32 = G_CALL %f, %a|%sum:i32 = G_ADD %a, %b|G_RETURN %sum|}}"
    ))
}

fn inlined(module: &Module) -> Function {
    inline_calls(module, main_of(module), inline_if_possible).unwrap()
}

/// `@f` counts the bits of its argument in a loop, and has two returns and an unreachable block.
const LOOP: &str = "function @f -> (i32) {|bb.0:|%x:i32 = G_ENTRY|%zero:i32 = G_CONSTANT 0|%one:i32 = G_CONSTANT 1
    %none:i1 = G_ICMP eq, %x, %zero|G_BRCOND %none, bb.3, bb.1
    bb.1:|%rest:i32 = G_PHI %x, bb.0, %less, bb.1, %x, bb.4|%n:i32 = G_PHI %zero, bb.0, %more, bb.1, %x, bb.4
    %less:i32 = G_LSHR %rest, %one|%more:i32 = G_ADD %n, %one|%again:i1 = G_ICMP ne, %less, %zero
    G_BRCOND %again, bb.1, bb.2|bb.2:|G_RETURN %more|bb.3:|G_RETURN %one|bb.4:|G_BR bb.1|}";

#[test]
fn a_callee_with_a_loop_is_copied_to_each_call() {
    let module = calling(LOOP);
    let function = inlined(&module);
    assert_agrees(&module, &function);
    assert_eq!(count(&function, G_CALL), 0);
}

#[test]
fn the_policy_picks_the_calls() {
    let module = calling(LOOP);
    let mut decisions = vec![Decision::Keep, Decision::Inline];
    let function = inline_calls(&module, main_of(&module), |_| Ok(decisions.pop().unwrap())).unwrap();
    assert_agrees(&module, &function);
    assert_eq!(count(&function, G_CALL), 1);
}

#[test]
fn a_byval_argument_is_an_aligned_copy() {
    let module = parse(
        "function @f -> () {|bb.0:|%p:ptr byval(4, 16) = G_ENTRY|%zero:i32 = G_CONSTANT 0
        G_STORE %zero, %p, 16|G_RETURN|}
        |function @main -> (i32) {|slot.0 = i32, align 4|bb.0:|%x:i32 = G_ENTRY|%p:ptr = G_FRAME_INDEX slot.0
        G_STORE %x, %p, 4|%f:ptr = G_GLOBAL_VALUE @f, 0|G_CALL %f, %p byval(4, 16)|%y:i32 = G_LOAD %p, 4|G_RETURN %y|}",
    );
    let function = inlined(&module);
    assert_eq!(count(&function, G_CALL), 0);
    assert_eq!(results(&with_main(&module, &function))[4], [Datum::new(Type::I32, 7u32)]);
    assert!(function.slots().iter().any(|slot| slot.align.bytes() == 16));
}

#[test]
fn recursion_is_inlined_once() {
    let module = calling(
        "function @f -> (i32) {|bb.0:|%x:i32 = G_ENTRY|%four:i32 = G_CONSTANT 4|%small:i1 = G_ICMP ult, %x, %four
        G_BRCOND %small, bb.1, bb.2|bb.1:|G_RETURN %x|bb.2:|%rest:i32 = G_LSHR %x, %four
        %f:ptr = G_GLOBAL_VALUE @f, 0|%inner:i32 = tail G_CALL %f, %rest|G_RETURN %inner|}",
    );
    let mut seen = Vec::new();
    let function = inline_calls(&module, main_of(&module), |site| {
        seen.push((site.depth, site.obstacle));
        inline_if_possible(site)
    });
    let function = function.unwrap();
    assert_agrees(&module, &function);
    assert_eq!(seen, [(0, None), (0, None), (1, Some(Obstacle::Recursion)), (1, Some(Obstacle::Recursion))]);
    assert!(edit::instructions(&function).iter().all(|&(_, inst)| !function.flags(inst).contains(Flags::TAIL)));
}

#[test]
fn a_call_with_an_obstacle_can_only_be_kept() {
    let callee =
        |attributes, code| format!("function @f -> (i32) {attributes} {{|bb.0:|%x:i32 = G_ENTRY|{code}|G_RETURN %x|}}");
    let rows = [
        ("import @f".into(), Obstacle::NoBody),
        ("function @f -> () {|bb.0:|G_ENTRY|G_RETURN|}".into(), Obstacle::Signature),
        (callee("", "%p:ptr = G_DYN_STACKALLOC %x, 4"), Obstacle::OwnFrame),
        (callee("", "%p:ptr = G_RETURN_ADDRESS 0"), Obstacle::OwnFrame),
        (callee("setjmp", ""), Obstacle::OwnFrame),
    ];
    for (callee, obstacle) in rows {
        let module = calling(&callee);
        assert_eq!(count(&inlined(&module), G_CALL), 2);
        let forced = inline_calls(&module, main_of(&module), |site| {
            assert_eq!(site.obstacle, Some(obstacle));
            Ok(Decision::Inline)
        });
        let error = forced.unwrap_err();
        assert!(error.message().contains("`f`") && error.location().offset().is_some(), "{error}");
    }
}

#[test]
fn an_invoke_stays_with_its_landing_pad() {
    let module = parse(&format!(
        "import @personality|{LOOP}|function @main -> (i32) {{|bb.0:|%x:i32 = G_ENTRY|%f:ptr = G_GLOBAL_VALUE @f, 0
        %a:i32 = G_CALL %f, %x|%b:i32 = G_CALL %f, %a|G_INVOKE bb.1, bb.2|bb.1:|G_RETURN %b
        bb.2:|%thrown:ptr, %selector:i32 = G_LANDINGPAD @personality|G_CLEANUP|G_RETURN %a|}}"
    ));
    let function = inlined(&module);
    assert_agrees(&module, &function);
    assert_eq!(count(&function, G_CALL), 1);
}

#[test]
fn the_root_keeps_its_labels() {
    let module = parse(&format!(
        "label @used|label @unused|{LOOP}|function @main -> (i32) {{|label @used = bb.1|label @unused = bb.2|bb.0:
        %x:i32 = G_ENTRY|%f:ptr = G_GLOBAL_VALUE @f, 0|%a:i32 = G_CALL %f, %x|%to:ptr = G_GLOBAL_VALUE @used, 0
        G_BRINDIRECT %to, bb.1|bb.1:|G_RETURN %a|bb.2:|G_RETURN %x|}}"
    ));
    let function = inlined(&module);
    assert_agrees(&module, &function);
    assert_eq!((function.labels.len(), count(&function, G_CALL)), (2, 0));
}

#[test]
fn a_caller_takes_on_what_the_code_needs_and_not_the_convention() {
    let module = calling("function @f -> (i32) strictfp preserve_most {|bb.0:|%x:i32 = G_ENTRY|G_RETURN %x|}");
    assert_eq!(inlined(&module).attributes, Attributes::STRICTFP);
}

#[test]
fn an_implicit_argument_replaces_its_opcode() {
    let module = calling("function @f -> (i32) {|bb.0:|%x:i32 = G_ENTRY|%mode:i32 = G_GET_ROUNDING|G_RETURN %mode|}");
    let function = inline_calls(&module, main_of(&module), |site| {
        Ok(Decision::InlineWith(G_GET_ROUNDING, Value::read(site.caller.operands(site.call)[1])))
    });
    let identity = calling("function @f -> (i32) {|bb.0:|%x:i32 = G_ENTRY|G_RETURN %x|}");
    assert_agrees(&identity, &function.unwrap());
}

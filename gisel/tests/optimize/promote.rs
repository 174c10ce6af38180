//! Promotion of slots.

use crate::{assert_agrees, body, count, parse};
use gisel::generic::{G_LOAD, G_STORE};
use gisel::optimize::{Promotion, PromotionPolicy, SlotsOnly, promote_slots};
use gisel::{Module, SymbolId};

/// A `main` of `%x` with two slots, whose addresses are `%p` and `%q`.
fn with_slots(code: &str) -> Module {
    parse(&format!(
        "variable @g = i64, \"\\01\\02\"|function @f -> () {{|bb.0:|%p:ptr = G_ENTRY|%one:i8 = G_CONSTANT 1
        G_STORE %one, %p, 1|G_RETURN|}}|function @main -> (i32) {{|slot.0 = [4 x i32], align 8|slot.1 = ptr, align 8
        bb.0:|%x:i32 = G_ENTRY|%p:ptr = G_FRAME_INDEX slot.0|%q:ptr = G_FRAME_INDEX slot.1|{code}|}}"
    ))
}

#[test]
fn a_slot_whose_address_was_in_a_promoted_one_follows_in_the_next_call() {
    let module =
        with_slots("G_STORE %p, %q, 8|%r:ptr = G_LOAD %q, 8|G_STORE %x, %r, 4|%y:i32 = G_LOAD %p, 4|G_RETURN %y");
    let mut function = body(&module);
    for (outcome, loads) in [(Promotion::Promoted, 1), (Promotion::Promoted, 0), (Promotion::Unchanged, 0)] {
        assert_eq!(promote_slots(&mut function, &SlotsOnly), outcome);
        assert_eq!(count(&function, G_LOAD), loads);
        assert_agrees(&module, &function);
    }
    assert!(function.slots().iter().all(|slot| slot.ty.size == 0));
}

#[test]
fn a_slot_stays_if_more_than_plain_accesses_reach_it() {
    let rows = [
        "%f:ptr = G_GLOBAL_VALUE @f, 0|G_CALL %f, %p",
        "%seen:i32 = volatile G_LOAD %p, 4",
        "%old:i32 = G_ATOMICRMW add, %p, %x, relaxed",
        "%odd:i1 = G_TRUNC %x|%at:i64 = G_ZEXT %odd|%r:ptr = G_PTR_ADD %p, %at|G_STORE %odd, %r, 1",
        "G_BR bb.1|bb.1:|%r:ptr = G_PHI %p, bb.0|%odd:i1 = G_TRUNC %x|G_STORE %odd, %r, 1",
        "%far:i64 = G_CONSTANT 9223372036854775807|%r:ptr = G_PTR_ADD %p, %far|%never:i1 = G_CONSTANT 0
         G_BRCOND %never, bb.1, bb.2|bb.1:|G_STORE %x, %r, 1|G_BR bb.2|bb.2:",
    ];
    for code in rows {
        let module = with_slots(&format!("G_STORE %x, %p, 4|{code}|%y:i32 = G_LOAD %p, 4|G_RETURN %y"));
        let mut function = body(&module);
        assert_eq!(promote_slots(&mut function, &SlotsOnly), Promotion::Unchanged, "{code}");
    }
}

/// Every variable is private, and no access is volatile.
struct Lenient;

impl PromotionPolicy for Lenient {
    fn private_variable(&self, _: SymbolId) -> Option<&[u8]> {
        Some(&[1, 2])
    }

    fn keeps_volatile(&self) -> bool {
        false
    }
}

#[test]
fn a_policy_adds_private_variables_with_their_first_contents() {
    let module = with_slots(
        "%g:ptr = G_GLOBAL_VALUE @g, 0|%third:ptr = G_GLOBAL_VALUE @g, 2|%low:i8 = G_TRUNC %x
        volatile G_STORE %low, %third, 1|%y:i32 = G_LOAD %g, 4|G_RETURN %y",
    );
    let mut function = body(&module);
    assert_eq!(promote_slots(&mut function, &SlotsOnly), Promotion::Unchanged);
    assert_eq!(promote_slots(&mut function, &Lenient), Promotion::Promoted);
    assert_eq!(count(&function, G_LOAD) + count(&function, G_STORE), 0);
    assert_agrees(&module, &function);
}

//! Wrong allocations of small functions for the tiny target, each beside a right one, and what the checker says.

use crate::tiny::{Tiny, function};
use gisel_check::allocation::check_function;

const WRITES_ALL: &str = "writes ($v0, $v1, $v2, $v3, $v4, $v5, $v6, $v7)";
const SLOTS: &str = "slot.0 = <2 x i64>, align 16; slot.1 = <2 x i64>, align 16; slot.2 = f32, align 4";

/// A function before allocation and a correct form after it. A `;` ends a line.
struct Case {
    attributes: &'static str,
    before: &'static str,
    after: &'static str,
}

impl Case {
    fn new(before: &'static str, after: &'static str) -> Case {
        Case { attributes: "", before, after }
    }

    fn text(&self, stage: &str, writes: &str, body: &str) -> String {
        let labels = if body.contains("label") { "label @here internal; label @there internal;" } else { "" };
        let frame = format!("frame outgoing 0 align 0 {writes} reserves ($v7)");
        format!("{labels} function @f -> () {} after {stage} {{; {frame}; {body}; }}", self.attributes)
    }

    fn verdict(&self, edit: impl Fn(String) -> String) -> Result<(), String> {
        let target = Tiny::new();
        let before = self.text("select", "writes ()", self.before);
        let after = edit(self.text("allocate", WRITES_ALL, &format!("{SLOTS}; {}", self.after)));
        let [before, after] = [before, after].map(|text| target.parse_module(&text.replace(';', "\n")));
        check_function(&target, &before, before.find("f").unwrap(), function(&after)).map_err(|fault| fault.to_string())
    }

    /// The allocation passes, and with each `right` replaced by `wrong` it gets a fault that has `message`.
    #[track_caller]
    fn refuses(self, right: &str, wrong: &str, message: &str) -> Case {
        assert_eq!(self.verdict(|text| text), Ok(()));
        let fault = self.verdict(|text| text.replace(right, wrong)).expect_err("the wrong allocation passes");
        assert!(fault.contains(message), "{fault}");
        self
    }
}

#[test]
fn a_fault_names_the_function_the_value_and_both_instructions() {
    let message = "in @f: %0 is read from $v1, which holds %1
  selected, in bb.0: Output 64, %0
  allocated, in bb.0: Output 64, $v1";
    Case::new(
        "%a:v(f64) = Input 1; %b:v(f64) = Input 2; Output 64, %a; Leave",
        "$v0 = Input 1; $v1 = Input 2; Output 64, $v0; Leave",
    )
    .refuses("64, $v0", "64, $v1", message)
    .refuses("Input 2", "Input 3", "are not those of the original")
    .refuses("Output 64, $v0;", "", "neither the next instruction of the original")
    .refuses("$v1 = Input", "$v7 = Input", "for %1, $v7 is written, and is reserved")
    .refuses("reserves ($v7)", "reserves ()", "other reserved registers")
    .refuses("$v1, $v2", "$v2", "for %1, $v1 is written, and the frame is not told so");
}

#[test]
fn ties_early_results_and_fixed_registers() {
    Case::new(
        "%a:v(f64) = Input 1; %b:v(f64) = Input 2; %c:v(f64) = SubEarly %a, %b; %d:v(f64) = SubTied %c, %b;
         Call %d in $v5; Leave",
        "$v0 = Input 1; $v3 = Input 2; $v2 = SubEarly $v0, $v3; $v5 = Mov $v2; $v5 = SubTied $v5, $v3; Call $v5; Leave",
    )
    .refuses("$v2 = SubEarly", "$v0 = SubEarly", "%0 is read from $v0, which the instruction overwrites early")
    .refuses("SubTied $v5", "SubTied $v2", "%3 is written to $v5, but is tied to the operand in $v2")
    .refuses("$v5 = Mov $v2; $v5 = SubTied $v5", "$v1 = Mov $v2; $v1 = SubTied $v1", "which the instruction clobbers")
    .refuses("Call $v5", "$v4 = Mov $v5; Call $v4", "%3 must be in $v5, and is in $v4")
    .refuses("SubEarly $v0, $v3", "SubEarly $v3, $v0", "%0 is read from $v3, which holds %1");
    Case::new(
        "%a:v(f64) = Input 1; %b:v(f64), %c:v(f64) = Exchange %a, %a; Leave",
        "$v0 = Input 1; $v0, $v1 = Exchange $v0, $v0; Leave",
    )
    .refuses("$v0, $v1 =", "$v0, $v0 =", "%2 is written to $v0, and so is %1");
}

#[test]
fn registers_inside_an_address() {
    Case::new(
        "%a:v(f64) = Input 1; %b:v(f64) = Input 2; %c:v(f64) = Mix %a, [%a + %b * 2]; Leave",
        "$v0 = Input 1; $v1 = Input 2; $v3 = Mov $v0; $v3 = Mix $v3, [$v0 + $v1 * 2]; Leave",
    )
    .refuses("[$v0 + $v1", "[$v1 + $v0", "%0 is read from $v1, which holds %1")
    .refuses("* 2]", "* 4]", "are not those of the original")
    .refuses("[$v0", "[$v3", "%0 is read from $v3, which the instruction overwrites early")
    .refuses(
        "$v3 = Mix $v3, [$v0 + $v1",
        "$v2 = Mov $v1; $v3 = Mix $v3, [$v0 + $v2",
        "%1 is read from $v2, which the",
    );
}

#[test]
fn spills_folded_reloads_and_commuted_operands() {
    Case::new(
        "%a:v(f64) = Input 1; %b:v(f64) = Input 2; %c:v(f64) = Add %a, %b; Output 64, %c; Leave",
        "$v0 = Input 1; Store [slot.0], $v0; $v0 = Input 2; $v0 = AddMemory $v0, [slot.0]; Output 64, $v0; Leave",
    )
    .refuses("$v0, [slot.0]", "$v0, [slot.1]", "%0 is read from slot.1, which does not hold it on every path")
    .refuses("$v0, [slot.0]", "$v0, [slot.0 + 8]", "is in neither a register nor a spill slot")
    .refuses("Store [", "StoreNarrow [", "is read from slot.0, which holds")
    .refuses("[slot.0]", "[slot.2]", "for %0, slot.2 has 4 bytes, and the instruction moves 16");
    Case::new(
        "%a:v(f64) = Input 1; %b:m(f80) = Extend %a; %c:m(f80) = Add80 %b, %b; %d:v(f64) = Round %b; Leave",
        "$v0 = Input 1; [slot.0] = Extend $v0; [slot.1] = Add80 [slot.0], [slot.0]; $v0 = Round [slot.0]; Leave",
    )
    .refuses("[slot.1] =", "[slot.0] =", "%1 is read from slot.0, which holds %2")
    .refuses("[slot.1] =", "[slot.2] =", "for %2, slot.2 has 4 bytes")
    .refuses("[slot.1] =", "$v1 =", "%2 must be in bank m, and is in $v1");
}

#[test]
fn whole_and_partial_clobbers() {
    Case::new(
        "%a:v(f64) = Input 1; %b:v(<2 x i64>) = Input 2; Call clobbers ($v0), clobbers above 64 ($v4, $v5);
         Compare %a, %b; Call clobbers above 32 ($v6); Leave",
        "$v4 = Input 1; $v1 = Input 2; Call clobbers ($v0), clobbers above 64 ($v4, $v5);
         Compare $v4, $v1; Call clobbers above 32 ($v6); Leave",
    )
    .refuses("$v1", "$v0", "%1 is read from $v0, which does not hold it")
    .refuses("$v1", "$v5", "%1 is read from $v5, which holds only 64 of its 128 bits")
    .refuses("$v5, $v6", "$v5", "$v6 is written, and the frame is not told so");
}

#[test]
fn phis_that_exchange_their_values() {
    Case::new(
        "bb.0:; %a:v(f64) = Input 1; %b:v(f64) = Set 2; Jump bb.1;
         bb.1:; %x:v(f64) = G_PHI %a, bb.0, %y, bb.1; %y:v(f64) = G_PHI %b, bb.0, %x, bb.1; Compare %x, %y;
         Repeat bb.1, bb.2; bb.2:; Leave",
        "bb.0:; $v0 = Input 1; $v1 = Set 2; Jump bb.1; bb.1:; Compare $v0, $v1; Repeat bb.3, bb.2; bb.2:; Leave;
         bb.3:; $v2 = Mov $v0; $v0 = Mov $v1; $v1 = Mov $v2; Jump bb.1",
    )
    .refuses("$v1 = Mov $v2", "$v1 = Mov $v0", "%3 is read from $v1")
    .refuses("Repeat bb.3", "Repeat bb.1", "%2 is read from $v0")
    .refuses("Set 2", "Set 3", "is read from $v1")
    .refuses("Mov $v2; Jump bb.1", "Mov $v2; Jump bb.3", "the other loops for ever");
}

/// The slot has the value from the round before, until the store.
#[test]
fn a_loop_gives_a_value_anew_in_each_round() {
    Case::new(
        "bb.0:; Jump bb.1; bb.1:; %x:v(f64) = Input 1; Repeat bb.2, bb.3; bb.2:; %y:v(f64) = Input 2; Compare %y, %x;
         Jump bb.1; bb.3:; Leave",
        "bb.0:; $v0 = Input 1; Store [slot.0], $v0; Repeat bb.2, bb.3; bb.1:; $v1 = Input 1; Store [slot.0], $v1;
         Repeat bb.2, bb.3; bb.2:; $v0 = Input 2; CompareMemory $v0, [slot.0]; Jump bb.1; bb.3:; Leave",
    )
    .refuses("Store [slot.0], $v1;", "", "%0 is read from slot.0, which does not hold it on every path");
}

#[test]
fn a_computed_jump_goes_where_the_label_is() {
    Case::new(
        "label @here = bb.1; label @there = bb.2; bb.0:; %a:v(f64) = Input 1; Dispatch %a, bb.1, bb.2;
         bb.1:; Output 64, %a; Leave; bb.2:; Leave",
        "label @here = bb.3; label @there = bb.2; bb.0:; $v0 = Input 1; Dispatch $v0, bb.3, bb.2;
         bb.1:; Output 64, $v1; Leave; bb.2:; Leave; bb.3:; $v1 = Mov $v0; Jump bb.1",
    )
    .refuses("@here = bb.3", "@here = bb.1", "%0 is read from $v1")
    .refuses("label @there = bb.2;", "", "the label @there is gone");
}

#[test]
fn a_landing_pad_gets_what_survives_the_call() {
    Case::new(
        "bb.0:; %a:v(f64) = Input 1; CallUsual; Invoke bb.1, bb.2; bb.1:; Leave; bb.2:; Output 64, %a; Leave",
        "bb.0:; $v4 = Input 1; CallUsual; $v0 = Mov $v4; Invoke bb.1, bb.2; bb.1:; Leave; bb.2:; Output 64, $v0; Leave",
    )
    .refuses("CallUsual; $v0 = Mov $v4", "$v0 = Mov $v4; CallUsual", "%0 is read from $v0")
    .refuses("Invoke", "Jump bb.3; bb.3:; Invoke", "no longer in the block of its invoke");
}

/// The second call may jump back to the first, when the slot of `%a` has long been free.
#[test]
fn a_slot_that_longjmp_comes_back_to_is_not_shared() {
    let before = "%a:v(f64) = Input 1; CallUsual; Output 64, %a; %b:v(f64) = Input 2; CallUsual; Output 64, %b; Leave";
    let after = "$v0 = Input 1; Store [slot.0], $v0; CallUsual; $v0 = Load [slot.0]; Output 64, $v0;
                 $v0 = Input 2; Store [slot.1], $v0; CallUsual; $v0 = Load [slot.1]; Output 64, $v0; Leave";
    assert_eq!(Case::new(before, after).verdict(|text| text.replace("[slot.1]", "[slot.0]")), Ok(()));
    Case { attributes: "setjmp", before, after }.refuses("[slot.1]", "[slot.0]", "after a `longjmp`");
}

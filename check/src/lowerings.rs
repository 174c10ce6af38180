//! Checks that no step of the legalizer makes an instruction that only a CPU with more features has.
//!
//! The legalizer would refuse that instruction, and with it a program that names no feature at all.

use crate::cpus::Cpus;
use crate::instance::marked;
use crate::judge::Case;
use crate::steps::is_same;
use crate::{Checker, Cpu};
use gisel::dsl::{Action, Properties};
use gisel::inspect::Decision;
use gisel::{Function, Inst, Opcode, Tables};

/// What is wrong with `inst` as the result of a step.
fn objection(function: &Function, inst: Inst, tables: &Tables) -> Option<String> {
    let opcode = function.opcode(inst);
    if tables.decide(function, inst).is_some_and(|own| !matches!(own.action, Action::Unsupported)) {
        return None;
    }
    if opcode.is(Properties::MACHINE) {
        return Some(format!("{opcode} is a machine instruction, which only a selector rule may make"));
    }
    let feature = tables.enabling_feature(function, inst)?;
    Some(format!("{opcode} needs the feature `{feature}`\nname the feature in the step's guard"))
}

impl Checker<'_> {
    /// Finds a CPU that takes `step` for one of the `cases` of `opcode`, and lacks an instruction that this has made.
    pub(crate) fn lower_elsewhere(
        &self,
        cpus: &Cpus,
        own: &[Cpu],
        opcode: Opcode,
        step: &Decision,
        cases: &[Case],
    ) -> Result<(), String> {
        // An opaque opcode, such as an intrinsic, may need a feature itself.
        if opcode.is(Properties::OPAQUE) || !matches!(step.action, Action::Custom(_) | Action::Lower) {
            return Ok(());
        }
        let steps = own[0].tables.steps(opcode).filter_map(|own| own.step);
        let mut all = cpus.combinations(steps.flat_map(|step| step.guard.condition().features()));
        for home in own.iter().map(|cpu| cpus.named(cpu.tables.features())) {
            all.extend(cpus.features().map(|feature| cpus.without(home, feature)));
        }
        // A CPU with less than the default, such as one without floats, refuses some programs anyway.
        let mut all: Vec<u64> = all.into_iter().map(|bits| bits | cpus.default).collect();
        all.sort_by_key(|&bits| (bits.count_ones(), bits));
        all.dedup();
        for cpu in all.into_iter().filter_map(|bits| cpus.get(bits)) {
            for Case { instance, rewritten, .. } in cases {
                let decision = cpu.tables.decide(&instance.function, instance.root.1);
                let Ok(function) = rewritten else { continue };
                let all = function.blocks().flat_map(|block| function.insts(block));
                let mut made = all.filter(|&inst| function.location(inst) == marked());
                if decision.is_some_and(|own| is_same(&own, step))
                    && let Some(problem) = made.find_map(|inst| objection(function, inst, &cpu.tables))
                {
                    return Err(format!(
                        "on {}, {problem}\nin this instance:{}",
                        cpu.describe(),
                        self.listing(instance)
                    ));
                }
            }
        }
        Ok(())
    }
}

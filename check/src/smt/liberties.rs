//! What `nnan`, `ninf` and `nsz` permit. They make no poison in gMIR, and here poison stands for a result that is free.

use super::execute::{Executor, Exported, Flow, Lanes, Path};
use gisel::dsl::Field;
use gisel::generic::G_SELECT;
use gisel::{Flags, FpClass, Function, Inst, Operand, Type, Value};

impl Executor<'_> {
    /// A lane is free if an operand or the result is in a class that the flags rule out. A select does not look at the
    /// operand that it leaves.
    pub(super) fn liberal_step(
        &mut self,
        function: &Function,
        inst: Inst,
        mut x: Vec<Lanes>,
        path: &mut Path,
    ) -> Exported<Flow> {
        let flags = function.flags(inst);
        let types = |operands: &[Operand]| -> Vec<Type> {
            operands.iter().filter_map(|own| own.value()).map(|value| function.ty(value)).collect()
        };
        if function.opcode(inst) != G_SELECT {
            for (lanes, ty) in x.iter_mut().zip(types(function.operands(inst))) {
                self.loosen(lanes, ty, flags);
            }
        }
        let mut flow = self.step(function, inst, x, path)?;
        if let Flow::Values(results) = &mut flow {
            for (lanes, &result) in results.iter_mut().zip(function.results(inst)) {
                self.loosen(lanes, function.ty(Value::read(result)), flags);
            }
        }
        Ok(flow)
    }

    fn loosen(&mut self, lanes: &mut Lanes, ty: Type, flags: Flags) {
        if !ty.is_float() {
            return;
        }
        let ty = ty.element();
        let mut absent = FpClass::empty();
        absent.set(FpClass::NAN, flags.contains(Flags::NNAN));
        absent.set(FpClass::INFINITY, flags.contains(Flags::NINF));
        for (bits, poison) in lanes {
            let is_absent = self.terms.is_in(ty, *bits, absent);
            *poison = self.terms.or(*poison, is_absent);
            if flags.contains(Flags::NSZ) {
                let is_zero = self.terms.is_in(ty, *bits, FpClass::ZERO);
                let sign = self.unspecified(1);
                let magnitude = self.terms.constant(ty.bits() - 1, 0u8);
                let zero = self.terms.join(sign, magnitude);
                *bits = self.terms.choose(is_zero, zero, *bits);
            }
        }
    }
}

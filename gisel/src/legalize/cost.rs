//! What an operation costs, found by legalizing one instance of it.

use crate::cfg::Cfg;
use crate::dsl::{FieldKind, Fields, ImmediateKind};
use crate::generic::*;
use crate::*;

/// How a target computes an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cost {
    /// It is legal as it stands.
    Native,
    /// It becomes this many legal instructions.
    Expanded(u32),
    /// It becomes this many calls, and perhaps other instructions.
    Libcall(u32),
    /// It cannot be compiled, or the opcode has no instance with these types and plain operands.
    Unsupported,
}

impl Tables {
    /// What `opcode` costs with the given type parameters, outside strict code. An immediate is taken to be 1.
    pub fn cost(&self, opcode: Opcode, types: [Type; 2]) -> Cost {
        self.measure(opcode, types).unwrap_or(Cost::Unsupported)
    }

    fn measure(&self, opcode: Opcode, types: [Type; 2]) -> Option<Cost> {
        let declaration = opcode.declaration();
        let value_types = |fields: &Fields| {
            let typed = |field: &(&str, FieldKind)| {
                if let FieldKind::Value(rule) = field.1 { Some(rule.apply(types)) } else { None }
            };
            fields.fixed.iter().filter_map(typed).collect::<Vec<_>>()
        };
        let mut function = Function::new(&value_types(&declaration.operands), &[]);
        let mut parameters = function.parameters().collect::<Vec<_>>().into_iter();
        let operand = |field: &(&str, FieldKind)| match field.1 {
            FieldKind::Value(_) => parameters.next().map(Operand::Value),
            FieldKind::Immediate(ImmediateKind::Range(..) | ImmediateKind::Names(_) | ImmediateKind::Alignment) => {
                Some(Operand::Immediate(1))
            }
            _ => None,
        };
        let operands: Vec<Operand> = declaration.operands.fixed.iter().map(operand).collect::<Option<_>>()?;
        // Whatever the instruction becomes inherits its location, which tells it from the entry and the return.
        let (mut b, marked) = (Builder::new(&mut function), Location::at(0));
        b.set_location(marked);
        b.build_many(opcode, &value_types(&declaration.results), &operands);
        let original = b.function.last(Function::ENTRY);
        b.set_location(Location::UNKNOWN);
        b.ret(&[]);

        let mut verifier = verify::Verifier::default();
        verifier.function(&Module::new(), &function).ok()?;
        let cfg: &mut Cfg = &mut verifier.cfg;
        super::run(&mut function, self, cfg, &mut super::State::default(), None).ok()?;
        let insts = || {
            function.blocks().flat_map(|block| function.insts(block)).filter(|&inst| function.location(inst) == marked)
        };
        Some(match insts().filter(|&inst| function.opcode(inst) == G_CALL).count() as u32 {
            0 if insts().next() == original => Cost::Native,
            0 => Cost::Expanded(insts().count() as u32),
            calls => Cost::Libcall(calls),
        })
    }
}

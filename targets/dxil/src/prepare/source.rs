//! The program as the passes that the shader targets share get it.

use crate::opcodes::{G_CHECKED_ELEMENT, G_CHECKED_TEXEL};
use gisel::optimize::edit;
use gisel::*;

/// A program under the triple that it is compiled for. None of this target's opcodes in it takes a pointer.
pub struct Source<'a, P> {
    module: Module,
    program: &'a P,
}

impl<'a, P: Program> Source<'a, P> {
    pub fn new(program: &'a P, triple: String) -> Self {
        let mut module = program.module().clone();
        module.triple = Some(triple);
        Source { module, program }
    }
}

impl<P: Program> Program for Source<'_, P> {
    fn module(&self) -> &Module {
        &self.module
    }

    fn is_verified(&self, id: SymbolId) -> bool {
        self.program.is_verified(id)
    }

    fn bodies(&self) -> BodyReader<'_> {
        let mut read = self.program.bodies();
        Box::new(move |id, function| {
            read(id, function)?;
            let takes_pointer = |opcode: &Opcode| [G_CHECKED_TEXEL, G_CHECKED_ELEMENT].contains(opcode);
            if !function
                .blocks()
                .flat_map(|block| function.insts(block))
                .any(|inst| takes_pointer(&function.opcode(inst)))
            {
                return Ok(());
            }
            verify_function(&self.module, function)?;
            edit::rewrite(function, |b, inst| {
                Ok(if takes_pointer(&b.function().opcode(inst)) { edit::expand(b, inst) } else { None })
            })
        })
    }
}

//! Gives prepared bodies to the compiler without copying them. Each one's memory then serves what is made from it.

use gisel::{BodyReader, Definition, Error, Function, Module, Program};
use std::sync::Mutex;

/// A program that can be compiled once.
pub struct Handover {
    module: Module,
    bodies: Vec<Mutex<Option<Box<Function>>>>,
}

impl Handover {
    /// Takes the bodies out of `module`.
    pub fn of(mut module: Module) -> Handover {
        let ids: Vec<_> = module.symbols().map(|(id, _)| id).collect();
        let take = |id| match std::mem::replace(&mut module[id].definition, Definition::Deferred) {
            Definition::Function(function) => Some(function),
            other => {
                module[id].definition = other;
                None
            }
        };
        Handover { bodies: ids.into_iter().map(take).map(Mutex::new).collect(), module }
    }
}

impl Program for Handover {
    fn module(&self) -> &Module {
        &self.module
    }

    fn bodies(&self) -> BodyReader<'_> {
        Box::new(|id, function| {
            let body = self.bodies[id.index()].lock().ok().and_then(|mut body| body.take());
            *function = *body.ok_or_else(|| self.module[id].error(Error::invalid, "has no body"))?;
            Ok(())
        })
    }
}

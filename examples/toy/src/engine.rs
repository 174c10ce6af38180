//! Takes the items of a program into one JIT, and runs them.

use crate::Options;
use crate::codegen::{self, Environment, TOP_LEVEL, WORD};
use crate::heap::Heap;
use crate::runtime::{self, Context};
use crate::syntax::{Definition, Error, Expression, Item, Kind, Place, Result, Statement};
use crate::value::{NIL, Word};
use gisel::{Compiler, Data, Module, TrapCode};
use gisel_x86_64::{Jit, Trap, X86_64};
use std::sync::LazyLock;

/// How much of the stack the program may take. The rest is for the callbacks, and for compiling at a first call.
const STACK_SIZE: usize = 1 << 20;

static TARGET: LazyLock<X86_64> = LazyLock::new(X86_64::host);

pub struct Engine {
    jit: Jit,
    compiler: Compiler<'static, X86_64>,
    context: Context,
    path: String,
    is_stressed: bool,
}

impl Engine {
    pub fn new(options: &Options, path: &str) -> Engine {
        let jit = runtime::linker().debugger(options.debug).perf_map(options.perf_map).jit();
        // Traps have their positions in any case, and only a debugger needs DWARF.
        let compiler = Compiler::new(&*TARGET).optimize(options.optimize).dwarf(options.debug);
        let context = Context { stack_limit: 0, heap: Heap::new(options.stress) };
        Engine { jit, compiler, context, path: path.into(), is_stressed: options.stress }
    }

    fn environment(&self) -> Environment<'_> {
        Environment { jit: &self.jit, path: &self.path, is_stressed: self.is_stressed }
    }

    /// Defines or runs `item`, and shows its value unless that is nil.
    pub fn take(&mut self, item: Item) -> Result<Option<String>> {
        let result = match item {
            Item::Function(definition) => self.define(&definition).map(|()| NIL),
            Item::Statement(Statement::Let(name, initializer)) => {
                self.add_global(&name)?;
                let target = Expression { place: initializer.place, kind: Kind::Name(name) };
                self.run(&Statement::Assign(target, initializer))
            }
            Item::Statement(statement) => self.run(&statement),
        };
        // SAFETY: no code of the JIT is running, and no address of a function is kept.
        unsafe { self.jit.reclaim() };
        result.map(|word| (word != NIL).then(|| self.context.show(word)))
    }

    /// Mistakes in a function are reported now, but it is only compiled if it is called.
    fn define(&self, definition: &Definition) -> Result<()> {
        let Definition { place, name, parameters, .. } = definition;
        if codegen::is_builtin(name, parameters.len()) {
            return Err(Error::at(*place, format!("`{name}` is built in")));
        }
        let (module, compiler) = (self.environment().function(definition)?, self.compiler);
        let symbol = codegen::function_symbol(name, parameters.len());
        let compile = move |jit: &Jit| jit.add(&compiler.compile(&module)?);
        Ok(self.jit.add_lazily(symbol, &codegen::signature(parameters.len()), compile)?)
    }

    fn add_global(&mut self, name: &str) -> Result<()> {
        let symbol = codegen::global_symbol(name);
        if self.jit.address(&symbol).is_none() {
            let mut module = Module::new();
            module.define_data(&symbol, Data::new(WORD, NIL.to_ne_bytes().into()))?;
            self.jit.add(&self.compiler.compile(&module)?)?;
            self.context.heap.globals.extend(self.jit.address(&symbol).map(|address| address as *mut Word));
        }
        Ok(())
    }

    fn run(&mut self, statement: &Statement) -> Result<Word> {
        self.jit.add(&self.compiler.compile(&self.environment().top_level(statement)?)?)?;
        // SAFETY: that is its signature.
        let code: extern "C" fn(*mut Context) -> Word = unsafe { self.jit.function(TOP_LEVEL) }.expect("it is added");
        self.context.stack_limit = (&raw const code).addr() - STACK_SIZE;
        let context = &raw mut self.context;
        // SAFETY: no callback calls back, so a trap leaves only this closure and compiled code.
        let outcome = unsafe { self.jit.catch_traps(|| code(context)) };
        outcome.map_err(|trap| self.explain(&trap))
    }

    fn explain(&self, trap: &Trap) -> Error {
        // An overflow of the stack has the line of its function, and no column.
        let place = trap.site.position().map(|own| Place { line: own.line, column: own.column.max(1) });
        let function = String::from_utf8_lossy(trap.site.function());
        let message = match trap.code {
            TrapCode::UNDEFINED_FUNCTION if let Some(error) = self.jit.take_lazy_error() => return error.into(),
            TrapCode::UNDEFINED_FUNCTION => format!("there is no function `{function}`"),
            code if function == TOP_LEVEL => runtime::explain(code).into(),
            code => format!("{}, in `{function}`", runtime::explain(code)),
        };
        Error { place, message, is_incomplete: false }
    }
}

//! Checks register allocation symbolically, for all inputs and all paths at once.
//!
//! The checker takes a function before allocation and after it, and nothing else from the allocator. It walks the two
//! side by side until it knows which of the original's values each register and each spill slot holds on every path.
//! Each operand must then be where the instruction reads it. Constraints and clobbers come from the declarations.
//!
//! A call with a stack map may move objects, so after it a reference is only in the slots that the map lists.
//!
//! ```no_run
//! # fn test(target: &dyn gisel::Target, module: &gisel::Module) -> gisel::Result<()> {
//! for optimize in [false, true] {
//!     let compiler = gisel::Compiler::new(target).optimize(optimize);
//!     gisel_check::allocation::check(compiler, module)?.assert_ok();
//! }
//! # Ok(())
//! # }
//! ```

mod contents;
mod instruction;
mod moves;
mod original;
mod pair;
mod report;
mod setjmp;
mod stack_maps;
mod walk;

pub use report::{Fault, Report};

use gisel::{Compiler, Function, Module, Program, Stage, SymbolId, Target};
use pair::Pair;
use rayon::prelude::*;

/// Compiles `program` as far as allocation, and checks each function. The error is the compiler's.
pub fn check<T: Target + ?Sized>(compiler: Compiler<T>, program: &impl Program) -> gisel::Result<Report> {
    // Both runs start from the input, so the allocator gets the analyses that a real compile hands it.
    let selected = compiler.run_until(program, Stage::Select)?;
    let allocated = compiler.run_until(program, Stage::Allocate)?;
    let is_selected = |symbol| selected.function(symbol).is_some_and(|function| function.stage() == Stage::Select);
    let symbols = allocated.symbols().map(|(symbol, _)| symbol).filter(|&symbol| is_selected(symbol));
    let functions: Vec<_> = symbols.filter_map(|symbol| Some((symbol, allocated.function(symbol)?))).collect();
    let target = compiler.target();
    let fault = |&(symbol, function): &(SymbolId, &Function)| check_function(target, &selected, symbol, function).err();
    Ok(Report { functions: functions.len(), faults: functions.par_iter().filter_map(fault).collect() })
}

/// Checks that `allocated` is a correct allocation of the function `symbol` of the module `selected`.
///
/// # Panics
/// If `symbol` is not a function that has just been through selection for `target`.
pub fn check_function<T: Target + ?Sized>(
    target: &T,
    selected: &Module,
    symbol: SymbolId,
    allocated: &Function,
) -> Result<(), Fault> {
    let before = selected.function(symbol).filter(|function| function.stage() == Stage::Select);
    let before = before.expect("the symbol is a function after selection");
    let tables = target.tables(before.features.as_deref().unwrap_or("")).expect("the function was selected with them");
    let pair = Pair::new(target.vocabulary(), &tables, selected, before, allocated);
    pair.check().map_err(|problem| Fault::new(&pair, symbol, problem))
}

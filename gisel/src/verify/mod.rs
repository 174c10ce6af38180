//! The verifier. Every input passes through it, so the later stages can trust types, operands and dominance.
//!
//! It knows no opcode's rules: it reads them from the declarations.

mod shapes;
mod site;
mod worklist;

pub(crate) use worklist::Worklist;

use crate::analysis::cfg::Cfg;
use crate::analysis::dominators::Dominators;
use crate::generic::{G_CALL, G_PHI};
use crate::{
    Aliasee, Block, DataRelocation, DataType, Definition, Error, Flags, Function, Inst, Linkage, Module, Opcode,
    Result, Stage, SymbolId, Type, Value,
};
use shapes::{Facts, Shape};
use site::Site;

/// Checks the whole of `module`.
pub fn verify(module: &Module) -> Result<()> {
    symbols(module)?;
    let mut verifier = Verifier::default();
    module.symbols().try_for_each(|(id, symbol)| {
        let checked = module.function(id).map_or(Ok(()), |function| verifier.function(module, function));
        checked.map_err(|error| error.at(symbol.location).in_function(symbol.name()))
    })
}

/// Checks one body, which may name the symbols of `module`.
pub fn verify_function(module: &Module, function: &Function) -> Result<()> {
    Verifier::default().function(module, function)
}

/// Checks everything but the bodies of functions.
pub(crate) fn symbols(module: &Module) -> Result<()> {
    let known = |id: SymbolId| id.index() < module.symbols().len();
    let aliasees = std::cell::LazyCell::new(|| module.aliasees());
    for (id, symbol) in module.symbols() {
        let invalid = |problem| Err(symbol.error(Error::invalid, problem));
        let names = [Some(symbol.name()), symbol.section.as_deref(), symbol.comdat.as_deref()];
        if names.into_iter().flatten().any(|name| name.is_empty() || name.contains(&0)) {
            return invalid("has a name, a section or a comdat that is empty or holds a NUL byte");
        }
        let is_resolver = |end: Aliasee| end.symbol != id && end.offset == 0 && module[end.symbol].is_function();
        match &symbol.definition {
            _ if symbol.indirect
                && (symbol.linkage == Linkage::Private || !aliasees[id.index()].is_some_and(is_resolver)) =>
            {
                return invalid("is indirect, so it must be an alias of a function, and not private");
            }
            _ if !symbol.associated.is_none_or(known) => {
                return invalid("is associated with a symbol of another module");
            }
            Definition::Imported if symbol.is_internal() => return invalid("is internal but has no definition"),
            Definition::Data(data) => {
                let fits = |r: &DataRelocation| r.offset.saturating_add(r.size.into()) <= data.ty.size;
                if data.ty.size > DataType::MAX_SIZE {
                    return Err(symbol.error(Error::unsupported, "is larger than the limit of 128 TiB"));
                } else if data.bytes.len() as u64 > data.ty.size || !data.relocations.iter().all(fits) {
                    return invalid("has contents that are larger than its type");
                } else if !data.relocations.iter().all(|r| [1, 2, 4, 8].contains(&r.size)) {
                    return invalid("holds an address that does not have 1, 2, 4 or 8 bytes");
                } else if !data.relocations.iter().all(|r| known(r.symbol) && r.minus.is_none_or(known)) {
                    return invalid("refers to a symbol of another module");
                }
            }
            Definition::Alias(..) => match aliasees[id.index()] {
                Some(end) if end.indirect != symbol.indirect => {
                    return invalid("is an alias of an indirect function, so it must be indirect too");
                }
                Some(end) if !matches!(module[end.symbol].definition, Definition::Imported) => {}
                _ => return invalid("is an alias that leads to no definition"),
            },
            _ => {}
        }
    }
    if !module.constructors.iter().chain(&module.destructors).all(|&(_, id)| known(id)) {
        return Err(Error::invalid("a constructor or a destructor is a symbol of another module"));
    }
    Ok(())
}

/// Verified functions have fewer values than this, which leaves room for those that the stages add.
pub(crate) const MAX_VALUES: usize = Value::LIMIT / 8;

/// Whether an opcode is known to be legal with the given type parameters. It is asked only for an instruction whose
/// shape has not yet had the answer yes.
pub(crate) type IsLegal<'a> = &'a dyn Fn(Opcode, [Type; 2]) -> bool;

const UNDEFINED: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Verifier {
    pub cfg: Cfg,
    dominators: Dominators,
    /// The block that defines each value, as far as the walk has come.
    homes: Vec<u32>,
    /// The uses that need dominators to decide: the value, the block that needs it and the instruction.
    distant: Vec<(Value, Block, Inst)>,
    phis: Vec<(Block, Inst)>,
    /// The `G_CALL`s of the last function.
    pub calls: Vec<Inst>,
    shapes: shapes::Shapes,
    pub worklist: Worklist,
}

impl Verifier {
    /// Checks `function`, and leaves its CFG in `self.cfg`.
    pub fn function(&mut self, module: &Module, function: &Function) -> Result<()> {
        self.screen(module, function, None)
    }

    /// Checks the constants and the addresses that nothing uses in the function that has just passed. A builder can make
    /// those of any operands, and the optimizer looks at all of them.
    pub fn unused_floating(&mut self, module: &Module, function: &Function) -> Result<()> {
        let site = Site { module, function };
        let unused = (0..).zip(&self.homes).filter(|own| *own.1 == UNDEFINED);
        unused.filter_map(|(number, _)| function.floating(Value(number))).try_for_each(|inst| {
            self.shapes.check_floating(&site, inst).map_err(|error| error.at(function.location(inst)))
        })
    }

    /// The CFG and the dominators of the function that has just passed.
    pub fn flow(&mut self) -> (&mut Cfg, &Dominators) {
        if self.distant.is_empty() {
            self.dominators.compute(&self.cfg);
        }
        (&mut self.cfg, &self.dominators)
    }

    /// Forgets which instructions are legal. It must come before a call of [`Verifier::screen`] with another
    /// `is_legal`.
    pub fn forget_legal(&mut self) {
        self.shapes.forget_legal();
    }

    /// Checks `function`, and leaves its CFG in `self.cfg`. With `is_legal`, it also leaves in `self.worklist` the
    /// instructions that the legalizer has to look at.
    pub fn screen(&mut self, module: &Module, function: &Function, is_legal: Option<IsLegal>) -> Result<()> {
        if let Some(fault) = &function.fault {
            return Err(fault.clone());
        } else if function.value_count() >= MAX_VALUES {
            return Err(Error::unsupported(format!("the function has more than {MAX_VALUES} values")));
        }
        self.homes.clear();
        self.homes.resize(function.value_count(), UNDEFINED);
        self.distant.clear();
        self.phis.clear();
        self.calls.clear();
        let site = Site { module, function };
        self.shapes.prepare(function);
        self.worklist.start(function);
        for block in function.blocks() {
            if function.first(block).is_none() {
                return Err(Error::invalid("a block has no instructions"));
            }
            self.block(&site, block, is_legal)?;
            self.worklist.end_block(block);
        }
        for &(symbol, block) in &function.labels {
            let is_label =
                symbol.index() < module.symbols().len() && matches!(module[symbol].definition, Definition::Label);
            if !is_label || !function.is_placed(block) {
                return Err(Error::invalid("a label of this function names no label symbol or no block"));
            }
        }
        self.cfg.compute(function);
        self.predecessors(function)?;
        self.dominance(function)
    }

    #[inline(never)]
    fn block(&mut self, site: &Site, block: Block, is_legal: Option<IsLegal>) -> Result<()> {
        let function = site.function;
        let start = function.first(Function::ENTRY);
        let last = function.last(block);
        for inst in function.insts(block) {
            let place = |error: Error| error.at(function.location(inst));
            let facts = self.instruction(site, block, inst, is_legal).map_err(place)?;
            if !facts.is_legal && is_legal.is_some() {
                self.worklist.add(inst);
            }
            let is_musttail = function.flags(inst).contains(Flags::MUSTTAIL);
            if !facts.is_ordinary || is_musttail || Some(inst) == last || Some(inst) == start {
                site.position(block, inst, function.previous(inst), Some(inst) == last).map_err(place)?;
                if function.opcode(inst) == G_CALL {
                    self.calls.push(inst);
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn instruction(&mut self, site: &Site, block: Block, inst: Inst, is_legal: Option<IsLegal>) -> Result<Facts> {
        let function = site.function;
        let (results, operands) = function.fields(inst);
        let mut result = Ok(());
        let mut shape = Shape::new(function.opcode(inst), results.len(), operands.len());
        let mut note = |value: Value, user: Block| {
            if self.homes.get(value.index()).is_some_and(|&home| home != user.0 && home != Function::ENTRY.0) {
                self.far_use(site, (value, user, inst), &mut result);
            }
        };
        if function.opcode(inst) == G_PHI {
            for pair in operands.chunks(2) {
                pair[0].each_value(|value| note(value, pair.last().and_then(|from| from.block()).unwrap_or(block)));
                for &operand in pair.iter() {
                    shape.add(site, operand);
                }
            }
            self.phis.push((block, inst));
        } else {
            for &operand in operands {
                shape.add(site, operand);
                operand.each_value(|value| note(value, block));
            }
        }
        for &operand in results {
            shape.add(site, operand);
            let home = operand.value().and_then(|value| self.homes.get_mut(value.index()));
            if home.is_some_and(|home| std::mem::replace(home, block.0) != UNDEFINED) {
                return Err(Error::invalid("this value is defined twice"));
            }
        }
        let facts = self.shapes.check(site, inst, shape, is_legal)?;
        result.map(|()| facts)
    }

    /// Notes a use of a value that is not known to be defined above it.
    #[inline(never)]
    fn far_use(&mut self, site: &Site, found: (Value, Block, Inst), result: &mut Result<()>) {
        let Some(floating) = site.function.floating(found.0).filter(|_| site.function.stage < Stage::Select) else {
            self.distant.push(found);
            return;
        };
        self.homes[found.0.index()] = Function::ENTRY.0;
        if let Err(error) = self.shapes.check_floating(site, floating) {
            *result = Err(error.at(site.function.location(floating)));
        }
    }

    /// Checks that each phi names each predecessor of its block once.
    fn predecessors(&mut self, function: &Function) -> Result<()> {
        if self.phis.is_empty() {
            return Ok(());
        }
        let leads_to_phi = |to: &Block| function.phis(*to).next().is_some();
        let edges_from = |from| self.cfg.successors(from).filter(leads_to_phi).map(move |to| (to, from));
        let mut edges: Vec<(Block, Block)> = function.blocks().flat_map(edges_from).collect();
        edges.sort_unstable();
        let mut named = vec![None; function.block_count()];
        for &(block, phi) in &self.phis {
            let edges = &edges[edges.partition_point(|e| e.0 < block)..edges.partition_point(|e| e.0 <= block)];
            let incoming = function.operands(phi);
            for from in incoming.iter().filter_map(|operand| operand.block()) {
                named[from.index()] = Some(phi);
            }
            if incoming.len() != 2 * edges.len() || edges.iter().any(|edge| named[edge.1.index()] != Some(phi)) {
                let message = format!("this phi needs one value for each of its block's {} predecessors", edges.len());
                return Err(Error::invalid(message).at(function.location(phi)));
            }
        }
        Ok(())
    }

    fn dominance(&mut self, function: &Function) -> Result<()> {
        if !self.distant.is_empty() {
            self.dominators.compute(&self.cfg);
        }
        for &(value, user, inst) in &self.distant {
            let home = Block(self.homes[value.index()]);
            let early = home == user && function.opcode(inst) != G_PHI && self.cfg.is_reachable(user);
            let problem = match home.0 {
                UNDEFINED => "this uses a value that nothing defines",
                _ if early || !self.dominators.dominates(home, user) => {
                    "this uses a value whose definition does not dominate the use"
                }
                _ => continue,
            };
            return Err(Error::invalid(problem).at(function.location(inst)));
        }
        Ok(())
    }
}

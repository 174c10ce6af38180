//! The verifier. Every input passes through it, so the later stages can trust types, operands and dominance.
//!
//! It knows no opcode's rules: it reads them from the declarations.

use crate::cfg::Cfg;
use crate::dominators::Dominators;
use crate::dsl::{Field, FieldKind, Fields, ImmediateKind, Properties};
use crate::generic::{G_CALL, G_COPY, G_ENTRY, G_INVOKE, G_LANDINGPAD, G_PHI, G_RETURN};
use crate::*;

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
    for (id, symbol) in module.symbols() {
        let invalid = |problem| Err(symbol.error(Error::invalid, problem));
        let names = [Some(symbol.name()), symbol.section.as_deref(), symbol.comdat.as_deref()];
        if names.into_iter().flatten().any(|name| name.is_empty() || name.contains(&0)) {
            return invalid("has a name, a section or a comdat that is empty or holds a NUL byte");
        }
        let is_resolver =
            |(target, offset): (SymbolId, i64)| target != id && offset == 0 && module[target].is_function();
        match &symbol.definition {
            _ if symbol.indirect
                && (symbol.linkage == Linkage::Private || !module.resolve(id).is_some_and(is_resolver)) =>
            {
                return invalid("is indirect, so it must be an alias of a function, and not private");
            }
            Definition::Imported if symbol.is_internal() => return invalid("is internal but has no definition"),
            Definition::Data(data) => {
                let fits = |r: &DataRelocation| r.offset.saturating_add(r.size.into()) <= data.ty.size;
                if data.ty.size > DataType::MAX_SIZE {
                    return Err(symbol.error(Error::unsupported, "is larger than the limit of 128 TiB"));
                } else if data.bytes.len() as u64 > data.ty.size || !data.relocations.iter().all(fits) {
                    return invalid("has contents that are larger than its type");
                } else if !data.relocations.iter().all(|r| known(r.symbol) && r.minus.is_none_or(known)) {
                    return invalid("refers to a symbol of another module");
                }
            }
            Definition::Alias(..) => match module.resolve(id) {
                Some((target, _)) if !matches!(module[target].definition, Definition::Imported) => {}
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
}

impl Verifier {
    /// Checks `function`, and leaves its CFG in `self.cfg`.
    pub fn function(&mut self, module: &Module, function: &Function) -> Result<()> {
        if let Some(fault) = &function.fault {
            return Err(fault.clone());
        } else if function.value_count() >= Value::LIMIT / 8 {
            return Err(Error::unsupported(format!("the function has more than {} values", Value::LIMIT / 8)));
        }
        self.homes.clear();
        self.homes.resize(function.value_count(), UNDEFINED);
        self.distant.clear();
        self.phis.clear();
        let site = Site { module, function };
        for block in function.blocks() {
            let Some(last) = function.last(block) else { return Err(Error::invalid("a block has no instructions")) };
            let mut previous = None;
            for inst in function.insts(block) {
                let checked = site.signature(inst).and_then(|()| site.position(block, inst, previous, inst == last));
                checked.and_then(|()| self.values(&site, block, inst)).map_err(|e| e.at(function.location(inst)))?;
                previous = Some(inst);
            }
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

    #[inline]
    fn values(&mut self, site: &Site, block: Block, inst: Inst) -> Result<()> {
        let function = site.function;
        if function.stage == Stage::Allocate {
            return Ok(());
        }
        let (operands, is_phi) = (function.operands(inst), function.opcode(inst) == G_PHI);
        let mut result = Ok(());
        for (at, operand) in operands.iter().enumerate() {
            let user = if is_phi { operands[at | 1].block().unwrap_or(block) } else { block };
            operand.each_value(|value| {
                let Some(&home) = self.homes.get(value.index()) else { return };
                if home == user.0 || home == Function::ENTRY.0 {
                } else if let Some(floating) = function.floating(value).filter(|_| function.stage < Stage::Select) {
                    self.homes[value.index()] = Function::ENTRY.0;
                    if let Err(error) = site.signature(floating) {
                        result = Err(error.at(function.location(floating)));
                    }
                } else {
                    self.distant.push((value, user, inst));
                }
            });
        }
        for value in function.results(inst).iter().filter_map(|result| result.value()) {
            if self.homes.get_mut(value.index()).is_some_and(|home| std::mem::replace(home, block.0) != UNDEFINED) {
                return Err(Error::invalid("this value is defined twice"));
            }
        }
        if is_phi {
            self.phis.push((block, inst));
        }
        result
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
            incoming.iter().filter_map(|operand| operand.block()).for_each(|from| named[from.index()] = Some(phi));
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

/// The checks of one instruction alone.
struct Site<'a> {
    module: &'a Module,
    function: &'a Function,
}

impl Site<'_> {
    #[inline]
    fn position(&self, block: Block, inst: Inst, previous: Option<Inst>, is_last: bool) -> Result<()> {
        let function = self.function;
        let (opcode, selected) = (function.opcode(inst), function.stage >= Stage::Select);
        let is_first = block == Function::ENTRY && previous.is_none();
        let problem = if opcode.is(Properties::TERMINATOR) != is_last {
            if is_last { "ends a block, but is no terminator" } else { "is a terminator, but does not end its block" }
        } else if !selected && (opcode == G_ENTRY) != is_first {
            "is out of place: a function starts with G_ENTRY, and has only one"
        } else if (opcode == G_PHI || opcode == G_LANDINGPAD)
            && previous.is_some_and(|previous| function.opcode(previous) != G_PHI)
        {
            "must come before the other instructions of its block"
        } else if opcode.is(Properties::MACHINE) != selected
            && !(function.stage == Stage::Select && (opcode == G_PHI || opcode == G_COPY))
        {
            if selected { "cannot appear after selection" } else { "cannot appear before selection" }
        } else if selected && !opcode.is(Properties::MACHINE) && !self.is_within_one_bank(inst) {
            "must stay within one bank after selection"
        } else if is_last && function.operands(inst).contains(&Operand::Block(Function::ENTRY)) {
            "branches to the entry block"
        } else if opcode == G_INVOKE
            && function.stage < Stage::Legalize
            && previous.is_none_or(|previous| function.opcode(previous) != G_CALL)
        {
            "must follow a call"
        } else if opcode == G_RETURN && function.stage < Stage::Legalize && !self.has_return_types(inst) {
            "must give values of the types that the function returns"
        } else if function.flags(inst).contains(Flags::MUSTTAIL)
            && function.stage < Stage::Legalize
            && !self.is_returned(inst)
        {
            "is musttail, so a return of its results must follow it"
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("{opcode} {problem}")))
    }

    fn has_return_types(&self, ret: Inst) -> bool {
        let types = self.function.operands(ret).iter().map(|&value| self.function.ty(Value::read(value)));
        types.eq(self.function.returns.iter().copied())
    }

    fn is_returned(&self, call: Inst) -> bool {
        let function = self.function;
        let values = |operands: &[Operand]| operands.iter().map(|operand| operand.value()).collect::<Vec<_>>();
        let ret = function.next(call).filter(|&next| function.opcode(next) == G_RETURN);
        ret.is_some_and(|ret| values(function.operands(ret)) == values(function.results(call)))
    }

    #[inline]
    fn signature(&self, inst: Inst) -> Result<()> {
        let function = self.function;
        let opcode = function.opcode(inst);
        let declaration = opcode.declaration();
        let (results, operands) = (function.results(inst), function.operands(inst));
        if !declaration.results.admits(results.len()) || !declaration.operands.admits(operands.len()) {
            let (results, operands) = (results.len(), operands.len());
            return Err(misuse(opcode, format!("cannot have {results} results and {operands} operands")));
        }
        let types = function.type_parameters(inst);
        for (parameter, ty) in declaration.parameters.iter().zip(types) {
            if !parameter.class.contains(ty) {
                return Err(misuse(opcode, format!("needs a type that is {}, not {ty}", parameter.bound)));
            }
        }
        let [first, second] = types;
        if declaration.parameters.len() == 2 && opcode.is(Properties::LANEWISE) && second.with_element(first) != first {
            return Err(misuse(opcode, format!("needs the same number of lanes in {first} and {second}")));
        }
        self.fields(opcode, &declaration.results, results, types)?;
        self.fields(opcode, &declaration.operands, operands, types)?;
        if let Some(tied) = declaration.tied.filter(|_| function.stage == Stage::Allocate)
            && results[0] != operands[tied]
        {
            return Err(misuse(opcode, format!("needs its result in the register of operand {}", tied + 1)));
        }
        match declaration.require {
            Some((holds, demand)) if !holds(function, inst) => Err(misuse(opcode, format!("requires that {demand}"))),
            _ => Ok(()),
        }
    }

    #[inline]
    fn fields(&self, opcode: Opcode, fields: &Fields, operands: &[Operand], types: [Type; 2]) -> Result<()> {
        for (position, &operand) in operands.iter().enumerate() {
            if let Some(&(name, kind)) = fields.get(position)
                && !self.accepts(kind, operand, types)
            {
                return Err(misuse(opcode, self.complaint(name, kind, operand, types)));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn accepts(&self, kind: FieldKind, operand: Operand, types: [Type; 2]) -> bool {
        let function = self.function;
        match (kind, operand) {
            (FieldKind::Value(rule), Operand::Value(value)) => {
                // After selection, copies and phis move whole registers, whatever their types.
                function.ty(value) == rule.apply(types) || function.stage == Stage::Select
            }
            (FieldKind::Argument, Operand::Argument(value, passing)) => {
                let ty = function.ty(value);
                let is_address = ty == Type::PTR || ty == Type::pointer(0, 32);
                dsl::Class::Any.contains(ty) && (is_address || !passing.flags.contains(PassingFlags::BYVAL))
            }
            (FieldKind::Immediate(kind), Operand::Immediate(number)) => match *kind {
                ImmediateKind::Range(low, high) => (low..=high).contains(&number),
                ImmediateKind::Names(names) => (number as u64) < names.len() as u64,
                ImmediateKind::Alignment => Align::new(number as u64).is_some(),
            },
            (FieldKind::Constant, Operand::Immediate(number)) => {
                let unused = 64 - types[0].total_bits().clamp(1, 64);
                number << unused >> unused == number
            }
            (FieldKind::Constant, Operand::Wide(index)) => (index as usize) < function.wide.len(),
            (FieldKind::Block, Operand::Block(block)) => function.is_placed(block),
            (FieldKind::Symbol, Operand::Symbol(symbol)) => symbol.index() < self.module.symbols().len(),
            (FieldKind::External, Operand::External(external)) => external.index() < function.externals.len(),
            (FieldKind::Slot, Operand::Slot(slot)) => slot.index() < function.slots.len(),
            _ => self.accepts_machine(kind, operand),
        }
    }

    fn is_within_one_bank(&self, inst: Inst) -> bool {
        let registers = |value| self.function.bank(value).map(|bank| bank.registers);
        let own = registers(self.function.result(inst));
        own.is_some()
            && self.function.operands(inst).iter().filter_map(|o| o.value()).all(|value| registers(value) == own)
    }

    fn accepts_machine(&self, kind: FieldKind, operand: Operand) -> bool {
        let (function, allocated) = (self.function, self.function.stage == Stage::Allocate);
        let is_register =
            |value: Value| if allocated { value.register().is_some() } else { function.bank(value).is_some() };
        match (kind, operand) {
            (FieldKind::Register(bank), Operand::Value(value)) => match value.register() {
                Some(register) => allocated && bank.registers.contains(register),
                None => !allocated && function.bank(value).is_some_and(|own| own.registers == bank.registers),
            },
            (FieldKind::Register(bank), Operand::Address(_)) => {
                allocated && bank.is_memory() && self.accepts_machine(Address::KIND, operand)
            }
            (FieldKind::Fixed(wanted), Operand::Fixed(value, register)) => {
                let fits = function.bank(value).is_some_and(|bank| bank.registers.contains(register));
                wanted.is_none_or(|wanted| wanted == register)
                    && if allocated { value == Value::physical(register) } else { fits }
            }
            (FieldKind::Address, Operand::Address(address)) => {
                let indexed = address.index().map(|(index, _)| is_register(index));
                indexed != Some(false)
                    && match address.base() {
                        Base::Value(base) => is_register(base),
                        Base::Slot(slot) => slot.index() < function.slots.len(),
                        Base::Symbol(symbol) => symbol.index() < self.module.symbols().len() && indexed.is_none(),
                        Base::Literal(literal) => (literal as usize) < function.literals.len() && indexed.is_none(),
                        Base::Incoming | Base::Outgoing => true,
                    }
            }
            _ => false,
        }
    }

    #[cold]
    fn complaint(&self, name: &str, kind: FieldKind, operand: Operand, types: [Type; 2]) -> String {
        let wanted = match kind {
            FieldKind::Value(rule) => format!("a value of type {}", rule.apply(types)),
            FieldKind::Argument => "a value that can be passed in this way".into(),
            FieldKind::Register(bank) => format!("a register of bank {}", bank.name),
            FieldKind::Fixed(_) => "a value in its fixed register".into(),
            FieldKind::Immediate(ImmediateKind::Range(low, high)) => format!("a number from {low} to {high}"),
            FieldKind::Immediate(ImmediateKind::Names(names)) => format!("one of {}", names.join(", ").to_lowercase()),
            FieldKind::Immediate(ImmediateKind::Alignment) => "a power of two".into(),
            FieldKind::Constant => format!("a constant of type {}", types[0]),
            FieldKind::Block => "a block that has instructions".into(),
            FieldKind::Symbol => "a symbol of this module".into(),
            FieldKind::External => "an external name".into(),
            FieldKind::Slot => "a stack slot of this function".into(),
            FieldKind::Address => "an address".into(),
        };
        match operand {
            Operand::Value(value) if value.register().is_none() => {
                format!("needs {wanted} for `{name}`, not {}", self.function.ty(value))
            }
            Operand::Immediate(number) => format!("needs {wanted} for `{name}`, not {number}"),
            _ => format!("needs {wanted} for `{name}`"),
        }
    }
}

#[cold]
fn misuse(opcode: Opcode, problem: String) -> Error {
    let help = format!("it is declared as `{}`", opcode.declaration().source.text);
    Error::invalid(format!("{opcode} {problem}")).with_help(help)
}

//! The checks of one instruction alone, which are read from its declaration.

use crate::dsl::{Field, FieldKind, Fields, ImmediateKind, Properties};
use crate::generic::{G_CALL, G_COPY, G_ENTRY, G_INVOKE, G_LANDINGPAD, G_PHI, G_RETURN, G_STACK_LIMIT};
use crate::{
    Address, Align, Base, Block, Error, Flags, Function, Inst, Module, Opcode, Operand, PassingFlags, Result, Stage,
    Type, Value, dsl,
};

pub struct Site<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
}

impl Site<'_> {
    /// Whether [`Site::position`] has no rule for `opcode` in the middle of a block, before selection.
    pub fn is_ordinary(opcode: Opcode) -> bool {
        !opcode.is(Properties::TERMINATOR | Properties::MACHINE)
            && ![G_ENTRY, G_PHI, G_LANDINGPAD, G_CALL, G_STACK_LIMIT].contains(&opcode)
    }

    #[inline(never)]
    pub fn position(&self, block: Block, inst: Inst, previous: Option<Inst>, is_last: bool) -> Result<()> {
        let function = self.function;
        let opcode = function.opcode(inst);
        let selected = function.stage >= Stage::Select;
        let is_first = block == Function::ENTRY && previous.is_none();
        let is_musttail = function.flags(inst).contains(Flags::MUSTTAIL);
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
        } else if is_last && function.operands(inst).iter().any(|to| to.block() == Some(Function::ENTRY)) {
            "branches to the entry block"
        } else if opcode == G_INVOKE
            && function.stage < Stage::Legalize
            && previous.is_none_or(|previous| function.opcode(previous) != G_CALL)
        {
            "must follow a call"
        } else if opcode == G_STACK_LIMIT
            && function.stage < Stage::Legalize
            && previous.is_none_or(|previous| function.opcode(previous) != G_ENTRY)
        {
            "must follow G_ENTRY, and a function has only one"
        } else if opcode == G_RETURN && function.stage < Stage::Legalize && !self.has_return_types(inst) {
            "must give values of the types that the function returns"
        } else if is_musttail && opcode != G_CALL {
            "is musttail, which only a call can be"
        } else if is_musttail && function.stage < Stage::Legalize && !self.is_returned(inst) {
            "is musttail, so a return of its results must follow it"
        } else if opcode == G_CALL {
            return self.callee(inst);
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("{opcode} {problem}")))
    }

    /// Checks `call` against the signature of the symbol that it names, if the module knows one.
    #[inline]
    fn callee(&self, call: Inst) -> Result<()> {
        let Site { module, function } = *self;
        if !module.has_unchecked_calls
            && function.stage < Stage::Legalize
            && let Some(callee) = function.named_callee(call).filter(|callee| callee.index() < module.symbols().len())
            && let Some(signature) = module[callee].signature()
        {
            return signature.check_call(module[callee].name(), &function.signature_of_call(call));
        }
        Ok(())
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

    pub fn signature(&self, inst: Inst) -> Result<()> {
        let function = self.function;
        let opcode = function.opcode(inst);
        let declaration = opcode.declaration();
        let results = function.results(inst);
        let operands = function.operands(inst);
        let admits_operands = match opcode.is(Properties::MASKED) {
            true => (opcode.operand_count()..=opcode.operand_count() + 2).contains(&operands.len()),
            false => declaration.operands.admits(operands.len()),
        };
        if !declaration.results.admits(results.len()) || !admits_operands {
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
        if opcode.is(Properties::VARIADIC) && results.iter().any(|result| matches!(result, Operand::Clobber(_))) {
            return Err(misuse(opcode, "has a clobber among its results".into()));
        }
        // A fixed register is the same place as that register in a plain operand.
        let place = |operand: Operand| operand.value().map_or(operand, Operand::Value);
        if let Some(tied) = function.tied(inst).filter(|_| function.stage == Stage::Allocate)
            && place(results[0]) != place(operands[tied])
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
                && !self.accepts_variant(opcode, name, kind, operand)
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
                ImmediateKind::OneOf(numbers) => numbers.contains(&number),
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

    /// Whether a variant of the row takes `operand` in the field `name`.
    #[cold]
    fn accepts_variant(&self, opcode: Opcode, name: &str, kind: FieldKind, operand: Operand) -> bool {
        let declaration = opcode.declaration();
        match (kind, operand) {
            (FieldKind::Register(bank), Operand::Value(value)) if self.function.stage == Stage::Allocate => {
                value.register().is_some_and(|register| bank.registers_for(opcode).contains(register))
            }
            (_, Operand::Address(address)) => {
                self.function.memory_operand(opcode).is_some_and(|at| declaration.operands.fixed[at].0 == name)
                    && (!address.is_broadcast() || declaration.variants.broadcast > 0)
                    && self.is_address(address)
            }
            _ => false,
        }
    }

    fn is_address(&self, address: Address) -> bool {
        let function = self.function;
        let allocated = function.stage == Stage::Allocate;
        let is_register =
            |value: Value| if allocated { value.register().is_some() } else { function.bank(value).is_some() };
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

    fn is_within_one_bank(&self, inst: Inst) -> bool {
        let registers = |value| self.function.bank(value).map(|bank| bank.registers);
        let own = registers(self.function.result(inst));
        own.is_some()
            && self.function.operands(inst).iter().filter_map(|o| o.value()).all(|value| registers(value) == own)
    }

    fn accepts_machine(&self, kind: FieldKind, operand: Operand) -> bool {
        let function = self.function;
        let allocated = self.function.stage == Stage::Allocate;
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
            (FieldKind::Fixed(None), Operand::Clobber(_)) => true,
            (FieldKind::Fixed(None), Operand::Address(address)) => {
                matches!(address.base(), Base::Slot(_)) && address.index().is_none() && self.is_address(address)
            }
            (FieldKind::Address, Operand::Address(address)) => !address.is_broadcast() && self.is_address(address),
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
            FieldKind::Immediate(ImmediateKind::OneOf(numbers)) => format!("one of {numbers:?}"),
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

//! One step: what an allocated instruction must meet, and what it does to the contents of registers and slots.

use super::contents::{Contents, Place};
use super::moves::is_constant;
use super::pair::Pair;
use super::report::Problem;
use gisel::dsl::Properties;
use gisel::{Address, Base, Clobber, Inst, Opcode, Operand, Register, Value};

/// A value of the original instruction, and where the allocated one reads or writes it.
#[derive(Clone, Copy)]
struct Access {
    value: Value,
    place: Place,
    /// The register that the original demands.
    fixed: Option<Register>,
    /// Which operand or result it is in.
    position: usize,
}

impl Access {
    fn problem(&self, text: String) -> Problem {
        Problem::about(self.value, text)
    }
}

/// The instructions that only the allocated function has.
impl Pair<'_> {
    /// Runs `inst` if it is a move or a constant, and gives the place that it writes.
    pub fn run_added(&self, inst: Inst, contents: &mut Contents) -> Result<Option<Place>, Problem> {
        let after = self.after;
        let mut places = after.results(inst).iter().chain(after.operands(inst)).map(|&field| self.place(field));
        let Some(Some(to)) = places.next() else { return Ok(None) };
        if let Some(bits) = self.moves.bits(after.opcode(inst))
            && let Some(Some(from)) = places.next()
        {
            let moved = contents.at(from).first().map(|fact| fact.value);
            let sizes = self.check_size(from, bits).and(self.check_size(to, bits));
            sizes.and(self.check_write(to)).map_err(|problem| problem.with_value(moved))?;
            contents.copy(to, from, bits);
        } else if is_constant(after, inst, self.before.slots().len()) {
            let constant = self.original.constant(after, inst);
            let bits = constant.and_then(|value| self.before.bank(value)).map_or(0, |bank| bank.widest().total_bits());
            self.check_size(to, bits).and(self.check_write(to)).map_err(|problem| problem.with_value(constant))?;
            contents.set(to, constant.map(|value| (value, u32::MAX)));
        } else {
            return Ok(None);
        }
        for clobber in self.clobbers(inst) {
            self.check_clobber(clobber)?;
            contents.clobber(Clobber::above(clobber.spared_bits(), clobber.registers() - to.register()));
        }
        Ok(Some(to))
    }
}

/// The instructions that both functions have.
impl Pair<'_> {
    /// Checks that `new` does what `old` of the original does, and runs it.
    pub fn run_original(&self, old: Inst, new: Inst, contents: &mut Contents) -> Result<(), Problem> {
        let opcode = self.after.opcode(new);
        let declared = self.before.opcode(old);
        let folded = declared.declaration().folded.filter(|&(_, form)| form == opcode).map(|(position, _)| position);
        let in_memory = |&at: &usize| matches!(self.after.operands(new).get(at), Some(Operand::Address(_)));
        let was_in_register = |&at: &usize| self.before.operands(old)[at].value().is_some();
        let own_form = self.after.memory_operand(opcode).filter(|_| opcode == declared);
        let folded = folded.or(own_form.filter(in_memory).filter(was_in_register));
        if opcode != declared && folded.is_none() {
            return Err(Problem::new("this is neither the next instruction of the original, nor a move or a constant"));
        }
        let mut reads = self.accesses(self.before.operands(old), self.after.operands(new))?;
        let writes = self.accesses(self.before.results(old), self.after.results(new))?;
        if declared.is(Properties::COMMUTATIVE) {
            self.commute(old, &mut reads, contents);
        }
        for read in &reads {
            self.check_bank(opcode, read, folded == Some(read.position))?;
            self.check_read(read, contents)?;
        }
        self.check_results(new, &reads, &writes)?;
        if opcode.is(Properties::EARLY) {
            self.check_early(new, &reads, &writes)?;
        }
        for clobber in self.clobbers(new) {
            self.check_clobber(clobber)?;
            contents.clobber(clobber);
        }
        self.stack_maps.collect(self.after, new, contents);
        for write in writes {
            contents.set(write.place, Some((write.value, self.bits(write.value))));
        }
        Ok(())
    }

    /// Pairs the values in the fields `old` with the places in `new`. All else must be the same, but for the blocks,
    /// which the walk follows.
    fn accesses(&self, old: &[Operand], new: &[Operand]) -> Result<Vec<Access>, Problem> {
        let differs = || Problem::new("its results or operands are not those of the original");
        let mut new = new.iter().filter(|field| field.block().is_none());
        let mut accesses = Vec::new();
        for (position, &old) in old.iter().enumerate().filter(|(_, field)| field.block().is_none()) {
            let new = *new.next().ok_or_else(differs)?;
            let mut add = |value: Value, new: Operand, fixed| {
                let nowhere = || Problem::about(value, "is in neither a register nor a spill slot");
                accesses.push(Access { value, place: self.place(new).ok_or_else(nowhere)?, fixed, position });
                Ok(())
            };
            match (old, new) {
                (Operand::Value(value), _) => add(value, new, None)?,
                (Operand::Fixed(value, register), _) => add(value, new, Some(register))?,
                (Operand::Address(old), Operand::Address(new)) if without_registers(old) == without_registers(new) => {
                    for (value, register) in registers(old).zip(registers(new)) {
                        add(value, register.into(), None)?;
                    }
                }
                (Operand::External(old), Operand::External(new))
                    if self.before.external_name(old) == self.after.external_name(new) => {}
                (Operand::Address(_) | Operand::External(_), _) => return Err(differs()),
                _ if old != new => return Err(differs()),
                _ => {}
            }
        }
        if new.next().is_some() { Err(differs()) } else { Ok(accesses) }
    }

    /// Exchanges the values of the first two operands, if more of them are then in their places.
    fn commute(&self, old: Inst, reads: &mut [Access], contents: &Contents) {
        let ([Operand::Value(_), Operand::Value(_), ..], [a, b, ..]) = (self.before.operands(old), reads) else {
            return;
        };
        let found = |place, value| u8::from(self.holds(contents, place, value));
        if found(a.place, b.value) + found(b.place, a.value) > found(a.place, a.value) + found(b.place, b.value) {
            std::mem::swap(&mut a.value, &mut b.value);
        }
    }

    fn bits(&self, value: Value) -> u32 {
        self.original.demand(value).bits
    }

    fn holds(&self, contents: &Contents, place: Place, value: Value) -> bool {
        let demand = self.original.demand(value);
        contents.bits(place, demand.source) >= demand.bits
    }

    fn check_read(&self, read: &Access, contents: &Contents) -> Result<(), Problem> {
        if self.holds(contents, read.place, read.value) {
            return Ok(());
        }
        let demand = self.original.demand(read.value);
        let held: Vec<String> = contents.at(read.place).iter().map(|fact| format!("%{}", fact.value.index())).collect();
        let instead = match contents.bits(read.place, demand.source) {
            0 if held.is_empty() => "which does not hold it on every path".into(),
            0 => format!("which holds {}", held.join(" and ")),
            bits => format!("which holds only {bits} of its {} bits", demand.bits),
        };
        Err(read.problem(format!("is read from {}, {instead}", self.name(read.place))))
    }

    /// The place must be the fixed one, or else in the value's bank. An operand that `is_folded` is in a slot.
    fn check_bank(&self, opcode: Opcode, access: &Access, is_folded: bool) -> Result<(), Problem> {
        let bank = self.before.bank(access.value).expect("selection gives every value a bank");
        let is_extended = opcode.is_extended(self.tables.features());
        let registers = if is_extended { bank.registers_for(opcode) } else { bank.registers() };
        let demand = match (access.fixed, access.place.register()) {
            (Some(fixed), register) if register != Some(fixed) => self.name(fixed.into()),
            (_, Some(_)) if is_folded => "a spill slot".into(),
            (_, Some(register)) if registers.contains(register) => return Ok(()),
            (_, None) if is_folded || bank.registers().is_empty() => return Ok(()),
            _ => format!("bank {}", bank.name()),
        };
        Err(access.problem(format!("must be in {demand}, and is in {}", self.name(access.place))))
    }

    fn check_results(&self, inst: Inst, reads: &[Access], writes: &[Access]) -> Result<(), Problem> {
        let tied = reads.iter().find(|read| Some(read.position) == self.after.tied(inst));
        for (index, write) in writes.iter().enumerate() {
            self.check_bank(self.after.opcode(inst), write, false)?;
            let about_result = |problem: Problem| problem.with_value(Some(write.value));
            let widest = self.before.bank(write.value).map_or(0, |bank| bank.widest().total_bits());
            self.check_size(write.place, widest).map_err(about_result)?;
            match write.fixed {
                Some(register) => self.check_recorded(register).map_err(about_result)?,
                None => self.check_write(write.place).map_err(about_result)?,
            }
            let reason = if let Some(tied) = tied.filter(|tied| index == 0 && tied.place != write.place) {
                format!("but is tied to the operand in {}", self.name(tied.place))
            } else if let Some(other) = writes[..index].iter().find(|other| other.place == write.place) {
                format!("and so is %{}", other.value.index())
            } else if write.fixed.is_none() && self.is_clobbered(inst, write) {
                "which the instruction clobbers".into()
            } else {
                continue;
            };
            return Err(write.problem(format!("is written to {}, {reason}", self.name(write.place))));
        }
        Ok(())
    }

    /// An early instruction writes before it reads. Only its own declaration may put both in one place.
    fn check_early(&self, inst: Inst, reads: &[Access], writes: &[Access]) -> Result<(), Problem> {
        let tied = self.after.tied(inst);
        for read in reads.iter().filter(|read| Some(read.position) != tied) {
            let overwrites = |write: &Access| write.place == read.place && write.fixed.and(read.fixed).is_none();
            if writes.iter().any(overwrites) || read.fixed.is_none() && self.is_clobbered(inst, read) {
                let place = self.name(read.place);
                return Err(read.problem(format!("is read from {place}, which the instruction overwrites early")));
            }
        }
        Ok(())
    }

    fn is_clobbered(&self, inst: Inst, access: &Access) -> bool {
        let Some(register) = access.place.register() else { return false };
        let bits = self.bits(access.value);
        self.clobbers(inst).any(|clobber| clobber.registers().contains(register) && clobber.spared_bits() < bits)
    }
}

/// What any instruction must meet.
impl Pair<'_> {
    /// The clobbers of the row of `inst`, and those among its operands.
    fn clobbers(&self, inst: Inst) -> impl Iterator<Item = Clobber> {
        let declaration = self.after.opcode(inst).declaration();
        let of_operand =
            |operand: &Operand| if let Operand::Clobber(clobber) = *operand { Some(clobber) } else { None };
        let of_row = [Clobber::whole(declaration.clobbers), declaration.partial_clobber];
        of_row.into_iter().chain(self.after.operands(inst).iter().filter_map(of_operand))
    }

    fn check_size(&self, place: Place, bits: u32) -> Result<(), Problem> {
        let Place::Slot(slot) = place else { return Ok(()) };
        let size = self.after.slots()[slot.index()].ty.size;
        let bytes = u64::from(bits.div_ceil(u8::BITS));
        if bytes <= size {
            return Ok(());
        }
        Err(Problem::new(format!("{} has {size} bytes, and the instruction moves {bytes}", self.name(place))))
    }

    /// Checks a write to a place that the allocator has chosen.
    fn check_write(&self, place: Place) -> Result<(), Problem> {
        let Some(register) = place.register() else { return Ok(()) };
        if self.before.frame.reserved.contains(register) {
            return Err(Problem::new(format!("{} is written, and is reserved", self.name(place))));
        }
        self.check_recorded(register)
    }

    /// The frame saves a preserved register only if it is told that the function writes it.
    fn check_recorded(&self, register: Register) -> Result<(), Problem> {
        if self.after.frame.written.contains(register) {
            return Ok(());
        }
        Err(Problem::new(format!("{} is written, and the frame is not told so", self.name(register.into()))))
    }

    /// A clobber counts as a write, unless it spares all the bits that the function has to preserve.
    fn check_clobber(&self, clobber: Clobber) -> Result<(), Problem> {
        let allowed = self.tables.unpreserved();
        let mut registers = clobber.registers();
        if clobber.spared_bits() >= allowed.spared_bits() {
            registers -= allowed.registers();
        }
        (registers - self.after.frame.written).iter().try_for_each(|register| self.check_recorded(register))
    }
}

/// The base and the index of `address`, where they are values.
fn registers(address: Address) -> impl Iterator<Item = Value> {
    let base = if let Base::Value(base) = address.base() { Some(base) } else { None };
    base.into_iter().chain(address.index().map(|(index, _)| index))
}

fn without_registers(address: Address) -> Operand {
    let mut operand = Operand::Address(address);
    operand.map_values(|_| Value::default());
    operand
}

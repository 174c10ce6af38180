//! The checker on correct allocations that are then damaged in one place.
//!
//! Some damage is harmless, such as dropping the store of a value that is never reloaded. A mutant that the checker
//! accepts is therefore run, and must behave as the original does.

use crate::constraints::random_body;
use crate::emulator::Machine;
use crate::functions::{module, seeds};
use crate::tiny::{Tiny, function};
use crate::x86;
use fastrand::Rng;
use gisel::dsl::Properties;
use gisel::{
    Address, Bank, Base, Block, Builder, Compiler, Definition, Function, Inst, Module, Opcode, Operand, Register,
    RegisterSet, Slot, Stage, Target, Value, text,
};
use gisel_check::allocation::check_function;
use gisel_x86_64::X86_64;
use std::collections::BTreeMap;

/// The positions of a bank's moves in [`Bank::moves`].
const COPY: usize = 0;
const LOAD: usize = 1;
const STORE: usize = 2;

/// A kind of damage. It gives `None` if the function has no place for it.
struct Mutation {
    name: &'static str,
    apply: fn(&mut Mutant) -> Option<()>,
    harm: Harm,
}

#[derive(Clone, Copy, PartialEq)]
enum Harm {
    /// It may lose a value, which the fault must then name.
    Value,
    /// It breaks a constraint on a value, and is never harmless.
    Constraint,
    Other,
}

const MUTATIONS: [Mutation; 14] = [
    Mutation { name: "wrong register", apply: |m| m.change_register(), harm: Harm::Value },
    Mutation { name: "dropped copy", apply: |m| m.drop_move(COPY), harm: Harm::Value },
    Mutation { name: "dropped reload", apply: |m| m.drop_move(LOAD), harm: Harm::Value },
    Mutation { name: "dropped spill", apply: |m| m.drop_move(STORE), harm: Harm::Value },
    Mutation { name: "narrower move", apply: |m| m.narrow_move(), harm: Harm::Value },
    Mutation { name: "wrong slot", apply: |m| m.change_slot(), harm: Harm::Value },
    Mutation { name: "shared slot", apply: |m| m.merge_slots(), harm: Harm::Value },
    Mutation { name: "clobbered register", apply: |m| m.expose_to_calls(), harm: Harm::Value },
    Mutation { name: "reordered moves", apply: |m| m.reorder_moves(), harm: Harm::Value },
    Mutation { name: "wrong constant", apply: |m| m.change_constant(), harm: Harm::Value },
    Mutation { name: "broken tie", apply: |m| m.break_tie(), harm: Harm::Constraint },
    Mutation { name: "unfixed operand", apply: |m| m.unfix_operand(), harm: Harm::Constraint },
    Mutation { name: "wrong successor", apply: |m| m.exchange_successors(), harm: Harm::Other },
    Mutation { name: "unsaved register", apply: |m| m.forget_write(), harm: Harm::Other },
];

struct Mutant<'a> {
    function: Function,
    random: &'a mut Rng,
    banks: &'a [&'static Bank],
    first_spill_slot: usize,
}

/// Finding and changing instructions.
impl Mutant<'_> {
    fn all(&self) -> Vec<(Block, Inst)> {
        let function = &self.function;
        function.blocks().flat_map(|block| function.insts(block).map(move |inst| (block, inst))).collect()
    }

    fn choose(&mut self, fits: impl Fn(&Self, Inst) -> bool) -> Option<(Block, Inst)> {
        let fitting: Vec<_> = self.all().into_iter().filter(|&(_, inst)| fits(self, inst)).collect();
        self.random.choice(fitting)
    }

    fn fields(&self, inst: Inst) -> Vec<Operand> {
        [self.function.results(inst), self.function.operands(inst)].concat()
    }

    fn replace(&mut self, (block, inst): (Block, Inst), opcode: Opcode, fields: &[Operand]) {
        let (results, operands) = fields.split_at(self.function.results(inst).len());
        let mut b = Builder::new(&mut self.function);
        b.before(block, inst);
        b.push(opcode, results, operands);
        self.function.remove(block, inst);
    }

    fn edit(&mut self, (block, inst): (Block, Inst), edit: impl FnMut(&mut Operand)) {
        let mut fields = self.fields(inst);
        fields.iter_mut().for_each(edit);
        self.replace((block, inst), self.function.opcode(inst), &fields);
    }

    fn spill_slot(&self, field: Operand) -> Option<Slot> {
        let Operand::Address(address) = field else { return None };
        let Base::Slot(slot) = address.base() else { return None };
        (slot.index() >= self.first_spill_slot).then_some(slot)
    }

    fn spill_slots(&self, inst: Inst) -> Vec<Slot> {
        self.fields(inst).into_iter().filter_map(|field| self.spill_slot(field)).collect()
    }

    /// The registers that the allocator has chosen in `inst`.
    fn registers(&self, inst: Inst) -> Vec<Register> {
        let mut registers = Vec::new();
        for mut field in self.fields(inst).into_iter().filter(|field| !matches!(field, Operand::Fixed(..))) {
            field.map_values(|value| {
                registers.extend(value.register());
                value
            });
        }
        registers
    }

    /// The bank and the kind of the move that `inst` is.
    fn as_move(&self, inst: Inst) -> Option<(&'static Bank, usize)> {
        let opcode = self.function.opcode(inst);
        let kind = |bank: &Bank| bank.moves().iter().position(|&own| own == opcode);
        let is_place = |&field: &Operand| field.value().is_some() || self.spill_slot(field).is_some();
        self.banks.iter().find_map(|&bank| Some((bank, kind(bank)?))).filter(|_| self.fields(inst).iter().all(is_place))
    }

    /// The other registers that could hold what `register` does.
    fn alternatives(&self, register: Register) -> RegisterSet {
        let bank = self.banks.iter().map(|bank| bank.registers()).find(|all| all.contains(register));
        bank.unwrap_or_default() - register - self.function.frame.reserved
    }

    fn choose_register(&mut self, registers: RegisterSet) -> Option<Register> {
        self.random.choice(registers.iter().collect::<Vec<_>>())
    }

    /// Two spill slots of one size, and an instruction that has the first.
    fn choose_slots(&mut self) -> Option<((Block, Inst), [Operand; 2])> {
        let site = self.choose(|m, inst| !m.spill_slots(inst).is_empty())?;
        let old = self.spill_slots(site.1)[0];
        let size = |slot: Slot| self.function.slots()[slot.index()].ty.size;
        let all = self.all().into_iter().flat_map(|(_, inst)| self.spill_slots(inst));
        let others: Vec<Slot> = all.filter(|&slot| slot != old && size(slot) == size(old)).collect();
        let new = self.random.choice(others)?;
        Some((site, [old, new].map(|slot| Operand::Address(Address::new(Base::Slot(slot))))))
    }
}

/// The mutations. They keep the frame's list of written registers right, so that it gives nothing away.
impl Mutant<'_> {
    fn change_register(&mut self) -> Option<()> {
        let site = self.choose(|m, inst| !m.registers(inst).is_empty())?;
        let registers = self.registers(site.1);
        let old = self.random.choice(registers)?;
        let new = self.choose_register(self.alternatives(old))?;
        self.edit(site, |field| rename(field, |register| if register == old { new } else { register }));
        self.function.frame.written |= new;
        Some(())
    }

    fn drop_move(&mut self, kind: usize) -> Option<()> {
        let (block, inst) = self.choose(|m, inst| m.as_move(inst).is_some_and(|(_, own)| own == kind))?;
        self.function.remove(block, inst);
        Some(())
    }

    fn narrow_move(&mut self) -> Option<()> {
        let narrower = |m: &Self, inst| {
            let (bank, kind) = m.as_move(inst)?;
            let is_narrower = |other: &&&Bank| {
                other.registers() == bank.registers() && other.widest().total_bits() < bank.widest().total_bits()
            };
            m.banks.iter().find(is_narrower).map(|other| other.moves()[kind])
        };
        let site = self.choose(|m, inst| narrower(m, inst).is_some())?;
        self.replace(site, narrower(self, site.1)?, &self.fields(site.1));
        Some(())
    }

    fn change_slot(&mut self) -> Option<()> {
        let (site, [old, new]) = self.choose_slots()?;
        self.edit(site, |field| *field = if *field == old { new } else { *field });
        Some(())
    }

    fn merge_slots(&mut self) -> Option<()> {
        let (_, [old, new]) = self.choose_slots()?;
        for site in self.all() {
            self.edit(site, |field| *field = if *field == old { new } else { *field });
        }
        Some(())
    }

    /// Exchanges a register that calls preserve with one that they clobber, all through the function. No operand is
    /// fixed to either, so only the clobbers make that wrong.
    fn expose_to_calls(&mut self) -> Option<()> {
        let (_, call) = self.choose(|m, inst| m.function.opcode(inst).is(Properties::CALL))?;
        let clobbered = self.function.clobbers(call).within(1);
        let mut free = self.function.frame.written;
        for field in self.all().into_iter().flat_map(|(_, inst)| self.fields(inst)) {
            if let Operand::Fixed(_, register) = field {
                free -= register;
            }
        }
        let safe = self.choose_register(free - clobbered)?;
        let exposed = self.choose_register(free & clobbered & self.alternatives(safe))?;
        let exchange = |register| match register {
            _ if register == safe => exposed,
            _ if register == exposed => safe,
            _ => register,
        };
        for site in self.all() {
            self.edit(site, |field| rename(field, exchange));
        }
        Some(())
    }

    /// Moves a move past the next one, which overwrites its source.
    fn reorder_moves(&mut self) -> Option<()> {
        let must_precede = |m: &Self, inst| {
            let next = m.function.next(inst).filter(|&next| m.as_move(inst).is_some() && m.as_move(next).is_some());
            next.is_some_and(|next| m.fields(next)[0] == m.fields(inst)[1])
        };
        let (block, first) = self.choose(must_precede)?;
        let second = self.function.next(first)?;
        let function = self.function.clone();
        let mut b = Builder::new(&mut self.function);
        b.before(block, first);
        b.push(function.opcode(second), function.results(second), function.operands(second));
        self.function.remove(block, second);
        Some(())
    }

    fn break_tie(&mut self) -> Option<()> {
        self.displace_operand(|function, inst| function.tied(inst))
    }

    fn unfix_operand(&mut self) -> Option<()> {
        self.displace_operand(|function, inst| {
            function.operands(inst).iter().position(|operand| matches!(operand, Operand::Fixed(..)))
        })
    }

    /// Makes an instruction read the operand at `position` from a copy in another register. The value is still right.
    fn displace_operand(&mut self, position: fn(&Function, Inst) -> Option<usize>) -> Option<()> {
        let register = |m: &Self, inst| m.function.operands(inst)[position(&m.function, inst)?].value()?.register();
        let (block, inst) = self.choose(|m, inst| register(m, inst).is_some())?;
        let old = register(self, inst)?;
        let new = self.choose_register(self.alternatives(old))?;
        let banks = self.banks.iter().filter(|bank| bank.registers().contains(old));
        let copy = banks.max_by_key(|bank| bank.widest().total_bits())?.moves()[COPY];
        let mut operands = self.function.operands(inst).to_vec();
        operands[position(&self.function, inst)?] = Value::physical(new).into();
        self.function.set_operands(inst, &operands);
        self.function.frame.written |= new;
        let mut b = Builder::new(&mut self.function);
        b.before(block, inst);
        b.push(copy, &[Value::physical(new).into()], &[Value::physical(old).into()]);
        Some(())
    }

    fn change_constant(&mut self) -> Option<()> {
        let is_number = |m: &Self, inst| {
            m.function.opcode(inst).is(Properties::CHEAP)
                && matches!(m.function.operands(inst), [Operand::Immediate(_)])
        };
        let site = self.choose(is_number)?;
        self.edit(site, |field| {
            if let Operand::Immediate(number) = field {
                *number ^= 1;
            }
        });
        Some(())
    }

    fn exchange_successors(&mut self) -> Option<()> {
        let forks = |m: &Self, inst| {
            let has_two = matches!(m.function.operands(inst), [.., Operand::Block(a), Operand::Block(b)] if a != b);
            has_two && !m.function.opcode(inst).is(Properties::COMPUTED)
        };
        let (_, inst) = self.choose(forks)?;
        let mut operands = self.function.operands(inst).to_vec();
        let last = operands.len() - 1;
        operands.swap(last - 1, last);
        self.function.set_operands(inst, &operands);
        Some(())
    }

    fn forget_write(&mut self) -> Option<()> {
        let (_, inst) = self.choose(|m, inst| !m.registers(inst).is_empty())?;
        let register = self.registers(inst)[0];
        self.function.frame.written -= register;
        Some(())
    }
}

/// Renames the registers that the allocator has chosen in `field`.
fn rename(field: &mut Operand, new: impl Fn(Register) -> Register) {
    if !matches!(field, Operand::Fixed(..)) {
        field.map_values(|value| value.register().map_or(value, |register| Value::physical(new(register))));
    }
}

/// How many mutants of each kind were reported, and how many there were.
#[derive(Debug, Default)]
struct Score(BTreeMap<&'static str, (usize, usize)>);

impl Score {
    /// Applies each mutation to both allocations of `@f`, and gives the mutants that the checker accepts.
    fn survivors(&mut self, target: &dyn Target, module: &Module, random: &mut Rng) -> Vec<(&'static str, Module)> {
        let tables = target.tables("").unwrap();
        let banks: Vec<&Bank> = tables.register_types().filter_map(|ty| tables.bank(ty)).collect();
        let symbol = module.find("f").unwrap();
        let mut survivors = Vec::new();
        for optimize in [false, true] {
            let compiler = Compiler::new(target).optimize(optimize);
            let selected = compiler.run_until(module, Stage::Select).unwrap();
            let allocated = compiler.run_until(&selected, Stage::Allocate).unwrap();
            check_function(target, &selected, symbol, function(&allocated)).unwrap();
            for Mutation { name, apply, harm } in MUTATIONS {
                let first_spill_slot = function(&selected).slots().len();
                let mut mutant =
                    Mutant { function: function(&allocated).clone(), random, banks: &banks, first_spill_slot };
                if apply(&mut mutant).is_none() {
                    continue;
                }
                let (reported, count) = self.0.entry(name).or_default();
                *count += 1;
                let Err(fault) = check_function(target, &selected, symbol, &mutant.function) else {
                    assert!(harm != Harm::Constraint, "{name} passes");
                    let mut survivor = allocated.clone();
                    survivor[symbol].definition = Definition::Function(Box::new(mutant.function));
                    survivors.push((name, survivor));
                    continue;
                };
                *reported += 1;
                let message = fault.to_string();
                let line = |inst| text::instruction(&selected, target.vocabulary(), &mutant.function, inst);
                let names_value = fault.value.is_some_and(|value| message.contains(&format!("%{}", value.index())));
                assert!(message.starts_with("in @f: "), "{name}: {message}");
                assert!(fault.inst.is_some_and(|inst| message.contains(&line(inst))), "{name}: {message}");
                assert!(names_value || harm == Harm::Other, "{name}: {message}");
            }
        }
        survivors
    }

    /// Each kind must have been tried and reported often, or the test would show little.
    fn assert_thorough(&self) {
        println!("{self:?}");
        for Mutation { name, .. } in MUTATIONS {
            let (reported, count) = self.0.get(name).copied().unwrap_or_default();
            assert!(reported >= 10 && 3 * reported >= count, "{name}: {reported} of {count} were reported");
        }
    }
}

#[test]
fn a_mutant_on_the_tiny_target_is_reported_or_harmless() {
    let target = Tiny::new();
    let mut score = Score::default();
    for seed in seeds(400) {
        let random = &mut Rng::with_seed(seed);
        let module = target.parse(&random_body(random));
        let expected = Machine::run(function(&module));
        for (name, survivor) in score.survivors(&target, &module, random) {
            let is_harmless = Machine::run(function(&survivor)) == expected;
            assert!(is_harmless, "seed {seed}, {name}:\n{}", text::print(&survivor, target.vocabulary()));
        }
    }
    score.assert_thorough();
}

/// The narrower moves are those of XMM registers in place of YMM registers.
#[test]
fn a_mutant_on_x86_is_reported_or_harmless() {
    let target = X86_64::new().with_features("+avx2").unwrap();
    let can_run = std::arch::is_x86_feature_detected!("avx2");
    if !can_run {
        eprintln!("this CPU has no AVX2, so the mutants that the checker accepts are not run");
    }
    let mut score = Score::default();
    for seed in seeds(100) {
        let random = &mut Rng::with_seed(seed);
        let mut types = x86::TYPES;
        random.shuffle(&mut types);
        let module = module(random, &types, &[]);
        let expected = x86::interpret(&module, seed);
        for (name, survivor) in score.survivors(&target, &module, random).into_iter().filter(|_| can_run) {
            let is_harmless = x86::run(&target, &survivor, seed) == expected;
            assert!(is_harmless, "seed {seed}, {name}:\n{}", text::print(&survivor, target.vocabulary()));
        }
    }
    score.assert_thorough();
}

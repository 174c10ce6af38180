//! Moves that take effect at once, put in an order in which none overwrites what another still reads.

use crate::{Address, Align, Bank, Base, Builder, Inst, Operand, Register, RegisterSet, Slot, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Register(Register),
    Slot(Slot),
    /// The result of an instruction that can be repeated.
    Constant(Inst),
}

impl Place {
    pub fn operand(self) -> Operand {
        match self {
            Place::Register(register) => Value::physical(register).into(),
            Place::Slot(slot) => Operand::Address(Address::new(Base::Slot(slot))),
            Place::Constant(_) => unreachable!("a constant is repeated, and is no operand"),
        }
    }

    fn bit(self) -> u64 {
        if let Place::Register(register) = self { 1 << register.index() } else { 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Place,
    pub from: Place,
    pub bank: &'static Bank,
}

pub fn new_slot(b: &mut Builder, bank: &Bank) -> Slot {
    b.function.add_slot(bank.widest.into(), Align::of(bank.widest).at(16))
}

/// Makes one move, of which a side is a register unless the bank has none.
pub fn emit(b: &mut Builder, Move { to, from, bank }: Move) {
    let [copy, load, store] = bank.moves;
    match (to, from) {
        (_, Place::Constant(inst)) => {
            let operands = b.function.operands(inst).to_vec();
            b.push(b.function.opcode(inst), &[to.operand()], &operands)
        }
        (Place::Register(_), Place::Slot(_)) => b.push(load, &[to.operand()], &[from.operand()]),
        (Place::Slot(_), Place::Register(_)) => b.push(store, &[], &[to.operand(), from.operand()]),
        _ => b.push(copy, &[to.operand()], &[from.operand()]),
    };
}

/// Makes `moves`, and may overwrite the registers in `spare` that none of them names.
/// `banks` has the widest bank of the function for each set of registers.
pub fn parallel(b: &mut Builder, moves: &mut Vec<Move>, spare: u64, banks: &[&'static Bank]) {
    let through_register = |b: &mut Builder, own, spare| through_register(b, own, spare, banks);
    let mut spare = moves.iter().fold(spare, |spare, own| spare & !(own.to.bit() | own.from.bit()));
    moves.retain(|own| own.to != own.from);
    if moves.len() < 12 && (0..moves.len()).all(|at| moves[at + 1..].iter().all(|later| later.from != moves[at].to)) {
        return moves.drain(..).for_each(|own| through_register(b, own, spare));
    }
    // For each place, how many moves still read it, and which one writes it.
    let mut places: FxHashMap<Place, (u32, Option<usize>)> = FxHashMap::default();
    for (at, own) in moves.iter().enumerate() {
        places.entry(own.from).or_default().0 += 1;
        places.entry(own.to).or_default().1 = Some(at);
    }
    let mut ready: Vec<usize> = (0..moves.len()).filter(|&at| places[&moves[at].to].0 == 0).collect();
    while let Some(own) = ready.pop().map(|at| moves[at]) {
        through_register(b, own, spare);
        places.remove(&own.to);
        if let Some((readers, writer)) = places.get_mut(&own.from) {
            *readers -= 1;
            ready.extend(writer.filter(|_| *readers == 0));
        }
    }
    // What remains is cycles. Each is opened by putting one source aside.
    for &first in moves.iter() {
        if places.remove(&first.to).is_none() {
            continue;
        }
        let register = RegisterSet(spare & first.bank.registers.0).iter().next();
        let aside = register.map_or_else(|| Place::Slot(new_slot(b, first.bank)), Place::Register);
        spare &= !aside.bit();
        through_register(b, Move { to: aside, ..first }, spare);
        let mut free = first.from;
        while let Some((_, Some(writer))) = places.remove(&free) {
            through_register(b, moves[writer], spare);
            free = moves[writer].from;
        }
        through_register(b, Move { from: aside, ..first }, spare);
        spare |= aside.bit();
    }
    moves.clear();
}

/// Makes any move. With no register to spare, it borrows one and puts its whole contents back.
fn through_register(b: &mut Builder, own: Move, spare: u64, banks: &[&'static Bank]) {
    let registers = own.bank.registers;
    let (0, Some(any)) = (own.to.bit() | own.from.bit(), registers.iter().next()) else { return emit(b, own) };
    let free = RegisterSet(spare & registers.0).iter().next();
    let register = Place::Register(free.unwrap_or(any));
    let bank = banks.iter().copied().find(|bank| bank.registers == registers).unwrap_or(own.bank);
    let saved = free.is_none().then(|| Place::Slot(new_slot(b, bank)));
    saved.into_iter().for_each(|to| emit(b, Move { to, from: register, bank }));
    emit(b, Move { to: register, ..own });
    emit(b, Move { from: register, ..own });
    saved.into_iter().for_each(|from| emit(b, Move { to: register, from, bank }));
}

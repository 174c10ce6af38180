//! Parallel moves: moves that take effect at once, put in an order in which none overwrites what another still reads.

use crate::native::allocate::moves;
use crate::{Bank, Builder, Inst, Operand, Register, RegisterSet, Slot};
use rustc_hash::FxHashMap;

/// With fewer moves than this, a quadratic test of whether they are in order already is quicker than sorting them.
const FEW_MOVES: usize = 12;

/// Where a value is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Register(Register),
    Slot(Slot),
    /// It is a constant, which this instruction rematerializes.
    Constant(Inst),
}

impl Place {
    pub fn operand(self) -> Operand {
        match self {
            Place::Register(register) => moves::register(register),
            Place::Slot(slot) => moves::slot(slot),
            Place::Constant(_) => unreachable!("a constant is rematerialized, and is no operand"),
        }
    }

    #[inline]
    pub fn register(self) -> Option<Register> {
        if let Place::Register(register) = self { Some(register) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Place,
    pub from: Place,
    pub bank: &'static Bank,
}

impl Move {
    #[inline]
    fn registers(&self) -> RegisterSet {
        RegisterSet::from(self.to.register()) | self.from.register()
    }

    /// Makes the move with one instruction. One side is a register, unless the bank has none.
    pub fn emit(self, b: &mut Builder) {
        let Move { to, from, bank } = self;
        match (to, from) {
            (_, Place::Constant(inst)) => {
                let operands = b.function.operands(inst).to_vec();
                b.push(b.function.opcode(inst), &[to.operand()], &operands);
            }
            (Place::Register(_), Place::Slot(_)) => moves::load(b, bank, to.operand(), from.operand()),
            (Place::Slot(_), Place::Register(_)) => moves::store(b, bank, to.operand(), from.operand()),
            _ => moves::copy(b, bank, to.operand(), from.operand()),
        }
    }
}

/// The moves that have yet to be made at one place.
#[derive(Default)]
struct Traffic {
    readers: u32,
    /// The index of the move that writes it.
    writer: Option<usize>,
}

struct Resolver<'a, 'f> {
    b: &'a mut Builder<'f>,
    /// The registers that may serve as temporaries.
    spare: RegisterSet,
    /// Those that have served.
    used: RegisterSet,
    banks: &'a [&'static Bank],
}

/// Makes `moves` and empties the list. It may overwrite the registers in `spare` that none of them names, and gives
/// those that it has. `banks` has the banks of the function, the widest first.
pub fn resolve(b: &mut Builder, moves: &mut Vec<Move>, spare: RegisterSet, banks: &[&'static Bank]) -> RegisterSet {
    let spare = moves.iter().fold(spare, |spare, one| spare - one.registers());
    let mut resolver = Resolver { b, spare, used: RegisterSet::EMPTY, banks };
    moves.retain(|one| one.to != one.from);
    let is_safe = |at: usize| moves[at + 1..].iter().all(|later| later.from != moves[at].to);
    if moves.len() < FEW_MOVES && (0..moves.len()).all(is_safe) {
        for &one in moves.iter() {
            resolver.emit(one);
        }
    } else {
        resolver.emit_sorted(moves);
    }
    moves.clear();
    resolver.used
}

impl Resolver<'_, '_> {
    /// Makes each move once nothing reads its destination any more. What then remains is cycles.
    fn emit_sorted(&mut self, moves: &[Move]) {
        let mut places: FxHashMap<Place, Traffic> = FxHashMap::default();
        for (at, one) in moves.iter().enumerate() {
            places.entry(one.from).or_default().readers += 1;
            places.entry(one.to).or_default().writer = Some(at);
        }
        let mut ready: Vec<usize> = (0..moves.len()).filter(|&at| places[&moves[at].to].readers == 0).collect();
        while let Some(at) = ready.pop() {
            self.emit(moves[at]);
            places.remove(&moves[at].to);
            if let Some(source) = places.get_mut(&moves[at].from) {
                source.readers -= 1;
                if source.readers == 0 {
                    ready.extend(source.writer);
                }
            }
        }
        for &first in moves {
            if places.remove(&first.to).is_some() {
                self.emit_cycle(first, moves, &mut places);
            }
        }
    }

    /// Breaks the cycle of `first` by putting its source in a temporary.
    fn emit_cycle(&mut self, first: Move, moves: &[Move], places: &mut FxHashMap<Place, Traffic>) {
        let register = (self.spare & first.bank.registers).first();
        let temporary = register.map_or_else(|| Place::Slot(moves::new_slot(self.b, first.bank)), Place::Register);
        self.spare -= register;
        self.used |= register;
        self.emit(Move { to: temporary, ..first });
        let mut free = first.from;
        while let Some(Traffic { writer: Some(writer), .. }) = places.remove(&free) {
            self.emit(moves[writer]);
            free = moves[writer].from;
        }
        self.emit(Move { from: temporary, ..first });
        self.spare |= register;
    }

    /// Makes any move. One that names no register goes through a temporary.
    fn emit(&mut self, one: Move) {
        let registers = one.bank.registers;
        let usable = registers - self.b.function.frame.reserved;
        let Some(any) = usable.first().filter(|_| one.registers().is_empty()) else { return one.emit(self.b) };
        if let Some(spare) = (self.spare & registers).first() {
            self.used |= spare;
            return self.emit_through(one, spare);
        }
        // With none to spare, a register is borrowed. It may hold a value of a wider bank, so all of it is saved.
        let bank = self.banks.iter().copied().find(|bank| bank.registers.contains(any)).unwrap_or(one.bank);
        let saved = moves::slot(moves::new_slot(self.b, bank));
        moves::store(self.b, bank, saved, moves::register(any));
        self.emit_through(one, any);
        moves::load(self.b, bank, moves::register(any), saved);
    }

    fn emit_through(&mut self, one: Move, temporary: Register) {
        Move { to: Place::Register(temporary), ..one }.emit(self.b);
        Move { from: Place::Register(temporary), ..one }.emit(self.b);
    }
}

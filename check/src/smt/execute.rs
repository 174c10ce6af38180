//! Runs a function on terms, along every path, as the interpreter runs it on numbers.

use super::lanes::Site;
use super::terms::{Node, Term, Terms, ones};
use gisel::dsl::{Field, Properties};
use gisel::generic::*;
use gisel::*;
use rustc_hash::FxHashMap;

/// How many blocks all paths together may pass, outside the meanings of opcodes.
const MAX_BLOCKS: u32 = 600;

/// The bits of a lane, and when it is poison.
pub type Lane = (Term, Term);
pub(super) type Lanes = Vec<Lane>;

/// One way through the code.
#[derive(Clone)]
pub struct Path {
    pub condition: Term,
    /// Each address that was written, with its byte.
    pub stores: Vec<(Term, Term)>,
}

pub struct Executor<'a> {
    pub terms: &'a mut Terms,
    /// What every unspecified bit is. With `None` the solver chooses.
    pub unspecified: Option<bool>,
    /// The constants of the outermost function that stand for a term. For a vector, that is each lane's.
    pub symbols: &'a FxHashMap<Value, Symbol>,
    pub rounding: Term,
    /// Whether a result is free where the fast-math flags of its instruction say so.
    pub takes_liberties: bool,
    /// When the behaviour is undefined.
    pub fault: Term,
    /// How many meanings of opcodes the current instruction is inside.
    pub depth: u32,
}

/// What a constant stands for: a signed number that is extended or cut to fill the value, or each of its lanes.
#[derive(Clone, Copy)]
pub struct Symbol {
    pub number: Term,
    pub is_splat: bool,
}

#[derive(Clone)]
struct Frame {
    values: FxHashMap<Value, Lanes>,
    path: Path,
    from: Block,
    block: Block,
}

pub(super) enum Flow {
    Values(Vec<Lanes>),
    /// The first block whose condition holds.
    Branch(Vec<(Term, Block)>),
    Return(Vec<Lanes>),
}

/// What a step that has no term gives: the reason.
pub(super) type Exported<T> = std::result::Result<T, String>;

impl Path {
    /// Objects with different names do not overlap.
    pub fn read(&self, terms: &mut Terms, address: Term, bytes: u32) -> Term {
        if let Node::Choice(condition, yes, no) = *terms.node(address) {
            let [yes, no] = [yes, no].map(|own| self.read(terms, own, bytes));
            return terms.choose(condition, yes, no);
        }
        let mut byte = |at: u32| {
            let address = terms.offset(address, at.into());
            self.stores.iter().fold(terms.initial_byte(address), |old, &(place, new)| {
                match (terms.base(place), terms.base(address)) {
                    _ if place == address => new,
                    (Some(a), Some(b)) if a.0 != b.0 || a.1 && b.1 => old,
                    _ => {
                        let is_same = terms.test("=", place, address);
                        terms.choose(is_same, new, old)
                    }
                }
            })
        };
        let all: Vec<Term> = (0..bytes).map(&mut byte).collect();
        all[1..].iter().fold(all[0], |low, &high| terms.join(high, low))
    }

    fn write(&mut self, terms: &mut Terms, address: Term, bits: Term) {
        let bytes = terms.width(bits).div_ceil(8);
        let padded = terms.extend(bits, 8 * bytes, false);
        // An address that is one of two has no object, so each gets a write that may change nothing.
        if let Node::Choice(condition, yes, no) = *terms.node(address) {
            for (place, is_chosen) in [(yes, condition), (no, terms.not(condition))] {
                let old = self.read(terms, place, bytes);
                let new = terms.choose(is_chosen, padded, old);
                self.write(terms, place, new);
            }
            return;
        }
        self.stores.extend((0..bytes).map(|at| (terms.offset(address, at.into()), terms.slice(padded, 8 * at, 8))));
    }
}

impl Executor<'_> {
    pub fn run(&mut self, function: &Function, arguments: &[Lanes], path: Path) -> Exported<Vec<(Path, Vec<Lanes>)>> {
        let values = function.parameters().zip(arguments.iter().cloned()).collect();
        let mut pending = vec![Frame { values, path, from: Function::ENTRY, block: Function::ENTRY }];
        let mut finished = Vec::new();
        let mut blocks = 0;
        while let Some(mut frame) = pending.pop() {
            blocks += 1;
            if blocks > MAX_BLOCKS {
                return Err("it has a loop with no constant bound".into());
            }
            let earlier =
                if function.phis(frame.block).next().is_some() { frame.values.clone() } else { FxHashMap::default() };
            for inst in function.insts(frame.block).filter(|&inst| function.opcode(inst) != G_ENTRY) {
                let is_phi = function.opcode(inst) == G_PHI;
                let all = function.operands(inst);
                let is_used = |(at, _): &(usize, &Operand)| !is_phi || all[at | 1].block() == Some(frame.from);
                let mut x = Vec::new();
                for value in all.iter().enumerate().filter(is_used).filter_map(|(_, operand)| operand.value()) {
                    x.push(match function.floating(value) {
                        Some(floating) => self.address_or_constant(function, floating)?,
                        None => (if is_phi { &earlier } else { &frame.values })[&value].clone(),
                    });
                }
                let flow = match is_phi {
                    true => Flow::Values(x),
                    false if let Some(lanes) = self.symbol(function, inst) => Flow::Values(vec![lanes]),
                    false if self.takes_liberties && self.depth == 0 => {
                        self.liberal_step(function, inst, x, &mut frame.path)?
                    }
                    false => self.step(function, inst, x, &mut frame.path)?,
                };
                match flow {
                    Flow::Values(values) => {
                        frame.values.extend(function.results(inst).iter().map(|&own| Value::read(own)).zip(values));
                    }
                    Flow::Return(values) => finished.push((frame.path.clone(), values)),
                    Flow::Branch(targets) => {
                        let mut rest = frame.path.condition;
                        for (test, block) in targets {
                            let condition = self.terms.and(rest, test);
                            let failed = self.terms.not(test);
                            rest = self.terms.and(rest, failed);
                            if !self.terms.is_zero(condition) {
                                let path = Path { condition, stores: frame.path.stores.clone() };
                                pending.push(Frame { values: frame.values.clone(), path, from: frame.block, block });
                            }
                        }
                        self.fault = self.terms.or(self.fault, rest);
                    }
                }
            }
        }
        Ok(finished)
    }

    pub(super) fn unspecified(&mut self, width: u32) -> Term {
        match self.unspecified {
            Some(bit) => self.terms.constant(width, ones(width) * u8::from(bit)),
            None => self.terms.fresh(width),
        }
    }

    fn fault_if(&mut self, path: &Path, condition: Term) {
        let here = self.terms.and(path.condition, condition);
        self.fault = self.terms.or(self.fault, here);
    }

    /// The scalar `x`, where poison is undefined behaviour.
    fn number(&mut self, path: &Path, x: &Lanes) -> Term {
        self.fault_if(path, x[0].1);
        x[0].0
    }

    fn lanes(&mut self, ty: Type, bits: Term) -> Lanes {
        let never = self.terms.constant(1, false);
        (0..ty.lanes()).map(|lane| (self.terms.slice(bits, lane * ty.bits(), ty.bits()), never)).collect()
    }

    fn freeze(&mut self, (bits, poison): Lane) -> Term {
        let some = if self.terms.is_zero(poison) { bits } else { self.unspecified(self.terms.width(bits)) };
        self.terms.choose(poison, some, bits)
    }

    fn frozen_bits(&mut self, x: &Lanes) -> Term {
        let lanes: Vec<Term> = x.iter().map(|&lane| self.freeze(lane)).collect();
        lanes[1..].iter().fold(lanes[0], |low, &high| self.terms.join(high, low))
    }

    /// The result of `inst`, if it stands for a term.
    fn symbol(&mut self, function: &Function, inst: Inst) -> Option<Lanes> {
        let result = function.results(inst).first()?.value().filter(|_| self.depth == 0)?;
        let &Symbol { number, is_splat } = self.symbols.get(&result)?;
        let ty = function.ty(result);
        let (width, count) = if is_splat { (ty.bits(), ty.lanes()) } else { (ty.total_bits(), 1) };
        let part = self.terms.resize(number, width, true);
        let whole = (1..count).fold(part, |low, _| self.terms.join(part, low));
        Some(self.lanes(ty, whole))
    }

    fn address_or_constant(&mut self, function: &Function, inst: Inst) -> Exported<Lanes> {
        let [ty, _] = function.type_parameters(inst);
        let operands = function.operands(inst);
        if let Some(lanes) = self.symbol(function, inst) {
            return Ok(lanes);
        }
        let bits = match *operands {
            [] => self.unspecified(ty.total_bits()),
            [Operand::Slot(slot)] => self.terms.object(&format!("slot{}", slot.index())),
            [Operand::Symbol(symbol), ref offset @ ..] => {
                let base = self.terms.object(&format!("symbol{}", symbol.index()));
                self.terms.offset(base, offset.first().map_or(0, |&own| i64::read(own)) as u64)
            }
            _ => {
                let bits = function.constant_bits(function.result(inst));
                self.terms.constant(ty.total_bits(), bits.ok_or("it calls a routine")?)
            }
        };
        Ok(self.lanes(ty, bits))
    }

    /// An instruction of a lanewise opcode that has a primitive.
    fn each_lane(&mut self, function: &Function, inst: Inst, x: &[Lanes], path: &Path) -> Vec<Lanes> {
        let opcode = function.opcode(inst);
        let operands = function.operands(inst);
        let flags = function.flags(inst);
        let types = function.type_parameters(inst).map(Type::element);
        let never = self.terms.truth(false);
        let rounding = self.rounding;
        let mut results = Vec::new();
        for (number, &result) in function.results(inst).iter().enumerate() {
            let ty = function.ty(Value::read(result));
            let lane = |at: usize| {
                let unspecified = if opcode == G_ANYEXT { self.unspecified(ty.bits()) } else { never };
                let poison = x.iter().fold(never, |any, own| self.terms.or(any, own[at].1));
                let x = x.iter().map(|own| own[at].0).collect();
                let terms = &mut *self.terms;
                let mut site =
                    Site { terms, opcode, x, operands, types, flags, poison, fault: never, unspecified, rounding };
                let bits = site.export(number, ty.element());
                let Site { poison: after, fault, .. } = site;
                let is_clean = self.terms.not(poison);
                let fault = self.terms.and(is_clean, fault);
                self.fault_if(path, fault);
                (bits, after)
            };
            results.push((0..ty.lanes() as usize).map(lane).collect());
        }
        results
    }

    pub(super) fn step(&mut self, function: &Function, inst: Inst, x: Vec<Lanes>, path: &mut Path) -> Exported<Flow> {
        let opcode = function.opcode(inst);
        let operands = function.operands(inst);
        let types = function.type_parameters(inst);
        let ty = types[0];
        let never = self.terms.constant(1, false);
        let always = self.terms.constant(1, true);
        let is = |all: &[Opcode]| all.contains(&opcode);
        let blocks = operands.iter().filter_map(|own| own.block());
        let results: Vec<Lanes> = if opcode.is(Properties::LANEWISE) && opcode.declaration().primitive.is_some() {
            self.each_lane(function, inst, &x, path)
        } else if opcode == G_SELECT {
            let lane = |at: usize| {
                let (choice, is_poison) = x[0][at % x[0].len()];
                let yes = x[1][at];
                let no = x[2][at];
                let chosen = self.terms.choose(choice, yes.1, no.1);
                (self.terms.choose(choice, yes.0, no.0), self.terms.or(is_poison, chosen))
            };
            vec![(0..x[1].len()).map(lane).collect()]
        } else if opcode == G_FREEZE {
            vec![x[0].iter().map(|&lane| (self.freeze(lane), never)).collect()]
        } else if is(&[G_BITCAST, G_MERGE_VALUES, G_UNMERGE_VALUES, G_BUILD_VECTOR]) {
            self.regroup(&x.concat(), ty, function.results(inst).len() as u32)
        } else if opcode == G_EXTRACT_VECTOR_ELT {
            let index = self.terms.extend(x[1][0].0, types[1].bits().max(32), false);
            let (bits, poison) = (0u32..).zip(&x[0]).fold((x[0][0].0, always), |found, (at, lane)| {
                let here = self.terms.equals(index, at);
                (self.terms.choose(here, lane.0, found.0), self.terms.choose(here, lane.1, found.1))
            });
            vec![vec![(bits, self.terms.or(poison, x[1][0].1))]]
        } else if is(&[G_LOAD, G_ATOMIC_LOAD]) {
            let address = self.number(path, &x[0]);
            let bits = path.read(self.terms, address, ty.bytes());
            vec![self.lanes(ty, bits)]
        } else if is(&[G_STORE, G_ATOMIC_STORE]) {
            let address = self.number(path, &x[1]);
            let bits = self.frozen_bits(&x[0]);
            path.write(self.terms, address, bits);
            Vec::new()
        } else if opcode == G_ATOMIC_CMPXCHG {
            let address = self.number(path, &x[0]);
            let expected = self.number(path, &x[1]);
            let new = self.freeze(x[2][0]);
            let old = path.read(self.terms, address, ty.bytes());
            let is_equal = self.terms.test("=", old, expected);
            let stored = self.terms.choose(is_equal, new, old);
            path.write(self.terms, address, stored);
            vec![vec![(old, never)], vec![(is_equal, never)]]
        } else if is(&[G_MEMCPY, G_MEMMOVE, G_MEMSET, G_MEMCPY_INLINE, G_MEMSET_INLINE]) {
            let size =
                self.terms.value(x[2][0].0).and_then(|size| u32::try_from(size).ok()).ok_or("it calls a routine")?;
            if size > 0 {
                let to = self.number(path, &x[0]);
                let repeated = |this: &mut Self| this.frozen_bits(&x[1].repeat(size as usize));
                let bits = if is(&[G_MEMSET, G_MEMSET_INLINE]) {
                    repeated(self)
                } else {
                    path.read(self.terms, x[1][0].0, size)
                };
                path.write(self.terms, to, bits);
            }
            Vec::new()
        } else if is(&[G_FENCE, G_PREFETCH, G_CLEAR_CACHE]) {
            Vec::new()
        } else if opcode == G_TRAP_IF {
            // A trap is seen as a write of its code to an object of its own.
            let (holds, record) = (self.number(path, &x[0]), self.terms.object("trap"));
            let code = self.terms.constant(u16::BITS, TrapCode::read(operands[1]).0);
            let old = path.read(self.terms, record, u16::BITS / 8);
            let new = self.terms.choose(holds, code, old);
            path.write(self.terms, record, new);
            Vec::new()
        } else if opcode == G_GET_ROUNDING {
            vec![vec![(self.terms.extend(self.rounding, 32, false), never)]]
        } else if opcode == G_THREAD_LOCAL {
            vec![self.address_or_constant(function, inst)?]
        } else if opcode == G_RETURN {
            return Ok(Flow::Return(x));
        } else if is(&[G_BR, G_BRCOND, G_UNREACHABLE]) {
            let tests = x.first().map(|condition| self.number(path, condition)).into_iter().chain([always]);
            return Ok(Flow::Branch(tests.zip(blocks).collect()));
        } else if opcode == G_BRJT {
            let index = self.number(path, &x[0]);
            return Ok(Flow::Branch((0u32..).map(|at| self.terms.equals(index, at)).zip(blocks).collect()));
        } else if opcode == G_SWITCH {
            let value = self.number(path, &x[0]);
            let case = |case: &[Operand]| {
                (self.terms.equals(value, function.bits(ty, Field::read(case[0]))), Block::read(case[1]))
            };
            return Ok(Flow::Branch(
                operands[2..].chunks(2).map(case).chain([(always, Block::read(operands[1]))]).collect(),
            ));
        } else {
            if opcode == G_CALL {
                return Err("it calls a routine".into());
            }
            let meaning = inspect::meaning(function, inst).ok_or_else(|| format!("{opcode} has no term"))?;
            self.depth += 1;
            let mut paths = self.run(&meaning.map_err(|error| error.to_string())?, &x, path.clone())?;
            self.depth -= 1;
            let only =
                paths.pop().filter(|_| paths.is_empty()).ok_or_else(|| format!("the meaning of {opcode} branches"))?;
            *path = only.0;
            only.1
        };
        Ok(Flow::Values(results))
    }

    /// Cuts the bits of `lanes` into `count` values of `ty`. A lane that takes a bit of poison is poison.
    fn regroup(&mut self, lanes: &[Lane], ty: Type, count: u32) -> Vec<Lanes> {
        let from = self.terms.width(lanes[0].0);
        let to = ty.bits();
        let mut lane = |at: u32| {
            let sources = &lanes[(at * to / from) as usize..((at + 1) * to).div_ceil(from) as usize];
            let join = |low: Lane, high: &Lane| (self.terms.join(high.0, low.0), self.terms.or(high.1, low.1));
            let (bits, poison) = sources[1..].iter().fold(sources[0], join);
            (self.terms.slice(bits, at * to % from, to), poison)
        };
        (0..count).map(|result| (0..ty.lanes()).map(|at| lane(result * ty.lanes() + at)).collect()).collect()
    }
}

//! Operations on a subgroup, which gMIR calls a wave, and on a quad.

use super::Body;
use crate::words::Instruction;
use gisel::FloatPredicate::Oeq;
use gisel::IntPredicate::{Eq, Ne};
use gisel::{Builder, Error, Result, Type, Value, emit};
use gisel_shader::opcodes::*;
use rspirv::spirv::{GroupOperation, Op, Scope};

const BALLOT: Type = Type::I32.vector(4);

/// Whether `op` is an operation of a group whose first operand is its scope.
fn is_scoped(op: Op) -> bool {
    (Op::GroupNonUniformElect as u32..=Op::GroupNonUniformQuadSwap as u32).contains(&(op as u32))
        || op == Op::GroupNonUniformRotateKHR
}

/// The instruction that came into SPIR-V for the one of an extension that has no scope.
fn successor(op: Op) -> Option<Op> {
    Some(match op {
        Op::SubgroupBallotKHR => Op::GroupNonUniformBallot,
        Op::SubgroupFirstInvocationKHR => Op::GroupNonUniformBroadcastFirst,
        Op::SubgroupAllKHR => Op::GroupNonUniformAll,
        Op::SubgroupAnyKHR => Op::GroupNonUniformAny,
        Op::SubgroupAllEqualKHR => Op::GroupNonUniformAllEqual,
        Op::SubgroupReadInvocationKHR => Op::GroupNonUniformBroadcast,
        _ => return None,
    })
}

/// Whether the result of `op` may depend on which lanes run it together.
pub fn joins_lanes(op: Op) -> bool {
    is_scoped(op) || successor(op).is_some()
}

fn fold(op: Op) -> Option<Fold> {
    use Op::*;
    Some(match op {
        GroupNonUniformIAdd | GroupNonUniformFAdd => Fold::Sum,
        GroupNonUniformIMul | GroupNonUniformFMul => Fold::Product,
        GroupNonUniformSMin | GroupNonUniformFMin => Fold::Min,
        GroupNonUniformSMax | GroupNonUniformFMax => Fold::Max,
        GroupNonUniformUMin => Fold::Umin,
        GroupNonUniformUMax => Fold::Umax,
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => Fold::And,
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => Fold::Or,
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => Fold::Xor,
        _ => return None,
    })
}

/// What `operation` gives for `x`, with booleans as words meanwhile.
fn on_numbers(b: &mut Builder, x: Value, operation: impl FnOnce(&mut Builder, Value) -> Value) -> Value {
    let ty = b.ty(x);
    if ty.bits() > 1 {
        return operation(b, x);
    }
    let words = b.zext(ty.with_element(Type::I32), x);
    let result = operation(b, words);
    b.icmp(Ne, result, 0)
}

/// The words of `ballot`, without the lanes from `count` on.
fn words_below(b: &mut Builder, ballot: Value, count: Value) -> Vec<Value> {
    emit!(b, lanes(and(ballot, lanes_below(count))))
}

impl Body<'_, '_, '_, '_> {
    pub(super) fn wave(&mut self, own: &Instruction) -> Result<bool> {
        let own = match successor(own.op) {
            Some(op) => Instruction { op, ..*own },
            None if !is_scoped(own.op) => return Ok(false),
            None if self.r.number(own.word(0)?)? == Scope::Subgroup as u64 => {
                Instruction { operands: own.rest(1), ..*own }
            }
            None => return Err(Error::invalid("the scope of an operation on a group is Subgroup")),
        };
        self.converge();
        let result = match own.op {
            Op::GroupNonUniformElect => self.b.wave_is_first(),
            Op::GroupNonUniformBallotBitCount => self.count_bits(&own)?,
            op if let Some(how) = fold(op) => self.fold(&own, how)?,
            _ => self.on_value(&own)?,
        };
        self.define(&own, [result])
    }

    fn fold(&mut self, own: &Instruction, how: Fold) -> Result<Value> {
        let x = self.value(own.word(1)?)?;
        let (scan, cluster) = match own.enumerant(0, "group operation", GroupOperation::from_u32)? {
            GroupOperation::Reduce => (Scan::Reduce, 0),
            GroupOperation::InclusiveScan => (Scan::Inclusive, 0),
            GroupOperation::ExclusiveScan => (Scan::Exclusive, 0),
            GroupOperation::ClusteredReduce => (Scan::Reduce, self.r.size(own.word(2)?)?),
            other => return Err(Error::unsupported(format!("the group operation {other:?} is not supported"))),
        };
        Ok(on_numbers(&mut self.b, x, |b, x| b.wave_fold(x, how, scan, cluster)))
    }

    fn count_bits(&mut self, own: &Instruction) -> Result<Value> {
        let ballot = self.integer(own.word(1)?, BALLOT, false)?;
        let b = &mut self.b;
        let count = match own.enumerant(0, "group operation", GroupOperation::from_u32)? {
            GroupOperation::Reduce => b.lane_count(),
            GroupOperation::InclusiveScan => emit!(b, add(lane_index(), 1)),
            GroupOperation::ExclusiveScan => b.lane_index(),
            other => return Err(Error::invalid(format!("the bits of a ballot have no {other:?}"))),
        };
        let zero = b.int(Type::I32, 0);
        Ok(words_below(b, ballot, count).into_iter().fold(zero, |sum, word| emit!(b, add(sum, ctpop(word)))))
    }

    /// An operation whose first operand is a value, and whose second is a number if it has one.
    fn on_value(&mut self, own: &Instruction) -> Result<Value> {
        use Op::*;
        let [x] = self.values(own)?;
        if matches!(
            own.op,
            GroupNonUniformInverseBallot
                | GroupNonUniformBallotBitExtract
                | GroupNonUniformBallotFindLSB
                | GroupNonUniformBallotFindMSB
        ) {
            return self.on_ballot(own);
        }
        let b = &mut self.b;
        Ok(match own.op {
            GroupNonUniformAll => b.wave_all(x),
            GroupNonUniformAny => b.wave_any(x),
            GroupNonUniformBallot => b.wave_ballot(x),
            GroupNonUniformBroadcastFirst => on_numbers(b, x, |b, x| b.wave_first(x)),
            GroupNonUniformAllEqual => {
                let first = on_numbers(b, x, |b, x| b.wave_first(x));
                let same = if b.ty(x).is_float() { b.fcmp(Oeq, x, first) } else { b.icmp(Eq, x, first) };
                emit!(b, wave_all(all(same)))
            }
            GroupNonUniformQuadSwap => {
                let direction = self.r.number(own.word(1)?)?;
                let neighbour =
                    Neighbour::ALL.get(direction as usize).ok_or_else(|| Error::invalid("a direction is 0, 1 or 2"))?;
                on_numbers(&mut self.b, x, |b, x| b.quad_swap(x, *neighbour))
            }
            GroupNonUniformQuadBroadcast => {
                let lane = self.integer(own.word(1)?, Type::I32, false)?;
                on_numbers(&mut self.b, x, |b, x| b.quad_read(x, lane))
            }
            _ => {
                let lane = self.other_lane(own)?;
                on_numbers(&mut self.b, x, |b, x| b.wave_read(x, lane))
            }
        })
    }

    /// The lane that a broadcast, a shuffle or a rotation reads.
    fn other_lane(&mut self, own: &Instruction) -> Result<Value> {
        let number = self.integer(own.word(1)?, Type::I32, false)?;
        let cluster = own.operands.get(2).map(|&id| self.r.size(id)).transpose()?;
        let b = &mut self.b;
        Ok(match own.op {
            Op::GroupNonUniformShuffleXor => emit!(b, xor(lane_index(), number)),
            Op::GroupNonUniformShuffleUp => emit!(b, sub(lane_index(), number)),
            Op::GroupNonUniformShuffleDown => emit!(b, add(lane_index(), number)),
            Op::GroupNonUniformRotateKHR => {
                let size = if let Some(cluster) = cluster { b.int(Type::I32, cluster.into()) } else { b.lane_count() };
                let mask = b.sub(size, 1);
                emit!(b, or(and(add(lane_index(), number), mask), and(lane_index(), not(mask))))
            }
            _ => number,
        })
    }

    fn on_ballot(&mut self, own: &Instruction) -> Result<Value> {
        let ballot = self.integer(own.word(0)?, BALLOT, false)?;
        let lane = match own.op {
            Op::GroupNonUniformInverseBallot => self.b.lane_index(),
            Op::GroupNonUniformBallotBitExtract => self.integer(own.word(1)?, Type::I32, false)?,
            op => return Ok(find_bit(&mut self.b, ballot, op == Op::GroupNonUniformBallotFindLSB)),
        };
        let b = &mut self.b;
        Ok(emit!(b, icmp(Ne, and(lshr(extract_vector_elt(ballot, lshr(lane, 5)), and(lane, 31)), 1), 0)))
    }
}

/// The lowest or the highest lane that `ballot` has.
fn find_bit(b: &mut Builder, ballot: Value, is_lowest: bool) -> Value {
    let count = b.lane_count();
    let mut words: Vec<(u32, Value)> = (0..).step_by(32).zip(words_below(b, ballot, count)).collect();
    if is_lowest {
        words.reverse();
    }
    let none = b.int(Type::I32, -1);
    words.into_iter().fold(none, |found, (first, word)| {
        let bit = if is_lowest { b.first_bit_low(Type::I32, word) } else { b.first_bit_uhigh(Type::I32, word) };
        emit!(b, select(icmp(Ne, word, 0), add(bit, first), found))
    })
}

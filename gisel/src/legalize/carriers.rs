//! Converts the values that cross a call to the types that the target's convention [carries](Carrier) them in.
//!
//! What comes out is generic code and a new call, entry or return, which the legalizer then takes apart as usual.

use super::Legalizer;
use super::calls::EXTENDED;
use crate::dsl::Extension;
use crate::lower::wide;
use crate::{Carrier, Error, Passing, PassingFlags, Result, Type, Value, emit};

/// The most registers and stack words that the arguments or the results of one call may take.
const MAX_PIECES: u64 = u16::MAX as u64;

/// The passing of a lane or a word of a value. A convention carries it as it does a member of an aggregate.
fn apart(passing: Passing) -> Passing {
    Passing::new(passing.flags & PassingFlags::UNNAMED | PassingFlags::MEMBER)
}

/// Makes the `pieces` of a value members of the aggregate that the `whole` is a member of, or else of none.
fn regroup<'p>(whole: Passing, pieces: impl Iterator<Item = (Type, &'p mut Passing)>) {
    let mut offset = whole.offset();
    for (ty, passing) in pieces {
        let flags = passing.flags - PassingFlags::MEMBER;
        *passing = offset.map_or(Passing::PLAIN, Passing::member);
        passing.flags |= flags;
        offset = offset.map(|offset| offset.saturating_add(ty.bytes()));
    }
}

impl Legalizer<'_> {
    pub(super) fn carrier(&self, ty: Type, passing: Passing) -> Carrier {
        if self.is_register(ty) && !ty.is_mask() {
            Carrier::Parts
        } else {
            (self.tables.carrier)(self.tables.features, ty, passing.flags)
        }
    }

    /// The type that `ty` crosses as in the end, and how many of those.
    fn carried(&self, ty: Type, passing: Passing) -> Result<(Type, u32)> {
        Ok(match self.carrier(ty, passing) {
            Carrier::Parts => (ty, 1),
            Carrier::As(other) => self.carried(other, passing)?,
            Carrier::Lanes => self.carried(ty.element(), apart(passing)).map(|(own, each)| (own, each * ty.lanes()))?,
            Carrier::Words(word) => (word, ty.bits().div_ceil(word.bits())),
            Carrier::Refused(problem) => return Err(Error::unsupported(format!("{} {problem}", self.tables.target))),
        })
    }

    /// The register types that values of `types` cross as.
    pub(super) fn carried_leaves(&self, types: impl Iterator<Item = (Type, Passing)>) -> Result<Vec<Type>> {
        let (mut leaves, mut total) = (Vec::new(), 0);
        for (ty, passing) in types {
            let (carried, count) = self.carried(ty, passing)?;
            let homeless = || Error::unsupported(format!("{} has no registers for {ty}", self.tables.target));
            let (leaf, each) = self.leaf_types(carried).ok_or_else(homeless)?;
            total += u64::from(count) * u64::from(each);
            if total > MAX_PIECES {
                let message =
                    format!("the arguments or the results of a call take at most {MAX_PIECES} registers' worth");
                return Err(Error::unsupported(message));
            }
            leaves.resize(total as usize, leaf);
        }
        Ok(leaves)
    }

    /// Appends the pieces that `value` crosses as. An integer that must be extended is so, to `narrowest` at least.
    pub(super) fn send(&mut self, value: Value, passing: Passing, narrowest: Type, pieces: &mut Vec<(Value, Passing)>) {
        let start = pieces.len();
        self.convert(value, passing, narrowest, pieces);
        if self.carrier(self.b.ty(value), passing) != Carrier::Parts {
            regroup(passing, pieces[start..].iter_mut().map(|(piece, passing)| (self.b.ty(*piece), passing)));
        }
    }

    fn convert(&mut self, value: Value, mut passing: Passing, narrowest: Type, pieces: &mut Vec<(Value, Passing)>) {
        let ty = self.b.ty(value);
        let (carrier, b) = (self.carrier(ty, passing), &mut self.b);
        let extension = match passing.flags & EXTENDED {
            _ if !ty.is_int() || ty.is_vector() => Extension::Any,
            flags if flags.contains(PassingFlags::SIGNEXT) => Extension::Sign,
            flags if flags.is_empty() => Extension::Any,
            _ => Extension::Zero,
        };
        passing.flags -= EXTENDED;
        match carrier {
            Carrier::As(other) if other.lanes() == ty.lanes() => {
                let wider = b.extend(other, value, Extension::Any);
                self.convert(wider, passing, narrowest, pieces);
            }
            Carrier::As(other) => {
                let mut lanes = b.lanes(value);
                lanes.resize(other.lanes() as usize, b.undefined(ty.element()));
                let longer = b.build_vector(&lanes);
                self.convert(longer, passing, narrowest, pieces);
            }
            Carrier::Lanes => {
                for lane in b.lanes(value) {
                    self.convert(lane, apart(passing), narrowest, pieces);
                }
            }
            Carrier::Words(word) => {
                let whole =
                    emit!(b, extend(Type::int(ty.bits().next_multiple_of(word.bits())), to_bits(value), extension));
                pieces.extend(wide::words(b, word, whole).into_iter().map(|word| (word, apart(passing))));
            }
            _ if extension != Extension::Any
                && let Some((leaf, count)) = self.leaf_types(ty) =>
            {
                let full = Type::int(narrowest.bits().max(leaf.bits() * count));
                pieces.push((self.b.extend(full, value, extension), passing));
            }
            _ => pieces.push((value, passing)),
        }
    }

    /// Appends the types of the pieces that a value of type `ty` arrives as.
    pub(super) fn expect(&self, ty: Type, passing: Passing, pieces: &mut Vec<(Type, Passing)>) {
        match self.carried(ty, passing) {
            Ok((carried, count)) if carried != ty => {
                let start = pieces.len();
                pieces.resize(start + count as usize, (carried, apart(passing)));
                regroup(passing, pieces[start..].iter_mut().map(|(ty, passing)| (*ty, passing)));
            }
            _ => pieces.push((ty, passing)),
        }
    }

    /// Puts a value of type `ty` together from the next of `pieces`.
    pub(super) fn receive(&mut self, ty: Type, passing: Passing, pieces: &mut std::slice::Iter<Value>) -> Value {
        match self.carrier(ty, passing) {
            Carrier::As(other) if other.lanes() == ty.lanes() => {
                let wider = self.receive(other, passing, pieces);
                self.b.trunc(ty, wider)
            }
            Carrier::As(other) => {
                let longer = self.receive(other, passing, pieces);
                let lanes: Vec<Value> = (0..ty.lanes()).map(|lane| self.b.lane(longer, lane)).collect();
                self.b.build_vector(&lanes)
            }
            Carrier::Lanes => {
                let lanes: Vec<Value> =
                    (0..ty.lanes()).map(|_| self.receive(ty.element(), apart(passing), pieces)).collect();
                self.b.build_vector(&lanes)
            }
            Carrier::Words(word) => {
                let words: Vec<Value> = pieces.take(ty.bits().div_ceil(word.bits()) as usize).copied().collect();
                let b = &mut self.b;
                emit!(b, reinterpret(ty, resize(ty.as_int(), wide::join(&words), false)))
            }
            _ => pieces.next().copied().unwrap_or_default(),
        }
    }
}

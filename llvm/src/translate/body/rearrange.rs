//! The intrinsics that are shuffles under other names.

use super::{Body, Call, Local};
use gisel::{Error, Result, Type, Value};

#[derive(Clone, Copy)]
pub(super) enum Rearrangement {
    Extract,
    Insert,
    /// The lanes of so many vectors in turn.
    Interleave(u32),
    Deinterleave(u32),
}

impl Rearrangement {
    /// The one whose name follows `llvm.vector.`.
    pub fn named(name: &[u8]) -> Option<Rearrangement> {
        match name {
            b"extract" => Some(Rearrangement::Extract),
            b"insert" => Some(Rearrangement::Insert),
            [name @ .., digit @ b'2'..=b'8'] if name == b"interleave" => Some(Self::Interleave((digit - b'0').into())),
            [name @ .., digit @ b'2'..=b'8'] if name == b"deinterleave" => {
                Some(Self::Deinterleave((digit - b'0').into()))
            }
            _ => None,
        }
    }
}

impl Body<'_> {
    pub(super) fn rearrange(&mut self, kind: Rearrangement, call: &Call) -> Result<Local> {
        let types = self.leaf_types(call.result)?;
        let arguments: Vec<Value> = call.arguments.iter().map(|argument| argument.0).collect();
        let results = self.rearranged(kind, &arguments, &types);
        let message = "the types or the index of this call do not fit its intrinsic";
        Ok(self.group(call.result, &results.ok_or_else(|| Error::invalid(message).at(call.at))?))
    }

    fn rearranged(&mut self, kind: Rearrangement, arguments: &[Value], types: &[Type]) -> Option<Vec<Value>> {
        let (&ty, &first) = (types.first()?, arguments.first()?);
        let from = self.ty(first);
        if !ty.is_vector() || !from.is_vector() || ty.element() != from.element() || types.iter().any(|&own| own != ty)
        {
            return None;
        }
        match (kind, arguments, types.len() as u32) {
            (Rearrangement::Extract, &[_, index], 1) => {
                let start = self.start(index, ty, from)?;
                Some(vec![self.shuffle(first, first, ty.lanes(), |at| start + at)])
            }
            (Rearrangement::Insert, &[_, new, index], 1) if ty == from && self.ty(new).is_vector() => {
                let part = Some(self.ty(new)).filter(|part| part.element() == ty.element())?;
                let start = self.start(index, part, ty)?;
                Some(vec![self.overlay(first, new, |at| at.checked_sub(start).filter(|&lane| lane < part.lanes()))])
            }
            (Rearrangement::Interleave(count), _, 1) if ty.lanes() == count * from.lanes() => {
                let are_alike = arguments.len() as u32 == count && arguments.iter().all(|&own| self.ty(own) == from);
                let second = *arguments.get(1).filter(|_| are_alike)?;
                let mut all =
                    self.shuffle(first, second, ty.lanes(), |at| at / count + (at % count).min(1) * from.lanes());
                for (turn, &next) in (2..).zip(&arguments[2..]) {
                    all = self.overlay(all, next, |at| (at % count == turn).then_some(at / count));
                }
                Some(vec![all])
            }
            (Rearrangement::Deinterleave(count), [_], given)
                if given == count && from.lanes() == count * ty.lanes() =>
            {
                Some((0..count).map(|turn| self.shuffle(first, first, ty.lanes(), |at| count * at + turn)).collect())
            }
            _ => None,
        }
    }

    /// The constant `index`, if a `part` that starts there lies within `whole`.
    fn start(&self, index: Value, part: Type, whole: Type) -> Option<u32> {
        let start = u32::try_from(self.b.function().small_constant(index)?).ok()?;
        (start.checked_add(part.lanes())? <= whole.lanes()).then_some(start)
    }

    fn shuffle(&mut self, x: Value, y: Value, lanes: u32, source: impl Fn(u32) -> u32) -> Value {
        self.b.shuffle_vector(x, y, &(0..lanes).map(|at| source(at) as i32).collect::<Vec<_>>())
    }

    /// `old`, with the lanes of `new` that `source` names.
    fn overlay(&mut self, old: Value, new: Value, source: impl Fn(u32) -> Option<u32>) -> Value {
        let lanes = self.ty(old).lanes();
        let spread: Vec<i32> = (0..lanes).map(|at| source(at).map_or(-1, |lane| lane as i32)).collect();
        let spread = self.b.shuffle_vector(new, new, &spread);
        self.shuffle(old, spread, lanes, |at| if source(at).is_some() { lanes + at } else { at })
    }
}

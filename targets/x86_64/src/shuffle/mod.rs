//! Shuffles of whole registers: the masks that a short sequence serves, and how others are made of those.

pub mod narrow;
pub mod permutes;
pub mod wide;
pub mod widest;

use gisel::dsl::Field;
use gisel::generic::G_SHUFFLE_VECTOR;
use gisel::{Builder, Function, Inst, Value};

/// For each byte of the result, the byte of the two operands that it takes, if it matters.
#[derive(Clone, Copy, PartialEq)]
struct Mask<const BYTES: usize>([Option<u8>; BYTES]);

/// In a longer register, all but `Blend` and the last five do the same within each 128 bits.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Copy,
    /// Lanes of so many bytes in turn, from the low or the high halves.
    Low(u8),
    High(u8),
    /// The even or the odd lanes of so many bytes.
    Even(u8),
    Odd(u8),
    Doublewords,
    LowWords,
    HighWords,
    /// Two doublewords from each operand.
    Pairs,
    /// Sixteen bytes in a row, or those of them that the first operand has.
    Window,
    Tail,
    /// Lanes of so many bytes that stay in their places.
    Blend(u8),
    /// Any bytes of the same half, of one operand or of two.
    Bytes,
    Merge,
    /// Any lanes of so many bytes of one operand.
    Across(u8),
    Halves,
    /// Two quarters from each operand.
    Quarters,
}

/// A shuffle that one rule selects.
#[derive(Clone, Copy)]
pub struct Plan<const BYTES: usize> {
    pub form: Form,
    pub first: Value,
    pub second: Value,
    pub immediate: u8,
    mask: Mask<BYTES>,
}

impl<const BYTES: usize> Plan<BYTES> {
    /// All ones in the bytes that come from the second operand.
    pub fn choices(&self) -> Vec<u8> {
        self.mask.0.iter().map(|byte| byte.map_or(0, |byte| byte / BYTES as u8 * 0xff)).collect()
    }

    /// The operand of `pshufb` that takes the bytes of the first (0) or the second (1) operand, and clears the others.
    pub fn indices(&self, side: u8) -> Vec<u8> {
        self.mask.side(side).0.iter().map(|byte| byte.map_or(0x80, |byte| byte % 16)).collect()
    }

    /// The operand of `vpermd`.
    pub fn doublewords(&self) -> Vec<u8> {
        self.mask.lanes(4).into_iter().flatten().flat_map(|lane| [lane.unwrap_or(0), 0, 0, 0]).collect()
    }
}

impl<const BYTES: usize> Mask<BYTES> {
    /// The number of the first byte of the second operand.
    const SECOND: u8 = BYTES as u8;

    /// The mask of a shuffle of such registers, and its operands. If it only reads one, that is both.
    fn of(function: &Function, inst: Inst) -> Option<(Self, Value, Value)> {
        let [ty, from] = function.type_parameters(inst);
        if ty != from || ty.total_bits() as usize != 8 * BYTES || ty.bits() % 8 != 0 {
            return None;
        }
        let (a, b, lanes) = G_SHUFFLE_VECTOR::operands(function, inst, false);
        let size = ty.element().bytes() as u8;
        let mask = Self::from_fn(|at| {
            u8::try_from(i64::read(lanes.of(function)[usize::from(at / size)]).saturating_mul(size.into()))
                .ok()
                .filter(|&start| start < 2 * Self::SECOND)
                .map(|start| start + at % size)
        });
        let only = if mask.reads(0) { a } else { b };
        Some(if mask.is_binary() && a != b { (mask, a, b) } else { (mask.on_one(), only, only) })
    }

    /// The same for a shuffle of a register and of zeros. Those come second, and each is taken from its own place.
    fn with_zeros(function: &Function, inst: Inst) -> Option<(Self, Value, Value)> {
        let (a, b, _) = G_SHUFFLE_VECTOR::operands(function, inst, false);
        let side = [a, b].into_iter().rposition(|own| function.small_constant(own) == Some(0))?;
        let (mask, ..) = Self::of(function, inst).filter(|own| own.1 != own.2)?;
        let (mask, x, zero) = if side == 0 { (mask.swapped(), b, a) } else { (mask, a, b) };
        Some((mask.map(|at, byte| Some(if byte < Self::SECOND { byte } else { Self::SECOND + at })), x, zero))
    }

    /// Such a mask, and then those that give the same result as a window or by interleaving, since any zero will do.
    fn refillings(self) -> impl Iterator<Item = Self> {
        let in_each_part = |source: &dyn Fn(u8) -> u8| {
            Self::from_fn(|at| Some(source(at % 16)).map(|byte| byte / 16 * Self::SECOND + at / 16 * 16 + byte % 16))
        };
        let windows = (1..16).map(move |start| in_each_part(&|at| at + start));
        let turns = [1, 2, 4, 8].into_iter().flat_map(move |size| {
            [0, 8].map(|half| in_each_part(&|at| at / size % 2 * 16 + at / size / 2 * size + at % size + half))
        });
        let agrees = move |other: &Self| {
            let clamped = |byte: u8| byte.min(Self::SECOND);
            self.all(|at, byte| other.0[usize::from(at)].map(clamped) == Some(clamped(byte)))
        };
        std::iter::once(self).chain(windows.chain(turns).flat_map(|own| [own, own.swapped()]).filter(agrees))
    }

    fn from_fn(byte: impl Fn(u8) -> Option<u8>) -> Self {
        Mask(std::array::from_fn(|at| byte(at as u8)))
    }

    fn map(self, change: impl Fn(u8, u8) -> Option<u8>) -> Self {
        Self::from_fn(|at| change(at, self.0[usize::from(at)]?))
    }

    fn all(self, holds: impl Fn(u8, u8) -> bool) -> bool {
        (0..).zip(self.0).all(|(at, byte)| byte.is_none_or(|byte| holds(at, byte)))
    }

    fn reads(self, side: u8) -> bool {
        !self.all(|_, byte| byte / Self::SECOND != side)
    }

    fn is_binary(self) -> bool {
        self.reads(0) && self.reads(1)
    }

    /// The same bytes, where both operands are one.
    fn on_one(self) -> Self {
        self.map(|_, byte| Some(byte % Self::SECOND))
    }

    /// The same bytes, once the operands have changed places.
    fn swapped(self) -> Self {
        self.map(|_, byte| Some(byte ^ Self::SECOND))
    }

    /// The bytes that come from one operand, as a shuffle of that alone.
    fn side(self, side: u8) -> Self {
        self.map(|_, byte| (byte / Self::SECOND == side).then_some(byte)).on_one()
    }

    /// The blend that joins the shuffles of the two sides.
    fn in_place(self) -> Self {
        self.map(|at, byte| Some(byte / Self::SECOND * Self::SECOND + at))
    }

    /// The lanes of `size` bytes that the result takes, if it takes them whole.
    fn lanes(self, size: u8) -> Option<Vec<Option<u8>>> {
        let lane = |bytes: &[Option<u8>]| {
            let found = bytes.iter().flatten().next().map(|byte| byte / size);
            (0..)
                .zip(bytes)
                .all(|(at, byte)| byte.is_none_or(|byte| Some(byte) == found.map(|lane| lane * size + at)))
                .then_some(found)
        };
        self.0.chunks(size.into()).map(lane).collect()
    }

    /// If eight lanes stay in their places, a bit for each that comes from the second operand.
    fn blend(self) -> Option<u8> {
        let lanes = Some(self).filter(|&mask| mask == mask.in_place())?.lanes(Self::SECOND / 8)?;
        Some((0..).zip(lanes).map(|(at, lane)| (lane.unwrap_or(0) / 8) << at).sum())
    }

    /// Whether each byte stays within its 128 bits.
    fn stays(self) -> bool {
        self.all(|at, byte| at / 16 == byte % Self::SECOND / 16)
    }

    /// What 128 bits of the result do, as a shuffle of two XMM registers.
    fn part(self, number: u8) -> Mask<16> {
        Mask::from_fn(|at| self.0[usize::from(16 * number + at)].map(|byte| byte / Self::SECOND * 16 + byte % 16))
    }

    /// The shuffle of XMM registers that serves each 128 bits of the result.
    fn repeated(self) -> Option<Mask<16>> {
        let parts = || (0..Self::SECOND / 16).map(|number| self.part(number));
        let common = Mask::from_fn(|at| parts().find_map(|part| part.0[usize::from(at)]));
        let agrees = |part: Mask<16>| part.all(|at, byte| common.0[usize::from(at)] == Some(byte));
        (self.stays() && parts().all(agrees)).then_some(common)
    }

    /// Shuffles two vectors of bytes.
    fn apply(self, b: &mut Builder, x: Value, y: Value) -> Value {
        b.shuffle_vector(x, y, &self.0.map(|byte| byte.map_or(-1, i32::from)))
    }
}

/// The immediate that has two bits for each of four lanes, lowest first.
fn order(lanes: &[Option<u8>]) -> u8 {
    (0..).zip(lanes).map(|(at, lane)| (lane.unwrap_or(at) % 4) << (2 * at)).sum()
}

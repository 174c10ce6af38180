//! Constants in a body. A constant expression is built as the instruction of the same name.

use super::Body;
use gisel::generic::G_IMPLICIT_DEF;
use gisel::interpret::Datum;
use gisel::{BigUint, Error, Location, Result, SymbolId, Type, Value};

/// How many lanes the constants and the masks of one function may have. A lane counts once for each 64 bits.
const MAX_LANES: usize = 1 << 23;

const CACHE_SIZE: usize = 32;
/// The hash of a number folds its higher bits in, so that the multiples of the cache's size do not all collide.
const HASH_SHIFT: u32 = 6;

/// Recent integers, by a hash of their number and their width.
pub(super) type Cache = [Option<(i64, Value)>; CACHE_SIZE];

impl Body<'_> {
    /// An integer, or the null pointer. Functions repeat a few, and one instruction serves all the uses of each.
    #[inline]
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        let slot = (number ^ number >> HASH_SHIFT ^ i64::from(ty.bits())) as usize % CACHE_SIZE;
        if let Some((known, value)) = self.scratch.constants[slot]
            && known == number
            && self.ty(value) == ty
        {
            return value;
        }
        let value = self.b.int(ty, number);
        self.scratch.constants[slot] = Some((number, value));
        value
    }

    pub fn boolean(&mut self, is_true: bool) -> Value {
        self.b.int(Type::I1, is_true.into())
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.b.int(ty, 0)
    }

    /// `undef` or `poison`.
    pub fn undefined(&mut self, ty: Type) -> Value {
        self.b.undefined(ty)
    }

    /// A float, or an integer of any size.
    pub fn bits(&mut self, ty: Type, bits: &BigUint) -> Value {
        self.b.bits(ty, bits)
    }

    /// The elements of an array of bytes.
    pub fn bytes(&mut self, bytes: &[u8]) -> Vec<Value> {
        bytes.iter().map(|&byte| self.b.int(Type::I8, byte.into())).collect()
    }

    /// The address of a symbol, which may be a block's.
    pub fn address_of(&mut self, ty: Type, symbol: SymbolId) -> Value {
        if self.translator.module[symbol].thread_local {
            self.b.thread_local(ty, symbol)
        } else {
            self.b.global_value(ty, symbol, 0)
        }
    }

    /// Counts a vector constant or a mask before it is read, since a few bytes of input can make one very long.
    pub fn count_lanes(&mut self, ty: Type, at: Location) -> Result<()> {
        self.lanes += ty.lanes() as usize * ty.bits().div_ceil(u64::BITS) as usize;
        if self.lanes <= MAX_LANES {
            return Ok(());
        }
        let message = format!("the vector constants and masks of this function have more than {MAX_LANES} lanes");
        Err(Error::unsupported(message).at(at).with_help("split the function"))
    }

    /// The vector of `lanes`, which is one constant unless it holds an address or an expression.
    pub fn vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let function = self.b.function();
        let is_undefined = |lane| function.definition(lane).is_some_and(|inst| function.opcode(inst) == G_IMPLICIT_DEF);
        let bits = |&lane: &Value| function.constant_bits(lane).or_else(|| is_undefined(lane).then(BigUint::default));
        match Datum(lanes.iter().map(bits).collect()).bits(ty) {
            Some(bits) => self.b.bits(ty, &bits),
            None => self.b.build_vector(lanes),
        }
    }
}

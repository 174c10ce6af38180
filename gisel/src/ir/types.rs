//! The types of values. Each is one `u32`.

use std::fmt;

/// An integer of any width, a float by format, a pointer, a vector of those, or a token.
///
/// A constructor that is given a size past the limits returns a type that the verifier rejects.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

// From the top: three bits of kind, thirteen of lane count (zero for a scalar), sixteen that depend on the kind.
const KIND: u32 = 7 << Type::KIND_SHIFT;
const LANES_SHIFT: u32 = 16;
const LANES: u32 = 0x1fff << LANES_SHIFT;
const PAYLOAD: u32 = 0xffff;
const INT: u32 = 1 << Type::KIND_SHIFT;
const FLOAT: u32 = 2 << Type::KIND_SHIFT;
const POINTER: u32 = 3 << Type::KIND_SHIFT;
const NARROW_POINTER: u32 = 1 << 15;

/// How a float is laid out in its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FloatFormat {
    /// The whole width.
    pub bits: u32,
    /// The width of the exponent field.
    pub exponent_bits: u32,
    /// The significant bits of a normal number, its leading one included.
    pub precision: u32,
    name: &'static str,
}

impl FloatFormat {
    /// The position of the exponent field.
    pub const fn exponent_shift(self) -> u32 {
        self.bits - 1 - self.exponent_bits
    }

    /// The exponent field of 1.0.
    pub const fn bias(self) -> i64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// Whether the leading bit of the significand is stored, as it is in the x87 format.
    pub const fn stores_leading_bit(self) -> bool {
        self.exponent_shift() == self.precision
    }
}

const FORMATS: [FloatFormat; 6] = [
    FloatFormat { bits: 16, exponent_bits: 5, precision: 11, name: "f16" },
    FloatFormat { bits: 16, exponent_bits: 8, precision: 8, name: "bf16" },
    FloatFormat { bits: 32, exponent_bits: 8, precision: 24, name: "f32" },
    FloatFormat { bits: 64, exponent_bits: 11, precision: 53, name: "f64" },
    FloatFormat { bits: 80, exponent_bits: 15, precision: 64, name: "f80" },
    FloatFormat { bits: 128, exponent_bits: 15, precision: 113, name: "f128" },
];

#[allow(missing_docs)]
impl Type {
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const I128: Type = Type::int(128);
    pub const F16: Type = Type(FLOAT);
    pub const BF16: Type = Type(FLOAT | 1);
    pub const F32: Type = Type(FLOAT | 2);
    pub const F64: Type = Type(FLOAT | 3);
    pub const F80: Type = Type(FLOAT | 4);
    pub const F128: Type = Type(FLOAT | 5);
}

impl Type {
    /// A 64-bit pointer in address space 0.
    pub const PTR: Type = Type(POINTER);
    /// A value that has no bits.
    pub const TOKEN: Type = Type(0);
    /// Every float format, narrowest first.
    pub const FLOATS: [Type; 6] = [Type::F16, Type::BF16, Type::F32, Type::F64, Type::F80, Type::F128];
    /// The widest integer that a reader accepts. Lowerings may use twice as much.
    pub const MAX_INT_BITS: u32 = 1 << 14;
    /// The longest vector.
    pub const MAX_LANES: u32 = 4096;
    /// The most bits in all the lanes of a vector.
    pub const MAX_VECTOR_BITS: u32 = 1 << 19;
    pub(crate) const INVALID: Type = Type(KIND);
    /// The position of the kind in [`Type::raw`].
    pub(crate) const KIND_SHIFT: u32 = 29;

    /// The integer of `bits` bits.
    #[inline]
    pub const fn int(bits: u32) -> Type {
        if bits == 0 || bits > PAYLOAD { Type::INVALID } else { Type(INT | bits) }
    }

    /// The pointer of 32 or 64 bits into an address space below 32768.
    pub const fn pointer(address_space: u32, bits: u32) -> Type {
        match bits {
            32 if address_space < NARROW_POINTER => Type(POINTER | NARROW_POINTER | address_space),
            64 if address_space < NARROW_POINTER => Type(POINTER | address_space),
            _ => Type::INVALID,
        }
    }

    /// The vector of `lanes` of this scalar.
    #[inline]
    pub const fn vector(self, lanes: u32) -> Type {
        let scalar = !self.is_vector() && (self.is_int() || self.is_float() || self.is_pointer());
        if scalar && lanes > 0 && lanes <= Type::MAX_LANES && lanes * self.bits() <= Type::MAX_VECTOR_BITS {
            Type(self.0 | lanes << LANES_SHIFT)
        } else {
            Type::INVALID
        }
    }

    /// Whether this type is within the limits.
    #[inline]
    pub const fn is_valid(self) -> bool {
        self.0 & KIND != KIND
    }

    /// Whether this is an integer or a vector of them.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.0 & KIND == INT
    }

    /// Whether this is a float or a vector of them.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.0 & KIND == FLOAT
    }

    /// Whether this is a pointer or a vector of them.
    #[inline]
    pub const fn is_pointer(self) -> bool {
        self.0 & KIND == POINTER
    }

    /// Whether this is a vector, even of one lane.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 & LANES != 0
    }

    /// The number of lanes, which is 1 for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { (self.0 & LANES) >> LANES_SHIFT } else { 1 }
    }

    /// The type of one lane. A scalar is its own element.
    #[inline]
    pub const fn element(self) -> Type {
        Type(self.0 & !LANES)
    }

    /// The type with this one's shape and the scalar `element` in each lane.
    #[inline]
    pub const fn with_element(self, element: Type) -> Type {
        Type(self.0 & LANES | element.0 & !LANES)
    }

    /// The integer type with the same shape and the same bits.
    pub const fn as_int(self) -> Type {
        self.with_element(Type::int(self.bits()))
    }

    /// The width of one lane.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self.0 & KIND {
            INT => self.0 & PAYLOAD,
            FLOAT => self.format().bits,
            POINTER if self.0 & NARROW_POINTER != 0 => 32,
            POINTER => 64,
            _ => 0,
        }
    }

    /// The width of all lanes together.
    #[inline]
    pub const fn total_bits(self) -> u32 {
        self.bits() * self.lanes()
    }

    /// The bytes that a store of this type writes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.total_bits().div_ceil(8)
    }

    /// The address space of a pointer.
    pub const fn address_space(self) -> u32 {
        self.0 & PAYLOAD & !NARROW_POINTER
    }

    /// The format of a float. Any other type answers as f32 does.
    #[inline]
    pub const fn format(self) -> FloatFormat {
        let float = if self.is_float() { self } else { Type::F32 };
        FORMATS[(float.0 & PAYLOAD) as usize]
    }

    #[inline]
    pub(crate) const fn raw(self) -> u32 {
        self.0
    }

    /// The scalar whose text is `name`.
    pub(crate) fn scalar_named(name: &str) -> Option<Type> {
        let ty = match name.split_once(|c: char| c.is_ascii_digit()).map_or(name, |(prefix, _)| prefix) {
            "token" => Type::TOKEN,
            "ptr" => Type::PTR,
            "i" => Type::int(name[1..].parse().ok().filter(|bits| *bits <= Type::MAX_INT_BITS)?),
            "p" => {
                let (space, bits) = name[1..].split_once('.').unwrap_or((&name[1..], "64"));
                Type::pointer(space.parse().ok()?, bits.parse().ok()?)
            }
            _ => Type::FLOATS.into_iter().find(|ty| ty.format().name == name)?,
        };
        (ty.is_valid() && ty.to_string() == name).then_some(ty)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            _ if !self.is_valid() => f.write_str("a type past the limits"),
            _ if self.is_vector() => write!(f, "<{} x {}>", self.lanes(), self.element()),
            _ if self.is_int() => write!(f, "i{}", self.bits()),
            _ if self.is_float() => f.write_str(self.format().name),
            Type::TOKEN => f.write_str("token"),
            Type::PTR => f.write_str("ptr"),
            _ if self.bits() == 64 => write!(f, "p{}", self.address_space()),
            _ => write!(f, "p{}.{}", self.address_space(), self.bits()),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Type {
    /// The integer that has a bit for each lane, and at least a byte.
    pub fn lane_flags(self) -> Type {
        Type::int(self.lanes().max(u8::BITS))
    }

    /// Whether it is a vector of i1.
    #[inline]
    pub fn is_mask(self) -> bool {
        self.is_vector() && self.element() == Type::I1
    }
}

//! Attributes of parameters and results. The [table](crate::table) says what each one does.

use gisel::{Align, DataType, Error, Location, Passing, PassingFlags, Result};

/// The size in bytes of the largest `byval` argument.
const MAX_COPY: u64 = 1 << 30;

/// The alignment of a pointer that is known to be a multiple of `bytes`, if that is a power of two. It may be more than
/// anything can be given: the optimizer finds a null pointer to be aligned to 4 GiB.
#[inline]
pub fn known_alignment(bytes: u64) -> Option<Align> {
    Align::new(bytes).or(bytes.is_power_of_two().then_some(Align::MAX))
}

/// What an attribute does. The variant tells a parser which kind of value the attribute takes.
#[derive(Clone, Copy)]
pub enum Effect {
    Flag(PassingFlags),
    Align(fn(&mut ParameterAttributes, Align)),
    Type(fn(&mut ParameterAttributes, &DataType, Location) -> Result<()>),
    /// It has a type that need not have a size, and takes effect only if it has one.
    AnyType(fn(&mut ParameterAttributes, &DataType)),
}

#[derive(Default)]
pub struct ParameterAttributes {
    flags: PassingFlags,
    align: Option<Align>,
    stack_align: Option<Align>,
    /// The size and the natural alignment of the memory that is copied.
    copy: Option<(u32, Align)>,
    /// The size of the operand of inline assembly that the pointer leads to, or 0.
    pointee_size: u32,
}

impl ParameterAttributes {
    pub fn add_flag(&mut self, flag: PassingFlags) {
        self.flags |= flag;
    }

    pub fn align(&mut self, align: Align) {
        self.align = Some(align);
    }

    pub fn align_stack(&mut self, align: Align) {
        self.stack_align = Some(align);
    }

    pub fn by_value(&mut self, ty: &DataType, at: Location) -> Result<()> {
        if ty.size > MAX_COPY {
            return Err(Error::unsupported("a byval argument has at most 1 GiB").at(at));
        }
        self.copy = Some((ty.size as u32, ty.align));
        Ok(())
    }

    pub fn point_to(&mut self, ty: &DataType) {
        self.pointee_size = ty.size.try_into().unwrap_or(u32::MAX);
    }

    pub fn passing(&self) -> Passing {
        match self.copy {
            Some((size, natural)) => Passing::by_value(size, self.stack_align.or(self.align).unwrap_or(natural)),
            None => Passing::new(self.flags).with_size(self.pointee_size),
        }
    }
}

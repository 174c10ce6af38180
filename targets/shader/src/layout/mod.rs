//! Where HLSL's packing rules put the bytes that clang 22 addresses in its own way.
//!
//! clang gives a vector of three the room of four, leaves no gaps in a structured buffer, and aligns a vector in a
//! cbuffer to its size. A [`Layout`] holds both places of each scalar of a type, so that an access at clang's offset
//! becomes accesses at HLSL's.

mod cbuffer;
mod members;
mod pieces;
mod structured;

pub use cbuffer::{Cbuffer, Source};
pub use members::suits_vulkan;
pub use pieces::{Piece, read, write};
pub use structured::structured;

use gisel::Error;
use std::rc::Rc;

/// The most scalars, arrays and structs in one buffer's type. Types share their parts, so few lines can describe more.
const MAX_PARTS: usize = 1 << 16;

pub struct Layout {
    /// How far clang's bytes reach, up to the end of the last scalar.
    span: i64,
    /// The size by HLSL's rules.
    pub size: i64,
    /// The size of its largest scalar and of its smallest.
    align: i64,
    unit: i64,
    /// Whether each scalar stays where it is, and whether it also has no gaps.
    pub stays: bool,
    is_dense: bool,
    /// Whether `size` is only the least that it can be.
    is_open: bool,
    /// Its type, if it is a scalar or a vector.
    value: Option<gisel::Type>,
    form: Form,
}

enum Form {
    Scalar,
    /// An array, the lanes of a vector, or the columns of a matrix.
    Array(Array),
    /// Fields in the order of clang's offsets.
    Struct(Vec<Field>),
    /// A struct whose fields clang reaches at one another's offsets. A field appears once for each offset it may have.
    Misnumbered(Vec<Field>),
    Unknown(Doubt),
}

struct Array {
    element: Rc<Layout>,
    count: i64,
    /// The stride that clang uses, and HLSL's.
    from_stride: i64,
    stride: i64,
    /// Whether one index may run through the lanes of all elements, as in a matrix.
    is_flat: bool,
}

struct Field {
    /// The offset that clang uses, and HLSL's.
    from: i64,
    to: i64,
    layout: Rc<Layout>,
}

/// Why the IR does not tell where something lies.
#[derive(Clone, Copy)]
pub enum Doubt {
    /// It is a matrix of this many elements.
    Shape(u64),
    AfterMatrix,
    /// It starts at the first offset if the source has no `packoffset`, and may start at the second if it has.
    Packoffset(i64, i64),
    Misnumbered,
    Padding,
}

impl Doubt {
    /// The error for an access to the member `name`.
    pub fn error(self, name: &str) -> Error {
        const SHAPE_HELP: &str = "declare it as an array of vectors, or as a matrix of 3 by 3 or 4 by 4";
        let (problem, help) = match self {
            Doubt::Shape(count) => {
                (format!("has a matrix of {count} elements, and clang 22 does not say in how many columns"), SHAPE_HELP)
            }
            Doubt::AfterMatrix => ("is read behind a matrix whose shape clang 22 does not give".into(), SHAPE_HELP),
            Doubt::Packoffset(packed, given) => (
                format!(
                    "starts at byte {packed} by HLSL's packing rules, but clang 22 writes the same IR as for a \
                     `packoffset` of byte {given}"
                ),
                "fill the gap ahead of it with a member, or order the members so that each vector is aligned to its \
                 size",
            ),
            Doubt::Misnumbered => (
                "is read where clang 22 reaches more than one field of a struct, or none".into(),
                "clang 22 miscounts the fields that follow a gap or a vector of three: make them members of the \
                 cbuffer",
            ),
            Doubt::Padding => (
                "is read outside its elements and fields, where clang 22 has lost HLSL's layout".into(),
                "read the elements and fields one by one",
            ),
        };
        Error::unsupported(format!("`{name}` {problem}")).with_help(help)
    }
}

/// Counts the parts of one type.
struct Budget(usize);

impl Budget {
    fn new() -> Budget {
        Budget(MAX_PARTS)
    }

    fn spend(&mut self) -> Result<(), String> {
        self.0 = self.0.checked_sub(1).ok_or_else(|| format!("has a type of more than {MAX_PARTS} parts"))?;
        Ok(())
    }
}

/// `size` as a number that the arithmetic of layouts cannot overflow.
fn bounded(size: u64) -> Result<i64, String> {
    i32::try_from(size).map(i64::from).map_err(|_| "has a type that is larger than the limit of 2 GiB".into())
}

fn round_up(offset: i64, align: i64) -> i64 {
    offset + (-offset).rem_euclid(align)
}

impl Layout {
    fn scalar(size: i64) -> Layout {
        Layout {
            span: size,
            size,
            align: size,
            unit: size,
            stays: true,
            is_dense: true,
            is_open: false,
            value: None,
            form: Form::Scalar,
        }
    }

    fn value(ty: gisel::Type) -> Layout {
        let lane = Layout::scalar(ty.element().bytes().into());
        let size = lane.size;
        let whole = if ty.is_vector() { Layout::array(lane, ty.lanes().into(), size, size) } else { lane };
        Layout { value: Some(ty), ..whole }
    }

    /// Nothing pads the last element.
    fn array(element: Layout, count: i64, from_stride: i64, stride: i64) -> Layout {
        let reach = |stride: i64, last: i64| if count == 0 { 0 } else { (count - 1) * stride + last };
        Layout {
            span: reach(from_stride, element.span),
            size: reach(stride, element.size),
            align: element.align,
            unit: element.unit,
            stays: element.stays && (from_stride == stride || count < 2),
            is_dense: element.is_dense && from_stride == element.span && stride == element.span,
            is_open: element.is_open,
            value: None,
            form: Form::Array(Array { element: Rc::new(element), count, from_stride, stride, is_flat: false }),
        }
    }

    fn structure(mut fields: Vec<Field>, size: i64) -> Layout {
        fields.sort_by_key(|field| field.from);
        let layouts = || fields.iter().map(|field| &field.layout);
        let span = fields.iter().map(Field::end).max().unwrap_or(0);
        let stays = fields.iter().all(|field| field.from == field.to && field.layout.stays);
        let is_full = layouts().map(|layout| layout.span).sum::<i64>() == span;
        Layout {
            span,
            size,
            align: layouts().map(|layout| layout.align).max().unwrap_or(1),
            unit: layouts().filter(|layout| layout.span > 0).map(|layout| layout.unit).min().unwrap_or(1),
            stays,
            is_dense: stays && is_full && layouts().all(|layout| layout.is_dense),
            is_open: layouts().any(|layout| layout.is_open),
            value: None,
            form: Form::Struct(fields),
        }
    }

    /// The same bytes, at a place that is not known.
    fn doubted(self, doubt: Doubt) -> Layout {
        Layout { stays: false, is_dense: false, value: None, form: Form::Unknown(doubt), ..self }
    }

    /// Whether clang's offsets into an array of this, `stride` bytes apart, are HLSL's already, and all reach data.
    pub fn agrees_with(&self, stride: u64) -> bool {
        self.is_dense && self.span == self.size && self.size as u64 == stride
    }
}

impl Field {
    fn end(&self) -> i64 {
        self.from + self.layout.span
    }
}

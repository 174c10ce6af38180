//! Sampling, reading and writing images of any shape, and texel buffers.
//!
//! `image` and `sampler` are the addresses of resources, and a combined image is its own sampler. A position has the
//! [coordinates](gisel::shader::Image) of its image, and a texel has four lanes of 32 bits. An instruction that has a
//! second result tells there whether all the memory that it read is resident.

use gisel::dsl::{Argument, Field};
use gisel::{AtomicOp, Builder, Opcode, Operand, Ordering, Passing, SymbolId, Type, Value, enumeration, opcodes};

enumeration! {
    /// What an optional operand of an access to an image says.
    ///
    /// | Modifier | Type | Meaning |
    /// |---|---|---|
    /// | `Bias` | f32 | It is added to the level of detail that the derivatives give |
    /// | `Level` | f32 to sample, i32 to read | The level of detail |
    /// | `DeltaX`, `DeltaY` | An f32 for each axis | The gradients, in place of the derivatives |
    /// | `LeastLevel` | f32 | The least level of detail |
    /// | `Offset` | An i32 for each axis | It is added to the position, in texels |
    /// | `Compare` | f32 | The depth to compare each texel with |
    /// | `Component` | i32, a constant | The lane to gather, which is otherwise the first |
    /// | `Sample` | i32 | The sample of a multisampled image |
    Modifier { Bias, Level, DeltaX, DeltaY, LeastLevel, Offset, Compare, Component, Sample }
}

opcodes! {
    /// The opcodes of this family.
    pub static IMAGES: trait ImageOps;

    /// `image` filtered at `position`, which is one f32 with `Compare`. Without a level or gradients it takes the
    /// derivatives of `position`, so it must stay in the control flow where it is.
    G_IMAGE_SAMPLE<T: Int | Float, P: Float>(
        image: ptr, sampler: ptr, position: P, modifiers: ..(Modifier, Argument),
    ) -> (T, ..i1) { opaque, reads }

    /// One lane of each of the four texels that filtering at `position` would blend.
    G_IMAGE_GATHER<T: Int | Float, P: Float>(
        image: ptr, sampler: ptr, position: P, modifiers: ..(Modifier, Argument),
    ) -> (T, ..i1) { opaque, reads }

    /// The level of detail that sampling at `position` would use, and the same before it is clamped. `position` has no
    /// layer.
    G_IMAGE_DETAIL<P: Float>(image: ptr, sampler: ptr, position: P) -> v2f32 { opaque, reads }

    /// One texel. For an input attachment, `position` is zero and stands for the fragment's own.
    G_IMAGE_READ<T: Int | Float, P: Int>(image: ptr, position: P, modifiers: ..(Modifier, Argument)) -> (T, ..i1) {
        opaque, reads,
    }

    /// Writes one texel.
    G_IMAGE_WRITE<T: Int | Float, P: Int>(image: ptr, position: P, texel: T, modifiers: ..(Modifier, Argument)) {
        opaque, writes,
    }

    /// Combines a texel of one lane with `value` atomically, and gives the old one.
    G_IMAGE_UPDATE<P: Int>(image: ptr, position: P, sample: i32, op: AtomicOp, value: i32, ordering: Ordering) -> i32 {
        opaque, reads, writes,
    }

    /// Writes `new` atomically if such a texel holds `expected`, and gives the old one.
    G_IMAGE_EXCHANGE<P: Int>(image: ptr, position: P, sample: i32, expected: i32, new: i32, ordering: Ordering) -> i32 {
        opaque, reads, writes,
    }

    /// The [sizes](gisel::shader::Image::sizes) of a level. An image that has no levels ignores `level`.
    G_IMAGE_SIZE<T: Int>(image: ptr, level: i32) -> T { opaque }

    /// How many levels an image has.
    G_IMAGE_LEVELS(image: ptr) -> i32 { opaque }

    /// How many samples each texel has.
    G_IMAGE_SAMPLES(image: ptr) -> i32 { opaque }

    /// Resource `which` of `variable`. After pointer recovery, each image and each sampler is one of these.
    G_DESCRIPTOR(variable: SymbolId, which: i32) -> ptr { opaque }
}

/// The optional operands of an access to an image.
pub type Modifiers<'a> = &'a [(Modifier, Value)];

/// Builder methods for the opcodes that take modifiers.
pub trait ModifiedOps<'f>: AsMut<Builder<'f>> {
    /// Builds [`G_IMAGE_SAMPLE`] with a result of type `ty`.
    fn image_sample(&mut self, ty: Type, image: Value, sampler: Value, position: Value, modifiers: Modifiers) -> Value {
        self.image_access(G_IMAGE_SAMPLE, &[ty], &[image, sampler, position], modifiers)[0]
    }

    /// Builds [`G_IMAGE_GATHER`].
    fn image_gather(&mut self, ty: Type, image: Value, sampler: Value, position: Value, modifiers: Modifiers) -> Value {
        self.image_access(G_IMAGE_GATHER, &[ty], &[image, sampler, position], modifiers)[0]
    }

    /// Builds [`G_IMAGE_READ`].
    fn image_read(&mut self, ty: Type, image: Value, position: Value, modifiers: Modifiers) -> Value {
        self.image_access(G_IMAGE_READ, &[ty], &[image, position], modifiers)[0]
    }

    /// Builds [`G_IMAGE_WRITE`].
    fn image_write(&mut self, image: Value, position: Value, texel: Value, modifiers: Modifiers) {
        self.image_access(G_IMAGE_WRITE, &[], &[image, position, texel], modifiers);
    }

    /// Builds any of them, with results of the given types.
    fn image_access(&mut self, opcode: Opcode, results: &[Type], values: &[Value], modifiers: Modifiers) -> Vec<Value> {
        let pair =
            |&(name, value): &(Modifier, Value)| [Modifier::operand(name), Operand::Argument(value, Passing::PLAIN)];
        let operands = values.iter().map(|&value| value.into()).chain(modifiers.iter().flat_map(pair));
        self.as_mut().build_many(opcode, results, &operands.collect::<Vec<_>>())
    }
}

impl<'f> ModifiedOps<'f> for Builder<'f> {}

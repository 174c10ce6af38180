//! The sink that dynasm writes one instruction into. It is a number, so that the fixed bytes fold into a constant.

/// The instruction that dynasm makes of these tokens.
#[doc(hidden)]
#[macro_export]
macro_rules! draft {
    ($($instruction:tt)*) => {{
        let mut draft = $crate::Draft::default();
        #[allow(clippy::useless_conversion, clippy::unnecessary_cast)]
        {
            $crate::dynasm!(draft; .arch x64; $($instruction)*);
        }
        draft
    }};
}
pub(crate) use draft;

#[doc(hidden)]
#[derive(Clone, Copy, Default)]
pub struct Draft {
    /// The first byte is the lowest.
    pub(super) bytes: u128,
    pub(super) length: u8,
    /// Where the first 32-bit field starts. If there is a memory operand, that is its displacement.
    pub(super) displacement: u8,
}

/// What dynasm calls.
impl Draft {
    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.extend(&[byte]);
    }

    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8]) {
        let mut all = [0; 16];
        all[..bytes.len()].copy_from_slice(bytes);
        self.bytes |= u128::from_le_bytes(all) << (8 * self.length);
        self.length += bytes.len() as u8;
    }

    #[inline(always)]
    pub fn push_i8(&mut self, number: i8) {
        self.push(number as u8);
    }

    #[inline(always)]
    pub fn push_i16(&mut self, number: i16) {
        self.extend(&number.to_le_bytes());
    }

    #[inline(always)]
    pub fn push_i32(&mut self, number: i32) {
        if self.displacement == 0 {
            self.displacement = self.length;
        }
        self.extend(&number.to_le_bytes());
    }

    #[inline(always)]
    pub fn push_i64(&mut self, number: i64) {
        self.extend(&number.to_le_bytes());
    }
}

impl Draft {
    /// The bytes as dynasm has written them.
    pub(crate) fn bytes(self) -> impl Iterator<Item = u8> {
        self.bytes.to_le_bytes().into_iter().take(self.length.into())
    }
}

//! The unsigned numbers that terms are evaluated on: machine words where they suffice, and `BigUint` otherwise.

use gisel::BigUint;

/// Sums, products and left shifts may wrap at any width that holds their term.
pub trait Word: Clone + Ord + From<bool> {
    fn from_big(number: &BigUint) -> Self;
    fn to_big(&self) -> BigUint;
    /// The low 64 bits, and the number that has them.
    fn low(&self) -> u64;
    fn of(number: u64) -> Self;
    fn add(&self, other: &Self) -> Self;
    fn mul(&self, other: &Self) -> Self;
    fn div(&self, other: &Self) -> Self;
    fn rem(&self, other: &Self) -> Self;
    fn and(&self, other: &Self) -> Self;
    fn or(&self, other: &Self) -> Self;
    fn xor(&self, other: &Self) -> Self;
    fn shl(&self, count: u32) -> Self;
    fn shr(&self, count: u32) -> Self;
}

macro_rules! methods {
    ($($name:ident($x:ident $(, $y:ident: $other:ty)?) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(&self $(, $y: $other)?) -> $result {
            let $x = self;
            $body
        }
    )*};
}

macro_rules! word {
    ($ty:ty, from_big = $from_big:expr; $($own:tt)*) => {
        impl Word for $ty {
            fn from_big(number: &BigUint) -> Self {
                $from_big(number)
            }

            #[inline(always)]
            fn of(number: u64) -> Self {
                number.into()
            }

            methods! {
                div(x, y: &Self) -> Self = x / y;
                rem(x, y: &Self) -> Self = x % y;
                and(x, y: &Self) -> Self = x & y;
                or(x, y: &Self) -> Self = x | y;
                xor(x, y: &Self) -> Self = x ^ y;
                shl(x, count: u32) -> Self = x << count;
                shr(x, count: u32) -> Self = x >> count;
                $($own)*
            }
        }
    };
}

macro_rules! machine_words {
    ($($ty:ty),*) => {$(
        word! {
            $ty, from_big = |number| <$ty>::try_from(number).expect("the term fits its word");
            to_big(x) -> BigUint = (*x).into();
            low(x) -> u64 = *x as u64;
            add(x, y: &Self) -> Self = x.wrapping_add(*y);
            mul(x, y: &Self) -> Self = x.wrapping_mul(*y);
        }
    )*};
}

machine_words!(u64, u128);

word! {
    BigUint, from_big = BigUint::clone;
    to_big(x) -> BigUint = x.clone();
    low(x) -> u64 = x.iter_u64_digits().next().unwrap_or(0);
    add(x, y: &Self) -> Self = x + y;
    mul(x, y: &Self) -> Self = x * y;
}

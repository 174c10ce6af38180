//! The CPUs on which the rows and the rules are checked.

pub const NEHALEM: &str = "+sse4.2,+popcnt,+cx16";
pub const HASWELL: &str = "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt,+cx16,+aes,+pclmul,+sha,+rdrnd,+rdseed";
pub const ICE_LAKE: &str = "+avx512vl,+avx512dq,+avx512cd,+avx512vbmi,+avx512vbmi2,+avx512bitalg,+avx512vnni,\
                            +avx512ifma,+avx512vpopcntdq,+gfni,+vaes,+vpclmulqdq,+bmi,+bmi2,+lzcnt,+popcnt,+cx16";

/// Whether this CPU has all of [`ICE_LAKE`].
pub fn has_ice_lake() -> bool {
    macro_rules! has {
        ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    has!("avx512vl", "avx512dq", "avx512cd", "avx512vbmi", "avx512vbmi2", "avx512bitalg", "avx512vnni")
        && has!("avx512ifma", "avx512vpopcntdq", "gfni", "vaes", "vpclmulqdq")
}

//! LLVM's own options, which `-mllvm` and `-C llvm-args` pass on.
//!
//! One for the optimizer has had its effect by the time gisel gets the IR, and one for the code generator would be lost.
//! Nothing in an option tells which it is, so only those on these lists are accepted.

use super::words::{is_among, strip_prefix};
use gisel::{Error, Result};
use std::ffi::OsStr;

/// The families that belong to the optimizer, and to instrumentation that is done in the IR.
const OPTIMIZER: &str = "inline* unroll-* vectorize-* force-vector-* slp-* polly* import-* enable-matrix \
    asan-* msan-* tsan-* dfsan-* memprof-* sanitizer-* instrprof-* pgo-* profile-correlate=* debug-info-correlate \
    sample-profile-* vp-* enable-value-profiling* enable-name-compression* runtime-counter-relocation* \
    treat-scalable-fixed-error-as-warning";

/// Those for the code generator that concern only speed, size, or the form of debug information.
const HARMLESS: &str = "global-isel* fast-isel* enable-machine-outliner* x86-align-branch* x86-pad-max-prefix-size=* \
    x86-branches-within-32B-boundaries x86-asm-syntax=* generate-arange-section generate-type-units";

pub fn check(option: &OsStr) -> Result<()> {
    let name = strip_prefix(option, "--").or_else(|| strip_prefix(option, "-")).unwrap_or(option);
    if is_among(name, OPTIMIZER) || is_among(name, HARMLESS) {
        return Ok(());
    }
    let error = Error::unsupported(format!("LLVM's option `{}` is not supported", option.display()));
    Err(error.with_help("it may be meant for LLVM's code generator, which does not run"))
}

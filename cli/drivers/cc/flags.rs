//! The flags of `clang -cc1` that reach LLVM's back end outside the IR, as options of its target and of its assembler.
//!
//! Every other flag has had its effect by the time the IR is written, and the reader accounts for what it left there.

use super::job::Flag;
use crate::drivers::backend::Settings;
use crate::drivers::llvm_options;
use crate::drivers::words::is_among;
use gisel::{Error, Result};

enum Effect {
    Honoured(fn(&mut Settings)),
    /// The object is right without it. `docs/drivers.md` gives the reasons.
    Harmless,
    /// The text names what it asks for.
    Refused(&'static str),
}

use Effect::*;

/// The first row that has a flag counts.
const ROWS: &[(&str, Effect)] = &[
    ("-O0", Honoured(|settings| settings.optimize = false)),
    ("-O*", Honoured(|settings| settings.optimize = true)),
    ("-disable-llvm-passes -disable-llvm-optzns", Honoured(|settings| settings.is_raw = true)),
    ("-S", Honoured(|settings| settings.is_listing = true)),
    ("-ffunction-sections", Honoured(|settings| settings.sections.function_sections = true)),
    ("-fdata-sections", Honoured(|settings| settings.sections.data_sections = true)),
    ("-fveclib=libmvec", Honoured(|settings| settings.has_libmvec = true)),
    ("-fveclib=*", Honoured(|settings| settings.has_libmvec = false)),
    ("-target-cpu -tune-cpu -target-feature -mfloat-abi", Harmless),
    ("-mrelocation-model -enable-tlsdesc -mtls-size=* -mthread-model", Harmless),
    ("-ffp-contract=* -menable-no-infs -menable-no-nans -mlimit-float-precision", Harmless),
    ("-falign-loops=* -fsplit-machine-functions -fpartition-static-data-sections -mrelax-all -msse2avx", Harmless),
    ("-faddrsig --crel -fno-unique-section-names -fseparate-named-sections -fbinutils-version=*", Harmless),
    ("-compress-debug-sections* -debugger-tuning=* -gstrict-dwarf -gcall-site-info -fforce-dwarf-frame", Harmless),
    ("-mnoexecstack -exception-model=dwarf -fbasic-block-sections=none -femit-dwarf-unwind=*", Harmless),
    ("-fno-verbose-asm -msave-temp-labels -massembler-fatal-warnings -massembler-no-warn", Harmless),
    ("-femulated-tls", Refused("emulated thread-local storage (`-femulated-tls`)")),
    ("-fno-use-init-array", Refused("a list of constructors in `.ctors` (`-fno-use-init-array`)")),
    ("-fno-zero-initialized-in-bss", Refused("keeping zeros out of `.bss` (`-fno-zero-initialized-in-bss`)")),
    ("-exception-model*", Refused("a model of exceptions other than DWARF's (`-fsjlj-exceptions` or its like)")),
    ("-stack-usage-file", Refused("a report of the sizes of frames (`-fstack-usage`)")),
    ("-fstack-size-section", Refused("a table of the sizes of frames (`-fstack-size-section`)")),
    ("-fbasic-block-sections=*", Refused("a section for each block (`-fbasic-block-sections`)")),
    ("-fbasic-block-address-map", Refused("a table of blocks (`-fbasic-block-address-map`)")),
    ("-fexperimental-call-graph-section", Refused("a table of calls (`-fexperimental-call-graph-section`)")),
    ("-split-dwarf-file -split-dwarf-output", Refused("debug information in a file of its own (`-gsplit-dwarf`)")),
    ("-dwarf-ext-refs", Refused("debug information that refers to modules (`-gmodules`)")),
    ("--gsframe", Refused("a table of frames in `.sframe` (`-Wa,--gsframe`)")),
    ("-mrelax-relocations=no", Refused("doing without relaxable relocations (`-Wa,-mrelax-relocations=no`)")),
    ("-fjmc", Refused("the instrumentation of Just My Code (`-fjmc`)")),
    ("-fms-hotpatch", Refused("an entry that Windows can patch (`-fms-hotpatch`)")),
    ("-working-directory*", Refused("another working directory (`-working-directory`)")),
];

pub fn settings<'a>(flags: impl Iterator<Item = Flag<'a>>) -> Result<Settings> {
    let mut settings = Settings::default();
    for Flag { name, value, .. } in flags {
        if let Some(option) = value.filter(|_| name == "-mllvm") {
            llvm_options::check(option)?;
            settings.is_intel |= option == "-x86-asm-syntax=intel";
        }
        match ROWS.iter().find(|row| is_among(name, row.0)).map(|row| &row.1) {
            Some(Honoured(apply)) => apply(&mut settings),
            Some(Refused(what)) => return Err(refusal(what)),
            Some(Harmless) | None => {}
        }
    }
    if settings.is_intel && settings.is_listing {
        return Err(refusal("a listing in Intel's syntax (`-masm=intel`)"));
    }
    Ok(settings)
}

fn refusal(what: &str) -> Error {
    Error::unsupported(format!("{what} is not supported"))
        .with_help("leave the option out, or compile this file with clang")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_every_flag() {
        let manual = include_str!("../../../docs/drivers.md");
        let flags = super::ROWS.iter().flat_map(|row| row.0.split(' ')).map(|flag| flag.trim_end_matches(['*', '=']));
        let missing: Vec<&str> = flags.filter(|flag| !manual.contains(&format!("`{flag}"))).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}

//! The table as a page of the manual.

use super::*;
use std::fmt::Write;

const INTRODUCTION: &str = "\
# What the LLVM reader honours and refuses

This page is generated from the table that the reader works from. It covers what LLVM 15 to 22 can ask of x86-64 code
and of an ELF object. Each name is one of three things:

- **Honoured.** The output does what it asks.
- **Harmless.** The output is right without it, for the reason that is given.
- **Refused.** It is an error that names the place. A request for hardening or instrumentation is never dropped.

A native target that cannot do what the reader has honoured refuses the function. [limits.md](limits.md) lists the types
and the instructions that are refused.
";

fn section(page: &mut String, title: &str, others: &str, rows: impl Iterator<Item = (Vec<&'static str>, Treatment)>) {
    write!(page, "\n## {title}\n\n{others}\n\n| Names | Treatment | |\n|---|---|---|\n")
        .expect("a string takes any text");
    for (names, treatment) in rows {
        let (verdict, note) = match treatment {
            Treatment::Honoured(how) => ("Honoured", how.into()),
            Treatment::Harmless(why) => ("Harmless", why.into()),
            Treatment::Refused(what) => ("Refused", format!("It asks for {what}.")),
        };
        writeln!(page, "| `{}` | {verdict} | {note} |", names.join("`, `")).expect("a string takes any text");
    }
}

impl<E> Part<E> {
    fn write(&self, page: &mut String) {
        section(page, self.title, self.others, self.rows.iter().map(|row| (row.names().collect(), row.treatment)));
    }
}

/// The text of `docs/llvm.md`. `features` are those of the target, with spaces between the names of one row.
pub fn reference(features: impl Iterator<Item = (&'static str, Treatment)>) -> String {
    let mut page = INTRODUCTION.to_owned();
    KEYWORDS.write(&mut page);
    STRINGS.write(&mut page);
    PARAMETERS.write(&mut page);
    CONVENTIONS.write(&mut page);
    PROPERTIES.write(&mut page);
    BUNDLES.write(&mut page);
    let features = features.map(|(names, treatment)| (names.split_ascii_whitespace().collect(), treatment));
    section(&mut page, "Features of x86-64", "Any other feature is an error.", features);
    FLAGS.write(&mut page);
    KINDS.write(&mut page);
    NAMED.write(&mut page);
    SPECIAL.write(&mut page);
    page
}

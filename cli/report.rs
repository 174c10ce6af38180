//! What the command says on standard error.

use crate::input::Input;
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use gisel::Timings;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

/// The most bytes of a line that are shown on either side of an error.
const CONTEXT: usize = 400;

const ERROR_STATUS: u8 = 1;
const USAGE_STATUS: u8 = 2;

pub enum Failure {
    Input(gisel::Error),
    System(String),
    Usage(String),
}

impl From<gisel::Error> for Failure {
    fn from(error: gisel::Error) -> Failure {
        Failure::Input(error)
    }
}

impl Failure {
    pub fn file(verb: &str, path: &Path, error: &std::io::Error) -> Failure {
        Failure::System(format!("cannot {verb} {}: {error}", path.display()))
    }

    pub fn report(&self, input: Option<&Input>) -> ExitCode {
        let group = match self {
            Failure::Input(error) => describe(error, input),
            Failure::System(message) | Failure::Usage(message) => {
                Group::with_title(Level::ERROR.primary_title(message))
            }
        };
        let renderer = if std::io::stderr().is_terminal() { Renderer::styled() } else { Renderer::plain() };
        writeln!(std::io::stderr(), "{}", renderer.render(&[group])).ok();
        ExitCode::from(if matches!(self, Failure::Usage(_)) { USAGE_STATUS } else { ERROR_STATUS })
    }
}

fn describe<'a>(error: &'a gisel::Error, input: Option<&'a Input>) -> Group<'a> {
    let mut group = Group::with_title(Level::ERROR.primary_title(error.message()));
    if let Some(input @ Input { path, text, .. }) = input {
        let path = path.to_string_lossy();
        group = match error.location().offset().filter(|&offset| offset <= text.len()) {
            None => group.element(Origin::path(path)),
            Some(_) if input.is_spirv() => {
                let place = gisel_spirv_reader::describe(text, error.location()).unwrap_or_default();
                group.element(Origin::path(format!("{path}, {place}")))
            }
            Some(offset) if input.is_bitcode() => group.element(Origin::path(format!("{path}, byte {offset}"))),
            Some(offset) => {
                let starts = gisel::text::line_starts(text).take_while(|&start| start <= offset);
                let (line, start) = (1..).zip(starts).last().unwrap_or((1, 0));
                let before = String::from_utf8_lossy(&text[start..offset]);
                let before = before.trim_start_matches('\u{feff}');
                let after = &text[offset..gisel::text::line_end(text, offset).min(offset + CONTEXT)];
                let after = String::from_utf8_lossy(after);
                if before.len() > CONTEXT {
                    group.element(Origin::path(path).line(line).char_column(before.chars().count() + 1))
                } else {
                    let token = before.len()..before.len() + after.find([' ', ',', '(']).unwrap_or(after.len());
                    let snippet = Snippet::source(format!("{before}{after} ")).line_start(line).path(path);
                    group.element(snippet.annotation(AnnotationKind::Primary.span(token)))
                }
            }
        };
    }
    let function = error.function().map(|name| Level::NOTE.message(format!("in function `{}`", name.escape_debug())));
    group.elements(function).elements(error.help().map(|help| Level::HELP.message(help)))
}

pub fn timings(opening: Duration, timings: &Timings, last: (&str, Duration), wall: Duration) {
    let mut table = format!("{:<10}{:>10}{:>16}\n", "stage", "ms", "M inst/s");
    let stages = timings.steps().map(|(name, time)| (name as &str, time)).filter(|(_, time)| !time.is_zero());
    for (name, time) in [("open", opening)].into_iter().chain(stages).chain([last, ("wall", wall)]) {
        let milliseconds = time.as_secs_f64() * 1e3;
        let millions_per_second = timings.instructions() as f64 / time.as_secs_f64() / 1e6;
        table += &format!("{name:<10}{milliseconds:>10.2}{millions_per_second:>16.1}\n");
    }
    writeln!(std::io::stderr(), "{table}{} instructions; stages are summed over threads", timings.instructions()).ok();
}

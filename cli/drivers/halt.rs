//! Why a driver stops. Its errors have the form of clang's, which editors and build systems recognize.

use crate::report::Failure;
use gisel::Error;
use std::io::Write;
use std::path::{Path, PathBuf};

const ERROR_STATUS: u8 = 1;
const BOLD: &str = "\x1b[1m";
const RED: &str = "\x1b[31m";
const CYAN: &str = "\x1b[36m";
const PLAIN: &str = "\x1b[0m";

pub enum Halt {
    /// All has been said, and this is the status to exit with.
    Status(u8),
    Error {
        error: Error,
        place: Option<PathBuf>,
        is_coloured: bool,
    },
}

pub type Outcome<T = ()> = Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Halt {
        Halt::Error { error, place: None, is_coloured: false }
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Halt {
        match failure {
            Failure::Input(error) => error.into(),
            Failure::System(message) | Failure::Usage(message) => Error::invalid(message).into(),
        }
    }
}

impl Halt {
    pub fn file(verb: &str, path: impl AsRef<Path>, error: &std::io::Error) -> Halt {
        Failure::file(verb, path.as_ref(), error).into()
    }

    /// Names the file that the error is about.
    pub fn about(mut self, path: impl AsRef<Path>) -> Halt {
        if let Halt::Error { place, .. } = &mut self {
            place.get_or_insert_with(|| path.as_ref().into());
        }
        self
    }

    pub fn coloured(mut self, is_wanted: bool) -> Halt {
        if let Halt::Error { is_coloured, .. } = &mut self {
            *is_coloured = is_wanted;
        }
        self
    }

    /// Prints the error, and gives the status to exit with.
    pub fn report(self) -> u8 {
        let (error, place, is_coloured) = match self {
            Halt::Status(status) => return status,
            Halt::Error { error, place, is_coloured } => (error, place, is_coloured),
        };
        let start = place.as_deref().unwrap_or(Path::new("gisel")).display();
        let line = |level: &str, colour: &str, message: &str| match is_coloured {
            true => format!("{BOLD}{start}: {colour}{level}:{PLAIN} {message}\n"),
            false => format!("{start}: {level}: {message}\n"),
        };
        let author = if place.is_some() { " [gisel]" } else { "" };
        let mut text = line("error", RED, &format!("{}{author}", error.message()));
        if let Some(name) = error.function() {
            text += &line("note", CYAN, &format!("in function `{}`", name.escape_debug()));
        }
        if let Some(help) = error.help() {
            text += &line("note", CYAN, help);
        }
        std::io::stderr().write_all(text.as_bytes()).ok();
        ERROR_STATUS
    }
}

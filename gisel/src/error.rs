//! The one error type of the framework and its targets.

use std::fmt;

/// The result of anything that reads, checks or compiles a program.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A byte offset in the text that a program was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location(u32);

impl Location {
    /// The location of something that did not come from text.
    pub const UNKNOWN: Location = Location(u32::MAX);
    /// The size in bytes of the largest text that can be read.
    pub const MAX_TEXT: usize = u32::MAX as usize - 1;

    /// The location `offset` bytes into the text.
    #[inline]
    pub fn at(offset: usize) -> Location {
        Location(offset as u32)
    }

    /// The offset in bytes, if it is known.
    pub fn offset(self) -> Option<usize> {
        (self != Location::UNKNOWN).then_some(self.0 as usize)
    }
}

impl Default for Location {
    fn default() -> Location {
        Location::UNKNOWN
    }
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is not a valid program.
    Invalid,
    /// The input is valid, but the target has no way to compile it or it is past a limit.
    Unsupported,
    /// A symbol could not be resolved, or the code could not be placed in memory.
    Link,
    /// The interpreter met undefined behaviour or a trap.
    Execution,
}

/// A failure with its cause, its place and, where there is one, a way out.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    location: Location,
    function: Option<String>,
}

impl Error {
    /// An error with no place yet.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        let location = Location::UNKNOWN;
        Error(Box::new(Details { kind, message: message.into(), help: None, location, function: None }))
    }

    /// An error of kind [`ErrorKind::Invalid`].
    #[cold]
    pub fn invalid(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, message)
    }

    /// An error of kind [`ErrorKind::Unsupported`].
    #[cold]
    pub fn unsupported(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Unsupported, message)
    }

    /// Gives the error a place, unless it has a more exact one already.
    pub fn at(mut self, location: Location) -> Error {
        if self.0.location == Location::UNKNOWN {
            self.0.location = location;
        }
        self
    }

    /// Gives the error the place that `map` makes of its own.
    pub(crate) fn relocated(mut self, map: impl FnOnce(Location) -> Location) -> Error {
        self.0.location = map(self.0.location);
        self
    }

    /// Adds the way out.
    pub fn with_help(mut self, help: impl Into<String>) -> Error {
        self.0.help = Some(help.into());
        self
    }

    /// Names the function that was being compiled.
    pub fn in_function(mut self, name: &[u8]) -> Error {
        self.0.function = Some(String::from_utf8_lossy(name).into_owned());
        self
    }

    /// Whose fault this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The way out.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The place in the input text.
    pub fn location(&self) -> Location {
        self.0.location
    }

    /// The function that was being compiled.
    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())?;
        self.function().map_or(Ok(()), |name| write!(f, " (in function `{name}`)"))?;
        self.help().map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

impl std::error::Error for Error {}

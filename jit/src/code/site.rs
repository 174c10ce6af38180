//! What the user may ask of an address.

use super::map::{self, Unit};
use super::table::Row;
use gisel::TrapCode;
use gisel::native::Root;
use std::fmt;
use std::sync::Arc;

/// One address in a function of any JIT in this process.
///
/// Finding, reading and dropping a site take no lock and allocate nothing, so they are safe in a signal handler, on any
/// thread and whatever other threads add or free meanwhile. A site stays readable after its code has been freed.
#[derive(Clone)]
pub struct Site {
    unit: Arc<Unit>,
    offset: u32,
}

/// A place in the source of a function that has [positions](gisel::Builder::set_position).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourcePosition<'a> {
    /// The name of the file.
    pub file: &'a [u8],
    /// The directory that a relative name starts from.
    pub directory: &'a [u8],
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if it is not known.
    pub column: u32,
}

impl Site {
    /// The site of the instruction at `address`, such as the one that has raised a signal.
    pub fn at(address: usize) -> Option<Site> {
        let unit = map::find(address)?;
        let offset = (address - unit.start) as u32;
        unit.table.row(offset)?;
        Some(Site { unit, offset })
    }

    /// The site of the call that returns to `address`.
    pub fn of_return_address(address: usize) -> Option<Site> {
        Site::at(address.checked_sub(1)?)
    }

    fn row(&self) -> Row<'_> {
        self.unit.table.row(self.offset).unwrap_or_default()
    }

    /// The address itself.
    pub fn address(&self) -> usize {
        self.unit.start + self.offset as usize
    }

    /// The name of the function's symbol.
    pub fn function(&self) -> &[u8] {
        self.row().function
    }

    /// How far into the function's code it is.
    pub fn offset(&self) -> usize {
        (self.offset - self.row().start) as usize
    }

    /// Its position in the source, if it has one.
    pub fn position(&self) -> Option<SourcePosition<'_>> {
        self.row().position.map(|(file, directory, line, column)| SourcePosition { file, directory, line, column })
    }

    /// The code of a trap or a fault here.
    pub fn trap_code(&self) -> Option<TrapCode> {
        self.row().trap
    }

    /// For a call, the slots of the frame that hold the references which outlive it.
    pub fn stack_map(&self) -> impl Iterator<Item = Root> {
        self.row().roots()
    }
}

impl fmt::Display for Site {
    /// Shows it as in `main at hello.toy:3:7`, or without a position as in `main+0x1c`.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(self.function()))?;
        let Some(SourcePosition { file, line, column, .. }) = self.position() else {
            return write!(f, "+{:#x}", self.offset());
        };
        write!(f, " at {}:{line}", String::from_utf8_lossy(file))?;
        if column == 0 { Ok(()) } else { write!(f, ":{column}") }
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

//! Writing the output whole or not at all.

use crate::report::Failure;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

pub fn print(text: &str) -> Result<(), Failure> {
    write(Path::new("-"), text.as_bytes())
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    replace(path, bytes).map_err(|error| Failure::file("write", path, &error))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    let result = if path == Path::new("-") {
        io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
    } else if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe has no contents to keep, and must not be replaced.
        File::options().write(true).open(path).and_then(|mut file| file.write_all(bytes))
    } else {
        // A symbolic link keeps pointing at its file.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let create = |name: &Path| File::options().write(true).create_new(true).open(name);
        let mut file =
            tempfile::Builder::new().prefix(".gisel").make_in(path.parent().unwrap_or(Path::new(".")), create)?;
        existing.map_or(Ok(()), |existing| file.as_file().set_permissions(existing.permissions()))?;
        file.as_file_mut().write_all(bytes)?;
        file.persist(&path).map(drop).map_err(|error| error.error)
    };
    result.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

//! Writing the output. A file is replaced whole or not at all, and whatever is already open is written where it stands.

use crate::input::Input;
use crate::report::Failure;
use crate::system::{self, STDOUT, duplicate};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// The most symbolic links that are followed, as in Linux.
const MAX_LINKS: usize = 40;

/// What the name of the output stands for.
enum Destination {
    /// A descriptor of this process, as `/dev/stdout` names one. Its position and its mode count.
    Descriptor(i32),
    /// A device, a pipe, or a file that another process has open. It must not be replaced.
    Stream(PathBuf),
    /// A regular file, or a name that is free, after all symbolic links.
    File(PathBuf, Option<Permissions>),
}

pub fn print(text: &str) -> Result<(), Failure> {
    write(Path::new("-"), text.as_bytes())
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    let written = Destination::of(path).and_then(|destination| match destination {
        Destination::Descriptor(number) => send(duplicate(number)?, bytes),
        Destination::Stream(path) => send(File::options().append(true).open(path)?, bytes),
        Destination::File(path, permissions) => replace(&path, permissions, bytes),
    });
    match written {
        // A reader such as `head` has taken all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe && is_stdout(path) => Ok(()),
        _ => written.map_err(|error| Failure::file("write", path, &error)),
    }
}

/// Refuses an output that is the file `input` under any name, and two outputs that are one file.
pub fn check_distinct(paths: &[&PathBuf], input: &Input) -> Result<(), Failure> {
    let name = |path: &Path| match Destination::of(path) {
        Ok(Destination::File(path, _)) => Some(fs::canonicalize(folder_of(&path)).ok()?.join(path.file_name()?)),
        _ => None,
    };
    for (at, path) in paths.iter().enumerate() {
        let output = path.display();
        let existing =
            if is_stdout(path) { duplicate(STDOUT).and_then(|file| file.metadata()) } else { fs::metadata(path) };
        if existing.is_ok_and(|existing| input.is_file(&existing)) {
            let input = input.path.display();
            return Err(Failure::System(format!("cannot write {output}: it is the same file as the input, {input}")));
        } else if paths[..at].iter().any(|other| name(other).is_some_and(|other| Some(other) == name(path))) {
            return Err(Failure::Usage(format!("two outputs are the same file, {output}")));
        }
    }
    Ok(())
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Destination {
    fn of(path: &Path) -> io::Result<Destination> {
        if is_stdout(path) {
            return Ok(Destination::Descriptor(STDOUT));
        }
        let mut path = path.to_owned();
        for _ in 0..=MAX_LINKS {
            let metadata = match fs::symlink_metadata(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Destination::File(path, None)),
                found => found?,
            };
            if metadata.is_file() {
                return Ok(Destination::File(path, Some(metadata.permissions())));
            } else if !metadata.is_symlink() {
                return Ok(Destination::Stream(path));
            }
            // The links in /proc/PID/fd lead to open files, whatever names they show.
            let folder = fs::canonicalize(folder_of(&path))?;
            if folder.starts_with("/proc") && folder.ends_with("fd") {
                let number = path.file_name().and_then(|name| name.to_str()?.parse().ok());
                let is_own = folder.starts_with(fs::canonicalize("/proc/self")?);
                return Ok(number.filter(|_| is_own).map_or(Destination::Stream(path), Destination::Descriptor));
            }
            path = folder.join(fs::read_link(&path)?);
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }
}

/// Writes all of `bytes`, and waits for a reader if whoever opened `file` has made it non-blocking.
fn send(mut file: File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(count) => bytes = &bytes[count..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                system::wait_until_writable(&file);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Writes a new file beside `path` and renames it. Signals wait until that is done or undone.
fn replace(path: &Path, permissions: Option<Permissions>, bytes: &[u8]) -> io::Result<()> {
    let through_temporary = || {
        let mut file =
            tempfile::Builder::new().prefix(".gisel").make_in(folder_of(path), |name| File::create_new(name))?;
        if let Some(permissions) = &permissions {
            file.as_file().set_permissions(permissions.clone())?;
        }
        file.as_file_mut().write_all(bytes)?;
        file.persist(path).map_err(|error| error.error)?;
        Ok(())
    };
    // A file may be writable where its name cannot be replaced: in a read-only folder, or as a mount point.
    let is_fixed = |error: &io::Error| {
        matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ResourceBusy | ErrorKind::ReadOnlyFilesystem)
    };
    system::deferred(|| match through_temporary() {
        Err(error) if permissions.is_some() && is_fixed(&error) => fs::write(path, bytes),
        outcome => outcome,
    })
}

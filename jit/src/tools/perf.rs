//! perf's map file, which has a line with the address, the size and the name of each function.

use crate::failure;
use gisel::Result;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;

/// Appends `functions` to the map of this process. Each name gets `suffix`.
pub fn append<'a>(functions: impl Iterator<Item = (&'a [u8], Range<usize>)>, suffix: &str) -> Result<()> {
    let mut lines = Vec::new();
    for (name, code) in functions {
        lines.extend(format!("{:x} {:x} ", code.start, code.len()).bytes());
        // The format has no escapes, and a name must not start a line of its own.
        lines.extend(name.iter().map(|&byte| if byte.is_ascii_control() { b'?' } else { byte }));
        lines.extend(suffix.bytes());
        lines.push(b'\n');
    }
    // perf looks only there. Others can write to that folder, so a link is not followed.
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let file = File::options().create(true).append(true).custom_flags(libc::O_NOFOLLOW).open(&path);
    file.and_then(|mut file| file.write_all(&lines)).map_err(|error| failure(format!("cannot write {path}: {error}")))
}

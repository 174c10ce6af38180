//! Windows has no signals to defer, and lets nobody truncate or replace a file that is mapped.

use super::{STDIN, STDOUT};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::windows::io::AsHandle;

pub fn deferred<R>(work: impl FnOnce() -> R) -> R {
    work()
}

pub fn watch(_: Vec<(Range<usize>, String)>) {}

pub fn duplicate(number: i32) -> io::Result<File> {
    match number {
        STDIN => io::stdin().as_handle().try_clone_to_owned().map(File::from),
        STDOUT => io::stdout().as_handle().try_clone_to_owned().map(File::from),
        _ => Err(ErrorKind::Unsupported.into()),
    }
}

pub fn is_same_file(_: &Metadata, _: &Metadata) -> bool {
    false
}

pub fn wait_until_writable(_: &File) {
    std::thread::yield_now();
}

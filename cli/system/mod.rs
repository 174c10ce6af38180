//! What the command needs of the operating system beyond the standard library.

#![allow(unsafe_code)]

#[cfg(unix)]
mod files;
#[cfg(unix)]
mod interruptions;
#[cfg(unix)]
mod signals;
#[cfg(windows)]
mod windows;

#[cfg(windows)]
pub use windows::*;
#[cfg(unix)]
pub use {files::*, interruptions::*, signals::*};

pub const STDIN: i32 = 0;
pub const STDOUT: i32 = 1;

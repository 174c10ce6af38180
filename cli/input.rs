//! The input file, and which language it is in.

use gisel::text::Scanner;
use gisel::{Error, Location, Result};
use std::io::Read;
use std::path::{Path, PathBuf};

pub struct Input {
    pub path: PathBuf,
    pub text: Vec<u8>,
}

impl Input {
    pub fn open(path: &Path) -> std::io::Result<Input> {
        if path != Path::new("-") {
            return Ok(Input { path: path.into(), text: std::fs::read(path)? });
        }
        let mut text = Vec::new();
        std::io::stdin().read_to_end(&mut text)?;
        Ok(Input { path: "<stdin>".into(), text })
    }

    /// The extension decides. Without a known one, gMIR is told by its first word.
    pub fn is_gmir(&self) -> Result<bool> {
        let refuse =
            |what: &str, help: &str| Err(Error::unsupported(format!("this is {what}, not IR text")).with_help(help));
        match self.path.extension().and_then(|extension| extension.to_str()) {
            _ if self.text.starts_with(b"BC\xc0\xde") => {
                refuse("LLVM bitcode", "`llvm-dis-22` turns it into a .ll file")
            }
            Some("c" | "cc" | "cpp") => refuse("C or C++ source", "`clang-22 -S -emit-llvm` turns it into a .ll file"),
            Some("gmir") => Ok(true),
            Some("ll") => Ok(false),
            _ => Ok(matches!(
                Scanner::new(&self.text)?.word(),
                b"gmir" | b"function" | b"import" | b"variable" | b"constant"
            )),
        }
    }

    /// The place where `string` first stands in quotes.
    pub fn find(&self, string: &str) -> Location {
        memchr::memmem::find(&self.text, format!("\"{string}\"").as_bytes()).map_or(Location::UNKNOWN, Location::at)
    }
}

//! The symbolic links to gisel that cargo and rustc run. Neither lets a program have arguments of its own, so the name
//! says which part it plays.

use crate::drivers::halt::{Halt, Outcome};
use gisel::Error;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub const RUSTC: &str = "gisel-rustc";
/// The wrapper with gisel's own optimizer. cargo remembers the version that a wrapper reports, so this needs a name of its own.
pub const OWN_RUSTC: &str = "gisel-rustc-own";
pub const RUSTDOC: &str = "gisel-rustdoc";
/// The folder of the links that stand for linkers.
const LINKERS: &str = "gisel-linkers";

pub fn is_linker(program: &Path) -> bool {
    program.parent().is_some_and(|folder| folder.ends_with(LINKERS))
}

pub struct Links {
    folder: PathBuf,
}

fn executable() -> Outcome<PathBuf> {
    std::env::current_exe().map_err(|error| Halt::file("find", "gisel's own file", &error))
}

impl Links {
    /// A folder for each installed gisel. It stays the same, since cargo asks rustc about itself again if it does not.
    pub fn in_cache() -> Outcome<Links> {
        let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
        let cache = chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let cache = cache.ok_or_else(|| Error::invalid("there is no home folder").with_help("set XDG_CACHE_HOME"))?;
        let hash = xxhash_rust::xxh3::xxh3_64(executable()?.as_os_str().as_encoded_bytes());
        Ok(Links { folder: cache.join(format!("gisel/{hash:016x}")) })
    }

    /// The folder of `link`, which is one of them.
    pub fn beside(link: &Path) -> Outcome<Links> {
        let link = std::path::absolute(link).map_err(|error| Halt::file("find", link, &error))?;
        Ok(Links { folder: link.with_file_name("") })
    }

    /// The link that stands for `linker`. It has the same name, from which rustc tells what arguments it takes.
    pub fn for_linker(&self, linker: &Path) -> Outcome<PathBuf> {
        Links { folder: self.folder.join(LINKERS) }.named(linker.file_name().unwrap_or("cc".as_ref()))
    }

    /// The path of the link `name`, which is made if it is missing.
    pub fn named(&self, name: impl AsRef<Path>) -> Outcome<PathBuf> {
        let (link, target) = (self.folder.join(name), executable()?);
        match std::fs::create_dir_all(&self.folder).and_then(|()| std::os::unix::fs::symlink(target, &link)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                let error = Error::invalid(format!("cannot make the link {}: {error}", link.display()));
                Err(error.with_help("set XDG_CACHE_HOME to a folder that can be written").into())
            }
            _ => Ok(link),
        }
    }
}

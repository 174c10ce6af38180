//! The objects of a crate's codegen units. An incremental build keeps them beside rustc's bitcode, and compiles only the
//! units that have changed.

use crate::drivers::backend::{Generator, Settings};
use crate::drivers::halt::{Halt, Outcome};
use crate::options::Sections;
use crate::plugins::Plugins;
use crate::{output, system};
use gisel::Error;
use rayon::prelude::*;
use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

const OPTIMIZE: &str = "GISEL_OPTIMIZE";
const RAW: &str = "GISEL_RAW";
const CACHE: &str = "GISEL_OBJECTS";
/// The bytes of bitcode that repay one more thread, beside the other jobs of a build.
const BYTES_PER_THREAD: usize = 2 << 20;

/// How a crate's objects are made. The wrapper reads it from rustc's arguments, and the linker from the environment.
pub struct Recipe {
    pub optimize: bool,
    /// Whether LLVM's optimizer has been skipped.
    pub is_raw: bool,
    /// The folder that keeps them, if the build is incremental.
    pub cache: Option<PathBuf>,
}

impl Recipe {
    pub fn export(&self, command: &mut Command) {
        command.env(OPTIMIZE, if self.optimize { "1" } else { "" });
        command.env(RAW, if self.is_raw { "1" } else { "" });
        command.env(CACHE, self.cache.clone().unwrap_or_default());
    }

    pub fn import() -> Recipe {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        Recipe {
            optimize: variable(OPTIMIZE).is_some(),
            is_raw: variable(RAW).is_some(),
            cache: variable(CACHE).map(PathBuf::from),
        }
    }
}

pub struct Unit<'a> {
    pub name: PathBuf,
    pub bitcode: &'a [u8],
}

pub struct Objects {
    generator: Generator,
    cache: Option<Cache>,
}

/// A folder of objects, each named by the hash of what it was made from.
struct Cache {
    folder: PathBuf,
    /// The hash of the settings and of this build of gisel.
    seed: u64,
    used: Mutex<HashSet<PathBuf>>,
}

impl Cache {
    fn open(folder: PathBuf, Settings { optimize, is_raw, .. }: Settings) -> Option<Cache> {
        let gisel = std::env::current_exe().ok()?.metadata().ok()?;
        let seed = xxh3_64(format!("{optimize} {is_raw} {} {:?}", gisel.len(), gisel.modified().ok()?).as_bytes());
        Some(Cache { folder, seed, used: Mutex::default() })
    }

    fn fetch(&self, bitcode: &[u8], generate: impl FnOnce() -> Outcome<Vec<u8>>) -> Outcome<Vec<u8>> {
        let path = self.folder.join(format!("{:032x}.o", xxh3_128_with_seed(bitcode, self.seed)));
        self.used.lock().expect("no thread panics with the lock").insert(path.clone());
        if let Ok(object) = std::fs::read(&path) {
            return Ok(object);
        }
        let object = generate()?;
        std::fs::create_dir_all(&self.folder).map_err(|error| Halt::file("make", &self.folder, &error))?;
        output::write(&path, &object)?;
        Ok(object)
    }
}

impl Objects {
    pub fn new(Recipe { optimize, is_raw, cache }: Recipe, plugins: &Plugins) -> Objects {
        // rustc always asks for these, and has the linker drop what is unused.
        let sections = Sections { function_sections: true, data_sections: true };
        let settings = Settings { optimize, is_raw, sections, ..Settings::default() };
        Objects {
            generator: Generator::new(settings, plugins),
            cache: cache.and_then(|folder| Cache::open(folder, settings)),
        }
    }

    /// The object of each of the `units`.
    pub fn compile(&self, units: &[Unit]) -> Outcome<Vec<Vec<u8>>> {
        let shares = units.iter().map(|unit| unit.bitcode.len()).sum::<usize>() / BYTES_PER_THREAD;
        if shares < 2 {
            return units.iter().map(|unit| self.object(unit, 1)).collect();
        }
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(shares);
        let pool = system::deferred(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
        let pool = pool.map_err(|error| Error::invalid(format!("cannot start {threads} threads: {error}")))?;
        let each = threads.div_ceil(units.len());
        let outcomes: Vec<_> = pool.install(|| units.par_iter().map(|unit| self.object(unit, each)).collect());
        // The first error is reported, whichever thread came to its own first.
        outcomes.into_iter().collect()
    }

    fn object(&self, unit: &Unit, threads: usize) -> Outcome<Vec<u8>> {
        let generate =
            || self.generator.generate(unit.bitcode, threads).map_err(|error| Halt::from(error).about(&unit.name));
        match &self.cache {
            Some(cache) => cache.fetch(unit.bitcode, generate),
            None => generate(),
        }
    }

    /// Removes the kept objects that this build has not asked for.
    pub fn prune(self) {
        let Some(Cache { folder, used, .. }) = self.cache else { return };
        let used = used.into_inner().expect("no thread panics with the lock");
        let kept = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        for path in kept.filter(|path| !used.contains(path)) {
            std::fs::remove_file(path).ok();
        }
    }
}

//! Runs instances as machine code, in a process of their own, so that a crash is one more counterexample.

use crate::instance::{Instance, Sample};
use gisel::native::NativeTarget;
use gisel::*;
use std::fs::{self, File};
use std::io;
use std::process::Command;

/// How to link and run a target's objects.
#[derive(Clone)]
pub struct Runner {
    linker: String,
    emulator: Vec<String>,
}

/// For each instance, what went wrong.
type Verdicts = Vec<Option<String>>;

impl Runner {
    /// Links with the C compiler `linker`, such as `cc`, and runs the program on this machine.
    pub fn new(linker: &str) -> Runner {
        Runner { linker: linker.into(), emulator: Vec::new() }
    }

    /// Runs the program under this command, such as `qemu-riscv64` and its options.
    pub fn under(self, emulator: &[&str]) -> Runner {
        Runner { emulator: emulator.iter().map(|&word| word.into()).collect(), ..self }
    }

    pub(crate) fn run(
        &self,
        target: &dyn NativeTarget,
        base: &Module,
        cases: &[(&Instance, &[Sample])],
    ) -> io::Result<Verdicts> {
        let mut verdicts: Verdicts = vec![None; cases.len()];
        let object = loop {
            match object(target, base, cases, &verdicts) {
                Ok(object) => break object,
                Err(error) => {
                    match error.function().and_then(|name| name.strip_prefix("instance")?.parse::<usize>().ok()) {
                        Some(at) => verdicts[at] = Some(format!("it does not compile: {error}")),
                        None => return Err(io::Error::other(error)),
                    }
                }
            }
        };
        let folder = tempfile::tempdir()?;
        let [driver, unit, program, input] =
            ["driver.c", "unit.o", "program", "input"].map(|name| folder.path().join(name));
        fs::write(&driver, include_str!("driver.c"))?;
        fs::write(&unit, object)?;
        let linked =
            Command::new(&self.linker).args([&driver, &unit]).args(["-lm", "-latomic", "-o"]).arg(&program).output();
        let linked = linked.map_err(|error| io::Error::other(format!("cannot run {}: {error}", self.linker)))?;
        if !linked.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&linked.stderr)));
        }

        let all = cases.iter().enumerate().flat_map(|(at, case)| case.1.iter().map(move |sample| (at, sample)));
        let mut calls: Vec<(usize, &Sample)> = all.filter(|call| verdicts[call.0].is_none()).collect();
        while !calls.is_empty() {
            let record = |&(at, sample): &(usize, &Sample)| {
                [at, sample.input.len()]
                    .into_iter()
                    .flat_map(|number| (number as u32).to_le_bytes())
                    .chain(sample.input.clone())
            };
            fs::write(&input, calls.iter().flat_map(record).collect::<Vec<u8>>())?;
            let mut words = self.emulator.iter().map(AsRef::as_ref).chain([program.as_os_str()]);
            let mut command = Command::new(words.next().unwrap_or_default());
            let output = command.args(words).current_dir(&folder).stdin(File::open(&input)?).output();
            let output = output.map_err(|error| io::Error::other(format!("cannot run {command:?}: {error}")))?;
            let mut rest = &output.stdout[..];
            let mut done = 0;
            for &(at, sample) in &calls {
                done += 1;
                let Some(actual) = rest.split_off(..sample.input.len()) else {
                    verdicts[at] =
                        Some(format!("with {}: it ends in {}", cases[at].0.inputs(&sample.input), output.status));
                    break;
                };
                verdicts[at] = verdicts[at].take().or(cases[at].0.compare(sample, actual).err());
            }
            calls = calls[done..].iter().copied().filter(|call| verdicts[call.0].is_none()).collect();
        }
        Ok(verdicts)
    }
}

fn object(
    target: &dyn NativeTarget,
    base: &Module,
    cases: &[(&Instance, &[Sample])],
    verdicts: &Verdicts,
) -> Result<Vec<u8>> {
    let mut module = base.clone();
    let mut table = Data::new(DataType::array(Type::PTR.into(), cases.len() as u64), Vec::new());
    for (at, case) in cases.iter().enumerate().filter(|(at, _)| verdicts[*at].is_none()) {
        let symbol = module.define(format!("instance{at}"), case.0.function.clone())?;
        table.relocations.push(DataRelocation { offset: 8 * at as u64, size: 8, symbol, minus: None, addend: 0 });
    }
    module.define_data("gisel_instances", table)?;
    Compiler::new(target).compile(&module)?.to_elf()
}

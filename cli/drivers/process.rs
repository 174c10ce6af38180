//! Running the programs of a toolchain.

use super::halt::{Halt, Outcome};
use super::words;
use crate::system::Interruptions;
use gisel::Error;
use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command};
use tempfile::TempDir;

/// Shells add this to the number of the signal that ended a program.
const SIGNALLED: u8 = 128;

/// Becomes `command`, and returns only if that cannot start.
pub fn replace_with(command: &mut Command) -> Halt {
    let error = command.exec();
    Halt::file("run", command.get_program(), &error)
}

/// Runs programs, and passes them the signals that would end this process. Those take effect when it is dropped.
pub struct Runner {
    // Fields are dropped in order, so the folder is gone before a signal ends the process.
    scratch: Option<TempDir>,
    interruptions: Interruptions,
}

impl Runner {
    pub fn new() -> Runner {
        Runner { scratch: None, interruptions: Interruptions::catch() }
    }

    /// A folder for temporary files, which lasts as long as the runner.
    pub fn scratch(&mut self) -> Outcome<&Path> {
        let folder = match self.scratch.take() {
            Some(folder) => folder,
            None => {
                TempDir::with_prefix("gisel-").map_err(|error| Halt::file("write to", std::env::temp_dir(), &error))?
            }
        };
        Ok(self.scratch.insert(folder).path())
    }

    /// Fails once a signal has come, so that no more is done than to clean up.
    pub fn check(&self) -> Outcome {
        self.interruptions.caught().map_or(Ok(()), |signal| Err(Halt::Status(SIGNALLED + signal as u8)))
    }

    /// Runs `command`, which must succeed.
    pub fn run(&mut self, command: &mut Command) -> Outcome {
        self.run_while(command, || ())
    }

    /// The same, with `work` done once it has started.
    pub fn run_while<R>(&mut self, command: &mut Command, work: impl FnOnce() -> R) -> Outcome<R> {
        self.check()?;
        let mut child = self.spawn(command)?;
        self.interruptions.pass_to(Some(&child));
        let result = work();
        let status = child.wait();
        self.interruptions.pass_to(None);
        self.check()?;
        let status = status.map_err(|error| Halt::file("wait for", command.get_program(), &error))?;
        match (status.code(), status.signal()) {
            (Some(0), _) => Ok(result),
            (Some(code), _) => Err(Halt::Status(code as u8)),
            (None, signal) => {
                Halt::from(Error::invalid(format!("{} ended by {status}", command.get_program().display()))).report();
                Err(Halt::Status(SIGNALLED + signal.unwrap_or_default() as u8))
            }
        }
    }

    /// Arguments that are too long for the system go in a response file.
    fn spawn(&mut self, command: &mut Command) -> Outcome<Child> {
        let child = match command.spawn() {
            Err(error) if error.kind() == ErrorKind::ArgumentListTooLong => self.with_response_file(command)?.spawn(),
            child => child,
        };
        child.map_err(|error| Halt::file("run", command.get_program(), &error))
    }

    fn with_response_file(&mut self, command: &Command) -> Outcome<Command> {
        let folder = self.scratch()?;
        let written = tempfile::NamedTempFile::new_in(folder).and_then(|mut file| {
            file.write_all(&words::join(command.get_args()))?;
            Ok(file.keep()?.1)
        });
        let path = written.map_err(|error| Halt::file("write to", folder, &error))?;
        let mut short = Command::new(command.get_program());
        short.arg(OsString::from_iter([OsStr::new("@"), path.as_os_str()]));
        short.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Ok(short)
    }
}

//! z3, as a child process that answers one query after another.

use super::query::Query;
use gisel::BigUint;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Solver {
    child: Child,
    answers: BufReader<ChildStdout>,
}

pub enum Answer {
    Never,
    /// The values of the unknowns.
    Model(Vec<BigUint>),
    GaveUp,
}

impl Solver {
    /// A minute for each unit of `effort` ends the few phases of a query that count no steps.
    pub fn start(program: &str, effort: usize) -> io::Result<Solver> {
        let mut command = Command::new(program);
        let mut child = command
            .args(["-in", &format!("-t:{}", 60_000 * effort)])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Solver { child, answers })
    }

    fn ask(&mut self, commands: &str) -> io::Result<String> {
        let input = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{commands}\n(echo \"end\")\n").as_bytes())?;
        let mut answer = String::new();
        while !answer.ends_with("end\n") {
            if self.answers.read_line(&mut answer)? == 0 {
                return Err(io::Error::other(format!("the solver stopped after `{answer}`")));
            }
        }
        Ok(answer.trim_end_matches("end\n").trim().to_owned())
    }

    /// Whether `query` can hold. `work` limits it in z3's own steps, so the answer does not depend on the machine or
    /// on its load.
    pub fn satisfy(&mut self, query: &Query, work: u64) -> io::Result<Answer> {
        let answer = self.ask(&format!("(reset)(set-option :rlimit {work}){}(check-sat)", query.text))?;
        match &*answer {
            "unsat" => Ok(Answer::Never),
            "sat" if query.unknowns.is_empty() => Ok(Answer::Model(Vec::new())),
            "sat" => {
                let names: String = (0..query.unknowns.len()).map(|at| format!(" v{at}")).collect();
                let model = self.ask(&format!("(get-value ({names}))"))?;
                let digits = model.split('#').skip(1).filter_map(|text| text.split(')').next());
                let number = |text: &str| {
                    BigUint::parse_bytes(&text.as_bytes()[1..], if text.starts_with('x') { 16 } else { 2 })
                };
                Ok(Answer::Model(digits.filter_map(number).collect()))
            }
            _ if answer == "unknown" || answer.contains("resource limit") || answer.contains("canceled") => {
                Ok(Answer::GaveUp)
            }
            _ => Err(io::Error::other(format!("the solver answered `{answer}`"))),
        }
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        self.child.stdin.take();
        self.child.wait().ok();
    }
}

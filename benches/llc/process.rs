//! What a process uses, as the kernel counts it.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

/// Seconds of CPU time summed over threads, seconds of wall time, and the peak of resident memory.
#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu: f64,
    pub wall: f64,
    pub memory: f64,
}

#[allow(unsafe_code, clippy::zombie_processes, reason = "only `wait4` gives one child's usage")]
fn usage(command: &mut Command) -> Usage {
    // A child starts with its parent's peak of memory, so that is reset.
    std::fs::write("/proc/self/clear_refs", "5").unwrap();
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    // SAFETY: zeros are a valid `rusage`, and both pointers are to locals.
    let (mut status, mut usage) = (1, unsafe { std::mem::zeroed::<libc::rusage>() });
    unsafe { libc::wait4(child.id() as i32, &mut status, 0, &mut usage) };
    assert_eq!(status, 0, "{command:?}");
    let cpu = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
    Usage { cpu: cpu[0] + cpu[1], wall: start.elapsed().as_secs_f64(), memory: usage.ru_maxrss as f64 }
}

/// The least that each of `commands` uses in `rounds` turns.
pub fn least<const N: usize>(commands: &mut [Command; N], rounds: usize) -> [Usage; N] {
    let lesser = |a: Usage, b: Usage| Usage { cpu: a.cpu.min(b.cpu), wall: a.wall.min(b.wall), ..a };
    let runs = (0..rounds).map(|_| commands.each_mut().map(usage));
    runs.reduce(|a, b| std::array::from_fn(|at| lesser(a[at], b[at]))).unwrap()
}

#[allow(unsafe_code, reason = "the standard library has no affinity")]
fn current_cpu() -> usize {
    // SAFETY: the call takes no arguments.
    usize::try_from(unsafe { libc::sched_getcpu() }).unwrap()
}

/// Keeps the process of `command` on `cpu`.
#[allow(unsafe_code, reason = "the standard library has no affinity")]
fn pin(command: &mut Command, cpu: usize) {
    // SAFETY: zeros are a valid set, and the closure makes one system call on its own copy of it.
    unsafe {
        let mut set = std::mem::zeroed::<libc::cpu_set_t>();
        libc::CPU_SET(cpu, &mut set);
        command.pre_exec(move || match libc::sched_setaffinity(0, size_of_val(&set), &set) {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        });
    }
}

/// What `commands` use in the turn with the median ratio of CPU time, of `rounds` turns on one CPU.
///
/// A virtual CPU changes its speed for seconds at a time, so only runs that follow one another on it can be compared.
pub fn median_pair(commands: &mut [Command; 2], rounds: usize) -> [Usage; 2] {
    let cpu = current_cpu();
    commands.iter_mut().for_each(|command| pin(command, cpu));
    let mut pairs: Vec<[Usage; 2]> = (0..rounds).map(|_| commands.each_mut().map(usage)).collect();
    let ratio = |[first, second]: &[Usage; 2]| first.cpu / second.cpu;
    pairs.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    pairs[rounds / 2]
}

/// The wall time of running `commands` at once.
pub fn side_by_side(commands: impl Iterator<Item = Command>) -> f64 {
    let start = Instant::now();
    let children: Vec<_> = commands.map(|mut command| command.spawn().unwrap()).collect();
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    start.elapsed().as_secs_f64()
}

pub fn output(command: &mut Command) -> Vec<u8> {
    let output = command.stderr(Stdio::inherit()).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}");
    output.stdout
}

/// The bytes in all the `.text` sections of `object`.
pub fn text_size(object: &Path) -> f64 {
    let sections = String::from_utf8(output(Command::new("size").arg("-A").arg(object))).unwrap();
    let size = |line: &str| line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap();
    sections.lines().filter(|line| line.starts_with(".text")).map(size).sum()
}

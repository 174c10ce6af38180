//! Other threads, signal handlers and forked processes while a JIT changes.

use crate::*;
use gisel::TrapCode;
use gisel_x86_64::{Linker, Site};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};

const NAMES: usize = 8;

/// Version `v` of function `n` gives `x + 1000 v + n`, after a loop that keeps threads inside it. Its size varies, so
/// memory that is freed too early gets other code.
fn add_version(jit: &Jit, number: usize, version: i64) -> Result<()> {
    let body = |_: &mut Module, b: &mut Builder, x| {
        let zero = b.int(Type::I64, 0);
        let last = b.repeat(&[zero], |b, counter| {
            let next = (0..1 + version % 7).fold(counter[0], |sum, _| b.add(sum, 1));
            (b.icmp(gisel::IntPredicate::Ult, next, 420), vec![next])
        });
        gisel::emit!(b, add(add(x, last[0]), 1000 * version + number as i64 - 420))
    };
    add(jit, &module(&format!("f{number}"), body)?, version % 2 == 0)
}

#[test]
fn functions_are_redefined_and_freed_while_other_threads_call_them() {
    let jit = &Linker::new().jit();
    for number in 0..NAMES {
        add_version(jit, number, 0).unwrap();
        add_caller(jit, &format!("g{number}"), &format!("f{number}")).unwrap();
    }
    let (is_done, calls, traps) = (&AtomicBool::new(false), &AtomicU64::new(0), &AtomicU64::new(0));
    let call = |number: usize, oldest: &mut i64| {
        let _running = jit.enter();
        // SAFETY: that is their signature, and this thread has entered.
        let Some(g) = (unsafe { jit.function::<Unary>(format!("g{number}")) }) else { return };
        // SAFETY: the closure owns nothing.
        match unsafe { jit.catch_traps(|| g(100)) } {
            Ok(result) => {
                assert_eq!(result / 2 % 1000, 100 + number as i64);
                assert!(result / 2000 >= std::mem::replace(oldest, result / 2000), "an older version is back");
                calls.fetch_add(1, SeqCst);
            }
            Err(trap) => {
                assert_eq!(trap.code, TrapCode::UNDEFINED_FUNCTION);
                traps.fetch_add(1, SeqCst);
            }
        }
    };
    let change = |number: usize, version: i64| {
        let [f, g] = ["f", "g"].map(|letter| format!("{letter}{number}"));
        match version % 5 {
            0 => jit.remove(&f).unwrap(),
            1 => {
                jit.remove(&g).unwrap();
                add_caller(jit, &g, &f).unwrap();
            }
            _ => {}
        }
        // SAFETY: every thread enters.
        unsafe { jit.reclaim() };
        add_version(jit, number, version).unwrap();
    };
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(move || {
                let mut oldest = [0; NAMES];
                while !is_done.load(SeqCst) {
                    (0..NAMES).for_each(|number| call(number, &mut oldest[number]));
                }
            });
        }
        let writers = [0, 1].map(|half| {
            scope.spawn(move || {
                // The last rounds are there only if the callers have not yet met a removed function.
                let goes_on = |&version: &i64| version < programs(500).end as i64 || traps.load(SeqCst) == 0;
                for version in (1..100_000).take_while(goes_on) {
                    (half..NAMES).step_by(2).for_each(|number| change(number, version));
                }
            })
        });
        let ended = writers.map(|writer| writer.join());
        is_done.store(true, SeqCst);
        ended.into_iter().for_each(|outcome| outcome.unwrap());
    });
    assert!(calls.load(SeqCst) > 0 && traps.load(SeqCst) > 0);
    // SAFETY: the threads have ended.
    assert!(unsafe { jit.reclaim() });
}

/// A lookup that took a lock or allocated would hang here, since the signals interrupt additions and removals.
#[test]
fn a_signal_handler_finds_sites_while_its_own_thread_changes_the_jit() {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    static HANDLED: AtomicU64 = AtomicU64::new(0);
    static WRONG: AtomicU64 = AtomicU64::new(0);
    extern "C" fn handle(_: i32) {
        let address = ADDRESS.load(SeqCst);
        // The neighbours come and go.
        (1..64).for_each(|step| _ = Site::at(address + 16 * step).map(|site| site.function().len()));
        let is_right = Site::at(address).is_some_and(|site| site.function() == b"resident");
        WRONG.fetch_add(u64::from(!is_right), SeqCst);
        HANDLED.fetch_add(1, SeqCst);
    }
    let resident = module("resident", |_, _, x| x).unwrap();
    let linked = Linker::new().link(&compiler(false).compile(&resident).unwrap()).unwrap();
    ADDRESS.store(linked.address("resident").unwrap().addr(), SeqCst);
    // SAFETY: the handler is safe in one, and no other test has this signal.
    let thread = unsafe {
        libc::signal(libc::SIGUSR1, handle as *const () as usize);
        libc::pthread_self()
    };
    let (jit, is_done) = (&Linker::new().jit(), &AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while !is_done.load(SeqCst) {
                // SAFETY: the thread outlives this scope.
                unsafe { libc::pthread_kill(thread, libc::SIGUSR1) };
                std::thread::sleep(std::time::Duration::from_micros(20));
            }
        });
        while HANDLED.load(SeqCst) < 2000 {
            add_sum(jit, "f", 1).unwrap();
            // SAFETY: nothing runs.
            unsafe { jit.reclaim() };
        }
        is_done.store(true, SeqCst);
    });
    assert_eq!(WRONG.load(SeqCst), 0);
}

/// Runs the test `name` of this program alone in a process.
pub fn alone(name: &str) -> std::process::Command {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", name, "--include-ignored", "--nocapture", "--test-threads=1"]).env("GISEL_ALONE", "1");
    command
}

pub fn is_alone() -> bool {
    std::env::var_os("GISEL_ALONE").is_some()
}

#[test]
fn a_forked_process_has_a_jit_of_its_own() {
    if !is_alone() {
        tools::output(&mut alone("threads::a_forked_process_has_a_jit_of_its_own"));
        return;
    }
    let jit = &Linker::new().jit();
    add_sum(jit, "f", 1).unwrap();
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: no other thread of this process holds a lock.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // Both processes now put a function at the same address, and the parent is first.
        std::io::Read::read_exact(&mut reader, &mut [0]).unwrap();
        add_sum(jit, "g", 20).unwrap();
        // SAFETY: this ends the child.
        unsafe { libc::_exit((function(jit, "f")(0) + function(jit, "g")(0)) as i32) };
    }
    add_sum(jit, "g", 10).unwrap();
    std::io::Write::write_all(&mut writer, &[0]).unwrap();
    let mut status = 0;
    // SAFETY: that is the child.
    unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!((libc::WEXITSTATUS(status), function(jit, "g")(0)), (21, 10));
}

//! The same functions through gisel's builder and through Cranelift's, timed from the first instruction to callable code.
//! The rows of `naive` time the code that the two make of a simple front end's output.
//!
//! The settings take turns, so that a change in the machine's speed reaches all of them. A time is the median of the
//! turns. Arguments choose rows by the start of their names, as in `Calls/200/`.

#![allow(unsafe_code)]

mod kernels;
mod naive;
mod ours;
mod peer;
mod shapes;

use cranelift_codegen::timing;
use gisel::{Compiler, Timings};
use gisel_x86_64::X86_64;
use naive::{CELLS, Program, Storage};
use peer::Peer;
use shapes::{Body, Code, PIECE, Shape};
use std::time::Instant;

const TURNS: usize = 31;
/// The pieces of all the functions of one turn, unless a single function has more.
const PIECES_PER_TURN: usize = 400;

trait Backend {
    type Jit;

    fn new_jit(&mut self) -> Self::Jit;
    fn add(&mut self, jit: &mut Self::Jit, name: &str, body: impl Body) -> Code;
    fn free(jit: Self::Jit);
}

#[derive(Clone, Copy)]
struct Case {
    shape: Shape,
    pieces: usize,
    /// Whether the functions of a turn go into one JIT, or each into a new one.
    is_shared: bool,
}

impl Case {
    /// The microseconds for each function of one turn, and what the last of them computes. Freeing is not timed.
    fn turn<B: Backend>(self, backend: &mut B) -> (f64, u64) {
        let names: Vec<String> = (0..PIECES_PER_TURN.div_ceil(self.pieces)).map(|index| format!("f{index}")).collect();
        let (mut jits, mut last) = (Vec::with_capacity(names.len()), None);
        let start = Instant::now();
        for name in &names {
            if jits.is_empty() || !self.is_shared {
                jits.push(backend.new_jit());
            }
            last = jits.last_mut().map(|jit| backend.add(jit, name, (self.shape, self.pieces)));
        }
        let microseconds = start.elapsed().as_secs_f64() * 1e6 / names.len() as f64;
        let result = last.unwrap()([1, 2, 3, 4, 5, 6, 7, 8].as_mut_ptr(), 3);
        jits.into_iter().for_each(B::free);
        (microseconds, result)
    }
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn print_row(name: &str, case: Case, compilers: &mut [Compiler<X86_64>; 2], peers: &mut [Peer; 3]) {
    let mut times: [Vec<f64>; 5] = Default::default();
    for _ in 0..TURNS {
        let ours = compilers.iter_mut().map(|compiler| case.turn(compiler));
        let turns: Vec<_> = ours.chain(peers.iter_mut().map(|peer| case.turn(peer))).collect();
        assert!(turns.iter().all(|turn| turn.1 == turns[0].1), "the results of {name} differ");
        times.iter_mut().zip(turns).for_each(|(all, turn)| all.push(turn.0));
    }
    let [o0, o2, single_pass, backtracking, speed] = times.map(median);
    let fastest = single_pass.min(backtracking).min(speed);
    println!("| {name} | {o0:.1} | {fastest:.1} | {:.2} | {o2:.1} | {speed:.1} | {:.2} |", fastest / o0, speed / o2);
}

/// Cranelift's allocators are regalloc2's, so its own timers compare those with ours.
fn print_allocation(compiler: Compiler<X86_64>, peer: &mut Peer, name: &str) {
    let (case, timings) = (Case { shape: Shape::Loops, pieces: 100, is_shared: true }, Timings::default());
    timing::take_current();
    for _ in 0..250 {
        case.turn(&mut compiler.timed(&timings));
        case.turn(peer);
    }
    let (_, allocating) = timings.steps().find(|&(step, _)| step == "allocate").unwrap();
    let passes = timing::take_current().to_string();
    let line = passes.lines().find(|line| line.ends_with("Register allocation")).unwrap();
    let theirs = line.split_whitespace().next().unwrap();
    println!("allocation at {name}: {:.3} ms in gisel, {theirs} ms in regalloc2", allocating.as_secs_f64());
}

/// The microseconds of one run of `code`, and what it computes.
fn run(code: Code, count: u64) -> (f64, u64) {
    let next = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407));
    let mut cells: Vec<u64> = std::iter::successors(Some(1), next).map(|state| state >> 32).take(CELLS).collect();
    let start = Instant::now();
    let result = code(cells.as_mut_ptr(), count);
    (start.elapsed().as_secs_f64() * 1e6, result)
}

/// The run time of gisel's code over that of Cranelift's.
fn run_time(program: Program, count: u64, compiler: &mut Compiler<X86_64>, peer: &mut Peer) -> f64 {
    let (mut ours, mut theirs) = (compiler.new_jit(), peer.new_jit());
    let codes = [compiler.add(&mut ours, "f", program), peer.add(&mut theirs, "f", program)];
    let turn = |_| {
        let [ours, theirs] = codes.map(|code| run(code, count));
        assert_eq!(ours.1, theirs.1, "the results differ");
        ours.0 / theirs.0
    };
    let ratio = median((0..TURNS).map(turn).collect());
    Peer::free(theirs);
    ratio
}

fn print_run_times(compiler: &mut Compiler<X86_64>, peer: &mut Peer) {
    println!("\n| Run time of `-O2` over `speed` | With variables | With stack slots |");
    let rows = kernels::all().map(|(name, count, statements)| {
        let programs = [Storage::Variables, Storage::Slots].map(|storage| Program(&statements, storage));
        let ratios = programs.map(|program| run_time(program, count, compiler, peer));
        println!("| {name} | {:.2} | {:.2} |", ratios[0], ratios[1]);
        ratios
    });
    let mean = |at: usize| rows.iter().map(|row| row[at]).product::<f64>().powf(1.0 / rows.len() as f64);
    println!("| geometric mean | {:.2} | {:.2} |", mean(0), mean(1));
}

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let is_chosen = |name: &str| chosen.is_empty() || chosen.iter().any(|start| name.starts_with(start));
    let target = X86_64::host();
    let mut compilers = [false, true].map(|optimize| Compiler::new(&target).optimize(optimize));
    let mut peers = [("none", "single_pass"), ("none", "backtracking"), ("speed", "backtracking")]
        .map(|(level, allocator)| Peer::new(level, allocator));
    println!("| Shape/instructions/JIT | `-O0`, µs | Cranelift's fastest | Ratio | `-O2`, µs | `speed` | Ratio |");
    for shape in Shape::ALL {
        for pieces in [1, 10, 100, 1000] {
            for (is_shared, jit) in [(true, "shared"), (false, "new")] {
                let name = format!("{shape:?}/{}/{jit}", PIECE * pieces);
                if is_chosen(&name) {
                    print_row(&name, Case { shape, pieces, is_shared }, &mut compilers, &mut peers);
                }
            }
        }
    }
    if is_chosen("naive") {
        print_run_times(&mut compilers[1], &mut peers[2]);
    }
    if is_chosen("allocation") {
        print_allocation(compilers[0], &mut peers[0], "-O0");
        print_allocation(compilers[1], &mut peers[2], "-O2");
    }
}

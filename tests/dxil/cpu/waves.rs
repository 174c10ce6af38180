//! Barriers and wave operations: threads wait until no other can run, and those furthest behind go on together.

use std::sync::{Condvar, Mutex};

pub const LANES: usize = 8;

/// The value that each lane of a wave brought to an operation, if the lane is active there.
pub type Lanes = [Option<u64>; LANES];

#[derive(Clone, Copy)]
enum Thread {
    Running,
    AtBarrier,
    /// The line of the operation, and the operand.
    InWave(u64, u64),
    Released(Lanes),
}

pub struct Group {
    /// How many threads run, and what each does.
    state: Mutex<(usize, Vec<Thread>)>,
    changed: Condvar,
}

impl Group {
    pub fn new(count: usize) -> Group {
        Group { state: Mutex::new((count, vec![Thread::Running; count])), changed: Condvar::new() }
    }

    fn stop(&self, (running, threads): &mut (usize, Vec<Thread>)) {
        *running -= 1;
        if *running > 0 {
            return;
        }
        for wave in threads.chunks_mut(LANES) {
            let line = |thread: &Thread| if let Thread::InWave(line, _) = *thread { Some(line) } else { None };
            let first = wave.iter().filter_map(line).min();
            let lanes = std::array::from_fn(|at| match wave.get(at) {
                Some(&Thread::InWave(line, operand)) if Some(line) == first => Some(operand),
                _ => None,
            });
            for (thread, _) in wave.iter_mut().zip(lanes).filter(|(_, lane)| lane.is_some()) {
                *thread = Thread::Released(lanes);
            }
        }
        let released =
            |threads: &[Thread]| threads.iter().filter(|thread| matches!(thread, Thread::Released(_))).count();
        if released(threads) == 0 {
            let waiting = threads.iter_mut().filter(|thread| matches!(thread, Thread::AtBarrier));
            for thread in waiting {
                *thread = Thread::Released([None; LANES]);
            }
        }
        *running = released(threads);
        self.changed.notify_all();
    }

    fn wait(&self, index: usize, place: Thread) -> Lanes {
        let mut state = self.state.lock().unwrap();
        state.1[index] = place;
        self.stop(&mut state);
        loop {
            if let Thread::Released(lanes) = state.1[index] {
                state.1[index] = Thread::Running;
                return lanes;
            }
            state = self.changed.wait(state).unwrap();
        }
    }

    pub fn leave(&self) {
        self.stop(&mut self.state.lock().unwrap());
    }

    pub fn barrier(&self, index: usize) {
        self.wait(index, Thread::AtBarrier);
    }

    pub fn exchange(&self, index: usize, line: u64, operand: u64) -> Lanes {
        self.wait(index, Thread::InWave(line, operand))
    }
}

//! The threads that share a compile.

use crate::report::Failure;
use crate::system;
use std::thread::JoinHandle;

/// A pool in which the calling thread works too. Only that thread takes signals, so it can make them wait.
pub struct Pool {
    pool: Option<rayon::ThreadPool>,
    workers: Vec<JoinHandle<()>>,
}

impl Pool {
    pub fn start(threads: usize) -> Result<Pool, Failure> {
        let mut workers = Vec::new();
        if threads <= 1 {
            return Ok(Pool { pool: None, workers });
        }
        let spawn = |worker: rayon::ThreadBuilder| {
            workers.push(std::thread::Builder::new().spawn(|| worker.run())?);
            Ok(())
        };
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().spawn_handler(spawn);
        match system::deferred(|| builder.build()) {
            Ok(pool) => Ok(Pool { pool: Some(pool), workers }),
            Err(error) => Err(Failure::System(format!("cannot start {threads} threads: {error}"))),
        }
    }

    /// Waits until the calling thread is the only one.
    pub fn stop(self) {
        drop(self.pool);
        for worker in self.workers {
            worker.join().ok();
        }
    }
}

//! Threads, hash maps, channels, formatting and a caught panic.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, mpsc};

struct Noisy(&'static str);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropping {}, panicking: {}", self.0, std::thread::panicking());
    }
}

thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });

fn steps(start: u64) -> usize {
    CALLS.set(CALLS.get() + 1);
    let next = |&n: &u128| (n != 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(u128::from(start) << 40 | 1), next).count()
}

fn main() {
    std::panic::set_hook(Box::new(|info| println!("hook: {:?}", info.payload_as_str())));
    let (counts, (sender, receiver)) = (Arc::new(Mutex::new(HashMap::new())), mpsc::channel());
    let spawn = |part: u64| {
        let (counts, sender) = (counts.clone(), sender.clone());
        std::thread::spawn(move || {
            for start in (part..2000).step_by(4) {
                *counts.lock().unwrap().entry(format!("{:03}", steps(start) / 50)).or_insert(0) += 1;
            }
            sender.send(CALLS.get()).unwrap();
        })
    };
    (0..4).map(spawn).collect::<Vec<_>>().into_iter().for_each(|thread| thread.join().unwrap());
    println!("{:?} {}", receiver.try_iter().collect::<Vec<_>>(), CALLS.get());
    println!("{:?}", counts.lock().unwrap().iter().collect::<BTreeMap<_, _>>());

    let caught = std::panic::catch_unwind(|| {
        let _noisy = Noisy("in main");
        vec![1.5f64, 2.5][std::env::args().count() + 4]
    });
    let joined = std::thread::spawn(|| {
        let _noisy = Noisy("in a thread");
        "x".parse::<i32>().expect("a number")
    })
    .join();
    println!("{} {} {:e} {:.3}", caught.is_err(), joined.is_err(), 1e-7f64.tan(), "2.71828".parse::<f32>().unwrap());
    println!("{}", is_x86_feature_detected!("sse4.1"));
    println!("{}", std::backtrace::Backtrace::force_capture().to_string().lines().count() > 0);
}

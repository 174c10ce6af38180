//! At each call of `stop`, every variable in scope has been given a value.

use std::cell::Cell;
use std::hint::black_box;

#[inline(never)]
#[unsafe(no_mangle)]
fn stop() {
    black_box(());
}

#[derive(Clone, Copy)]
enum Shape {
    Empty,
    Circle(f32),
    Box { width: u16, height: i64 },
}

#[derive(Clone, Copy)]
#[repr(i8)]
enum Level {
    Low = -2,
    High = 100,
}

struct Table {
    rows: [u64; 5],
    level: Level,
}

trait Area {
    fn area(&self) -> i64;
}

impl Area for Shape {
    #[inline(never)]
    fn area(&self) -> i64 {
        match *self {
            Shape::Empty => 0,
            Shape::Circle(radius) => radius as i64,
            Shape::Box { width, height } => {
                stop();
                i64::from(width) * height
            }
        }
    }
}

static mut COUNTER: i64 = 7;
static NAMES: [&str; 2] = ["one", "two"];
thread_local!(static OWN: Cell<u32> = const { Cell::new(41) });

#[inline(always)]
fn twice<T: Copy + std::ops::Add<Output = T>>(n: T) -> T {
    let doubled = n + n;
    stop();
    doubled
}

#[inline(never)]
fn by_value(table: Table, pair: (u8, i32), text: &str) -> i64 {
    let sum = table.rows[4] as i64 + table.level as i64 + i64::from(pair.1) + text.len() as i64;
    stop();
    sum
}

#[inline(never)]
fn kinds(n: u32) -> i64 {
    let shapes = [Shape::Empty, Shape::Circle(1.5), Shape::Box { width: 3, height: n.into() }];
    let some = Some(&shapes[1]);
    let none: Option<char> = None;
    let result: Result<u128, Level> = if n > 9 { Err(Level::Low) } else { Ok(1 << 100) };
    let slice = &NAMES[..1];
    let object: &dyn Area = &shapes[2];
    let n = n as i8 - 3;
    let closure = |more: i64| more + i64::from(n);
    stop();
    closure(object.area()) + black_box((some, none, result.is_ok(), slice)).3.len() as i64
}

fn main() {
    let one = black_box(1u32);
    OWN.set(OWN.get() + one);
    let mut total = by_value(Table { rows: [1, 2, 3, 4, one.into()], level: Level::High }, (2, -3), NAMES[1]);
    total += kinds(one);
    for round in 0..2 {
        total += twice(round);
    }
    // SAFETY: there is one thread.
    unsafe { COUNTER += total };
}

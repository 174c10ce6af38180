mod rows;

use gisel::generic::*;
use rows::*;

gisel::select! {
    pub static RULES;
    (G_SHL a (const n: i32)): i64 => Shift(a, n);
    (G_MUL a (const n: u8)): i64 => Shift(a, n.trailing_zeros());
}

fn main() {}

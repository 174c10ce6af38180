mod rows;

use gisel::generic::*;
use rows::*;

gisel::select! {
    pub static RULES;
    (G_BITCAST a: f64): i64 => ToBits(a, a);
}

fn main() {}

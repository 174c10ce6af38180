mod rows;

use gisel::generic::*;
use rows::*;

gisel::select! {
    pub static RULES;
    (G_FNEG a): f64 => ToBits(a);
}

fn main() {}

mod rows;

use gisel::generic::*;
use rows::*;

gisel::select! {
    pub static RULES;
    (G_ADD a _): i64 => Add(a);
}

fn main() {}

mod rows;

use gisel::generic::*;
use rows::*;

gisel::select! {
    pub static RULES;
    (G_FADD a b): f64 => Add(a, b);
    (G_FSUB a b) => Fadd(a, Add(b, b));
    (G_FMUL a b): f64 => { let bits = ToBits(a); Fadd(b, bits) };
}

fn main() {}

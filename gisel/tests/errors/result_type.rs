use gisel::generic::*;

gisel::select! {
    pub static RULES;
    (G_FADD a _): i32 | i64 => a;
}

fn main() {}

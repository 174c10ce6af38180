use gisel::generic::*;

gisel::select! {
    pub static RULES;
    (G_SHL a (const 0..8)) => a;
    (G_SHL a (const 1)): i32 => a;
}

fn main() {}

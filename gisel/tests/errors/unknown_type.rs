use gisel::generic::*;

gisel::select! {
    pub static RULES;
    (G_ADD a _): int => a;
}

fn main() {}

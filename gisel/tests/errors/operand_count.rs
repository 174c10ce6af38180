use gisel::generic::*;

gisel::select! {
    pub static RULES;
    (G_ADD a b c) => a;
}

fn main() {}

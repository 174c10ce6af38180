use gisel::generic::*;

gisel::select! {
    pub static RULES;
    (G_AND a a) => a;
}

fn main() {}

use gisel::generic::*;

gisel::select! {
    pub static RULES;
    (G_FREEZE value) => valve;
}

fn main() {}

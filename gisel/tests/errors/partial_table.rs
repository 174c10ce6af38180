use gisel::generic::*;

gisel::select! {
    pub static RULES;
    fn plain -> gisel::Value {
        (G_FREEZE x) => x;
    }
}

fn main() {}

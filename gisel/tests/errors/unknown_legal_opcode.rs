use gisel::generic::*;

gisel::legalize! {
    pub static RULES;
    G_ADD | G_FTANN => legal;
}

fn main() {}

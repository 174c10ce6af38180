use gisel::generic::*;

gisel::legalize! {
    pub static RULES;
    G_FTAN => legal(i32), libcall;
}

fn main() {}

use gisel::generic::*;

gisel::legalize! {
    pub static RULES;
    G_ADD => legal(i32), wider(i32);
}

fn main() {}

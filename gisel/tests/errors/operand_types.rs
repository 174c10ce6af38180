use gisel::generic::*;

gisel::select! {
    pub static RULES;
    (G_ADD a: i32 _: i64) => a;
}

fn main() {}

gisel::opcodes! {
    pub static OWN: trait Own;
    G_TWICE<T: Int>(x: T) -> T { lanewise }
}

fn main() {}

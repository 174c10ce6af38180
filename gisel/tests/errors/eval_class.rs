gisel::opcodes! {
    pub static OPCODES: trait Ops;

    /// An integer opcode on floats.
    G_DOUBLE<F: Float>(x: F) -> F { lanewise, eval = add(x, x) }
    /// A float opcode on integers.
    G_SQUARE<T: Int>(x: T) -> T { lanewise, eval = fmul(x, x) }
    /// An integer opcode on the result of a float opcode.
    G_NEGATED_ROOT<F: Float>(x: F) -> F { lanewise, eval = { let root = fsqrt(x); neg(root) } }
    /// An opcode of this table on floats.
    G_FOURTH<F: Float>(x: F) -> F { lanewise, eval = square(fmul(x, x)) }
}

fn main() {}

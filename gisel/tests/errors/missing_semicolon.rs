gisel::select! {
    pub static BETWEEN_RULES;
    (G_ADD a b) => Add(a, b)
    (G_SUB a b) => Sub(a, b);
}

gisel::select! {
    pub static BEFORE_A_NAME;
    (G_ADD a (const 0)) => a
    r @ (G_SUB a b): i32 if is_small(r) => Sub(a, b);
}

gisel::select! {
    pub static AFTER_A_BLOCK;
    (G_ADD a b) => { let sum = Add(a, b); sum }
    (G_SUB a b) => Sub(a, b);
}

gisel::select! {
    pub static IN_A_TABLE;
    fn operand -> Value {
        (G_FREEZE x) => x
        x => x;
    }
}

gisel::select! {
    pub static BEFORE_A_TABLE;
    (G_ADD a b) => Add(a, b)
    fn operand -> Value {
        x => x;
    }
}

gisel::select! {
    pub static AT_THE_END;
    (G_ADD a b) => Add(a, b)
}

gisel::select! {
    pub static SELECT_HEADER
    (G_ADD a b) => Add(a, b);
}

gisel::legalize! {
    pub static BETWEEN_STEPS;
    G_ADD => legal(i32)
    G_SUB => legal(i32);
}

gisel::legalize! {
    pub static AFTER_A_GUARD;
    G_ADD => legal(i32), lower if BMI
    G_SUB => legal(i32);
}

gisel::legalize! {
    pub static LEGALIZE_HEADER
    G_ADD => legal(i32);
}

gisel::instructions! {
    pub static ROWS: Row => asm!
    Nop() { encode(nop) }
}

gisel::opcodes! {
    pub static OPCODES: trait Ops
    /// The same value.
    G_SAME<T: Int>(x: T) -> T { eval = x }
}

gisel::opcodes! {
    pub static IN_A_BLOCK: trait Ops;
    /// Four times `x`.
    G_QUADRUPLE<T: Int>(x: T) -> T {
        eval = {
            let twice = add(x, x)
            add(twice, twice)
        },
    }
}

fn main() {}

//! Integers of several words, some of which are known.

use super::{CELLS, Ints, Writer};

impl Writer {
    fn loaded(&mut self, bits: u32) -> String {
        let cell = self.random.usize(..CELLS);
        let address = self.address("%in", cell);
        self.value(format!("load i{bits}, ptr {address}, align 1"))
    }

    fn words(&mut self, bits: u32) -> String {
        let narrow = self.pick(&[32, 64, 64, bits - 64, bits - 8]);
        match self.random.u8(..6) {
            0 => self.loaded(bits),
            1 => self.pick(&[1, -1, -1 << 64, 1 << 64, i128::from(u64::MAX), -19, 5 << 100]).to_string(),
            way => {
                let (short, how) = (self.loaded(narrow), if way == 2 { "sext" } else { "zext" });
                let long = self.value(format!("{how} i{narrow} {short} to i{bits}"));
                let count = if way == 3 { self.pick(&[64, 32, bits - 64]) } else { 0 };
                if count == 0 { long } else { self.value(format!("shl i{bits} {long}, {count}")) }
            }
        }
    }

    fn wide_step(&mut self, bits: u32, x: &str) -> String {
        let y = self.words(bits);
        let instruction = match self.random.u8(..6) {
            0..3 => {
                let (first, second) = if self.random.bool() { (x, &y[..]) } else { (&y[..], x) };
                format!("{} i{bits} {first}, {second}", self.pick(&["add", "add", "sub", "mul", "and", "or", "xor"]))
            }
            3 => {
                let count = self.pick(&[1, 51, 64, 65, 127, bits - 1]);
                format!("{} i{bits} {x}, {count}", self.pick(&["shl", "lshr", "ashr"]))
            }
            4 => {
                let count = self.value(format!("and i{bits} {y}, 127"));
                format!("{} i{bits} {x}, {count}", self.pick(&["shl", "lshr", "ashr"]))
            }
            _ => {
                let order = self.pick(&["ult", "sge", "eq", "ugt"]);
                let holds = self.value(format!("icmp {order} i{bits} {x}, {y}"));
                format!("select i1 {holds}, i{bits} {y}, i{bits} {x}")
            }
        };
        self.value(instruction)
    }

    /// A few steps on the integer that is as large as `ty`.
    pub(super) fn wide(&mut self, ty: Ints) -> String {
        let bits = ty.lanes * ty.bits;
        let first = self.words(bits);
        let last = (0..self.random.u8(1..4)).fold(first, |x, _| self.wide_step(bits, &x));
        self.value(format!("bitcast i{bits} {last} to {ty}"))
    }

    /// A chain of the carry intrinsics, whose words are each chosen by one compare and inserted in turn.
    pub(super) fn carried(&mut self, ty: Ints) -> String {
        let (bits, name) = (ty.bits, self.pick(&["addcarry", "subborrow"]));
        let pair = format!("{{i8, i{bits}}}");
        let mut carry = if self.random.bool() { self.loaded(8) } else { "0".into() };
        let mut words = Vec::new();
        for _ in 0..ty.lanes {
            let x = self.loaded(bits);
            let y = if self.random.u8(..4) == 0 { "-1".into() } else { self.loaded(bits) };
            let both = self.value(format!("call {pair} @llvm.x86.{name}.{bits}(i8 {carry}, i{bits} {x}, i{bits} {y})"));
            carry = self.value(format!("extractvalue {pair} {both}, 0"));
            words.push([self.value(format!("extractvalue {pair} {both}, 1")), x]);
        }
        let holds = self.value(format!("icmp ne i8 {carry}, 0"));
        let chosen: Vec<String> = words
            .iter()
            .map(|[yes, no]| self.value(format!("select i1 {holds}, i{bits} {yes}, i{bits} {no}")))
            .collect();
        (0..).zip(chosen).fold("poison".into(), |vector, (at, word)| {
            self.value(format!("insertelement {ty} {vector}, i{bits} {word}, i32 {at}"))
        })
    }
}

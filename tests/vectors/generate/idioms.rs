//! Operations that have no instruction at most levels, and those that are cheaper on lanes of a known range.

use super::{Ints, Writer};

impl Writer {
    /// A value whose lanes fit `bits` bits, in one of the ways that show it.
    fn fitting(&mut self, ty: Ints, bits: u32) -> String {
        let (x, lane, unused) = (self.operand(ty), ty.bits, ty.bits - bits);
        let clamp = |w: &mut Writer, name: &str, x: &str, limit: i64| {
            w.value(format!("call {ty} @llvm.{name}({ty} {x}, {ty} splat (i{lane} {limit}))"))
        };
        match self.random.u8(..7) {
            6 if lane == 64 && bits == 32 => self.interleaved_with_zeros(ty),
            0 => self.value(format!("and {ty} {x}, splat (i{lane} {})", (1u64 << bits) - 1)),
            1 => self.value(format!("lshr {ty} {x}, splat (i{lane} {unused})")),
            2 => self.value(format!("ashr {ty} {x}, splat (i{lane} {unused})")),
            3 => self.value(format!("shl {ty} {x}, splat (i{lane} {unused})")),
            4 => {
                let raised = clamp(self, "smax", &x, -1 << (bits - 1));
                clamp(self, "smin", &raised, (1 << (bits - 1)) - 1)
            }
            _ => {
                let raised = clamp(self, "smax", &x, 0);
                let name = self.pick(&["smin", "umin"]);
                clamp(self, name, &raised, (1 << bits) - 1)
            }
        }
    }

    /// Lanes of 64 bits whose upper halves are zero, but for one now and then.
    fn interleaved_with_zeros(&mut self, ty: Ints) -> String {
        let halves = Ints { lanes: 2 * ty.lanes, bits: 32 };
        let (x, stray) = (self.operand(halves), self.random.u32(..4 * halves.lanes));
        let source = |at: u32| if at.is_multiple_of(2) || at == stray { at / 2 } else { halves.lanes };
        let order: Vec<String> = (0..halves.lanes).map(|at| format!("i32 {}", source(at))).collect();
        let mask = format!("<{} x i32> <{}>", halves.lanes, order.join(", "));
        let spread = self.value(format!("shufflevector {halves} {x}, {halves} zeroinitializer, {mask}"));
        let (step, other) =
            self.pick(&[("shl", "splat (i32 1)"), ("add", &spread), ("add", &x), ("and", &x), ("or", &x)]);
        let changed = self.value(format!("{step} {halves} {spread}, {other}"));
        self.value(format!("bitcast {halves} {changed} to {ty}"))
    }

    /// A truncation or a product of such values.
    pub(super) fn bounded(&mut self, ty: Ints) -> String {
        if ty.bits < 64 && self.random.bool() {
            let wide = Ints { bits: (ty.bits * self.pick(&[2, 2, 4])).min(64), ..ty };
            let bits = ty.bits + self.pick(&[0, 0, 0, 1]);
            let x = self.fitting(wide, bits);
            return self.value(format!("trunc {wide} {x} to {ty}"));
        }
        let [x, y] = [(); 2].map(|_| {
            let bits = ty.bits / 2 + 1 - self.pick(&[0, 1, 1, 2]);
            self.fitting(ty, bits)
        });
        self.value(format!("mul {ty} {x}, {y}"))
    }

    pub(super) fn uncommon(&mut self, ty: Ints) -> String {
        let [x, y] = [(); 2].map(|_| self.operand(ty));
        let (lane, flags) = (format!("i{}", ty.bits), Ints { bits: 1, ..ty });
        let scalar = self.value(format!("extractelement {ty} {y}, i32 1"));
        let splat = |w: &mut Writer, scalar: &str| {
            let first = w.value(format!("insertelement {ty} poison, {lane} {scalar}, i32 0"));
            w.value(format!("shufflevector {ty} {first}, {ty} poison, <{} x i32> zeroinitializer", ty.lanes))
        };
        let instruction = match self.random.u8(..13) {
            12 if ty.lanes <= 32 => {
                let whole = Ints { lanes: 2 * ty.lanes, ..ty };
                let (both, first) = (self.operand(whole), self.random.u32(..2));
                let [one, other] = [first, 1 - first].map(|start| {
                    let order: Vec<String> = (0..ty.lanes).map(|at| format!("i32 {}", 2 * at + start)).collect();
                    let mask = format!("<{} x i32> <{}>", ty.lanes, order.join(", "));
                    self.value(format!("shufflevector {whole} {both}, {whole} poison, {mask}"))
                });
                format!("add {ty} {one}, {other}")
            }
            10 | 11 => {
                let top = 1i128 << (ty.bits - 1);
                let choices = [1, 2, 3, 7, 10, 64, 127, -2, -3, -7, -128, top - 1, -top, 1 - top];
                let count = self.pick(&[7, choices.len()]);
                let divisors: Vec<String> =
                    (0..ty.lanes).map(|_| format!("{lane} {}", self.pick(&choices[..count]))).collect();
                format!("{} {ty} {x}, <{}>", self.pick(&["udiv", "sdiv", "urem", "srem"]), divisors.join(", "))
            }
            0 => format!("call {ty} @llvm.bitreverse({ty} {x})"),
            1 => {
                format!("call {ty} @llvm.{}({ty} {x}, {ty} {y})", self.pick(&["scmp", "ucmp", "usub.sat", "sadd.sat"]))
            }
            2 => {
                let name = self.pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"]);
                let both = self.value(format!("call {{{ty}, {flags}}} @llvm.{name}.with.overflow({ty} {x}, {ty} {y})"));
                let [value, overflows] =
                    [0, 1].map(|at| self.value(format!("extractvalue {{{ty}, {flags}}} {both}, {at}")));
                format!("select {flags} {overflows}, {ty} {y}, {ty} {value}")
            }
            3 => {
                let count = self.value(format!("and {lane} {scalar}, {}", ty.bits - 1));
                format!("{} {ty} {x}, {}", self.pick(&["shl", "lshr", "ashr"]), splat(self, &count))
            }
            4 => {
                let least = self.random.u32(..2);
                let counts: Vec<String> =
                    (0..ty.lanes).map(|_| format!("{lane} {}", self.random.u32(least..ty.bits))).collect();
                format!("{} {ty} {x}, <{}>", self.pick(&["shl", "lshr", "ashr"]), counts.join(", "))
            }
            5 => {
                let index = self.value(format!("urem {lane} {scalar}, {}", ty.lanes));
                let read = self.value(format!("extractelement {ty} {x}, {lane} {index}"));
                format!("insertelement {ty} {y}, {lane} {read}, {lane} {}", self.pick(&[&index[..], "1"]))
            }
            6 => {
                let holds = self.value(format!("icmp slt {lane} {scalar}, 0"));
                format!("select i1 {holds}, {ty} {x}, {ty} {y}")
            }
            7 if ty.lanes.is_multiple_of(4) => {
                let half = Ints { lanes: ty.lanes / 2, ..ty };
                let [x, y] = [(); 2].map(|_| self.operand(half));
                let order: Vec<String> =
                    (0..ty.lanes).map(|at| format!("i32 {}", at / 4 + at % 4 * ty.lanes / 4)).collect();
                format!("shufflevector {half} {x}, {half} {y}, <{} x i32> <{}>", ty.lanes, order.join(", "))
            }
            // These take a truncation to i1 for a condition, and no other.
            8 if ty.bits < 64 => {
                let narrow = self.extended("trunc", Ints { bits: 2 * ty.bits, ..ty }, ty);
                let name = self.pick(&["or", "and"]);
                let all = self.value(format!("call {lane} @llvm.vector.reduce.{name}({ty} {narrow})"));
                format!("insertelement {ty} {x}, {lane} {all}, i32 0")
            }
            _ => {
                let first = self.mask(ty.lanes, 0);
                let chain = (0..9).fold(first, |all, _| {
                    let (own, logic) = (self.mask(ty.lanes, 0), self.pick(&["xor", "xor", "or", "and"]));
                    self.value(format!("{logic} {flags} {all}, {own}"))
                });
                format!("select {flags} {chain}, {ty} {x}, {ty} {y}")
            }
        };
        self.value(instruction)
    }

    /// An operation on any floats, whose result has no NaN, and no zero whose sign is open.
    pub(super) fn special_floats(&mut self, ty: Ints) -> String {
        let lane = if ty.bits == 64 { "double" } else { "float" };
        let (own, flags) = (format!("<{} x {lane}>", ty.lanes), Ints { bits: 1, ..ty });
        let [x, y] = [(); 2].map(|_| {
            let bits = self.operand(ty);
            let any = self.value(format!("bitcast {ty} {bits} to {own}"));
            // The product makes a NaN quiet.
            self.value(format!("fmul {own} {any}, splat ({lane} 0.5)"))
        });
        let instruction = match self.random.u8(..5) {
            0 => return self.value(format!("call {ty} @llvm.fpto{}i.sat({own} {x})", ["s", "u"][self.count % 2])),
            1 => format!("call {own} @llvm.round({own} {x})"),
            2 => format!("call {own} @llvm.{}({own} {x}, {own} splat ({lane} 2.0))", self.pick(&["minnum", "maximum"])),
            _ => {
                let name = self.pick(&["minimum", "maximum", "minimumnum", "maximumnum"]);
                format!("call {own} @llvm.{name}({own} {x}, {own} {y})")
            }
        };
        let result = self.value(instruction);
        let is_nan = self.value(format!("fcmp uno {own} {result}, zeroinitializer"));
        let bits = self.value(format!("bitcast {own} {result} to {ty}"));
        self.value(format!("select {flags} {is_nan}, {ty} splat (i{} 1), {ty} {bits}", ty.bits))
    }
}

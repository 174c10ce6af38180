//! Seeded functions of vector code that has one defined result. Each reads `%in`, and writes every value to `%out`.

mod flow;
mod idioms;
mod masks;
mod wide;

use fastrand::Rng;
use std::fmt::{self, Write};

/// The room of one value in either buffer, and the number of such places.
pub const CELL: usize = 512;
pub const CELLS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
struct Ints {
    lanes: u32,
    bits: u32,
}

impl fmt::Display for Ints {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "<{} x i{}>", self.lanes, self.bits)
    }
}

struct Writer {
    random: Rng,
    text: String,
    count: usize,
    block: String,
    /// The values that later steps may use again.
    values: Vec<(Ints, String)>,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn value(&mut self, instruction: String) -> String {
        self.count += 1;
        writeln!(self.text, "  %v{} = {instruction}", self.count).unwrap();
        format!("%v{}", self.count)
    }

    fn address(&mut self, buffer: &str, cell: usize) -> String {
        self.value(format!("getelementptr i8, ptr {buffer}, i64 {}", CELL * cell))
    }

    fn operand(&mut self, ty: Ints) -> String {
        let known = self.values.iter().rfind(|own| own.0 == ty).map(|own| own.1.clone());
        known.filter(|_| self.random.bool()).unwrap_or_else(|| {
            let cell = self.random.usize(..CELLS);
            let address = self.address("%in", cell);
            self.value(format!("load {ty}, ptr {address}, align 1"))
        })
    }

    fn extended(&mut self, how: &str, from: Ints, to: Ints) -> String {
        let x = self.operand(from);
        self.value(format!("{how} {from} {x} to {to}"))
    }

    fn arithmetic(&mut self, ty: Ints) -> String {
        let [x, y] = [(); 2].map(|_| self.operand(ty));
        let count = self.random.u32(..ty.bits);
        let divisor = self.pick(&[2, 3, 7, 10, 14, 16, 19, 100, 127, -2, -7, -128]);
        let bytes = 8 * self.random.u32(..8);
        let instruction = match self.random.u8(..14) {
            0 => format!("{} {ty} {x}, {y}", self.pick(&["add", "sub", "mul", "and", "xor"])),
            1 => format!("{} {ty} {x}, splat (i{} {count})", self.pick(&["shl", "lshr", "ashr"]), ty.bits),
            2 | 3 => {
                format!("{} {ty} {x}, splat (i{} {divisor})", self.pick(&["udiv", "sdiv", "urem", "srem"]), ty.bits)
            }
            4 => {
                let (name, by) = (self.pick(&["fshl", "fshr"]), self.pick(&[count, bytes]));
                format!("call {ty} @llvm.{name}({ty} {x}, {ty} {x}, {ty} splat (i{} {by}))", ty.bits)
            }
            10 => format!("call {ty} @llvm.{}({ty} {x}, i1 false)", self.pick(&["abs", "ctlz", "cttz"])),
            11 => {
                let counts = self.value(format!("and {ty} {y}, splat (i{} {})", ty.bits, ty.bits - 1));
                format!("{} {ty} {x}, {counts}", self.pick(&["shl", "lshr", "ashr"]))
            }
            12 => {
                let (name, low) = (self.pick(&["fshl", "fshr"]), self.pick(&[&x, &y]));
                format!("call {ty} @llvm.{name}({ty} {x}, {ty} {low}, {ty} {y})")
            }
            13 => {
                let [inner, outer] = [(); 2].map(|_| self.pick(&["and", "or", "xor"]));
                let (second, third) = (self.pick(&[&y[..], &y, "splat (i64 -1)"]), self.operand(ty));
                let first =
                    self.value(format!("{inner} {ty} {x}, {}", second.replace("i64", &format!("i{}", ty.bits))));
                format!("{outer} {ty} {first}, {third}")
            }
            5 => format!("call {ty} @llvm.{}({ty} {x})", self.pick(&["ctpop", "vector.reverse"])),
            6 => {
                format!("call {ty} @llvm.{}({ty} {x}, {ty} {y})", self.pick(&["umin", "smax", "uadd.sat", "ssub.sat"]))
            }
            7 => {
                let name = self.pick(&["smul.fix", "umul.fix", "smul.fix.sat", "umul.fix.sat"]);
                format!("call {ty} @llvm.{name}({ty} {x}, {ty} {y}, i32 {count})")
            }
            8 => {
                let lane = self.value(format!("extractelement {ty} {x}, i32 1"));
                let first = self.value(format!("insertelement {ty} poison, i{} {lane}, i32 0", ty.bits));
                format!("shufflevector {ty} {first}, {ty} poison, <{} x i32> zeroinitializer", ty.lanes)
            }
            _ => {
                let holds = self.value(format!("icmp slt {ty} {x}, {y}"));
                let address = self.address("%in", 1);
                format!("call {ty} @llvm.masked.load(ptr align 1 {address}, <{} x i1> {holds}, {ty} {y})", ty.lanes)
            }
        };
        self.value(instruction)
    }

    fn shuffle(&mut self, ty: Ints) -> String {
        let lanes = self.pick(&[ty.lanes, ty.lanes, ty.lanes, (2 * ty.lanes).min(64), (ty.lanes / 2).max(2)]);
        let [x, y] = [(); 2].map(|_| self.operand(Ints { lanes, ..ty }));
        let (group, part) = (self.pick(&[1, 1, 2, 4, 8]), (128 / ty.bits).min(lanes));
        let (family, start, sides) = (self.random.u8(..8), self.random.u32(..lanes), self.random.u32(1..=2));
        let drawn: Vec<u32> = (0..ty.lanes).map(|_| self.random.u32(..1 << 16)).collect();
        let source = |at: u32| match family {
            0 => drawn[(at / group) as usize] * group + at % group,
            1 => at / part * part + drawn[(at % part) as usize] % part + drawn[(at % part) as usize] / part * lanes,
            2 => at / part * part + drawn[at as usize] % part + drawn[at as usize] / part * lanes,
            3 => at / 2 + at % 2 * lanes + start % 2 * lanes / 2,
            4 => (2 + start % 3) * at + start % 2,
            5 => at + drawn[(at / group) as usize] * lanes,
            6 if (at + start % part) / part != at / part => lanes,
            6 => at + start % part,
            _ => at + start,
        };
        let mask: Vec<String> = (0..ty.lanes).map(|at| format!("i32 {}", source(at) % (sides * lanes))).collect();
        let from = Ints { lanes, ..ty };
        let [x, y] = match self.random.u8(..6) {
            0 => [x, "zeroinitializer".into()],
            1 => ["zeroinitializer".into(), y],
            _ => [x, y],
        };
        self.value(format!("shufflevector {from} {x}, {from} {y}, <{} x i32> <{}>", ty.lanes, mask.join(", ")))
    }

    fn rearrangement(&mut self, ty: Ints) -> String {
        let (part, whole) = (Ints { lanes: ty.lanes / 2, ..ty }, Ints { lanes: (2 * ty.lanes).min(64), ..ty });
        let instruction = match self.random.u8(..4) {
            0 => format!(
                "call {ty} @llvm.vector.extract({whole} {}, i64 {})",
                self.operand(whole),
                whole.lanes - ty.lanes
            ),
            1 => {
                let (old, new) = (self.operand(ty), self.operand(part));
                format!("call {ty} @llvm.vector.insert({ty} {old}, {part} {new}, i64 {})", part.lanes)
            }
            2 => {
                let parts: Vec<String> = (0..2).map(|_| format!("{part} {}", self.operand(part))).collect();
                format!("call {ty} @llvm.vector.interleave2({})", parts.join(", "))
            }
            _ => {
                let whole = Ints { lanes: 2 * ty.lanes, ..ty };
                let x = self.operand(whole);
                let both = self.value(format!("call {{{ty}, {ty}}} @llvm.vector.deinterleave2({whole} {x})"));
                format!("extractvalue {{{ty}, {ty}}} {both}, {}", self.random.u8(..2))
            }
        };
        self.value(instruction)
    }

    /// A vector whose lanes are loaded, computed or zero.
    fn built(&mut self, ty: Ints) -> String {
        let (lane, ways) = (format!("i{}", ty.bits), self.pick(&[1, 2, 4]));
        (0..ty.lanes).fold("poison".into(), |vector, at| {
            let (cell, way) = (self.random.usize(..CELLS), self.random.u8(..ways));
            let address = self.address("%in", cell);
            let loaded = self.value(format!("load {lane}, ptr {address}, align 1"));
            let new = match way {
                0 => loaded,
                1 => self.value(format!("add {lane} {loaded}, {at}")),
                _ => "0".into(),
            };
            self.value(format!("insertelement {ty} {vector}, {lane} {new}, i32 {at}"))
        })
    }

    /// A value that has been in an aligned slot, plus the bits by which that slot's address is off. Past the first
    /// block, the slot is a dynamic one.
    fn stacked(&mut self, ty: Ints) -> String {
        let (x, align) = (self.operand(ty), self.pick(&[32, 64, 128]));
        let slot = self.value(format!("alloca [{CELL} x i8], align {align}"));
        writeln!(self.text, "  store volatile {ty} {x}, ptr {slot}, align {align}").unwrap();
        let address = self.value(format!("ptrtoint ptr {slot} to i{}", ty.bits));
        let excess = self.value(format!("and i{} {address}, {}", ty.bits, align - 1));
        let excess = self.value(format!("insertelement {ty} zeroinitializer, i{} {excess}, i32 0", ty.bits));
        let other = self.arithmetic(ty);
        let kept = self.value(format!("load volatile {ty}, ptr {slot}, align {align}"));
        [excess, other].iter().fold(kept, |sum, term| self.value(format!("add {ty} {sum}, {term}")))
    }

    fn resize(&mut self, ty: Ints) -> String {
        let from = Ints { bits: self.pick(&[8, 16, 32, 64]), ..ty };
        let how = if from.bits < ty.bits { self.pick(&["zext", "sext"]) } else { "trunc" };
        if from == ty { self.operand(ty) } else { self.extended(how, from, ty) }
    }

    /// Arithmetic that C writes in wider integers.
    fn widening(&mut self, ty: Ints) -> String {
        let wide = Ints { bits: if ty.bits == 8 { self.pick(&[16, 32]) } else { 2 * ty.bits }, ..ty };
        let how = self.pick(&["zext", "zext", "sext"]);
        let [x, y] = [(); 2].map(|_| self.extended(how, ty, wide));
        let splat = |number: u64| format!("splat (i{} {number})", wide.bits);
        let result = match self.random.u8(..3) {
            0 => {
                let product = self.value(format!("mul {wide} {x}, {y}"));
                self.value(format!("lshr {wide} {product}, {}", splat(ty.bits.into())))
            }
            1 => {
                let more = self.value(format!("add {wide} {x}, {}", splat(1)));
                let sum = self.value(format!("add {wide} {more}, {y}"));
                self.value(format!("lshr {wide} {sum}, {}", splat(1)))
            }
            _ => {
                let sum = self.value(format!("add {wide} {x}, {y}"));
                self.value(format!(
                    "call {wide} @llvm.umin({wide} {sum}, {wide} {})",
                    splat(u64::MAX >> (64 - ty.bits))
                ))
            }
        };
        self.value(format!("trunc {wide} {result} to {ty}"))
    }

    /// A sum of products or of distances, in the first lane.
    fn sum(&mut self, ty: Ints) -> String {
        let is_product = self.random.bool();
        let (how, bits) = if is_product { ("sext", 16) } else { ("zext", 8) };
        let [x, y] = [(); 2].map(|_| self.extended(how, Ints { bits, ..ty }, ty));
        let mut term = self.value(format!("{} {ty} {x}, {y}", if is_product { "mul" } else { "sub" }));
        if !is_product {
            term = self.value(format!("call {ty} @llvm.abs({ty} {term}, i1 true)"));
        }
        let other = self.operand(ty);
        let terms = self.value(format!("add {ty} {term}, {other}"));
        let sum = self.value(format!("call i32 @llvm.vector.reduce.add({ty} {terms})"));
        let old = if self.random.u8(..4) == 0 { terms } else { other };
        self.value(format!("insertelement {ty} {old}, i32 {sum}, i32 0"))
    }

    /// A sum of more values than there are registers, which all live at once.
    fn crowd(&mut self, ty: Ints) -> String {
        let terms: Vec<String> = (0..self.random.usize(12..40)).map(|_| self.arithmetic(ty)).collect();
        let first = self.operand(ty);
        terms.iter().rev().fold(first, |sum, term| self.value(format!("sub {ty} {term}, {sum}")))
    }

    /// The floats come from integers, so none is a NaN.
    fn floats(&mut self, ty: Ints) -> String {
        let [single, double] = ["float", "double"].map(|name| format!("<{} x {name}>", ty.lanes));
        let [own, other] = if ty.bits == 64 { [double, single] } else { [single, double] };
        let [x, y] = [(); 2].map(|_| {
            let (from, how) = (Ints { bits: self.pick(&[8, 16, 32, 32, 64]), ..ty }, self.pick(&["sitofp", "uitofp"]));
            let mut integers = self.operand(from);
            let is_natural = how == "uitofp" && self.random.bool();
            if is_natural {
                integers = self.value(format!("lshr {from} {integers}, splat (i{} 1)", from.bits));
            }
            let how = if is_natural { self.pick(&["uitofp", "uitofp nneg"]) } else { how };
            let floats = self.value(format!("{how} {from} {integers} to {other}"));
            let floats =
                self.value(format!("{} {other} {floats} to {own}", if ty.bits == 64 { "fpext" } else { "fptrunc" }));
            self.value(format!("fmul {own} {floats}, splat ({} 0.375)", if ty.bits == 64 { "double" } else { "float" }))
        });
        let instruction = match self.random.u8(..5) {
            4 => format!("call {own} @llvm.powi({own} {x}, i32 {})", self.pick(&[2, 3, 4, -1, -2])),
            0 => format!("call {own} @llvm.{}({own} {x})", self.pick(&["floor", "ceil", "roundeven", "fabs"])),
            1 => format!("call {own} @llvm.{}({own} {x}, {own} {y})", self.pick(&["minnum", "maxnum"])),
            2 => format!("call {own} @llvm.fma({own} {x}, {own} {y}, {own} {x})"),
            _ => {
                let order = self.pick(&["olt", "ogt"]);
                let holds = self.value(format!("fcmp {order} {own} {x}, {y}"));
                format!("select <{} x i1> {holds}, {own} {y}, {own} {x}", ty.lanes)
            }
        };
        let result = self.value(instruction);
        self.value(format!("bitcast {own} {result} to {ty}"))
    }
}

pub fn function(seed: u64, cpu: &str) -> String {
    let (text, block) = ("entry:\n".into(), "entry".into());
    let mut w = Writer { random: Rng::with_seed(seed), text, count: 0, block, values: Vec::new() };
    let register = w.pick(&[64, 128, 256, 256, 512, 512, 1024]);
    for cell in 0..CELLS {
        let bits = w.pick(&[8, 16, 32, 32, 64]);
        let lanes = if w.random.u8(..12) == 0 { w.pick(&[6, 12]) } else { (register / bits).clamp(2, 64) };
        let ty = Ints { lanes, bits };
        let value = match w.random.u8(..28) {
            0..3 => w.shuffle(ty),
            3 | 4 => w.resize(ty),
            5 if bits < 64 => w.widening(ty),
            6 if bits == 32 => w.sum(ty),
            7 if bits >= 32 => w.floats(ty),
            // llc crashes on those of less than a register.
            8 if lanes.is_power_of_two() && register >= 256 => w.rearrangement(ty),
            12..15 => w.masked(ty, cell),
            15 if seed.is_multiple_of(16) && register <= 512 => w.crowd(ty),
            16 | 17 => w.bounded(ty),
            18 | 19 => w.uncommon(ty),
            20 if bits >= 32 => w.special_floats(ty),
            21 => w.repeated(ty),
            22 => w.merged(ty),
            23 | 24 if (128..=512).contains(&(lanes * bits)) => w.wide(ty),
            25 if bits >= 32 && lanes <= 8 => w.carried(ty),
            26 => w.built(ty),
            27 => w.stacked(ty),
            _ => w.arithmetic(ty),
        };
        let address = w.address("%out", cell);
        writeln!(w.text, "  store {ty} {value}, ptr {address}, align 1").unwrap();
        w.values.push((ty, value));
    }
    // The narrower width keeps a CPU that prefers 256 bits out of the ZMM registers.
    let attributes = format!("\"target-cpu\"=\"{cpu}\" \"min-legal-vector-width\"=\"{}\"", w.pick(&[256, 512]));
    let frame = w.pick(&["", "", "noredzone", "sspreq"]);
    format!("define void @f{seed}(ptr %in, ptr %out) {frame} {attributes} {{\n{}  ret void\n}}\n", w.text)
}

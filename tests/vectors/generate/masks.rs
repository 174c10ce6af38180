//! Vectors of i1, and what they govern.

use super::{CELL, Ints, Writer};
use std::fmt::Write;

impl Writer {
    /// A vector of i1 with so many `lanes`, from compares, bits, logic and shuffles.
    pub(super) fn mask(&mut self, lanes: u32, depth: u32) -> String {
        let (ty, mask) = (Ints { lanes, bits: self.pick(&[8, 16, 32, 64]) }, Ints { lanes, bits: 1 });
        let instruction = match self.random.u8(..if depth == 0 { 5 } else { 9 }) {
            0 | 1 => {
                let predicate = self.pick(&["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]);
                format!("icmp {predicate} {ty} {}, {}", self.operand(ty), self.operand(ty))
            }
            2 => format!("trunc {ty} {} to {mask}", self.operand(ty)),
            // `llc` selects by the wrong bits of an integer such as i12.
            3 if !lanes.is_power_of_two() => return self.mask(lanes, depth),
            3 => {
                let address = self.address("%in", 2);
                let word = self.value(format!("load i64, ptr {address}, align 1"));
                let bits = if lanes == 64 { word } else { self.value(format!("trunc i64 {word} to i{lanes}")) };
                format!("bitcast i{lanes} {bits} to {mask}")
            }
            4 => {
                let words = Ints { lanes, bits: 32 };
                let floats = format!("<{lanes} x float>");
                let [x, y] =
                    [(); 2].map(|_| self.operand(words)).map(|own| format!("bitcast {words} {own} to {floats}"));
                let [x, y] = [x, y].map(|own| self.value(own));
                match self.pick(&["oeq", "one", "olt", "uge", "ueq", "uno", "ogt", "class"]) {
                    "class" => format!("call {mask} @llvm.is.fpclass({floats} {x}, i32 {})", self.random.u32(1..1023)),
                    predicate => format!("fcmp {predicate} {floats} {x}, {y}"),
                }
            }
            5 | 6 => {
                let [x, y] = [(); 2].map(|_| self.mask(lanes, depth - 1));
                format!("{} {mask} {x}, {y}", self.pick(&["and", "or", "xor"]))
            }
            7 => {
                let [choice, x] = [(); 2].map(|_| self.mask(lanes, depth - 1));
                format!("select {mask} {choice}, {mask} {x}, {mask} splat (i1 {})", self.random.bool())
            }
            _ => {
                let from = Ints { lanes: self.pick(&[lanes, (2 * lanes).min(64), (lanes / 2).max(2)]), bits: 1 };
                let [x, y] = [(); 2].map(|_| self.mask(from.lanes, depth - 1));
                let (start, step) = (self.pick(&[0, 0, 1, lanes]), self.pick(&[1, 1, 3]));
                let order: Vec<String> =
                    (0..lanes).map(|at| format!("i32 {}", (start + step * at) % (2 * from.lanes))).collect();
                format!("shufflevector {from} {x}, {from} {y}, <{lanes} x i32> <{}>", order.join(", "))
            }
        };
        self.value(instruction)
    }

    /// Something that a mask governs. A store goes to `cell` of `%out`, past the value that is stored there later.
    pub(super) fn masked(&mut self, ty: Ints, cell: usize) -> String {
        let (mask, flags) = (self.mask(ty.lanes, 2), Ints { bits: 1, ..ty });
        let [x, y] = [(); 2].map(|_| self.operand(ty));
        let (from, start) = (self.address("%in", 3), self.address("%out", cell));
        let to = self.value(format!("getelementptr i8, ptr {start}, i64 {}", CELL / 2));
        let pointers = format!("<{} x ptr>", ty.lanes);
        let spread = |w: &mut Writer, base: &str| {
            let words = Ints { bits: w.pick(&[32, 64]), ..ty };
            let any = w.operand(words);
            let indices = w.value(format!("and {words} {any}, splat (i{} 15)", words.bits));
            w.value(format!("getelementptr i{}, ptr {base}, {words} {indices}", ty.bits))
        };
        let effect = match self.random.u8(..12) {
            0 => return self.value(format!("{} {flags} {mask} to {ty}", ["zext", "sext"][cell % 2])),
            1 => {
                let bits = self.value(format!("bitcast {flags} {mask} to i{}", ty.lanes));
                let word = if ty.lanes == 64 { bits } else { self.value(format!("zext i{} {bits} to i64", ty.lanes)) };
                format!("store i64 {word}, ptr {to}, align 1")
            }
            2 => {
                let holds = match self.pick(&["or", "and", "xor", "lane"]) {
                    "lane" => {
                        let lane = self.random.u32(..ty.lanes);
                        self.value(format!("extractelement {flags} {mask}, i32 {lane}"))
                    }
                    name => self.value(format!("call i1 @llvm.vector.reduce.{name}({flags} {mask})")),
                };
                return self.value(format!("select i1 {holds}, {ty} {x}, {ty} {y}"));
            }
            3 => {
                return self
                    .value(format!("call {ty} @llvm.masked.load(ptr align 1 {from}, {flags} {mask}, {ty} {y})"));
            }
            4 => return self.value(format!("call {ty} @llvm.masked.expandload(ptr {from}, {flags} {mask}, {ty} {y})")),
            5 => {
                let addresses = spread(self, &from);
                return self.value(format!(
                    "call {ty} @llvm.masked.gather({pointers} align 1 {addresses}, {flags} {mask}, {ty} {y})"
                ));
            }
            6 => format!("call void @llvm.masked.store({ty} {x}, ptr align 1 {to}, {flags} {mask})"),
            7 => format!("call void @llvm.masked.compressstore({ty} {x}, ptr {to}, {flags} {mask})"),
            8 => format!(
                "call void @llvm.masked.scatter({ty} {x}, {pointers} align 1 {}, {flags} {mask})",
                spread(self, &to)
            ),
            _ => {
                let (yes, no) = (self.arithmetic(ty), self.pick(&[&x[..], &y, "zeroinitializer"]));
                return self.value(format!("select {flags} {mask}, {ty} {yes}, {ty} {no}"));
            }
        };
        writeln!(self.text, "  {effect}").unwrap();
        x
    }
}

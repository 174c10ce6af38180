//! GFNI's affine transformation, added to x86-64 from outside. `docs/add-an-instruction.md` walks through this file.
use gisel::{Plugin, Type, Value, dsl::Machine, emit, features, generic::*, instructions, legalize, select};
use gisel_x86_64::machine::*;

features! { static FEATURES; GFNI("gfni") { cpus = "icelake-server alderlake znver4", host = cpuid(7, 0).ecx(8) } }
instructions! {
    static ROWS: Row => asm!;
    Gf2p8affineqb(x: Xmm, matrix: Xmm, n: u8) -> (d: Xmm = x) {
        needs = GFNI, encode("66 0F3A CE /r ib", reg = d, rm = matrix, imm = n), meaning = self::affine(x, matrix, n),
    }
}
legalize! { static LEGALIZE; G_BITREVERSE => legal(v16i8) if GFNI, more, fewer; }
select! { static SELECT; (G_BITREVERSE x): v16i8 => Gf2p8affineqb(x, Load128(literal(&MIRROR)), 0); }
/// The matrix that reverses the bits of a byte, once for each quadword.
const MIRROR: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];

/// Bit `i` of each byte is that of `n`, plus the parity of the byte under row `7 - i` of its quadword of `matrix`.
fn affine(m: &mut Machine, x: Value, matrix: Value, n: u8) -> Value {
    let [x, matrix] = [x, matrix].map(|register| m.low(Type::I8.vector(16), register));
    (0..8).fold(emit!(m, int(ty(x), n.into())), |sum, i| {
        let rows = m.shuffle_vector(matrix, matrix, &[[7 - i; 8], [15 - i; 8]].concat());
        emit!(m, xor(sum, shl(and(ctpop(and(x, rows)), 1), i)))
    })
}

/// The feature, the instruction and the rules.
pub fn plugin() -> Plugin<Row> {
    Plugin::new().with_features(FEATURES).with_instructions(ROWS).with_legalize(LEGALIZE).with_select(SELECT)
}

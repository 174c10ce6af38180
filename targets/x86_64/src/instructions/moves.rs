//! Copies, loads, stores and constants of whole vector registers. None needs alignment, but for `LoadAligned128`.

use crate::emit::{Row, asm, sequences, transfers};
use crate::features::*;
use crate::registers::*;
use gisel::{Address, Type, instructions};

instructions! {
    /// The rows, for the encoder.
    pub static MOVES: Row => asm!;

    for (N, Class, EXTENDED) in [(128, Xmm, EVEX), (256, Ymm, EVEX), (512, Zmm, AVX512F)] {
        Mov~N(a: Class) -> (d: Class) {
            extended = EXTENDED,
            encode(vex("(E)VEX.0F.WIG 28 /r", bits = N, reg = d, rm = a) else movaps Rx(d), Rx(a)),
            meaning = a,
        }
        Load~N(m: Address) -> (d: Class) {
            reads,
            extended = EXTENDED,
            loads = N,
            encode = transfers::load(N / 8, d.into(), m),
            meaning = read(Type::int(N), m),
        }
        Store~N(m: Address, a: Class) {
            writes,
            extended = EXTENDED,
            encode = transfers::store(N / 8, m, a.into()),
            meaning = write(m, a),
        }
    }
    /// With AVX it is atomic.
    LoadAligned128(m: Address) -> (d: Xmm) {
        reads,
        writes,
        encode(vex("VEX.128.0F.WIG 28 /r", reg = d, rm = m) else movaps Rx(d), [m]),
        meaning = read(Type::I128, m),
    }

    Undefined128() -> (d: Xmm) { extended = EVEX, encode = sequences::nothing(), meaning = undefined(Type::I128) }
    for (N, Class) in [(128, Xmm), (256, Ymm)] {
        Zero~N() -> (d: Class) {
            cheap,
            extended = EVEX,
            encode = transfers::clear(d.into()),
            meaning = int(Type::int(N), 0),
        }
    }
    Zero512() -> (d: Zmm) {
        cheap,
        extended = AVX512F,
        encode("EVEX.512.66.0F.W0 EF /r", reg = d, vvvv = d, rm = d),
        meaning = int(Type::int(512), 0),
    }
}

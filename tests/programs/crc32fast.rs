//! Takes the checksums of long and short pieces of one buffer, and combines them.

use crc32fast::Hasher;

fn main() {
    let bytes: Vec<u8> = (0..100_000u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let mut all = Hasher::new();
    for round in 0..40_000 {
        let mut own = Hasher::new();
        own.update(&bytes[round % 64..]);
        for size in [3, 20, 100, 300, 1500] {
            own.update(&bytes[round..][..size]);
        }
        all.combine(&own);
    }
    println!("{:08x}", all.finalize());
}

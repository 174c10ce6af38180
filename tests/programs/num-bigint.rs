//! Multiplies, divides, exponentiates and prints long integers.

use num_bigint::BigUint;

fn main() {
    let factorial: BigUint = (1..20_000u32).map(BigUint::from).product();
    let power = BigUint::from(3u8).pow(60_000);
    let modulus = (BigUint::from(1u8) << 2203) - 1u8;
    let mut sum = BigUint::ZERO;
    for round in 0..20u32 {
        sum += (&factorial + round) * &factorial % &power;
        sum += (&power + round).modpow(&(&modulus - 2u8), &modulus);
    }
    let digits = sum.to_string();
    println!("{} {}", digits.len(), digits.bytes().map(u64::from).sum::<u64>());
}

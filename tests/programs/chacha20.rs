//! Enciphers long and short pieces of one buffer, again and again.

use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};

fn main() {
    let mut bytes = vec![0u8; 65_536];
    for round in 0..10_000usize {
        let mut cipher = ChaCha20::new(&[round as u8; 32].into(), &[(round >> 8) as u8; 12].into());
        cipher.apply_keystream(&mut bytes);
        cipher.apply_keystream(&mut bytes[..round % 1000]);
    }
    println!("{}", bytes.iter().fold(0u64, |hash, &byte| hash.wrapping_mul(31) ^ u64::from(byte)));
}

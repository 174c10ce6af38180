//! The container: a signed list of parts, each with a name of four letters. Every number is little-endian.

mod hash;
mod pipeline;
mod root_signature;
mod signature;

use crate::emit::Shader;
use md5::{Digest, Md5};

/// The checksum stands after the magic, and covers what follows it.
const CHECKSUM: std::ops::Range<usize> = 4..20;
const HEADER: usize = 32;
/// A part starts with its name and its size.
const PART_HEADER: usize = 8;
const VERSION: u32 = 1;

fn words(words: impl IntoIterator<Item = u32>) -> impl Iterator<Item = u8> {
    words.into_iter().flat_map(u32::to_le_bytes)
}

fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(4), 0);
}

pub fn write(shader: &Shader) -> Vec<u8> {
    let bitcode = shader.ir.to_bitcode();
    let [inputs, outputs] = &shader.signatures;
    let mut parts: Vec<(&[u8; 4], Vec<u8>)> = vec![
        (b"SFI0", shader.flags.to_feature_info().to_le_bytes().into()),
        (b"ISG1", signature::write(inputs, false)),
        (b"OSG1", signature::write(outputs, true)),
        (b"PSV0", pipeline::write(shader)),
    ];
    parts.extend(shader.root_signature.as_ref().map(|signature| (b"RTS0", root_signature::write(signature))));
    // No flag is set: the digest is that of the code, and not of a source.
    parts.push((b"HASH", words([0]).chain(Md5::digest(&bitcode)).collect()));
    parts.push((b"DXIL", program(shader, &bitcode)));
    seal(parts)
}

/// The container that holds only `signature`.
pub fn of_root_signature(signature: &gisel::shader::RootSignature) -> Vec<u8> {
    seal(vec![(b"RTS0", root_signature::write(signature))])
}

fn seal(parts: Vec<(&[u8; 4], Vec<u8>)>) -> Vec<u8> {
    let mut starts = Vec::new();
    let mut end = HEADER + 4 * parts.len();
    for (_, contents) in &parts {
        starts.push(end as u32);
        end += PART_HEADER + contents.len();
    }
    let mut bytes = Vec::with_capacity(end);
    bytes.extend(b"DXBC");
    bytes.resize(CHECKSUM.end, 0);
    bytes.extend(words([VERSION, end as u32, parts.len() as u32]).chain(words(starts)));
    for (name, contents) in parts {
        bytes.extend(name.iter().copied().chain(words([contents.len() as u32])));
        bytes.extend(contents);
    }
    let checksum = hash::checksum(&bytes[CHECKSUM.end..]);
    bytes[CHECKSUM].copy_from_slice(&checksum);
    bytes
}

/// The part DXIL. Its header has the stage, the shader model and the size of the part in words. The header of the
/// bitcode follows, with the version of DXIL and where the bitcode is.
fn program(shader: &Shader, bitcode: &[u8]) -> Vec<u8> {
    const MAJOR_MODEL: u32 = 6;
    const MAJOR_DXIL: u32 = 1;
    const BOTH_HEADERS_WORDS: u32 = 6;
    const BITCODE_HEADER_BYTES: u32 = 16;
    let minor = u32::from(shader.model);
    let size = bitcode.len() as u32;
    let header = [
        u32::from(shader.kind.number) << 16 | MAJOR_MODEL << 4 | minor,
        BOTH_HEADERS_WORDS + size / 4,
        u32::from_le_bytes(*b"DXIL"),
        MAJOR_DXIL << 8 | minor,
        BITCODE_HEADER_BYTES,
        size,
    ];
    [&words(header).collect::<Vec<u8>>(), bitcode].concat()
}

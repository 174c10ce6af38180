//! The checksum that Direct3D asks of a container: MD5's rounds with another last block (hlsl-specs, INF-0004).

const INITIAL_STATE: [u32; 4] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];

/// The last block starts with the length in bits, and ends with twice the length plus one. What is left of the data
/// goes between them if it fits there with its end mark, and else into a block before.
pub fn checksum(data: &[u8]) -> [u8; 16] {
    let (whole, rest) = data.as_chunks::<64>();
    let length = data.len() as u32;
    let mut tail = [[0; 64]; 2];
    let fits = rest.len() < 56;
    let (block, start) = if fits { (1, 4) } else { (0, 0) };
    tail[block][start..][..rest.len()].copy_from_slice(rest);
    tail[block][start + rest.len()] = 0x80;
    tail[1][..4].copy_from_slice(&(length << 3).to_le_bytes());
    tail[1][60..].copy_from_slice(&(length << 1 | 1).to_le_bytes());

    let mut state = INITIAL_STATE;
    md5::block_api::compress(&mut state, whole);
    md5::block_api::compress(&mut state, &tail[block..]);
    std::array::from_fn(|at| state[at / 4].to_le_bytes()[at % 4])
}

//! Reads SPIR-V modules for Vulkan, of versions 1.0 to 1.6, into gMIR.
//!
//! The result is an ordinary [`Module`] for either shader target. Everything in the input is honoured, known to be
//! harmless, or refused when an entry point uses it. The [location](gisel::Error::location) of an error is the offset
//! in bytes of its instruction, and [`describe`] names that.
//!
//! ```no_run
//! use gisel_spirv_reader::Options;
//!
//! let bytes = std::fs::read("blur.spv")?;
//! let options = Options::new().entry("main").specialize(0, 16);
//! let module = gisel_spirv_reader::read(&bytes, &gisel_shader::vocabulary(), &options)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotations;
mod blocks;
mod body;
mod constants;
mod declared;
mod entry;
mod ids;
mod module;
mod options;
mod ports;
mod survey;
mod types;
mod variables;
mod words;

pub use options::{Options, Specialization};

use gisel::{Location, Module, Result, Vocabulary};
use rspirv::spirv::{Decoration, Op};

/// The triple of the modules that are read.
pub const TRIPLE: &str = "spirv-vulkan";

/// Whether `bytes` start as a SPIR-V module does, in either byte order.
pub fn is_spirv(bytes: &[u8]) -> bool {
    words::byte_order(bytes).is_some()
}

/// The module in `bytes`. An instruction that an opcode of `vocabulary` names in its declaration becomes that opcode.
pub fn read(bytes: &[u8], vocabulary: &Vocabulary, options: &Options) -> Result<Module> {
    let words = words::of(bytes)?;
    module::read(&words::Binary::decode(&words)?, vocabulary, options)
}

/// The numbers of the specialization constants that the module in `bytes` has.
pub fn specialization_ids(bytes: &[u8]) -> Result<Vec<u32>> {
    let words = words::of(bytes)?;
    let id = |own: &words::Instruction| match (own.op, own.operands) {
        (Op::Decorate, &[_, decoration, id]) if decoration == Decoration::SpecId as u32 => Some(id),
        _ => None,
    };
    Ok(words::Binary::decode(&words)?.instructions.iter().filter_map(id).collect())
}

/// The instruction at `location` of the module in `bytes`, as in `word 52: OpFAdd`.
pub fn describe(bytes: &[u8], location: Location) -> Option<String> {
    let offset = location.offset()?;
    let first = words::byte_order(bytes)?(*bytes.get(offset..)?.first_chunk().unwrap_or(&[0xff; 4]));
    Some(match Op::from_u32(first & 0xffff).filter(|_| offset >= 4 * words::HEADER) {
        Some(op) => format!("word {}: Op{op:?}", offset / 4),
        None => format!("word {}", offset / 4),
    })
}

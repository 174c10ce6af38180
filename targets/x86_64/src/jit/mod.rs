//! The x86-64 instance of the JIT linker: the relocations of the psABI, the stubs and the thread-local sequence.

mod runtime;

use crate::X86_64;
use crate::emit::{Draft, draft};
use crate::relocations::*;
use gisel::native::Architecture;
use gisel::{Error, ErrorKind, Result};
use gisel_jit::{Hole, JitTarget, Referent, Runtime, Stub};
use std::ffi::CStr;

/// Links images that were compiled for [`X86_64`] into this process. [`gisel_jit::Linker`] has its methods.
pub type Linker = gisel_jit::Linker<X86_64>;

/// The dynamic relocations of a slot in the GOT and in the PLT.
const R_GLOB_DAT: u32 = 6;
const R_JUMP_SLOT: u32 = 7;

/// The size of a displacement, which ends each instruction that is patched here.
const DISPLACEMENT: usize = size_of::<i32>();
/// The size of `jmp [rip + displacement]`.
const INDIRECT_JUMP: usize = 2 + DISPLACEMENT;

// The general-dynamic sequence: two instructions without their displacements, each padded with prefixes.
const LEA_RDI: [u8; 4] = [0x66, 0x48, 0x8d, 0x3d];
const CALL: [u8; 4] = [0x66, 0x66, 0x48, 0xe8];

impl JitTarget for X86_64 {
    const ARCHITECTURE: Architecture = Architecture::X86_64;
    const ADDRESS_RELOCATIONS: &[u32] = &[R_64, R_GLOB_DAT, R_JUMP_SLOT];

    /// These are libgcc's, and serve `__builtin_cpu_supports`.
    const VERSIONED_SYMBOLS: &[(&str, &CStr)] = &[("__cpu_", c"GCC_4.8.0")];

    /// A displacement has 32 bits, and this leaves room for its addend.
    const CALL_REACH: usize = (1 << 31) - (1 << 20);
    const RUNTIME: Option<&'static Runtime> = Some(&runtime::RUNTIME);

    fn referent(kind: u32) -> Option<Referent> {
        match kind {
            R_64 | R_32 | R_32S | R_16 | R_8 | R_PC64 | R_PC32 | R_PC16 | R_PC8 | R_GOTPC32 | R_GOTPC64 => {
                Some(Referent::Symbol)
            }
            R_PLT32 => Some(Referent::Plt),
            R_GOTPCREL | R_GOTPCREL64 | R_GOTPCRELX | R_REX_GOTPCRELX | R_TLSGD => Some(Referent::Got),
            R_GOTTPOFF | R_TPOFF32 => Some(Referent::ThreadLocal),
            _ => None,
        }
    }

    fn patch(mut hole: Hole<'_>, address: usize) -> Result<()> {
        let distance = address.wrapping_sub(hole.address);
        match hole.kind {
            R_64 => hole.put(size_of::<u64>(), address),
            R_32 | R_32S => hole.put(size_of::<u32>(), address),
            R_16 => hole.put(size_of::<u16>(), address),
            R_8 => hole.put(size_of::<u8>(), address),
            R_PC64 | R_GOTPC64 | R_GOTPCREL64 => hole.put(size_of::<u64>(), distance),
            R_PC16 => hole.put(size_of::<u16>(), distance),
            R_PC8 => hole.put(size_of::<u8>(), distance),
            _ => hole.put(DISPLACEMENT, distance),
        }
    }

    /// The hole ends an initial-exec or a local-exec sequence, and the general-dynamic one is just as long.
    fn patch_thread_local(hole: Hole<'_>, got_entry: usize, tls_get_addr: usize) -> Result<()> {
        let call_end = hole.address + DISPLACEMENT;
        let lea_end = hole.address - CALL.len();
        let to_entry = displacement(lea_end, got_entry)?.to_le_bytes();
        let to_routine = displacement(call_end, tls_get_addr)?.to_le_bytes();
        let parts = [LEA_RDI, to_entry, CALL, to_routine];
        let sequence = parts.as_flattened();
        let end = hole.offset + DISPLACEMENT;
        hole.section[end - sequence.len()..end].copy_from_slice(sequence);
        Ok(())
    }

    fn write_stub(stub: Stub, code: &mut [u8], address: usize) -> Result<()> {
        let instructions: &[Draft] = match stub {
            Stub::Plt { got_entry } => {
                let distance = displacement(address + INDIRECT_JUMP, got_entry)?;
                &[draft!(jmp QWORD [rip + distance])]
            }
            Stub::Bind { function, argument } => {
                &[draft!(mov rsi, QWORD argument as i64), draft!(mov rax, QWORD function as i64; jmp rax)]
            }
            // The push aligns the stack for the call.
            Stub::Outermost => &[draft!(push rax; call rcx; pop rcx; ret)],
        };
        let bytes = instructions.iter().flat_map(|instruction| instruction.bytes());
        code.iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
        Ok(())
    }

    /// The processor keeps its instruction cache coherent with stores.
    fn flush_instruction_cache(_: &[u8]) {}
}

/// The displacement with which an instruction that ends at `end` reaches `target`.
fn displacement(end: usize, target: usize) -> Result<i32> {
    let distance = target.wrapping_sub(end) as isize;
    i32::try_from(distance).map_err(|_| Error::new(ErrorKind::Link, "the module is larger than 2 GiB"))
}

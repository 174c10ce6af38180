//! Links RISC-V images on pages of 64 KiB, whatever the host is, and decodes the patched instructions.

use crate::link::Placing;
use crate::{Hole, Jit, JitTarget, Linker, Referent, Stub, failure};
use gisel::native::Architecture;
use gisel::{Compiler, ErrorKind, Result, Target};
use gisel_riscv::Riscv;
use std::cell::RefCell;
use std::ops::Range;

const PAGE: usize = 64 << 10;
/// The address of an import, which is out of reach of every instruction.
const FAR: usize = 0x1234_5678_9ab0;

const R_64: u32 = 2;
const R_CALL_PLT: u32 = 19;
const R_GOT_HI20: u32 = 20;
const R_PCREL_HI20: u32 = 23;
const R_PCREL_LO12_I: u32 = 24;
const R_32_PCREL: u32 = 57;

const OPCODE_MASK: u32 = 0x7f;
const AUIPC: u32 = 0x17;
const JALR: u32 = 0x67;
const LOAD: u32 = 0x03;
const ADDI: u32 = 0x13;
/// `auipc t3, 0`, `ld t3, 0(t3)` and `jr t3`.
const PLT_ENTRY: [u32; 3] = [0x0000_0e17, 0x000e_3e03, 0x000e_0067];

thread_local! {
    static FLUSHED: RefCell<Vec<Range<usize>>> = const { RefCell::new(Vec::new()) };
}

fn add_bits(code: &mut [u8], bits: u32) {
    let word: &mut [u8; 4] = code.first_chunk_mut().unwrap();
    *word = (u32::from_le_bytes(*word) | bits).to_le_bytes();
}

/// The low 12 bits are added with their sign, so the high part is rounded.
fn patch_high(code: &mut [u8], distance: usize) {
    add_bits(code, distance.wrapping_add(0x800) as u32 & !0xfff);
}

fn patch_low(code: &mut [u8], distance: usize) {
    add_bits(code, (distance as u32) << 20);
}

impl JitTarget for Riscv {
    const ARCHITECTURE: Architecture = Architecture::Riscv64;
    const ADDRESS_RELOCATIONS: &[u32] = &[R_64];

    fn referent(kind: u32) -> Option<Referent> {
        match kind {
            R_PCREL_HI20 | R_32_PCREL => Some(Referent::Symbol),
            R_CALL_PLT => Some(Referent::Plt),
            R_GOT_HI20 => Some(Referent::Got),
            R_PCREL_LO12_I => Some(Referent::Paired),
            _ => None,
        }
    }

    fn patch(mut hole: Hole<'_>, address: usize) -> Result<()> {
        let distance = address.wrapping_sub(hole.address);
        let code = &mut hole.section[hole.offset..];
        match hole.kind {
            R_32_PCREL => hole.put(4, distance)?,
            // The distance counts from the `auipc` just before.
            R_PCREL_LO12_I => patch_low(code, distance.wrapping_add(4)),
            R_CALL_PLT => {
                patch_high(code, distance);
                patch_low(&mut code[4..], distance);
            }
            _ => patch_high(code, distance),
        }
        Ok(())
    }

    fn patch_thread_local(_: Hole<'_>, _: usize, _: usize) -> Result<()> {
        Err(failure("no relocation of this target refers to a thread-local variable"))
    }

    /// Nothing runs here, so only the stubs that the tests follow are written.
    fn write_stub(stub: Stub, code: &mut [u8], address: usize) -> Result<()> {
        if let Stub::Plt { got_entry } = stub {
            code[..12].copy_from_slice(PLT_ENTRY.map(u32::to_le_bytes).as_flattened());
            patch_high(code, got_entry - address);
            patch_low(&mut code[4..], got_entry - address);
        }
        Ok(())
    }

    fn flush_instruction_cache(code: &[u8]) {
        let range = code.as_ptr_range();
        FLUSHED.with_borrow_mut(|all| all.push(range.start.addr()..range.end.addr()));
    }
}

fn link(text: &str) -> Result<Jit> {
    let target = Riscv::new();
    let program = gisel_llvm::read(text.as_bytes(), target.vocabulary())?;
    let image = Compiler::new(&target).compile(&program)?;
    Linker::<Riscv>::new().define("far", std::ptr::without_provenance(FAR)).link_at(&image, Placing::Program(PAGE))
}

fn address(jit: &Jit, name: &str) -> usize {
    jit.address(name).unwrap().addr()
}

fn read<const N: usize>(address: usize) -> [u8; N] {
    // SAFETY: the tests only read the memory of their modules.
    unsafe { std::ptr::with_exposed_provenance::<[u8; N]>(address).read() }
}

/// The opcode after the first `auipc` from `start` on, and the address that the two compute.
fn follow(start: usize) -> (u32, usize) {
    let word = |at| u32::from_le_bytes(read(at));
    let auipc = (start..).step_by(4).find(|&at| word(at) & OPCODE_MASK == AUIPC).unwrap();
    let high = (word(auipc) & !0xfff) as i32;
    let low = word(auipc + 4) as i32 >> 20;
    (word(auipc + 4) & OPCODE_MASK, auipc.wrapping_add_signed(high as isize + low as isize))
}

/// The access that the kernel gives to `address`, as in `r-x`.
fn access(address: usize) -> String {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let number = |digits: &str| usize::from_str_radix(digits, 16).unwrap();
    let holds_address = |line: &&str| {
        let (start, end) = line.split(' ').next().unwrap().split_once('-').unwrap();
        (number(start)..number(end)).contains(&address)
    };
    let line = maps.lines().find(holds_address).unwrap();
    line.split(' ').nth(1).unwrap()[..3].into()
}

const MODULE: &str = "
    @variable = internal global i64 7
    @pointer = global ptr @variable
    @table = constant [9000 x i64] zeroinitializer
    declare void @far()
    define internal void @near() { ret void }
    define void @calls_near() { call void @near()\n ret void }
    define void @calls_far() { call void @far()\n ret void }
    define ptr @takes_far() { ret ptr @far }
    define ptr @takes_variable() { ret ptr @variable }";

#[test]
fn patched_instructions_reach_their_symbols() {
    let jit = &link(MODULE).unwrap();
    assert_eq!(follow(address(jit, "calls_near")), (JALR, address(jit, "near")));
    assert_eq!(follow(address(jit, "takes_variable")), (ADDI, address(jit, "variable")));
    assert_eq!(usize::from_le_bytes(read(address(jit, "pointer"))), address(jit, "variable"));

    let (opcode, got_entry) = follow(address(jit, "takes_far"));
    assert_eq!((opcode, usize::from_le_bytes(read(got_entry))), (LOAD, FAR));
    let (opcode, plt_entry) = follow(address(jit, "calls_far"));
    assert_eq!((opcode, follow(plt_entry)), (JALR, (LOAD, got_entry)));
}

#[test]
fn one_flush_covers_the_code_and_the_plt() {
    let jit = &link(MODULE).unwrap();
    let [flushed] = &FLUSHED.take()[..] else { panic!("the cache is flushed once") };
    let (_, plt_entry) = follow(address(jit, "calls_far"));
    assert_eq!(flushed.start, address(jit, "near") / PAGE * PAGE);
    assert!(flushed.contains(&address(jit, "near")) && flushed.contains(&address(jit, "takes_variable")));
    assert!(flushed.contains(&plt_entry) && flushed.contains(&(plt_entry + size_of_val(&PLT_ENTRY) - 1)));
}

#[test]
fn each_kind_of_access_has_whole_pages() {
    let jit = &link(MODULE).unwrap();
    for (name, expected) in [("near", "r-x"), ("table", "r--"), ("variable", "rw-")] {
        let page = address(jit, name) / PAGE * PAGE;
        assert_eq!([access(page), access(address(jit, name))], [expected; 2], "{name}");
    }
    assert_eq!(access(address(jit, "near") / PAGE * PAGE + PAGE - 1), "r-x");
}

#[test]
fn a_relocation_that_the_target_lacks_is_an_error() {
    let text = "@own = thread_local global i64 1\n define ptr @f() { ret ptr @own }";
    let error = link(text).err().unwrap();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Link, "the JIT cannot apply a relocation of type 21"));
}

//! The scopes, orderings, fence flags and attributes of OpenCL kernels, by the numbers of the SPIR-V specification.

use crate::cases::{self, Case, Language, OPENCL};
use crate::environment::Environment;

/// The names of OpenCL C and of LLVM, and the number.
const SCOPES: [(&str, &str, u32); 5] = [
    ("all_svm_devices", "", 0),
    ("device", "device", 1),
    ("work_group", "workgroup", 2),
    ("sub_group", "subgroup", 3),
    ("work_item", "singlethread", 4),
];
const ORDERS: [(&str, u32); 4] = [("acquire", 0x2), ("release", 0x4), ("acq_rel", 0x8), ("seq_cst", 0x10)];
const FLAGS: [(&str, u32); 4] = [
    ("CLK_LOCAL_MEM_FENCE", 0x100),
    ("CLK_GLOBAL_MEM_FENCE", 0x200),
    ("CLK_IMAGE_MEM_FENCE", 0x800),
    ("CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE", 0x300),
];
/// An atomic access orders local and global memory.
const BOTH: u32 = 0x300;

/// Each barrier and atomic in the listing of `ir`, with those of its operands that are constants.
fn synchronizations(ir: &str) -> Vec<String> {
    let listing = Environment::OpenCl.compile(ir, &["-O2"]).listing();
    let summary = |line: &str| {
        let mut words = line.split_whitespace().skip_while(|word| !word.starts_with("Op"));
        let op = words.next().filter(|op| op.starts_with("OpAtomic") || op.ends_with("Barrier"))?;
        let numbers = words.filter_map(|word| word.strip_prefix("%uint_"));
        Some(Vec::from_iter([&op[2..]].into_iter().chain(numbers)).join(" "))
    };
    listing.lines().filter_map(summary).collect()
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn builtins_keep_their_scopes_orderings_and_flags() {
    let mut rows: Vec<(String, String)> = Vec::new();
    for (at, (name, _, scope)) in SCOPES.into_iter().enumerate() {
        let (flags, memory) = FLAGS[at % 4];
        let (order, strength) = ORDERS[at % 4];
        let tail = format!("memory_order_{order}, memory_scope_{name}");
        let barrier = 0x10 | memory;
        let mut add = |call, expected| rows.push((call, expected));
        add(format!("work_group_barrier({flags}, memory_scope_{name})"), format!("ControlBarrier 2 {scope} {barrier}"));
        add(format!("sub_group_barrier({flags}, memory_scope_{name})"), format!("ControlBarrier 3 {scope} {barrier}"));
        add(format!("barrier({flags})"), format!("ControlBarrier 2 2 {barrier}"));
        add(format!("sub_group_barrier({flags})"), format!("ControlBarrier 3 3 {barrier}"));
        add(format!("atomic_work_item_fence({flags}, {tail})"), format!("MemoryBarrier {scope} {}", strength | memory));
        add(format!("mem_fence({flags})"), format!("MemoryBarrier 2 {}", 0x8 | memory));
        add(format!("read_mem_fence({flags})"), format!("MemoryBarrier 2 {}", 0x2 | memory));
        add(format!("write_mem_fence({flags})"), format!("MemoryBarrier 2 {}", 0x4 | memory));
        add(format!("atomic_fetch_add_explicit(a, x, {tail})"), format!("AtomicIAdd {scope} {}", strength | BOTH));
        let tail = |order| format!("memory_order_{order}, memory_scope_{name}");
        add(format!("atomic_load_explicit(a, {})", tail("acquire")), format!("AtomicLoad {scope} {}", 0x2 | BOTH));
        add(format!("atomic_store_explicit(a, x, {})", tail("relaxed")), format!("AtomicStore {scope} 0"));
        add(
            format!("atomic_compare_exchange_strong_explicit(a, p, x, memory_order_release, {})", tail("acquire")),
            format!("AtomicCompareExchange {scope} {} {}", 0x8 | BOTH, 0x2 | BOTH),
        );
    }
    rows.push(("atomic_exchange(a, x)".into(), format!("AtomicExchange 1 {}", 0x10 | BOTH)));
    let body: String = rows.iter().map(|row| format!("{};\n", row.0)).collect();
    let source = format!("kernel void k(global atomic_int *a, global int *p, int x) {{\n{body}}}");
    let found = synchronizations(&cases::ir(Language::OpenCl, &source, OPENCL, 2));
    assert_eq!(found, Vec::from_iter(rows.into_iter().map(|row| row.1)));
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn instructions_keep_their_scopes() {
    let mut body = String::new();
    let mut expected = Vec::new();
    for (at, (_, name, scope)) in SCOPES.into_iter().enumerate() {
        let given = format!("syncscope(\"{name}\")");
        let address = "ptr addrspace(1) %p";
        body += &format!(
            "%a{at} = atomicrmw xor {address}, i32 %x {given} release
            %b{at} = cmpxchg {address}, i32 %x, i32 %x {given} monotonic monotonic
            %c{at} = load atomic float, {address} {given} acquire, align 4
            store atomic i32 %x, {address} {given} seq_cst, align 4
            fence {given} acq_rel\n"
        );
        expected.push(format!("AtomicXor {scope} {}", 0x4 | BOTH));
        expected.push(format!("AtomicCompareExchange {scope} 0 0"));
        expected.push(format!("AtomicLoad {scope} {}", 0x2 | BOTH));
        expected.push(format!("AtomicStore {scope} {}", 0x10 | BOTH));
        if name != "singlethread" {
            expected.push(format!("MemoryBarrier {scope} {}", 0x8 | BOTH));
        }
    }
    let kernel = |body: &str| {
        format!(
            "target triple = \"spirv64\"\n\
             define spir_kernel void @k(ptr addrspace(1) %p, i32 %x) {{\n{body}\nret void\n}}"
        )
    };
    assert_eq!(synchronizations(&kernel(&body)), expected);
    // This one is a loop around a compare-and-swap.
    let found = synchronizations(&kernel("%old = atomicrmw nand ptr addrspace(1) %p, i32 %x seq_cst"));
    assert!(found.last().unwrap().starts_with("AtomicCompareExchange 0 "), "{found:?}");
}

#[test]
#[ignore = "needs scripts/shader-tools"]
fn attributes_are_execution_modes() {
    let source = "__attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(uint4))) kernel void a() {}
        __attribute__((work_group_size_hint(8, 1, 3), vec_type_hint(double))) kernel void b() {}
        __attribute__((intel_reqd_sub_group_size(16))) kernel void c() {}";
    let listing = Environment::OpenCl.compile(&cases::ir(Language::OpenCl, source, OPENCL, 2), &[]).listing();
    let modes = listing.lines().filter_map(|line| line.trim().strip_prefix("OpExecutionMode "));
    let found = Vec::from_iter(modes.filter(|mode| !mode.ends_with("ContractionOff")));
    let expected = [
        "%a LocalSize 4 2 1",
        "%a VecTypeHint 262146",
        "%b LocalSizeHint 8 1 3",
        "%b VecTypeHint 6",
        "%c SubgroupSize 16",
    ];
    assert_eq!(found, expected);
}

/// The kernel's arguments say that it is to order local memory for the work-group, and to count for the device.
#[test]
#[ignore = "needs scripts/shader-tools"]
fn scopes_and_flags_may_be_variables() {
    let source = "// groups: 1 of 4\n// buffer: words 1 1 2 0\n// buffer: words 0 0 0 0\n\
        // expect 0: 1 1 2 6\n// expect 1: 3 2 1 0
        kernel void turn(global uint *given, global uint *out) {
          local uint staged[4];
          staged[get_local_id(0)] = get_local_id(0);
          work_group_barrier(given[0], given[1]);
          out[get_local_id(0)] = staged[3 - get_local_id(0)];
          atomic_fetch_add_explicit((global atomic_uint *)&given[3], get_local_id(0), memory_order_relaxed, given[2]);
        }";
    let case = [Case::parse("turn", Language::OpenCl, source)];
    let ir = case[0].ir(OPENCL, 2);
    assert_eq!(synchronizations(&ir), ["ControlBarrier 2", "AtomicIAdd 0"]);
    Environment::OpenCl.compile(&ir, &[]).check(&case);
}

//! The wave operations that clang has no HLSL for. Each check holds at any size of a wave, and sets one bit.

use crate::cases::{Case, Language};
use crate::environment::Environment;
use gisel::IntPredicate::Eq;
use gisel::*;
use gisel_shader::opcodes::*;
use gisel_shader::{EntryPoint, Resource, ResourceKind, Storage};

#[test]
#[ignore = "needs scripts/shader-tools"]
fn indices_ballots_and_extremes_follow_from_the_lanes() {
    let mut module = Module::new();
    let mut function = Function::new(&[], &[]);
    let buffer = Storage::Resource(Resource::new(ResourceKind::Structured, 0, 0).writable());
    let buffer = buffer.declare(&mut module, "out", DataType::array(Type::I32.into(), 0)).unwrap();
    let b = &mut Builder::new(&mut function);
    let id = b.local_index();
    let lane = b.lane_index();
    let count = b.lane_count();
    // `x` is negative in the first two lanes alone.
    let x = b.sub(lane, 2);
    let last = b.sub(count, 3);
    let real = b.sitofp(Type::F32, x);
    let mut pairs = Vec::new();
    pairs.push(emit!(b, (add(mul(wave_index(), count), lane), id)));
    pairs.push(emit!(b, (mul(wave_count(), count), int(Type::I32, 64))));
    pairs.push(emit!(b, (lane(wave_ballot(icmp(IntPredicate::Slt, x, 0)), 0), int(Type::I32, 3))));
    pairs.push(emit!(b, (wave_min(x), int(Type::I32, -2))));
    let least = b.int(Type::I32, -2);
    for (opcode, expected) in [(G_WAVE_MIN, least), (G_WAVE_UMIN, least), (G_WAVE_MAX, last), (G_WAVE_UMAX, last)] {
        let [extreme] = b.build(opcode, [Type::F32], &[real.into()]);
        pairs.push((b.fptosi(Type::I32, extreme), expected));
    }
    let none = b.int(Type::I32, 0);
    let passed = pairs
        .iter()
        .fold(none, |all, &(found, expected)| emit!(b, or(shl(all, 1), zext(Type::I32, icmp(Eq, found, expected)))));
    emit!(b, store(passed, ptr_add(address_of(buffer), zext(Type::I64, shl(id, 2))), Align::ONE));
    b.ret(&[]);
    EntryPoint::compute([64, 1, 1]).define(&mut module, "main", function).unwrap();

    let source = format!("; groups: 1\n; buffer: u32 64\n; expect 0:{}", " 0xff".repeat(64));
    Environment::Vulkan.compile_module(&module).check(&[Case::parse("waves", Language::Gmir, &source)]);
}

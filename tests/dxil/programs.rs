//! HLSL that only Direct3D has, against what DXC makes of it. A file in `programs` is a test, with the comments that
//! `cases.rs` reads.

use crate::cases::{Case, Language};
use crate::tools::for_each;
use crate::{compile_text, compute, dxc, sources, triple, validate};

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn programs_give_the_buffers_that_dxc_gives() {
    for_each(
        &Vec::from_iter((0..).zip(sources("programs", "hlsl"))),
        |own| own.1.0.clone(),
        |(at, (name, source))| {
            let mut case = Case::parse(name, Language::Hlsl, source);
            let is_short = source.contains("-fnative-half-type");
            let theirs = dxc::compile(source, if is_short { "cs_6_6 -enable-16bit-types" } else { "cs_6_6" });
            case.expected = Some(compute::run(&case, &dxc::disassemble(&theirs)));
            case.source.insert_str(0, include_str!("builtins.h"));
            for (level, model) in [(0, at % 6), (2, 6 + at % 3), (3, (at + 3) % 6)] {
                let triple = triple(model.max(if is_short { 2 } else { 0 }), "compute");
                let shaders = compile_text(&case.ir(&triple, level), &triple, level > 0).unwrap();
                case.check(&compute::run(&case, &validate(&shaders[0].to_container())));
            }
        },
    );
}

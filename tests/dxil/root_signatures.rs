//! The part RTS0 is DXC's, and a root signature that does not serve its shader is refused as DXC refuses it.

use crate::cases::Language;
use crate::tools::for_each;
use crate::{cases, compile_text, dxc, triple, twins, validate};

const COMPUTE: &str = "cbuffer View : register(b1, space2) { int scale; };
    StructuredBuffer<int> pair[2] : register(t3);
    RWBuffer<int> texels : register(u1);
    RWStructuredBuffer<int> flags : register(u0);
    [RootSignature(\"ROOT\")] [numthreads(1, 1, 1)] void main() { flags[0] = scale + texels[0] + pair[flags[1]][0]; }";

const PIXEL: &str = "cbuffer View : register(b0) { float4 tint; };
    [RootSignature(\"ROOT\")] float4 main() : SV_Target { return tint; }";

/// Our container, from the IR of `from`. `options` are a comment with options for clang.
fn compile(source: &str, options: &str, from: &str, stage: &str) -> gisel::Result<Vec<u8>> {
    let ir = cases::ir(Language::Hlsl, &format!("{options}\n{source}"), from, 2);
    compile_text(&ir, &triple(6, stage), true).map(|shaders| shaders[0].to_container())
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn the_part_is_that_of_dxc() {
    let plain = "UAV(u0), CBV(b1, space=2), DescriptorTable(SRV(t3, numDescriptors=2), UAV(u1))";
    let full = "RootFlags(ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT | DENY_PIXEL_SHADER_ROOT_ACCESS), \
        RootConstants(num32BitConstants=3, b1, space=2), \
        SRV(t9, flags=DATA_STATIC, visibility=SHADER_VISIBILITY_PIXEL), \
        DescriptorTable(SRV(t0, numDescriptors=8, offset=4), \
        UAV(u0, numDescriptors=unbounded, flags=DESCRIPTORS_VOLATILE)), \
        DescriptorTable(Sampler(s0, numDescriptors=2), visibility=SHADER_VISIBILITY_VERTEX), \
        StaticSampler(s2, mipLODBias=-0.1, maxLOD=4, addressU=TEXTURE_ADDRESS_CLAMP), StaticSampler(s3, space=1)";
    let old = ("// clang: -Xclang -fdx-rootsignature-version=rootsig_1_0", "-force-rootsig-ver rootsig_1_0");
    let dxil = triple(6, "compute");
    let pixel = cases::VULKAN.replace("compute", "pixel");
    let runs = [
        (COMPUTE, plain, ("", ""), &*dxil),
        (COMPUTE, plain, old, &dxil),
        (COMPUTE, full, ("", ""), &dxil),
        (COMPUTE, full, ("", ""), cases::VULKAN),
        (
            PIXEL,
            "CBV(b0, visibility=SHADER_VISIBILITY_PIXEL), CBV(b0, visibility=SHADER_VISIBILITY_VERTEX)",
            ("", ""),
            &pixel,
        ),
        ("[RootSignature(\"ROOT\")] [numthreads(1, 1, 1)] void main() {}", "", ("", ""), &dxil),
    ];
    for_each(
        &runs,
        |run| run.1.into(),
        |&(source, root, options, from)| {
            let stage = from.rsplit('-').next().unwrap();
            let source = source.replace("ROOT", root);
            let ours = compile(&source, options.0, from, stage).unwrap();
            validate(&ours);
            let theirs = dxc::compile(&source, &format!("{}s_6_6 {}", &stage[..1], options.1));
            assert_eq!(twins::part(&ours, "RTS0"), twins::part(&theirs, "RTS0"));
        },
    );
}

#[test]
#[ignore = "needs scripts/dxil-tools and clang"]
fn one_that_does_not_serve_its_shader_is_refused() {
    let rows = [
        (COMPUTE, "CBV(b1, space=2), DescriptorTable(SRV(t3, numDescriptors=2), UAV(u1))", "does not bind `flags`"),
        (COMPUTE, "UAV(u0), CBV(b1), DescriptorTable(SRV(t3, numDescriptors=2), UAV(u1))", "does not bind `View`"),
        (COMPUTE, "UAV(u0), CBV(b1, space=2), DescriptorTable(SRV(t3), SRV(t4), UAV(u1))", "does not bind `pair`"),
        (
            COMPUTE,
            "UAV(u0), UAV(u1), CBV(b1, space=2), DescriptorTable(SRV(t3, numDescriptors=2))",
            "descriptor for `texels`",
        ),
        (PIXEL, "CBV(b0, visibility=SHADER_VISIBILITY_VERTEX)", "does not bind `View`"),
        (PIXEL, "RootFlags(DENY_PIXEL_SHADER_ROOT_ACCESS), CBV(b0)", "does not bind `View`"),
    ];
    for_each(
        &rows,
        |row| row.1.into(),
        |&(source, root, message)| {
            let stage = if source == PIXEL { "pixel" } else { "compute" };
            let source = source.replace("ROOT", root);
            let error = compile(&source, "", &cases::VULKAN.replace("compute", stage), stage).unwrap_err();
            assert!(error.message().contains(message) && error.location().offset().is_some(), "{error}");
            assert!(dxc::try_compile(&source, &format!("{}s_6_6", &stage[..1])).is_err(), "DXC takes it");
        },
    );
}

#[test]
fn a_malformed_attribute_is_refused() {
    let rows = [
        ("RootFlags 0", "`RootFlags 0`"),
        ("Version 3", "`Version 3`"),
        ("Version 2; RootFlags 128", "`RootFlags 128`"),
        ("Version 2; UAV 1 0 0 0 0", "`UAV 1 0 0 0 0`"),
        ("Version 2; RootUAV 0 0", "`RootUAV 0 0`"),
        ("Version 2; RootUAV 8 0 0 0", "does not allow"),
        ("Version 2; DescriptorTable 0; UAV 0 0 0 0 0", "empty range"),
        ("Version 2; DescriptorTable 0; UAV 1 0 0 0 0; Sampler 1 0 0 1 0", "does not allow"),
        ("Version 2; RootUAV 0 3 0 0; DescriptorTable 5; UAV 4 0 0 0 0", "a register twice"),
    ];
    for (attribute, message) in rows {
        let text = format!(
            "gmir 1\nfunction @main \"stage\"=\"vertex\" \"root_signature\"=\"{attribute}\" -> () {{\n\
             bb.0:\nG_ENTRY\nG_RETURN\n}}"
        );
        let error = compile_text(&text, "dxil", false).err().unwrap();
        assert!(error.help().unwrap_or(error.message()).contains(message), "{error}");
    }
}

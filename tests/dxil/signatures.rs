//! Random lists of inputs and outputs get the places that DXC gives them.

use crate::tools::for_each;
use crate::{compile_text, dxc, seeds, twins};
use fastrand::Rng;

/// One input or output, in HLSL and as the attributes and the type of gMIR.
struct Port {
    hlsl: String,
    gmir: String,
    ty: String,
}

impl Port {
    fn builtin(hlsl: &str, name: &str, ty: &str) -> Port {
        Port { hlsl: hlsl.into(), gmir: format!(r#""builtin"="{name}""#), ty: ty.into() }
    }

    fn random(random: &mut Rng, location: u32, is_target: bool, has_16_bits: bool) -> Port {
        let lanes = [("float", "f32"), ("uint", "i32"), ("int", "i32"), ("half", "f16"), ("int16_t", "i16")];
        let (scalar, lane) = lanes[random.usize(..if has_16_bits { 7 } else { 4 }).saturating_sub(1) % 5];
        let count = random.u32(1..=4);
        let flat = random.u8(..4) == 0 && !is_target;
        let name = ["TEXCOORD", "COLOR", "a_Name"][random.usize(..3)];
        let semantic = format!("{}{location}", if is_target { "SV_Target" } else { name });
        let signed = scalar.starts_with("int");
        Port {
            hlsl: format!("{} {scalar}{count} NAME : {semantic}", if flat { "nointerpolation" } else { "" }),
            gmir: format!(r#""location"="{location}" "flat"="{flat}" "signed"="{signed}" "semantic"="{semantic}""#),
            ty: if count == 1 { lane.into() } else { format!("<{count} x {lane}>") },
        }
    }
}

/// A shader in HLSL and in gMIR, which reads no input and writes zero to each output.
fn sources(random: &mut Rng, is_vertex: bool, has_16_bits: bool) -> [String; 2] {
    let position = || Port::builtin("float4 NAME : SV_Position", "position", "<4 x f32>");
    let builtins = match is_vertex {
        true => [
            vec![
                Port::builtin("uint NAME : SV_VertexID", "vertex_index", "i32"),
                Port::builtin("uint NAME : SV_InstanceID", "instance_index", "i32"),
            ],
            vec![position()],
        ],
        false => [
            vec![position(), Port::builtin("bool NAME : SV_IsFrontFace", "front_facing", "i1")],
            vec![Port::builtin("float NAME : SV_Depth", "depth", "f32")],
        ],
    };
    let mut parameters = Vec::new();
    let mut variables = String::new();
    let mut bodies = [String::new(), String::new()];
    for (side, mut ports) in ["in", "out"].into_iter().zip(builtins) {
        ports.retain(|_| random.u8(..4) != 0);
        let is_target = side == "out" && !is_vertex;
        let locations = (0..8).filter(|_| random.bool()).collect::<Vec<_>>();
        ports.extend(locations.into_iter().map(|location| Port::random(random, location, is_target, has_16_bits)));
        random.shuffle(&mut ports);
        for (at, Port { hlsl, gmir, ty }) in ports.into_iter().enumerate() {
            let name = format!("{side}{at}");
            parameters.push(format!("{side} {}", hlsl.replace("NAME", &name)));
            variables += &format!("variable @{name} \"storage\"=\"{side}put\" {gmir} = {ty}\n");
            if side == "out" {
                bodies[0] += &format!("{name} = 0;\n");
                bodies[1] += &format!("%{name}:{ty} = G_IMPLICIT_DEF\nG_OUTPUT %{name}, @{name}\n");
            }
        }
    }
    let stage = if is_vertex { "vertex" } else { "fragment" };
    [
        format!("void main({}) {{\n{}}}", parameters.join(",\n"), bodies[0]),
        format!(
            "gmir 1\n{variables}function @main \"stage\"=\"{stage}\" -> () {{\nbb.0:\nG_ENTRY\n{}G_RETURN\n}}\n",
            bodies[1]
        ),
    ]
}

#[test]
#[ignore = "needs scripts/dxil-tools"]
fn random_signatures_are_those_of_dxc() {
    for_each(&Vec::from_iter(0..seeds(100)), u32::to_string, |&seed| {
        let is_vertex = seed % 2 == 0;
        let model = seed % 9;
        let [hlsl, gmir] = sources(&mut Rng::with_seed(seed.into()), is_vertex, model >= 5);
        let profile = format!(
            "{}s_6_{model} {}",
            if is_vertex { 'v' } else { 'p' },
            if model >= 5 { "-enable-16bit-types" } else { "" }
        );
        let shaders = compile_text(&gmir, &format!("dxil-pc-shadermodel6.{model}"), false).unwrap();
        twins::assert_same_interface(&shaders[0].to_container(), &dxc::compile(&hlsl, &profile));
    });
}

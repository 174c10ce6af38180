//! The other stage for a vertex shader or a fragment shader that comes alone.

use crate::front_ends::glsl;
use crate::scene::element_type;
use crate::stage::Stage;
use gisel_dxil::{PipelineStage, SignatureElement};

/// GLSL's name for the type of `element`, and its declaration as an input or an output.
fn declare(element: &SignatureElement, direction: &str, at: usize) -> (String, String) {
    let (ty, signed) = element_type(element);
    let (scalar, prefix, flat) = match (ty.is_float(), signed) {
        (true, _) => ("float", "", ""),
        (_, true) => ("int", "i", "flat"),
        _ => ("uint", "u", "flat"),
    };
    let name = if ty.is_vector() { format!("{prefix}vec{}", ty.lanes()) } else { scalar.into() };
    let (row, column) = element.place.unwrap();
    let declaration =
        format!("layout(location = {}, component = {column}) {flat} {direction} {name} v{at};\n", row - 1);
    (name, declaration)
}

fn at_locations(elements: &[SignatureElement]) -> impl Iterator<Item = (usize, &SignatureElement)> {
    elements.iter().filter(|own| own.location.is_some()).enumerate()
}

/// Two triangles in perspective, which face different ways and give each input values of its own.
fn vertex_shader(inputs: &[SignatureElement]) -> String {
    let mut head = String::from("#version 450\n");
    let mut body = String::from(
        "const vec2 corners[] = {{-1, -1}, {1, -1}, {-1, 1}, {1, 1}, {1, -1}, {-1, 0.8}};\n\
         vec2 corner = corners[gl_VertexIndex % 6];\n\
         gl_Position = vec4(corner, 0.5 + 0.2 * corner.x, 1) * (1.5 + 0.25 * corner.y);\n\
         vec4 near = vec4(corner, corner.x - corner.y, corner.x + corner.y) * 0.17 + 0.4;\n",
    );
    for (at, input) in at_locations(inputs) {
        let (name, declaration) = declare(input, "out", at);
        let value = if input.ty.contains("int") {
            "ivec4(gl_VertexIndex / 3, 2, 1, 0) % 3".into()
        } else {
            format!("near + 0.037 * {at}")
        };
        head += &declaration;
        body += &format!("v{at} = {name}({value});\n");
    }
    format!("{head}void main() {{\n{body}}}\n")
}

/// A shader whose pixels depend on every output.
fn fragment_shader(outputs: &[SignatureElement]) -> String {
    const TARGETS: usize = 8;
    let mut head = format!("#version 450\nlayout(location = 0) out vec4 sums[{TARGETS}];\n");
    let mut body = format!("for (int at = 0; at < {TARGETS}; at++) sums[at] = vec4(0);\n");
    for (at, output) in at_locations(outputs) {
        let lanes = element_type(output).0.lanes() as usize;
        head += &declare(output, "in", at).1;
        body += &format!("sums[{}] += vec4(v{at}{}) * {};\n", at % TARGETS, ", 0".repeat(4 - lanes), 1 + at / TARGETS);
    }
    format!("{head}void main() {{\n{body}}}\n")
}

/// A whole pipeline of which `stage` is a part.
pub fn complete(stage: Stage) -> Vec<Stage> {
    let partner = |source: String, kind| Stage::new(glsl(&source, kind)).unwrap();
    match stage.reflection.stage {
        PipelineStage::Vertex => {
            let fragment = partner(fragment_shader(&stage.reflection.outputs), "frag");
            vec![stage, fragment]
        }
        PipelineStage::Pixel => vec![partner(vertex_shader(&stage.reflection.inputs), "vert"), stage],
        _ => vec![stage],
    }
}

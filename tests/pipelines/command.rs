//! The command and the example, on SPIR-V files.

#[path = "../../examples/wgsl_to_dxil.rs"]
#[allow(dead_code, reason = "its `main` only reads the arguments")]
mod example;

use crate::dxc;
use crate::front_ends::{glsl, wgsl};
use crate::tools::{gisel, output, root};
use gisel_dxil::Reflection;
use std::fs;
use std::process::Command;
use tempfile::TempDir;

const PIPELINE: &str = include_str!("shaders/naga_pipeline.wgsl");

struct Folder(TempDir);

impl Folder {
    fn with(module: &[u8]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::write(folder.0.path().join("in.spv"), module).unwrap();
        folder
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = gisel();
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        output(&mut self.command(arguments))
    }

    /// The command must fail, say each of `words`, and write nothing.
    #[track_caller]
    fn refuses(&self, arguments: &str, words: &[&str]) {
        let count = || fs::read_dir(&self.0).unwrap().count();
        let before = count();
        let finished = self.command(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&finished.stderr);
        assert!(
            matches!(finished.status.code(), Some(1 | 2)) && words.iter().all(|word| message.contains(word)),
            "{message}"
        );
        assert_eq!(count(), before);
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn a_module_compiles_for_both_targets_in_either_byte_order() {
    let module = wgsl(PIPELINE).remove(0);
    let folder = Folder::with(&module);
    folder.run("compile in.spv -o out.dxil");
    folder.run("compile in.spv -o out.spv --entry vertex");
    assert!(folder.read("out.dxil").starts_with(b"DXBC") && gisel_spirv_reader::is_spirv(&folder.read("out.spv")));
    let swapped = Folder::with(&module.chunks(4).flat_map(|word| word.iter().rev().copied()).collect::<Vec<_>>());
    swapped.run("compile in.spv --target dxil -o out.bin");
    assert_eq!(swapped.read("out.bin"), folder.read("out.dxil"));

    folder.run("compile in.spv --target dxil --stop-after legalize -o half.gmir");
    folder.run("compile half.gmir -o whole.bin");
    assert!(folder.read("whole.bin").starts_with(b"DXBC"));
    let explanation = folder.run("explain in.spv --target dxil");
    assert!(explanation.contains("in.spv, word ") && explanation.contains(": OpMatrixTimesVector"), "{explanation}");
}

#[test]
fn the_reflections_of_two_stages_give_one_root_signature() {
    let [vertex, fragment] = &wgsl(PIPELINE)[..] else { panic!("the pipeline has two stages") };
    let folder = Folder::with(vertex);
    fs::write(folder.0.path().join("other.spv"), fragment).unwrap();
    folder.run("compile in.spv -o v.dxil --reflect v.json --bind 0.0=3.4 --bind draw=0.0");
    folder.run("compile other.spv -o f.dxil --reflect f.json --bind 0.0=3.4");
    let reflection = Reflection::from_json(&String::from_utf8(folder.read("v.json")).unwrap()).unwrap();
    assert_eq!(Vec::from_iter(reflection.resources.iter().map(|own| (own.space, own.register))), [(0, 0), (3, 4)]);
    let layout = folder.run("root-signature v.json f.json -o root.bin --layout -");
    let layout: serde_json::Value = serde_json::from_str(&layout).unwrap();
    let kinds = layout["parameters"].as_array().unwrap().iter().map(|own| own["type"].as_str().unwrap());
    assert_eq!(Vec::from_iter(kinds), ["constants", "table", "table", "table", "table"]);
    assert!(folder.read("root.bin").starts_with(b"DXBC"));
    folder.refuses("root-signature v.json in.spv -o bad.bin", &["in.spv", "not the reflection"]);
    folder.refuses("root-signature v.json -o v.json", &["same file"]);
}

#[test]
fn a_mistake_is_named() {
    let module = wgsl(PIPELINE).remove(0);
    let folder = Folder::with(&module);
    folder.refuses("compile in.spv -o out.dxil --entry main", &["no entry point `main`", "`vertex`"]);
    folder.refuses("compile in.spv -o out.dxil --specialize 3=1", &["no specialization constant 3"]);
    folder.refuses("compile in.spv -o out.dxil --bind 0=1.2", &["SET.BINDING"]);
    folder.refuses("compile in.spv -o out.dxil --reflect ./out.dxil", &["same file"]);
    folder.refuses("compile in.spv -o out.spv --flip-y", &["options of dxil"]);
    folder.refuses("compile in.spv -o out.spv --reflect out.json", &["--reflect"]);
    folder.refuses("compile in.spv -o out.o --target x86_64", &["spirv-vulkan and dxil"]);
    Folder::with(&module[..module.len() - 4]).refuses("compile in.spv -o out.dxil", &["in.spv, word "]);
    Folder::with(b"void main() {}\n\n").refuses("compile in.spv -o out.dxil", &["in.spv", "SPIR-V"]);
}

#[test]
#[ignore = "needs scripts/pipeline-tools"]
fn what_is_not_supported_is_refused_by_name() {
    let addresses = "#extension GL_EXT_buffer_reference : require\nlayout(buffer_reference) buffer B { int x; };\n\
        layout(push_constant) uniform P { B b; }; void main() { b.x = 1; }";
    for (stage, source, name) in [
        ("geom", "layout(points) in; layout(points, max_vertices = 1) out; void main() {}", "geometry"),
        ("tesc", "layout(vertices = 3) out; void main() {}", "tessellation"),
        (
            "mesh",
            "#extension GL_EXT_mesh_shader : require\n\
             layout(points, max_vertices = 1, max_primitives = 1) out; void main() {}",
            "mesh",
        ),
        ("rgen", "#extension GL_EXT_ray_tracing : require\nvoid main() {}", "ray tracing"),
        ("comp", addresses, "buffer device addresses"),
        ("vert", "void main() { gl_PointSize = 2; }", "--pixel-points"),
    ] {
        let module = glsl(&format!("#version 460\n// glslang: --target-env vulkan1.3\n{source}"), stage);
        Folder::with(&module).refuses("compile in.spv -o out.dxil", &[name, "in.spv, word "]);
    }
}

#[test]
#[ignore = "needs scripts/dxil-tools"]
fn the_example_writes_signed_shaders() {
    let folder = tempfile::tempdir().unwrap();
    example::translate(&root().join("tests/pipelines/shaders/naga_pipeline.wgsl"), folder.path()).unwrap();
    for name in ["vertex.dxil", "fragment.dxil"] {
        let container = fs::read(folder.path().join(name)).unwrap();
        assert!(dxc::sign(&container).unwrap() == container);
    }
    assert!(fs::read(folder.path().join("root_signature.bin")).unwrap().starts_with(b"DXBC"));
}

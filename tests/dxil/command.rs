//! The command: how it picks the target, the model and the entry point.

use crate::{compile_text, tools};

/// The output of `gisel compile` on `text`, or its message.
fn command(extension: &str, text: &str, options: &str) -> Result<Vec<u8>, String> {
    let input = tempfile::NamedTempFile::with_suffix(extension).unwrap();
    std::fs::write(&input, text).unwrap();
    let mut command = tools::gisel();
    let output =
        command.arg("compile").arg(input.path()).args(["-o", "-"]).args(options.split_whitespace()).output().unwrap();
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

const EMPTY: &str = r#"target triple = "dxilv1.7-pc-shadermodel6.7-compute"
define void @main() #0 {
  ret void
}
attributes #0 = { "hlsl.numthreads"="8,1,1" "hlsl.shader"="compute" "hlsl.wavesize"="32,0,0" }
"#;

#[test]
fn the_triple_gives_the_model_unless_the_option_does() {
    let listing = |options| String::from_utf8(command(".ll", EMPTY, options).unwrap()).unwrap();
    assert!(listing("--emit asm").contains(r#"!{!"cs", i32 6, i32 7}"#));
    assert!(listing("--emit asm --target dxil").contains(r#"!{!"cs", i32 6, i32 7}"#));
    assert!(listing("--emit asm --target dxil-pc-shadermodel6.8").contains("!{i32 32, i32 0, i32 0}"));
    assert_eq!(command(".ll", EMPTY, "").unwrap(), compile_text(EMPTY, "dxil", false).unwrap()[0].to_container());
    let message = command(".ll", &EMPTY.replace("6.7", "6.9"), "").unwrap_err();
    assert!(message.contains("not supported") && message.contains(":1:17"), "{message}");
}

#[test]
fn one_of_several_entry_points_is_picked_by_name_or_by_stage() {
    let compile = |options| command(".gmir", include_str!("twins/triangle.gmir"), options);
    assert!(compile("--target dxil").unwrap_err().contains("--entry"));
    assert!(compile("--target dxil --entry other").unwrap_err().contains("no entry point `other`"));
    let pixel = compile("--target dxil --entry pixel").unwrap();
    assert_eq!(pixel, compile("--target dxil-pc-shadermodel6.6-pixel").unwrap());
    assert_ne!(pixel, compile("--target dxil-pc-shadermodel6.6-vertex").unwrap());
}

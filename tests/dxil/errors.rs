//! What DXIL cannot express is an error at its place. Code that the validator would refuse by its form alone compiles.

use crate::tools::for_each;
use crate::{compile_for, compile_text, triple, validate};
use gisel::{Compiler, Target};
use gisel_dxil::Dxil;

const BUFFER: &str = r#"variable @data "storage"="structured" "binding"="0" "writable"="true" = [0 x i32]"#;
const COMPUTE: &str = r#""stage"="compute" "threads"="1,1,1""#;

const GROUP: &str = r#""stage"="compute" "threads"="8,8,1""#;

/// A module with `@data`, whose address is `%data` and whose first word is `%x`. A `|` starts a line.
fn module(symbols: &str, attributes: &str, body: &str) -> String {
    let start = "bb.0:|G_ENTRY|%data:ptr = G_GLOBAL_VALUE @data, 0|%x:i32 = G_LOAD %data, 4";
    format!("gmir 1|{BUFFER}|{symbols}|function @main {attributes} -> () {{|{start}|{body}|G_RETURN|}}|")
        .replace('|', "\n")
}

/// Checks that the error has `message`, and is in a line that has `place`.
#[track_caller]
fn assert_refused(text: &str, model: u32, message: &str, place: &str) {
    let error = compile_text(text, &format!("dxil-pc-shadermodel6.{model}"), false).err().expect("it is refused");
    assert!(error.message().contains(message), "{error}");
    let offset = error.location().offset().unwrap_or_else(|| panic!("`{error}` has no place"));
    let line = text.lines().nth(text[..offset].matches('\n').count()).unwrap();
    assert!(line.contains(place), "`{error}` is at `{line}`");
}

#[test]
fn instructions_that_the_model_or_the_stage_lacks_are_refused() {
    let rows = [
        (1, "%h:f16 = G_UITOFP %x|G_STORE %h, %data, 2", "f16 needs shader model 6.2", "f16"),
        (5, "%w:i64 = G_ZEXT %x|%o:i64 = G_ATOMICRMW add, %data, %w, relaxed", "no atomics on i64", "G_ATOMICRMW"),
        (8, "%b:i8 = G_TRUNC %x|%o:i8 = G_ATOMICRMW add, %data, %b, relaxed", "no atomics on i8", "G_ATOMICRMW"),
        (8, "%f:f32 = G_UITOFP %x|%d:f32 = G_DDX %f", "compute shader cannot use", "G_DDX"),
        (8, "G_DISCARD", "compute shader cannot use", "G_DISCARD"),
        (8, "%f:f32 = strict G_UITOFP %x|G_STORE %f, %data, 4", "strict", "G_UITOFP"),
        (8, "%f:f80 = G_UITOFP %x|%t:f80 = G_FTAN %f|%y:i32 = G_FPTOUI %t|G_STORE %y, %data, 4", "f80", "f80"),
        (8, "%f:ptr = G_GLOBAL_VALUE @main, 0|G_CALL %f", "recursive", "G_CALL"),
        (8, "G_TRAP", "G_TRAP", "G_TRAP"),
        (
            8,
            "%up:i32 = G_UPDATE_COUNTER %data, 1|%down:i32 = G_UPDATE_COUNTER %data, -1",
            "raised and lowered",
            "COUNTER",
        ),
    ];
    for (model, body, message, place) in rows {
        assert_refused(&module("", COMPUTE, body), model, message, place);
    }
    let waves = |sizes| module("", &format!(r#"{COMPUTE} "wave_size"="{sizes}""#), "");
    assert_refused(&waves("32"), 5, "model 6.6", "@main");
    assert_refused(&waves("8,32,0"), 7, "model 6.8", "@main");
    assert_refused(&waves("24"), 8, "cannot have waves", "@main");
    let vertex = r#""stage"="vertex""#;
    assert_refused(&module("", vertex, "G_BARRIER workgroup"), 8, "vertex shader cannot use", "G_BARRIER");
    assert_refused(&module("", r#""stage"="compute" "threads"="64,32,1""#, ""), 8, "at most 1024 threads", "@main");
}

#[test]
fn variables_past_the_limits_of_direct3d_are_refused() {
    let rows = [
        (r#""storage"="structured" "binding"="1" = [0 x [513 x i32]]"#, "has elements of 2052 bytes"),
        (r#""storage"="uniform" "binding"="1" = [16385 x i32]"#, "65536 bytes"),
        (r#""storage"="typed" "binding"="1" = [0 x <4 x f64>]"#, "at most four lanes and 16 bytes"),
        (r#""storage"="workgroup" = [8193 x i32]"#, "32768 bytes"),
    ];
    for (variable, message) in rows {
        let body = "%other:ptr = G_GLOBAL_VALUE @other, 0|%y:i32 = G_LOAD %other, 4|G_STORE %y, %data, 4";
        assert_refused(&module(&format!("variable @other {variable}"), COMPUTE, body), 6, message, "variable @other");
    }
    let twin = module(
        &BUFFER.replace("@data", "@other"),
        COMPUTE,
        "%other:ptr = G_GLOBAL_VALUE @other, 0|G_STORE %x, %other, 4",
    );
    assert_refused(&twin, 6, "is bound to a register of", "variable @");
    let rows = [
        (r#""location"="8" = i32"#, "past the 8 render targets"),
        (r#""location"="0" = i64"#, "at most four lanes"),
        (r#""location"="0" = i32|variable @first "storage"="output" "location"="0" = i32"#, "of another variable"),
    ];
    for (variable, message) in rows {
        let text = module(&format!(r#"variable @port "storage"="output" {variable}"#), r#""stage"="fragment""#, "");
        assert_refused(&text, 6, message, "\"output\"");
    }
}

#[test]
fn a_bad_mask_in_a_selected_store_is_refused() {
    let typed = r#"variable @texels "storage"="typed" "binding"="1" "writable"="true" = [0 x i32]"#;
    let rows = [
        (6, "data", "1", &["0", "2", "3", "5", "16", "255"][..]),
        (0, "data", "1", &["0", "2", "7"]),
        (6, "texels", "15", &["0", "1", "14"]),
    ];
    for (model, buffer, good, masks) in rows {
        let text = module(typed, COMPUTE, &format!("%to:ptr = G_GLOBAL_VALUE @{buffer}, 4|G_STORE %x, %to, 4"));
        let target = Dxil::for_triple(&triple(model, "compute")).unwrap();
        let read = gisel::text::parse(text.as_bytes(), target.vocabulary()).unwrap();
        let selected = gisel_dxil::run_until(Compiler::new(&target), &read, gisel::Stage::Select).unwrap();
        let text = gisel::text::print(&selected, target.vocabulary());
        let store = text.lines().find(|line| line.contains("BufferStore")).unwrap();
        compile_for(&text, &target, false).unwrap();
        for mask in masks {
            let damaged = format!("{}{mask}", store.strip_suffix(good).unwrap());
            let damaged = text.replace(store, &damaged);
            assert_refused(&damaged, model, "mask", "BufferStore");
            // The verifier judges the mask alone, and the encoder with the lanes and the buffer.
            let verified =
                gisel::text::parse(damaged.as_bytes(), target.vocabulary()).and_then(|own| gisel::verify(&own));
            assert_eq!(verified.is_ok(), ["1", "3", "7"].contains(mask));
        }
    }
}

#[test]
fn a_triple_names_a_model_and_a_stage_that_exist() {
    let text = module("", COMPUTE, "");
    let rows = [
        ("dxil-pc-shadermodel6.9-compute", "shader model that is not supported"),
        ("dxil-pc-shadermodel5.1-compute", "shader model that is not supported"),
        ("dxil-pc-shadermodel6.6-mesh", "stage that is not supported"),
        ("dxil-pc-shadermodel6.6-pixel", "is no pixel shader"),
        ("x86_64-linux-gnu", "is not a triple of DXIL"),
    ];
    for (triple, message) in rows {
        let error = compile_text(&text, triple, false).err().unwrap();
        assert!(error.message().contains(message), "{error}");
    }
}

#[test]
#[ignore = "needs scripts/dxil-tools"]
fn what_is_only_wrong_if_it_runs_is_valid() {
    let symbols = r#"variable @shared "storage"="workgroup" = [4 x i32]
        variable @rows "storage"="uniform" "binding"="1" = [4 x i32]"#;
    let bodies = [
        "%zero:i32 = G_CONSTANT 0|%y:i32 = G_UDIV %x, %zero",
        "%zero:i32 = G_CONSTANT 0|%y:i32 = G_SDIV %x, %zero",
        "%zero:i32 = G_CONSTANT 0|%y:i32 = G_UREM %x, %zero",
        "%any:i32 = G_IMPLICIT_DEF|%y:i32 = G_ADD %x, %any",
        "%y:i32 = G_IMPLICIT_DEF",
        "%y:i32 = G_FREEZE %x|%c:i1 = G_TRUNC %x|G_BRCOND %c, bb.1, bb.2|bb.1:|G_STORE %x, %data, 4|G_BR bb.1|bb.2:",
        "%y:i32 = G_THREAD_ID 0|%first:ptr = G_GLOBAL_VALUE @shared, 0|G_STORE %y, %first, 4",
        "%past:ptr = G_GLOBAL_VALUE @data, -4|%y:i32 = G_LOAD %past, 4",
        "%odd:ptr = G_GLOBAL_VALUE @data, 3|%y:i32 = G_LOAD %odd, 1",
        "%count:i32 = G_CONSTANT 40|%y:i32 = G_SHL %x, %count",
        "%y:i32 = G_FREEZE %x|%c:i1 = G_TRUNC %x|G_BRCOND %c, bb.1, bb.1|bb.1:|G_SWITCH %x, bb.2|bb.2:",
        "%y:i32 = G_FREEZE %x|G_UNREACHABLE|bb.1:",
        "%huge:f32 = G_FCONSTANT 0x7f800000|%y:f32 = G_FASIN %huge",
        "%huge:f32 = G_FCONSTANT 0x7f800000|%y:f32 = G_FLOG %huge",
        "%past:ptr = G_GLOBAL_VALUE @shared, 64|%y:i32 = G_LOAD %past, 4",
        "%past:ptr = G_GLOBAL_VALUE @shared, -4|%y:i32 = G_LOAD %past, 4",
        "%past:ptr = G_GLOBAL_VALUE @rows, 64|%y:i32 = G_LOAD %past, 4",
        "%y:i32 = G_FREEZE %x|%c:i1 = G_TRUNC %x|G_BRCOND %c, bb.1, bb.2
        bb.1:|G_STORE %x, %data, 4|G_UNREACHABLE|bb.2:",
        "%y:i32 = G_FREEZE %x|G_SWITCH %x, bb.1, 1, bb.2, 1, bb.1, 2, bb.2|bb.1:|G_BR bb.2|bb.2:",
    ];
    for_each(
        &bodies,
        |body| body.to_string(),
        |body| {
            for (model, optimize) in [(0, false), (8, true)] {
                let text = module(symbols, GROUP, &format!("{body}|G_STORE %y, %data, 4"));
                validate(&compile_text(&text, &triple(model, "compute"), optimize).unwrap()[0].to_container());
            }
        },
    );
}

#[test]
#[ignore = "needs scripts/dxil-tools"]
fn unusual_interfaces_are_valid() {
    let vertex = r#""stage"="vertex""#;
    let pixel = r#""stage"="fragment""#;
    let copy = |ty: &str| {
        format!(
            "%v:ptr = G_GLOBAL_VALUE @v, 0|%w:ptr = G_ELEMENT_POINTER %v, %x|%y:{ty} = G_LOAD %v, 2|G_STORE %y, %w, 2"
        )
    };
    let pick = "%all:ptr = G_GLOBAL_VALUE @v, 0|%n:i32 = G_NONUNIFORM %x|%v:ptr = G_RESOURCE_AT %all, %n
        %y:i32 = G_LOAD %v, 4|G_STORE %y, %data, 4";
    let mut rows: Vec<(String, &str, String)> = Vec::new();
    let mut add =
        |variable: &str, stage, body: &str| rows.push((format!("variable @v {variable}"), stage, body.into()));
    for (kind, ty) in ["typed", "structured"]
        .into_iter()
        .flat_map(|kind| ["f16", "<3 x i16>", "<4 x f16>", "f64", "<2 x i64>", "<3 x f32>"].map(|ty| (kind, ty)))
    {
        add(
            &format!(r#""storage"="{kind}" "binding"="1" "writable"="true" "signed"="true" = [0 x {ty}]"#),
            GROUP,
            &copy(ty),
        );
    }
    add(r#""storage"="structured" "binding"="1" "writable"="true" = [0 x [4 x i8]]"#, vertex, &copy("i8"));
    add(r#""storage"="bytes" "binding"="1" "writable"="true" = [0 x i32]"#, pixel, &copy("<5 x f64>"));
    add(r#""storage"="bytes" "binding"="1" "writable"="true" "count"="0" = [0 x i32]"#, GROUP, pick);
    add(r#""storage"="typed" "binding"="1" "writable"="true" "count"="8" = [0 x i32]"#, GROUP, pick);
    add(r#""storage"="uniform" "binding"="3" "set"="7" "count"="2" = i32"#, vertex, pick);
    add(r#""storage"="output" "location"="0" = <2 x f32>"#, vertex, "");
    add(r#""storage"="output" "location"="3" = <2 x f32>"#, pixel, "");
    add(r#""storage"="output" "builtin"="position" = <4 x f32>"#, vertex, "G_FENCE seqcst");
    add("= i32", pixel, "%o:i32 = G_ATOMICRMW add, %data, %x, seqcst|%s:i32 = G_WAVE_SUM %o|G_STORE %s, %data, 4");
    add("= i32", GROUP, "G_BARRIER device|G_BARRIER all|%o:i32 = G_ATOMIC_LOAD %data, acquire");
    add("= i32", GROUP, "%f:f32 = G_UITOFP %x|%d:f32 = G_FWIDTH %f|G_STORE %d, %data, 4");
    add("= i32", GROUP, "%n:i32 = G_UPDATE_COUNTER %data, -1|%m:i32 = G_BUFFER_LENGTH %data|G_STORE %m, %data, 4");
    add(
        r#"= [3 x i16], "ab\00\FFc""#,
        GROUP,
        "%v:ptr = G_GLOBAL_VALUE @v, 0|%i:i64 = G_ZEXT %x|%n:i64 = G_ADD %i, %i|%w:ptr = G_PTR_ADD %v, %n
        %y:i16 = G_LOAD %w, 2|G_STORE %y, %data, 2",
    );
    for name in ["dx.op.barrier", "llvm.used", "caf\\C3\\A9 \\FF"] {
        let body = format!("%v:ptr = G_GLOBAL_VALUE @\"{name}\", 0|G_STORE %x, %v, 4|G_BARRIER all");
        rows.push((format!(r#"variable @"{name}" "storage"="workgroup" = i32"#), GROUP, body));
    }
    for_each(
        &rows,
        |row| format!("{row:?}"),
        |(symbols, stage, body)| {
            for model in [2, 6].into_iter().filter(|&model| model == 6 || !body.contains("G_FWIDTH")) {
                let shaders =
                    compile_text(&module(symbols, stage, body), &format!("dxil-pc-shadermodel6.{model}"), false);
                validate(&shaders.unwrap()[0].to_container());
            }
        },
    );
}

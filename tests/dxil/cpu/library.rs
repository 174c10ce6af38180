//! A disassembly as a shared library of the host.
#![allow(unsafe_code)]

use super::Invocation;
use super::operations::{Arguments, Overload, Results};
use std::cell::Cell;
use std::collections::HashMap;
use std::process::Command;

const WAVE_IS_FIRST_LANE: usize = 110;

pub struct Library(libloading::Library);

thread_local! {
    static CURRENT: Cell<*mut ()> = const { Cell::new(std::ptr::null_mut()) };
}

type Operate = extern "C" fn(u32, u32, &Arguments, &mut Results);

extern "C" fn operate(is_float: u32, bits: u32, arguments: &Arguments, results: &mut Results) {
    // SAFETY: `run` has set this to an invocation that lives for the call and that nothing else uses meanwhile.
    let invocation = unsafe { &mut *CURRENT.get().cast::<Invocation>() };
    *results = invocation.operate(Overload { is_float: is_float != 0, bits }, arguments);
}

/// The integer type that holds the bits of `ty`, and the conversions to that and back.
fn as_integer(ty: &str) -> (&str, &'static str, &'static str) {
    match ty {
        "half" => ("i16", "bitcast", "bitcast"),
        "float" => ("i32", "bitcast", "bitcast"),
        "double" => ("i64", "bitcast", "bitcast"),
        "i8*" => ("i64", "ptrtoint", "inttoptr"),
        _ => (ty, "bitcast", "bitcast"),
    }
}

/// Defines the function of `declaration` to pass its scalars through two arrays of words.
fn bridge(declaration: &str, structs: &HashMap<&str, Vec<&str>>) -> String {
    let (result, rest) = declaration.split_once(" @").unwrap();
    let (name, rest) = rest.split_once('(').unwrap();
    let parameters: Vec<&str> = rest.split_once(')').unwrap().0.split(", ").collect();
    let named: Vec<String> = parameters.iter().enumerate().map(|(at, ty)| format!("{ty} %p{at}")).collect();
    // x86-64 returns the third and the fourth float of a struct through the x87, which quiets a NaN.
    let inline = if result.contains(".f") { "alwaysinline" } else { "" };
    let mut text = format!("define internal {result} @{name}({}) {inline} {{\n", named.join(", "));
    text += "%in = alloca [16 x i64]\n%out = alloca [8 x i64]\n";
    let mut scalars = Vec::new();
    for (at, &ty) in parameters.iter().enumerate() {
        let Some(fields) = structs.get(ty) else {
            scalars.push((ty, format!("%p{at}")));
            continue;
        };
        for (field, &own) in fields.iter().enumerate() {
            text += &format!("%p{at}.{field} = extractvalue {ty} %p{at}, {field}\n");
            scalars.push((own, format!("%p{at}.{field}")));
        }
    }
    for (at, (ty, value)) in scalars.into_iter().enumerate() {
        let (int, to, _) = as_integer(ty);
        let extend = if int == "i64" { "bitcast" } else { "zext" };
        text += &format!("%b{at} = {to} {ty} {value} to {int}\n%w{at} = {extend} {int} %b{at} to i64\n");
        text += &format!("%a{at} = getelementptr i64, ptr %in, i32 {at}\nstore i64 %w{at}, ptr %a{at}\n");
    }
    let overload = name.splitn(4, '.').nth(3).unwrap_or("i32");
    let is_float = u8::from(overload.starts_with('f'));
    let bits = &overload[1..];
    text += &format!("%f = load ptr, ptr @operate\ncall void %f(i32 {is_float}, i32 {bits}, ptr %in, ptr %out)\n");
    let fields = structs.get(result).cloned().unwrap_or(if result == "void" { vec![] } else { vec![result] });
    let mut value = "undef".to_owned();
    for (at, ty) in fields.into_iter().enumerate() {
        let (int, _, back) = as_integer(ty);
        text += &format!("%o{at} = getelementptr i64, ptr %out, i32 {at}\n%l{at} = load {int}, ptr %o{at}\n");
        text += &format!("%r{at} = {back} {int} %l{at} to {ty}\n");
        let all = std::mem::replace(&mut value, format!("%r{at}"));
        if structs.contains_key(result) {
            text += &format!("%s{at} = insertvalue {result} {all}, {ty} %r{at}, {at}\n");
            value = format!("%s{at}");
        }
    }
    text + &format!("ret {result} {}\n}}\n", if result == "void" { "" } else { &value })
}

/// For the first line of each loop, the last line that branches back to it.
fn loops(disassembly: &str) -> HashMap<usize, usize> {
    let mut starts = HashMap::new();
    let mut label = None;
    let mut loops = HashMap::new();
    for (number, line) in disassembly.lines().enumerate() {
        if let Some(rest) = line.strip_prefix("; <label>:") {
            label = rest.split(' ').next();
        } else if !line.contains(" = phi ") {
            starts.extend(label.take().map(|label| (label, number)));
            let targets = line.split("label %").skip(1).filter_map(|rest| starts.get(rest.split([',', ' ']).next()?));
            loops.extend(targets.map(|&start| (start, number)));
        }
    }
    loops
}

fn for_host(disassembly: &str) -> String {
    let definitions = disassembly.lines().filter_map(|line| line.strip_suffix(" }")?.split_once(" = type { "));
    let structs = definitions.map(|(name, fields)| (name, fields.split(", ").collect())).collect();
    let mut text = "@operate = global ptr null\n".to_owned() + &bridge("void @dx.op.round(i32)", &structs);
    let loops = if disassembly.contains("@dx.op.wave") { loops(disassembly) } else { HashMap::new() };
    for (number, line) in disassembly.lines().enumerate() {
        // A wave starts a round together, once all its lanes have ended the one before or left the loop.
        text.extend(
            loops.get(&number).map(|end| format!("call void @dx.op.round(i32 {})\n", end << 8 | WAVE_IS_FIRST_LANE)),
        );
        let line = line.split(", !").next().unwrap();
        text += &match line.split_once(' ') {
            Some(("declare", declaration)) if declaration.contains("@dx.op.") => bridge(declaration, &structs),
            Some(("define", _)) => "define void @entry() {".into(),
            Some(("target" | "attributes", _)) => continue,
            _ if line.starts_with('!') || line.contains("@llvm.lifetime") => continue,
            _ if line.starts_with('@') && line.contains("external addrspace(3) ") => {
                line.replace("external addrspace(3) ", "internal ").replace(", align", " zeroinitializer, align")
            }
            _ if line.starts_with('@') => line
                .replace("internal global", "internal thread_local global")
                .replace("= addrspace(3)", "= internal")
                .replace(" addrspace(3)", ""),
            // The number of the operation gets that of the line, which tells the lanes of a wave where the others are.
            _ if let Some((head, rest)) = line.split_once("(i32 ").filter(|_| line.contains("@dx.op.")) => {
                let (operation, rest) = rest.split_at(rest.find([',', ')']).unwrap());
                format!("{head}(i32 {}{rest}", number << 8 | operation.parse::<usize>().unwrap())
            }
            _ => line.replace(" addrspace(3)", ""),
        };
        text += "\n";
    }
    text
}

impl Library {
    pub fn build(disassembly: &str) -> Library {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("shader.ll");
        let library = folder.path().join("shader.so");
        std::fs::write(&source, for_host(disassembly)).unwrap();
        crate::tools::output(
            Command::new("clang-22")
                .args(["-w", "-shared", "-fPIC", "-nostartfiles"])
                .arg(source)
                .arg("-lm")
                .arg("-o")
                .arg(&library),
        );
        // SAFETY: the library has no constructors, and `operate` is the pointer that `for_host` has declared.
        unsafe {
            let library = libloading::Library::new(library).unwrap();
            library.get::<*mut Operate>(b"operate").unwrap().write(operate);
            Library(library)
        }
    }

    pub fn run(&self, invocation: &mut Invocation) {
        CURRENT.set(std::ptr::from_mut(invocation).cast());
        // SAFETY: an entry point takes and returns nothing, and the shaders of the tests stay inside their arrays.
        unsafe { self.0.get::<extern "C" fn()>(b"entry").unwrap()() }
    }
}

//! The generic intrinsics of LLVM with their overloads, from its own TableGen records.

use serde_json::Value as Json;
use std::fmt;
use std::process::Command;

const INCLUDE: &str = "/usr/lib/llvm-22/include";

/// GCC 12's runtime library cannot convert to `bfloat`, which llc needs. `tests/opcodes` has that format.
const FLOATS: [&str; 5] = ["float", "double", "half", "x86_fp80", "fp128"];
const INTEGERS: [&str; 7] = ["i32", "i1", "i8", "i16", "i35", "i64", "i128"];
const LANES: [usize; 2] = [3, 4];

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub element: String,
    pub lanes: Option<usize>,
}

impl Type {
    pub fn with(&self, element: &str) -> Type {
        Type { element: element.into(), lanes: self.lanes }
    }

    pub fn is_float(&self) -> bool {
        FLOATS.contains(&&*self.element)
    }

    /// The width of an integer.
    pub fn bits(&self) -> Option<u32> {
        self.element.strip_prefix('i')?.parse().ok()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.lanes {
            Some(lanes) => write!(f, "<{lanes} x {}>", self.element),
            None => f.write_str(&self.element),
        }
    }
}

/// One overload of an intrinsic. LLVM's verifier may still refuse it.
#[derive(Clone, PartialEq)]
pub struct Overload {
    pub results: Vec<Type>,
    pub parameters: Vec<Type>,
}

pub struct Intrinsic {
    pub name: String,
    /// The positions of the parameters that must be constants.
    pub immediates: Vec<usize>,
    pub overloads: Vec<Overload>,
}

fn is_a(record: &Json, class: &str) -> bool {
    record["!superclasses"].as_array().unwrap().iter().any(|own| own == class)
}

/// The types that may stand for an overloaded type, with vectors of `lanes`.
fn choices(record: &Json, lanes: usize) -> Vec<Type> {
    let any = || [&INTEGERS[..], &FLOATS, &["ptr"]].concat();
    let (elements, shapes) = match record["!name"].as_str().unwrap() {
        "llvm_anyint_ty" => (INTEGERS.to_vec(), vec![None, Some(lanes)]),
        "llvm_anyfloat_ty" => (FLOATS.to_vec(), vec![None, Some(lanes)]),
        "llvm_anyptr_ty" => (vec!["ptr"], vec![None]),
        "llvm_anyvector_ty" => (any(), vec![Some(lanes)]),
        _ => (any(), vec![None, Some(lanes)]),
    };
    let with_shape = |lanes| elements.iter().map(move |&element| Type { element: element.into(), lanes });
    shapes.into_iter().flat_map(with_shape).collect()
}

fn overloads(records: &Json, intrinsic: &Json, lanes: usize) -> Vec<Overload> {
    let record = |reference: &Json| &records[reference["def"].as_str().unwrap()];
    let [results, parameters] = ["RetTypes", "ParamTypes"].map(|key| intrinsic[key].as_array().unwrap());
    let all = || results.iter().chain(parameters).map(record).filter(|own| own["!name"] != "llvm_vararg_ty");
    let mut bindings = vec![Vec::new()];
    for overloaded in all().filter(|own| is_a(own, "LLVMAnyType")) {
        let choices = choices(overloaded, lanes);
        let extend =
            |bound: &Vec<Type>| choices.iter().map(|ty| [&bound[..], std::slice::from_ref(ty)].concat()).collect();
        bindings = bindings.iter().flat_map::<Vec<_>, _>(extend).collect();
    }
    let instantiate = |bound: Vec<Type>| {
        let mut unused = bound.iter();
        let mut resolve = |own: &Json| match own["Number"].as_u64().map(|number| &bound[number as usize % bound.len()])
        {
            _ if is_a(own, "LLVMAnyType") => unused.next().unwrap().clone(),
            Some(other) if is_a(own, "LLVMScalarOrSameVectorWidth") => other.with("i1"),
            Some(other) if is_a(own, "LLVMVectorOfAnyPointersToElt") => other.with("ptr"),
            Some(other) if is_a(own, "LLVMVectorElementType") => Type { lanes: None, ..other.clone() },
            Some(other) => other.clone(),
            None => {
                let name = own["!name"].as_str().unwrap();
                Type { element: name.trim_start_matches("llvm_").trim_end_matches("_ty").into(), lanes: None }
            }
        };
        let mut types: Vec<Type> = all().map(&mut resolve).collect();
        let parameters = types.split_off(results.len());
        Overload { results: types, parameters }
    };
    bindings.into_iter().map(instantiate).collect()
}

pub fn all() -> Vec<Intrinsic> {
    let source = std::fs::read_to_string(format!("{INCLUDE}/llvm/IR/Intrinsics.td")).expect("run scripts/tools");
    let generic: Vec<&str> = source.lines().filter(|line| !line.starts_with("include \"llvm/IR/Intrinsics")).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, generic.join("\n")).unwrap();
    let json =
        crate::tools::output(Command::new("llvm-tblgen-22").args(["--dump-json", "-I", INCLUDE]).arg(file.path()));
    let records: Json = serde_json::from_str(&json).unwrap();
    let intrinsic = |key: &Json| {
        let (key, mut all) = (key.as_str().unwrap(), Vec::new());
        let record = &records[key];
        for overload in LANES.into_iter().flat_map(|lanes| overloads(&records, record, lanes)) {
            if !all.contains(&overload) {
                all.push(overload);
            }
        }
        let name = match record["LLVMName"].as_str().unwrap() {
            "" => key.replacen("int", "llvm", 1).replace('_', "."),
            name => name.into(),
        };
        let properties = record["IntrProperties"].as_array().unwrap().iter();
        let properties = properties.map(|own| &records[own["def"].as_str().unwrap()]).filter(|own| is_a(own, "ImmArg"));
        // TableGen counts the result as number 0.
        let immediates = properties.map(|own| own["ArgNo"].as_u64().unwrap() as usize - 1).collect();
        Intrinsic { name, immediates, overloads: all }
    };
    records["!instanceof"]["Intrinsic"].as_array().unwrap().iter().map(intrinsic).collect()
}

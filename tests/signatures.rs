//! Random IR signatures, of every type and convention that the reader takes, cross between gisel's code and llc's.
//!
//! Each side compares every lane that it receives with the constant that the other side sends. `IR_SIGNATURES` sets how
//! many signatures there are for each set of features.

mod tools;

use fastrand::Rng;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use tools::*;

const FEATURES: [&str; 4] = ["+sse2", "+avx", "+avx2,+f16c", "+soft-float"];
const CONVENTIONS: [&str; 8] =
    ["", "", "preserve_nonecc", "win64cc", "fastcc", "coldcc", "preserve_mostcc", "preserve_allcc"];
const WIDTHS: [u32; 18] = [1, 1, 4, 7, 8, 8, 16, 24, 32, 32, 33, 64, 64, 65, 96, 128, 129, 256];
const FLOATS: [(&str, u32); 7] =
    [("half", 16), ("bfloat", 16), ("float", 32), ("float", 32), ("double", 64), ("fp128", 128), ("x86_fp80", 80)];
const LANES: [u32; 14] = [1, 2, 2, 3, 4, 4, 5, 7, 8, 8, 12, 16, 17, 32];
const CLOBBERS: &str = "~{rax},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11}";
/// How many values a caller keeps across its call.
const KEPT: usize = 12;

#[derive(Clone)]
enum Type {
    /// Its name, and its width.
    Scalar(String, u32),
    Vector(u32, Box<Type>),
    Array(u32, Box<Type>),
    /// Its members, and whether it is packed.
    Struct(Vec<Type>, bool),
}

impl Type {
    fn named(name: &str, bits: u32) -> Type {
        Type::Scalar(name.into(), bits)
    }

    /// llc has no vectors of `x86_fp80`. With soft float it cannot pass one at all, nor vectors of 16-bit floats.
    fn scalar(rng: &mut Rng, has_x87: bool) -> Type {
        let (bits, (float, size)) =
            (WIDTHS[rng.usize(..WIDTHS.len())], FLOATS[rng.usize(..FLOATS.len() - usize::from(!has_x87))]);
        match rng.u32(..10) {
            0 => Type::named("ptr", 64),
            1..5 => Type::named(float, size),
            _ => Type::named(&format!("i{bits}"), bits),
        }
    }

    fn random(rng: &mut Rng, has_x87: bool, depth: u32) -> Type {
        match rng.u32(..if depth < 2 { 10 } else { 7 }) {
            0..4 => Type::scalar(rng, has_x87),
            4..7 => {
                let is_usable = |lane: &Type| has_x87 || !["half", "bfloat"].contains(&&*lane.text());
                let lane = std::iter::repeat_with(|| Type::scalar(rng, false)).find(is_usable).unwrap();
                Type::Vector(LANES[rng.usize(..LANES.len())], lane.into())
            }
            7 => Type::Array(rng.u32(..4), Type::random(rng, has_x87, depth + 1).into()),
            _ => Type::Struct(
                (0..rng.u32(..5)).map(|_| Type::random(rng, has_x87, depth + 1)).collect(),
                rng.u32(..4) == 0,
            ),
        }
    }

    fn members(&self) -> Vec<&Type> {
        match self {
            Type::Scalar(..) => Vec::new(),
            Type::Vector(count, element) | Type::Array(count, element) => vec![element; *count as usize],
            Type::Struct(members, _) => members.iter().collect(),
        }
    }

    fn bracket(&self, inside: String) -> String {
        match self {
            Type::Vector(..) => format!("<{inside}>"),
            Type::Array(..) => format!("[{inside}]"),
            Type::Struct(_, true) => format!("<{{{inside}}}>"),
            _ => format!("{{{inside}}}"),
        }
    }

    fn text(&self) -> String {
        match self {
            Type::Scalar(name, _) => name.clone(),
            Type::Vector(count, element) | Type::Array(count, element) => {
                self.bracket(format!("{count} x {}", element.text()))
            }
            Type::Struct(members, _) => self.bracket(members.iter().map(Type::text).collect::<Vec<_>>().join(", ")),
        }
    }

    /// The bits of a scalar. A float gets a normal number, which no move changes.
    fn bits(name: &str, width: u32, rng: &mut Rng) -> String {
        let digits: String = (0..width.div_ceil(4)).map(|_| rng.digit(16)).collect();
        match name {
            "x86_fp80" => format!("u0x3fff8{}", &digits[5..]),
            _ if name.starts_with('i') => format!("u0x{digits}"),
            _ => format!("u0x3{}", &digits[1..]),
        }
    }

    fn constant(&self, rng: &mut Rng) -> String {
        match self {
            Type::Scalar(name, width) if name.starts_with('i') => Type::bits(name, *width, rng),
            Type::Scalar(name, width) => {
                let cast = if name == "ptr" { "inttoptr" } else { "bitcast" };
                format!("{cast} (i{width} {} to {name})", Type::bits(name, *width, rng))
            }
            _ => {
                let members = self.members().into_iter().map(|own| format!("{} {}", own.text(), own.constant(rng)));
                self.bracket(members.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// The instructions of one function.
#[derive(Default)]
struct Body {
    text: String,
    names: usize,
}

impl Body {
    fn add(&mut self, instruction: String) -> String {
        self.names += 1;
        writeln!(self.text, "  %v{} = {instruction}", self.names).unwrap();
        format!("%v{}", self.names)
    }

    fn fail_if(&mut self, condition: String) {
        let (old, wide) =
            (self.add("load volatile i8, ptr @wrong".into()), self.add(format!("zext i1 {condition} to i8")));
        let new = self.add(format!("or i8 {old}, {wide}"));
        writeln!(self.text, "  store volatile i8 {new}, ptr @wrong").unwrap();
    }

    /// Compares `value` with the constant that `rng` gives for its type. llc trusts an `extension`, so that is tried
    /// too.
    fn check(&mut self, ty: &Type, value: &str, extension: &str, rng: &mut Rng) {
        let Type::Scalar(name, width) = ty else {
            for (index, member) in ty.members().into_iter().enumerate() {
                let part = self.add(match ty {
                    Type::Vector(..) => format!("extractelement {} {value}, i32 {index}", ty.text()),
                    _ => format!("extractvalue {} {value}, {index}", ty.text()),
                });
                self.check(member, &part, "", rng);
            }
            return;
        };
        let cast = if name == "ptr" { "ptrtoint" } else { "bitcast" };
        let (mut bits, mut expected) =
            (self.add(format!("{cast} {name} {value} to i{width}")), Type::bits(name, *width, rng));
        let mut width = *width;
        if let Some(cast) =
            [("signext", "sext"), ("zeroext", "zext")].iter().find(|own| own.0 == extension && width < 32)
        {
            expected = self.add(format!("{} i{width} {expected} to i32", cast.1));
            let extended = self.add(format!("{} i{width} {bits} to i32", cast.1));
            bits = self.add(format!("call i32 asm \"\", \"=r,0\"(i32 {extended})"));
            width = 32;
        }
        let differs = self.add(format!("icmp ne i{width} {bits}, {expected}"));
        self.fail_if(differs);
    }
}

struct Parameter {
    ty: Type,
    extension: &'static str,
    is_by_value: bool,
}

impl Parameter {
    fn random(rng: &mut Rng, has_x87: bool) -> Parameter {
        // Plain words and doubles use up the registers, so that the others meet the end of them.
        let ty = match rng.u32(..5) {
            0 | 1 => Type::named("i64", 64),
            2 => Type::named("double", 64),
            _ => Type::random(rng, has_x87, 0),
        };
        let is_integer = matches!(&ty, Type::Scalar(name, _) if name.starts_with('i'));
        let extension = if is_integer { ["", "signext", "zeroext"][rng.usize(..3)] } else { "" };
        // With soft float, llc gets its own copies wrong.
        Parameter { is_by_value: has_x87 && extension.is_empty() && rng.u32(..10) == 0, ty, extension }
    }

    fn text(&self) -> String {
        if self.is_by_value {
            format!("ptr byval({})", self.ty.text())
        } else {
            format!("{} {}", self.ty.text(), self.extension)
        }
    }
}

struct Signature {
    number: u64,
    features: &'static str,
    convention: &'static str,
    parameters: Vec<Parameter>,
    /// The variable arguments.
    unnamed: Option<Vec<Type>>,
    result: Parameter,
}

impl Signature {
    fn random(number: u64, features: &'static str) -> Signature {
        let (rng, has_x87) = (&mut Rng::with_seed(number), features != "+soft-float");
        let parameters = (0..rng.u32(..12)).map(|_| Parameter::random(rng, has_x87)).collect();
        let plain = [Type::named("i32", 32), Type::named("i64", 64), Type::named("double", 64)];
        let unnamed =
            (has_x87 && rng.u32(..6) == 0).then(|| (0..rng.u32(..12)).map(|_| plain[rng.usize(..3)].clone()).collect());
        let ty = if rng.u32(..5) == 0 { Type::Struct(Vec::new(), false) } else { Type::random(rng, has_x87, 0) };
        let result = if rng.bool() {
            Parameter { ty, extension: "", is_by_value: false }
        } else {
            Parameter::random(rng, has_x87)
        };
        let convention = if unnamed.is_some() { "" } else { CONVENTIONS[rng.usize(..CONVENTIONS.len())] };
        // With soft float, that convention refuses most values of 16 bits.
        let convention = if has_x87 || convention != "preserve_nonecc" { convention } else { "" };
        Signature { number, features, convention, parameters, unnamed, result }
    }

    /// The source of the values that cross, which both sides draw from in the same order.
    fn values(&self) -> Rng {
        Rng::with_seed(!self.number)
    }

    fn head(&self, names: bool) -> String {
        let name = |at: usize| if names { format!("%p{at}") } else { String::new() };
        let parameters = self.parameters.iter().enumerate().map(|(at, own)| format!("{} {}", own.text(), name(at)));
        let list = parameters.chain(self.unnamed.as_ref().map(|_| "...".into())).collect::<Vec<_>>().join(", ");
        format!(
            "{} {} {} @callee{}({list})",
            self.convention,
            self.result.extension,
            self.result.ty.text(),
            self.number
        )
    }

    fn callee(&self) -> String {
        let (mut body, rng) = (Body::default(), &mut self.values());
        for (at, Parameter { ty, extension, is_by_value }) in self.parameters.iter().enumerate() {
            let value = if *is_by_value {
                body.add(format!("load {}, ptr %p{at}, align 1", ty.text()))
            } else {
                format!("%p{at}")
            };
            body.check(ty, &value, extension, rng);
        }
        if let Some(unnamed) = &self.unnamed {
            let list = body.add("alloca [3 x i64]".into());
            writeln!(body.text, "  call void @llvm.va_start(ptr {list})").unwrap();
            for ty in unnamed {
                let value = body.add(format!("va_arg ptr {list}, {}", ty.text()));
                body.check(ty, &value, "", rng);
            }
        }
        let vectors = if self.features == "+soft-float" { 0 } else { 16 };
        let text: String = ["rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11"]
            .map(|own| format!("xorq %{own}, %{own};"))
            .concat();
        let text = (0..vectors).fold(text, |all, number| all + &format!("xorps %xmm{number}, %xmm{number};"));
        let clobbers = (0..vectors).fold(CLOBBERS.to_owned(), |all, number| all + &format!(",~{{xmm{number}}}"));
        writeln!(body.text, "  call void asm sideeffect \"{text}\", \"{clobbers}\"()").unwrap();
        let result = format!("{} {}", self.result.ty.text(), self.result.ty.constant(rng));
        format!(
            "define {} \"target-features\"=\"{}\" {{\n{}  ret {result}\n}}\n",
            self.head(true),
            self.features,
            body.text
        )
    }

    fn caller(&self) -> String {
        let (mut body, rng, mut arguments) = (Body::default(), &mut self.values(), Vec::new());
        for parameter in &self.parameters {
            let mut value = parameter.ty.constant(rng);
            if parameter.is_by_value {
                let slot = body.add(format!("alloca {}", parameter.ty.text()));
                writeln!(body.text, "  store {} {value}, ptr {slot}", parameter.ty.text()).unwrap();
                value = slot;
            }
            arguments.push(format!("{} {value}", parameter.text()));
        }
        arguments.extend(self.unnamed.iter().flatten().map(|ty| format!("{} {}", ty.text(), ty.constant(rng))));
        let kept_types = ["i64", "<2 x double>", "i64"].into_iter().cycle().take(KEPT);
        let kept: Vec<_> = kept_types.map(|ty| (ty, body.add(format!("load volatile {ty}, ptr @kept")))).collect();
        let named = self.parameters.iter().map(|own| if own.is_by_value { "ptr".into() } else { own.ty.text() });
        let shape =
            self.unnamed.as_ref().map(|_| format!("({})", named.chain(["...".into()]).collect::<Vec<_>>().join(", ")));
        let Signature { number, convention, features, result, .. } = self;
        let (ty, shape, arguments) = (result.ty.text(), shape.unwrap_or_default(), arguments.join(", "));
        let value =
            body.add(format!("call {convention} {} {ty} {shape} @callee{number}({arguments})", result.extension));
        body.check(&result.ty, &value, result.extension, rng);
        for (at, (ty, value)) in kept.into_iter().enumerate() {
            writeln!(body.text, "  store volatile {ty} {value}, ptr getelementptr ([2 x i64], ptr @after, i64 {at})")
                .unwrap();
        }
        let definition =
            format!("define void @caller{number}() \"target-features\"=\"{features}\" {{\n{}  ret void\n}}", body.text);
        format!("declare {}\n{definition}\n", self.head(false))
    }
}

/// A program that runs each caller in a process of its own, and prints the numbers of those that go wrong.
fn driver(signatures: &[Signature]) -> String {
    let declarations: String = signatures.iter().map(|own| format!("void caller{}(void);\n", own.number)).collect();
    let calls: String = signatures.iter().map(|own| format!("  run({0}, caller{0});\n", own.number)).collect();
    format!(
        "#include <stdio.h>\n#include <sys/wait.h>\n#include <unistd.h>\n{declarations}\
         char wrong;\n_Alignas(16) long kept[2] = {{42, 42}}, after[{KEPT}][2];\n\
         static void run(int number, void (*caller)(void)) {{\n\
           int status;\n\
           if (!fork()) {{ caller(); for (int i = 0; i < {KEPT}; i++) wrong |= after[i][0] != 42; _exit(wrong); }}\n\
           if (wait(&status), status) printf(\"%d\\n\", number);\n\
         }}\n\
         int main(void) {{\n{calls}}}\n"
    )
}

fn agree(features: &'static str, count: u64) {
    let first = count * FEATURES.iter().position(|&own| own == features).unwrap() as u64;
    let signatures: Vec<Signature> = (first..first + count).map(|number| Signature::random(number, features)).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let header = "target datalayout = \"e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128\"\n\
                  @wrong = external global i8\n@kept = external global i8, align 16\n@after = external global i8, align 16\n";
    for (side, text) in [("callee", Signature::callee as fn(&Signature) -> String), ("caller", Signature::caller)] {
        let source = path(&format!("{side}.ll"));
        std::fs::write(&source, header.to_owned() + &signatures.iter().map(text).collect::<String>()).unwrap();
        let llc = ["-O1", "-filetype=obj", "-relocation-model=pic", "-o"];
        output(Command::new("llc-22").arg(&source).args(llc).arg(path(&format!("{side}-llc.o"))));
        for level in ["-O0", "-O2"] {
            output(gisel().args(["compile", level]).arg(&source).arg("-o").arg(path(&format!("{side}{level}.o"))));
        }
    }
    std::fs::write(path("driver.c"), driver(&signatures)).unwrap();
    output(Command::new("gcc").current_dir(&folder).args(["-c", "driver.c"]));
    let wrong = |caller: &str, callee: &str| -> Vec<u64> {
        let objects = [path("driver.o"), path(&format!("caller{caller}.o")), path(&format!("callee{callee}.o"))];
        link_and_run("gcc", &objects.each_ref().map(Path::new)).lines().map(|line| line.parse().unwrap()).collect()
    };
    // llc's own `coldcc` functions restore the registers of their results.
    let excused = wrong("-llc", "-llc");
    let unexplained: Vec<_> = excused
        .iter()
        .map(|own| &signatures[(own - first) as usize])
        .filter(|own| own.convention != "coldcc")
        .map(|own| own.head(false))
        .collect();
    assert!(unexplained.is_empty(), "llc disagrees with itself on {unexplained:#?}");
    for (caller, callee) in [("-llc", "-O0"), ("-llc", "-O2"), ("-O0", "-llc"), ("-O2", "-llc"), ("-O2", "-O0")] {
        let failed = wrong(caller, callee).into_iter().filter(|own| callee != "-llc" || !excused.contains(own));
        let failed: Vec<String> = failed.map(|number| signatures[(number - first) as usize].head(false)).collect();
        assert!(failed.is_empty(), "{} with caller {caller} and callee {callee}:\n{}", failed.len(), failed.join("\n"));
    }
}

#[test]
#[ignore = "needs gcc, llc-22 and a CPU with AVX2"]
fn calls_agree_with_llc_in_both_directions() {
    let count = std::env::var("IR_SIGNATURES").map_or(60, |count| count.parse().unwrap());
    for_each(&FEATURES, |features| features.to_string(), |features| agree(features, count));
}

//! Instructions and features that plugins add.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]
#![allow(unsafe_code)]

use gisel::dsl::Machine;
use gisel::native::features::FeatureTable;
use gisel::*;
use gisel_check::{Checker, Runner};
use gisel_x86_64::machine::*;
use gisel_x86_64::{Linker, X86_64, listing};
use std::process::Command;

features! {
    static FEATURES;
    CRC("crc32") { cpus = "nehalem haswell", host = cpuid(1, 0).ecx(20) }
    DOT("dot") { implies = SSE3 && POPCNT, cpus = "lion", host = true }
    WIDE_DOT("wide-dot") { implies = DOT && AVX2 }
    VAES("vaes") {}
}

opcodes! {
    static OPCODES: trait Added;

    /// One step of CRC-32C.
    G_CRC(sum: i32, data: i32) -> i32 { eval = self::crc(sum, data) }
    /// 1 if `a` is below `b`, and otherwise 0.
    G_BELOW(a: i64, b: i64) -> i64 { builder = none, eval = zext(Type::I64, icmp(IntPredicate::Ult, a, b)) }
}

fn crc(b: &mut Builder, sum: Value, data: Value) -> Value {
    const POLYNOMIAL: u32 = 0x82f6_3b78;
    let start = b.xor(sum, data);
    (0..32).fold(start, |x, _| emit!(b, xor(lshr(x, 1), mul(and(x, 1), POLYNOMIAL))))
}

fn crc_step(m: &mut Machine, sum: Value, data: Value) -> Value {
    emit!(m, zext(Type::I64, self::crc(low(Type::I32, sum), low(Type::I32, data))))
}

instructions! {
    static ROWS: Row => asm!;

    Crc(sum: Gpr, data: Gpr | CrcMemory) -> (d: Gpr = sum) {
        needs = CRC, zero_above = 32, encode("F2 0F 38 F1 /r", reg = d, rm = data), meaning = self::crc_step(sum, data),
    }
    CrcMemory(sum: Gpr, m: Address) -> (d: Gpr = sum) {
        reads, needs = CRC, zero_above = 32, encode("F2 0F 38 F1 /r", reg = d, rm = m),
        meaning = self::crc_step(sum, read(Type::I32, m)),
    }
    AddCarry(a: Gpr) -> (d: Gpr = a) {
        encode(adc Rq(d), BYTE 0), meaning = add(a, zext(Type::I64, meaning::holds(Cond::B))),
    }
    Widen(a: Xmm) -> (d: Xmm) { encode(pmovzxbw Rx(d), Rx(a)) }
    WidenMemory(m: Address) -> (d: Xmm) { reads, encode(pmovzxbw Rx(d), QWORD [m]) }

    Serialize() { writes, encode("NP 0F 01 E8") }
    Adcx(a: Gpr, b: Gpr) -> (d: Gpr = a) { encode("66 REX.W 0F 38 F6 /r", reg = d, rm = b) }
    Flush(m: Address) { writes, encode("NFx 66 0F AE /7", rm = m) }
    SetByte() -> (d: Gpr) { encode("REX + 0F 92 /0", rm = d) }
    Extract(a: Gpr, control: Gpr) -> (d: Gpr) { encode("VEX.LZ.0F38.W1 F7 /r", reg = d, rm = a, vvvv = control) }
    Average(a: Ymm, b: Ymm) -> (d: Ymm) { encode("VEX.256.66.0F.WIG E0 /r", reg = d, vvvv = a, rm = b) }
    Affine(a: Ymm, m: Address, n: u8) -> (d: Ymm) {
        reads, encode("VEX.256.66.0F3A.W1 CE /r /ib", reg = d, vvvv = a, rm = m, imm = n),
    }
    StoreWord(m: Address, n: i32) { writes, encode("66 C7 /0 iw", rm = m, imm = n) }
    StoreTwice(m: Address, n: i32) { writes, encode("REX.W + C7 /0 id", rm = m, imm = n; mfence; "F3 90") }
    /// No CPU has it, so no decoder knows it.
    Unheard(m: Address, n: u8) -> (d: Xmm) { reads, encode("VEX.128.F2.0F3A.W0 FB /r ib", reg = d, rm = m, imm = n) }
}

select! {
    static SELECT;
    (G_CRC sum data) if CRC => Crc(sum, data);
    (G_BELOW a b) => { Cmp64rr(a, b); AddCarry(MovImm(0)) };
}

fn plugin() -> Plugin<Row> {
    let cpus = &[("lion", "cpu=nehalem,+bmi")];
    Plugin::new()
        .with_opcodes(OPCODES)
        .with_features(FEATURES)
        .with_cpus(cpus)
        .with_instructions(ROWS)
        .with_select(SELECT)
}

fn target() -> X86_64 {
    X86_64::new().with_plugin(plugin())
}

fn parse(target: &X86_64, source: &str) -> Module {
    text::parse(source.as_bytes(), target.vocabulary()).unwrap()
}

/// The names among a few that `list` turns on.
fn enabled(target: &X86_64, list: &str) -> String {
    let tables = target.tables(list).unwrap();
    let is_on = |name: &&str| tables.feature_names().any(|own| own.0 == *name && own.1 & !tables.features() == 0);
    ["sse3", "bmi", "avx2", "crc32", "dot", "wide-dot", "vaes"].into_iter().filter(is_on).collect::<Vec<_>>().join(" ")
}

#[test]
fn features_follow_lists_implications_and_cpus() {
    let target = target();
    for (list, expected) in [
        ("", ""),
        ("+crc32", "crc32"),
        ("+dot", "sse3 dot"),
        ("+wide-dot", "sse3 avx2 crc32 dot wide-dot"),
        ("+wide-dot,-wide-dot", "sse3 avx2 crc32 dot"),
        ("+wide-dot,-dot", "sse3 avx2 crc32"),
        ("+wide-dot,-avx", "sse3 crc32 dot"),
        ("+wide-dot,-popcnt", "sse3 avx2 crc32"),
        ("+vaes", "sse3 avx2 crc32 vaes"),
        ("+vaes,-avx", "sse3 crc32"),
        ("cpu=haswell", "sse3 bmi avx2 crc32"),
        ("cpu=core2", "sse3"),
        ("-crc32,cpu=haswell", "sse3 bmi avx2"),
        ("cpu=lion", "sse3 bmi crc32 dot"),
    ] {
        assert_eq!(enabled(&target, list), expected, "{list}");
    }
    assert_eq!(X86_64::new().tables("+dot").err().unwrap().message(), "x86_64 has no feature `dot`");
    assert_eq!(enabled(&X86_64::new().with_features("+crc32").unwrap().with_plugin(plugin()), ""), "crc32");
    assert_eq!(enabled(&target.with_features("+dot").unwrap(), "-dot"), "sse3");
}

#[test]
fn the_host_is_asked_for_the_jit_and_for_the_native_cpu() {
    assert_eq!(cpuid(7, 0).ebx(8), is_x86_feature_detected!("bmi2"));
    assert!(!(0..32).any(|bit| cpuid(0x3fff_ffff, 0).eax(bit)));
    let host = X86_64::host().with_plugin(plugin());
    let found = enabled(&host, "");
    assert!(found.contains("crc32 dot") && !found.contains("wide-dot"), "{found}");
    assert_eq!(enabled(&target(), "cpu=native"), found);
    assert!(!enabled(&host, "-popcnt").contains("dot"));
}

#[test]
fn plugins_that_do_not_know_each_other_do_not_collide() {
    features! {
        static OTHERS;
        OWN("own") {}
        ALSO_DOT("dot") {}
        ALSO_BMI("bmi") {}
    }
    let target = target().with_plugin(Plugin::new().with_features(OTHERS)).with_plugin(plugin());
    let has = |list, feature: &Feature| target.tables(list).unwrap().features() & feature.bits() == feature.bits();
    assert!(has("+own", &OWN) && enabled(&target, "+own").is_empty() && !has("+crc32,+wide-dot,+vaes", &OWN));
    assert!(has("+wide-dot", &ALSO_DOT) && has("cpu=lion", &ALSO_DOT) && !has("+dot,-sse3", &ALSO_DOT));
    assert!(has("cpu=haswell", &ALSO_BMI) && !has("cpu=haswell,-bmi", &ALSO_BMI));
}

#[test]
fn a_plugin_that_does_not_fit_is_an_error() {
    mod rival {
        use gisel_x86_64::machine::*;

        gisel::instructions! { pub static ROWS: Row => asm!; Mfence() { writes, encode(lfence) } }
        gisel::opcodes! {
            pub static OPCODES: trait Rivals;
            /// Another meaning.
            G_BELOW(a: i64) -> i64 { eval = not(a) }
        }
    }
    features! { static TYPO; A("a") { cpus = "haswel" } }
    features! { static ORPHAN; B("b") { implies = A } }
    features! { static REFUSED; C("seses") {} }
    features! { static SIGNED; D("+d") {} }
    let new = Plugin::new;
    for (target, expected) in [
        (target().with_plugin(new().with_instructions(rival::ROWS)), "Mfence is declared at targets/x86_64/src/"),
        (target().with_plugin(new().with_opcodes(rival::OPCODES)), "G_BELOW is declared at targets/x86_64/tests/"),
        (X86_64::new().with_plugin(new().with_instructions(ROWS)), "Crc needs a feature that the target has not been"),
        (target().with_plugin(new().with_features(TYPO)), "the feature `a` names the CPU `haswel`, which x86_64 does"),
        (target().with_plugin(new().with_features(ORPHAN)), "the feature `b` implies one that neither the target nor"),
        (target().with_plugin(new().with_features(REFUSED)), "the feature `seses` is one that x86_64 refuses"),
        (target().with_plugin(new().with_features(SIGNED)), "the feature `+d` has a name that a list"),
        (target().with_plugin(new().with_cpus(&[("ox", "+horns")])), "x86_64 has no feature `horns`"),
    ] {
        let module = parse(&target, "function @f {\n G_ENTRY\n G_RETURN\n}");
        let error = Compiler::new(&target).compile(&module).err().unwrap();
        assert!(error.message().starts_with(expected), "{error}");
    }
}

#[test]
fn a_target_with_no_bits_to_spare_refuses_a_feature() {
    bitflags::bitflags! {
        struct Full: u64 { const ALL = u64::MAX; }
    }
    let mut plugins = native::Plugins::<()>::default();
    let mut table = FeatureTable::<Full>::new("full", &[], &[]);
    plugins.add(Plugin::new().with_features(FEATURES).into(), &mut Vocabulary::default(), &mut table);
    let expected = "full has room for 0 features of plugins in one process, and `crc32` is one more";
    assert_eq!(plugins.check().unwrap_err().message(), expected);
}

fn allocated(body: &str) -> Module {
    let head = "variable @table internal = [8 x i64], \"\"\nfunction @f features \"+avx2\" after allocate";
    parse(&target(), &format!("{head} {{\n{body}\n Ret xmm\n}}"))
}

/// The first instructions of the listing of `body`, which iced-x86 has decoded.
fn decoded(body: &str) -> Result<String> {
    let module = allocated(body);
    let text = listing(&Compiler::new(&target()).compile(&module)?);
    let lines = text.lines().skip_while(|&line| line != "f:").skip(2).map(str::trim);
    Ok(lines.take_while(|&line| line != "ret").collect::<Vec<_>>().join("; "))
}

#[test]
fn encodings_decode_as_they_were_written() {
    for (body, expected) in [
        ("Serialize", "serialize"),
        ("$rax = Adcx $rax, $rsi", "adcx %rsi, %rax"),
        ("$r9 = Adcx $r9, $r10", "adcx %r10, %r9"),
        ("Flush [$rax]", "clflushopt (%rax)"),
        ("Flush [$r12]", "clflushopt (%r12)"),
        ("Flush [$r13]", "clflushopt (%r13)"),
        ("Flush [$rbp + $r12 * 8 + -128]", "clflushopt -0x80(%rbp,%r12,8)"),
        ("Flush [$rsp + 128]", "clflushopt 0x80(%rsp)"),
        ("$rsi = SetByte", "setb %sil"),
        ("$rax = Extract $r8, $r15", "bextr %r15, %r8, %rax"),
        ("$r11 = Extract $rcx, $rax", "bextr %rax, %rcx, %r11"),
        ("$xmm9 = Average $xmm15, $xmm1", "vpavgb %ymm1, %ymm15, %ymm9; vzeroupper"),
        ("$xmm1 = Average $xmm0, $xmm8", "vpavgb %ymm8, %ymm0, %ymm1; vzeroupper"),
        (
            "$xmm8 = Affine $xmm9, [$r8 + $r9 * 2 + 5], 200",
            "vgf2p8affineqb $0xc8, 5(%r8,%r9,2), %ymm9, %ymm8; vzeroupper",
        ),
        ("$xmm0 = Affine $xmm1, [@table + 8], 1", "vgf2p8affineqb $1, table+8(%rip), %ymm1, %ymm0; vzeroupper"),
        ("StoreWord [$r8 + 1000], 65535", "movw $0xffff, 0x3e8(%r8)"),
        ("StoreTwice [@table], 305419896", "movq $0x12345678, table(%rip); mfence; pause"),
        ("$xmm10 = WidenMemory [$r13 + $rax * 4]", "pmovzxbw (%r13,%rax,4), %xmm10"),
    ] {
        assert_eq!(decoded(body).unwrap(), expected);
    }
    let error = decoded("StoreWord [$rax], 65536").unwrap_err();
    assert_eq!(error.message(), "StoreWord cannot have the immediate 65536");
    let error = decoded("$rax = Crc $rax, $rcx").unwrap_err();
    assert_eq!(error.message(), "Crc needs the feature `crc32`, which this function does not have");
}

#[test]
fn only_the_targets_own_instructions_are_turned_into_vex_forms() {
    let body = "$xmm2 = Mov256 $xmm3\n $xmm1 = Widen $xmm2\n $xmm4 = Mov128 $xmm1";
    let expected = "vmovaps %ymm3, %ymm2; pmovzxbw %xmm2, %xmm1; vmovaps %xmm1, %xmm4; vzeroupper";
    assert_eq!(decoded(body).unwrap(), expected);
}

#[test]
fn an_instruction_that_no_decoder_knows_is_listed_as_its_bytes() {
    let body = "$xmm1 = Unheard [$rax], 7\n $xmm9 = Unheard [@table + 8], 9\n Serialize";
    let expected = ".byte 0xc4, 0xe3, 0x7b, 0xfb, 0x08, 0x07; \
                    .byte 0xc4, 0x63, 0x7b, 0xfb, 0x0d; .4byte table+3 - .; .byte 0x09; serialize";
    assert_eq!(decoded(body).unwrap(), expected);

    let module = allocated(body);
    let image = Compiler::new(&target()).compile(&module).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("f.s"), listing(&image)).unwrap();
    assert!(Command::new("cc").args(["-c", "f.s"]).current_dir(&folder).status().unwrap().success());
    let object = std::fs::read(folder.path().join("f.o")).unwrap();
    let code = &image.sections().iter().find(|own| own.kind == native::SectionKind::Text).unwrap().contents.bytes;
    assert!(object.windows(code.len()).any(|window| window == &code[..]));
}

/// More words than there are registers, which are all loaded before the first is summed.
const WORDS: usize = 24;

fn checksum() -> Module {
    let mut function = Function::new(&[Type::PTR], &[Type::I32]);
    let b = &mut Builder::new(&mut function);
    let load = |at| emit!(b, load(Type::I32, offset(parameter(0), 4 * at as i64), Align::ONE));
    let words: Vec<Value> = (0..WORDS).map(load).collect();
    let sum = words.into_iter().fold(b.int(Type::I32, -1), |sum, word| b.crc(sum, word));
    emit!(b, ret(&[not(sum)]));
    let mut module = Module::new();
    module.define("f", function).unwrap();
    module
}

fn run_checksum(target: &X86_64, module: &Module, optimize: bool) {
    let jit = Linker::new().link(&Compiler::new(target).optimize(optimize).compile(module).unwrap()).unwrap();
    // SAFETY: that is its signature.
    let f: extern "C" fn(&[u8; 4 * WORDS]) -> u32 = unsafe { jit.function("f") }.unwrap();
    let bytes = std::array::from_fn(|at| (at * at) as u8);
    let step = |x: u32, _| x >> 1 ^ ((x & 1) * 0x82f6_3b78);
    assert_eq!(f(&bytes), !bytes.iter().fold(!0, |sum, &byte| (0..8).fold(sum ^ u32::from(byte), step)));
}

#[test]
fn an_instruction_goes_through_text_at_every_stage_and_folds_its_spills() {
    assert!(is_x86_feature_detected!("sse4.2"), "this test runs `crc32`");
    let target = X86_64::host().with_plugin(plugin());
    for (&stage, optimize) in Stage::ALL.iter().flat_map(|stage| [(stage, false), (stage, true)]) {
        let module = Compiler::new(&target).optimize(optimize).run_until(&checksum(), stage).unwrap();
        let printed = text::print(&module, target.vocabulary());
        assert_eq!(printed.contains("= Crc "), stage >= Stage::Select, "{printed}");
        if optimize {
            assert_eq!(printed.contains("= CrcMemory "), stage == Stage::Allocate, "{printed}");
        }
        let module = parse(&target, &printed);
        assert_eq!(text::print(&module, target.vocabulary()), printed);
        run_checksum(&target, &module, optimize);
    }
    run_checksum(&target.with_features("-crc32").unwrap(), &checksum(), true);
}

/// `G_BELOW` makes its zero between the compare and the instruction that reads the carry, where `xor` would clear that.
#[test]
fn the_checker_runs_the_instructions() {
    let target = target();
    let checker = Checker::native(&target, Runner::new("cc")).with_features("+crc32").only("tests/plugins.rs");
    checker.tables().assert_ok();
    checker.instructions().assert_ok();
    let report = checker.selector();
    report.assert_ok();
    assert_eq!(report.outcomes().iter().filter(|outcome| outcome.compared > 0).count(), 2, "{report}");
}

#[test]
fn the_checker_reports_a_rule_that_forgets_the_feature() {
    select! {
        static UNGUARDED;
        (G_CRC data sum) => Crc(data, sum);
    }
    let target = X86_64::new().with_plugin(plugin().with_select(UNGUARDED));
    let report = Checker::new(&target).with_features("+crc32").only("(G_CRC data sum)").features();
    let failure = report.outcomes()[0].failure.as_deref().unwrap();
    assert!(
        failure.starts_with("Crc needs the feature `crc32`, and the rule can fire on the default CPU"),
        "{failure}"
    );
}

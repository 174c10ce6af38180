//! What the name of an instruction may stand for. Every mnemonic of iced is a name. The others are aliases, names with
//! AT&T's suffixes, and names that have a predicate in them.

use crate::registers::Cond;
use iced_x86::{Code, EncodingKind, Mnemonic};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// One way to read a name.
#[derive(Clone, Copy)]
pub struct Reading {
    /// The forms of its mnemonic.
    pub codes: &'static [Code],
    /// The size in bytes of the operation, as a suffix gives it.
    pub suffix: Option<usize>,
    /// The size of the last operand that is a register or memory.
    pub source: Option<usize>,
    /// An immediate that the name stands for.
    pub predicate: Option<u8>,
    /// Whether it asks for an immediate or an address of 64 bits.
    pub is_absolute: bool,
    /// Whether it is a branch to another segment.
    pub is_far: bool,
    /// If it is set, whether the destination is another place on the x87 stack than the top.
    pub is_below_top: Option<bool>,
}

impl Reading {
    pub fn mnemonic(&self) -> Mnemonic {
        self.codes[0].mnemonic()
    }
}

/// Other names for iced's mnemonics. A name may have several.
const ALIASES: [(&str, &str); 58] = [
    ("sal", "shl"),
    ("cltq", "cdqe"),
    ("cltd", "cdq"),
    ("cqto", "cqo"),
    ("cwtl", "cwde"),
    ("cwtd", "cwd"),
    ("cbtw", "cbw"),
    ("fwait", "wait"),
    ("pushf", "pushfq"),
    ("popf", "popfq"),
    ("pushfw", "pushf"),
    ("popfw", "popf"),
    ("iret", "iretd"),
    ("iretl", "iretd"),
    ("iretw", "iret"),
    ("retn", "ret"),
    ("lret", "retf"),
    ("sysretl", "sysret"),
    ("sysretd", "sysret"),
    ("sysexitl", "sysexit"),
    ("sysexitd", "sysexit"),
    ("loopz", "loope"),
    ("loopnz", "loopne"),
    ("xlat", "xlatb"),
    ("icebp", "int1"),
    ("ud2a", "ud2"),
    ("ud2b", "ud1"),
    ("movd", "movq"),
    ("vmovd", "vmovq"),
    ("movsx", "movsxd"),
    ("fcompi", "fcomip"),
    ("fucompi", "fucomip"),
    ("fcmovz", "fcmove"),
    ("fcmovnz", "fcmovne"),
    ("fcmovnae", "fcmovb"),
    ("fcmovna", "fcmovbe"),
    ("fcmovae", "fcmovnb"),
    ("fcmova", "fcmovnbe"),
    ("xstorerng", "xstore"),
    ("pcmpestriq", "pcmpestri64"),
    ("pcmpestrmq", "pcmpestrm64"),
    ("vpcmpestriq", "vpcmpestri64"),
    ("vpcmpestrmq", "vpcmpestrm64"),
    ("fxsaveq", "fxsave64"),
    ("fxrstorq", "fxrstor64"),
    ("xsaveq", "xsave64"),
    ("xrstorq", "xrstor64"),
    ("xsaveoptq", "xsaveopt64"),
    ("sgdtq", "sgdt"),
    ("sidtq", "sidt"),
    ("lgdtq", "lgdt"),
    ("lidtq", "lidt"),
    ("fadd", "faddp"),
    ("fmul", "fmulp"),
    ("fsub", "fsubp"),
    ("fsubr", "fsubrp"),
    ("fdiv", "fdivp"),
    ("fdivr", "fdivrp"),
];

/// The string instructions, whose mnemonics end in the letters of their sizes.
const STRINGS: [&str; 7] = ["movs", "cmps", "stos", "lods", "scas", "ins", "outs"];

/// The predicates of comparisons of floats, by their numbers. Each may have a second name.
const FLOAT_PREDICATES: &str = "eq/eq_oq lt/lt_os le/le_os unord/unord_q neq/neq_uq nlt/nlt_us nle/nle_us ord/ord_q \
    eq_uq nge/nge_us ngt/ngt_us false/false_oq neq_oq ge/ge_os gt/gt_os true/true_uq eq_os lt_oq le_oq unord_s neq_us \
    nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us";
const INTEGER_SUFFIXES: &str = "ub uw ud uq b w d q";

/// The names that have a predicate between a stem and a suffix: the stem, the predicates and the suffixes.
const COMPARISONS: [(&str, &str, &str); 4] = [
    ("cmp", "eq lt le unord neq nlt nle ord", "ps pd ss sd"),
    ("vcmp", FLOAT_PREDICATES, "ps pd ss sd ph sh"),
    ("vpcmp", "eq lt le false neq nlt nle true", INTEGER_SUFFIXES),
    ("vpcom", "lt le gt ge eq neq false true", INTEGER_SUFFIXES),
];

/// The halves that a product without carries takes, with their immediates.
const HALVES: [(&str, u8); 4] = [("lqlqdq", 0x00), ("hqlqdq", 0x01), ("lqhqdq", 0x10), ("hqhqdq", 0x11)];

static CODES: LazyLock<FxHashMap<String, Vec<Code>>> = LazyLock::new(|| {
    let mut by_mnemonic = vec![Vec::new(); Mnemonic::values().len()];
    for code in Code::values() {
        let form = code.op_code();
        if form.is_instruction() && form.mode64() && form.encoding() != EncodingKind::MVEX {
            by_mnemonic[code.mnemonic() as usize].push(code);
        }
    }
    let name = |mnemonic: Mnemonic| format!("{mnemonic:?}").to_lowercase();
    let named = Mnemonic::values().zip(by_mnemonic).filter(|(_, codes)| !codes.is_empty());
    named.map(|(mnemonic, codes)| (name(mnemonic), codes)).collect()
});

fn condition(name: &str) -> Option<Cond> {
    let plain = |name: &str| match name {
        "z" => Some(Cond::E),
        "c" => Some(Cond::B),
        "pe" => Some(Cond::P),
        "po" => Some(Cond::Np),
        _ => Cond::named(name.as_bytes()),
    };
    plain(name).or_else(|| plain(name.strip_prefix('n')?).map(Cond::inverse))
}

fn exactly(mnemonic: &str) -> Option<Reading> {
    let (suffix, source, predicate, is_below_top) = Default::default();
    let codes = CODES.get(mnemonic)?;
    Some(Reading { codes, suffix, source, predicate, is_absolute: false, is_far: false, is_below_top })
}

/// The readings of a name that has no suffix.
fn plain(name: &str) -> Vec<Reading> {
    let mut all: Vec<Reading> = ALIASES.iter().filter(|row| row.0 == name).filter_map(|row| exactly(row.1)).collect();
    // These names mean the usual size, and iced has them for that of 16 bits.
    let at = if matches!(name, "pushf" | "popf" | "iret" | "sal") { all.len() } else { 0 };
    all.splice(at..at, exactly(name));
    match name {
        "movabs" => all.extend(exactly("mov").map(|own| Reading { is_absolute: true, ..own })),
        "ljmp" | "lcall" => all.extend(exactly(&name[1..]).map(|own| Reading { is_far: true, ..own })),
        _ if STRINGS.contains(&name) => all.extend("bwdq".chars().filter_map(|size| exactly(&format!("{name}{size}")))),
        _ if all.is_empty() => all.extend(conditional(name)),
        _ => {}
    }
    all.extend(with_predicate(name));
    all
}

fn conditional(name: &str) -> Option<Reading> {
    if let Some(own) = name.strip_prefix("cmp").and_then(|rest| condition(rest.strip_suffix("xadd")?)) {
        const NAMES: [&str; 16] =
            ["o", "no", "b", "nb", "z", "nz", "be", "nbe", "s", "ns", "p", "np", "l", "nl", "le", "nle"];
        return exactly(&format!("cmp{}xadd", NAMES[own as usize]));
    }
    ["j", "set", "cmov"].iter().find_map(|stem| exactly(&format!("{stem}{}", condition(name.strip_prefix(stem)?)?)))
}

fn with_predicate(name: &str) -> Option<Reading> {
    if let Some((stem, predicate)) = HALVES.iter().find_map(|row| Some((name.strip_suffix(row.0)?, row.1))) {
        return Some(Reading { predicate: Some(predicate), ..exactly(&format!("{stem}qdq"))? });
    }
    COMPARISONS.iter().find_map(|(stem, predicates, suffixes)| {
        let rest = name.strip_prefix(stem)?;
        suffixes.split(' ').find_map(|suffix| {
            let word = rest.strip_suffix(suffix)?;
            let number = predicates.split(' ').position(|names| names.split('/').any(|own| own == word))?;
            Some(Reading { predicate: Some(number as u8), ..exactly(&format!("{stem}{suffix}"))? })
        })
    })
}

fn size_of_letter(letter: u8) -> Option<usize> {
    b"bwlq".iter().position(|&own| own == letter).map(|power| 1 << power)
}

/// The readings of a name that ends in AT&T's letters for a size.
fn suffixed(name: &str) -> Vec<Reading> {
    let sized = |stem: &str, suffix, source| plain(stem).into_iter().map(move |own| Reading { suffix, source, ..own });
    let Some((stem, &[last])) = name.split_at_checked(name.len() - 1).map(|(stem, last)| (stem, last.as_bytes()))
    else {
        return Vec::new();
    };
    let mut all = Vec::new();
    match (stem.as_bytes(), last) {
        (&[b'm', b'o', b'v', kind @ (b'z' | b's'), ref rest @ ..], _) if rest.len() < 2 => {
            let extension = if kind == b'z' { "movzx" } else { "movsx" };
            all.extend(exactly("movsd").filter(|_| name == "movsl"));
            match *rest {
                [] | [b'x'] => {
                    all.extend(size_of_letter(last).into_iter().flat_map(|from| sized(extension, None, Some(from))))
                }
                [from] if let (Some(from), Some(to)) = (size_of_letter(from), size_of_letter(last)) => {
                    all.extend(sized(extension, Some(to), Some(from)));
                }
                _ => {}
            }
            if let ([b'x'], Some(to)) = (rest, size_of_letter(last)) {
                all.extend(sized(extension, Some(to), None));
            }
        }
        (_, b'l') if STRINGS.contains(&stem) => all.extend(exactly(&format!("{stem}d"))),
        (b"fildl" | b"fistpl" | b"fisttpl", b'l') => all.extend(sized(&stem[..stem.len() - 1], None, Some(8))),
        ([b'f', b'i', ..], b's') => all.extend(sized(stem, None, Some(2))),
        ([b'f', b'i', ..], b'l') => all.extend(sized(stem, None, Some(4))),
        (b"fnstenv" | b"fstenv" | b"fldenv" | b"fnsave" | b"fsave" | b"frstor", b's' | b'l') => {
            all.extend(sized(stem, Some(if last == b's' { 2 } else { 4 }), None));
        }
        ([b'f', ..], b's') => all.extend(sized(stem, None, Some(4))),
        ([b'f', ..], b'l' | b'q') => all.extend(sized(stem, None, Some(8))),
        ([b'f', ..], b't') => all.extend(sized(stem, None, Some(10))),
        ([b'v', ..], b'x'..=b'z') => all.extend(sized(stem, None, Some(16 << (last - b'x')))),
        (b"crc32", _) => all.extend(size_of_letter(last).into_iter().flat_map(|from| sized(stem, None, Some(from)))),
        _ => all.extend(size_of_letter(last).into_iter().flat_map(|size| sized(stem, Some(size), None))),
    }
    all
}

/// AT&T's syntax has each subtraction and division under the name of its reverse, if it writes below the top of the
/// x87 stack.
fn reversed(name: &str) -> Option<Vec<Reading>> {
    let stem = ["fsub", "fdiv"].into_iter().find(|stem| name.starts_with(stem))?;
    let other = match &name[stem.len()..] {
        "" => "r",
        "r" => "",
        "p" => "rp",
        "rp" => "p",
        _ => return None,
    };
    let at_top = exactly(name).map(|own| Reading { is_below_top: Some(false), ..own });
    let below = plain(&format!("{stem}{other}")).into_iter().map(|own| Reading { is_below_top: Some(true), ..own });
    Some(at_top.into_iter().chain(below).collect())
}

/// The readings of `name`, which is in lower case. The first that has a form for the operands counts.
pub fn readings(name: &str, is_intel: bool) -> Vec<Reading> {
    let mut all = reversed(name).filter(|_| !is_intel).unwrap_or_else(|| plain(name));
    // Intel's syntax has suffixes only where no operand could give the size.
    if !is_intel || all.is_empty() {
        all.extend(suffixed(name));
    }
    all
}

/// Whether the operands are in the same order in both syntaxes.
pub fn keeps_order(readings: &[Reading]) -> bool {
    use Mnemonic::*;
    matches!(
        readings[0].mnemonic(),
        Enter | Monitor | Monitorx | Invlpga | Invlpgb | Pvalidate | Rmpadjust | Rmpupdate | Rmpquery
    )
}

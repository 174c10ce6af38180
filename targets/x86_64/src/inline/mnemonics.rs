//! The instructions that inline assembly may name: those in the target's rows, those on vectors up to AVX2, and a
//! few that only assembly asks for.

use crate::registers::Cond;
use iced_x86::{Code, CpuidFeature, EncodingKind, Mnemonic};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::LazyLock;

/// What the frame and the calls encode outside the rows, and what libraries use assembly for.
const OTHERS: &str = "push pop call jmp ret inc dec nop cpuid syscall cdqe cwde cwd cbw adc sbb adcx adox mulx lea bt \
    rcl rcr stc clc cmc cld btc btr bts cmpxchg8b cmpxchg16b movbe \
    fnstcw fldcw fnstsw fnclex wait pushfq popfq endbr64 test fpatan fptan fsin \
    fcos fsincos fprem fprem1 frndint fscale fyl2x fyl2xp1 f2xm1 fxam";

const VECTOR_EXTENSIONS: [CpuidFeature; 13] = {
    use CpuidFeature::*;
    [SSE, SSE2, SSE3, SSSE3, SSE4_1, SSE4_2, AVX, AVX2, FMA, F16C, AES, PCLMULQDQ, SHA]
};

/// The string instructions, whose operands are implied.
pub const STRINGS: [(&str, &[u8]); 10] = [
    ("movsb", &[0xa4]),
    ("movsw", &[0x66, 0xa5]),
    ("movsl", &[0xa5]),
    ("movsd", &[0xa5]),
    ("movsq", &[0x48, 0xa5]),
    ("stosb", &[0xaa]),
    ("stosw", &[0x66, 0xab]),
    ("stosl", &[0xab]),
    ("stosd", &[0xab]),
    ("stosq", &[0x48, 0xab]),
];

const ALIASES: [(&str, &str); 11] = [
    ("sal", "shl"),
    ("movabs", "mov"),
    ("cltq", "cdqe"),
    ("cltd", "cdq"),
    ("cqto", "cqo"),
    ("cwtl", "cwde"),
    ("cwtd", "cwd"),
    ("cbtw", "cbw"),
    ("fwait", "wait"),
    ("pushf", "pushfq"),
    ("popf", "popfq"),
];

pub fn condition(name: &str) -> Option<Cond> {
    let plain = |name: &str| match name {
        "z" => Some(Cond::E),
        "c" => Some(Cond::B),
        "pe" => Some(Cond::P),
        "po" => Some(Cond::Np),
        _ => Cond::named(name.as_bytes()),
    };
    plain(name).or_else(|| plain(name.strip_prefix('n')?).map(Cond::inverse))
}

static CODES: LazyLock<FxHashMap<String, Vec<Code>>> = LazyLock::new(|| {
    let rows = crate::instructions::all().map(|row| row.0.declaration().encoding);
    let words: FxHashSet<&str> =
        rows.chain([OTHERS]).flat_map(|text| text.split(|own: char| !own.is_ascii_alphanumeric())).collect();
    let names: Vec<String> = Mnemonic::values().map(|own| format!("{own:?}").to_lowercase()).collect();
    let mut codes: FxHashMap<String, Vec<Code>> = FxHashMap::default();
    for code in Code::values().skip(1) {
        let name = &names[code.mnemonic() as usize];
        if words.contains(&**name)
            || code.cpuid_features().iter().all(|own| VECTOR_EXTENSIONS.contains(own))
            || name.strip_prefix("set").or(name.strip_prefix("cmov")).and_then(condition).is_some()
        {
            codes.entry(name.clone()).or_default().push(code);
        }
    }
    codes
});

/// The forms that `name` may stand for, each with the size of a memory operand that its suffix gives.
pub fn forms(name: &str, intel: bool) -> impl Iterator<Item = (Code, Option<usize>)> {
    let size = |suffix: u8| b"bwlq".iter().position(|&own| own == suffix).map(|power| 1 << power);
    let mut readings = vec![(name, None)];
    match (name.as_bytes(), intel) {
        (b"movslq", false) => readings.push(("movsxd", Some(4))),
        (&[b'm', b'o', b'v', kind @ (b'z' | b's'), from @ (b'b' | b'w'), b'w' | b'l' | b'q'], false) => {
            readings.push((if kind == b'z' { "movzx" } else { "movsx" }, size(from)))
        }
        (&[.., last], false) => readings.extend(size(last).map(|size| (&name[..name.len() - 1], Some(size)))),
        _ => {}
    }
    let canonical = |name: &str| {
        let conditional = |stem: &str| Some(format!("{stem}{}", condition(name.strip_prefix(stem)?)?));
        let plain = || ALIASES.iter().find(|alias| alias.0 == name).map_or(name, |alias| alias.1).to_owned();
        conditional("set").or_else(|| conditional("cmov")).unwrap_or_else(plain)
    };
    let forms = readings
        .into_iter()
        .flat_map(move |(name, size)| CODES.get(&canonical(name)).into_iter().flatten().map(move |&code| (code, size)));
    forms.filter(|(code, _)| {
        code.op_code().mode64() && matches!(code.op_code().encoding(), EncodingKind::Legacy | EncodingKind::VEX)
    })
}

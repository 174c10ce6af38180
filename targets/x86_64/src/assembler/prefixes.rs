//! What may stand ahead of an instruction's name: prefixes, and hints in braces that choose among its encodings.

use crate::emit::{LOCK, REP, REPNE};
use gisel::native::assembler::Cursor;
use gisel::{Error, Result};
use iced_x86::EncodingKind;

const REX: u8 = 0x40;
const CS: u8 = 0x2e;
const DS: u8 = 0x3e;
/// The prefixes of each group, in the order in which LLVM writes the groups.
const GROUPS: [&[u8]; 5] = [&[CS, DS, 0x26, 0x36, 0x64, 0x65], &[0x67], &[0x66], &[LOCK], &[REP, REPNE]];

const NAMED: [(&str, u8); 19] = [
    ("lock", LOCK),
    ("rep", REP),
    ("repe", REP),
    ("repz", REP),
    ("xrelease", REP),
    ("repne", REPNE),
    ("repnz", REPNE),
    ("xacquire", REPNE),
    ("bnd", REPNE),
    ("notrack", DS),
    ("data16", 0x66),
    ("addr32", 0x67),
    ("cs", CS),
    ("ds", DS),
    ("es", 0x26),
    ("ss", 0x36),
    ("fs", 0x64),
    ("gs", 0x65),
    ("ht", DS),
];

#[derive(Default)]
pub struct Prefixes {
    bytes: Vec<u8>,
    rex: Option<u8>,
    pub encoding: Option<EncodingKind>,
    pub has_long_vex: bool,
    /// The size of the displacement, in bytes.
    pub displacement: Option<u32>,
    /// Whether a register that could be either operand of ModRM is to be its `r/m` when it is the destination.
    pub is_store: Option<bool>,
}

/// The prefix that `rex`, `rex64` or `rex.` and some of `wrxb` stands for.
fn rex(word: &str) -> Option<u8> {
    let letters = match word.strip_prefix("rex")? {
        "64" => "w",
        "" => "",
        rest => rest.strip_prefix('.')?,
    };
    letters.chars().try_fold(REX, |all, letter| Some(all | 1 << "bxrw".find(letter)?))
}

fn group(byte: u8) -> Option<usize> {
    GROUPS.iter().position(|group| group.contains(&byte))
}

impl Prefixes {
    pub fn take(s: &mut Cursor) -> Result<Prefixes> {
        let mut prefixes = Prefixes::default();
        loop {
            if s.eat("{") {
                prefixes.hint(&s.word().to_ascii_lowercase())?;
                s.expect("}")?;
                continue;
            }
            let mut after = *s;
            let word = after.word();
            if let Some(&(_, byte)) = NAMED.iter().find(|row| row.0.eq_ignore_ascii_case(word)) {
                prefixes.bytes.push(byte);
            } else if let Some(byte) = word
                .get(..3)
                .filter(|start| start.eq_ignore_ascii_case("rex"))
                .and_then(|_| rex(&word.to_ascii_lowercase()))
            {
                prefixes.rex = Some(byte);
            } else {
                return Ok(prefixes);
            }
            after.eat("/");
            *s = after;
        }
    }

    fn hint(&mut self, word: &str) -> Result<()> {
        match word {
            "vex" | "vex2" | "vex3" => (self.encoding, self.has_long_vex) = (Some(EncodingKind::VEX), word == "vex3"),
            "evex" => self.encoding = Some(EncodingKind::EVEX),
            "disp8" => self.displacement = Some(1),
            "disp32" => self.displacement = Some(4),
            "load" | "store" => self.is_store = Some(word == "store"),
            "rex" => self.rex = Some(REX),
            "nooptimize" => {}
            _ => return Err(Error::unsupported(format!("there is no hint `{{{word}}}`"))),
        }
        Ok(())
    }

    /// Takes the `,pt` or `,pn` that may follow the name of a branch.
    pub fn with_branch_hint(mut self, s: &mut Cursor) -> Prefixes {
        let mut after = *s;
        if after.eat(",")
            && let Some((_, byte)) = [("pt", DS), ("pn", CS)].into_iter().find(|row| after.keyword(row.0))
        {
            self.bytes.push(byte);
            *s = after;
        }
        self
    }

    /// Their bytes, where no instruction follows in the same statement.
    pub fn alone(&self) -> Vec<u8> {
        self.bytes.iter().copied().chain(self.rex).collect()
    }

    /// `instruction` with these prefixes among its own.
    pub fn around(&self, instruction: &[u8]) -> Vec<u8> {
        const WAIT: u8 = 0x9b;
        let (wait, instruction) = instruction.split_at(usize::from(instruction.len() > 1 && instruction[0] == WAIT));
        let (own, mut rest) = instruction.split_at(instruction.iter().take_while(|&&own| group(own).is_some()).count());
        let mut all = [&self.bytes, own].concat();
        // The last of a group counts, and one that belongs to the opcode comes after all the others.
        let is_sorted = self.bytes.iter().all(|&byte| byte == LOCK) || own.iter().all(|&byte| group(byte) < Some(3));
        if is_sorted && !self.bytes.is_empty() {
            all.sort_by_key(|&byte| group(byte));
        }
        if let Some(rex) = self.rex {
            let own = rest.split_first().filter(|(first, _)| **first & 0xf0 == REX);
            all.push(rex | own.map_or(0, |(first, _)| *first));
            rest = own.map_or(rest, |(_, rest)| rest);
        }
        [wait, &all, rest].concat()
    }

    /// Whether an instruction's bytes have a REX prefix.
    pub fn has_rex(instruction: &[u8]) -> bool {
        instruction.iter().find(|&&byte| group(byte).is_none()).is_some_and(|byte| byte & 0xf0 == REX)
    }
}

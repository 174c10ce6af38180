//! Attributes of functions, calls and parameters. Those that do not change the meaning of the code are skipped.

use crate::{LlvmModule, entities};
use gisel::text::Scanner;
use gisel::{Align, Error, Function, Passing, PassingFlags, Result, Shape, StackSlot};
use std::sync::Arc;

/// Which frames get a canary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    Buffers,
    Slots,
    Always,
}

impl Protection {
    pub fn applies_to(self, function: &Function) -> bool {
        let is_buffer = |slot: &StackSlot| slot.ty.size >= 8 && !matches!(slot.ty.shape, Shape::Value(_));
        let mut insts = function.blocks().flat_map(|block| function.insts(block));
        self == Protection::Always
            || function.slots().iter().any(|slot| self == Protection::Slots || is_buffer(slot))
            || insts.any(|inst| function.opcode(inst) == gisel::generic::G_DYN_STACKALLOC)
    }
}

#[derive(Clone, Default)]
pub struct FunctionAttributes {
    pub strict: bool,
    pub returns_twice: bool,
    /// It writes no memory, so not `errno` either.
    pub pure: bool,
    pub no_builtin: bool,
    /// Its body does not want some or all library calls to be recognized.
    pub no_builtins: bool,
    pub flushes_inputs: bool,
    pub naked: bool,
    /// It keeps a frame pointer, and makes no tail call that it need not.
    pub is_chained: bool,
    pub keeps_frames: bool,
    pub preserves_most: bool,
    pub protection: Option<Protection>,
    pub features: Option<Arc<str>>,
    /// What becomes attributes of the function's symbol.
    pub kept: Vec<(&'static str, String)>,
}

impl FunctionAttributes {
    #[inline]
    pub fn merge(&mut self, other: &FunctionAttributes) {
        self.strict |= other.strict;
        self.returns_twice |= other.returns_twice;
        self.pure |= other.pure;
        self.no_builtin |= other.no_builtin;
        self.no_builtins |= other.no_builtins;
        self.flushes_inputs |= other.flushes_inputs;
        self.naked |= other.naked;
        self.is_chained |= other.is_chained;
        self.keeps_frames |= other.keeps_frames;
        self.protection = self.protection.max(other.protection);
    }

    fn add_features(&mut self, list: &str) {
        self.features =
            Some(self.features.take().map_or_else(|| list.into(), |earlier| format!("{earlier},{list}").into()));
    }

    /// Takes one attribute of any name.
    pub fn read(&mut self, s: &mut Scanner) -> Result<()> {
        if s.peek() == b'"' {
            let (key, value) = (s.string()?, s.eat(b'=').then(|| s.string()).transpose()?.unwrap_or_default());
            match &*key {
                b"target-features" => self.add_features(&String::from_utf8_lossy(&value)),
                b"use-soft-float" if *value == *b"true" => self.add_features("+soft-float"),
                b"denormal-fp-math" | b"denormal-fp-math-f32" => self.flushes_inputs |= !value.ends_with(b"ieee"),
                b"frame-pointer" => self.is_chained = *value != *b"none",
                b"disable-tail-calls" => self.keeps_frames = *value == *b"true",
                key if let Some(kept) = crate::shader::symbol_attribute(key, &value) => self.kept.push(kept),
                key => self.no_builtins |= key.starts_with(b"no-builtin"),
            }
            return Ok(());
        }
        let (start, word, from) = (*s, s.word(), s.offset());
        if s.eat(b'=') || s.peek() == b'(' {
            entities::skip(s)?;
        }
        match word {
            b"" => return Err(start.expected("an attribute")),
            b"strictfp" => self.strict = true,
            b"returns_twice" => self.returns_twice = true,
            b"readnone" | b"readonly" => self.pure = true,
            b"memory" => self.pure = memchr::memmem::find(&s.text()[from..s.offset()], b"write").is_none(),
            b"nobuiltin" => self.no_builtin = true,
            b"naked" => self.naked = true,
            b"ssp" => self.protection = Some(Protection::Buffers),
            b"sspstrong" => self.protection = Some(Protection::Slots),
            b"sspreq" => self.protection = Some(Protection::Always),
            _ => {}
        }
        Ok(())
    }
}

/// The function attributes that may stand outside a group, where they must be told from the next instruction.
const FUNCTION_WORDS: &str = "alignstack allockind allocsize alwaysinline argmemonly builtin cold convergent \
    disable_sanitizer_instrumentation hot inaccessiblemem_or_argmemonly inaccessiblememonly inlinehint jumptable memory \
    minsize mustprogress naked nobuiltin nocallback nocf_check nocreateundeforpoison nodivergencesource noduplicate nofree \
    noimplicitfloat noinline nomerge nonlazybind noprofile norecurse noredzone noreturn nosync nounwind \
    null_pointer_is_valid optdebug optforfuzzing optnone optsize readnone readonly returns_twice speculatable ssp sspreq \
    sspstrong strictfp uwtable vscale_range willreturn writeonly";

fn is_function_word(word: &[u8]) -> bool {
    static WORDS: std::sync::LazyLock<rustc_hash::FxHashSet<&[u8]>> =
        std::sync::LazyLock::new(|| FUNCTION_WORDS.split(' ').map(str::as_bytes).collect());
    WORDS.contains(word)
}

#[inline(always)]
pub fn alignment(s: &mut Scanner) -> Result<Align> {
    let start = *s;
    s.small_number().and_then(Align::new).ok_or_else(|| start.expected("a power of two up to 2^29"))
}

/// Takes a calling convention, if one is next. Callers treat all that are accepted as the C one.
#[inline]
pub fn convention(s: &mut Scanner) -> Result<()> {
    if [b"void ", b"ptr @", b"i32 @", b"i64 @"].iter().any(|ty| s.rest().starts_with(*ty)) {
        return Ok(());
    }
    match s.peek_word() {
        b"ccc" | b"fastcc" | b"coldcc" | b"preserve_mostcc" | b"x86_64_sysvcc" | b"spir_func" | b"spir_kernel" => {
            _ = s.word()
        }
        word if word.ends_with(b"cc") || word.starts_with(b"cc") || word.starts_with(b"spir_") => {
            let message = format!("the calling convention `{}` is not supported", word.escape_ascii());
            return Err(Error::unsupported(message).at(s.location()));
        }
        _ => {}
    }
    Ok(())
}

impl LlvmModule<'_> {
    /// Takes the attributes of a function or a call. Features are only gathered for a function.
    #[inline]
    pub(crate) fn function_attributes(
        &self,
        s: &mut Scanner,
        into: &mut FunctionAttributes,
        is_call: bool,
    ) -> Result<()> {
        loop {
            let (start, mut after) = (*s, *s);
            match s.peek() {
                b'#' if s.rest().get(1).is_some_and(u8::is_ascii_digit) => {
                    s.advance(1);
                    let group = self
                        .groups
                        .get(&s.number()?)
                        .ok_or_else(|| start.error("this attribute group is not defined"))?;
                    into.merge(group);
                    if !is_call {
                        into.kept.extend_from_slice(&group.kept);
                    }
                    match group.features.as_ref().filter(|_| !is_call) {
                        Some(list) if into.features.is_none() => into.features = Some(list.clone()),
                        Some(list) => into.add_features(list),
                        None => {}
                    }
                }
                b'"' if after.string().is_ok() && after.peek() != b':' => into.read(s)?,
                // Stores, branches and calls are most of what follows a call.
                b'a'..=b'z' if !matches!(s.peek_word(), b"store" | b"br" | b"call" | b"tail" | b"ret") => {
                    let word = after.word();
                    if after.peek() == b':' || !is_function_word(word) {
                        return Ok(());
                    }
                    into.read(s)?;
                }
                _ => return Ok(()),
            }
        }
    }

    /// Takes the attributes of a parameter or a result.
    #[inline]
    pub(crate) fn passing(&self, s: &mut Scanner) -> Result<Passing> {
        s.phrase("noundef ");
        let is_over = !(s.peek().is_ascii_lowercase() || s.peek() == b'"')
            || matches!(s.rest(), [b'p', b't', ..] | [b'v', ..] | [b'i', b'1'..=b'9', ..]);
        if is_over { Ok(Passing::PLAIN) } else { self.rare_passing(s) }
    }

    fn rare_passing(&self, s: &mut Scanner) -> Result<Passing> {
        let (mut flags, mut align, mut copied) = (PassingFlags::empty(), None, None);
        loop {
            let mut next = *s;
            match next.word() {
                b"" if s.peek() == b'"' => FunctionAttributes::default().read(&mut next)?,
                b"signext" => flags |= PassingFlags::SIGNEXT,
                b"zeroext" => flags |= PassingFlags::ZEROEXT,
                b"nest" => flags |= PassingFlags::NEST,
                b"sret" => flags |= entities::skip(&mut next).map(|()| PassingFlags::SRET)?,
                b"align" if next.eat(b'(') => align = Some((alignment(&mut next)?, next.expect(b')')?).0),
                b"align" => align = Some(alignment(&mut next)?),
                b"byval" => {
                    let ty = (next.expect(b'(')?, self.types.parse(&mut next)?, next.expect(b')')?).1;
                    let ty = self.types.sized(&ty, s)?;
                    let too_large = || Error::unsupported("a byval argument has at most 1 GiB").at(s.location());
                    copied = Some((
                        u32::try_from(ty.size).ok().filter(|&size| size <= 1 << 30).ok_or_else(too_large)?,
                        ty.align,
                    ));
                }
                word @ (b"inalloca" | b"preallocated" | b"swiftself" | b"swiftasync" | b"swifterror") => {
                    return Err(
                        Error::unsupported(format!("`{}` is not supported", word.escape_ascii())).at(s.location())
                    );
                }
                b"noundef" | b"nonnull" | b"noalias" | b"nocapture" | b"nofree" | b"readonly" | b"readnone"
                | b"writeonly" | b"returned" | b"immarg" | b"inreg" | b"noext" | b"writable" | b"dead_on_unwind"
                | b"allocalign" | b"allocptr" => {}
                b"dereferenceable"
                | b"dereferenceable_or_null"
                | b"captures"
                | b"range"
                | b"initializes"
                | b"nofpclass"
                | b"elementtype"
                | b"byref"
                | b"alignstack"
                | b"dead_on_return" => {
                    if next.peek() == b'(' {
                        entities::skip(&mut next)?;
                    }
                }
                _ => break,
            }
            *s = next;
        }
        Ok(copied.map_or(Passing::new(flags), |(size, natural)| Passing::by_value(size, align.unwrap_or(natural))))
    }
}

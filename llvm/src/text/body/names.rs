//! The names of a function's values and blocks.
//!
//! A name that is used before it is defined gets a stand-in, which the definition replaces.

use crate::translate::body::{Body, Local};
use gisel::text::Scanner;
use gisel::{Block, Error, Location, Result};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// How many entries the table of numbers gets at once.
const GROWTH: usize = 64;

/// Clearing a hash table costs as much as it is large, which many small functions would pay for one large one. A table
/// that is larger than this is dropped instead.
const MAX_REUSED_CAPACITY: usize = 1024;

#[derive(Clone, Copy)]
pub enum Name {
    /// One such as `%7`.
    Number(usize),
    /// Any other, by its index in [`Names::worded`].
    Word(usize),
}

impl Name {
    /// One number for either kind.
    pub fn to_number(self) -> u64 {
        match self {
            Name::Number(number) => 2 * number as u64,
            Name::Word(index) => 2 * index as u64 + 1,
        }
    }

    pub fn from_number(number: u64) -> Name {
        let index = (number / 2) as usize;
        if number.is_multiple_of(2) { Name::Number(index) } else { Name::Word(index) }
    }
}

#[derive(Clone, Copy, Default)]
struct Entry {
    local: Local,
    /// The first use, for as long as there is no definition.
    pending: Location,
}

#[derive(Default)]
pub struct Names<'t> {
    /// The entries of the numbers below `dense_limit`.
    numbered: Vec<Entry>,
    dense_limit: usize,
    sparse: FxHashMap<usize, Entry>,
    worded: Vec<Entry>,
    words: FxHashMap<Cow<'t, [u8]>, usize>,
    /// The number that the next value or block without a name gets.
    next_number: usize,
    /// How many names have a stand-in.
    pending: usize,
}

impl<'t> Names<'t> {
    /// Forgets all names, for a function of `size` bytes. It cannot define more values than that.
    pub fn start(&mut self, size: usize) {
        self.numbered.clear();
        self.dense_limit = size;
        self.sparse = FxHashMap::default();
        self.worded.clear();
        if self.words.capacity() > MAX_REUSED_CAPACITY {
            self.words = FxHashMap::default();
        } else {
            self.words.clear();
        }
        self.next_number = 0;
        self.pending = 0;
    }

    #[inline]
    pub fn next_number(&self) -> Name {
        Name::Number(self.next_number)
    }

    /// Takes `%name`.
    #[inline(always)]
    pub fn take(&mut self, s: &mut Scanner<'t>) -> Result<Name> {
        let Some((number, length)) = s.peek_numbered(b'%') else { return self.take_any(s) };
        s.advance(length);
        Ok(Name::Number(number as usize))
    }

    #[inline(never)]
    fn take_any(&mut self, s: &mut Scanner<'t>) -> Result<Name> {
        let mut after = *s;
        if after.eat(b'%')
            && let Some(number) = after.small_number()
        {
            *s = after;
            return Ok(Name::Number(number as usize));
        }
        Ok(self.word(s.name(b'%')?))
    }

    /// Takes `name:` if that is next, and gives the name of the block that starts here.
    pub fn take_label(&mut self, s: &mut Scanner<'t>) -> Name {
        let mut after = *s;
        let number = after.small_number();
        let word = match after.peek() {
            _ if number.is_some() => None,
            b'"' => after.string().ok(),
            _ => Some(after.word().into()),
        };
        if !after.eat(b':') {
            return self.next_number();
        }
        *s = after;
        match number {
            Some(number) => Name::Number(number as usize),
            None => self.word(word.unwrap_or_default()),
        }
    }

    fn word(&mut self, word: Cow<'t, [u8]>) -> Name {
        let index = *self.words.entry(word).or_insert(self.worded.len());
        if index == self.worded.len() {
            self.worded.push(Entry::default());
        }
        Name::Word(index)
    }

    /// What the number that is next stands for so far, and the length of its name. This is a short cut for most uses.
    #[inline(always)]
    pub fn peek_numbered(&self, s: &Scanner) -> Option<(Local, usize)> {
        let (number, length) = s.peek_numbered(b'%')?;
        Some((self.numbered.get(number as usize)?.local, length))
    }

    #[inline(always)]
    fn entry(&mut self, name: Name) -> &mut Entry {
        match name {
            Name::Number(number) if number < self.numbered.len() => &mut self.numbered[number],
            Name::Number(number) => self.new_entry(number),
            Name::Word(index) => &mut self.worded[index],
        }
    }

    #[inline(never)]
    fn new_entry(&mut self, number: usize) -> &mut Entry {
        if number >= self.dense_limit {
            return self.sparse.entry(number).or_default();
        }
        self.numbered.resize((number + GROWTH).min(self.dense_limit), Entry::default());
        &mut self.numbered[number]
    }

    /// What `name` stands for so far.
    #[inline(always)]
    pub fn local(&mut self, name: Name) -> Local {
        self.entry(name).local
    }

    /// Takes `%name`, and gives what it stands for. If that is nothing yet, it is a new `stand_in` until the
    /// definition.
    #[inline(always)]
    pub fn take_use(&mut self, s: &mut Scanner<'t>, stand_in: impl FnOnce() -> Result<Local>) -> Result<Local> {
        let at = s.location();
        let name = self.take(s)?;
        let entry = self.entry(name);
        if !matches!(entry.local, Local::Nothing) {
            return Ok(entry.local);
        }
        let local = stand_in()?;
        *entry = Entry { local, pending: at };
        self.pending += 1;
        Ok(local)
    }

    #[inline(always)]
    pub fn define(&mut self, name: Name, local: Local, at: Location, body: &mut Body) -> Result<()> {
        if let Name::Number(number) = name {
            self.next_number = number + 1;
        }
        let entry = self.entry(name);
        if !matches!(entry.local, Local::Nothing) {
            return self.replace_stand_in(name, local, at, body);
        }
        entry.local = local;
        Ok(())
    }

    #[inline(never)]
    fn replace_stand_in(&mut self, name: Name, local: Local, at: Location, body: &mut Body) -> Result<()> {
        let earlier = std::mem::replace(self.entry(name), Entry { local, pending: Location::UNKNOWN });
        if earlier.pending == Location::UNKNOWN {
            return Err(Error::invalid("this name is defined twice").at(at));
        }
        self.pending -= 1;
        body.resolve(earlier.local, local, earlier.pending)
    }

    /// The offset of the first use of a name that has no definition.
    pub fn first_undefined(&self) -> Option<usize> {
        if self.pending == 0 {
            return None;
        }
        let entries = self.numbered.iter().chain(self.sparse.values()).chain(&self.worded);
        entries.filter_map(|entry| entry.pending.offset()).min()
    }

    /// The block that a `blockaddress` calls `label`.
    pub fn block_named(&mut self, label: &[u8]) -> Option<Block> {
        let name = match std::str::from_utf8(label).ok().and_then(|digits| digits.parse().ok()) {
            Some(number) => Name::Number(number),
            None => Name::Word(*self.words.get(label)?),
        };
        if let Local::Block(block) = self.local(name) { Some(block) } else { None }
    }
}

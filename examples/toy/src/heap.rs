//! A copying collector, by Cheney's algorithm. Its roots are the global variables and the stack maps of the JIT.

use crate::value::{self, NIL, Word};
use gisel_x86_64::for_each_root;

const MIN_WORDS: usize = 1 << 10;
const MAX_WORDS: usize = 1 << 26;
/// What the old space is filled with under stress. It is no number, and any access through it faults.
const POISON: Word = 0xdead_0000_0000_0000;

/// Arrays, one after another. The vector never grows past its capacity, so it stays where it is.
#[derive(Default)]
struct Space(Vec<Word>);

impl Space {
    /// The address of the next array.
    fn end(&mut self) -> Word {
        self.0.as_mut_ptr().wrapping_add(self.0.len()).expose_provenance() as Word
    }

    fn index(&self, array: Word) -> usize {
        (array as usize - self.0.as_ptr().addr()) / size_of::<Word>()
    }

    /// The length of the array at `index`, unless it has moved and has left its new address there.
    fn length(&self, index: usize) -> Option<usize> {
        value::as_number(self.0[index]).map(|length| length as usize)
    }

    /// Moves the array that `word` refers to, if any, into `to`, and gives what that word must become.
    fn forward(&mut self, word: Word, to: &mut Space) -> Word {
        if !value::is_array(word) {
            return word;
        }
        let index = self.index(word);
        if let Some(length) = self.length(index) {
            let address = to.end();
            to.0.extend_from_slice(&self.0[index..=index + length]);
            self.0[index] = address;
        }
        self.0[index]
    }
}

#[derive(Default)]
pub struct Heap {
    space: Space,
    /// How many words the space may have before the next collection.
    limit: usize,
    /// Under stress, the last space stays allocated, so that a stale reference finds only poison.
    poisoned: Option<Space>,
    /// The addresses of the global variables, in the memory of the JIT.
    pub globals: Vec<*mut Word>,
}

impl Heap {
    /// With `is_stressed`, each allocation collects.
    pub fn new(is_stressed: bool) -> Heap {
        Heap { poisoned: is_stressed.then(Space::default), ..Heap::default() }
    }

    pub fn is_stressed(&self) -> bool {
        self.poisoned.is_some()
    }

    /// An array of `length` nils, or nil if there is no room.
    pub fn allocate(&mut self, length: usize) -> Word {
        if length >= MAX_WORDS {
            return NIL;
        }
        let words = 1 + length;
        if self.is_stressed() || self.space.0.len() + words > self.limit {
            self.collect(words);
        }
        if self.space.0.len() + words > self.limit {
            return NIL;
        }
        let array = self.space.end();
        self.space.0.push(value::of_number(length as i64));
        self.space.0.extend(std::iter::repeat_n(NIL, length));
        array
    }

    pub fn elements(&self, array: Word) -> &[Word] {
        let index = self.space.index(array);
        &self.space.0[index + 1..][..self.space.length(index).expect("only a collection moves arrays")]
    }

    /// Moves all that can be reached into a new space, which has room for `needed` more words if it may.
    pub fn collect(&mut self, needed: usize) {
        let limit_for = |words: usize| (2 * words + needed).clamp(MIN_WORDS, MAX_WORDS);
        let mut from = std::mem::take(&mut self.space);
        let mut to = Space(Vec::with_capacity(limit_for(from.0.len())));
        // SAFETY: each root becomes the new address of its array, and the JIT keeps the globals.
        unsafe {
            for_each_root(|root| *root = from.forward(*root, &mut to));
            self.globals.iter().for_each(|&global| *global = from.forward(*global, &mut to));
        }
        // A length is a number, so the scan need not know where an array starts.
        let mut scanned = 0;
        while let Some(&word) = to.0.get(scanned) {
            to.0[scanned] = from.forward(word, &mut to);
            scanned += 1;
        }
        self.limit = limit_for(to.0.len());
        self.space = to;
        if let Some(poisoned) = &mut self.poisoned {
            from.0.fill(POISON);
            *poisoned = from;
        }
    }
}

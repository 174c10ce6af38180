//! The choices of a general instance, which are taken in turn where those of a sampled one are drawn at random.

use fastrand::Rng;
use gisel::Flags;

/// The instructions of a pattern that get flags.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Carriers {
    #[default]
    Root,
    Others,
    All,
}

/// Says which general instance of a pattern to build. Its operands are unknown, and differ unless `same` joins them.
#[derive(Default)]
pub struct Plan {
    /// Each choice of types or of an immediate so far, with the number of its alternatives.
    choices: Vec<(usize, usize)>,
    next: usize,
    /// If there are too many combinations, this draws them, and so many are left.
    draws: Option<(Rng, usize)>,
    /// The numbers of some constants, by their positions. The others get the number nearest to zero that they allow.
    pub numbers: Vec<(usize, i64)>,
    /// The carriers get those of these flags that have a meaning on them.
    pub flags: Flags,
    pub carriers: Carriers,
    /// The pairs of variables that are one value.
    pub same: Vec<[String; 2]>,
    /// Whether a computed address lands in the buffer. If not it may be any, and the instance can only be proved.
    pub is_runnable: bool,
    /// What the last instance has that was drawn at random, because it has too many alternatives.
    pub sampled: Option<&'static str>,
    /// The flags that have a meaning on some instruction of the last instance.
    pub possible: Flags,
}

impl Plan {
    pub fn new(same: Vec<[String; 2]>) -> Plan {
        Plan { same, ..Plan::default() }
    }

    /// The same choices again.
    pub(super) fn rewind(&mut self) {
        self.next = 0;
        self.sampled = None;
        self.possible = Flags::empty();
    }

    pub(super) fn choose<T: Copy>(&mut self, alternatives: &[T]) -> Option<T> {
        if self.next == self.choices.len() {
            let drawn = self.draws.as_mut().and_then(|(random, _)| random.choice(0..alternatives.len()));
            self.choices.push((drawn.unwrap_or(0), alternatives.len()));
        }
        self.next += 1;
        alternatives.get(self.choices[self.next - 1].0).copied()
    }

    /// How many combinations there are, if every choice has as many alternatives as it has now.
    pub fn combinations(&self) -> usize {
        self.choices.iter().fold(1, |all, own| all.saturating_mul(own.1))
    }

    /// From now on it takes `count` combinations at random, unless it does already.
    pub fn draw(&mut self, count: usize, random: Rng) {
        self.draws.get_or_insert((random, count));
    }

    /// Goes on to the next combination of choices, if there is one.
    pub fn advance(&mut self) -> bool {
        if let Some((_, left)) = &mut self.draws {
            self.choices.clear();
            *left -= 1;
            return *left > 0;
        }
        while let Some((taken, count)) = self.choices.pop() {
            if taken + 1 < count {
                self.choices.push((taken + 1, count));
                return true;
            }
        }
        false
    }

    pub(super) fn joins(&self, one: &str, other: &str) -> bool {
        self.same.iter().any(|pair| *pair == [one, other] || *pair == [other, one])
    }
}

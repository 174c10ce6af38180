//! The free ranges of a stretch of addresses. Taking and giving back are logarithmic, and neighbours are joined.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub struct FreeList {
    /// The end of each range, by its start.
    ends: BTreeMap<usize, usize>,
    /// The size and the start of each.
    by_size: BTreeSet<(usize, usize)>,
}

impl FreeList {
    pub fn new(range: Range<usize>) -> FreeList {
        let mut list = FreeList::default();
        list.insert(range);
        list
    }

    /// Takes `size` bytes from the smallest range that is sure to have them at a multiple of `align`. Every range starts
    /// at a multiple of `granule`.
    pub fn take(&mut self, size: usize, align: usize, granule: usize) -> Option<usize> {
        let &(length, start) = self.by_size.range((size + align.saturating_sub(granule), 0)..).next()?;
        self.remove(start..start + length);
        let taken = start.next_multiple_of(align);
        self.insert(start..taken);
        self.insert(taken + size..start + length);
        Some(taken)
    }

    /// Gives `range` back, and returns the free range that it is now a part of.
    pub fn give(&mut self, mut range: Range<usize>) -> Range<usize> {
        if let Some((&start, &end)) = self.ends.range(..range.start).next_back().filter(|own| *own.1 == range.start) {
            self.remove(start..end);
            range.start = start;
        }
        if let Some(&end) = self.ends.get(&range.end) {
            self.remove(range.end..end);
            range.end = end;
        }
        self.insert(range.clone());
        range
    }

    fn insert(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.ends.insert(range.start, range.end);
            self.by_size.insert((range.len(), range.start));
        }
    }

    fn remove(&mut self, range: Range<usize>) {
        self.ends.remove(&range.start);
        self.by_size.remove(&(range.len(), range.start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_never_overlap_and_are_joined_again() {
        const ALL: Range<usize> = 4096..1 << 20;
        let mut random = fastrand::Rng::with_seed(1);
        let mut list = FreeList::new(ALL);
        let mut taken: Vec<Range<usize>> = Vec::new();
        for _ in 0..5000 {
            if taken.len() > random.usize(..200) {
                list.give(taken.swap_remove(random.usize(..taken.len())));
                continue;
            }
            let (size, align) = (16 * random.usize(1..100), 16 << random.u32(..3));
            let start = list.take(size, align, 16).unwrap();
            assert!(start.is_multiple_of(align) && ALL.start <= start && start + size <= ALL.end);
            assert!(taken.iter().all(|other| other.end <= start || start + size <= other.start));
            taken.push(start..start + size);
        }
        assert_eq!(taken.into_iter().map(|range| list.give(range)).last(), Some(ALL));
    }
}

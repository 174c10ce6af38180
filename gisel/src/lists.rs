//! Tables that keep their memory from function to function.

/// Makes `vector` hold `length` copies of `item`.
pub fn refill<T: Clone>(vector: &mut Vec<T>, length: usize, item: T) {
    vector.clear();
    vector.resize(length, item);
}

/// A list of items for each key below some count, all in one allocation.
pub struct Lists<T> {
    /// Where the list of each key starts in `items`. It ends where the next one starts.
    starts: Vec<u32>,
    pub items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Lists { starts: Vec::new(), items: Vec::new() }
    }
}

impl<T: Copy> Lists<T> {
    /// Removes all lists. New ones are made by pushing to `items` and calling [`Lists::end_list`], key by key.
    pub fn clear(&mut self) {
        refill(&mut self.starts, 1, 0);
        self.items.clear();
    }

    #[inline]
    pub fn end_list(&mut self) {
        self.starts.push(self.items.len() as u32);
    }

    /// Makes the lists from `pairs` of a key and an item, by a stable counting sort.
    pub fn group(&mut self, keys: usize, pairs: &[(u32, T)])
    where
        T: Default,
    {
        // The count of a key goes two places up. The sums then put its start one place up, where it serves as the
        // cursor, and where it ends as the start of the next key.
        refill(&mut self.starts, keys + 2, 0);
        refill(&mut self.items, pairs.len(), T::default());
        for &(key, _) in pairs {
            self.starts[key as usize + 2] += 1;
        }
        for at in 2..keys + 2 {
            self.starts[at] += self.starts[at - 1];
        }
        for &(key, item) in pairs {
            let cursor = &mut self.starts[key as usize + 1];
            self.items[*cursor as usize] = item;
            *cursor += 1;
        }
    }

    #[inline]
    pub fn of(&self, key: u32) -> &[T] {
        &self.items[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }

    #[inline]
    pub fn of_mut(&mut self, key: u32) -> &mut [T] {
        self.of_all_mut(key..key + 1)
    }

    /// The lists of consecutive `keys`, as one.
    #[inline]
    pub fn of_all_mut(&mut self, keys: std::ops::Range<u32>) -> &mut [T] {
        &mut self.items[self.starts[keys.start as usize] as usize..self.starts[keys.end as usize] as usize]
    }
}

/// A temporary list, which for a small function takes no allocation.
pub type Few<T> = smallvec::SmallVec<[T; 32]>;

//! A table by id. Only a word for each id is set aside, and pages of those that are never written cost nothing.

pub struct IdMap<T> {
    /// For each id, one more than the place of its item.
    places: Vec<u32>,
    items: Vec<(u32, T)>,
}

impl<T> Default for IdMap<T> {
    fn default() -> IdMap<T> {
        IdMap::new(0)
    }
}

impl<T> IdMap<T> {
    /// A table for the ids below `bound`. It has nothing for any other, and keeps nothing.
    pub fn new(bound: u32) -> IdMap<T> {
        IdMap { places: vec![0; bound as usize], items: Vec::new() }
    }

    fn place(&self, id: u32) -> Option<usize> {
        Some(self.places.get(id as usize)?.checked_sub(1)? as usize)
    }

    pub fn get(&self, id: u32) -> Option<&T> {
        self.place(id).map(|place| &self.items[place].1)
    }

    pub fn get_mut(&mut self, id: u32) -> Option<&mut T> {
        self.place(id).map(|place| &mut self.items[place].1)
    }

    pub fn insert(&mut self, id: u32, item: T) {
        if let Some(place) = self.place(id) {
            self.items[place].1 = item;
        } else if let Some(place) = self.places.get_mut(id as usize) {
            self.items.push((id, item));
            *place = self.items.len() as u32;
        }
    }

    pub fn get_or_default(&mut self, id: u32) -> Option<&mut T>
    where
        T: Default,
    {
        if self.place(id).is_none() {
            self.insert(id, T::default());
        }
        self.get_mut(id)
    }

    pub fn clear(&mut self) {
        for (id, _) in self.items.drain(..) {
            self.places[id as usize] = 0;
        }
    }
}

//! Decides when no thread can be in retired code any more.
//!
//! A thread that runs JIT code holds the epoch in which it began to. What is retired in an epoch cannot be reached from
//! a later one, so it may be freed once that epoch is over and no thread holds it or an earlier one.

use crate::lock;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// An epoch. Its holders are counted by the `Arc` around it.
#[derive(Default)]
pub struct Epoch;

/// The epoch that threads enter.
#[derive(Default)]
pub struct Current(Mutex<Arc<Epoch>>);

impl Current {
    pub fn enter(&self) -> Arc<Epoch> {
        Arc::clone(&lock(&self.0))
    }
}

/// What has been retired.
pub struct Retired<T> {
    /// That of the current epoch.
    pub recent: Vec<T>,
    /// That of the epochs which are over, the oldest first.
    past: VecDeque<(Arc<Epoch>, Vec<T>)>,
}

impl<T> Default for Retired<T> {
    fn default() -> Retired<T> {
        Retired { recent: Vec::new(), past: VecDeque::new() }
    }
}

impl<T> Retired<T> {
    /// Ends the `current` epoch, and takes what no thread can reach.
    pub fn take_unreachable(&mut self, current: &Current) -> Vec<T> {
        if !self.recent.is_empty() {
            let ended = std::mem::take(&mut *lock(&current.0));
            self.past.push_back((ended, std::mem::take(&mut self.recent)));
        }
        let mut unreachable = Vec::new();
        while let Some((_, items)) = self.past.pop_front_if(|(epoch, _)| Arc::get_mut(epoch).is_some()) {
            unreachable.extend(items);
        }
        unreachable
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = T> {
        self.past.drain(..).flat_map(|(_, items)| items).chain(self.recent.drain(..))
    }

    pub fn is_empty(&self) -> bool {
        self.recent.is_empty() && self.past.is_empty()
    }
}

//! The labels of one statement.

use crate::native::Label;
use rustc_hash::FxHashMap;

/// The definitions of each name, with their positions among the statement's items, in order.
#[derive(Default)]
pub struct Labels<'t>(FxHashMap<&'t str, Vec<(usize, Label)>>);

impl<'t> Labels<'t> {
    /// Says that the item at `position` is the label `name`.
    pub fn define(&mut self, name: &'t str, position: usize, label: Label) {
        self.0.entry(name).or_default().push((position, label));
    }

    /// What `name` stands for at `position`. `1b` and `1f` are the nearest `1:` before and after.
    pub fn find(&self, name: &str, position: usize) -> Option<Label> {
        let around = |suffix: char| {
            let all = self.0.get(name.strip_suffix(suffix)?)?;
            Some(all.split_at(all.partition_point(|own| own.0 < position)))
        };
        let named = self.0.get(name).and_then(|all| all.first());
        named.or_else(|| around('b')?.0.last()).or_else(|| around('f')?.1.first()).map(|own| own.1)
    }
}

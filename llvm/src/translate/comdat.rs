//! The kinds of comdat, of which ELF has only two.

use super::Translator;
use gisel::{Data, Definition, Result, SymbolId, Type, Visibility};
use rustc_hash::FxHashMap;

/// Which copies of a comdat the linker keeps.
#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    Any,
    /// `largest`, `samesize` or `exactmatch`, for which any copy will do if all have one size.
    BySize,
    All,
}

impl Translator {
    pub fn add_comdat(&mut self, name: &[u8], selection: Selection) {
        if selection != Selection::Any {
            self.selections.insert(name.into(), selection);
        }
    }

    /// Makes it an error to link copies of a variable that differ in size, since the linker would keep the first.
    ///
    /// The size becomes a part of the group's name, so one group of each size remains. They all define the same marker.
    pub(super) fn guard_comdat_sizes(&mut self) -> Result<()> {
        if !self.selections.values().any(|&selection| selection == Selection::BySize) {
            return Ok(());
        }
        let mut renamed: FxHashMap<Box<[u8]>, Box<[u8]>> = FxHashMap::default();
        let symbols: Vec<SymbolId> = self.module.symbols().map(|own| own.0).collect();
        for &id in &symbols {
            let key = &self.module[id];
            let Definition::Data(data) = &key.definition else { continue };
            let Some(name) = key.comdat.clone().filter(|name| **name == *key.name()) else { continue };
            if self.selections.get(&*name) == Some(&Selection::BySize) && !key.is_internal() {
                let group: Box<[u8]> = [&name, format!(".{}", data.ty.size).as_bytes()].concat().into();
                let mut contents = Data::new(Type::I8, Vec::new());
                contents.constant = true;
                let marker = self.module.define_data([&name, &b".must_have_one_size"[..]].concat(), contents)?;
                self.module[marker].visibility = Visibility::Hidden;
                self.module[marker].comdat = Some(group.clone());
                renamed.insert(name, group);
            }
        }
        for id in symbols {
            if let Some(group) = self.module[id].comdat.as_ref().and_then(|name| renamed.get(name)) {
                self.module[id].comdat = Some(group.clone());
            }
        }
        Ok(())
    }
}

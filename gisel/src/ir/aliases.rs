//! Following every chain of aliases in a module at once, in linear time.

use crate::{Definition, Module, SymbolId};

/// What a symbol stands for once aliases are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Aliasee {
    /// The symbol at the end of the chain, which is no alias.
    pub symbol: SymbolId,
    /// The sum of the offsets along the chain.
    pub offset: i64,
    /// Whether some symbol of the chain is an indirect function.
    pub indirect: bool,
}

impl Module {
    /// What each symbol stands for, by [`SymbolId::index`]. It is `None` if the chain is a cycle or leaves the module.
    pub fn aliasees(&self) -> Vec<Option<Aliasee>> {
        let count = self.symbols().len();
        let (mut all, mut is_visited, mut chain) = (vec![None; count], vec![false; count], Vec::new());
        for (mut id, _) in self.symbols() {
            while is_visited.get(id.index()) == Some(&false) {
                is_visited[id.index()] = true;
                match self[id].definition {
                    Definition::Alias(next, offset) => {
                        chain.push((id, offset));
                        id = next;
                    }
                    _ => all[id.index()] = Some(Aliasee { symbol: id, offset: 0, indirect: self[id].indirect }),
                }
            }
            let mut end: Option<Aliasee> = all.get(id.index()).copied().flatten();
            while let Some((alias, offset)) = chain.pop() {
                end = end.map(|next| Aliasee {
                    symbol: next.symbol,
                    offset: next.offset.wrapping_add(offset),
                    indirect: next.indirect || self[alias].indirect,
                });
                all[alias.index()] = end;
            }
        }
        all
    }

    /// Gives each alias what follows from the symbol that it stands for. An alias of an indirect function is one
    /// itself.
    #[doc(hidden)]
    pub fn complete_aliases(&mut self) {
        if !self.symbols().any(|(_, symbol)| matches!(symbol.definition, Definition::Alias(..))) {
            return;
        }
        for (index, aliasee) in self.aliasees().into_iter().enumerate() {
            let id = SymbolId(index as u32);
            if let Some(aliasee) = aliasee.filter(|aliasee| aliasee.symbol != id) {
                self[id].indirect = aliasee.indirect;
                self[id].large |= self[aliasee.symbol].large;
            }
        }
    }
}

//! The loop forest, which includes irreducible loops, and the order of blocks that keeps each loop together.

use super::{Flow, Loop, NONE};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    Header,
    IrreducibleHeader,
}

impl Flow {
    /// Fills `loops` and `innermost`, and changes `order`, which is reverse postorder until now.
    pub(super) fn find_loops(&mut self) {
        let roles = self.find_members();
        self.order_by_loops(&roles);
    }

    /// Finds the loops, innermost first, by walking back from each retreating edge to its header. An inner loop that
    /// the walk meets counts as its header alone. The blocks that are in no loop become members of a rank past the
    /// last.
    fn find_members(&mut self) -> Vec<Role> {
        let count = self.order.len() as u32;
        // The header of the loop that each block lies directly in.
        let mut headers = vec![count; count as usize];
        // A union-find forest, whose roots are the outermost headers so far.
        let mut outermost: Vec<u32> = (0..count).collect();
        let mut roles = vec![Role::Plain; count as usize];
        let mut pending = Vec::new();
        for header in (0..count).rev() {
            pending.extend(self.predecessors.of(header).iter().filter(|&&from| from >= header));
            if pending.is_empty() {
                continue;
            }
            let mut is_irreducible = false;
            while let Some(mut block) = pending.pop() {
                while outermost[block as usize] != block {
                    outermost[block as usize] = outermost[outermost[block as usize] as usize];
                    block = outermost[block as usize];
                }
                // A walk that gets ahead of the header has found another way in.
                is_irreducible |= block < header;
                if block > header {
                    is_irreducible |= roles[block as usize] == Role::IrreducibleHeader;
                    headers[block as usize] = header;
                    outermost[block as usize] = header;
                    pending.extend(self.predecessors.of(block));
                }
            }
            roles[header as usize] = if is_irreducible { Role::IrreducibleHeader } else { Role::Header };
        }
        self.pairs.clear();
        self.pairs.extend(headers.into_iter().zip(0..count));
        self.members.group(count as usize + 1, &self.pairs);
        roles
    }

    /// Orders the blocks by a preorder walk of the loop forest.
    fn order_by_loops(&mut self, roles: &[Role]) {
        let old_order = std::mem::take(&mut self.order);
        // The loops that the walk is in, each with the members that it has yet to visit.
        let mut open = vec![(NONE, self.members.of(old_order.len() as u32).iter())];
        while let Some(&mut (current, ref mut members)) = open.last_mut() {
            let rank = self.order.len() as u32;
            let Some(&block) = members.next() else {
                if let Some(finished) = self.loops.get_mut(current as usize) {
                    finished.ranks.end = rank;
                }
                open.pop();
                continue;
            };
            self.order.push(old_order[block as usize]);
            let role = roles[block as usize];
            if role == Role::Plain {
                self.innermost[rank as usize] = current;
                continue;
            }
            let index = self.loops.len() as u32;
            let is_irreducible = role == Role::IrreducibleHeader;
            self.loops.push(Loop { ranks: rank..rank, parent: current, entries: 0.0, is_irreducible });
            self.innermost[rank as usize] = index;
            open.push((index, self.members.of(block).iter()));
        }
    }
}

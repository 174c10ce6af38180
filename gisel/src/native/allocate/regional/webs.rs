//! Webs: sets of values that never live at once, and share a home register and a slot so that no copy joins them.

use super::flow::Flow;
use super::live::{Liveness, Span};
use super::{Budget, Lists, NONE, refill};
use crate::dsl::{Field, Properties};
use crate::{Block, Function, Value};

#[derive(Default)]
pub struct Webs {
    /// The web of each value, which has the number of one of its values.
    pub of: Vec<u32>,
    pub members: Lists<u32>,
    /// For a web, a value that it could not join.
    pub partners: Vec<u32>,
    /// For a web of several values, the index of their sorted spans in `joined`.
    indices: Vec<u32>,
    joined: Vec<Vec<Span>>,
    pairs: Vec<(u32, u32)>,
}

impl Webs {
    pub fn compute(
        &mut self,
        function: &mut Function,
        flow: &Flow,
        live: &Liveness,
        budget: &mut Budget,
    ) -> Option<()> {
        let count = live.lives.len();
        self.of.clear();
        self.of.extend(0..count as u32);
        refill(&mut self.partners, count, NONE);
        refill(&mut self.indices, count, NONE);
        self.joined.clear();

        let mut copies = Vec::new();
        for &(rank, phi) in &live.phis {
            for pair in function.operands(phi).chunks(2) {
                let from = flow.ranks[Block::read(pair[1]).index()];
                let frequency = flow.frequencies[from as usize].min(flow.frequencies[rank as usize]);
                copies.push((frequency, live.number(function.result(phi)), live.number(Value::read(pair[0]))));
            }
        }
        copies.sort_by(|a, b| b.0.total_cmp(&a.0));
        copies.into_iter().try_for_each(|(_, phi, value)| self.join(function, live, [phi, value], budget))?;

        for &(site, inst) in &live.tied {
            let (opcode, first) = (function.opcode(inst), function.operand_range(inst).start);
            let (result, tied) = (live.number(function.result(inst)), first + opcode.declaration().tied?);
            let operand = |function: &Function, at: usize| Some(live.number(function.pool[at].value()?));
            let dies = |number| !live.covers(number, site.position + 1);
            if opcode.is(Properties::COMMUTATIVE) {
                let (a, b) = (operand(function, first)?, operand(function, first + 1)?);
                if dies(b) && (!dies(a) || self.find(b) == self.find(result)) {
                    function.pool.swap(first, first + 1);
                }
            }
            if let Some(source) = operand(function, tied).filter(|&source| dies(source)) {
                self.join(function, live, [result, source], budget)?;
            }
        }

        self.pairs.clear();
        for number in 0..count as u32 {
            self.of[number as usize] = self.find(number);
            self.pairs.push((self.of[number as usize], number));
        }
        self.members.group(count, &self.pairs);
        Some(())
    }

    fn find(&mut self, mut number: u32) -> u32 {
        while self.of[number as usize] != number {
            self.of[number as usize] = self.of[self.of[number as usize] as usize];
            number = self.of[number as usize];
        }
        number
    }

    /// Where `web` lives, in order.
    pub fn spans<'a>(&'a self, live: &'a Liveness, web: u32) -> &'a [Span] {
        self.joined.get(self.indices[web as usize] as usize).map_or(live.spans.of(web), Vec::as_slice)
    }

    fn join(&mut self, function: &Function, live: &Liveness, values: [u32; 2], budget: &mut Budget) -> Option<()> {
        let mut webs = values.map(|value| self.find(value));
        webs.sort_by_key(|&web| self.spans(live, web).len());
        let ([small, large], banks) = (webs, webs.map(|web| function.bank(live.lives[web as usize].value)));
        if small == large || !std::ptr::eq(banks[0]?, banks[1]?) {
            return Some(());
        }
        let (few, many) = (self.spans(live, small), self.spans(live, large));
        budget.spend(few.len() + many.len() / 32)?;
        let after = |span: &Span| many.get(many.partition_point(|own| own.end <= span.start));
        if few.iter().any(|span| after(span).is_some_and(|own| own.start < span.end)) {
            for (web, other) in [(small, large), (large, small)] {
                self.partners[web as usize] = self.partners[web as usize].min(other);
            }
            return Some(());
        }
        let few = few.to_vec();
        if self.indices[large as usize] == NONE {
            self.indices[large as usize] = self.joined.len() as u32;
            self.joined.push(live.spans.of(large).to_vec());
        }
        let all = &mut self.joined[self.indices[large as usize] as usize];
        if let [only] = few[..] {
            all.insert(all.partition_point(|own| own.start < only.start), only);
        } else {
            all.extend(few);
            all.sort_by_key(|span| span.start);
        }
        self.of[small as usize] = large;
        Some(())
    }
}

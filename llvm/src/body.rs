//! One function's body: its parameters, its blocks, and the names of its values.
//!
//! A name that is used before it is defined gets a stand-in, which the definition replaces.

use crate::LlvmModule;
use crate::aggregate::Aggregates;
use crate::attributes::{Facts, FunctionAttributes, Hook};
use gisel::text::Scanner;
use gisel::*;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

#[derive(Clone, Copy, Default)]
pub enum Local {
    #[default]
    Nothing,
    Value(Value),
    /// A version in [`Scratch::aggregates`].
    Aggregate(u32),
    Block(Block),
}

#[derive(Clone, Copy, Default)]
struct Entry {
    local: Local,
    /// The first use, for as long as there is no definition.
    pending: Location,
}

pub enum Name<'t> {
    Number(usize),
    Text(Cow<'t, [u8]>),
}

/// The body reader's memory, kept from function to function.
#[derive(Default)]
pub struct Scratch<'t> {
    numbered: Vec<Entry>,
    named: FxHashMap<Cow<'t, [u8]>, Entry>,
    constants: [Option<(i64, Value)>; 32],
    pub aggregates: Aggregates<'t>,
    pub arguments: Vec<(Value, Passing)>,
    pub incoming: Vec<(Value, Block)>,
    /// For each block, the place of the last phi that named it.
    pub named_by: Vec<usize>,
    /// The vectors that insertions have built, most of which only the next insertion has read.
    pub built: Vec<(Block, Value)>,
}

pub struct Body<'m, 't> {
    pub m: &'m LlvmModule<'t>,
    pub s: Scanner<'t>,
    pub b: Builder<'m>,
    pub scratch: &'m mut Scratch<'t>,
    pub attributes: &'m FunctionAttributes,
    pub id: SymbolId,
    pub returns: Passing,
    pub personality: Option<SymbolId>,
    /// How deep in constants the reader is.
    pub depth: u32,
    /// How many lanes of constants and of masks have been read.
    pub lanes: usize,
    /// The number that the next value without a name gets.
    next_number: usize,
    /// Numbers below this are kept in a vector. A body cannot define more values than it has bytes.
    dense: usize,
    pending: usize,
    replaced: bool,
    /// Whether a block has been cut in two.
    pub has_splits: bool,
    /// Whether the hooks for the next return have been called already.
    pub has_exited: bool,
}

pub fn read<'t>(m: &LlvmModule<'t>, id: SymbolId, function: &mut Function, scratch: &mut Scratch<'t>) -> Result<()> {
    let header =
        m.headers.get(id.index()).and_then(Option::as_ref).ok_or_else(|| Error::invalid("this is no function"))?;
    let (attributes, s, returns) = (&header.attributes, m.text.at(header.result), header.returns);
    scratch.numbered.clear();
    scratch.constants.fill(None);
    scratch.aggregates.start(header.body.len());
    scratch.named_by.clear();
    scratch.built.clear();
    // Clearing costs as much as the table is large, which many small functions would pay for one large one.
    if scratch.named.capacity() > 1024 {
        scratch.named = FxHashMap::default()
    } else {
        scratch.named.clear()
    }
    function.features.clone_from(&attributes.features);
    function.attributes.set(Attributes::STRICTFP, attributes.facts.contains(Facts::STRICT));

    let named = header.personality.map(|at| m.text.at(at)).filter(|s| s.peek() == b'@');
    let personality = named.map(|mut s| crate::constant::symbol(m, &mut s)).transpose()?;
    let (b, dense) = (Builder::new(function), header.body.end - header.result);
    let mut body = Body {
        m,
        s,
        b,
        scratch,
        attributes,
        id,
        returns,
        personality,
        depth: 0,
        lanes: 0,
        next_number: 0,
        dense,
        pending: 0,
        replaced: false,
        has_splits: false,
        has_exited: false,
    };
    body.signature()?;
    body.call_hooks(Hook::Entry);
    body.s = m.text.at(header.body.start);
    body.blocks()?;
    if body.s.offset() != header.body.end {
        return Err(body.s.expected("the next definition"));
    }
    body.finish()
}

impl<'t> Body<'_, 't> {
    fn signature(&mut self) -> Result<()> {
        let (m, mut s) = (self.m, self.s);
        self.b.set_location(s.location());
        self.b.function_mut().returns = self.leaf_types(&m.types.parse(&mut s)?)?;
        s.name(b'@')?;
        let mut parameters = Vec::new();
        let variadic = m.parameters(&mut s, |ty, passing, name| {
            let types = self.leaf_types(&ty)?;
            let values: Vec<Value> = types.into_iter().map(|ty| self.b.function_mut().add_value(ty)).collect();
            parameters.extend(
                values
                    .iter()
                    .map(|&value| Operand::Argument(value, crate::call::passing_of(&ty, self.b.ty(value), passing))),
            );
            self.s = name;
            let (name, local) = ((name.peek() == b'%').then(|| self.name()).transpose()?, self.group(&ty, &values));
            self.define(name, local, self.s.location())
        })?;
        self.b.function_mut().attributes.set(Attributes::VARIADIC, variadic);
        self.b.push(generic::G_ENTRY, &parameters, &[]);
        Ok(())
    }

    fn blocks(&mut self) -> Result<()> {
        self.s.expect(b'{')?;
        let (location, label) = (self.s.location(), self.label());
        self.define(label, Local::Block(Function::ENTRY), location)?;
        loop {
            while !self.statement()? {}
            if self.s.eat(b'}') {
                return Ok(());
            }
            let (location, label) = (self.s.location(), self.label());
            let name = label.unwrap_or(Name::Number(self.next_number));
            let block = match self.entry(&name).local {
                Local::Block(block) => block,
                _ => self.b.new_block(),
            };
            self.define(Some(name), Local::Block(block), location)?;
            self.b.switch_to(block);
        }
    }

    /// Takes `name:`, if that is next.
    pub fn label(&mut self) -> Option<Name<'t>> {
        let mut s = self.s;
        let name = match s.small_number() {
            Some(number) => Name::Number(number as usize),
            None => Name::Text(if s.peek() == b'"' { s.string().ok()? } else { s.word().into() }),
        };
        s.eat(b':').then(|| (self.s = s, name).1)
    }

    /// Takes `%name`.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'t>> {
        match self.s.peek_numbered(b'%') {
            Some((number, length)) => Ok((self.s.advance(length), Name::Number(number as usize)).1),
            None => self.any_name(),
        }
    }

    #[inline(never)]
    fn any_name(&mut self) -> Result<Name<'t>> {
        let mut digits = self.s;
        if digits.eat(b'%')
            && let Some(number) = digits.small_number()
        {
            self.s = digits;
            return Ok(Name::Number(number as usize));
        }
        self.s.name(b'%').map(Name::Text)
    }

    /// Takes a numbered name if `wanted` accepts what it already stands for, as it does nearly always.
    #[inline(always)]
    pub fn known<T>(&mut self, wanted: impl FnOnce(&Self, Local) -> Option<T>) -> Option<T> {
        let (number, length) = self.s.peek_numbered(b'%')?;
        wanted(self, self.scratch.numbered.get(number as usize)?.local).inspect(|_| self.s.advance(length))
    }

    /// The constant `number`. Functions repeat a few, and one instruction serves all the uses of each.
    #[inline]
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        let at = (number ^ number >> 6 ^ i64::from(ty.bits())) as usize % self.scratch.constants.len();
        match self.scratch.constants[at] {
            Some((known, value)) if known == number && self.b.ty(value) == ty => value,
            _ => self.scratch.constants[at].insert((number, self.b.int(ty, number))).1,
        }
    }

    #[inline(always)]
    fn entry(&mut self, name: &Name<'t>) -> &mut Entry {
        match *name {
            Name::Number(number) if number < self.scratch.numbered.len() => &mut self.scratch.numbered[number],
            _ => self.new_entry(name),
        }
    }

    fn new_entry(&mut self, name: &Name<'t>) -> &mut Entry {
        let Scratch { numbered, named, .. } = &mut *self.scratch;
        match name {
            &Name::Number(number) if number < self.dense => {
                numbered.resize(number + 64, Entry::default());
                &mut numbered[number]
            }
            Name::Number(number) => named.entry(format!("\0{number}").into_bytes().into()).or_default(),
            Name::Text(text) => named.entry(text.clone()).or_default(),
        }
    }

    /// Takes `%name`, and gives what it stands for so far.
    pub fn defined(&mut self) -> Result<Local> {
        let name = self.name()?;
        Ok(self.entry(&name).local)
    }

    /// What the next `%name` stands for. If it has no definition yet, `stand_in` makes what it stands for until then.
    #[inline(always)]
    pub fn local(&mut self, stand_in: impl FnOnce(&mut Self) -> Result<Local>) -> Result<Local> {
        let (location, name) = (self.s.location(), self.name()?);
        match self.entry(&name).local {
            Local::Nothing => {
                let local = stand_in(self)?;
                *self.entry(&name) = Entry { local, pending: location };
                self.pending += 1;
                Ok(local)
            }
            known => Ok(known),
        }
    }

    #[inline(never)]
    pub fn define(&mut self, name: Option<Name<'t>>, local: Local, location: Location) -> Result<()> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number + 1;
        }
        let earlier = std::mem::replace(self.entry(&name), Entry { local, pending: Location::UNKNOWN });
        if matches!(earlier.local, Local::Nothing) { Ok(()) } else { self.redefine(earlier, local, location) }
    }

    /// [`Body::define`] for a number.
    #[inline(always)]
    pub fn define_number(&mut self, number: usize, local: Local, location: Location) -> Result<()> {
        match self.scratch.numbered.get_mut(number) {
            Some(entry @ Entry { local: Local::Nothing, .. }) => (entry.local, self.next_number) = (local, number + 1),
            _ => self.define(Some(Name::Number(number)), local, location)?,
        }
        Ok(())
    }

    fn redefine(&mut self, earlier: Entry, local: Local, location: Location) -> Result<()> {
        if earlier.pending == Location::UNKNOWN {
            return Err(Error::invalid("this name is defined twice").at(location));
        }
        self.pending -= 1;
        if let (Local::Block(_), Local::Block(_)) = (earlier.local, local) {
            return Ok(());
        }
        let (old, new) = (self.values(earlier.local), self.values(local));
        let function = self.b.function_mut();
        let agrees = std::mem::discriminant(&earlier.local) == std::mem::discriminant(&local)
            && old.iter().map(|&value| function.ty(value)).eq(new.iter().map(|&value| function.ty(value)));
        // A stand-in that stands for itself would never be defined, and the verifier says so.
        for (old, new) in old.into_iter().zip(new).filter(|_| agrees) {
            function.replace(old, new);
            self.replaced = true;
        }
        if agrees { Ok(()) } else { Err(Error::invalid("this name is defined with another type").at(earlier.pending)) }
    }

    fn finish(mut self) -> Result<()> {
        if self.pending > 0 {
            let entries = self.scratch.numbered.iter().chain(self.scratch.named.values());
            let first = entries.filter_map(|entry| entry.pending.offset()).min().unwrap_or(0);
            let name = self.s.at(first).name(b'%')?;
            return Err(self.s.at(first).error(format!("`%{}` is not defined", String::from_utf8_lossy(&name))));
        }
        let m = self.m;
        for (label, &symbol) in m.labels.get(&self.id).into_iter().flatten() {
            let number = std::str::from_utf8(label).ok().and_then(|digits| digits.parse().ok());
            let Local::Block(block) =
                self.entry(&number.map_or_else(|| Name::Text(label.clone().into()), Name::Number)).local
            else {
                return Err(Error::invalid("this is the address of no block").at(m.module[symbol].location));
            };
            self.b.function_mut().labels.push((symbol, block));
        }
        self.b.function_mut().labels.sort_unstable();
        m.apply_settings(self.b.function_mut(), self.attributes);
        if self.has_splits {
            self.b.function_mut().apply_splits();
        }
        if self.replaced {
            self.b.function_mut().apply_replacements();
        }
        if !self.scratch.built.is_empty() {
            self.drop_unused_vectors();
        }
        Ok(())
    }

    fn drop_unused_vectors(&mut self) {
        let function = self.b.function_mut();
        let mut is_used = vec![false; function.value_count()];
        let operands =
            function.blocks().flat_map(|block| function.insts(block)).flat_map(|inst| function.operands(inst));
        operands.filter_map(|operand| operand.value()).for_each(|value| is_used[value.index()] = true);
        for &(block, vector) in self.scratch.built.iter().filter(|own| !is_used[own.1.index()]) {
            function.definition(vector).into_iter().for_each(|inst| function.remove(block, inst));
        }
    }
}

//! A target's rules for one set of CPU features, in the dense form that the stages look them up in.

use crate::dsl::{Action, Step};
use crate::legalize::implied::{Matcher, WHERE_SELECTED};
use crate::{
    Address, Bank, Clobber, CombineRules, Error, Function, Inst, LegalizeRule, Opcode, Operand, PassingFlags, Plugin,
    RegisterSet, Result, Root, SelectRules, Source, Type,
};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The instructions that allocation and block layout add.
#[derive(Clone, Copy)]
pub(crate) struct Branches {
    pub jump: Opcode,
    pub align: Opcode,
}

/// How a value whose type is in no bank crosses a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Carrier {
    /// As the parts that the legalizer holds it in. All but the first are marked [`PassingFlags::PART`].
    Parts,
    /// As a vector of this type, which has wider lanes or more of them.
    As(Type),
    /// As its lanes, each by itself.
    Lanes,
    /// As words of this type, each by itself.
    Words(Type),
    /// Not at all. The text follows the name of the target in the error.
    Refused(&'static str),
}

/// Register types are numbered from 1 up to this. Number 0 is a missing type parameter.
const TYPE_NUMBERS: usize = 64;
const BUCKETS: usize = 1 << u8::BITS;

/// The rules for one opcode.
#[derive(Default)]
pub(crate) struct Row {
    pub steps: Vec<(&'static Step, &'static Source)>,
    /// For each first type, a bit for each second type with which the opcode is always legal. It fills in on first use.
    legal: Box<[AtomicU64]>,
    pub select: Vec<&'static SelectRules>,
    pub combine: Vec<&'static CombineRules>,
    /// Whether a plugin declares the opcode.
    pub is_added: bool,
    /// The left sides of its selector rules, if it is those that say where it is legal.
    pub matchers: Vec<Matcher>,
}

impl Row {
    /// Makes the opcode legal where a selector rule takes it, unless a step says where it is legal.
    fn imply_legality(&mut self, features: u64) {
        let is_implied = |step: &Step| std::ptr::eq(step, &WHERE_SELECTED);
        // A later plugin's `legal` adds to what the rules of an earlier one have implied.
        if self.steps.iter().any(|(step, _)| matches!(step.action, Action::Legal) && !is_implied(step)) {
            return;
        }
        self.steps.retain(|(step, _)| !is_implied(step));
        let mut rules = self.select.iter().flat_map(|set| set.rules).peekable();
        self.steps.extend(rules.peek().map(|first| (&WHERE_SELECTED, &first.source)));
        self.matchers = rules.map(|rule| Matcher::new(rule, features)).collect();
    }
}

impl Clone for Row {
    /// What is known to be legal starts anew, since the copy may get other rules.
    fn clone(&self) -> Row {
        let legal = self.legal.iter().map(|_| AtomicU64::new(0)).collect();
        let (steps, select, matchers) = (self.steps.clone(), self.select.clone(), self.matchers.clone());
        Row { steps, legal, select, combine: self.combine.clone(), is_added: self.is_added, matchers }
    }
}

/// A target's rules for one set of CPU features, indexed by opcode and type.
#[derive(Clone)]
pub struct Tables {
    pub(crate) target: &'static str,
    pub(crate) features: u64,
    pub(crate) feature_names: Vec<(&'static str, u64)>,
    pub(crate) has_plugin_rules: bool,
    pub(crate) has_variants: bool,
    pub(crate) register_types: Vec<(Type, &'static Bank)>,
    /// The numbers of the register types, in a hash table with linear probing.
    numbers: [(Type, u8); BUCKETS],
    rows: Vec<Row>,
    pub(crate) returns_fit: fn(&[Type]) -> bool,
    pub(crate) carrier: fn(u64, Type, PassingFlags) -> Carrier,
    pub(crate) vector_functions: Vec<(Opcode, Type, String)>,
    pub(crate) branches: Option<Branches>,
    pub(crate) plan_frame: fn(&mut Function, &Tables),
    pub(crate) flatten_segments: fn(&mut Function) -> Result<()>,
    addresses: fn(Opcode, Address) -> bool,
    /// What a function may overwrite in registers that it otherwise has to preserve.
    pub(crate) unpreserved: Clobber,
    pub(crate) soft_formats: &'static [Type],
    pub(crate) long_double: Option<Type>,
    pub(crate) promised_zeros: fn(&Function, Inst) -> Option<u32>,
    pub(crate) selectors: Vec<&'static SelectRules>,
    pub(crate) combiners: Vec<&'static CombineRules>,
}

/// Where the search for `ty` starts, by Fibonacci hashing.
#[inline]
fn bucket(ty: Type) -> u8 {
    const GOLDEN_RATIO: u32 = 0x9e37_79b1;
    (ty.raw().wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - u8::BITS)) as u8
}

impl Tables {
    /// Tables with no registers and no rules. Guards in rules test the bits of `features`.
    pub fn new(target: &'static str, features: u64) -> Tables {
        let mut numbers = [(Type::INVALID, 0); BUCKETS];
        numbers[usize::from(bucket(Type::TOKEN))] = (Type::TOKEN, 0);
        let (register_types, rows, vector_functions) = Default::default();
        Tables {
            target,
            features,
            feature_names: Vec::new(),
            has_plugin_rules: false,
            has_variants: false,
            register_types,
            numbers,
            rows,
            returns_fit: |_| true,
            carrier: |_, _, _| Carrier::Parts,
            vector_functions,
            branches: None,
            plan_frame: |_, _| {},
            flatten_segments: |_| Ok(()),
            addresses: |_, address| address.index().is_none(),
            unpreserved: Clobber::NONE,
            soft_formats: &Type::FLOATS,
            long_double: None,
            promised_zeros: |_, _| None,
            selectors: Vec::new(),
            combiners: Vec::new(),
        }
    }

    /// Puts values of `types` in `bank`. The legalizer splits, widens or softens every type that is in no bank.
    ///
    /// # Panics
    /// If the target has more than 63 register types.
    pub fn with_bank(mut self, bank: &'static Bank, types: &[Type]) -> Tables {
        for &ty in types {
            self.register_types.push((ty, bank));
            assert!(self.register_types.len() < TYPE_NUMBERS, "a target has too many register types");
            self.number_as_last(ty);
        }
        self
    }

    /// The same for types that no rule tells apart. They count as one, and the checker tries only the first.
    ///
    /// # Panics
    /// If the target has more than 63 register types, or more than 255 with all of these.
    pub fn with_bank_of_alike(self, bank: &'static Bank, types: &[Type]) -> Tables {
        let mut tables = self.with_bank(bank, &types[..types.len().min(1)]);
        types.iter().skip(1).for_each(|&ty| tables.number_as_last(ty));
        tables
    }

    /// Gives `ty` the number of the last register type.
    fn number_as_last(&mut self, ty: Type) {
        assert!(
            self.numbers.iter().filter(|own| !own.0.is_valid()).count() > 1,
            "a target has too many register types"
        );
        let mut at = bucket(ty);
        while self.numbers[usize::from(at)].0.is_valid() {
            at = at.wrapping_add(1);
        }
        self.numbers[usize::from(at)] = (ty, self.register_types.len() as u8);
    }

    /// Names the float formats that may live in integers, because the target's libraries have routines for them. At
    /// first that is all of them. A format that is in no bank and not among these is refused.
    pub fn with_soft_formats(self, soft_formats: &'static [Type]) -> Tables {
        Tables { soft_formats, ..self }
    }

    /// Names the format of C's `long double`, whose math routines end in `l`. Without one, f128 has those that end in
    /// `f128`, and f80 has none.
    pub fn with_long_double(self, format: Type) -> Tables {
        Tables { long_double: Some(format), ..self }
    }

    /// Adds legalizer rules, after those that are there.
    pub fn with_legalize(mut self, rules: &'static [LegalizeRule]) -> Tables {
        for (rule, &opcode) in rules.iter().flat_map(|rule| rule.opcodes.iter().map(move |opcode| (rule, opcode))) {
            let row = self.row_mut(opcode);
            row.steps.extend(rule.steps.iter().map(|step| (step, &rule.source)));
            row.legal = (0..TYPE_NUMBERS).map(|_| AtomicU64::new(0)).collect();
        }
        self
    }

    /// Adds selector rules, after those that are there.
    pub fn with_select(mut self, rules: &'static [SelectRules]) -> Tables {
        for set in rules {
            self.selectors.push(set);
            if let Root::Opcode(opcode) = set.root {
                self.row_mut(opcode).select.push(set);
            }
        }
        self
    }

    /// Adds rules for the combiner, after those that are there and ahead of the framework's own.
    pub fn with_combine(mut self, rules: &'static [CombineRules]) -> Tables {
        for set in rules {
            self.combiners.push(set);
            if let Root::Opcode(opcode) = set.root {
                self.row_mut(opcode).combine.push(set);
            }
        }
        self
    }

    /// Puts the rules of `plugin` ahead of those that are there.
    pub fn with_plugin<R>(mut self, plugin: &Plugin<R>) -> Tables {
        let own = std::mem::take(&mut self.rows);
        self = self.with_legalize(plugin.legalize).with_select(plugin.select).with_combine(plugin.combine);
        self.has_plugin_rules |= !plugin.select.is_empty();
        self.rows.resize_with(self.rows.len().max(own.len()), Row::default);
        for (row, own) in self.rows.iter_mut().zip(own) {
            row.steps.extend(own.steps);
            row.select.extend(own.select);
            row.combine.extend(own.combine);
            row.is_added = own.is_added;
            row.matchers = own.matchers;
        }
        for &opcode in plugin.opcodes {
            self.row_mut(opcode).is_added = true;
        }
        for row in self.rows.iter_mut().filter(|row| row.is_added) {
            row.imply_legality(self.features);
        }
        for row in self.rows.iter_mut().filter(|row| !row.steps.is_empty()) {
            row.legal = (0..TYPE_NUMBERS).map(|_| AtomicU64::new(0)).collect();
        }
        self
    }

    /// Says which lists of register types the convention can return. The others go through memory.
    pub fn with_returns(self, returns_fit: fn(&[Type]) -> bool) -> Tables {
        Tables { returns_fit, ..self }
    }

    /// Says how a mask, or a type that is in no bank, crosses a call, given these tables' features. At first all do as
    /// their parts.
    pub fn with_carriers(self, carrier: fn(u64, Type, PassingFlags) -> Carrier) -> Tables {
        Tables { carrier, ..self }
    }

    /// Names the instruction that jumps to a block, and the one with no operands that aligns the top of a loop.
    /// With them `-O2` gets its own register allocator and lays out blocks.
    pub fn with_branches(self, jump: Opcode, align: Opcode) -> Tables {
        Tables { branches: Some(Branches { jump, align }), ..self }
    }

    /// Gives the step that fills in what the rules must know of a legal function's [`Frame`](crate::Frame), before any
    /// of them runs.
    pub fn with_frame_plan(self, plan_frame: fn(&mut Function, &Tables)) -> Tables {
        Tables { plan_frame, ..self }
    }

    /// Gives the step that rewrites a verified function with [`SEGMENTS`](crate::Attributes::SEGMENTS) into one that has
    /// only plain pointers.
    pub fn with_segments(self, flatten_segments: fn(&mut Function) -> Result<()>) -> Tables {
        Tables { flatten_segments, ..self }
    }

    /// Says that the CPU has the encodings of the `relaxed` rows. `-O2` then uses those, and the other variants that
    /// rows declare: addresses in place of registers, masks, broadcasts and extended banks.
    pub fn with_variants(self) -> Tables {
        Tables { has_variants: true, ..self }
    }

    /// Whether [`Tables::with_variants`] was called.
    pub fn has_variants(&self) -> bool {
        self.has_variants
    }

    /// Gives a bit above which the register of a generic instruction's result is zero, where that holds because of the
    /// instruction's operands, so that it does not follow from the `zero_above` of the rows. The checker verifies it.
    pub fn with_promised_zeros(self, promised_zeros: fn(&Function, Inst) -> Option<u32>) -> Tables {
        Tables { promised_zeros, ..self }
    }

    /// Says which addresses each instruction can encode. Input that starts after selection is refused if it has
    /// another, and so is a rule that the checker sees building one. At first these are the addresses that have no
    /// index.
    pub fn with_addresses(self, addresses: fn(Opcode, Address) -> bool) -> Tables {
        Tables { addresses, ..self }
    }

    /// Says that a function only has to preserve the low `bits` of `registers`. A clobber that spares those bits then
    /// does not add its registers to [`Frame::written`](crate::Frame::written).
    pub fn with_partly_preserved(self, bits: u32, registers: RegisterSet) -> Tables {
        Tables { unpreserved: Clobber::above(bits, registers), ..self }
    }

    /// What [`Tables::with_branches`] named: the jump, and the instruction that aligns a loop.
    #[doc(hidden)]
    pub fn branches(&self) -> Option<(Opcode, Opcode)> {
        self.branches.map(|Branches { jump, align }| (jump, align))
    }

    /// The upper bits that [`Tables::with_partly_preserved`] lets a function overwrite.
    #[doc(hidden)]
    pub fn unpreserved(&self) -> Clobber {
        self.unpreserved
    }

    /// Fails if the selected `function` has an address that the target cannot encode.
    pub fn check_addresses(&self, function: &Function) -> Result<()> {
        for inst in function.blocks().flat_map(|block| function.insts(block)) {
            let opcode = function.opcode(inst);
            let is_refused =
                |&operand: &Operand| matches!(operand, Operand::Address(at) if !(self.addresses)(opcode, at));
            if function.results(inst).iter().chain(function.operands(inst)).any(is_refused) {
                let message = format!("{} cannot encode this address in {opcode}", self.target);
                return Err(Error::invalid(message).at(function.location(inst)));
            }
        }
        Ok(())
    }

    /// Says that the routine `name` computes `opcode` on the vector type `ty`, outside strict code.
    pub fn with_vector_function(mut self, opcode: Opcode, ty: Type, name: String) -> Tables {
        self.vector_functions.push((opcode, ty, name));
        self
    }

    fn row_mut(&mut self, opcode: Opcode) -> &mut Row {
        self.rows.resize_with(self.rows.len().max(opcode.index() + 1), Row::default);
        &mut self.rows[opcode.index()]
    }

    #[inline]
    pub(crate) fn row(&self, opcode: Opcode) -> Option<&Row> {
        self.rows.get(opcode.index())
    }

    #[inline]
    fn number(&self, ty: Type) -> Option<usize> {
        let mut at = bucket(ty);
        loop {
            match self.numbers[usize::from(at)] {
                (Type::INVALID, _) => return None,
                (known, number) if known == ty => return Some(number.into()),
                _ => at = at.wrapping_add(1),
            }
        }
    }

    /// The bank that holds values of `ty`, if it is a register type.
    #[inline]
    pub fn bank(&self, ty: Type) -> Option<&'static Bank> {
        Some(self.register_types.get(self.number(ty)?.wrapping_sub(1))?.1)
    }

    /// Whether some rule calls `opcode` legal on `ty`, which is a register type.
    pub(crate) fn may_be_legal(&self, opcode: Opcode, ty: Type) -> bool {
        let mut steps = self.row(opcode).into_iter().flat_map(|row| &row.steps);
        self.bank(ty).is_some() && steps.any(|(step, _)| step.is_legal_for([ty, Type::TOKEN]))
    }

    /// Whether code for the tables `other` can run under these.
    pub(crate) fn includes(&self, other: &Tables) -> bool {
        std::ptr::eq(self, other)
            || other.features & !self.features == 0 && other.register_types.iter().all(|row| self.bank(row.0).is_some())
    }

    #[inline]
    fn cell(&self, opcode: Opcode, types: [Type; 2]) -> Option<(&AtomicU64, u64)> {
        let number = |ty| if ty == Type::TOKEN { Some(0) } else { self.number(ty) };
        Some((self.row(opcode)?.legal.get(number(types[0])?)?, 1 << number(types[1])?))
    }

    #[inline]
    pub(crate) fn is_known_legal(&self, opcode: Opcode, types: [Type; 2]) -> bool {
        self.cell(opcode, types).is_some_and(|(word, bit)| word.load(Relaxed) & bit != 0)
    }

    pub(crate) fn remember_legal(&self, opcode: Opcode, types: [Type; 2]) {
        if let Some((word, bit)) = self.cell(opcode, types) {
            word.fetch_or(bit, Relaxed);
        }
    }
}

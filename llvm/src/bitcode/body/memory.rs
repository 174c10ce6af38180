//! The instructions that compute addresses and access memory, atomic ones included.

use super::BodyParser;
use crate::bitcode::constants::Contents;
use crate::bitcode::names::{ATOMIC_OPERATIONS, ORDERINGS};
use crate::bitcode::symbols::alignment;
use crate::translate::body::{ElementAddress, Index, Local, Synchronization};
use crate::translate::types::Ty;
use gisel::{Align, Error, Flags, Ordering, Result, Type, Value};

/// An `alloca` has the low bits of its alignment, then three flags, and then the high bits.
const LOW_ALIGN_BITS: u32 = 5;
const HIGH_ALIGN_SHIFT: u32 = 8;
const MAX_ALIGN_FIELD: u64 = Align::MAX.bytes().ilog2() as u64 + 1;
/// The flags `inalloca` and `swifterror`.
const SPECIAL_ALLOCA: u64 = 1 << 5 | 1 << 7;

impl<'m> BodyParser<'m> {
    #[inline]
    pub fn element_address(&mut self) -> Result<Value> {
        self.number()?;
        let source = self.scope.types.sized(self.number()?, self.at)?;
        let mut element = ElementAddress::new(source, self.typed_value()?);
        while self.remaining() > 0 {
            let index = self.typed()?;
            if index.id < self.next_value && matches!(self.known(index.id).local, Local::Nothing) {
                self.constant_index(&mut element, index.id.into())?;
            } else {
                let index = self.value(index)?;
                self.body.add_index(&mut element, self.body.ty(index), Index::Value(index), self.at)?;
            }
        }
        self.body.element_address(element, self.at)
    }

    /// Applies the constant index `id`. A number that is not negative needs no value.
    #[inline]
    pub fn constant_index(&mut self, element: &mut ElementAddress, id: u64) -> Result<()> {
        let constant = self.scope.constant(id, self.at)?;
        let ty = self.scope.value_type_of(constant)?;
        let index = match constant.contents {
            Contents::Null if !ty.is_vector() => Index::Number(0),
            Contents::Integer(number @ 0..) if !ty.is_vector() => Index::Number(number),
            _ => Index::Value(self.constant_value(id)?),
        };
        self.body.add_index(element, ty, index, self.at)
    }

    pub fn alloca(&mut self) -> Result<Value> {
        let element = self.scope.types.sized(self.number()?, self.at)?.clone();
        let count_type = self.value_type()?;
        let count = self.number()?;
        let is_single = count_type == Type::I32
            && self.scope.constants.get(count).is_some_and(|own| matches!(own.contents, Contents::Integer(1)));
        let count = if is_single { None } else { Some(self.value_as(count as u32, count_type)?) };
        let packed = self.number()?;
        if packed & SPECIAL_ALLOCA != 0 {
            return Err(Error::unsupported("`inalloca` and `swifterror` are not supported").at(self.at));
        }
        let align = (packed % (1 << LOW_ALIGN_BITS)) | ((packed >> HIGH_ALIGN_SHIFT) << LOW_ALIGN_BITS);
        Ok(self.body.alloca(element, count, alignment(align, self.at)?))
    }

    /// Takes the alignment of an access. It only says what the pointer has, which may be more than gMIR can say.
    #[inline(always)]
    fn alignment(&mut self) -> Result<Option<Align>> {
        alignment(self.number()?.min(MAX_ALIGN_FIELD), self.at)
    }

    #[inline(always)]
    fn volatility(&mut self) -> Result<Flags> {
        Ok(if self.number()? == 0 { Flags::empty() } else { Flags::VOLATILE })
    }

    #[inline(always)]
    pub fn load(&mut self, is_atomic: bool) -> Result<()> {
        let address = self.typed_value()?;
        let ty = self.ty()?;
        let align = self.alignment()?;
        let flags = self.volatility()?;
        let loaded = if is_atomic {
            let sync = Synchronization { align, ..self.synchronization()? };
            self.body.atomic_load(flags, &ty, address, &sync, self.at)?
        } else {
            self.body.load(flags, &ty, address, align.unwrap_or(Align::ONE), self.at)?
        };
        self.define(loaded, ty)
    }

    #[inline(always)]
    pub fn store(&mut self, is_atomic: bool) -> Result<()> {
        let address = self.typed()?;
        let (stored, ty) = self.typed_operand()?;
        let address = self.value(address)?;
        let align = self.alignment()?;
        let flags = self.volatility()?;
        if is_atomic {
            let sync = Synchronization { align, ..self.synchronization()? };
            return self.body.atomic_store(flags, stored, address, &sync, self.at);
        }
        self.body.store(flags, &ty, stored, address, align.unwrap_or(Align::ONE), self.at)
    }

    fn ordering(&mut self) -> Result<Ordering> {
        let ordering = ORDERINGS.get(self.number()?.wrapping_sub(1) as usize);
        ordering.copied().ok_or_else(|| self.damaged("there is no such ordering"))
    }

    /// Takes an ordering and a scope.
    fn synchronization(&mut self) -> Result<Synchronization<'m>> {
        let ordering = self.ordering()?;
        let scope = self.definitions.sync_scopes.get(self.number()? as usize);
        let scope = scope.ok_or_else(|| self.damaged("there is no such scope"))?;
        Ok(Synchronization { scope: scope.into(), ordering, align: None, at: self.at })
    }

    pub fn fence(&mut self) -> Result<()> {
        let sync = self.synchronization()?;
        self.body.fence(&sync)
    }

    pub fn compare_exchange(&mut self) -> Result<()> {
        let address = self.typed_value()?;
        let expected = self.typed_value()?;
        let new = self.value_like(expected)?;
        self.volatility()?;
        let mut sync = self.synchronization()?;
        let failure = self.ordering()?;
        let _is_weak = self.number()?;
        sync.align = self.alignment()?;
        let pair = self.body.compare_exchange(address, expected, new, &sync, failure)?;
        let old = self.scope.translator.layout().sized(&Ty::Value(self.body.ty(new)), self.at)?.into_owned();
        self.define(pair, Ty::structure(vec![old, Type::I1.into()], false))
    }

    pub fn read_modify_write(&mut self) -> Result<Value> {
        let address = self.typed_value()?;
        let value = self.typed_value()?;
        let operation = self.one_of(&ATOMIC_OPERATIONS, "atomic operation")?;
        self.volatility()?;
        let mut sync = self.synchronization()?;
        sync.align = self.alignment()?;
        self.body.read_modify_write(operation, address, value, &sync)
    }
}

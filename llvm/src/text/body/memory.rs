//! The instructions that compute addresses and access memory, atomic ones included.

use super::BodyParser;
use crate::text::tokens::{address_space, alignment, parenthesized, pointer_alignment};
use crate::translate::body::{ElementAddress, Index, Local, Synchronization};
use crate::translate::types::Ty;
use gisel::text::Scanner;
use gisel::{Align, AtomicOp, Flags, Ordering, Result, Type, Value};
use std::borrow::Cow;

impl<'m, 't> BodyParser<'m, 't> {
    /// Takes what follows `getelementptr` and its flags.
    pub fn element_address(&mut self) -> Result<Value> {
        let at = self.s.location();
        let ty = if self.s.peek() == b'%' { self.named_source()? } else { self.ty()? };
        let source = self.scope.layout().sized(&ty, at)?;
        let mut element = ElementAddress::new(&source, self.next_typed()?);
        while self.more() {
            self.s.keyword("inrange");
            let index_at = self.s.location();
            let index_type = self.value_type()?;
            let index = self.index(index_type)?;
            self.body.add_index(&mut element, index_type, index, index_at)?;
        }
        self.body.element_address(element, at)
    }

    /// Takes the name of the type that is indexed. It is often the same as the last, which saves looking it up.
    #[inline(always)]
    fn named_source(&mut self) -> Result<Ty<'m>> {
        let text = self.s.rest();
        if let Some((name, ty)) = self.last_source
            && text.get(name.len()) == Some(&b',')
            && text.starts_with(name)
        {
            self.s.advance(name.len());
            return Ok(Ty::Named(ty));
        }
        let start = self.s.offset();
        let ty = self.ty()?;
        if let Ty::Named(named) = ty {
            self.last_source = Some((&text[..self.s.offset() - start], named));
        }
        Ok(ty)
    }

    /// Takes an index. A number that `ty` holds as a positive one needs no value.
    #[inline(always)]
    fn index(&mut self, ty: Type) -> Result<Index> {
        let mut after = self.s;
        if let Some(number) = after.small_number()
            && ty.is_int()
            && !ty.is_vector()
            && number >> (ty.bits().min(u64::BITS) - 1) == 0
        {
            self.s = after;
            return Ok(Index::Number(number as i64));
        }
        self.value(ty).map(Index::Value)
    }

    pub fn alloca(&mut self) -> Result<Value> {
        let element = self.scope.sized_type(&mut self.s)?;
        let mut align = None;
        let mut count = None;
        while self.more() {
            if self.s.keyword("align") {
                align = Some(alignment(&mut self.s)?);
            } else if self.s.peek_word() == b"addrspace" {
                address_space(&mut self.s)?;
            } else {
                count = Some(self.typed()?);
            }
        }
        Ok(self.body.alloca(element, count, align))
    }

    /// Takes `atomic` and `volatile`, and gives whether the access is atomic, and its flags.
    #[inline(always)]
    fn access_kind(&mut self) -> (bool, Flags) {
        if !matches!(self.s.peek(), b'a' | b'v') {
            return (false, Flags::empty());
        }
        let is_atomic = self.s.keyword("atomic");
        let is_volatile = self.s.keyword("volatile");
        (is_atomic, if is_volatile { Flags::VOLATILE } else { Flags::empty() })
    }

    /// Takes `, align N`, if that is next.
    #[inline(always)]
    fn access_alignment(&mut self) -> Result<Option<Align>> {
        if !self.s.phrase(", align ") {
            if !self.more() {
                return Ok(None);
            }
            self.s.expect_keyword("align")?;
        }
        pointer_alignment(&mut self.s).map(Some)
    }

    #[inline]
    pub fn load(&mut self) -> Result<Local> {
        let (is_atomic, flags) = self.access_kind();
        let at = self.s.location();
        let ty = self.ty()?;
        let address = self.next_typed()?;
        if is_atomic {
            let sync = self.synchronization()?;
            return self.body.atomic_load(flags, &ty, address, &sync, at);
        }
        let align = self.access_alignment()?.unwrap_or(Align::ONE);
        self.body.load(flags, &ty, address, align, at)
    }

    #[inline]
    pub fn store(&mut self) -> Result<Local> {
        let (is_atomic, flags) = self.access_kind();
        let at = self.s.location();
        let ty = self.ty()?;
        let stored = self.operand(&ty)?;
        let address = self.next_typed()?;
        if is_atomic {
            let sync = self.synchronization()?;
            self.body.atomic_store(flags, stored, address, &sync, at)?;
        } else {
            let align = self.access_alignment()?.unwrap_or(Align::ONE);
            self.body.store(flags, &ty, stored, address, align, at)?;
        }
        Ok(Local::Nothing)
    }

    /// Takes a scope, if one is next, and an ordering.
    fn scoped_ordering(&mut self) -> Result<Synchronization<'t>> {
        let has_scope = self.s.keyword("syncscope");
        let scope = if has_scope { parenthesized(&mut self.s, Scanner::string)? } else { Cow::default() };
        let at = self.s.location();
        Ok(Synchronization { scope, ordering: self.ordering()?, align: None, at })
    }

    /// Takes the same, and then an alignment if one is next.
    fn synchronization(&mut self) -> Result<Synchronization<'t>> {
        let mut sync = self.scoped_ordering()?;
        sync.align = self.access_alignment()?;
        Ok(sync)
    }

    fn ordering(&mut self) -> Result<Ordering> {
        let start = self.s;
        match self.s.word() {
            b"unordered" | b"monotonic" => Ok(Ordering::Relaxed),
            b"acquire" => Ok(Ordering::Acquire),
            b"release" => Ok(Ordering::Release),
            b"acq_rel" => Ok(Ordering::AcqRel),
            b"seq_cst" => Ok(Ordering::SeqCst),
            _ => Err(start.expected("an ordering")),
        }
    }

    pub fn fence(&mut self) -> Result<Local> {
        let sync = self.scoped_ordering()?;
        self.body.fence(&sync)?;
        Ok(Local::Nothing)
    }

    pub fn compare_exchange(&mut self) -> Result<Local> {
        self.s.keyword("weak");
        self.s.keyword("volatile");
        let address = self.typed()?;
        let expected = self.next_typed()?;
        let new = self.next_typed()?;
        let mut sync = self.scoped_ordering()?;
        let failure = self.ordering()?;
        sync.align = self.access_alignment()?;
        self.body.compare_exchange(address, expected, new, &sync, failure)
    }

    pub fn read_modify_write(&mut self) -> Result<Value> {
        self.s.keyword("volatile");
        let start = self.s;
        // gMIR has LLVM's names without their underscores.
        let name: Vec<u8> = self.s.word().iter().copied().filter(|&byte| byte != b'_').collect();
        let operation = AtomicOp::named(&name).ok_or_else(|| start.expected("an atomic operation"))?;
        let address = self.typed()?;
        let value = self.next_typed()?;
        let sync = self.synchronization()?;
        self.body.read_modify_write(operation, address, value, &sync)
    }
}

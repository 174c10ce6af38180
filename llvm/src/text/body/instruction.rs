//! Tells the instructions apart, and holds the syntax of those that only compute.

use super::BodyParser;
use crate::text::literal;
use crate::text::tokens::skip_offset_flags;
use crate::translate::body::{Local, Member, Tail};
use crate::translate::types::Ty;
use gisel::text::Scanner;
use gisel::{Error, Flags, FloatPredicate, IntPredicate, Opcode, Result, Value};

/// The lane of a mask that selects nothing.
const UNDEFINED_LANE: i32 = -1;

pub fn is_cast(name: &[u8]) -> bool {
    matches!(name, b"trunc" | b"zext" | b"sext" | b"bitcast" | b"addrspacecast")
        || matches!(name, b"ptrtoint" | b"ptrtoaddr" | b"inttoptr")
        || matches!(name, b"fptrunc" | b"fpext" | b"fptoui" | b"fptosi" | b"uitofp" | b"sitofp")
}

fn is_terminator(name: &[u8]) -> bool {
    matches!(name, b"br" | b"ret" | b"switch" | b"indirectbr" | b"unreachable" | b"invoke" | b"resume" | b"callbr")
}

impl<'m> BodyParser<'m, '_> {
    /// Takes an instruction, and sets `ends_block` if it is a terminator. The most common ones are tried first.
    #[inline(always)]
    pub fn instruction(&mut self, ends_block: &mut bool) -> Result<Local> {
        match self.s.peek() {
            b'l' if self.s.phrase("load ") => self.load(),
            b's' if self.s.phrase("store ") => self.store(),
            b'b' if self.s.phrase("br ") => {
                *ends_block = true;
                self.branch()?;
                Ok(Local::Nothing)
            }
            b'g' if self.s.phrase("getelementptr ") => self.getelementptr(),
            _ => self.any_instruction(ends_block),
        }
    }

    #[inline(always)]
    fn getelementptr(&mut self) -> Result<Local> {
        skip_offset_flags(&mut self.s)?;
        self.element_address().map(Local::Value)
    }

    #[inline(never)]
    fn any_instruction(&mut self, ends_block: &mut bool) -> Result<Local> {
        let start = self.s;
        let name = self.s.word();
        match name {
            b"load" => self.load(),
            b"store" => self.store(),
            b"getelementptr" => self.getelementptr(),
            b"call" => self.call(Tail::Unmarked),
            b"tail" => self.marked_call(Tail::Allowed),
            b"musttail" => self.marked_call(Tail::Required),
            b"notail" => self.marked_call(Tail::Forbidden),
            b"icmp" => {
                self.s.keyword("samesign");
                let predicate = self.predicate(IntPredicate::named)?;
                let (x, y) = self.pair()?;
                Ok(Local::Value(self.body.icmp(predicate, x, y)))
            }
            b"alloca" => self.alloca().map(Local::Value),
            b"phi" => self.phi(),
            _ if is_terminator(name) => {
                *ends_block = true;
                self.terminator(name)
            }
            _ if is_cast(name) => self.cast(name, start).map(Local::Value),
            _ => self.less_common_instruction(name, start),
        }
    }

    fn less_common_instruction(&mut self, name: &[u8], start: Scanner) -> Result<Local> {
        let is_disjoint = name == b"or" && self.s.keyword("disjoint");
        let flags = self.flags();
        Ok(Local::Value(match name {
            b"" if self.s.rest().starts_with(b"#dbg_") => return self.debug_record().map(|()| Local::Nothing),
            b"select" => return self.select(flags),
            b"extractvalue" => return self.extract_value(),
            b"insertvalue" => return self.insert_value(),
            b"cmpxchg" => return self.compare_exchange(),
            b"atomicrmw" => self.read_modify_write()?,
            b"fence" => return self.fence(),
            b"freeze" => {
                let ty = self.ty()?;
                let local = self.operand(&ty)?;
                return Ok(self.body.freeze(&ty, local));
            }
            b"fcmp" => {
                let predicate = self.predicate(FloatPredicate::named)?;
                let (x, y) = self.pair()?;
                self.body.fcmp(flags, predicate, x, y)
            }
            b"fneg" => {
                let x = self.typed()?;
                self.body.fneg(flags, x)
            }
            b"extractelement" => self.extract_element()?,
            b"insertelement" => self.insert_element()?,
            b"shufflevector" => self.shuffle_vector()?,
            b"va_arg" => {
                let list = self.typed()?;
                self.comma()?;
                let ty = self.value_type()?;
                self.body.va_arg(list, ty)
            }
            b"landingpad" => return self.landing_pad(start.location()),
            b"catchswitch" | b"catchpad" | b"cleanuppad" => {
                let message = format!("`{}` is not supported", name.escape_ascii());
                return Err(Error::unsupported(message).at(start.location()));
            }
            _ if self.s.peek() == b':' || name.is_empty() && self.s.peek() == b'}' => {
                return Err(start.error("the block before this has no terminator"));
            }
            _ => {
                let opcode = if is_disjoint { self.body.disjoint_or() } else { self.body.opcode(name) };
                let opcode = opcode.ok_or_else(|| start.expected("an instruction"))?;
                let (x, y) = self.pair()?;
                self.body.binary(opcode, flags, x, y)
            }
        }))
    }

    /// The opcode of the instruction `name`, which stands at `start`.
    #[inline]
    pub fn opcode(&self, name: &[u8], start: Scanner) -> Result<Opcode> {
        self.body.opcode(name).ok_or_else(|| start.expected("an instruction"))
    }

    /// Takes wrap and fast-math flags.
    #[inline]
    pub fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        while matches!(self.s.peek(), b'n' | b'e' | b'd' | b'f' | b'a' | b'c' | b'r') {
            let word = self.s.peek_word();
            flags |= match word {
                b"nsw" => Flags::NSW,
                b"nuw" => Flags::NUW,
                b"exact" => Flags::EXACT,
                b"nneg" | b"disjoint" => Flags::empty(),
                b"fast" => Flags::FAST,
                b"nnan" => Flags::NNAN,
                b"ninf" => Flags::NINF,
                b"nsz" => Flags::NSZ,
                b"arcp" => Flags::ARCP,
                b"contract" => Flags::CONTRACT,
                b"afn" => Flags::AFN,
                b"reassoc" => Flags::REASSOC,
                _ => break,
            };
            self.s.advance(word.len());
        }
        flags
    }

    #[inline]
    pub fn predicate<P>(&mut self, named: impl Fn(&[u8]) -> Option<P>) -> Result<P> {
        let start = self.s;
        named(self.s.word()).ok_or_else(|| start.expected("a predicate"))
    }

    /// Takes `type x, y`.
    #[inline]
    fn pair(&mut self) -> Result<(Value, Value)> {
        let ty = self.value_type()?;
        let x = self.value(ty)?;
        self.comma()?;
        let y = self.value(ty)?;
        Ok((x, y))
    }

    pub fn cast(&mut self, name: &[u8], start: Scanner) -> Result<Value> {
        let is_never_negative = self.s.peek_word() == b"nneg";
        let flags = self.flags();
        let x = self.typed()?;
        self.s.expect_keyword("to")?;
        let to = self.value_type()?;
        let cast = self.body.cast_named(name, is_never_negative).ok_or_else(|| start.expected("an instruction"))?;
        Ok(self.body.cast(cast, flags, x, to))
    }

    pub fn select(&mut self, flags: Flags) -> Result<Local> {
        let condition = self.typed()?;
        self.comma()?;
        let ty = self.ty()?;
        let yes = self.operand(&ty)?;
        self.comma()?;
        let at = self.s.location();
        let other = self.ty()?;
        let no = self.operand(&other)?;
        self.body.select(flags, condition, &ty, yes, no, at)
    }

    pub fn extract_element(&mut self) -> Result<Value> {
        let vector = self.typed()?;
        let index = self.next_typed()?;
        Ok(self.body.extract_element(vector, index))
    }

    pub fn insert_element(&mut self) -> Result<Value> {
        let vector = self.typed()?;
        let lane = self.next_typed()?;
        let index = self.next_typed()?;
        Ok(self.body.insert_element(vector, lane, index))
    }

    pub fn shuffle_vector(&mut self) -> Result<Value> {
        let x = self.typed()?;
        let y = self.next_typed()?;
        self.comma()?;
        let ty = self.value_type()?;
        self.body.count_lanes(ty, self.s.location())?;
        let mask =
            if self.s.keyword("zeroinitializer") || literal::undefined(&mut self.s) {
                vec![0; ty.lanes() as usize]
            } else {
                self.scope
                    .lanes(&mut self.s, ty, |s| if literal::undefined(s) { Ok(UNDEFINED_LANE) } else { s.number() })?
            };
        Ok(self.body.shuffle_vector(x, y, &mask))
    }

    fn extract_value(&mut self) -> Result<Local> {
        let start = self.s;
        let ty = self.ty()?;
        let mut member = self.whole_aggregate(&ty, start)?;
        self.member_indices(&mut member)?;
        self.body.extract_value(&member)
    }

    fn insert_value(&mut self) -> Result<Local> {
        let start = self.s;
        let ty = self.ty()?;
        let mut member = self.whole_aggregate(&ty, start)?;
        self.comma()?;
        let new_type = self.ty()?;
        let new = self.operand(&new_type)?;
        self.member_indices(&mut member)?;
        self.body.insert_value(&member, new)
    }

    /// Takes the aggregate whose member is to be named. Its type `ty` stands at `start`, and has just been taken.
    fn whole_aggregate<'a>(&mut self, ty: &'a Ty<'m>, start: Scanner) -> Result<Member<'a>> {
        let layout = ty.aggregate().ok_or_else(|| start.expected("an array or a struct"))?;
        let spelling = &self.s.text()[start.offset()..self.s.offset()];
        if !self.leaves.contains_key(spelling) {
            self.leaves.insert(spelling, self.body.shared_leaves(layout, start.location())?);
        }
        let at = self.s.location();
        let aggregate = if self.s.peek() == b'%' {
            self.names.take_use(&mut self.s, || {
                let types = self.body.aggregate_types(layout, at)?;
                Ok(self.body.aggregate_stand_in(&types))
            })?
        } else {
            self.operand(ty)?
        };
        self.body.member(layout, self.leaves[spelling].clone(), start.location(), aggregate, at)
    }

    fn member_indices(&mut self, member: &mut Member) -> Result<()> {
        while self.more() {
            let at = self.s.location();
            member.index(self.s.number()?, at)?;
        }
        Ok(())
    }
}

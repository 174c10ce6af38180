//! The instructions. Those that are one generic opcode are found by name; the rest have their syntax here,
//! or in `memory` and `control`.

use crate::attributes::Facts;
use crate::body::{Body, Local};
use crate::{constant, entities, metadata};
use gisel::generic::*;
use gisel::text::Scanner;
use gisel::*;

pub fn is_cast(word: &[u8]) -> bool {
    matches!(
        word,
        b"trunc" | b"zext" | b"sext" | b"ptrtoint" | b"ptrtoaddr" | b"inttoptr" | b"bitcast" | b"addrspacecast"
    ) || matches!(word, b"fptrunc" | b"fpext" | b"fptoui" | b"fptosi" | b"uitofp" | b"sitofp")
}

impl Body<'_, '_> {
    /// Reads one instruction, and tells whether it ends its block.
    pub fn statement(&mut self) -> Result<bool> {
        let location = self.s.location();
        self.b.set_location(location);
        self.b.set_flags(Flags::empty());
        let (number, mut ends_block) = (self.s.peek_numbered(b'%'), false);
        let is_named = self.s.peek() == b'%';
        match number {
            Some((_, length)) => self.s.advance(length),
            None if is_named => drop(self.name()?),
            None => {}
        }
        if is_named && !self.s.phrase("= ") {
            self.s.expect(b'=')?;
        }
        let start = self.s.location();
        let local = match self.s.peek() {
            b'l' if self.s.phrase("load ") => self.load()?,
            b's' if self.s.phrase("store ") => self.store().map(|()| Local::Nothing)?,
            b'b' if self.s.phrase("br ") => (self.branch()?, ends_block = true, Local::Nothing).2,
            b'g' if self.s.phrase("getelementptr ") => Local::Value(self.element_address_with_flags()?),
            _ => self.instruction(&mut ends_block)?,
        };
        while self.s.eat(b',') {
            metadata::instruction_attachment(&mut self.s)?;
        }
        match (local, number) {
            (Local::Nothing, _) if is_named => {
                return Err(Error::invalid("this instruction has no result to name").at(start));
            }
            (Local::Nothing, _) => {}
            (_, Some((number, _))) => self.define_number(number as usize, local, location)?,
            (_, None) => self.define_at(location, is_named, local)?,
        }
        Ok(ends_block)
    }

    /// Defines the result of the instruction at `location`, whose name is read again.
    fn define_at(&mut self, location: Location, is_named: bool, local: Local) -> Result<()> {
        let resume = self.s;
        self.s = resume.at(location.offset().unwrap_or_default());
        let name = is_named.then(|| self.name()).transpose()?;
        self.s = resume;
        self.define(name, local, location)
    }

    #[inline]
    fn element_address_with_flags(&mut self) -> Result<Value> {
        constant::skip_offset_flags(&mut self.s)?;
        self.element_address()
    }

    #[inline(never)]
    fn instruction(&mut self, ends_block: &mut bool) -> Result<Local> {
        let (start, word) = (self.s, self.s.word());
        *ends_block = matches!(
            word,
            b"br" | b"ret" | b"switch" | b"indirectbr" | b"unreachable" | b"invoke" | b"resume" | b"callbr"
        );
        Ok(match word {
            b"load" => self.load()?,
            b"store" => self.store().map(|()| Local::Nothing)?,
            b"invoke" => self.invoke()?,
            b"callbr" => self.callbr()?,
            _ if *ends_block => self.terminator(word).map(|()| Local::Nothing)?,
            b"getelementptr" => Local::Value(self.element_address_with_flags()?),
            b"call" => self.call(Flags::empty())?,
            b"tail" | b"notail" | b"musttail" => {
                self.s.expect_keyword("call")?;
                let optional = if word == b"tail" && !self.attributes.facts.contains(Facts::KEEPS_FRAMES) {
                    Flags::TAIL
                } else {
                    Flags::empty()
                };
                self.call(if word == b"musttail" { Flags::MUSTTAIL } else { optional })?
            }
            b"icmp" => {
                self.s.keyword("samesign");
                let (predicate, (a, b)) = (self.predicate(IntPredicate::named)?, self.pair()?);
                Local::Value(self.b.icmp(predicate, a, b))
            }
            b"alloca" => Local::Value(self.alloca()?),
            b"phi" => self.phi()?,
            _ if is_cast(word) => Local::Value(self.cast(word, start)?),
            _ => self.rare_instruction(word, start)?,
        })
    }

    pub fn rare_instruction(&mut self, word: &[u8], start: Scanner) -> Result<Local> {
        // An `or` of values with no bit in common is a sum, which addresses can fold.
        let word = if word == b"or" && !self.m.types.is_shader && self.s.keyword("disjoint") { b"add" } else { word };
        self.flags();
        Ok(Local::Value(match word {
            b"" if self.s.rest().starts_with(b"#dbg_") => {
                return self.s.name(b'#').and_then(|_| entities::skip(&mut self.s)).map(|()| Local::Nothing);
            }
            b"select" => return self.select(),
            b"extractvalue" | b"insertvalue" => return self.member(word == b"insertvalue"),
            b"cmpxchg" => return self.compare_exchange(),
            b"atomicrmw" => self.read_modify_write()?,
            b"fence" => return self.fence().map(|()| Local::Nothing),
            b"freeze" => {
                let (ty, local) = self.ty().and_then(|ty| self.operand(&ty).map(|local| (ty, local)))?;
                let values: Vec<Value> = self.values(local).into_iter().map(|value| self.b.freeze(value)).collect();
                return Ok(self.group(&ty, &values));
            }
            b"fcmp" => {
                let (predicate, (a, b)) = (self.predicate(FloatPredicate::named)?, self.pair()?);
                self.b.fcmp(predicate, a, b)
            }
            b"fneg" => self.typed().map(|x| self.b.fneg(x))?,
            b"extractelement" => {
                let (vector, index) = (self.typed()?, self.next_typed()?);
                self.b.extract_vector_elt(vector, index)
            }
            b"insertelement" => {
                let (vector, lane, index) = (self.typed()?, self.next_typed()?, self.next_typed()?);
                self.insert(vector, lane, index)
            }
            b"shufflevector" => {
                let (a, b, (), ty) = (self.typed()?, self.next_typed()?, self.s.expect(b',')?, self.value_type()?);
                let lane =
                    |s: &mut Scanner| if s.keyword("poison") || s.keyword("undef") { Ok(-1) } else { s.number() };
                self.spend_lanes(ty)?;
                let mask = match self.s.peek_word() {
                    b"zeroinitializer" | b"poison" | b"undef" => (self.s.word(), vec![0; ty.lanes() as usize]).1,
                    _ => constant::lanes(self.m, &mut self.s, ty, lane)?,
                };
                self.b.shuffle_vector(a, b, &mask)
            }
            b"va_arg" => {
                let (list, (), ty) = (self.typed()?, self.s.expect(b',')?, self.value_type()?);
                self.b.vaarg(ty, list)
            }
            b"landingpad" => return self.landing_pad(start),
            b"catchswitch" | b"catchpad" | b"cleanuppad" => {
                return Err(
                    Error::unsupported(format!("`{}` is not supported", word.escape_ascii())).at(start.location())
                );
            }
            _ if self.s.peek() == b':' || word.is_empty() && self.s.peek() == b'}' => {
                return Err(start.error("the block before this has no terminator"));
            }
            _ => {
                let (opcode, (a, b)) = (self.opcode(word, start)?, self.pair()?);
                self.b.build(opcode, [self.b.ty(a)], &[a.into(), b.into()])[0]
            }
        }))
    }

    /// LLVM builds a vector by a chain of insertions, which is one instruction here.
    fn insert(&mut self, vector: Value, lane: Value, index: Value) -> Value {
        let (function, ty) = (self.b.function(), self.b.ty(vector));
        let is_built = function
            .definition(vector)
            .is_some_and(|inst| [G_BUILD_VECTOR, G_IMPLICIT_DEF].contains(&function.opcode(inst)));
        let is_plain =
            is_built && ty.is_vector() && ty.lanes() <= 32 && function.ty(index).is_int() && !self.m.types.is_shader;
        let Some(at) = function
            .small_constant(index)
            .filter(|at| is_plain && (0..ty.lanes().into()).contains(at) && function.ty(lane) == ty.element())
        else {
            return self.b.insert_vector_elt(vector, lane, index);
        };
        let mut lanes = self.b.lanes(vector);
        lanes[at as usize] = lane;
        let built = self.b.build_vector(&lanes);
        self.scratch.built.push((self.b.current_block(), built));
        built
    }

    pub fn opcode(&self, word: &[u8], start: Scanner) -> Result<Opcode> {
        self.m
            .opcodes
            .get(word)
            .copied()
            .filter(|_| !word.starts_with(b"llvm."))
            .ok_or_else(|| start.expected("an instruction"))
    }

    /// Takes wrap and fast-math flags, and gives them to the instructions that follow.
    #[inline]
    pub fn flags(&mut self) {
        while matches!(self.s.peek(), b'n' | b'e' | b'd' | b'f' | b'a' | b'c' | b'r') {
            let flag = match self.s.peek_word() {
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
                _ => return,
            };
            self.s.word();
            self.b.set_flags(self.b.flags() | flag);
        }
    }

    #[inline]
    pub fn predicate<P>(&mut self, named: impl Fn(&[u8]) -> Option<P>) -> Result<P> {
        let start = self.s;
        named(self.s.word()).ok_or_else(|| start.expected("a predicate"))
    }

    /// Takes `type a, b`.
    #[inline]
    fn pair(&mut self) -> Result<(Value, Value)> {
        let ty = self.value_type()?;
        let (a, (), b) = (self.value(ty)?, self.s.expect(b',')?, self.value(ty)?);
        Ok((a, b))
    }

    /// Takes a comma that is not followed by metadata.
    #[inline]
    pub fn more(&mut self) -> bool {
        let mut after = self.s;
        (after.phrase(", ") || after.eat(b',')) && after.peek() != b'!' && (self.s = after, true).1
    }

    pub fn cast(&mut self, word: &[u8], start: Scanner) -> Result<Value> {
        self.flags();
        self.b.set_flags(self.b.flags() & Flags::FAST);
        let (x, (), to) = (self.typed()?, self.s.expect_keyword("to")?, self.value_type()?);
        let (from, b) = (self.b.ty(x), &mut self.b);
        Ok(match word {
            b"ptrtoint" | b"ptrtoaddr" => emit!(b, resize(to, ptrtoint(from.as_int(), x), false)),
            b"inttoptr" => emit!(b, inttoptr(to, resize(to.as_int(), x, false))),
            b"bitcast" if from == to => x,
            b"bitcast" if from.is_pointer() && to.is_pointer() => b.reinterpret(to, x),
            _ => self.opcode(word, start).map(|opcode| self.b.build(opcode, [to], &[x.into()])[0])?,
        })
    }

    fn select(&mut self) -> Result<Local> {
        let (condition, (), ty) = (self.typed()?, self.s.expect(b',')?, self.ty()?);
        let (yes, (), start, other) = (self.operand(&ty)?, self.s.expect(b',')?, self.s, self.ty()?);
        let no = self.operand(&other)?;
        let (yes, no, b) = (self.values(yes), self.values(no), &mut self.b);
        if yes.len() != no.len() {
            return Err(start.error("both sides of a select need the same type"));
        }
        let choose = |(yes, no): (Value, Value)| match b.ty(condition).is_vector() {
            true => b.select(condition, yes, no),
            false => emit!(b, select(splat(b.ty(yes), condition), yes, no)),
        };
        let values: Vec<Value> = yes.into_iter().zip(no).map(choose).collect();
        Ok(self.group(&ty, &values))
    }
}

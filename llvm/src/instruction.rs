//! The instructions. Those that are one generic opcode are found by name; the rest have their syntax here.

use crate::attributes::alignment;
use crate::body::{Body, Local};
use crate::types::{self, Ty};
use crate::{constant, entities};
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
        let name = if self.s.peek() == b'%' { Some((self.name()?, self.s.expect(b'=')?).0) } else { None };
        let (start, word) = (self.s, self.s.word());
        let ends_block = matches!(
            word,
            b"br" | b"ret" | b"switch" | b"indirectbr" | b"unreachable" | b"invoke" | b"resume" | b"callbr"
        );
        let local = match word {
            b"load" => self.load()?,
            b"store" => self.store().map(|()| Local::Nothing)?,
            b"invoke" => self.invoke()?,
            b"callbr" => self.callbr()?,
            _ if ends_block => self.terminator(word).map(|()| Local::Nothing)?,
            b"getelementptr" => {
                constant::skip_offset_flags(&mut self.s)?;
                Local::Value(self.element_address()?)
            }
            b"call" => self.call(Flags::empty())?,
            b"tail" | b"notail" | b"musttail" => {
                self.s.expect_keyword("call")?;
                let optional =
                    if word == b"tail" && !self.attributes.keeps_frames { Flags::TAIL } else { Flags::empty() };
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
        };
        while self.s.eat(b',') {
            entities::skip_attachment(&mut self.s)?;
        }
        match (name, local) {
            (None, Local::Nothing) => {}
            (Some(_), Local::Nothing) => return Err(start.error("this instruction has no result to name")),
            (name, local) => self.define(name, local, location)?,
        }
        Ok(ends_block)
    }

    fn rare_instruction(&mut self, word: &[u8], start: Scanner) -> Result<Local> {
        // An `or` of values with no bit in common is a sum, which addresses can fold.
        let word = if word == b"or" && !self.m.types.is_shader && self.s.keyword("disjoint") { b"add" } else { word };
        self.flags();
        Ok(Local::Value(match word {
            b"" if self.s.rest().starts_with(b"#dbg_") => {
                return self.s.name(b'#').and_then(|_| entities::skip(&mut self.s)).map(|()| Local::Nothing);
            }
            b"select" => return self.select(),
            b"extractvalue" | b"insertvalue" => return self.member(word == b"insertvalue"),
            b"cmpxchg" | b"atomicrmw" | b"fence" => return self.atomic(word),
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
                self.b.build_list(opcode, [self.b.ty(a)], &[a.into(), b.into()])[0]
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
    fn more(&mut self) -> bool {
        let mut after = self.s;
        after.eat(b',') && after.peek() != b'!' && (self.s = after, true).1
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
            _ => self.opcode(word, start).map(|opcode| self.b.build_list(opcode, [to], &[x.into()])[0])?,
        })
    }

    /// Takes what follows `getelementptr` and its flags. Constant indices are summed into one offset.
    pub fn element_address(&mut self) -> Result<Value> {
        let (m, start, ty) = (self.m, self.s, self.ty()?);
        let (source, mut address) = (m.types.sized(&ty, &start)?, self.next_typed()?);
        let (mut offset, mut current, mut first) = (0i64, Some(&*source), true);
        while self.more() {
            self.s.keyword("inrange");
            let (at, ty) = (self.s, self.value_type()?);
            let mut digits = self.s;
            let index = match digits
                .small_number()
                .filter(|&number| ty.is_int() && !ty.is_vector() && number >> (ty.bits().min(64) - 1) == 0)
            {
                Some(number) => Ok((self.s = digits, number as i64).1),
                None => self
                    .value(ty)
                    .map(|value| self.b.function().small_constant(value).filter(|_| !ty.is_vector()).ok_or(value))?,
            };
            let no_member = || at.error("this index names no member");
            let outer = current.filter(|_| ty.is_int()).ok_or_else(no_member)?;
            if ty.is_vector() && !self.b.ty(address).is_vector() {
                address = self.b.splat(ty.with_element(self.b.ty(address)), address);
            }
            let stride;
            (stride, current) = match &outer.shape {
                _ if std::mem::take(&mut first) => (outer.size, Some(outer)),
                Shape::Array(element, _) => (element.size, Some(&**element)),
                Shape::Value(vector) if vector.is_vector() => (m.types.layout_of(vector.element()).size, None),
                _ => {
                    let field = index.map_or_else(|splat| self.first_lane(splat), Some);
                    let (at, field) =
                        field.and_then(|field| types::member(outer, field as u64)).ok_or_else(no_member)?;
                    (offset, current) = (offset.wrapping_add(at as i64), Some(field));
                    continue;
                }
            };
            match index {
                Ok(known) => offset = offset.wrapping_add(known.wrapping_mul(stride as i64)),
                Err(index) => address = self.add_scaled(address, index, stride),
            }
        }
        if self.b.ty(address).is_pointer() {
            Ok(self.b.offset(address, offset))
        } else {
            Err(start.error("the base is no pointer"))
        }
    }

    fn first_lane(&mut self, vector: Value) -> Option<i64> {
        let lane = self.b.lane(vector, 0);
        self.b.function().small_constant(lane)
    }

    fn add_scaled(&mut self, address: Value, index: Value, stride: u64) -> Value {
        let b = &mut self.b;
        let (wide, narrow) = (b.ty(address).as_int(), b.ty(index));
        let index = if narrow.is_vector() {
            b.resize(wide, index, true)
        } else {
            emit!(b, splat(wide, resize(wide.element(), index, true)))
        };
        match stride {
            0 => address,
            1 => b.ptr_add(address, index),
            _ if stride.is_power_of_two() => emit!(b, ptr_add(address, shl(index, stride.ilog2()))),
            _ => emit!(b, ptr_add(address, mul(index, stride as i64))),
        }
    }

    fn alloca(&mut self) -> Result<Value> {
        let (m, start, ty) = (self.m, self.s, self.ty()?);
        let element = m.types.sized(&ty, &start)?.into_owned();
        let (mut align, mut count) = (element.align, None);
        while self.more() {
            if self.s.keyword("align") {
                align = alignment(&mut self.s)?;
            } else if self.s.peek_word() == b"addrspace" {
                types::address_space(&mut self.s)?;
            } else {
                count = Some(self.typed()?);
            }
        }
        let b = &mut self.b;
        let known = count.map(|count| b.function().constant_bits(count).and_then(|bits| u64::try_from(bits).ok()));
        let ty = match known {
            _ if b.current_block() != Function::ENTRY => Err(element.size),
            None | Some(Some(1)) => Ok(element),
            Some(Some(count)) => Ok(DataType::array(element, count)),
            Some(None) => Err(element.size),
        };
        Ok(match (ty, count) {
            (Ok(ty), _) => {
                let slot = b.function_mut().add_slot(ty, align);
                b.frame_index(m.types.pointer(0), slot)
            }
            (Err(size), None) => emit!(b, dyn_stackalloc(int(Type::I64, size as i64), align)),
            (Err(size), Some(count)) => {
                emit!(b, dyn_stackalloc(mul(resize(Type::I64, count, false), size as i64), align))
            }
        })
    }

    /// Takes `atomic` and `volatile`.
    #[inline]
    fn access_kind(&mut self) -> (bool, Flags) {
        (self.s.keyword("atomic"), if self.s.keyword("volatile") { Flags::VOLATILE } else { Flags::empty() })
    }

    #[inline]
    fn access_alignment(&mut self) -> Result<Align> {
        if self.more() { self.s.expect_keyword("align").and_then(|()| alignment(&mut self.s)) } else { Ok(Align::ONE) }
    }

    /// Takes an ordering and its scope. A fence that only concerns its own thread needs no instruction, so it is relaxed.
    fn ordering(&mut self, is_fence: bool) -> Result<Ordering> {
        let is_local = self.s.keyword("syncscope")
            && *(self.s.expect(b'(')?, self.s.string()?, self.s.expect(b')')?).1 == *b"singlethread";
        let start = self.s;
        let ordering = match self.s.word() {
            b"unordered" | b"monotonic" => Ordering::Relaxed,
            b"acquire" => Ordering::Acquire,
            b"release" => Ordering::Release,
            b"acq_rel" => Ordering::AcqRel,
            b"seq_cst" => Ordering::SeqCst,
            _ => return Err(start.expected("an ordering")),
        };
        Ok(if is_local && is_fence { Ordering::Relaxed } else { ordering })
    }

    #[inline]
    fn load(&mut self) -> Result<Local> {
        let ((atomic, flags), start, ty, address) = (self.access_kind(), self.s, self.ty()?, self.next_typed()?);
        let (ordering, align) = (atomic.then(|| self.ordering(false)).transpose()?, self.access_alignment()?);
        self.b.set_flags(flags);
        let b = &mut self.b;
        match (&ty, ty.aggregate(), ordering) {
            (Ty::Value(ty), _, None) => Ok(Local::Value(b.load(*ty, address, align))),
            (Ty::Value(ty), _, Some(ordering)) => Ok(Local::Value(b.atomic_load(*ty, address, ordering))),
            (_, Some(aggregate), None) => {
                let leaves = types::leaves(aggregate, &start)?.into_iter();
                let values: Vec<_> =
                    leaves.map(|(at, ty)| emit!(b, load(ty, offset(address, at as i64), align.at(at)))).collect();
                Ok(self.group(&ty, &values))
            }
            _ => Err(start.error("this type cannot be loaded")),
        }
    }

    #[inline]
    fn store(&mut self) -> Result<()> {
        let ((atomic, flags), start, ty) = (self.access_kind(), self.s, self.ty()?);
        let (local, address) = (self.operand(&ty)?, self.next_typed()?);
        let (ordering, align) = (atomic.then(|| self.ordering(false)).transpose()?, self.access_alignment()?);
        self.b.set_flags(flags);
        match (local, ty.aggregate(), ordering) {
            (Local::Value(value), _, None) => self.b.store(value, address, align),
            (Local::Value(value), _, Some(ordering)) => self.b.atomic_store(value, address, ordering),
            (_, Some(aggregate), None) => {
                let (values, b) = (self.values(local), &mut self.b);
                for ((at, _), value) in types::leaves(aggregate, &start)?.into_iter().zip(values) {
                    emit!(b, store(value, offset(address, at as i64), align.at(at)));
                }
            }
            _ => return Err(start.error("this type cannot be stored")),
        }
        Ok(())
    }

    fn atomic(&mut self, word: &[u8]) -> Result<Local> {
        self.s.keyword("weak");
        self.s.keyword("volatile");
        let local = if word == b"fence" {
            return self.ordering(true).map(|ordering| (self.b.fence(ordering), Local::Nothing).1);
        } else if word == b"cmpxchg" {
            let (address, expected, new) = (self.typed()?, self.next_typed()?, self.next_typed()?);
            let ordering = match (self.ordering(false)?, self.ordering(false)?) {
                (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
                (success, failure) => success.max(failure),
            };
            let (old, written) = self.b.atomic_cmpxchg(address, expected, new, ordering);
            self.group_leaves(&[old, written])
        } else {
            let (start, name) =
                (self.s, self.s.word().iter().copied().filter(|&byte| byte != b'_').collect::<Vec<u8>>());
            let op = AtomicOp::named(&name).ok_or_else(|| start.expected("an atomic operation"))?;
            let (address, value, ordering) = (self.typed()?, self.next_typed()?, self.ordering(false)?);
            Local::Value(self.b.atomicrmw(op, address, value, ordering))
        };
        self.access_alignment().map(|_| local)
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

    /// `extractvalue` and `insertvalue`, which only regroup values.
    fn member(&mut self, inserts: bool) -> Result<Local> {
        let (start, ty) = (self.s, self.ty()?);
        let mut current = ty.aggregate().ok_or_else(|| start.expected("an array or a struct"))?;
        let mut values = self.aggregate(current)?;
        let new = inserts
            .then(|| self.s.expect(b',').and_then(|()| self.ty()).and_then(|ty| self.operand(&ty)))
            .transpose()?;
        let mut first = 0;
        while self.more() {
            let (at, index) = (self.s, self.s.number()?);
            let (_, inner) = types::member(current, index).ok_or_else(|| at.error("this index names no member"))?;
            first += match current.shape {
                Shape::Array(..) => index as usize * types::leaves(inner, &at)?.len(),
                _ => types::members(current)
                    .take(index as usize)
                    .map(|(_, ty)| Ok(types::leaves(ty, &at)?.len()))
                    .sum::<Result<_>>()?,
            };
            current = inner;
        }
        let range = first..first + types::leaves(current, &start)?.len();
        let Some(new) = new.map(|new| self.values(new)) else {
            let ty = if let Shape::Value(ty) = current.shape { Ty::Value(ty) } else { Ty::Named(current) };
            return Ok(self.group(&ty, &values[range]));
        };
        if !new.iter().map(|&value| self.b.ty(value)).eq(values[range.clone()].iter().map(|&value| self.b.ty(value))) {
            return Err(start.error("the new member has another type than the old one"));
        }
        values[range].copy_from_slice(&new);
        Ok(self.group(&ty, &values))
    }

    fn phi(&mut self) -> Result<Local> {
        self.flags();
        self.b.set_flags(Flags::empty());
        let (mark, ty, here) = (self.s.offset(), self.ty()?, self.b.current_block());
        let mut incoming = std::mem::take(&mut self.scratch.incoming);
        incoming.clear();
        // A constant that needs instructions gets them in the entry block, which dominates every predecessor.
        self.b.reopen(Function::ENTRY);
        while self.s.eat(b'[') {
            let (local, (), from, ()) = (self.operand(&ty)?, self.s.expect(b',')?, self.block()?, self.s.expect(b']')?);
            // LLVM lists a predecessor once for each of its edges.
            self.scratch.named_by.resize(self.b.function().block_count(), 0);
            match local {
                _ if std::mem::replace(&mut self.scratch.named_by[from.index()], mark) == mark => {}
                Local::Value(value) => incoming.push((value, from)),
                _ => incoming.extend(self.values(local).into_iter().map(|value| (value, from))),
            }
            if !self.more() {
                break;
            }
        }
        self.b.switch_to(here);
        let local = if let Ty::Value(ty) = ty {
            Local::Value(self.b.phi(ty, &incoming))
        } else {
            let types = self.leaf_types(&ty)?;
            let column = |at: usize| incoming.iter().copied().skip(at).step_by(types.len()).collect::<Vec<_>>();
            let values: Vec<Value> = types.iter().enumerate().map(|(at, &ty)| self.b.phi(ty, &column(at))).collect();
            self.group(&ty, &values)
        };
        self.scratch.incoming = incoming;
        Ok(local)
    }

    #[inline]
    fn terminator(&mut self, word: &[u8]) -> Result<()> {
        match word {
            b"br" if self.s.peek() == b'l' => self.target().map(|target| self.b.br(target))?,
            b"br" => {
                let (condition, (), yes, (), no) =
                    (self.typed()?, self.s.expect(b',')?, self.target()?, self.s.expect(b',')?, self.target()?);
                self.b.brcond_expecting(condition, yes, no, self.expectation());
            }
            b"ret" => {
                let (ty, passing) = (self.ty()?, self.returns);
                let local = if matches!(ty, Ty::Void) { Local::Nothing } else { self.operand(&ty)? };
                self.b.ret_with(self.values(local).into_iter().map(|value| (value, passing)));
            }
            b"switch" => {
                let (value, (), default, ()) =
                    (self.typed()?, self.s.expect(b',')?, self.target()?, self.s.expect(b'[')?);
                let mut operands = vec![value.into(), Operand::Block(default)];
                while !self.s.eat(b']') {
                    let (start, key) = (self.s, self.typed()?);
                    let function = self.b.function();
                    let constant = function
                        .definition(key)
                        .filter(|&inst| function.opcode(inst) == G_CONSTANT && function.ty(key) == function.ty(value));
                    operands.push(
                        function.operands(constant.ok_or_else(|| start.expected("a constant of the switch's type"))?)
                            [0],
                    );
                    operands.push(Operand::Block(self.s.expect(b',').and_then(|()| self.target())?));
                }
                self.b.push(G_SWITCH, &[], &operands);
            }
            b"indirectbr" => {
                let mut operands = vec![(self.typed()?, self.s.expect(b',')?, self.s.expect(b'[')?).0.into()];
                while !self.s.eat(b']') {
                    operands.push(Operand::Block(self.target()?));
                    self.s.eat(b',');
                }
                self.b.push(G_BRINDIRECT, &[], &operands);
            }
            b"resume" => self.resume()?,
            _ => self.b.unreachable(),
        }
        Ok(())
    }
}

//! Tells the instructions apart, and holds the records of those that only compute.

use super::BodyParser;
use crate::bitcode::codes::inst;
use crate::bitcode::names::{self, FAST_MATH, FIRST_INTEGER_PREDICATE, WRAPPING};
use crate::translate::body::{Cast, Local, Member};
use crate::translate::types::{self, Ty};
use gisel::{DataType, Error, Flags, FloatPredicate, IntPredicate, Result, Type, Value};

impl<'m> BodyParser<'m> {
    #[inline(always)]
    pub fn instruction(&mut self, code: u32) -> Result<()> {
        let value = match code {
            inst::LOAD => return self.load(false),
            inst::STORE => return self.store(false),
            inst::BR => return self.branch(),
            inst::CALL => return self.call(),
            inst::PHI => return self.phi(),
            inst::GEP => self.element_address()?,
            inst::ALLOCA => self.alloca()?,
            inst::BINARY | inst::COMPARE => {
                let x = self.typed_value()?;
                let y = self.value_like(x)?;
                let operation = self.number()?;
                let flags = self.optional().unwrap_or(0);
                match code {
                    inst::BINARY => self.build_binary(operation, flags, x, y)?,
                    _ => self.build_comparison(operation, flags, x, y)?,
                }
            }
            inst::CAST => {
                let x = self.typed_value()?;
                let to = self.value_type()?;
                let cast = self.number()?;
                let flags = self.optional().unwrap_or(0);
                self.build_cast(cast, flags, x, to)?
            }
            _ => return self.less_common_instruction(code),
        };
        self.define_value(value)
    }

    #[inline(never)]
    fn less_common_instruction(&mut self, code: u32) -> Result<()> {
        let value = match code {
            inst::RET | inst::SWITCH | inst::INDIRECT_BR | inst::UNREACHABLE | inst::RESUME => {
                return self.terminator(code);
            }
            inst::INVOKE => return self.invoke(),
            inst::CALLBR => return self.callbr(),
            inst::LANDING_PAD => return self.landing_pad(),
            inst::SELECT => return self.select(),
            inst::EXTRACT_VALUE => return self.extract_value(),
            inst::INSERT_VALUE => return self.insert_value(),
            inst::ATOMIC_LOAD => return self.load(true),
            inst::ATOMIC_STORE => return self.store(true),
            inst::CMPXCHG => return self.compare_exchange(),
            inst::FENCE => return self.fence(),
            inst::FREEZE => {
                let (local, ty) = self.typed_operand()?;
                let frozen = self.body.freeze(&ty, local);
                return self.define(frozen, ty);
            }
            inst::ATOMIC_RMW => self.read_modify_write()?,
            inst::UNARY => {
                let x = self.typed_value()?;
                self.number()?;
                let flags = self.fast_math();
                self.body.fneg(flags, x)
            }
            inst::EXTRACT_ELEMENT => {
                let vector = self.typed_value()?;
                let index = self.typed_value()?;
                self.body.extract_element(vector, index)
            }
            inst::INSERT_ELEMENT => {
                let vector = self.typed_value()?;
                let lane = self.relative()?;
                let lane = self.value_as(lane, self.body.ty(vector).element())?;
                let index = self.typed_value()?;
                self.body.insert_element(vector, lane, index)
            }
            inst::SHUFFLE => {
                let x = self.typed_value()?;
                let y = self.value_like(x)?;
                let mask = self.relative()?;
                let mask = self.mask(mask.into())?;
                self.body.shuffle_vector(x, y, &mask)
            }
            inst::VA_ARG => {
                let list = self.value_after_type()?;
                let ty = self.value_type()?;
                self.body.va_arg(list, ty)
            }
            inst::CLEANUP_RET..=inst::CATCH_SWITCH => {
                return Err(Error::unsupported("Windows exception handling is not supported").at(self.at));
            }
            _ => return Err(self.damaged("this is no instruction")),
        };
        self.define_value(value)
    }

    /// Takes the flags of fast math, if the record has them.
    #[inline]
    pub fn fast_math(&mut self) -> Flags {
        names::flags(self.optional().unwrap_or(0), &FAST_MATH)
    }

    #[inline]
    pub fn build_binary(&mut self, operation: u64, bits: u64, x: Value, y: Value) -> Result<Value> {
        let is_float = self.body.ty(x).is_float();
        let all: &[&str] = if is_float { &names::FLOAT_OPERATIONS } else { &names::INTEGER_OPERATIONS };
        let name = all.get(operation as usize).copied().unwrap_or_default();
        let flags = match name {
            _ if bits == 0 => Flags::empty(),
            _ if is_float => names::flags(bits, &FAST_MATH),
            "add" | "sub" | "mul" | "shl" => names::flags(bits, &WRAPPING),
            "udiv" | "sdiv" | "lshr" | "ashr" => names::flags(bits, &[Flags::EXACT]),
            _ => Flags::empty(),
        };
        let is_disjoint = bits & 1 != 0 && name == "or";
        let opcode = if is_disjoint { self.body.disjoint_or() } else { self.body.opcode(name.as_bytes()) };
        Ok(self.body.binary(opcode.ok_or_else(|| self.damaged("there is no such operation"))?, flags, x, y))
    }

    #[inline]
    pub fn build_comparison(&mut self, predicate: u64, bits: u64, x: Value, y: Value) -> Result<Value> {
        if let Some(&predicate) = IntPredicate::ALL.get(predicate.wrapping_sub(FIRST_INTEGER_PREDICATE) as usize) {
            return Ok(self.body.icmp(predicate, x, y));
        }
        let predicate = FloatPredicate::ALL.get(predicate as usize);
        let predicate = *predicate.ok_or_else(|| self.damaged("there is no such comparison"))?;
        Ok(self.body.fcmp(names::flags(bits, &FAST_MATH), predicate, x, y))
    }

    #[inline]
    pub fn build_cast(&mut self, number: u64, bits: u64, x: Value, to: Type) -> Result<Value> {
        let name = names::CASTS.get(number as usize).copied().unwrap_or_default();
        let cast = self.body.cast_named(name.as_bytes(), bits & 1 != 0);
        let cast = cast.ok_or_else(|| self.damaged("there is no such cast"))?;
        let has_fast_math = matches!(cast, Cast::Plain(_)) && self.body.ty(x).is_float() && to.is_float();
        Ok(self.body.cast(cast, if has_fast_math { names::flags(bits, &FAST_MATH) } else { Flags::empty() }, x, to))
    }

    fn select(&mut self) -> Result<()> {
        let yes = self.typed()?;
        let no = self.relative()?;
        let condition = self.typed_value()?;
        let flags = self.fast_math();
        let ty = self.type_of(yes)?;
        let yes = self.operand(yes.id, &ty)?;
        let no = self.operand(no, &ty)?;
        let chosen = self.body.select(flags, condition, &ty, yes, no, self.at)?;
        self.define(chosen, ty)
    }

    fn extract_value(&mut self) -> Result<()> {
        let whole = self.typed()?;
        let ty = self.type_of(whole)?;
        let mut member = self.whole_aggregate(whole.id, &ty)?;
        let indices = self.taken;
        self.member_indices(&mut member)?;
        let extracted = self.body.extract_value(&member)?;
        let inner = match (extracted, &ty) {
            (Local::Value(value), _) => return self.define_value(value),
            (_, Ty::Named(outer)) => Ty::Named(inner_type(outer, &self.lists.operands[indices..])),
            _ => Ty::Literal(Box::new(inner_type(self.layout(&ty)?, &self.lists.operands[indices..]).clone())),
        };
        self.define(extracted, inner)
    }

    fn insert_value(&mut self) -> Result<()> {
        let whole = self.typed()?;
        let ty = self.type_of(whole)?;
        let mut member = self.whole_aggregate(whole.id, &ty)?;
        let (new, _) = self.typed_operand()?;
        self.member_indices(&mut member)?;
        let changed = self.body.insert_value(&member, new)?;
        self.define(changed, ty)
    }

    /// Starts to name a member of the aggregate `id`, which has the type `ty`.
    fn whole_aggregate<'a>(&mut self, id: u32, ty: &'a Ty<'m>) -> Result<Member<'a>> {
        let layout = self.layout(ty)?;
        let key = std::ptr::from_ref(layout);
        let leaves = match self.leaves.get(&key) {
            Some(known) => known.clone(),
            None => self.body.shared_leaves(layout, self.at)?,
        };
        // Only a type of the module's table keeps its address.
        if let Ty::Named(_) = ty {
            self.leaves.insert(key, leaves.clone());
        }
        let aggregate = self.aggregate(id, ty)?;
        self.body.member(layout, leaves, self.at, aggregate, self.at)
    }

    fn member_indices(&mut self, member: &mut Member) -> Result<()> {
        while let Some(index) = self.optional() {
            member.index(index, self.at)?;
        }
        Ok(())
    }
}

/// The type of the member of `outer` that `indices` name.
fn inner_type<'a>(outer: &'a DataType, indices: &[u64]) -> &'a DataType {
    indices.iter().fold(outer, |ty, &index| types::member(ty, index).map_or(ty, |(_, inner)| inner))
}

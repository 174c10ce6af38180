//! Atomics and barriers. An atomic reaches all the invocations that can see its memory, which serves every scope.

use super::{Body, Pointer};
use crate::words::Instruction;
use gisel::{AtomicOp, Error, Ordering, Result, Value};
use gisel_shader::opcodes::{ImageOps, InvocationOps, Memory};
use rspirv::spirv::{MemorySemantics, Op, Scope};

const DEVICE_MEMORY: MemorySemantics = MemorySemantics::UNIFORM_MEMORY
    .union(MemorySemantics::IMAGE_MEMORY)
    .union(MemorySemantics::CROSS_WORKGROUP_MEMORY)
    .union(MemorySemantics::ATOMIC_COUNTER_MEMORY);

fn update(op: Op) -> Option<AtomicOp> {
    use AtomicOp::*;
    Some(match op {
        Op::AtomicExchange | Op::AtomicStore => Xchg,
        Op::AtomicIAdd | Op::AtomicIIncrement => Add,
        Op::AtomicISub | Op::AtomicIDecrement => Sub,
        Op::AtomicSMin => Min,
        Op::AtomicUMin => Umin,
        Op::AtomicSMax => Max,
        Op::AtomicUMax => Umax,
        Op::AtomicAnd => And,
        Op::AtomicOr | Op::AtomicLoad => Or,
        Op::AtomicXor => Xor,
        Op::AtomicFAddEXT => Fadd,
        Op::AtomicFMinEXT => Fmin,
        Op::AtomicFMaxEXT => Fmax,
        _ => return None,
    })
}

impl Body<'_, '_, '_, '_> {
    /// The ordering that the constant `id` asks for, and the memory that it applies to if there is any.
    fn semantics(&mut self, id: u32) -> Result<(Ordering, Option<Memory>)> {
        let bits = MemorySemantics::from_bits_retain(self.r.number(id)? as u32);
        let memory = match (bits.contains(MemorySemantics::WORKGROUP_MEMORY), bits.intersects(DEVICE_MEMORY)) {
            (false, false) => return Ok((Ordering::Relaxed, None)),
            (true, false) => Memory::Workgroup,
            (false, true) => Memory::Device,
            (true, true) => Memory::All,
        };
        let orderings = [
            (MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT, Ordering::AcqRel),
            (MemorySemantics::ACQUIRE, Ordering::Acquire),
            (MemorySemantics::RELEASE, Ordering::Release),
        ];
        Ok((
            orderings.into_iter().find(|row| bits.intersects(row.0)).map_or(Ordering::Relaxed, |row| row.1),
            Some(memory),
        ))
    }

    pub(super) fn atomic(&mut self, own: &Instruction) -> Result<bool> {
        let old = match own.op {
            Op::ControlBarrier | Op::MemoryBarrier => return self.barrier(own).map(|()| true),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => self.exchange(own)?,
            op if let Some(how) = update(op) => self.update(own, how)?,
            _ => return Ok(false),
        };
        if own.op == Op::AtomicStore { Ok(true) } else { self.define(own, [old]) }
    }

    /// The image, the position and the sample of the pointer `id`, if it leads to a texel.
    fn texel(&mut self, id: u32) -> Result<Option<[Value; 3]>> {
        let local = self.local(id)?;
        Ok(local.leaves.first_chunk().copied().filter(|_| matches!(local.pointer, Pointer::Texel)))
    }

    fn update(&mut self, own: &Instruction, how: AtomicOp) -> Result<Value> {
        let [pointer, _, semantics] = own.words()?;
        let (place, (ordering, _)) = (self.place(pointer)?, self.semantics(semantics)?);
        let ty = place.ty.value()?;
        let value = match own.op {
            Op::AtomicLoad => self.b.int(ty, 0),
            Op::AtomicIIncrement | Op::AtomicIDecrement => self.b.int(ty, 1),
            _ => self.value(own.word(3)?)?,
        };
        Ok(match self.texel(pointer)? {
            Some(_) if !ty.is_int() => return Err(Error::unsupported("atomics on images of floats are not supported")),
            Some([image, position, sample]) => self.b.image_update(image, position, sample, how, value, ordering),
            None if own.op == Op::AtomicLoad => self.b.atomic_load(ty, place.address, ordering),
            None => self.b.atomicrmw(how, place.address, value, ordering),
        })
    }

    fn exchange(&mut self, own: &Instruction) -> Result<Value> {
        let [pointer, _, semantics, _, new, expected] = own.words()?;
        let (place, (ordering, _)) = (self.place(pointer)?, self.semantics(semantics)?);
        let (new, expected) = (self.value(new)?, self.value(expected)?);
        Ok(match self.texel(pointer)? {
            Some([image, position, sample]) => self.b.image_exchange(image, position, sample, expected, new, ordering),
            None => self.b.atomic_cmpxchg(place.address, expected, new, ordering).0,
        })
    }

    fn scope(&mut self, id: u32) -> Result<Scope> {
        let number = self.r.number(id)?;
        Scope::from_u32(number as u32).ok_or_else(|| Error::invalid(format!("SPIR-V has no scope {number}")))
    }

    fn barrier(&mut self, own: &Instruction) -> Result<()> {
        let at = usize::from(own.op == Op::ControlBarrier);
        let (scope, (_, memory)) = (self.scope(own.word(at)?)?, self.semantics(own.word(at + 1)?)?);
        let execution = (own.op == Op::ControlBarrier).then(|| self.scope(own.word(0)?)).transpose()?;
        let is_wide = matches!(scope, Scope::Device | Scope::QueueFamily | Scope::CrossDevice);
        match memory {
            _ if execution == Some(Scope::Workgroup) => self.b.barrier(memory.unwrap_or(Memory::Workgroup)),
            Some(Memory::Device | Memory::All) if is_wide => self.b.fence(Ordering::AcqRel),
            Some(memory) => self.b.group_fence(memory),
            None => {}
        }
        match execution {
            None | Some(Scope::Workgroup) => {}
            Some(Scope::Subgroup) => self.b.wave_barrier(),
            Some(other) => return Err(Error::invalid(format!("a shader cannot wait for the scope {other:?}"))),
        }
        Ok(())
    }
}

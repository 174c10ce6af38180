//! The interpreter's memory: separate allocations with checked bounds. Poison is stored as unspecified bits.

use super::{Datum, Flow, Interpreter, Step, fault, junk, value};
use crate::{Align, Definition, Error, Result, Slot, SymbolId, TrapCode, Type};
use num_bigint::BigUint;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

const MAX_ALLOCATION: u64 = 1 << 30;

#[derive(Default)]
pub struct Memory {
    allocations: BTreeMap<u64, Vec<u8>>,
    top: u64,
    addresses: FxHashMap<SymbolId, u64>,
    symbols: FxHashMap<u64, SymbolId>,
    /// The code of the trap that an access outside every allocation is now.
    pub fault_code: Option<TrapCode>,
}

impl Memory {
    fn allocate(&mut self, size: u64, align: Align, fill: u8) -> Result<u64> {
        if size > MAX_ALLOCATION {
            return Err(Error::unsupported("the interpreter allocates at most 1 GiB at once"));
        }
        let address = (self.top + 64).next_multiple_of(align.bytes().into());
        self.top = address + size;
        self.allocations.insert(address, vec![fill; size as usize]);
        Ok(address)
    }

    pub fn free(&mut self, address: u64) {
        self.allocations.remove(&address);
    }

    pub fn symbol_at(&self, address: u64) -> Option<SymbolId> {
        self.symbols.get(&address).copied()
    }

    fn bytes(&mut self, address: u64, size: u64) -> Result<&mut [u8]> {
        let inside = self.allocations.range_mut(..=address).next_back();
        let bytes =
            inside.and_then(|(start, bytes)| bytes.get_mut((address - start) as usize..)?.get_mut(..size as usize));
        bytes.ok_or_else(|| match self.fault_code {
            Some(code) => super::flow::trapped(code),
            None => fault(format!("an access of {size} bytes is outside every allocation")),
        })
    }

    fn read(&mut self, ty: Type, address: u64) -> Result<Datum> {
        Ok(Datum::new(ty, BigUint::from_bytes_le(self.bytes(address, ty.bytes().into())?)))
    }

    fn write(&mut self, ty: Type, address: u64, datum: &Datum, unspecified: u8) -> Result<()> {
        let frozen =
            Datum(datum.0.iter().map(|lane| lane.clone().or_else(|| Some(junk(unspecified, ty.bits())))).collect());
        let mut bytes = frozen.bits(ty).unwrap_or_default().to_bytes_le();
        bytes.resize(ty.bytes() as usize, 0);
        self.bytes(address, ty.bytes().into()).map(|place| place.copy_from_slice(&bytes))
    }
}

impl Interpreter<'_> {
    /// Places every symbol, the first time that one is needed.
    fn address_of(&mut self, id: SymbolId) -> Result<u64> {
        let module = self.module;
        let memory = &mut self.memory;
        let find = |memory: &Memory, id| {
            let (symbol, offset) = module.resolve(id).unwrap_or((id, 0));
            memory.addresses[&symbol].wrapping_add_signed(offset)
        };
        if memory.addresses.is_empty() {
            let mut addresses = FxHashMap::default();
            for (id, symbol) in module.symbols() {
                let layout = if let Definition::Data(data) = &symbol.definition { Some(&data.ty) } else { None };
                let align = symbol.align.or(layout.map(|ty| ty.align)).unwrap_or(Align::ONE);
                addresses.insert(id, memory.allocate(layout.map_or(0, |ty| ty.size), align, 0)?);
            }
            memory.symbols = addresses.iter().map(|(&id, &address)| (address, id)).collect();
            memory.addresses = addresses;
            for (id, symbol) in module.symbols() {
                let Definition::Data(data) = &symbol.definition else { continue };
                let start = find(memory, id);
                memory.bytes(start, data.bytes.len() as u64)?.copy_from_slice(&data.bytes);
                for relocation in &data.relocations {
                    let minus = relocation.minus.map_or(0, |minus| find(memory, minus));
                    let number =
                        find(memory, relocation.symbol).wrapping_sub(minus).wrapping_add_signed(relocation.addend);
                    let ty = Type::int(8 * u32::from(relocation.size));
                    memory.write(ty, start + relocation.offset, &Datum::new(ty, number), 0)?;
                }
            }
        }
        Ok(find(memory, id))
    }

    fn on_stack(&mut self, size: u64, align: Align) -> Result<u64> {
        let address = self.memory.allocate(size, align, self.unspecified)?;
        self.frame().allocations.push(address);
        Ok(address)
    }

    /// A copy of `size` bytes at `source`, which lives as long as the current call.
    pub(super) fn private_copy(&mut self, source: &Datum, size: u64) -> Result<Datum> {
        let source = source.bits(Type::PTR).and_then(|bits| bits.try_into().ok()).unwrap_or(0);
        let bytes = self.memory.bytes(source, size)?.to_vec();
        let copy = self.on_stack(size, Align::of(Type::I128))?;
        self.memory.bytes(copy, size)?.copy_from_slice(&bytes);
        Ok(Datum::new(Type::PTR, copy))
    }
}

pub fn global(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    let offset = if step.function.operands(step.inst).len() > 1 { step.operand(1) } else { 0 };
    value(Datum::new(step.types()[0], interpreter.address_of(step.operand(0))?.wrapping_add_signed(offset)))
}

pub fn external(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    Err(Error::unsupported(format!("the interpreter cannot call `{}`", step.function.external_name(step.operand(0)))))
}

pub fn slot(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    let id: Slot = step.operand(0);
    if !interpreter.frame().slots.contains_key(&id) {
        let slot = &step.function.slots()[id.index()];
        let address = interpreter.on_stack(slot.ty.size, slot.align)?;
        interpreter.frame().slots.insert(id, address);
    }
    value(Datum::new(step.types()[0], interpreter.frame().slots[&id]))
}

pub fn allocate(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    value(Datum::new(Type::PTR, interpreter.on_stack(step.number(0)?, step.operand(1))?))
}

pub fn load(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    value(interpreter.memory.read(step.types()[0], step.number(0)?)?)
}

pub fn store(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    interpreter.memory.write(step.types()[0], step.number(1)?, &step.values[0], interpreter.unspecified)?;
    nothing(interpreter, step)
}

pub fn compare_exchange(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    let [ty, _] = step.types();
    let address = step.number(0)?;
    let old = interpreter.memory.read(ty, address)?;
    if step.values[1].0.contains(&None) {
        return Err(fault("the expected value is poison"));
    }
    let equal = old == step.values[1];
    if equal {
        interpreter.memory.write(ty, address, &step.values[2], interpreter.unspecified)?;
    }
    Ok(Flow::Values(vec![old, Datum::new(Type::I1, equal)]))
}

pub fn copy(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    if let size @ 1.. = step.number(2)? {
        let bytes = interpreter.memory.bytes(step.number(1)?, size)?.to_vec();
        interpreter.memory.bytes(step.number(0)?, size)?.copy_from_slice(&bytes);
    }
    nothing(interpreter, step)
}

pub fn fill(interpreter: &mut Interpreter, step: &Step) -> Result<Flow> {
    if let size @ 1.. = step.number(2)? {
        interpreter
            .memory
            .bytes(step.number(0)?, size)?
            .fill(step.number(1).unwrap_or(super::UNSPECIFIED.into()) as u8);
    }
    nothing(interpreter, step)
}

/// An operation that one thread cannot observe. Any results are zero.
pub fn nothing(_: &mut Interpreter, step: &Step) -> Result<Flow> {
    Ok(Flow::Values(step.result_types().map(|ty| Datum::new(ty, 0u8)).collect()))
}

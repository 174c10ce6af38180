//! The address spaces whose pointers are offsets from the base of a segment.
//!
//! Only an access differs from one through a plain pointer, by a prefix. So each becomes a statement of assembly ahead
//! of all other stages, and the pointers then become plain ones. No table has to know of them.

use crate::emit::frame::WORD;
use gisel::dsl::{Field, Properties};
use gisel::generic::*;
use gisel::lower::atomic;
use gisel::{Align, AtomicOp, Builder, Error, Function, Inst, Operand, Ordering, Passing, Result, Type, Value, emit};

/// The most bytes that one access may have.
const MAX_ACCESS: u32 = 1024;

/// The segment register that the pointers of the address space `space` are measured from.
pub fn register_of(space: u32) -> Option<&'static str> {
    ["gs", "fs", "ss"].get(space.checked_sub(256)? as usize).copied()
}

fn space_of(ty: Type) -> Option<u32> {
    ty.is_pointer().then(|| ty.address_space()).filter(|&space| register_of(space).is_some())
}

pub fn flatten(function: &mut Function) -> Result<()> {
    // The first sweep leaves loops of plain atomic accesses.
    sweep(function, expand_update)?;
    sweep(function, access)?;
    function.change_types(|ty| if space_of(ty).is_some() { ty.with_element(Type::PTR) } else { ty });
    Ok(())
}

/// The values that take the place of an instruction's results, unless it stays.
type Replacement = Result<Option<Vec<Value>>>;

/// Offers `replace` each instruction that reads or writes, and has a pointer into a segment.
fn sweep(function: &mut Function, replace: fn(&mut Builder, Inst) -> Replacement) -> Result<()> {
    let is_wanted = |&inst: &Inst| {
        let mut values = function.operands(inst).iter().filter_map(|own| own.value());
        function.opcode(inst).is(Properties::READS | Properties::WRITES)
            && values.any(|value| space_of(function.ty(value)).is_some())
    };
    let in_block = |block| function.insts(block).filter(is_wanted).map(move |inst| (block, inst));
    let wanted: Vec<_> = function.blocks().flat_map(in_block).collect();
    // A loop takes the rest of its block along, so the later instructions go first.
    for (block, inst) in wanted.into_iter().rev() {
        let mut b = Builder::new(function);
        b.before(block, inst);
        let Some(values) = replace(&mut b, inst).map_err(|error| error.at(b.location()))? else { continue };
        let now_in = b.current_block();
        for (at, value) in values.into_iter().enumerate() {
            function.replace(Value::read(function.results(inst)[at]), value);
        }
        function.remove(now_in, inst);
    }
    function.apply_splits();
    function.apply_replacements();
    Ok(())
}

fn expand_update(b: &mut Builder, inst: Inst) -> Replacement {
    if b.function().opcode(inst) != G_ATOMICRMW {
        return Ok(None);
    }
    let (op, address, value, ordering) = G_ATOMICRMW::operands(b.function(), inst, false);
    let stays = matches!(op, AtomicOp::Xchg | AtomicOp::Add | AtomicOp::Sub) || space_of(b.ty(address)).is_none();
    Ok((!stays).then(|| vec![atomic::update(b, op, address, value, ordering)]))
}

fn access(b: &mut Builder, inst: Inst) -> Replacement {
    let (function, opcode) = (b.function(), b.function().opcode(inst));
    let values: Vec<Value> = function.operands(inst).iter().filter_map(|own| own.value()).collect();
    let is_store = opcode == G_STORE || opcode == G_ATOMIC_STORE;
    if opcode == G_INLINE_ASM {
        name_spaces(b.function_mut(), inst);
        return Ok(None);
    } else if opcode == G_CALL || space_of(b.ty(values[usize::from(is_store)])).is_none() {
        return Ok(None);
    }
    let result = function.results(inst).first().and_then(|own| own.value()).map(|own| function.ty(own));
    Ok(Some(match (&values[..], result) {
        (&[address], Some(ty)) if opcode == G_LOAD => vec![load(b, ty, address)?],
        (&[address], Some(ty)) if opcode == G_ATOMIC_LOAD => vec![load(b, whole(ty)?, address)?],
        (&[value, address], None) if opcode == G_STORE => store(b, value, address).map(|()| Vec::new())?,
        (&[value, address], None) if opcode == G_ATOMIC_STORE => {
            let (.., ordering) = G_ATOMIC_STORE::operands(function, inst, false);
            whole(b.ty(value))?;
            if ordering == Ordering::SeqCst {
                exchange(b, "xchg", address, value).map(drop)
            } else {
                store(b, value, address)
            }?;
            Vec::new()
        }
        (&[address, value], _) if opcode == G_ATOMICRMW => vec![match G_ATOMICRMW::operands(function, inst, false).0 {
            AtomicOp::Xchg => exchange(b, "xchg", address, value)?,
            AtomicOp::Sub => {
                let negated = emit!(b, sub(int(b.ty(value), 0), value));
                exchange(b, "lock xadd", address, negated)?
            }
            _ => exchange(b, "lock xadd", address, value)?,
        }],
        (&[address, expected, new], Some(ty)) if opcode == G_ATOMIC_CMPXCHG => {
            let [expected, new] = [expected, new].map(|own| b.to_bits(own));
            let results = [whole(ty)?.as_int(), Type::I8];
            let found =
                statement(b, "lock cmpxchg $4, $2", "={ax},={@ccz},*m,0,r", &results, &[address, expected, new]);
            vec![b.reinterpret(ty, found[0]), b.trunc(Type::I1, found[1])]
        }
        _ => return Err(Error::unsupported(format!("x86_64 has no {opcode} in the address space of a segment"))),
    }))
}

/// Whether one instruction moves a `ty` through a general register.
fn is_word(ty: Type) -> bool {
    matches!(ty.total_bits(), 8 | 16 | 32 | 64) && !ty.is_vector()
}

fn whole(ty: Type) -> Result<Type> {
    let refusal =
        || Error::unsupported(format!("x86_64 has no atomic access to {ty} in the address space of a segment"));
    Some(ty).filter(|&ty| is_word(ty)).ok_or_else(refusal)
}

/// Adds a statement whose operand in memory is the first of `arguments`, and gives its results.
fn statement(b: &mut Builder, text: &str, constraints: &str, results: &[Type], arguments: &[Value]) -> Vec<Value> {
    let constraints = constraints.replace("*m", &format!("*m@{}", b.ty(arguments[0]).address_space()));
    let function = b.function_mut();
    let values: Vec<Value> = results.iter().map(|&ty| function.add_value(ty)).collect();
    let passed = |&value: &Value| Operand::Argument(value, Passing::PLAIN);
    let [text, constraints] = [text.to_owned(), constraints].map(|own| Operand::External(function.external(own)));
    let operands: Vec<_> =
        [text, constraints, u8::operand(0)].into_iter().chain(arguments.iter().map(passed)).collect();
    b.push(G_INLINE_ASM, &values.iter().map(passed).collect::<Vec<_>>(), &operands);
    values
}

fn exchange(b: &mut Builder, mnemonic: &str, address: Value, value: Value) -> Result<Value> {
    let (ty, bits) = (whole(b.ty(value))?, b.to_bits(value));
    let old = statement(b, &format!("{mnemonic} $0, $1"), "=r,*m,0", &[ty.as_int()], &[address, bits]);
    Ok(b.reinterpret(ty, old[0]))
}

/// Copies a `ty` a word at a time, by means of `step`, which gets the offset and the type of each.
fn by_words(ty: Type, mut step: impl FnMut(i64, Type) -> Result<()>) -> Result<()> {
    let (mut at, size) = (0, ty.bytes());
    if size > MAX_ACCESS {
        return Err(Error::unsupported(format!(
            "an access in the address space of a segment has at most {MAX_ACCESS} bytes"
        )));
    }
    while at < size {
        let word = Type::int(8 << (size - at).min(WORD).ilog2());
        step(at.into(), word)?;
        at += word.bytes();
    }
    Ok(())
}

fn load(b: &mut Builder, ty: Type, address: Value) -> Result<Value> {
    if is_word(ty) {
        let bits = statement(b, "mov $1, $0", "=r,*m", &[ty.as_int()], &[address]);
        return Ok(b.reinterpret(ty, bits[0]));
    }
    let slot = b.stack_slot(ty);
    by_words(ty, |at, word| {
        let from = b.offset(address, at);
        let value = load(b, word, from)?;
        emit!(b, store(value, offset(slot, at), Align::ONE));
        Ok(())
    })?;
    Ok(b.load(ty, slot, Align::ONE))
}

fn store(b: &mut Builder, value: Value, address: Value) -> Result<()> {
    let ty = b.ty(value);
    if is_word(ty) {
        let bits = b.to_bits(value);
        statement(b, "mov $1, $0", "*m,r", &[], &[address, bits]);
        return Ok(());
    }
    let slot = b.stack_slot(ty);
    b.store(value, slot, Align::ONE);
    by_words(ty, |at, word| {
        let (value, to) = (emit!(b, load(word, offset(slot, at), Align::ONE)), b.offset(address, at));
        store(b, value, to)
    })
}

/// Adds to the constraint of each operand in memory the address space that its pointer has.
fn name_spaces(function: &mut Function, inst: Inst) {
    let mut operands = function.operands(inst).to_vec();
    let mut spaces = operands.iter().filter_map(|own| own.value()).map(|value| space_of(function.ty(value)));
    let with_space = |own: &str| {
        let has_argument = !own.is_empty() && (own.contains('*') || !own.starts_with(['=', '~', '!']));
        match has_argument.then(|| spaces.next()).flatten().flatten() {
            Some(space) if own.contains('*') => format!("{own}@{space}"),
            _ => own.to_owned(),
        }
    };
    let (_, constraints, ..) = G_INLINE_ASM::operands(function, inst, false);
    let constraints = function.external_name(constraints).split(',').map(with_space).collect::<Vec<_>>().join(",");
    operands[1] = Operand::External(function.external(constraints));
    function.set_operands(inst, &operands);
}

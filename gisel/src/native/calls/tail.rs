//! Tail calls: whether a call can be one, and the move of its stack arguments.
//!
//! Where the caller removes the stack arguments, those of a tail call must fit in the function's own. Where the callee
//! does, both lists only have to *end* at the same place, so a longer one reaches down into the frame:
//!
//! ```text
//! at the entry                at the jump
//! +-----------------+         +-----------------+
//! | own arguments   |         | arguments of    |
//! | return address  |         |   the tail call |
//! | Frame::tail_room|         | return address  | <- stack pointer
//! +-----------------+         +-----------------+
//! ```

use super::{Call, Convention, Places, parameter_places};
use crate::{Address, Attributes, Base, Error, Operand, Result, Selector, Type};

/// How many bytes a function with these `parameters` removes when it returns. As in LLVM, they and the return address
/// together keep the alignment of the stack.
#[inline]
pub fn popped<C: Convention>(parameters: &Places) -> Result<u32> {
    let pushed = C::STACK.pushed_by_call;
    if !C::CALLEE_POPS {
        Ok(0)
    } else if parameters.is_variadic {
        Err(Error::unsupported("a function that removes its own arguments cannot take variable ones"))
    } else {
        Ok((parameters.stack + pushed).next_multiple_of(C::STACK.align) - pushed)
    }
}

/// Whether `call` needs none of this frame, and the function has nothing left to do but return its results, or nothing.
pub fn is_possible<C: Convention>(s: &Selector, call: &Call) -> bool {
    let function = s.function();
    // Selection goes backwards, so the return is a machine instruction already.
    let Some(ret) = function.next(s.inst()).filter(|&next| function.opcode(next) == C::RETURN) else { return false };
    let returned = &function.operands(ret)[C::RETURN.operand_count()..];
    // The callee would not clear the registers, keep the frame for `longjmp`, or find the stack aligned.
    let has_duties = function.attributes.intersects(Attributes::SETJMP | Attributes::REALIGN)
        || function.options.as_ref().is_some_and(|options| !options.zeroed.is_empty());
    (call.places.stack == 0 || C::CALLEE_POPS && call.places.align <= C::STACK.align)
        && call.results.custom.is_empty()
        && call.results.registers.starts_with(returned)
        && !has_duties
        && C::tail_call_obstacle(s, call).is_none()
}

/// Puts the stack arguments of a tail call in place of the function's own, and gives [`Call::shift`]. They were gathered
/// apart first, since they may be read from those that they replace.
pub fn replace_stack_arguments<C: Convention>(s: &mut Selector, call: &Call) -> Result<i32> {
    if let Some(obstacle) = C::tail_call_obstacle(s, call) {
        return Err(Error::unsupported(obstacle));
    } else if call.places.stack == 0 && !C::CALLEE_POPS {
        return Ok(0);
    }
    let own = parameter_places::<C>(s.function(), |_, _| {})?;
    if call.places.stack > own.stack && !C::CALLEE_POPS {
        let error = Error::unsupported("a musttail call needs more stack arguments than its caller has");
        return Err(error.with_help("give both functions the convention `tailcc`"));
    }
    let shift = popped::<C>(&own)? as i32 - popped::<C>(&call.places)? as i32;
    let align = call.places.align;
    if C::CALLEE_POPS && align > C::STACK.align && (own.align < align || shift % align as i32 != 0) {
        return Err(Error::unsupported("a tail call cannot align its stack arguments better than the stack is"));
    }

    let return_address = Address::new(Base::Incoming).plus(-(C::STACK.pushed_by_call as i32));
    let [load, store] = C::load_and_store(Type::PTR);
    let moved = (shift != 0 && C::STACK.pushed_by_call > 0).then(|| C::pointer(s));
    if let Some(moved) = moved {
        s.push(load, &[moved.into()], &[Operand::Address(return_address)]);
    }
    if call.places.stack > 0 {
        C::copy(s, Address::new(Base::Incoming).plus(shift), Address::new(Base::Outgoing), call.places.stack);
    }
    if let Some(moved) = moved {
        s.push(store, &[], &[Operand::Address(return_address.plus(shift)), moved.into()]);
    }
    let frame = &mut s.function_mut().frame;
    frame.tail_room = frame.tail_room.max(shift.min(0).unsigned_abs());
    Ok(shift)
}

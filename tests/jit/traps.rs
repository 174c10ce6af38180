//! Trap codes, faults, positions and the limit of the stack.

use crate::threads::{alone, is_alone};
use crate::*;
use gisel::debug::{DW_LANG_C, EntryId, Position};
use gisel::interpret::{Datum, Interpreter};
use gisel::{Align, AtomicOp, Data, DataType, IntPredicate, Ordering, TrapCode, emit};
use gisel_x86_64::{Linker, Trap, for_each_frame};
use std::os::unix::process::ExitStatusExt;

fn describe(module: &mut Module, b: &mut Builder) -> EntryId {
    let file = module.debug.add_file(b"main.toy", b"/home/me");
    let unit = module.debug.add_unit(file, b"toy", DW_LANG_C);
    b.describe(unit, module.debug.add_subprogram(b"f", file, 1));
    file
}

fn jit_of(module: &Module, optimize: bool) -> Jit {
    let jit = Linker::new().jit();
    jit.add(&compiler(optimize).dwarf(false).compile(module).unwrap()).unwrap();
    jit
}

fn run(jit: &Jit, x: i64) -> Result<i64, Trap> {
    let f = function(jit, "f");
    // SAFETY: the closure owns nothing.
    unsafe { jit.catch_traps(|| f(x)) }
}

fn line(trap: &Trap) -> u32 {
    trap.site.position().unwrap().line
}

/// The checks have the same code and the same shape, so that merging any two would lose a line.
#[test]
fn each_trap_has_its_own_code_and_position() {
    const CHECKS: i64 = 60;
    let body = |module: &mut Module, b: &mut Builder, x| {
        let file = describe(module, b);
        for number in 0..CHECKS {
            b.set_position(Position::new(file, 100 + number as u32, 7));
            let (is_it, code) = (b.icmp(IntPredicate::Eq, x, number), TrapCode(number as u16 / 8));
            if number % 2 == 0 {
                b.trap_if(is_it, code);
                continue;
            }
            let [failed, passed] = [(); 2].map(|()| b.new_block());
            b.brcond(is_it, failed, passed);
            b.switch_to(failed);
            b.trap_with(code);
            b.switch_to(passed);
        }
        x
    };
    let module = module("f", body).unwrap();
    let interpreted = Interpreter::new(&module).call("f", &[Datum::new(Type::I64, 18u8)]).unwrap_err();
    assert_eq!(interpreted.message(), "the program trapped with code 2");
    for jit in LEVELS.map(|optimize| jit_of(&module, optimize)) {
        for number in 0..CHECKS {
            let trap = run(&jit, number).unwrap_err();
            assert_eq!(trap.to_string(), format!("trap {} in f at main.toy:{}:7", number / 8, 100 + number));
            assert_eq!((trap.site.position().unwrap().directory, trap.address), (&b"/home/me"[..], None));
        }
        assert_eq!(run(&jit, CHECKS).unwrap(), CHECKS);
    }
}

#[test]
fn an_access_that_may_fault_has_its_code_at_any_type_even_if_nothing_uses_it() {
    let lanes = [Type::I8.vector(3), Type::F32.vector(4), Type::I64.vector(16)];
    let types = [Type::I1, Type::I8, Type::int(24), Type::I64, Type::I128, Type::F16, Type::F64, Type::F80];
    for (ty, optimize) in types.into_iter().chain(lanes).flat_map(|ty| LEVELS.map(|optimize| (ty, optimize))) {
        for is_store in [false, true] {
            let body = |module: &mut Module, b: &mut Builder, x| {
                let file = describe(module, b);
                let address = b.inttoptr(Type::PTR, x);
                b.set_position(Position::new(file, 5, 1));
                if is_store {
                    emit!(b, store_or_trap(int(ty, 0), address, Align::ONE, TrapCode(3)));
                } else {
                    b.load_or_trap(ty, address, Align::ONE, TrapCode(3));
                }
                b.set_position(Position::new(file, 6, 1));
                x
            };
            let jit = jit_of(&module("f", body).unwrap(), optimize);
            // A value that stayed on the x87's stack would overflow that after eight of these.
            for _ in 0..10 {
                let trap = run(&jit, 256).unwrap_err();
                assert_eq!((trap.code, line(&trap)), (TrapCode(3), 5), "{ty}");
                assert!((256..256 + ty.bytes() as usize).contains(&trap.address.unwrap()));
            }
            let mut memory = [1u8; 128];
            assert!(run(&jit, memory.as_mut_ptr().expose_provenance() as i64).is_ok());
            assert_eq!(memory[..ty.bytes() as usize].iter().all(|&byte| byte == 0), is_store, "{ty}");
        }
    }
}

#[test]
fn an_access_that_becomes_a_loop_and_a_division_may_fault_too() {
    let body = |_: &mut Module, b: &mut Builder, x| {
        let quotient = b.may_fault(TrapCode(1), |b| {
            let quotient = emit!(b, udiv(int(Type::I64, 4096), x));
            emit!(b, store(quotient, stack_slot(Type::I64), Align::ONE));
            quotient
        });
        let address = b.inttoptr(Type::PTR, quotient);
        b.may_fault(TrapCode(2), |b| b.atomicrmw(AtomicOp::Umax, address, x, Ordering::SeqCst))
    };
    let module = module("f", body).unwrap();
    for jit in LEVELS.map(|optimize| jit_of(&module, optimize)) {
        assert_eq!([0, 2].map(|x| run(&jit, x).unwrap_err().code), [TrapCode(1), TrapCode(2)]);
    }
}

/// Recurses `x` deep with a frame of `size` bytes, which it fills. `limit` adds the check.
fn recursion(size: u64, is_dynamic: bool, limit: impl FnOnce(&mut Module, &mut Builder)) -> Module {
    let mut module = Module::new();
    let signature = Signature::new(&[Type::I64, Type::PTR], &[Type::I64]);
    let own = module.declare_function("f", &signature).unwrap();
    let mut function = Function::with_signature(&signature);
    let b = &mut Builder::new(&mut function);
    let (depth, context, bytes) = (b.parameter(0), b.parameter(1), b.int(Type::I64, size as i64));
    let array = DataType::array(Type::I8.into(), size);
    let buffer = if is_dynamic { b.dyn_stackalloc(bytes, Align::ONE) } else { b.stack_slot(array) };
    emit!(b, memset_inline(buffer, int(Type::I8, 1), bytes));
    let [deeper, done] = [(); 2].map(|()| b.new_block());
    emit!(b, brcond(icmp(IntPredicate::Eq, depth, 0), done, deeper));
    b.switch_to(deeper);
    let results = emit!(b, call_as(&signature, address_of(own), &[sub(depth, 1), context]));
    emit!(b, ret(&[add(results[0], 1)]));
    b.switch_to(done);
    b.ret(&[depth]);
    limit(&mut module, b);
    module.define("f", function).unwrap();
    module
}

#[test]
fn no_frame_reaches_below_the_limit() {
    const ROOM: usize = 200_000;
    const FENCE: usize = 400_000;
    let in_context: fn(&mut Module, &mut Builder) = |_, b| emit!(b, limit_stack(parameter(1), 8));
    let imported: fn(&mut Module, &mut Builder) =
        |module, b| emit!(b, limit_stack(address_of(module.declare("limits")), 8));
    let cases = [(16, false), (5000, false), (300_000, false), (5000, true), (300_000, true)];
    for ((size, is_dynamic), optimize) in cases.into_iter().flat_map(|case| LEVELS.map(|optimize| (case, optimize))) {
        for limit in [in_context, imported] {
            let mut limits = [0usize; 2];
            let jit = Linker::new().define("limits", (&raw const limits).cast()).jit();
            add(&jit, &recursion(size, is_dynamic, limit), optimize).unwrap();
            // SAFETY: that is its signature.
            let f: extern "C" fn(i64, *const [usize; 2]) -> i64 = unsafe { jit.function("f") }.unwrap();
            let lowest = (&raw const limits).expose_provenance() - ROOM;
            let fence = std::ptr::with_exposed_provenance_mut::<u8>(lowest - FENCE);
            // SAFETY: the fence is unused stack, the closures own nothing, and only the JIT's code reads the limit.
            unsafe {
                let call = |depth, limits| jit.catch_traps(|| f(depth, limits)).map_err(|trap| trap.code);
                (&raw mut limits[1]).write_volatile(lowest);
                fence.write_bytes(7, FENCE);
                assert_eq!(call(i64::MAX, &raw const limits), Err(TrapCode::STACK_OVERFLOW));
                // The kernel puts the frame of the signal on the other stack that Rust's threads have.
                assert!((0..FENCE).all(|at| fence.add(at).read_volatile() == 7), "{size}");
                assert_eq!(call(3, &raw const limits).is_ok(), size < 10_000);
                (&raw mut limits[1]).write_volatile(usize::MAX);
                assert_eq!(call(0, &raw const limits), Err(TrapCode::STACK_OVERFLOW));
            }
        }
    }
}

#[test]
fn a_limit_may_be_a_variable_of_the_module_and_nothing_that_is_computed() {
    let own = |module: &mut Module, b: &mut Builder, x| {
        let limit = module.define_data("limit", Data::new(Type::I64, vec![0xff; 8])).unwrap();
        module[limit].dso_local = true;
        emit!(b, limit_stack(address_of(limit), 0));
        x
    };
    let trap = run(&jit_of(&module("f", own).unwrap(), true), 0).unwrap_err();
    assert_eq!((trap.code, trap.site.function()), (TrapCode::STACK_OVERFLOW, &b"f"[..]));
    let constant = module("f", |_, b, x| {
        emit!(b, limit_stack(int(Type::PTR, 64), 0));
        x
    });
    let error = compiler(false).compile(&constant.unwrap()).err().unwrap();
    assert!(error.message().contains("of a variable, or of a parameter in a register"), "{error}");
}

#[test]
fn catchers_nest_and_a_callback_sees_the_lines_of_its_callers() {
    extern "C" fn host(jit: &Jit) -> i64 {
        let mut lines = Vec::new();
        for_each_frame(|frame| lines.push(frame.site().position().unwrap().line));
        i64::from(1000 * lines[0] + line(&run(jit, 0).unwrap_err()))
    }
    let body = |module: &mut Module, b: &mut Builder, x| {
        let file = describe(module, b);
        b.set_position(Position::new(file, 2, 1));
        emit!(b, trap_if(icmp(IntPredicate::Eq, x, 0), TrapCode(0)));
        b.set_position(Position::new(file, 3, 1));
        let lines = call_of(module, b, "host", x);
        b.set_position(Position::new(file, 4, 1));
        emit!(b, trap_if(icmp(IntPredicate::Eq, lines, 3002), TrapCode(1)));
        lines
    };
    let module = module("f", body).unwrap();
    for optimize in LEVELS {
        let jit = Linker::new().define("host", host as *const ()).jit();
        add(&jit, &module, optimize).unwrap();
        let trap = run(&jit, (&raw const jit).expose_provenance() as i64).unwrap_err();
        drop(jit);
        assert_eq!((trap.code, line(&trap)), (TrapCode(1), 4));
    }
}

#[test]
fn a_fault_with_no_code_still_ends_the_process() {
    if !is_alone() {
        let status = alone("traps::a_fault_with_no_code_still_ends_the_process").output().unwrap().status;
        return assert_eq!(status.signal(), Some(libc::SIGSEGV));
    }
    let body = |_: &mut Module, b: &mut Builder, x| {
        let harmless = b.stack_slot(Type::I64);
        b.store_or_trap(x, harmless, Align::ONE, TrapCode(1));
        emit!(b, load(Type::I64, inttoptr(Type::PTR, x), Align::ONE))
    };
    // SAFETY: this only spares the disk a core file.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
    run(&jit_of(&module("f", body).unwrap(), true), 8).ok();
}

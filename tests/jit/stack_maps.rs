//! Random programs under a collector that moves every object at every safepoint, and the checker on their stack maps.

use crate::*;
use gisel::{Align, Attributes, DataType, IntPredicate, Passing, PassingFlags, Stage, Variable, emit, text};
use gisel_check::allocation::{check, check_function};
use gisel_x86_64::{Linker, for_each_root};
use std::cell::RefCell;
use std::collections::HashMap;

/// An object has four numbers. A reference is its address, that with a tag in its low bit, or its offset in the heap.
type Object = [u64; 4];
const OBJECTS: usize = 1 << 18;
const DEAD: Object = [0xdead; 4];

struct Heap {
    objects: Vec<Object>,
    moves: bool,
}

thread_local! {
    static HEAP: RefCell<Heap> = RefCell::new(Heap { objects: Vec::with_capacity(OBJECTS), moves: false });
}

impl Heap {
    fn push(&mut self, object: Object) -> u64 {
        assert!(self.objects.len() < OBJECTS);
        self.objects.push(object);
        ((self.objects.len() - 1) * size_of::<Object>()) as u64
    }

    fn collect(&mut self) {
        let (start, first_new) = (self.objects.as_ptr().addr() as u64, self.objects.len());
        let mut moved = HashMap::new();
        let visit = |reference: &mut u64| {
            let base = if *reference < start { 0 } else { start } + (*reference & 1);
            let index = (*reference - base) as usize / size_of::<Object>();
            assert!(self.objects[index] != DEAD && (*reference - base).is_multiple_of(32), "a root is stale");
            *reference = base + *moved.entry(index).or_insert_with(|| self.push(self.objects[index]));
        };
        // SAFETY: the objects are where the references now say.
        unsafe { for_each_root(visit) };
        let recent = first_new.saturating_sub(200);
        self.objects[recent..first_new].fill(DEAD);
    }
}

/// Collects, and then makes an object from `seed`.
extern "C" fn allocate(seed: u64) -> *mut Object {
    HEAP.with_borrow_mut(|heap| {
        if heap.moves {
            heap.collect();
        }
        let offset = heap.push([1, 2, 3, 4].map(|field| seed.wrapping_mul(field) | 1 << 40));
        heap.objects.as_mut_ptr().wrapping_byte_add(offset as usize)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Pointer,
    Tagged,
    Compressed,
}

struct Generator<'a, 'f> {
    b: &'a mut Builder<'f>,
    random: fastrand::Rng,
    allocate: gisel::SymbolId,
    helper: Option<(gisel::SymbolId, Signature)>,
    heap: Value,
    references: Vec<(Variable, Form)>,
    sum: Variable,
}

impl Generator<'_, '_> {
    fn new_object(&mut self) -> Value {
        let b = &mut *self.b;
        let object = emit!(b, call(address_of(self.allocate), &[get_variable(self.sum)], &[Type::PTR]))[0];
        b.mark_reference(object);
        object
    }

    fn encode(&mut self, object: Value, form: Form) -> Value {
        let b = &mut *self.b;
        match form {
            Form::Pointer => object,
            Form::Tagged => emit!(b, or(ptrtoint(Type::I64, object), 1)),
            Form::Compressed => {
                emit!(b, trunc(Type::I32, sub(ptrtoint(Type::I64, object), ptrtoint(Type::I64, self.heap))))
            }
        }
    }

    fn object(&mut self) -> Value {
        let (variable, form) = self.references[self.random.usize(..self.references.len())];
        let b = &mut *self.b;
        let reference = b.get_variable(variable);
        match form {
            Form::Pointer => reference,
            Form::Tagged => emit!(b, inttoptr(Type::PTR, sub(reference, 1))),
            Form::Compressed => emit!(b, ptr_add(self.heap, zext(Type::I64, reference))),
        }
    }

    fn field(&mut self) -> Value {
        let (object, b) = (self.object(), &mut *self.b);
        match self.random.bool() {
            true => emit!(b, ptr_add(object, int(Type::I64, 8 * self.random.i64(0..4)))),
            false => emit!(b, ptr_add(object, and(get_variable(self.sum), 24))),
        }
    }

    fn accumulate(&mut self, number: Value) {
        let b = &mut *self.b;
        emit!(b, set_variable(self.sum, add(mul(get_variable(self.sum), 31), lshr(number, 3))));
    }

    fn assign(&mut self, object: Value) {
        let (variable, form) = self.references[self.random.usize(..self.references.len())];
        let reference = self.encode(object, form);
        self.b.set_variable(variable, reference);
    }

    fn is_odd(&mut self) -> Value {
        let b = &mut *self.b;
        emit!(b, trunc(Type::I1, lshr(get_variable(self.sum), 9)))
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.usize(1..5) {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: u32) {
        match self.random.u8(..if depth == 0 { 5 } else { 9 }) {
            0 | 1 => {
                let object = self.new_object();
                self.assign(object);
            }
            2 => {
                let (condition, one, other) = (self.is_odd(), self.object(), self.object());
                let chosen = self.b.select(condition, one, other);
                self.new_object();
                self.assign(chosen);
            }
            3 if let Some((helper, signature)) = self.helper.clone() => {
                let (object, b) = (self.object(), &mut *self.b);
                let result = emit!(b, call_as(&signature, address_of(helper), &[self.heap, object]))[0];
                self.accumulate(result);
            }
            3 | 4 => {
                let field = self.field();
                let number = self.b.load(Type::I64, field, Align::ONE);
                self.accumulate(number);
            }
            // The address of a field outlives other statements.
            5 | 6 => {
                let field = self.field();
                self.statements(depth - 1);
                let b = &mut *self.b;
                let old = b.load(Type::I64, field, Align::ONE);
                emit!(b, store(or(get_variable(self.sum), 1i64 << 40), field, Align::ONE));
                self.accumulate(old);
            }
            7 => {
                let [yes, no, join] = [(); 3].map(|()| self.b.new_block());
                let condition = self.is_odd();
                self.b.brcond(condition, yes, no);
                for arm in [yes, no] {
                    self.b.switch_to(arm);
                    self.statements(depth - 1);
                    self.b.br(join);
                }
                self.b.switch_to(join);
            }
            _ => {
                let [top, after] = [(); 2].map(|()| self.b.new_block());
                let counter = self.b.declare_variable(Type::I32);
                self.b.set_variable(counter, 0);
                self.b.br(top);
                self.b.switch_to(top);
                self.statements(depth - 1);
                let b = &mut *self.b;
                emit!(b, set_variable(counter, add(get_variable(counter), 1)));
                emit!(b, brcond(icmp(IntPredicate::Ult, get_variable(counter), 2), top, after));
                b.switch_to(after);
            }
        }
    }
}

/// `f` calls `helper`, and both take the heap and an object. Their frames and the helper's convention vary.
fn random_module(seed: u64) -> Module {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut module = Module::new();
    let allocate = module.declare("allocate");
    let mut helper = None;
    let convention = [Attributes::empty(), Attributes::TAILCC, Attributes::WIN64][random.usize(..3)];
    for (name, convention, depth) in [("helper", convention, 1), ("f", Attributes::empty(), 3)] {
        let signature = Signature::new(&[Type::PTR, Type::PTR], &[Type::I64]).with(convention);
        let mut function = Function::with_signature(&signature);
        function.attributes.set(Attributes::FRAME_POINTER, random.u8(..4) == 0);
        let b = &mut Builder::new(&mut function);
        let (heap, object, sum) = (b.parameter(0), b.parameter(1), b.declare_variable(Type::I64));
        b.mark_reference(object);
        match random.u8(..4) {
            0 => emit!(b, store(heap, dyn_stackalloc(int(Type::I64, 40), Align::ONE), Align::ONE)),
            1 => emit!(b, store(heap, stack_slot(DataType::from(Type::I64.vector(8))), Align::ONE)),
            _ => {}
        }
        let forms = [(Form::Pointer, Type::PTR), (Form::Tagged, Type::I64), (Form::Compressed, Type::I32)];
        let mut declare = |(form, ty)| (b.declare_reference(ty), form);
        let references = (0..random.usize(1..20)).map(|_| declare(forms[random.usize(..3)])).collect();
        let mut generator = Generator { b, random: random.fork(), allocate, helper, heap, references, sum };
        for (variable, form) in generator.references.clone() {
            let reference = generator.encode(object, form);
            generator.b.set_variable(variable, reference);
        }
        generator.statements(depth);
        for _ in 0..4 {
            let field = generator.field();
            let number = generator.b.load(Type::I64, field, Align::ONE);
            generator.accumulate(number);
        }
        emit!(b, ret(&[get_variable(sum)]));
        helper = Some((module.define(name, function).unwrap(), signature));
    }
    module
}

fn run(module: &Module, optimize: bool, moves: bool) -> (u64, usize) {
    let jit = Linker::new().define("allocate", allocate as *const ()).jit();
    add(&jit, module, optimize).unwrap();
    let heap = HEAP.with_borrow_mut(|heap| {
        // The first object only keeps an offset of 0 from being a reference.
        heap.objects.truncate(0);
        heap.push(DEAD);
        heap.moves = moves;
        heap.objects.as_mut_ptr()
    });
    // SAFETY: that is its signature.
    let f: extern "C" fn(*mut Object, *mut Object) -> u64 = unsafe { jit.function("f") }.unwrap();
    (f(heap, allocate(77)), HEAP.with_borrow(|heap| heap.objects.len()))
}

#[test]
fn random_programs_survive_a_collection_at_every_safepoint() {
    let mut moved = 0;
    for seed in programs(300) {
        let module = random_module(seed);
        let (expected, allocated) = run(&module, false, false);
        for optimize in LEVELS {
            let (result, objects) = run(&module, optimize, true);
            assert_eq!(result, expected, "seed {seed}");
            moved += objects - allocated;
            check(compiler(optimize), &module).unwrap().assert_ok();
        }
        let stage = Stage::ALL[seed as usize % Stage::ALL.len()];
        let printed = text::print(&compiler(true).run_until(&module, stage).unwrap(), TARGET.vocabulary());
        let parsed = text::parse(printed.as_bytes(), TARGET.vocabulary()).unwrap();
        assert_eq!(run(&parsed, true, true).0, expected, "seed {seed} after {stage}");
    }
    assert!(moved > 10_000, "only {moved} objects have moved");
}

/// Both the reference that outlives an invoke and the one that it gives are needed on an edge that has phis.
const INVOKES: &str = "gmir 2
import @__gxx_personality_v0
import @allocate
import @__cxa_begin_catch
import @__cxa_end_catch
function @f -> (i64) {
bb.0:
  %heap:ptr, %old:ptr = G_ENTRY
  G_MARK_REFERENCE %old
  %throw_if:ptr = G_GLOBAL_VALUE @throw_if, 0
  %new:ptr = G_CALL %throw_if, %heap
  G_INVOKE bb.1, bb.2
bb.1:
  %same:ptr = G_PHI %new, bb.0
  G_MARK_REFERENCE %new
  G_BR bb.3
bb.2:
  %kept:ptr = G_PHI %old, bb.0
  %exception:ptr, %selector:i32 = G_LANDINGPAD @__gxx_personality_v0
  G_CATCH_ALL
  %begin:ptr = G_GLOBAL_VALUE @__cxa_begin_catch, 0
  %end:ptr = G_GLOBAL_VALUE @__cxa_end_catch, 0
  G_CALL %begin, %exception
  G_CALL %end
  G_BR bb.3
bb.3:
  %object:ptr = G_PHI %same, bb.1, %kept, bb.2
  %allocate:ptr = G_GLOBAL_VALUE @allocate, 0
  %one:i64 = G_CONSTANT 1
  %other:ptr = G_CALL %allocate, %one
  %number:i64 = G_LOAD %object, 8
  G_RETURN %number
}
function @throw_if -> (ptr) {
bb.0:
  %heap:ptr = G_ENTRY
  %allocate:ptr = G_GLOBAL_VALUE @allocate, 0
  %five:i64 = G_CONSTANT 5
  %new:ptr = G_CALL %allocate, %five
  %throws:i1 = G_CONSTANT THROWS
  G_BRCOND %throws, bb.1, bb.2
bb.1:
  %null:ptr = G_CONSTANT 0
  %make:ptr = G_EXTERNAL_SYMBOL &__cxa_allocate_exception
  %throw:ptr = G_EXTERNAL_SYMBOL &__cxa_throw
  %int:ptr = G_EXTERNAL_SYMBOL &_ZTIi
  %exception:ptr = G_CALL %make, %five
  G_CALL %throw, %exception, %int, %null
  G_UNREACHABLE
bb.2:
  G_RETURN %new
}";

#[test]
fn references_follow_their_objects_to_both_ends_of_an_invoke() {
    for (throws, expected) in [("0", 5), ("1", 77)] {
        let source = INVOKES.replace("THROWS", throws);
        let module = text::parse(source.as_bytes(), TARGET.vocabulary()).unwrap();
        for optimize in LEVELS {
            assert_eq!(run(&module, optimize, true).0, expected | 1 << 40);
            check(compiler(optimize), &module).unwrap().assert_ok();
        }
    }
}

#[test]
fn a_pointer_into_an_object_that_cannot_be_computed_again_is_refused() {
    let walk = |calls: bool| {
        let body = |module: &mut Module, b: &mut Builder, x| {
            let object = b.inttoptr(Type::PTR, x);
            b.mark_reference(object);
            let last = b.repeat(&[object], |b, cursor| {
                let next = emit!(b, ptr_add(cursor[0], int(Type::I64, 8)));
                let key = if calls { call_of(module, b, "allocate", x) } else { x };
                (emit!(b, icmp(IntPredicate::Ne, load(Type::I64, next, Align::ONE), key)), vec![next])
            });
            b.load(Type::I64, last[0], Align::ONE)
        };
        compiler(false).compile(&module("f", body).unwrap()).map(drop)
    };
    walk(false).unwrap();
    assert!(walk(true).unwrap_err().message().contains("a phi of pointers into objects outlives this call"));
}

/// A function whose own slots are roots, with a mistake that the checker must see in its allocation.
fn planted(mistake: &str) -> Module {
    let body = |module: &mut Module, b: &mut Builder, x| {
        let callee = b.address_of(module.declare("allocate"));
        let [slot, other] = [(); 2].map(|()| b.stack_slot(Type::I64));
        b.store(x, slot, Align::ONE);
        if mistake != "unwritten" {
            b.store(x, other, Align::ONE);
        }
        let root = |slot| (slot, Passing::new(PassingFlags::ROOT));
        b.call_with(callee, [root(slot), root(other)], []);
        b.call_with(callee, [root(if mistake == "unlisted" { other } else { slot })], []);
        if mistake == "stale" { x } else { b.load(Type::I64, slot, Align::ONE) }
    };
    module("f", body).unwrap()
}

#[test]
fn the_checker_sees_each_way_to_lose_a_reference() {
    for optimize in LEVELS {
        let fault =
            |mistake| check(compiler(optimize), &planted(mistake)).unwrap().faults().last().map(|own| own.to_string());
        assert_eq!(fault("none"), None);
        assert!(fault("stale").unwrap().contains("does not hold it on every path"));
        assert!(fault("unwritten").unwrap().contains("the root slot.1 is read"));
        assert!(fault("unlisted").unwrap().contains("the root slot.0 is read"));

        let module = planted("none");
        let [selected, allocated] =
            [Stage::Select, Stage::Allocate].map(|stage| compiler(optimize).run_until(&module, stage).unwrap());
        let dropped = text::print(&allocated, TARGET.vocabulary()).replace(", [slot.1]\n", "\n");
        let dropped = text::parse(dropped.as_bytes(), TARGET.vocabulary()).unwrap();
        let f = module.find("f").unwrap();
        assert!(check_function(&*TARGET, &selected, f, dropped.function(f).unwrap()).is_err());
    }
}

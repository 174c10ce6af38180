//! Instances of a pattern, built from the declarations of its opcodes.
//!
//! The entry block makes the operands and the next block has the pattern, so that nothing stands between a load and
//! the instruction that folds it. Whether a rule fires on an instance is for the caller to find out.

mod choices;
mod memory;
mod numbers;
mod plan;
mod types;

pub use memory::{Symbols, symbols};
pub use numbers::fitting;
pub use plan::{Carriers, Plan};
pub use types::Universe;

use crate::instance::{Cell, Instance, Precision, Role, marked};
use fastrand::Rng;
use gisel::dsl::{Field, FieldKind, Properties};
use gisel::generic::*;
use gisel::inspect::{Pattern, Shape};
use gisel::*;

/// What these do depends on the program around them, so their rules are selected and verified but not run.
const NEED_PROGRAMS: [Opcode; 14] = [
    G_TRAP_WITH,
    G_FAULT_START,
    G_FAULT_END,
    G_BRINDIRECT,
    G_UNREACHABLE,
    G_TRAP,
    G_UBSANTRAP,
    G_DEBUGTRAP,
    G_INVOKE,
    G_EXTERNAL_SYMBOL,
    G_LOAD_RELATIVE,
    G_DYN_STACKALLOC,
    G_STACKSAVE,
    G_STACKRESTORE,
];

/// Guards most often ask whether an operand comes from one of these.
const PRODUCERS: [Opcode; 9] = [G_AND, G_AND, G_ZEXT, G_LSHR, G_LOAD, G_ICMP, G_FCMP, G_FABS, G_UITOFP];

/// A plan takes every mask of up to this many lanes.
const SHORT_MASK: u32 = 4;

/// What may stand where a pattern takes any value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variety {
    Unknowns,
    /// Also constants and repeated values. Instructions get flags.
    Constants,
    /// Also the results of other instructions, except of float arithmetic, whose NaNs differ between machines.
    Instructions,
    Anything,
}

pub struct Request<'a> {
    pub universe: &'a Universe,
    pub symbols: &'a Symbols,
    pub pattern: &'a Pattern,
    /// The type parameters of the root, if they are not to be chosen.
    pub types: Option<[Type; 2]>,
    pub variety: Variety,
    /// Without a buffer the operands are unspecified and the results unused, which any target can compile.
    pub has_buffer: bool,
}

pub struct Generator<'a> {
    b: Builder<'a>,
    request: &'a Request<'a>,
    random: &'a mut Rng,
    plan: Option<&'a mut Plan>,
    instance: Instance,
    body: Block,
    leaves: Vec<Value>,
    /// The values that the pattern's block defines.
    inner: Vec<Value>,
    /// Blocks that a branch leads to.
    exits: Vec<Block>,
    memory: memory::State,
    has_root: bool,
    /// Some guards want several operands to be the same values.
    likes_repeats: bool,
}

static ANY: std::sync::LazyLock<Pattern> = std::sync::LazyLock::new(|| Pattern::new(Shape::Any));

/// One attempt, which fails if the choices do not fit together.
pub fn instance(request: &Request, random: &mut Rng) -> Option<Instance> {
    from_pattern(request, random, None)
}

/// The instance that `plan` describes, if its choices fit together.
pub fn general(request: &Request, plan: &mut Plan) -> Option<Instance> {
    plan.rewind();
    from_pattern(request, &mut Rng::with_seed(0), Some(plan))
}

fn from_pattern(request: &Request, random: &mut Rng, plan: Option<&mut Plan>) -> Option<Instance> {
    let Shape::Instruction(name, operands) = &request.pattern.shape else { return None };
    let opcode = request.universe.opcode(name)?;
    build(request, random, plan, |this| {
        if opcode == G_RETURN
            && matches!(&operands[..], [Pattern { shape: Shape::List(values), .. }] if !values.is_empty())
        {
            let x = this.unknown(Type::I32, "x");
            this.instance.needs_program = true;
            this.b.function_mut().returns = vec![Type::I32];
            this.b.ret(&[x]);
        }
        if opcode == G_STACK_LIMIT {
            let base = this.b.function().parameters().next()?;
            this.instance.needs_program = true;
            this.b.limit_stack(base, 8);
            return this.b.function().insts(Function::ENTRY).nth(1);
        }
        if [G_ENTRY, G_RETURN, G_PHI].contains(&opcode) {
            return this.b.function().first(Function::ENTRY);
        }
        let root = this.instruction(opcode, operands, &request.pattern.types, request.types, request.variety)?;
        let result = this.b.function().results(root).first().copied();
        this.instance.variables.extend(request.pattern.name.zip(result));
        this.observe(root, "the result");
        Some(root)
    })
}

/// One value of type `ty`, tested with each of `masks`.
pub fn class_tests(request: &Request, ty: Type, masks: &[FpClass]) -> Option<Instance> {
    build(request, &mut Rng::with_seed(0), None, |this| {
        let x = this.unknown(ty, "x");
        let test = |&mask: &FpClass| {
            let test = this.b.is_fpclass(x, mask);
            let inst = this.b.function().definition(test)?;
            this.observe(inst, &format!("the test of mask {}", mask.bits()));
            Some(inst)
        };
        masks.iter().filter_map(test).reduce(|first, _| first)
    })
}

/// A phi of type `ty`, which a branch decides.
pub fn phi(request: &Request, ty: Type, random: &mut Rng) -> Option<Instance> {
    build(request, random, None, |this| {
        let condition = this.unknown(Type::I1, "condition");
        let [yes, no] = ["yes", "no"].map(|name| this.leaf(ty, name, request.variety));
        let b = &mut this.b;
        let [other, join] = [b.new_block(), b.new_block()];
        b.brcond(condition, join, other);
        b.switch_to(other);
        b.br(join);
        b.switch_to(join);
        let result = b.phi(ty, &[(yes?, this.body), (no?, other)]);
        let root = b.function().definition(result)?;
        this.body = join;
        this.observe(root, "the result");
        Some(root)
    })
}

fn build(
    request: &Request,
    random: &mut Rng,
    plan: Option<&mut Plan>,
    fill: impl FnOnce(&mut Generator) -> Option<Inst>,
) -> Option<Instance> {
    let mut function = Function::new(if request.has_buffer { &[Type::PTR] } else { &[] }, &[]);
    let mut b = Builder::new(&mut function);
    let body = b.new_block();
    b.br(body);
    b.switch_to(body);
    b.set_location(marked());
    let (instance, leaves, inner, exits, memory) = Default::default();
    let likes_repeats = plan.is_none() && random.u8(..6) == 0;
    let mut this = Generator {
        b,
        request,
        random,
        plan,
        instance,
        body,
        leaves,
        inner,
        exits,
        memory,
        has_root: false,
        likes_repeats,
    };
    memory::note_places(&mut this);
    let root = fill(&mut this)?;
    this.finish();
    let instance = Instance { root: (this.body, root), size: this.instance.size.max(8), ..this.instance };
    verify_function(&request.symbols.module, &function).ok()?;
    Some(Instance { function, ..instance })
}

impl Generator<'_> {
    /// Builds in the entry block, as part of the harness.
    fn ahead<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let is_nested = self.b.current_block() == Function::ENTRY;
        self.b.reopen(Function::ENTRY);
        self.b.set_location(Location::UNKNOWN);
        let result = work(self);
        if !is_nested {
            self.b.switch_to(self.body);
            self.b.set_location(marked());
        }
        result
    }

    /// The address of a new cell.
    fn cell(&mut self, name: &str, role: Role, ty: Type, bytes: usize) -> Value {
        let offset = self.instance.size.next_multiple_of(if role == Role::Memory { 16 } else { 8 });
        self.instance.cells.push(Cell { name: name.into(), role, ty, offset, bytes });
        self.instance.size = offset + bytes;
        self.address_in_buffer(offset)
    }

    fn address_in_buffer(&mut self, offset: usize) -> Value {
        let buffer = self.b.parameter(0);
        self.b.offset(buffer, offset as i64)
    }

    /// A value of which nothing is known, not even the bits above it in its register.
    fn unknown(&mut self, ty: Type, name: &str) -> Value {
        let value = self.ahead(|this| {
            if !this.request.has_buffer {
                let undefined = this.b.undefined(ty);
                return this.b.freeze(undefined);
            }
            let whole = if ty.is_int() && !ty.is_vector() && ty.bits() < 64 { Type::I64 } else { ty };
            let address = this.cell(name, Role::Input, ty, whole.bytes() as usize);
            let b = &mut this.b;
            b.set_flags(Flags::VOLATILE);
            let loaded = b.load(whole, address, Align::ONE);
            b.set_flags(Flags::empty());
            if whole == ty { loaded } else { b.trunc(ty, loaded) }
        });
        self.leaves.push(value);
        value
    }

    /// A value where the pattern takes any.
    fn leaf(&mut self, ty: Type, name: &str, variety: Variety) -> Option<Value> {
        if self.memory.is_tame && ty.is_int() && !ty.is_vector() {
            let x = self.unknown(ty, name);
            return Some(self.ahead(|this| this.b.and(x, 3)));
        }
        let choice = match variety {
            Variety::Unknowns => u8::MAX,
            _ if self.likes_repeats => 3,
            _ => self.random.u8(..13),
        };
        let earlier: Vec<Value> = self.leaves.iter().copied().filter(|&own| self.b.ty(own) == ty).collect();
        self.instance.numbers.extend((choice < 9).then_some(i64::from(choice / 3) + i64::from(choice == 8)));
        match choice {
            0..3 => self.constant(ty),
            3..5 if !earlier.is_empty() && (earlier.len() > 1 || self.random.bool()) => self.random.choice(earlier),
            5..8 if variety >= Variety::Instructions => {
                let is_usable = |opcode: &&Opcode| {
                    let is_loose = opcode.is(Properties::OPAQUE | Properties::APPROXIMATE)
                        || [G_ANYEXT, G_LRINT, G_LROUND].contains(opcode);
                    opcode.is(Properties::LANEWISE) && !is_loose && opcode.declaration().results.fixed.len() == 1
                };
                let all = self.request.universe.opcodes.iter().filter(is_usable).copied().collect();
                let all = if self.random.bool() {
                    all
                } else if ty.bits() == 1 {
                    vec![G_ICMP, G_ICMP, G_FCMP]
                } else {
                    PRODUCERS.to_vec()
                };
                let is_exact =
                    |opcode: &Opcode| variety == Variety::Anything || !(ty.is_float() && opcode.is(Properties::STRICT));
                let opcode = self.random.choice(all).filter(is_exact)?;
                self.instance.numbers.push(opcode.name().bytes().map(i64::from).sum());
                self.instance.has_extras = true;
                let inst = self.instruction(opcode, &[], &[ty], None, Variety::Constants)?;
                Some(self.b.function().result(inst))
            }
            8 if ty.is_vector() => {
                let x = self.unknown(ty, name);
                let mask = vec![0; ty.lanes() as usize];
                Some(self.b.shuffle_vector(x, x, &mask))
            }
            _ => Some(self.unknown(ty, name)),
        }
    }

    fn value(&mut self, pattern: &Pattern, ty: Type, name: &str, variety: Variety) -> Option<Value> {
        match &pattern.shape {
            _ if !pattern.types.is_empty() && !pattern.types.contains(&ty) => None,
            Shape::Constant(ranges) => self.number(ty, ranges, pattern.is_splat),
            Shape::Instruction(opcode, operands) => {
                let inst = self.instruction(self.request.universe.opcode(opcode)?, operands, &[ty], None, variety)?;
                Some(self.b.function().result(inst))
            }
            _ if self.memory.wants_base && ty.is_pointer() => Some(self.base(ty)),
            _ => self.leaf(ty, pattern.name.unwrap_or(name), variety),
        }
    }

    fn instruction(
        &mut self,
        opcode: Opcode,
        patterns: &[Pattern],
        results: &[Type],
        types: Option<[Type; 2]>,
        variety: Variety,
    ) -> Option<Inst> {
        let declaration = opcode.declaration();
        let is_root = !std::mem::replace(&mut self.has_root, true);
        let sibling = self.sibling_shuffle(opcode, patterns, results);
        let types = types.or(sibling.map(|own| self.b.function().type_parameters(own)));
        let types @ [first, second] = types.or_else(|| self.choose_types(opcode, patterns, results))?;
        let flags = self.flags(opcode, types, is_root, variety);
        let is_rough = opcode.is(Properties::APPROXIMATE) || flags.intersects(Flags::AFN | Flags::REASSOC);
        // Another crate's opcode may do arithmetic with no strict form.
        let is_float =
            |field: &(&str, FieldKind)| matches!(field.1, FieldKind::Value(rule) if rule.apply(types).is_float());
        let gives_float = declaration.results.fixed.iter().any(is_float);
        let computes = opcode.is(Properties::STRICT)
            || opcode == G_ATOMICRMW
            || declaration.reduces.is_some_and(|step| step.is(Properties::STRICT))
            || gives_float && !generic::all().any(|own| own == opcode);
        let precision = if is_rough {
            Precision::Roughly
        } else if computes {
            Precision::AnyNan
        } else {
            Precision::Bits
        };
        if precision > self.instance.precision {
            self.instance.precision = precision;
        }
        self.instance.needs_program |=
            opcode.is(Properties::OPAQUE | Properties::VARIABLE) || NEED_PROGRAMS.contains(&opcode);
        if opcode == G_CALL || opcode == G_INVOKE {
            let callee = self.b.address_of(self.request.symbols.callee);
            let x = self.unknown(Type::I64, "argument");
            let call = self.b.call_with(callee, [(x, Passing::PLAIN)], [(Type::I64, Passing::PLAIN)]);
            if opcode == G_CALL {
                return Some(call);
            }
        }

        let (fixed, group) = (declaration.operands.fixed, declaration.operands.repeated);
        let ratio = first.bits().max(second.bits()) / first.bits().min(second.bits()).max(1);
        let count = match (
            patterns.get(fixed.len()).map(|own| &own.shape),
            group.first().or(declaration.results.repeated.first()),
        ) {
            (Some(Shape::List(items)), _) => items.len() as u32,
            (_, None | Some((_, FieldKind::Argument))) => 0,
            (_, Some((_, FieldKind::Immediate(_)))) if opcode.is(Properties::OPAQUE) => self.random.u32(..2),
            _ if opcode.is(Properties::TERMINATOR) => {
                self.sample("its list of blocks");
                self.random.u32(2..8)
            }
            (_, Some((_, FieldKind::Value(_)))) if first.is_vector() => first.lanes().div_ceil(second.lanes()),
            _ if first.is_vector() => first.lanes(),
            _ => ratio,
        };
        let listed = if let Some(Shape::List(items)) = patterns.get(fixed.len()).map(|own| &own.shape) {
            &items[..]
        } else {
            &[]
        };
        let mut mask = match sibling.map(|own| &self.b.function().operands(own)[fixed.len()..]) {
            Some(lanes) => lanes.iter().map(|&lane| (i64::read(lane) ^ 1).max(-1)).collect(),
            None => numbers::mask_over(count.max(1).into(), second, self.random),
        }
        .into_iter();
        let is_sparse = variety > Variety::Unknowns && self.random.u8(..4) == 0;
        let is_number = opcode.is(Properties::FLOATING) && first.total_bits() <= i64::BITS;
        let constants = self.instance.constants.len();
        let mut operands = Vec::new();
        for at in 0..fixed.len() + count as usize * group.len() {
            let &(name, kind) = declaration.operands.get(at)?;
            let pattern = at.checked_sub(fixed.len()).map_or(patterns.get(at), |own| listed.get(own)).unwrap_or(&ANY);
            let is_free = matches!(pattern.shape, Shape::Any);
            let operand = match kind {
                _ if let Some(twin) = self.twin(pattern) => twin,
                FieldKind::Value(_) if let Some(own) = sibling => self.b.function().operands(own)[at],
                FieldKind::Value(rule) if opcode == G_BUILD_VECTOR && at > 0 && is_sparse && is_free => {
                    self.b.undefined(rule.apply(types)).into()
                }
                FieldKind::Value(rule) => match self.access(opcode, name, pattern, rule.apply(types), first, variety) {
                    Some(special) => special?.into(),
                    None => self.value(pattern, rule.apply(types), name, variety)?.into(),
                },
                FieldKind::Immediate(_) if opcode == G_SHUFFLE_VECTOR => {
                    let is_counted = count <= SHORT_MASK || !listed.is_empty();
                    Operand::Immediate(self.mask_lane(pattern, second.lanes(), mask.next()?, is_counted)?)
                }
                FieldKind::Immediate(kind) => {
                    Operand::Immediate(self.immediate(name, kind, pattern, first.lanes().max(second.lanes()))?)
                }
                FieldKind::Constant if self.plan.is_some() && is_number => {
                    let value = self.number(first, &[i64::MIN..=i64::MAX], false)?;
                    self.b.function().operands(self.b.function().definition(value)?)[0]
                }
                FieldKind::Constant => {
                    self.sample("its constant");
                    let value =
                        if at > 0 && is_sparse { self.b.int(first, at as i64 / 2) } else { self.constant(first)? };
                    let bits = self.b.function().constant_bits(value)?;
                    let constant = Constant::operand(self.b.function_mut().intern(first, &bits));
                    Some(constant).filter(|own| !operands.contains(own))?
                }
                FieldKind::Block if self.likes_repeats && !self.exits.is_empty() => Operand::Block(self.exits[0]),
                FieldKind::Block => Operand::Block(*self.exits.push_mut(self.b.new_block())),
                FieldKind::Argument => Operand::Argument(self.unknown(Type::I64, name), Passing::PLAIN),
                FieldKind::External => {
                    Operand::External(self.b.function_mut().external(if name == "name" { "abort" } else { "" }))
                }
                _ => self.place(opcode, kind)?,
            };
            self.instance.variables.extend(pattern.name.map(|name| (name, operand)));
            operands.push(operand);
        }
        let fields =
            (0..).map_while(|at| declaration.results.get(at)).take(declaration.results.fixed.len().max(count as usize));
        let result = |field: &(&str, FieldKind)| {
            if let FieldKind::Value(rule) = field.1 { Some(rule.apply(types)) } else { None }
        };
        let values: Vec<Value> = fields.filter_map(result).map(|ty| self.b.function_mut().add_value(ty)).collect();
        self.b.set_flags(flags);
        let inst = self.b.push(opcode, &values.iter().map(|&own| own.into()).collect::<Vec<_>>(), &operands);
        self.b.set_flags(Flags::empty());
        if is_number && let Some(own) = self.instance.constants.get_mut(constants) {
            *own = values[0];
        }
        self.inner.extend(values);
        Some(inst)
    }

    /// Now and then, a shuffle that has just been built, for this one to take the neighbours of its lanes.
    fn sibling_shuffle(&mut self, opcode: Opcode, patterns: &[Pattern], results: &[Type]) -> Option<Inst> {
        let function = self.b.function();
        let earlier = function.definition(*self.inner.last().filter(|&&own| results == [function.ty(own)])?)?;
        let is_free = self.plan.is_none() && patterns.iter().all(|own| matches!(own.shape, Shape::Any));
        (opcode == G_SHUFFLE_VECTOR && function.opcode(earlier) == opcode && is_free && self.random.bool())
            .then_some(earlier)
    }

    /// The operand of an earlier variable that the plan joins with that of `pattern`.
    fn twin(&self, pattern: &Pattern) -> Option<Operand> {
        let name = pattern.name.filter(|_| matches!(pattern.shape, Shape::Any))?;
        let plan = self.plan.as_ref()?;
        self.instance.variables.iter().find(|own| plan.joins(own.0, name)).map(|own| own.1)
    }

    /// Writes the results of `root` to the buffer.
    fn observe(&mut self, root: Inst, name: &str) {
        let results: Vec<Value> = self.b.function().results(root).iter().map(|&own| Value::read(own)).collect();
        let opcode = self.b.function().opcode(root);
        for (at, mut value) in results.into_iter().enumerate() {
            // A store would fold a constant or the cast to a mask, and an address is not the same from one run to the
            // next.
            let is_stored_directly = opcode == G_IMPLICIT_DEF && self.request.has_buffer && self.random.bool();
            if opcode.is(Properties::FLOATING) && !is_stored_directly
                || self.memory.is_tame
                || self.b.ty(value).is_mask()
            {
                value = self.b.freeze(value);
            }
            if !self.request.has_buffer {
                continue;
            }
            self.b.set_location(if is_stored_directly { marked() } else { Location::UNKNOWN });
            if self.memory.is_tame && self.b.ty(value).is_pointer() && !opcode.is(Properties::READS) {
                value = self.b.load(Type::I64, value, Align::ONE);
            }
            let ty = self.b.ty(value);
            let name = if at == 0 { name.into() } else { format!("result {}", at + 1) };
            let address = self.cell(&name, Role::Output, ty, ty.bytes() as usize);
            self.b.set_flags(Flags::VOLATILE);
            self.b.store(value, address, Align::ONE);
            self.b.set_flags(Flags::empty());
            self.b.set_location(marked());
        }
    }

    /// Ends the pattern's block, and the blocks that it leads to, each of which writes its number.
    fn finish(&mut self) {
        let function = self.b.function_mut();
        let last = function.last(self.body).map(|last| function.opcode(last));
        function.attributes.set(Attributes::VARIADIC, last == Some(G_VASTART));
        self.b.set_location(Location::UNKNOWN);
        if !last.is_some_and(|last| last.is(Properties::TERMINATOR)) {
            self.write_back();
            self.b.ret(&[]);
        }
        let has_cell = self.request.has_buffer && !self.exits.is_empty();
        let address =
            has_cell.then(|| self.ahead(|this| this.cell("the block that is reached", Role::Output, Type::I64, 8)));
        self.b.set_location(Location::UNKNOWN);
        for (number, block) in (0..).zip(self.exits.clone()) {
            let b = &mut self.b;
            b.switch_to(block);
            if let Some(address) = address {
                emit!(b, store(int(Type::I64, number), address, Align::ONE));
            }
            b.ret(&[]);
        }
    }
}

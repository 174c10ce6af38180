//! Instances of opcodes, derived from their declarations, and the functions that hold them.

use gisel::dsl::{FieldKind, Fields, ImmediateKind, Properties};
use gisel::*;

/// The bytes between two operands, or two results, in the buffers of a test function.
pub const STRIDE: usize = 256;
/// What a pointer operand points to.
const MEMORY: Type = Type::int(512);

#[derive(Clone, Copy, Debug)]
pub enum Input {
    Value(Type),
    Immediate(i64),
    /// The address of a copy of a value, whose final contents are one more result.
    Memory,
    /// A value that is cut down to stay inside that copy.
    Size(Type),
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub opcode: Opcode,
    pub results: Vec<Type>,
    pub inputs: Vec<Input>,
    pub flags: Flags,
}

/// How the operands reach the instruction. Each form meets other rules of the selector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Arguments,
    Loads,
    Phis,
    /// The last operand is the constant from this sample.
    Constant(usize),
}

/// Every register type of x86-64, and others that each action of the legalizer has to deal with.
pub fn types() -> Vec<Type> {
    let integers = [1, 7, 8, 16, 24, 32, 35, 64, 65, 128, 200].map(Type::int);
    let lanes = [Type::I8, Type::I16, Type::I32, Type::I64, Type::PTR, Type::F16, Type::BF16, Type::F32, Type::F64];
    let registers = [128, 256].into_iter().flat_map(|bits| lanes.map(|lane| lane.vector(bits / lane.bits())));
    let odd = [(Type::I1, 8), (Type::int(7), 3), (Type::I32, 3), (Type::I128, 2), (Type::F64, 1), (Type::F32, 11)];
    let odd = odd.into_iter().chain(Type::FLOATS.map(|lane| (lane, 3))).map(|(lane, count)| lane.vector(count));
    integers.into_iter().chain([Type::PTR]).chain(Type::FLOATS).chain(registers).chain(odd).collect()
}

/// The instances of `opcode` on `types` that the verifier accepts.
pub fn instances(opcode: Opcode, types: &[Type]) -> Vec<Instance> {
    let declaration = opcode.declaration();
    let choices = |at: usize| match declaration.parameters.get(at) {
        Some(parameter) => types.iter().copied().filter(|&ty| parameter.class.contains(ty)).collect(),
        None => vec![Type::TOKEN],
    };
    let mut all = Vec::new();
    let mut random = fastrand::Rng::with_seed(1);
    for (first, second) in choices(0).into_iter().flat_map(|a| choices(1).into_iter().map(move |b| (a, b))) {
        let low = first.bits().min(second.bits()).max(1);
        let high = first.bits().max(second.bits());
        let mut counts = vec![first.lanes(), first.lanes().div_ceil(second.lanes()), high / low];
        counts.truncate(if declaration.operands.repeated.len() + declaration.results.repeated.len() > 0 {
            3
        } else {
            1
        });
        counts.sort_unstable();
        counts.dedup();
        for count in counts {
            let fields = |fields: &'static Fields| fields.fixed.iter().chain((0..count).flat_map(|_| fields.repeated));
            let ty = |kind| if let FieldKind::Value(rule) = kind { rule.apply([first, second]) } else { Type::TOKEN };
            let mut lists = vec![Vec::new()];
            for &(name, kind) in fields(&declaration.operands) {
                let numbers = |numbers: Vec<i64>| numbers.into_iter().map(Input::Immediate).collect();
                let inputs: Vec<Input> = match (name, kind) {
                    ("address" | "to" | "from", _) => vec![Input::Memory],
                    ("size", _) => vec![Input::Size(ty(kind))],
                    ("ordering", _) => numbers(vec![Ordering::Relaxed as i64, Ordering::SeqCst as i64]),
                    ("start", FieldKind::Immediate(_)) => numbers(vec![0, 1, (second.lanes() / 2).into()]),
                    (_, FieldKind::Value(_)) => vec![Input::Value(ty(kind))],
                    (_, FieldKind::Immediate(ImmediateKind::Names(names))) => {
                        numbers((0..names.len() as i64).collect())
                    }
                    (_, FieldKind::Immediate(ImmediateKind::Range(0, 1023))) => numbers(
                        [3, 1020, 516, 504].into_iter().chain((0..8).map(|_| random.i64(..1024) & 1023)).collect(),
                    ),
                    (_, FieldKind::Immediate(ImmediateKind::Range(..))) => {
                        numbers(vec![random.i64(0..2 * i64::from(second.lanes()))])
                    }
                    (_, FieldKind::Immediate(_)) => numbers(vec![1]),
                    _ => Vec::new(),
                };
                let extended =
                    |list: &Vec<Input>| inputs.iter().map(|&input| [list, &[input][..]].concat()).collect::<Vec<_>>();
                lists = lists.iter().flat_map(extended).collect();
            }
            let results: Vec<Type> = fields(&declaration.results).map(|field| ty(field.1)).collect();
            let instance = |inputs| Instance { opcode, results: results.clone(), inputs, flags: Flags::empty() };
            all.extend(lists.into_iter().map(instance).filter(|instance| instance.module().is_ok()));
        }
    }
    all.retain(Instance::is_defined);
    all
}

impl Instance {
    /// Whether every lane of the results is defined, and every access to memory is of whole bytes.
    fn is_defined(&self) -> bool {
        let parameters = self.parameters();
        let accessed = self.results.first().or(parameters.first()).map_or(0, |ty| ty.bits());
        match self.inputs[..] {
            [Input::Value(from), Input::Immediate(start)] if self.opcode == generic::G_EXTRACT_SUBVECTOR => {
                start as u32 + self.results[0].lanes() <= from.lanes()
            }
            _ if self.opcode.has_operand("address") && self.opcode.has_operand("ordering") => {
                accessed >= 8 && accessed.is_power_of_two()
            }
            _ => !(self.opcode.has_operand("address") && self.opcode.has_operand("mask")) || accessed.is_multiple_of(8),
        }
    }

    pub fn parameters(&self) -> Vec<Type> {
        let ty = |input: &Input| match *input {
            Input::Value(ty) | Input::Size(ty) => Some(ty),
            Input::Memory => Some(MEMORY),
            Input::Immediate(_) => None,
        };
        self.inputs.iter().filter_map(ty).collect()
    }

    pub fn returns(&self) -> Vec<Type> {
        let memories = self.inputs.iter().filter(|input| matches!(input, Input::Memory)).map(|_| MEMORY);
        self.results.iter().copied().chain(memories).collect()
    }

    pub fn may_raise(&self) -> bool {
        self.opcode.is(Properties::STRICT)
    }

    fn build(&self, b: &mut Builder, values: &[Value]) -> Vec<Value> {
        let mut values = values.iter().copied();
        let mut slots = Vec::new();
        let operand = |input: &Input| match *input {
            Input::Immediate(number) => Operand::Immediate(number),
            Input::Value(_) => values.next().unwrap().into(),
            Input::Size(_) => b.and(values.next().unwrap(), 63).into(),
            Input::Memory => {
                slots.push(b.stack_slot(MEMORY));
                b.store(values.next().unwrap(), slots[slots.len() - 1], Align::ONE);
                slots[slots.len() - 1].into()
            }
        };
        let operands: Vec<Operand> = self.inputs.iter().map(operand).collect();
        b.set_flags(self.flags);
        let results = b.build_many(self.opcode, &self.results, &operands);
        b.set_flags(Flags::empty());
        results.into_iter().chain(slots.into_iter().map(|slot| b.load(MEMORY, slot, Align::ONE))).collect()
    }

    /// A module whose function `plain` takes the operands and returns the results.
    pub fn module(&self) -> Result<Module> {
        let mut function = Function::new(&self.parameters(), &self.returns());
        let parameters: Vec<Value> = function.parameters().collect();
        let mut b = Builder::new(&mut function);
        let results = self.build(&mut b, &parameters);
        b.ret(&results);
        let mut module = Module::new();
        module.define("plain", function).map(|_| module)
    }

    /// A function that reads the operands from one buffer and writes the results to another.
    pub fn wrapper(&self, form: Form, plain: SymbolId, samples: &[Vec<BigUint>]) -> Function {
        let mut function = Function::new(&[Type::PTR; 2], &[]);
        let b = &mut Builder::new(&mut function);
        let from = b.parameter(0);
        let to = b.parameter(1);
        let types = self.parameters();
        let offsets = (0..).step_by(STRIDE);
        let mut values: Vec<Value> = types
            .iter()
            .zip(offsets.clone())
            .map(|(&ty, at)| emit!(b, load(ty, offset(from, at), Align::ONE)))
            .collect();
        match (form, values.last_mut()) {
            (Form::Constant(sample), Some(last)) => *last = b.bits(b.ty(*last), samples[sample].last().unwrap()),
            (Form::Phis, _) => {
                let next = b.new_block();
                b.br(next);
                b.switch_to(next);
                for value in values.iter_mut() {
                    *value = b.phi(b.ty(*value), &[(*value, Function::ENTRY)]);
                }
            }
            _ => {}
        }
        let results = match form {
            Form::Arguments => emit!(b, call(address_of(plain), &values, &self.returns())),
            _ => self.build(b, &values),
        };
        for (result, at) in results.into_iter().zip(offsets) {
            emit!(b, store(result, offset(to, at), Align::ONE));
        }
        b.ret(&[]);
        function
    }
}

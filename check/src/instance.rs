//! An instance: a function of one pointer, which reads its operands from that buffer and writes its results there.
//!
//! The interpreter, the solver and the CPU all run this one form, and what they leave in the buffer is compared.

use crate::samples;
use fastrand::Rng;
use gisel::interpret::{Datum, Interpreter};
use gisel::*;

/// The unspecified bytes of the original. A bit that changes when they are all flipped is free.
const FILLER: u8 = 0xa5;
/// An instance that runs more instructions is taken to loop for ever. A remainder of three f128 takes over a million.
const MAX_STEPS: u64 = 4_000_000;

/// The location of the instructions that come from the pattern.
pub fn marked() -> Location {
    Location::at(0)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Output,
    /// What a pointer points to, which is read and written.
    Memory,
}

/// A place in the buffer. It may be larger than its type, so that a narrow integer has noise above it.
#[derive(Clone)]
pub struct Cell {
    pub name: String,
    pub role: Role,
    pub ty: Type,
    pub offset: usize,
    pub bytes: usize,
}

impl Cell {
    fn read(&self, buffer: &[u8]) -> BigUint {
        BigUint::from_bytes_le(
            &buffer[self.offset..][..if self.role == Role::Output { self.ty.bytes() as usize } else { self.bytes }],
        )
    }

    pub fn write(&self, buffer: &mut [u8], bits: &BigUint) {
        let bytes = bits.to_bytes_le().into_iter().chain(std::iter::repeat(0));
        for (old, new) in buffer[self.offset..][..self.bytes].iter_mut().zip(bytes) {
            *old = new;
        }
    }

    fn lanes(&self, buffer: &[u8]) -> impl Iterator<Item = BigUint> + use<> {
        Datum::new(self.ty, self.read(buffer)).0.into_iter().flatten()
    }
}

/// How exactly floats must agree.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Precision {
    #[default]
    Bits,
    /// Arithmetic may give any NaN.
    AnyNan,
    /// Half the digits, on moderate operands. That tells one function from another, and says nothing of accuracy.
    Roughly,
}

#[derive(Clone, Default)]
pub struct Instance {
    pub function: Function,
    pub root: (Block, Inst),
    pub cells: Vec<Cell>,
    pub size: usize,
    pub precision: Precision,
    /// The constants and immediates that were chosen.
    pub numbers: Vec<i64>,
    /// The values that `(const …)` and `(splat …)` of the pattern have become, and the root if it is a constant.
    pub constants: Vec<Value>,
    /// What each variable of the pattern has become.
    pub variables: Vec<(&'static str, Operand)>,
    /// Whether it has nothing to compare: an opcode has no meaning on its own, or any result is right.
    pub needs_program: bool,
    /// Whether it has instructions that the pattern does not ask for.
    pub has_extras: bool,
}

/// One buffer before the call, and each that the meaning allows after it.
#[derive(Clone)]
pub struct Sample {
    pub input: Vec<u8>,
    expected: Vec<Vec<u8>>,
    /// The bits that the meaning leaves unspecified.
    free: Vec<u8>,
}

/// Interprets one function on any number of buffers.
pub struct Wrapped(Module, Type);

impl Wrapped {
    pub fn new(module: &Module, function: &Function, size: usize) -> Result<Wrapped> {
        let mut module = module.clone();
        let ty = Type::int(8 * size as u32);
        let callee = module.define("instance", function.clone())?;
        let mut wrapper = Function::new(&[ty], &[ty]);
        let b = &mut Builder::new(&mut wrapper);
        let contents = b.parameter(0);
        let buffer = b.stack_slot(DataType::array(Type::I8.into(), size as u64));
        b.store(contents, buffer, Align::ONE);
        emit!(b, call(address_of(callee), &[buffer], &[]));
        emit!(b, ret(&[load(ty, buffer, Align::ONE)]));
        module.define("wrapper", wrapper)?;
        Ok(Wrapped(module, ty))
    }

    pub fn interpreter(&self) -> impl FnMut(&[u8], u8) -> Result<Vec<u8>> {
        let mut interpreter = Interpreter::new(&self.0);
        interpreter.max_steps = MAX_STEPS;
        let ty = self.1;
        move |input, unspecified| {
            interpreter.unspecified = unspecified;
            let after = interpreter.call("wrapper", &[Datum(vec![Some(BigUint::from_bytes_le(input))])])?;
            let mut bytes = after[0].0[0].as_ref().map(BigUint::to_bytes_le).unwrap_or_default();
            bytes.resize(ty.bytes() as usize, 0);
            Ok(bytes)
        }
    }
}

impl Instance {
    pub fn marked(&self) -> impl Iterator<Item = Inst> {
        let function = &self.function;
        function.blocks().flat_map(|block| function.insts(block)).filter(|&inst| function.location(inst) == marked())
    }

    /// The types of the values that the pattern's instructions have.
    pub fn types(&self) -> Vec<Type> {
        let function = &self.function;
        let operands = self.marked().flat_map(|inst| function.results(inst).iter().chain(function.operands(inst)));
        operands.filter_map(|operand| Some(function.ty(operand.value()?))).collect()
    }

    fn buffers(&self, count: usize, random: &mut Rng) -> Vec<Vec<u8>> {
        let inputs = || self.cells.iter().filter(|cell| cell.role != Role::Output);
        let edges = |cell: &Cell| {
            let near = self.numbers.iter().take(2).flat_map(|&n| [-1, 0, 1].map(|step| n.wrapping_add(step) as u64));
            let mut edges = samples::edges(cell.ty.element(), &mut random.fork());
            edges.extend(
                near.filter(|_| !cell.ty.is_float()).map(|n| BigUint::from(n) % (BigUint::from(1u8) << cell.ty.bits())),
            );
            edges
        };
        let edges: Vec<Vec<BigUint>> = inputs().map(edges).collect();
        let buffer = |number: usize| {
            let mut buffer: Vec<u8> = (0..self.size).map(|_| random.u8(..)).collect();
            // In every fourth sample the operands of one type are equal.
            let shared = (number % 4 == 3).then(|| random.usize(..));
            for (cell, edges) in inputs().zip(&edges) {
                let mut lane = |at: u32| match cell.ty.is_float() && self.precision == Precision::Roughly {
                    true => samples::moderate(cell.ty, random),
                    false => {
                        edges[shared.map_or_else(|| random.usize(..), |own| own ^ at as usize) % edges.len()].clone()
                    }
                };
                let noise = cell.read(&buffer) >> cell.ty.total_bits();
                let noise =
                    if cell.role == Role::Memory && cell.ty.total_bits() % 8 != 0 { BigUint::ZERO } else { noise };
                cell.write(&mut buffer, &(0..cell.ty.lanes()).fold(noise, |all, at| all << cell.ty.bits() | lane(at)));
            }
            buffer
        };
        (0..if edges.is_empty() { 1 } else { count }).map(buffer).collect()
    }

    /// Edge and random operands on which the instance is defined. There are none if its results never are.
    pub fn samples(&self, module: &Module, count: usize, random: &mut Rng) -> Vec<Sample> {
        let lanes = self.cells.iter().map(|cell| cell.ty.lanes() as usize).max().unwrap_or(1);
        self.samples_on(module, self.buffers(count.div_ceil(lanes.min(2)), random))
    }

    /// Those of `buffers` on which the instance is defined.
    pub fn samples_on(&self, module: &Module, buffers: Vec<Vec<u8>>) -> Vec<Sample> {
        let wrapped: Vec<Wrapped> =
            self.readings().iter().filter_map(|own| Wrapped::new(module, own, self.size).ok()).collect();
        let mut runs: Vec<_> = wrapped.iter().map(Wrapped::interpreter).collect();
        let sample = |input: Vec<u8>| {
            let expected: Vec<Vec<u8>> = runs.iter_mut().map(|run| run(&input, FILLER).ok()).collect::<Option<_>>()?;
            let free: Vec<u8> =
                runs.first_mut()?(&input, !FILLER).ok()?.iter().zip(&expected[0]).map(|(a, b)| a ^ b).collect();
            let mut outputs = self.cells.iter().filter(|cell| cell.role == Role::Output).peekable();
            let is_bound = outputs.peek().is_none()
                || outputs.any(|own| own.read(&free).count_ones() < own.ty.total_bits().into());
            (is_bound && !self.is_excused(&expected[0])).then_some(Sample { input, expected, free })
        };
        buffers.into_iter().filter_map(sample).collect()
    }

    /// Whether the interpreter runs it, for one that has no samples.
    pub fn is_unspecified(&self, module: &Module) -> bool {
        Wrapped::new(module, &self.function, self.size)
            .is_ok_and(|own| own.interpreter()(&vec![1; self.size], 0).is_ok())
    }

    /// The fast-math flags of its instructions. A class test must give its exact answer, so with one there are none.
    pub fn liberties(&self) -> Flags {
        let function = &self.function;
        let has_class_test = self.marked().any(|inst| function.opcode(inst) == generic::G_IS_FPCLASS);
        self.marked().filter(|_| !has_class_test).map(|inst| function.flags(inst) & Flags::FAST).collect()
    }

    pub fn reads_rounding_mode(&self) -> bool {
        let function = &self.function;
        let reads =
            |inst| function.flags(inst).contains(Flags::STRICT) || function.opcode(inst) == generic::G_GET_ROUNDING;
        self.marked().any(reads)
    }

    /// Whether a float in `buffer` is one about which the fast-math flags say that it does not matter.
    fn is_excused(&self, buffer: &[u8]) -> bool {
        let flags = self.liberties();
        let is_free = |ty: Type, bits: BigUint| {
            let class = inspect::class_of(ty, &bits);
            let kinds = [(Flags::NNAN, FpClass::NAN), (Flags::NINF, FpClass::INFINITY), (Flags::NSZ, FpClass::ZERO)];
            let is_rough_power = flags.contains(Flags::AFN) && self.function.opcode(self.root.1) == generic::G_FPOW;
            kinds.iter().any(|&(flag, classes)| flags.contains(flag) && classes.contains(class))
                || is_rough_power && FpClass::NEGATIVE.contains(class)
        };
        let constants = self.marked().flat_map(|inst| self.function.operands(inst)).filter_map(|own| own.value());
        let constants = constants.filter_map(|own| Some((self.function.ty(own), self.function.constant_bits(own)?)));
        let values = self.cells.iter().map(|cell| (cell.ty, cell.read(buffer))).chain(constants);
        let mut floats = values.filter(|own| own.0.is_float() && !flags.is_empty());
        floats.any(|(ty, bits)| Datum::new(ty, bits).0.into_iter().flatten().any(|lane| is_free(ty, lane)))
    }

    /// Compares what some other form of the instance has left in the buffer. The error is the counterexample.
    pub fn compare(&self, sample: &Sample, actual: &[u8]) -> std::result::Result<(), String> {
        let settled = |expected: &Vec<u8>| {
            let bits = actual.iter().zip(expected).zip(&sample.free);
            let mut actual: Vec<u8> = bits.map(|((actual, expected), free)| actual & !free | expected & free).collect();
            for cell in self.cells.iter().filter(|cell| cell.ty.is_float() && self.precision != Precision::Bits) {
                let lanes = (0..).zip(cell.lanes(expected).zip(cell.lanes(&actual)));
                for (at, (expected, _)) in lanes.filter(|(_, (a, b))| self.is_near(cell.ty, a, b)) {
                    let mut bytes = expected.to_bytes_le();
                    let size = cell.ty.element().bytes() as usize;
                    bytes.resize(size, 0);
                    actual[cell.offset + at * size..][..size].copy_from_slice(&bytes);
                }
            }
            actual
        };
        if sample.expected.iter().any(|expected| settled(expected) == *expected) {
            return Ok(());
        }
        let difference = self.difference(&sample.expected[0], &settled(&sample.expected[0]), |_| true);
        Err(format!("with {}: {difference}", self.inputs(&sample.input)))
    }

    fn is_near(&self, ty: Type, expected: &BigUint, actual: &BigUint) -> bool {
        let (x, y) = (samples::to_f64(ty, expected), samples::to_f64(ty, actual));
        let tolerance = (-f64::from(ty.format().precision.min(24) / 2)).exp2();
        x.is_nan() && y.is_nan()
            || self.precision == Precision::Roughly && (x - y).abs() <= tolerance * x.abs().max(1.0)
    }

    pub fn inputs(&self, buffer: &[u8]) -> String {
        let inputs = self.cells.iter().filter(|cell| cell.role != Role::Output).map(|cell| {
            let whole = cell.read(buffer);
            let own = &whole % (BigUint::from(1u8) << cell.ty.total_bits());
            let register = (cell.role == Role::Input && cell.ty.is_int() && !cell.ty.is_vector() && own != whole)
                .then(|| format!(" (in a register that holds {whole:#x})"));
            format!("{}: {} = {}{}", cell.name, cell.ty, shown(cell.ty, &own), register.unwrap_or_default())
        });
        inputs.reduce(|all, own| format!("{all}, {own}")).unwrap_or("no operands".into())
    }

    /// The first of the cells that `counts` in which the buffers differ.
    pub fn difference(&self, expected: &[u8], actual: &[u8], counts: impl Fn(&Cell) -> bool) -> String {
        match self.cells.iter().find(|cell| counts(cell) && cell.read(expected) != cell.read(actual)) {
            Some(cell) => {
                let [expected, actual] = [expected, actual].map(|buffer| shown(cell.ty, &cell.read(buffer)));
                format!("{} should be {expected}, and is {actual}", cell.name)
            }
            None => "it writes memory that it should not".into(),
        }
    }
}

/// The bits, and for a float its number too.
fn shown(ty: Type, bits: &BigUint) -> String {
    let is_float = ty.is_float() && !ty.is_vector() && bits.bits() <= ty.bits().into();
    match ty {
        Type::F32 if is_float => format!("{bits:#x} ({:?})", samples::to_f64(ty, bits) as f32),
        _ if is_float && ty.bits() <= 64 => format!("{bits:#x} ({:?})", samples::to_f64(ty, bits)),
        _ => format!("{bits:#x}"),
    }
}

//! DXIL's operations by number, as its specification defines them.

use super::metadata::Resource;
use super::waves::LANES;
use super::{Buffer, Invocation};
use rustc_apfloat::ieee::{Double, Half};
use rustc_apfloat::{Float, FloatConvert};

/// The number of the operation with its line above bit 8, and then each scalar of the arguments.
pub type Arguments = [u64; 16];
pub type Results = [u64; 8];

#[derive(Clone, Copy)]
pub struct Overload {
    pub is_float: bool,
    pub bits: u32,
}

const HALF: Overload = Overload { is_float: true, bits: 16 };
const FLOAT: Overload = Overload { is_float: true, bits: 32 };

impl Overload {
    pub fn float(self, bits: u64) -> f64 {
        match self.bits {
            16 => f64::from_bits(
                FloatConvert::<Double>::convert(Half::from_bits(bits.into()), &mut false).value.to_bits() as u64,
            ),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    fn round(self, x: f64) -> u64 {
        match self.bits {
            16 => {
                FloatConvert::<Half>::convert(Double::from_bits(x.to_bits().into()), &mut false).value.to_bits() as u64
            }
            32 => (x as f32).to_bits().into(),
            _ => x.to_bits(),
        }
    }

    fn signed(self, bits: u64) -> i64 {
        (bits as i64) << (64 - self.bits) >> (64 - self.bits)
    }

    fn size(self) -> usize {
        self.bits as usize / 8
    }

    /// One step of `WaveActiveOp`: a sum, a product, a minimum or a maximum.
    fn combine(self, kind: u64, unsigned: bool, a: u64, b: u64) -> u64 {
        let x = self.float(a);
        let y = self.float(b);
        let i = self.signed(a);
        let j = self.signed(b);
        match (self.is_float, unsigned) {
            (true, _) => self.round([x + y, x * y, x.min(y), x.max(y)][kind as usize]),
            (_, true) => [a.wrapping_add(b), a.wrapping_mul(b), a.min(b), a.max(b)][kind as usize],
            _ => [i.wrapping_add(j), i.wrapping_mul(j), i.min(j), i.max(j)][kind as usize] as u64,
        }
    }

    /// An operation whose result only depends on its operands.
    fn arithmetic(self, number: u64, a: &[u64]) -> u64 {
        let f = |at: usize| self.float(a[at]);
        let x = f(0);
        let y = f(1);
        let i = self.signed(a[0]);
        let j = self.signed(a[1]);
        let from_top = |bits: u64| if bits == 0 { u64::MAX } else { (bits.leading_zeros() + self.bits - 64).into() };
        let product = |x: f64, y: f64| self.float(self.round(x * y));
        let dot =
            |count| (0..count).map(|at| product(f(at), f(count + at))).reduce(|x, y| self.float(self.round(x + y)));
        let unary =
            [f64::cos, f64::sin, f64::tan, f64::acos, f64::asin, f64::atan, f64::cosh, f64::sinh, f64::tanh, f64::exp2];
        match number {
            6 => a[0] & !(1 << (self.bits - 1)),
            7 => self.round(if x > 0.0 { x.min(1.0) } else { 0.0 }),
            8 => x.is_nan().into(),
            9 => x.is_infinite().into(),
            10 => x.is_finite().into(),
            11 => (x as f32).is_normal().into(),
            12..=21 => self.round(unary[number as usize - 12](x)),
            22..=25 => self.round([x - x.floor(), x.log2(), x.sqrt(), 1.0 / x.sqrt()][number as usize - 22]),
            26..=29 => self.round([x.round_ties_even(), x.floor(), x.ceil(), x.trunc()][number as usize - 26]),
            30 => a[0].reverse_bits() >> (64 - self.bits),
            31 => a[0].count_ones().into(),
            32 => a[0].checked_ilog2().map_or(u64::MAX, |_| a[0].trailing_zeros().into()),
            33 => from_top(a[0]),
            34 => from_top((i ^ i >> 63) as u64),
            35..=40 => self.combine(2 + number % 2, number >= 39, a[0], a[1]),
            46 => self.round(product(x, y) + f(2)),
            47 => self.round(x.mul_add(y, f(2))),
            48 | 49 => (i.wrapping_mul(j) as u64).wrapping_add(a[2]),
            54..=56 => self.round(dot(number as usize - 52).unwrap()),
            // A lone pixel has no neighbours. These stand-ins tell the four derivatives apart.
            83..=86 => self.round(x * f64::from(1 << (number - 83))),
            101 => a[1] << 32 | a[0],
            130 => HALF.round(FLOAT.float(a[0])),
            131 => FLOAT.round(HALF.float(a[0] & 0xffff)),
            162 => self.round(x + HALF.float(HALF.arithmetic(54, &a[1..]))),
            163 | 164 => {
                let byte = |x: u64| if number == 163 { i64::from(x as i8) } else { i64::from(x as u8) };
                a[0].wrapping_add_signed([0, 8, 16, 24].map(|at| byte(a[1] >> at) * byte(a[2] >> at)).iter().sum())
            }
            _ => panic!("there is no operation {number} here"),
        }
    }
}

fn all(values: impl IntoIterator<Item = u64>) -> Results {
    let mut values = values.into_iter();
    std::array::from_fn(|_| values.next().unwrap_or(0))
}

impl Buffer {
    /// Reading outside a resource gives zero, and writing there does nothing.
    fn read(&self, at: usize, size: usize) -> u64 {
        self.bytes.get(at..at + size).map_or(0, |bytes| bytes.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte)))
    }

    fn write(&mut self, at: usize, size: usize, bits: u64) {
        if let Some(bytes) = self.bytes.get_mut(at..at + size) {
            bytes.copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
}

/// An operation on the resource whose handle is its first argument. `a` are the others.
fn access(number: u64, ty: Overload, resource: &Resource, buffer: &mut Buffer, a: &[u64]) -> Results {
    let size = ty.size();
    let lanes = resource.lanes.unwrap_or(4);
    let width = u64::from(buffer.width);
    let place = |index: u64, offset: u64| match (resource.stride, resource.lanes) {
        (Some(stride), _) => (index * stride + offset) as usize,
        // A texel of 64 bits is declared as words.
        (_, Some(_)) if size == 8 => index as usize * size,
        (_, Some(lanes)) => index as usize * lanes * size,
        _ => index as usize,
    };
    let load = |buffer: &Buffer, at: usize, count| all((0..count).map(|lane| buffer.read(at + lane * size, size)));
    let mut store = |at: usize, values: &[u64]| {
        for lane in (0..lanes).filter(|lane| values[4] >> lane & 1 != 0) {
            buffer.write(at + lane * size, size, values[lane]);
        }
        all([])
    };
    match number {
        67 => store(place(a[1] * width + a[0], 0), &a[3..]),
        69 | 140 => store(place(a[0], a[1]), &a[2..]),
        59 => load(buffer, a[0] as usize * 16, 16 / size),
        // Every sampler takes the nearest texel.
        60 | 62 => {
            let height = buffer.bytes.len() as u64 / place(width, 0) as u64;
            let [x, y] =
                [(a[1], width), (a[2], height)].map(|(at, all)| ((FLOAT.float(at) * all as f64) as u64).min(all - 1));
            load(buffer, place(y * width + x, 0), lanes)
        }
        66 => load(buffer, place(a[2] * width + a[1], 0), lanes),
        68 => load(buffer, place(a[0], a[1]), lanes),
        139 => load(buffer, place(a[0], a[1]), a[2].ilog2() as usize + 1),
        70 => {
            let old = buffer.counter;
            buffer.counter = old.wrapping_add_signed((a[0] as i8).into());
            all([if a[0] == 1 { old } else { buffer.counter }.into()])
        }
        72 => all([(buffer.bytes.len() / place(1, 0)) as u64]),
        78 | 79 => {
            let at = if number == 78 { place(a[1], a[2]) } else { place(a[0], a[1]) };
            let old = buffer.read(at, size);
            let x = a[4];
            let new = match (number, a[0]) {
                (79, _) => [old, x][usize::from(old == a[3])],
                (_, kind @ 4..=7) => ty.combine(2 + kind % 2, kind >= 6, old, x),
                (_, 8) => x,
                (_, kind) => [old.wrapping_add(x), old & x, old | x, old ^ x][kind as usize],
            };
            buffer.write(at, size, new);
            all([old])
        }
        _ => unreachable!(),
    }
}

impl Invocation<'_> {
    /// A handle is the place of the resource in the metadata, above the register.
    fn handle(&self, register: u64, is_it: impl Fn(&Resource) -> bool) -> u64 {
        let holds = |resource: &Resource| is_it(resource) && resource.registers.contains(&(register as u32));
        (self.metadata.resources.iter().position(holds).expect("the metadata declares the register") as u64) << 32
            | register
    }

    fn wave(&self, ty: Overload, number: u64, line: u64, a: &[u64]) -> u64 {
        let lanes = self.waves.exchange(self.index as usize, line, a[0]);
        let own = self.index as usize % LANES;
        let mut active = lanes.into_iter().flatten();
        let ballot = (0..LANES).map(|at| (lanes[at].unwrap_or(0) & 1) << at).sum::<u64>();
        match number {
            110 => lanes[..own].iter().all(Option::is_none).into(),
            113 => (ballot != 0).into(),
            114 => active.all(|lane| lane != 0).into(),
            116 => ballot,
            117 => lanes[a[1] as usize].expect("the lane is active"),
            118 => active.next().unwrap(),
            119 => active.reduce(|x, y| ty.combine(a[1], a[2] != 0, x, y)).unwrap(),
            135 => ballot.count_ones().into(),
            _ => panic!("there is no operation {number} here"),
        }
    }

    pub(super) fn operate(&mut self, ty: Overload, arguments: &Arguments) -> Results {
        let number = arguments[0] & 0xff;
        let line = arguments[0] >> 8;
        let a = &arguments[1..];
        let threads @ [x, y, _] = self.metadata.threads;
        let local = [self.index % x, self.index / x % y, self.index / x / y];
        let axis = a[0] as usize;
        let result = match number {
            4 => self.inputs[&(a[0], a[2])],
            5 => self.outputs.as_mut().and_then(|outputs| outputs.insert((a[0], a[2]), a[3])).unwrap_or(0),
            57 => self.handle(a[2], |resource| (resource.class, resource.id) == (a[0], a[1])),
            217 => self.handle(a[4], |resource| (resource.class, resource.space.into()) == (a[3], a[2])),
            216 => a[0],
            59 | 60 | 62 | 66..=70 | 72 | 78 | 79 | 139 | 140 => {
                let resource = &self.metadata.resources[(a[0] >> 32) as usize];
                let mut buffers = self.buffers.lock().unwrap();
                let buffer = buffers
                    .iter_mut()
                    .filter(|buffer| (buffer.space, buffer.register) == (resource.space, a[0] as u32))
                    .max_by_key(|buffer| buffer.is_pushed == (resource.class == 2));
                return access(number, ty, resource, buffer.expect("the test binds the register"), &a[1..]);
            }
            80 => (a[0] & 1 != 0).then(|| self.waves.barrier(self.index as usize)).map_or(0, |()| 0),
            82 => self.outputs.take_if(|_| a[0] != 0).map_or(0, |_| 0),
            93 => (self.group[axis] * threads[axis] + local[axis]).into(),
            94 => self.group[axis].into(),
            95 => local[axis].into(),
            96 => self.index.into(),
            44 => return all([a[0] + a[1], (a[0] + a[1]) >> 32]),
            // All memory is mapped.
            71 => 1,
            102 => return all([a[0], a[0] >> 32]),
            111 => u64::from(self.index) % LANES as u64,
            112 => LANES as u64,
            110..=123 | 135 => self.wave(ty, number, line, a),
            _ => ty.arithmetic(number, a),
        };
        all([result])
    }
}

//! A module as LLVM 3.7 bitcode.
//!
//! Values are numbered in one run: globals, functions, constants, and then the instructions that have a result.

use super::stream::Stream;
use super::*;

/// The numbers of the blocks and of their records.
mod code {
    pub const MODULE: u64 = 8;
    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const DATA_LAYOUT: u64 = 3;
    pub const GLOBAL: u64 = 7;
    pub const FUNCTION: u64 = 8;

    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_LIST: u64 = 2;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const ATTRIBUTE_GROUP: u64 = 3;

    pub const CONSTANTS: u64 = 11;
    pub const SET_TYPE: u64 = 1;
    pub const NULL: u64 = 2;
    pub const UNDEFINED: u64 = 3;
    pub const INTEGER_BITS: u64 = 4;
    pub const FLOAT_BITS: u64 = 6;
    pub const AGGREGATE: u64 = 7;
    pub const DATA: u64 = 22;

    pub const BODY: u64 = 12;
    pub const BLOCK_COUNT: u64 = 1;
    pub const BINARY: u64 = 2;
    pub const CAST: u64 = 3;
    pub const RETURN: u64 = 10;
    pub const BRANCH: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const PHI: u64 = 16;
    pub const ALLOCA: u64 = 19;
    pub const LOAD: u64 = 20;
    pub const EXTRACT: u64 = 26;
    pub const COMPARE: u64 = 28;
    pub const SELECT: u64 = 29;
    pub const CALL: u64 = 34;
    pub const ATOMIC: u64 = 38;
    pub const ELEMENT: u64 = 43;
    pub const STORE: u64 = 44;
    pub const COMPARE_EXCHANGE: u64 = 46;

    pub const SYMBOLS: u64 = 14;
    pub const SYMBOL: u64 = 1;

    pub const METADATA: u64 = 15;
    pub const STRING: u64 = 1;
    pub const VALUE: u64 = 2;
    pub const NODE: u64 = 3;
    pub const NAME: u64 = 4;
    pub const NAMED_NODE: u64 = 10;

    pub const TYPES: u64 = 17;
    pub const TYPE_COUNT: u64 = 1;
    pub const VOID: u64 = 2;
    pub const FLOAT: u64 = 3;
    pub const DOUBLE: u64 = 4;
    pub const INTEGER: u64 = 7;
    pub const POINTER: u64 = 8;
    pub const HALF: u64 = 10;
    pub const ARRAY: u64 = 11;
    pub const VECTOR: u64 = 12;
    pub const LITERAL_STRUCT: u64 = 18;
    pub const STRUCT_NAME: u64 = 19;
    pub const NAMED_STRUCT: u64 = 20;
    pub const SIGNATURE: u64 = 21;
}

const MAGIC: u64 = 0xdec0_4342;
/// The version of the format in which operands count back from their user.
const RELATIVE_OPERANDS: u64 = 1;
const INTERNAL: u64 = 3;
const ALL_FAST_MATH: u64 = 0x1f;
const SEQUENTIALLY_CONSISTENT: u64 = 6;
const ACROSS_THREADS: u64 = 1;
/// The bits that say that a record states the type of a global's contents, of a callee, or of an `alloca`'s contents.
const EXPLICIT_GLOBAL_TYPE: u64 = 1 << 1;
const EXPLICIT_CALL_TYPE: u64 = 1 << 15;
const EXPLICIT_ALLOCA_TYPE: u64 = 1 << 6;

fn characters(text: &[u8]) -> impl Iterator<Item = u64> {
    text.iter().map(|&byte| byte.into())
}

/// A signed number, with its sign in the lowest bit.
fn signed(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}

fn alignment(bytes: u32) -> u64 {
    (bytes.ilog2() + 1).into()
}

impl From<TypeId> for u64 {
    fn from(ty: TypeId) -> u64 {
        ty.0.into()
    }
}

struct Writer<'a> {
    module: &'a Module,
    /// The number of each instruction's result. One with no result has the number of the next.
    numbers: Vec<u64>,
}

impl Module {
    pub fn to_bitcode(&self) -> Vec<u8> {
        let mut numbers = vec![0; self.insts.len()];
        let mut next = (self.globals.len() + self.functions.len() + self.constants.len()) as u64;
        for (index, inst) in self.body() {
            numbers[index as usize] = next;
            next += u64::from(self[inst.ty] != Type::Void);
        }
        let writer = Writer { module: self, numbers };
        let mut stream = Stream::default();
        stream.fixed(MAGIC, 32);
        stream.block(code::MODULE, |s| writer.module(s));
        stream.finish()
    }
}

impl Writer<'_> {
    fn number(&self, value: Ref) -> u64 {
        let globals = self.module.globals.len() as u64;
        let functions = self.module.functions.len() as u64;
        match value {
            Ref::Global(index) | Ref::Block(index) => index.into(),
            Ref::Function(index) => globals + u64::from(index),
            Ref::Constant(index) => globals + functions + u64::from(index),
            Ref::Inst(index) => self.numbers[index as usize],
        }
    }

    fn module(&self, s: &mut Stream) {
        let module = self.module;
        s.record(code::VERSION, [RELATIVE_OPERANDS]);
        s.block(code::ATTRIBUTE_GROUPS, |s| {
            for effect in Effect::ALL {
                let attributes = effect.attributes().iter().flat_map(|&(_, number)| [0, number]);
                s.record(code::ATTRIBUTE_GROUP, [effect as u64 + 1, u32::MAX.into()].into_iter().chain(attributes));
            }
        });
        s.block(code::ATTRIBUTE_LISTS, |s| {
            for effect in Effect::ALL {
                s.record(code::ATTRIBUTE_LIST, [effect as u64 + 1]);
            }
        });
        s.block(code::TYPES, |s| self.types(s));
        s.record(code::TRIPLE, characters(TRIPLE.as_bytes()));
        s.record(code::DATA_LAYOUT, characters(module.data_layout().as_bytes()));
        for global in &module.globals {
            let Type::Pointer(ty, space) = module[global.pointer] else { unreachable!("an address is a pointer") };
            let kind = u64::from(global.constant) | EXPLICIT_GLOBAL_TYPE | u64::from(space) << 2;
            let (initializer, linkage) = global.initializer.map_or((0, 0), |value| (self.number(value) + 1, INTERNAL));
            s.record(code::GLOBAL, [ty.into(), kind, initializer, linkage, alignment(global.align), 0]);
        }
        for function in &module.functions {
            let (declared, attributes) = function.effect.map_or((0, 0), |effect| (1, effect as u64 + 1));
            s.record(code::FUNCTION, [function.ty.into(), 0, declared, 0, attributes].into_iter().chain([0; 10]));
        }
        s.block(code::CONSTANTS, |s| self.constants(s));
        s.block(code::METADATA, |s| self.metadata(s));
        s.block(code::SYMBOLS, |s| {
            let names = module.globals.iter().map(|global| &global.name);
            for (number, name) in (0..).zip(names.chain(module.functions.iter().map(|function| &function.name))) {
                s.record(code::SYMBOL, [number].into_iter().chain(characters(name)));
            }
        });
        s.block(code::BODY, |s| {
            s.record(code::BLOCK_COUNT, [module.body().filter(|(_, inst)| inst.kind.ends_block()).count() as u64]);
            for (index, inst) in module.body() {
                self.inst(s, inst, self.numbers[index as usize]);
            }
        });
    }

    fn types(&self, s: &mut Stream) {
        s.record(code::TYPE_COUNT, [self.module.types.len() as u64]);
        for ty in &self.module.types {
            // The leading zero says "not packed" or "not variadic".
            let list = |s: &mut Stream, code, first: Option<TypeId>, rest: &[TypeId]| {
                s.record(code, [0].into_iter().chain(first.iter().chain(rest).map(|&ty| ty.into())));
            };
            match *ty {
                Type::Void => s.record(code::VOID, []),
                Type::Int(width) => s.record(code::INTEGER, [width.into()]),
                Type::Float(16) => s.record(code::HALF, []),
                Type::Float(32) => s.record(code::FLOAT, []),
                Type::Float(_) => s.record(code::DOUBLE, []),
                Type::Pointer(inner, space) => s.record(code::POINTER, [inner.into(), space.into()]),
                Type::Array(inner, count) => s.record(code::ARRAY, [count.into(), inner.into()]),
                Type::Vector(inner, count) => s.record(code::VECTOR, [count.into(), inner.into()]),
                Type::Struct(ref name, ref fields) if name.is_empty() => list(s, code::LITERAL_STRUCT, None, fields),
                Type::Struct(ref name, ref fields) => {
                    s.record(code::STRUCT_NAME, characters(name.as_bytes()));
                    list(s, code::NAMED_STRUCT, None, fields);
                }
                Type::Function(result, ref parameters) => list(s, code::SIGNATURE, Some(result), parameters),
            }
        }
    }

    fn constants(&self, s: &mut Stream) {
        let mut current = None;
        for &(ty, ref constant) in &self.module.constants {
            if current.replace(ty) != Some(ty) {
                s.record(code::SET_TYPE, [ty.into()]);
            }
            match (constant, &self.module[ty]) {
                (Constant::Undefined, _) => s.record(code::UNDEFINED, []),
                (Constant::Zero, _) => s.record(code::NULL, []),
                (&Constant::Bits(bits), Type::Float(_)) => s.record(code::FLOAT_BITS, [bits]),
                (&Constant::Bits(bits), _) => s.record(code::INTEGER_BITS, [signed(bits as i64)]),
                (Constant::Data(elements), _) => s.record(code::DATA, elements.iter().copied()),
                (Constant::Fields(fields), _) => s.record(code::AGGREGATE, fields.iter().map(|&f| self.number(f))),
            }
        }
    }

    fn metadata(&self, s: &mut Stream) {
        for metadata in &self.module.metadata {
            match metadata {
                Metadata::String(text) => s.record(code::STRING, characters(text)),
                &Metadata::Value(value) => {
                    s.record(code::VALUE, [self.module.type_of(value).into(), self.number(value)])
                }
                Metadata::Node(items) => {
                    s.record(code::NODE, items.iter().map(|i| i.map_or(0, |id| u64::from(id.0) + 1)))
                }
            }
        }
        for (name, node) in &self.module.named_metadata {
            s.record(code::NAME, characters(name.as_bytes()));
            s.record(code::NAMED_NODE, [node.0.into()]);
        }
    }

    fn inst(&self, s: &mut Stream, Inst { kind, ty, operands }: &Inst, own: u64) {
        let module = self.module;
        let back = |&value: &Ref| own - self.number(value);
        let all = operands.iter().map(back);
        let at = |index: usize| back(&operands[index]);
        let absolute = |index: usize| self.number(operands[index]);
        let aligned = |ty| alignment(module.size_of(ty));
        match *kind {
            Kind::Binary(Operator(_, number), fast) => {
                s.record(code::BINARY, all.chain([number.into()]).chain(fast.then_some(ALL_FAST_MATH)));
            }
            Kind::Compare(predicate) => s.record(code::COMPARE, all.chain([predicate.into()])),
            Kind::Cast(Operator(_, number)) => s.record(code::CAST, [at(0), (*ty).into(), number.into()]),
            Kind::Select => s.record(code::SELECT, [at(1), at(2), at(0)]),
            Kind::Extract(field) => s.record(code::EXTRACT, [at(0), field.into()]),
            Kind::Call(_) => s.record(
                code::CALL,
                [0, EXPLICIT_CALL_TYPE, module.inner(module.type_of(operands[0])).into()].into_iter().chain(all),
            ),
            Kind::Alloca => {
                let array = module.inner(*ty);
                let count = module.type_of(operands[0]);
                s.record(
                    code::ALLOCA,
                    [array.into(), count.into(), absolute(0), aligned(module.inner(array)) | EXPLICIT_ALLOCA_TYPE],
                );
            }
            Kind::Element => {
                s.record(code::ELEMENT, [0, module.inner(module.type_of(operands[0])).into()].into_iter().chain(all))
            }
            Kind::Load => s.record(code::LOAD, [at(0), (*ty).into(), aligned(*ty), 0]),
            Kind::Store => s.record(code::STORE, all.chain([aligned(module.type_of(operands[1])), 0])),
            Kind::Atomic(Operator(_, number)) => {
                s.record(code::ATOMIC, all.chain([number.into(), 0, SEQUENTIALLY_CONSISTENT, ACROSS_THREADS]));
            }
            Kind::CompareExchange => {
                let orderings = [0, SEQUENTIALLY_CONSISTENT, ACROSS_THREADS, SEQUENTIALLY_CONSISTENT, 0];
                s.record(code::COMPARE_EXCHANGE, all.chain(orderings));
            }
            Kind::Phi => {
                let pair = |pair: &[Ref]| [signed(own as i64 - self.number(pair[0]) as i64), self.number(pair[1])];
                s.record(code::PHI, [(*ty).into()].into_iter().chain(operands.chunks(2).flat_map(pair)));
            }
            Kind::Branch if operands.len() == 1 => s.record(code::BRANCH, [absolute(0)]),
            Kind::Branch => s.record(code::BRANCH, [absolute(1), absolute(2), at(0)]),
            Kind::Switch => {
                let value = [module.type_of(operands[0]).into(), at(0)];
                s.record(code::SWITCH, value.into_iter().chain((1..operands.len()).map(absolute)));
            }
            Kind::Return => s.record(code::RETURN, []),
        }
    }
}

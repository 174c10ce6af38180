//! The static record of an opcode, generic or machine.

use crate::analysis::known_bits::Transfer;
use crate::interpret::{Execute, Primitive};
use crate::{
    Bank, Builder, Clobber, Clobbers, Flags, FpClass, Function, Inst, IntPredicate, Register, RegisterSet, Type, Value,
};
use bitflags::bitflags;
use std::fmt;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// An operation. Any crate can declare more with `opcodes!` or `instructions!`.
#[derive(Clone, Copy)]
pub struct Opcode(&'static Record);

impl Opcode {
    /// The name in gMIR text.
    pub fn name(self) -> &'static str {
        self.declaration().name
    }

    /// The names of the LLVM instructions or intrinsics that this stands for.
    pub fn llvm_names(self) -> &'static [&'static str] {
        self.declaration().llvm
    }

    /// The names of the instructions of SPIR-V and of GLSL.std.450 that this stands for, with the same operands.
    pub fn spirv_names(self) -> &'static [&'static str] {
        self.declaration().spirv
    }

    /// How many operands it has, leaving out repeated ones.
    pub fn operand_count(self) -> usize {
        self.declaration().operands.fixed.len()
    }

    /// Whether its declaration has an operand called `name`.
    pub fn has_operand(self, name: &str) -> bool {
        self.declaration().operands.fixed.iter().any(|field| field.0 == name)
    }

    /// Whether the operand at `position` is an immediate.
    pub fn takes_immediate(self, position: usize) -> bool {
        matches!(self.declaration().operands.get(position), Some((_, FieldKind::Immediate(_))))
    }

    /// Whether the declaration has any of `properties`.
    #[inline]
    pub fn is(self, properties: Properties) -> bool {
        self.0.properties.intersects(properties)
    }

    #[inline]
    pub(crate) fn properties(self) -> Properties {
        self.0.properties
    }

    /// The CPU features that a machine instruction needs, as bits of the target's feature set.
    #[cold]
    pub fn needs(self) -> u64 {
        let Declaration { needs, class_needs, .. } = self.declaration();
        let bits = class_needs | needs.map_or(0, |needs| needs());
        self.0.needs.store(bits, Relaxed);
        bits
    }

    /// Whether `features` has all that it needs.
    #[inline]
    pub(crate) fn runs_with(self, features: u64) -> bool {
        self.0.needs.load(Relaxed) & !features == 0 || self.needs() & !features == 0
    }

    /// A small number that no other opcode in this process has, for dense tables.
    #[inline]
    pub fn index(self) -> usize {
        #[cold]
        fn assign(index: &AtomicU32) -> u32 {
            static NEXT: AtomicU32 = AtomicU32::new(1);
            let fresh = NEXT.fetch_add(1, Relaxed);
            index.compare_exchange(0, fresh, Relaxed, Relaxed).map_or_else(|winner| winner, |_| fresh)
        }
        match self.0.index.load(Relaxed) {
            0 => assign(&self.0.index) as usize,
            index => index as usize,
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn declaration(self) -> &'static Declaration {
        self.0.declaration
    }

    /// Whether some operand, result or side effect needs particular registers, or there are several results.
    #[inline]
    pub(crate) fn is_constrained(self) -> bool {
        self.0.is_constrained
    }

    /// What every instruction of this opcode overwrites.
    #[inline]
    pub(crate) fn clobbers(self) -> Clobbers {
        Clobbers { whole: self.declaration().clobbers, partial: self.declaration().partial_clobber }
    }

    /// For each type parameter, whether an operand carries it and not a result, and at which position.
    #[inline]
    pub(crate) fn carriers(self) -> [Option<(bool, u8)>; 2] {
        self.0.carriers
    }

    /// Those of `flags` that mean something on this opcode.
    pub(crate) fn applicable(self, mut flags: Flags) -> Flags {
        if !self.is(Properties::STRICT) {
            flags.remove(Flags::STRICT);
        }
        if !self.is(Properties::READS | Properties::WRITES) {
            flags.remove(Flags::VOLATILE);
        }
        if !self.is(Properties::TERMINATOR) {
            flags.remove(Flags::LIKELY);
        }
        flags
    }
}

impl PartialEq for Opcode {
    #[inline]
    fn eq(&self, other: &Opcode) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Opcode {}

impl std::hash::Hash for Opcode {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Where a declaration or a rule was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// The path of the file.
    pub file: &'static str,
    /// The line where it starts.
    pub line: u32,
    /// Its text, on one line.
    pub text: &'static str,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.text)
    }
}

bitflags! {
    /// The flags in a declaration's braces.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Properties: u32 {
        /// Each lane of a result depends only on the same lane of the operands.
        const LANEWISE = 1;
        /// The first two operands can change places.
        const COMMUTATIVE = 1 << 1;
        /// It has no value operands and is in no block: a constant or an address.
        const FLOATING = 1 << 2;
        /// It ends a block. Its block operands are the successors.
        const TERMINATOR = 1 << 3;
        /// It reads memory.
        const READS = 1 << 4;
        /// It writes memory or has another effect.
        const WRITES = 1 << 5;
        /// It may raise FP exceptions or round, so it has a strict form.
        const STRICT = 1 << 6;
        /// Its meaning is up to the target, so the interpreter cannot run it.
        const OPAQUE = 1 << 7;
        /// It is a machine instruction.
        const MACHINE = 1 << 8;
        /// Its results are written before all its operands are read.
        const EARLY = 1 << 9;
        /// It takes any number of further results and operands in fixed registers, and of clobbers among its operands.
        const VARIADIC = 1 << 10;
        /// It calls a function, so it needs the frame and overwrites the registers that calls do.
        const CALL = 1 << 11;
        /// It jumps to the address of a label.
        const COMPUTED = 1 << 12;
        /// The block that it ends is not expected to run.
        const COLD = 1 << 13;
        /// It is as cheap as a load and leaves the condition flags alone, so it may be repeated anywhere.
        const CHEAP = 1 << 14;
        /// In a [`RELAXED`](crate::Attributes::RELAXED) function its result is not tied, and only there may it take an
        /// address in place of a register.
        const RELAXED = 1 << 15;
        /// It may take a mask as a further operand, and after that the value whose lanes it keeps where that is clear.
        const MASKED = 1 << 16;
        /// It reads or writes a numbered variable, which SSA construction turns into values and phis.
        const VARIABLE = 1 << 17;
        /// It only marks a value as a reference, and the pass that makes stack maps removes it.
        const MARKER = 1 << 18;
        /// It has a trap code, so it keeps its own address and position, and is never merged with an equal one.
        const TRAPS = 1 << 19;
        /// Its last digits may differ from one target or library to the next.
        const APPROXIMATE = 1 << 20;
        /// Its result may wrap, which the flags `NUW` and `NSW` rule out.
        const WRAPS = 1 << 21;
        /// The flag `EXACT` has a meaning on it.
        const EXACT = 1 << 22;
        /// Its meaning depends on the frame of the function that it is in, so that function is not inlined.
        const FRAME = 1 << 23;
        /// It starts or ends a stretch of code whose faults have a trap code.
        const FAULTS = 1 << 24;
        /// One of its operands may be a register or an address.
        const FOLDS = 1 << 25;
        /// No operands make it undefined behaviour, so it may run where the program would not have run it.
        const TOTAL = 1 << 26;
        /// Its effect changes no memory, so a value that was loaded before it is still right after it.
        const SPARES_MEMORY = 1 << 27;
        /// Control may come back to just behind it from any later call, as it does to `setjmp`.
        const RETURNS_TWICE = 1 << 28;
        /// It asks what the optimizer has found out, and its `lower` is the answer that nothing is known.
        const QUERY = 1 << 29;
    }
}

/// A set of types: a type parameter's bound.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Class(u8);

#[doc(hidden)]
#[allow(non_upper_case_globals)]
impl Class {
    // The low nibble has a bit for each kind of scalar, and the high nibble for vectors of them.
    pub const Int: Class = Class(0x22);
    pub const Float: Class = Class(0x44);
    pub const Pointer: Class = Class(0x88);
    pub const Scalar: Class = Class(0x0e);
    pub const Vector: Class = Class(0xe0);
    pub const Any: Class = Class(0xee);

    pub const fn union(self, other: Class) -> Class {
        Class(self.0 | other.0)
    }

    pub const fn intersection(self, other: Class) -> Class {
        Class(self.0 & other.0)
    }

    /// The least class that has all of `types`.
    pub const fn of(types: &[Type]) -> Class {
        let [ty, rest @ ..] = types else { return Class(0) };
        let lanes = Class(1 << (ty.raw() >> Type::KIND_SHIFT)).at_any_length();
        lanes.intersection(if ty.is_vector() { Class::Vector } else { Class::Scalar }).union(Class::of(rest))
    }

    /// The scalars and the vectors of each kind of lane that it has.
    pub(super) const fn at_any_length(self) -> Class {
        Class(self.0 | self.0.rotate_left(4))
    }

    /// Whether it has none of the types of `other`. A class with no types comes from a mistake that has its own error.
    pub(super) const fn excludes(self, other: Class) -> bool {
        other.0 != 0 && self.0 & other.0 == 0
    }

    #[inline]
    pub const fn contains(self, ty: Type) -> bool {
        let kinds = if ty.is_vector() { self.0 >> 4 } else { self.0 };
        ty.is_valid() && kinds >> (ty.raw() >> Type::KIND_SHIFT) & 1 != 0
    }
}

/// The field whose type a type parameter is.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Carrier {
    Result(usize),
    Operand(usize),
}

#[doc(hidden)]
pub struct TypeParameter {
    pub class: Class,
    pub bound: &'static str,
    pub carrier: Carrier,
}

/// How the type of a value follows from the type parameters.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum TypeRule {
    Parameter(usize),
    Bool(usize),
    Bits(usize),
    Element(usize),
    Literal(Type),
}

impl TypeRule {
    #[inline]
    pub fn apply(self, parameters: [Type; 2]) -> Type {
        match self {
            TypeRule::Parameter(index) => parameters[index & 1],
            TypeRule::Bool(index) => parameters[index & 1].with_element(Type::I1),
            TypeRule::Bits(index) => parameters[index & 1].lane_flags(),
            TypeRule::Element(index) => parameters[index & 1].element(),
            TypeRule::Literal(ty) => ty,
        }
    }
}

/// The numbers that an immediate operand may hold.
#[non_exhaustive]
pub enum ImmediateKind {
    /// Any from the first to the second.
    Range(i64, i64),
    /// An index into these names, which the text shows in lower case.
    Names(&'static [&'static str]),
    /// A power of two.
    Alignment,
    /// One of these.
    OneOf(&'static [i64]),
}

/// What may stand in one position of an instruction.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum FieldKind {
    /// A value of a generic instruction.
    Value(TypeRule),
    /// A value of any type that crosses a call.
    Argument,
    /// A register of a bank.
    Register(&'static Bank),
    /// The given register, or any that the instruction names.
    Fixed(Option<Register>),
    /// An immediate.
    Immediate(&'static ImmediateKind),
    /// The bits of a constant of the first type parameter.
    Constant,
    /// A block.
    Block,
    /// A symbol of the module.
    Symbol,
    /// A routine outside the module.
    External,
    /// A stack slot.
    Slot,
    /// A place in memory.
    Address,
}

/// The results or the operands of an opcode: fixed ones, then a group that repeats.
#[doc(hidden)]
pub struct Fields {
    pub fixed: &'static [(&'static str, FieldKind)],
    pub repeated: &'static [(&'static str, FieldKind)],
}

impl Fields {
    pub(super) const NONE: Fields = Fields { fixed: &[], repeated: &[] };

    /// The field at `position`.
    #[inline]
    pub fn get(&self, position: usize) -> Option<&'static (&'static str, FieldKind)> {
        let repeated = || self.repeated.get((position - self.fixed.len()).checked_rem(self.repeated.len())?);
        self.fixed.get(position).or_else(repeated)
    }

    #[inline]
    pub fn admits(&self, count: usize) -> bool {
        count == self.fixed.len()
            || count > self.fixed.len() && (count - self.fixed.len()).checked_rem(self.repeated.len()) == Some(0)
    }
}

/// How widening fills the new bits of an operand.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extension {
    Any,
    Zero,
    Sign,
    Float,
}

/// How the legalizer takes an instruction apart, when one of its types is in no bank. See `legalize/split.rs`.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Split {
    Resize(Extension),
    Merge,
    Unmerge,
    Bitcast,
    EachPart,
    Phi,
    BuildVector,
    Extract,
    Insert,
    Subvector,
    Concatenate,
    Load,
    Store,
}

/// Builds the replacement of an instruction, and appends its results. The type is what the step widens or narrows to.
pub type Expansion = fn(&mut Builder, Inst, Type, &mut Vec<Value>);
#[doc(hidden)]
pub type Requirement = (fn(&Function, Inst) -> bool, &'static str);

#[doc(hidden)]
pub struct Declaration {
    pub name: &'static str,
    pub doc: &'static str,
    pub source: Source,
    pub properties: Properties,
    pub parameters: &'static [TypeParameter],
    pub results: Fields,
    pub operands: Fields,
    pub require: Option<Requirement>,

    pub llvm: &'static [&'static str],
    pub spirv: &'static [&'static str],
    pub libm: Option<&'static str>,
    pub runtime: Option<&'static str>,

    pub eval: Option<Expansion>,
    pub primitive: Option<Primitive>,
    pub execute: Option<Execute>,
    pub classes: Option<fn(&[FpClass]) -> FpClass>,
    pub known_bits: Option<Transfer>,
    /// For a reduction, the opcode that combines two lanes.
    pub reduces: Option<Opcode>,
    /// For an integer minimum or maximum, the predicate under which it gives its first operand.
    pub picks: Option<IntPredicate>,

    pub extensions: &'static [Extension],
    pub widen: Option<Expansion>,
    pub narrow: Option<Expansion>,
    pub lower: Option<Expansion>,
    pub libcall: Option<Expansion>,
    pub split: Option<Split>,

    pub tied: Option<usize>,
    pub clobbers: RegisterSet,
    pub partial_clobber: Clobber,
    /// An operand that may stay in memory, and the instruction that reads it from there.
    pub folded: Option<(usize, Opcode)>,
    pub variants: super::Variants,
    /// The bit above which the register of each result is zero.
    pub zero_above: Option<u32>,
    /// The CPU features that its row names. It is a function, since a plugin's features get their bits at run time.
    pub needs: Option<fn() -> u64>,
    /// The CPU features that its register classes need.
    pub class_needs: u64,
    pub encoding: &'static str,
    pub meaning: Option<super::Meaning>,
}

impl Declaration {
    pub const EMPTY: Declaration = Declaration {
        name: "",
        doc: "",
        source: Source { file: "", line: 0, text: "" },
        properties: Properties::empty(),
        parameters: &[],
        results: Fields::NONE,
        operands: Fields::NONE,
        require: None,
        llvm: &[],
        spirv: &[],
        libm: None,
        runtime: None,
        eval: None,
        primitive: None,
        execute: None,
        classes: None,
        known_bits: None,
        reduces: None,
        picks: None,
        extensions: &[],
        widen: None,
        narrow: None,
        lower: None,
        libcall: None,
        split: None,
        tied: None,
        clobbers: RegisterSet::EMPTY,
        partial_clobber: Clobber::NONE,
        folded: None,
        variants: super::Variants::NONE,
        zero_above: None,
        needs: None,
        class_needs: 0,
        encoding: "",
        meaning: None,
    };
}

/// A declaration, with the index that it gets on first use and the facts that are asked of every instruction. Records
/// are small, since they are in writable pages that each process has to copy.
#[doc(hidden)]
pub struct Record {
    index: AtomicU32,
    properties: Properties,
    carriers: [Option<(bool, u8)>; 2],
    is_constrained: bool,
    /// The features that it needs, or all bits until those are known.
    needs: AtomicU64,
    declaration: &'static Declaration,
}

impl Record {
    pub const fn new(declaration: &'static Declaration) -> Record {
        const fn carrier(parameters: &[TypeParameter]) -> Option<(bool, u8)> {
            match parameters {
                [] => None,
                [TypeParameter { carrier: Carrier::Result(at), .. }, ..] => Some((false, *at as u8)),
                [TypeParameter { carrier: Carrier::Operand(at), .. }, ..] => Some((true, *at as u8)),
            }
        }
        const fn has_fixed(fields: &[(&str, FieldKind)]) -> bool {
            matches!(fields, [(_, kind), rest @ ..] if matches!(kind, FieldKind::Fixed(_)) || has_fixed(rest))
        }
        let &Declaration { properties, parameters, ref results, ref operands, clobbers, .. } = declaration;
        let carriers = [carrier(parameters), if let [_, rest @ ..] = parameters { carrier(rest) } else { None }];
        let is_constrained = properties.intersects(Properties::EARLY.union(Properties::VARIADIC))
            || !clobbers.union(declaration.partial_clobber.registers()).is_empty()
            || results.fixed.len() > 1
            || has_fixed(results.fixed)
            || has_fixed(operands.fixed);
        let needs = AtomicU64::new(if declaration.needs.is_some() { u64::MAX } else { declaration.class_needs });
        Record { index: AtomicU32::new(0), properties, carriers, is_constrained, needs, declaration }
    }

    pub const fn opcode(&'static self) -> Opcode {
        Opcode(self)
    }
}

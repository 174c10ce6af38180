//! A module as LLVM 3.7 assembly, which DXC's assembler reads.

use super::*;
use gisel::text::quoted;
use std::fmt::{self, Display, Formatter, from_fn};

const FLOAT_PREDICATES: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"];
const INT_PREDICATES: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

fn name(text: &[u8]) -> String {
    let is_plain = text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte));
    match text.first() {
        Some(first) if is_plain && !first.is_ascii_digit() => String::from_utf8_lossy(text).into(),
        _ => quoted(text).to_string(),
    }
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// An f32 is written as the f64 of the same value. Converting a NaN could change it, so its bits are moved instead.
fn float(width: u32, bits: u64) -> String {
    let single = f32::from_bits(bits as u32);
    let wide = match width {
        16 => return format!("0xH{bits:04X}"),
        32 if single.is_nan() => bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29,
        32 => f64::from(single).to_bits(),
        _ => bits,
    };
    let number = f64::from_bits(wide);
    let decimal = format!("{:?}", f64::from_bits(wide));
    if number.is_finite() && decimal.len() <= 12 && !decimal.contains('e') { decimal } else { format!("0x{wide:016X}") }
}

impl Module {
    fn type_text(&self, ty: TypeId) -> impl Display {
        from_fn(move |f| match self[ty] {
            Type::Void => f.write_str("void"),
            Type::Int(width) => write!(f, "i{width}"),
            Type::Float(width) => f.write_str(["half", "float", "double"][width as usize / 32]),
            Type::Pointer(inner, 0) => write!(f, "{}*", list(self.types_text(&[inner]))),
            Type::Pointer(inner, space) => write!(f, "{} addrspace({space})*", list(self.types_text(&[inner]))),
            Type::Array(inner, count) => write!(f, "[{count} x {}]", list(self.types_text(&[inner]))),
            Type::Vector(inner, count) => write!(f, "<{count} x {}>", list(self.types_text(&[inner]))),
            Type::Struct(ref own, ref fields) if own.is_empty() => write!(f, "{{ {} }}", list(self.types_text(fields))),
            Type::Struct(ref own, _) => write!(f, "%{}", name(own.as_bytes())),
            Type::Function(result, ref parameters) => {
                write!(f, "{} ({})", list(self.types_text(&[result])), list(self.types_text(parameters)))
            }
        })
    }

    fn types_text(&self, types: &[TypeId]) -> Vec<String> {
        types.iter().map(|&ty| self.type_text(ty).to_string()).collect()
    }

    fn scalar_text(&self, ty: TypeId, bits: u64) -> String {
        match self[ty] {
            Type::Int(1) => (bits != 0).to_string(),
            Type::Int(width) => ((bits as i64) << (64 - width) >> (64 - width)).to_string(),
            Type::Float(width) => float(width, bits),
            _ => "zeroinitializer".into(),
        }
    }

    fn value(&self, value: Ref) -> String {
        match value {
            Ref::Global(index) => format!("@{}", name(&self.globals[index as usize].name)),
            Ref::Function(index) => format!("@{}", name(&self.functions[index as usize].name)),
            Ref::Inst(index) => format!("%v{index}"),
            Ref::Block(index) => format!("%b{index}"),
            Ref::Constant(index) => match &self.constants[index as usize] {
                (_, Constant::Undefined) => "undef".into(),
                &(ty, Constant::Zero) => self.scalar_text(ty, 0),
                &(ty, Constant::Bits(bits)) => self.scalar_text(ty, bits),
                (ty, Constant::Data(elements)) => {
                    let ty = self.inner(*ty);
                    let element = |&bits| format!("{} {}", self.type_text(ty), self.scalar_text(ty, bits));
                    format!("[{}]", list(elements.iter().map(element)))
                }
                (_, Constant::Fields(fields)) => format!("{{ {} }}", self.typed(fields)),
            },
        }
    }

    fn typed(&self, values: &[Ref]) -> String {
        list(values.iter().map(|&value| match value {
            Ref::Block(_) => format!("label {}", self.value(value)),
            _ => format!("{} {}", self.type_text(self.type_of(value)), self.value(value)),
        }))
    }

    fn inst_text(&self, f: &mut Formatter, Inst { kind, ty, operands }: &Inst) -> fmt::Result {
        let result = self.type_text(*ty);
        let all = self.typed(operands);
        let pair = || format!("{}, {}", self.typed(&operands[..1]), self.value(operands[1]));
        let flag = |fast| if fast { " fast" } else { "" };
        match *kind {
            Kind::Binary(Operator(word, _), fast) => write!(f, "{word}{} {}", flag(fast), pair()),
            Kind::Compare(number @ FIRST_INT_PREDICATE..) => {
                write!(f, "icmp {} {}", INT_PREDICATES[usize::from(number - FIRST_INT_PREDICATE)], pair())
            }
            Kind::Compare(number) => write!(f, "fcmp {} {}", FLOAT_PREDICATES[number as usize], pair()),
            Kind::Cast(Operator(word, _)) => write!(f, "{word} {all} to {result}"),
            Kind::Select => write!(f, "select {all}"),
            Kind::Extract(field) => write!(f, "extractvalue {all}, {field}"),
            Kind::Call(operation) => {
                write!(f, "call {result} {}({})  ; {operation}", self.value(operands[0]), self.typed(&operands[1..]))
            }
            Kind::Alloca => {
                let array = self.inner(*ty);
                write!(f, "alloca {}, align {}", self.type_text(array), self.size_of(self.inner(array)))
            }
            Kind::Element => {
                write!(f, "getelementptr {}, {all}", self.type_text(self.inner(self.type_of(operands[0]))))
            }
            Kind::Load => write!(f, "load {result}, {all}, align {}", self.size_of(*ty)),
            Kind::Store => {
                let align = self.size_of(self.type_of(operands[1]));
                write!(f, "store {}, align {align}", self.typed(&[operands[1], operands[0]]))
            }
            Kind::Atomic(Operator(word, _)) => write!(f, "atomicrmw {word} {all} seq_cst"),
            Kind::CompareExchange => write!(f, "cmpxchg {all} seq_cst seq_cst"),
            Kind::Phi => {
                let incoming = |pair: &[Ref]| format!("[ {}, {} ]", self.value(pair[0]), self.value(pair[1]));
                write!(f, "phi {result} {}", list(operands.chunks(2).map(incoming)))
            }
            Kind::Branch => write!(f, "br {all}"),
            Kind::Switch => {
                writeln!(f, "switch {} [", self.typed(&operands[..2]))?;
                operands[2..].chunks(2).try_for_each(|case| writeln!(f, "    {}", self.typed(case)))?;
                f.write_str("  ]")
            }
            Kind::Return => f.write_str("ret void"),
        }
    }

    fn metadata_text(&self, f: &mut Formatter) -> fmt::Result {
        self.named_metadata.iter().try_for_each(|(name, node)| writeln!(f, "!{name} = !{{!{}}}", node.0))?;
        let item = |id: &Option<MetadataId>| match id.map(|id| (id.0, &self.metadata[id.0 as usize])) {
            None => "null".into(),
            Some((_, Metadata::String(text))) => format!("!{}", quoted(text)),
            Some((_, &Metadata::Value(value))) => self.typed(&[value]),
            Some((number, Metadata::Node(_))) => format!("!{number}"),
        };
        for (number, metadata) in self.metadata.iter().enumerate() {
            if let Metadata::Node(items) = metadata {
                writeln!(f, "!{number} = !{{{}}}", list(items.iter().map(item)))?;
            }
        }
        Ok(())
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "target datalayout = \"{}\"\ntarget triple = \"{TRIPLE}\"\n", self.data_layout())?;
        for ty in &self.types {
            if let Type::Struct(own, fields) = ty
                && !own.is_empty()
            {
                writeln!(f, "%{} = type {{ {} }}", name(own.as_bytes()), list(self.types_text(fields)))?;
            }
        }
        for Global { name: own, pointer, constant, initializer, align } in &self.globals {
            let (linkage, contents) = match *initializer {
                Some(value) => ("internal", self.typed(&[value])),
                None => ("external", self.type_text(self.inner(*pointer)).to_string()),
            };
            let space = if let Type::Pointer(_, space @ 1..) = self[*pointer] {
                format!(" addrspace({space})")
            } else {
                String::new()
            };
            let word = if *constant { "constant" } else { "global" };
            writeln!(f, "@{} = {linkage}{space} {word} {contents}, align {align}", name(own))?;
        }
        writeln!(f, "\ndefine void {}() {{", self.value(Ref::Function(0)))?;
        let mut blocks = 0..;
        let mut starts_block = true;
        for (index, inst) in self.body() {
            if std::mem::replace(&mut starts_block, inst.kind.ends_block()) {
                writeln!(f, "b{}:", blocks.next().unwrap_or(0))?;
            }
            let result = if self[inst.ty] == Type::Void { String::new() } else { format!("%v{index} = ") };
            writeln!(f, "  {result}{}", from_fn(|f| self.inst_text(f, inst)))?;
        }
        writeln!(f, "}}\n")?;
        for function in &self.functions {
            if let (Some(effect), Type::Function(result, parameters)) = (function.effect, &self[function.ty]) {
                let attributes: String = effect.attributes().iter().map(|(word, _)| format!(" {word}")).collect();
                let result = self.type_text(*result);
                let parameters = list(self.types_text(parameters));
                writeln!(f, "declare {result} @{}({parameters}){attributes}", name(&function.name))?;
            }
        }
        writeln!(f)?;
        self.metadata_text(f)
    }
}

//! Printing. Values and blocks are renumbered in order, so printing what was parsed gives the same text.

use super::scanner::{name, quoted};
use crate::dsl::{Field, FieldKind, ImmediateKind, Properties};
use crate::generic::G_CALL;
use crate::{
    Address, Attributes, Base, Block, Constant, Data, DataRelocation, DataType, Definition, Flags, Frame, Function,
    IndexExtension, Inst, Linkage, Module, Operand, PassingFlags, Register, RegisterSet, Shape, Stage, Symbol,
    SymbolId, TlsModel, Type, Value, Visibility, Vocabulary,
};
use rustc_hash::FxHashMap;
use std::fmt::{self, Write};

/// The text of `module`. `vocabulary` names the physical registers.
pub fn print(module: &Module, vocabulary: &Vocabulary) -> String {
    let mut printer =
        Printer { module, vocabulary, out: String::new(), types: Vec::new(), structs: FxHashMap::default() };
    printer.module().expect("writing to a string cannot fail");
    let triple = module.triple.as_ref().map(|triple| format!("target {}\n", quoted(triple.as_bytes())));
    format!("gmir {}\n{}{}{}", super::VERSION, triple.unwrap_or_default(), printer.types.concat(), printer.out)
}

/// One instruction of `function`, whose values and blocks keep their own numbers, so that stages can be compared.
pub fn instruction(module: &Module, vocabulary: &Vocabulary, function: &Function, inst: Inst) -> String {
    let mut printer =
        Printer { module, vocabulary, out: String::new(), types: Vec::new(), structs: FxHashMap::default() };
    let mut numbers = Numbers { function, values: FxHashMap::default(), blocks: FxHashMap::default() };
    for operand in function.results(inst).iter().chain(function.operands(inst)) {
        operand.each_value(|value| {
            numbers.values.insert(value, value.index());
        });
        numbers.blocks.extend(operand.block().map(|block| (block, block.index())));
    }
    printer.instruction(&numbers, inst).expect("writing to a string cannot fail");
    printer.out.trim().to_owned()
}

pub(super) struct Printer<'a> {
    pub module: &'a Module,
    vocabulary: &'a Vocabulary,
    pub out: String,
    /// The definitions of the struct types, which are numbered so that nesting cannot multiply the text.
    types: Vec<String>,
    structs: FxHashMap<StructKey, usize>,
}

#[derive(PartialEq, Eq, Hash)]
enum StructKey {
    Address(usize),
    Text(String),
}

/// The numbers of one function's values and blocks.
pub(super) struct Numbers<'a> {
    pub function: &'a Function,
    pub values: FxHashMap<Value, usize>,
    pub blocks: FxHashMap<Block, usize>,
}

impl Numbers<'_> {
    /// Numbers the values, and gives each block with the instructions that are shown in it. A floating instruction is
    /// shown ahead of its first use.
    fn number_values(&mut self) -> Vec<(Block, Vec<Inst>)> {
        let function = self.function;
        let is_generic = function.stage < Stage::Select;
        let mut blocks = Vec::new();
        for block in function.blocks() {
            let mut shown = Vec::new();
            for inst in function.insts(block) {
                let values = function.operands(inst).iter().filter_map(|operand| operand.value());
                let floating = values.filter_map(|value| function.floating(value).filter(|_| is_generic));
                for inst in floating.chain([inst]) {
                    let known = self.values.len();
                    for value in function.results(inst).iter().filter_map(|result| result.value()) {
                        let next = self.values.len();
                        self.values.entry(value).or_insert(next);
                    }
                    if self.values.len() > known || !function.opcode(inst).is(Properties::FLOATING) {
                        shown.push(inst);
                    }
                }
            }
            blocks.push((block, shown));
        }
        blocks
    }
}

pub(crate) fn flag_names<F: bitflags::Flags>(flags: F) -> String {
    flags.iter_names().map(|(name, _)| format!(" {}", name.to_lowercase())).collect()
}

impl Printer<'_> {
    pub fn symbol(&self, id: SymbolId) -> String {
        format!("@{}", name(self.module[id].name()))
    }

    fn data_type(&mut self, ty: &DataType) -> String {
        match &ty.shape {
            Shape::Value(value) if ty.size == DataType::from(*value).size => value.to_string(),
            Shape::Value(value) => format!("{value} / {}", ty.size),
            Shape::Array(element, count) => format!("[{count} x {}]", self.data_type(element)),
            Shape::Struct(fields) => {
                let address = StructKey::Address(fields.as_ptr() as usize);
                if let Some(number) = self.structs.get(&address) {
                    return format!("!{number}");
                }
                let fields: Vec<_> =
                    fields.iter().map(|(at, field)| format!("{at}: {}", self.data_type(field))).collect();
                let text = format!("{{{}}} / {}", fields.join(", "), ty.size);
                let next = self.types.len();
                let number = *self.structs.entry(StructKey::Text(text.clone())).or_insert_with(|| {
                    self.types.push(format!("type !{next} = {text}\n"));
                    next
                });
                self.structs.insert(address, number);
                format!("!{number}")
            }
        }
    }

    fn module(&mut self) -> fmt::Result {
        let module = self.module;
        if let Some(source) = &module.source {
            writeln!(self.out, "source {}", quoted(source))?;
        }
        for producer in &module.producers {
            writeln!(self.out, "producer {}", quoted(producer))?;
        }
        for (lines, _) in &module.assembly {
            writeln!(self.out, "assembly {}", quoted(lines.as_bytes()))?;
        }
        if !module.protections.is_empty() {
            writeln!(self.out, "protects{}", flag_names(module.protections))?;
        }
        if !module.liberties.is_empty() {
            writeln!(self.out, "allows{}", flag_names(module.liberties))?;
        }
        if module.has_unchecked_calls {
            self.out.push_str("unchecked calls\n");
        }
        for (id, symbol) in module.symbols() {
            let keyword = match &symbol.definition {
                Definition::Imported | Definition::Deferred => "import",
                Definition::Function(_) => "\nfunction",
                Definition::Data(data) if data.constant => "constant",
                Definition::Data(_) => "variable",
                Definition::Alias(..) => "alias",
                Definition::Label => "label",
            };
            write!(self.out, "{keyword} {}", self.symbol(id))?;
            self.properties(symbol)?;
            match &symbol.definition {
                Definition::Function(function) => self.function(function)?,
                Definition::Data(data) => self.data(data)?,
                Definition::Alias(target, offset) => write!(self.out, " = {} + {offset}", self.symbol(*target))?,
                _ => {}
            }
            self.out.push('\n');
        }
        for (keyword, list) in [("constructor", &module.constructors), ("destructor", &module.destructors)] {
            for &(priority, id) in list {
                writeln!(self.out, "{keyword} {priority} {}", self.symbol(id))?;
            }
        }
        self.debug_info()
    }

    fn properties(&mut self, symbol: &Symbol) -> fmt::Result {
        let words = [
            (symbol.linkage != Linkage::External).then(|| symbol.linkage.to_string()),
            (symbol.visibility != Visibility::Default).then(|| symbol.visibility.to_string()),
            symbol.dso_local.then(|| "dso_local".into()),
            symbol.thread_local.then(|| "thread_local".into()),
            (symbol.tls_model != TlsModel::GeneralDynamic).then(|| symbol.tls_model.to_string()),
            symbol.indirect.then(|| "indirect".into()),
            symbol.align.map(|align| format!("align {}", align.bytes())),
            symbol.section.as_ref().map(|section| format!("section {}", quoted(section))),
            symbol.comdat.as_ref().map(|comdat| format!("comdat {}", quoted(comdat))),
            symbol.nodeduplicate.then(|| "nodeduplicate".into()),
            symbol.retained.then(|| "retained".into()),
            symbol.excluded.then(|| "excluded".into()),
            symbol.nobits.then(|| "nobits".into()),
            symbol.associated.map(|partner| format!("associated {}", self.symbol(partner))),
            symbol.large.then(|| "large".into()),
            symbol.direct.then(|| "direct".into()),
            symbol.nonlazybind.then(|| "nonlazybind".into()),
            symbol.declared.as_ref().filter(|_| !symbol.is_function()).map(|own| format!("signature {own}")),
        ];
        words.iter().flatten().try_for_each(|word| write!(self.out, " {word}"))?;
        self.out.push_str(&flag_names(symbol.traits));
        let shader = super::shader::pairs(symbol.shader());
        for (key, value) in shader.iter().map(|(key, value)| (*key, value.as_str())).chain(symbol.attributes()) {
            write!(self.out, " {}={}", quoted(key.as_bytes()), quoted(value.as_bytes()))?;
        }
        Ok(())
    }

    fn data(&mut self, data: &Data) -> fmt::Result {
        let ty = self.data_type(&data.ty);
        write!(self.out, " = {ty}, {}", quoted(&data.bytes))?;
        for DataRelocation { offset, size, symbol, minus, addend } in &data.relocations {
            let minus = minus.map(|minus| format!(" - {}", self.symbol(minus))).unwrap_or_default();
            write!(
                self.out,
                ",\n  {offset}: {} {}{minus} + {addend}",
                Type::int(8 * u32::from(*size)),
                self.symbol(*symbol)
            )?;
        }
        Ok(())
    }

    fn function(&mut self, function: &Function) -> fmt::Result {
        let returns: Vec<_> = function.returns.iter().map(Type::to_string).collect();
        write!(self.out, " -> ({}){}", returns.join(", "), flag_names(function.attributes))?;
        self.out.extend(function.options.as_deref().map(super::options::print));
        if let Some(features) = &function.features {
            write!(self.out, " features {}", quoted(features.as_bytes()))?;
        }
        if function.stage != Stage::Read {
            write!(self.out, " after {}", function.stage)?;
        }
        self.out.push_str(" {\n");
        let mut numbers =
            Numbers { function, values: FxHashMap::default(), blocks: function.blocks().zip(0..).collect() };
        if function.frame != Frame::default() {
            self.frame(&numbers)?;
        }
        for (index, slot) in function.slots.iter().enumerate() {
            let ty = self.data_type(&slot.ty);
            writeln!(self.out, "  slot.{index} = {ty}, align {}", slot.align.bytes())?;
        }
        for (index, literal) in function.literals.iter().enumerate() {
            writeln!(self.out, "  literal.{index} = {}", quoted(literal))?;
        }
        for &(symbol, block) in &function.labels {
            writeln!(self.out, "  label {} = bb.{}", self.symbol(symbol), numbers.blocks[&block])?;
        }
        let debug = function.debug.as_deref();
        self.out.extend(debug.map(|body| format!("  debug unit #{}\n", body.unit.index())));
        let mut marks = super::debug::Marks::default();
        for (block, insts) in numbers.number_values() {
            writeln!(self.out, "bb.{}:", numbers.blocks[&block])?;
            for inst in insts {
                match debug {
                    Some(body) => self.marked_instruction(&numbers, body, inst, &mut marks)?,
                    None => self.instruction(&numbers, inst)?,
                }
            }
        }
        debug.map_or(Ok(()), |body| self.debug_body(&numbers, body))?;
        self.out.write_char('}')
    }

    fn frame(&mut self, numbers: &Numbers) -> fmt::Result {
        let Frame { outgoing, align, slot_align, written, reserved, popped, tail_room, limit } = numbers.function.frame;
        write!(self.out, "  frame outgoing {outgoing} align {align}")?;
        for (word, size) in [("slots", slot_align), ("pops", popped), ("room", tail_room)] {
            if size > 0 {
                write!(self.out, " {word} {size}")?;
            }
        }
        if let Some(limit) = limit {
            self.out.push_str(" limit ");
            self.address(numbers, limit)?;
        }
        writeln!(self.out, " writes {} reserves {}", self.registers(written), self.registers(reserved))
    }

    pub fn instruction(&mut self, numbers: &Numbers, inst: Inst) -> fmt::Result {
        let function = numbers.function;
        let opcode = function.opcode(inst);
        self.out.push_str("  ");
        for (at, &result) in function.results(inst).iter().enumerate() {
            self.operand(numbers, inst, result, None)?;
            self.out.push_str(if at + 1 == function.results(inst).len() { " = " } else { ", " });
        }
        let flags = match function.flags(inst) {
            // The flags of conventions share their bits with others, which have no meaning on a call.
            all if opcode == G_CALL => {
                flag_names(Attributes::of_callee(all & Flags::CONVENTIONS)) + &flag_names(all - Flags::CONVENTIONS)
            }
            all => flag_names(all),
        };
        write!(self.out, "{}{opcode}", (flags + " ").trim_start())?;
        for (at, &operand) in function.operands(inst).iter().enumerate() {
            self.out.push_str(if at == 0 { " " } else { ", " });
            let kind = opcode.declaration().operands.get(at).map_or(FieldKind::Argument, |field| field.1);
            self.operand(numbers, inst, operand, Some(kind))?;
        }
        self.out.write_char('\n')
    }

    fn register(&self, register: Register) -> String {
        self.vocabulary
            .registers
            .get(register.index())
            .map_or_else(|| format!("${}", register.index()), |name| format!("${name}"))
    }

    fn registers(&self, set: RegisterSet) -> String {
        let names: Vec<_> = set.iter().map(|register| self.register(register)).collect();
        format!("({})", names.join(", "))
    }

    pub fn value(&self, numbers: &Numbers, value: Value) -> String {
        let number = || numbers.values.get(&value).map_or("%undefined".into(), |number| format!("%{number}"));
        value.register().map_or_else(number, |register| self.register(register))
    }

    /// Prints an operand of the given kind, or with `None` a result.
    pub fn operand(&mut self, numbers: &Numbers, inst: Inst, operand: Operand, kind: Option<FieldKind>) -> fmt::Result {
        let function = numbers.function;
        if let Some(value) = operand.value() {
            self.out += &self.value(numbers, value);
            match (function.bank(value), function.ty(value)) {
                _ if kind.is_some() || value.register().is_some() => {}
                (Some(bank), ty) => write!(self.out, ":{}({ty})", bank.name)?,
                (None, ty) => write!(self.out, ":{ty}")?,
            }
        }
        match (operand, kind) {
            (Operand::Value(_), _) => Ok(()),
            (Operand::Argument(_, passing), _) => {
                self.out += &flag_names(passing.flags - PassingFlags::BYVAL - PassingFlags::MEMBER);
                match passing.offset() {
                    _ if passing.flags.contains(PassingFlags::BYVAL) => {
                        write!(self.out, " byval({}, {})", passing.size(), passing.align())
                    }
                    Some(offset) => write!(self.out, " member({offset})"),
                    None => Ok(()),
                }
            }
            (Operand::Fixed(value, _), _) if value.register().is_some() => Ok(()),
            (Operand::Fixed(_, register), _) => write!(self.out, " in {}", self.register(register)),
            (_, Some(FieldKind::Constant)) => {
                self.constant(function, function.type_parameters(inst)[0], Constant::read(operand))
            }
            (Operand::Immediate(index), Some(FieldKind::Immediate(ImmediateKind::Names(names)))) => {
                self.out.write_str(&names.get(index as usize).unwrap_or(&"?").to_lowercase())
            }
            (Operand::Immediate(number), _) => write!(self.out, "{number}"),
            (Operand::Wide(index), _) => write!(self.out, "{:#x}", function.wide[index as usize]),
            (Operand::Block(block), _) => write!(self.out, "bb.{}", numbers.blocks.get(&block).unwrap_or(&usize::MAX)),
            (Operand::Symbol(symbol), _) => write!(self.out, "{}", self.symbol(symbol)),
            (Operand::External(external), _) => {
                write!(self.out, "&{}", name(function.external_name(external).as_bytes()))
            }
            (Operand::Slot(slot), _) => write!(self.out, "slot.{}", slot.index()),
            (Operand::Address(address), _) => self.address(numbers, address),
            (Operand::Clobber(clobber), _) => match clobber.spared_bits() {
                0 => write!(self.out, "clobbers {}", self.registers(clobber.registers())),
                bits => write!(self.out, "clobbers above {bits} {}", self.registers(clobber.registers())),
            },
        }
    }

    fn address(&mut self, numbers: &Numbers, address: Address) -> fmt::Result {
        let base = match address.base() {
            Base::Value(value) => self.value(numbers, value),
            Base::Slot(slot) => format!("slot.{}", slot.index()),
            Base::Symbol(symbol) => self.symbol(symbol),
            Base::Literal(literal) => format!("literal.{literal}"),
            Base::Incoming => "incoming".into(),
            Base::Outgoing => "outgoing".into(),
        };
        write!(self.out, "[{}{base}", if address.is_broadcast() { "broadcast " } else { "" })?;
        if let Some((index, shift)) = address.index() {
            let extension = match address.extension() {
                IndexExtension::None => "",
                IndexExtension::Zero32 => "zext32 ",
                IndexExtension::Sign32 => "sext32 ",
            };
            write!(self.out, " + {extension}{} * {}", self.value(numbers, index), 1 << shift)?;
        }
        if address.offset != 0 {
            write!(self.out, " + {}", address.offset)?;
        }
        self.out.write_char(']')
    }

    fn constant(&mut self, function: &Function, ty: Type, constant: Constant) -> fmt::Result {
        let bits = function.bits(ty, constant);
        let raw = u64::try_from(&bits).unwrap_or_default();
        match (ty, constant.small()) {
            (Type::F32, _) if f32::from_bits(raw as u32).is_finite() => {
                write!(self.out, "{:?}", f32::from_bits(raw as u32))
            }
            (Type::F64, _) if f64::from_bits(raw).is_finite() => write!(self.out, "{:?}", f64::from_bits(raw)),
            (Type::I1, _) => write!(self.out, "{bits}"),
            (_, Some(number)) if !ty.is_float() && !ty.is_vector() => write!(self.out, "{number}"),
            _ => write!(self.out, "{bits:#x}"),
        }
    }
}

//! From the handles of LLVM IR to resources: their kinds, their bindings, and the members of cbuffers.

use crate::opcodes::*;
use crate::{Resource, ResourceKind, Storage, Sum, interface};
use gisel::dsl::Field;
use gisel::generic::{G_ADDRSPACE_CAST, G_GLOBAL_VALUE};
use gisel::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many lanes each of SPIR-V's image formats has, from number 1 on.
const FORMAT_LANES: &[u8; 41] = b"44144223144221142211444122211444142221111";

/// A resource as a handle describes it. An implicit binding is a rank until all are known.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Request {
    ty: SymbolId,
    space: u32,
    number: u32,
    is_implicit: bool,
    count: u32,
    name: String,
    is_counter: bool,
}

#[derive(Default)]
pub struct Bindings {
    declared: FxHashMap<Request, SymbolId>,
    implicit: Vec<(u32, SymbolId)>,
}

/// Whether `symbol` is a member of a cbuffer.
pub fn is_member(symbol: &Symbol) -> bool {
    symbol.attribute("cbuffer").is_some()
}

/// The variable that holds the handle of the cbuffer that `member` is in.
pub fn holder(module: &Module, member: SymbolId) -> Option<SymbolId> {
    module.find(module[member].attribute("cbuffer")?)
}

/// The variables that hold the handles of cbuffers.
pub fn holders(module: &Module) -> FxHashSet<SymbolId> {
    module.symbols().filter_map(|(id, _)| holder(module, id)).collect()
}

/// A name that starts with `stem` and that no symbol has.
pub fn unused_name(module: &Module, stem: &str) -> String {
    let numbered = (module.symbols().len()..).map(|number| format!("{stem}.{number}"));
    [stem.to_owned()].into_iter().chain(numbered).find(|name| module.find(name).is_none()).unwrap_or_default()
}

impl Request {
    /// Reads one of the opcodes that make handles. `buffer` is what a counter belongs to.
    pub fn of(module: &Module, function: &Function, inst: Inst, buffer: Option<&Request>) -> Result<Request> {
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        let number = |at: usize| {
            let known = function.small_constant(Value::read(operands[at])).map(|number| number as u32);
            known.ok_or_else(|| Error::unsupported("the binding of this resource is not a constant"))
        };
        let is_implicit = opcode == G_IMPLICIT_HANDLE || opcode == G_IMPLICIT_COUNTER_HANDLE;
        let first = 1 + usize::from(buffer.is_some());
        let (space, own) =
            if is_implicit { (number(first + 1)?, number(first)?) } else { (number(first)?, number(first + 1)?) };
        let (count, name) = match buffer {
            Some(buffer) => (buffer.count, format!("{}.counter", buffer.name)),
            None => (
                (number(3)? as i32).max(0) as u32,
                string(module, function, Value::read(operands[5])).unwrap_or("resource".into()),
            ),
        };
        Ok(Request {
            ty: SymbolId::read(operands[0]),
            space,
            number: own,
            is_implicit,
            count,
            name,
            is_counter: buffer.is_some(),
        })
    }

    /// Whether it is a buffer whose only element is another buffer's counter.
    pub fn is_counter(&self) -> bool {
        self.is_counter
    }

    /// The resource, and the type of its variable.
    fn describe(&self, module: &Module) -> Result<(Resource, DataType)> {
        let (symbol, contents) = (&module[self.ty], interface::data(&module[self.ty])?.ty.clone());
        let numbers: Vec<u32> = symbol.attribute("parameters").unwrap_or("").split(',').flat_map(str::parse).collect();
        let mut resource =
            Resource { count: self.count, ..Resource::new(ResourceKind::Structured, self.space, self.number) };
        let kind = symbol.attribute("handle").unwrap_or("");
        let element = match (kind, &numbers[..], &contents.shape) {
            ("spirv.VulkanBuffer", [2, _], _) | ("dx.CBuffer", [], _) => {
                return Ok((Resource { kind: ResourceKind::Uniform, ..resource }, packed(&contents)));
            }
            ("spirv.VulkanBuffer", &[12, writable], shape) => {
                resource.writable = writable != 0;
                if let Shape::Array(element, 0) = shape { (**element).clone() } else { contents }
            }
            ("dx.RawBuffer", &[writable, 0], _) => (resource.writable = writable != 0, contents).1,
            ("dx.TypedBuffer", &[writable, 0, signed], _) => {
                (resource.kind, resource.writable, resource.signed) = (ResourceKind::Typed, writable != 0, signed != 0);
                contents
            }
            ("spirv.Image" | "spirv.SignedImage", &[5, _, 0, 0, sampled, format, ..], &Shape::Value(lane)) => {
                (resource.kind, resource.writable) = (ResourceKind::Typed, sampled == 2);
                (resource.signed, resource.format) = (kind == "spirv.SignedImage", format);
                match FORMAT_LANES.get((format as usize).wrapping_sub(1)).map_or(4, |lanes| lanes - b'0') {
                    1 => lane.into(),
                    lanes => lane.element().vector(lanes.into()).into(),
                }
            }
            _ => {
                return Err(Error::unsupported(format!(
                    "resources of type `{kind}` with {numbers:?} are not supported"
                )));
            }
        };
        if element.shape == Shape::Value(Type::I8) {
            return Ok((Resource { kind: ResourceKind::Bytes, ..resource }, DataType::array(Type::I32.into(), 0)));
        }
        Ok((resource, DataType::array(element, 0)))
    }
}

/// The C string at `address`.
fn string(module: &Module, function: &Function, address: Value) -> Option<String> {
    let mut inst = function.definition(address)?;
    if function.opcode(inst) == G_ADDRSPACE_CAST {
        inst = function.definition(Value::read(function.operands(inst)[0]))?;
    }
    let id = (function.opcode(inst) == G_GLOBAL_VALUE).then(|| SymbolId::read(function.operands(inst)[0]))?;
    let text = interface::data(&module[id]).ok()?.bytes.split(|&byte| byte == 0).next()?;
    (!text.is_empty()).then(|| String::from_utf8_lossy(text).into_owned())
}

impl Bindings {
    /// The variable of the resource that `request` describes.
    pub fn declare(&mut self, module: &mut Module, request: &Request) -> Result<SymbolId> {
        if let Some(&id) = self.declared.get(request) {
            return Ok(id);
        }
        let (resource, ty) = request.describe(module)?;
        let name = unused_name(module, &request.name);
        let id = Storage::Resource(resource).declare(module, &name, ty)?;
        module[id].set_attribute("name", &*request.name);
        self.declared.insert(request.clone(), id);
        self.implicit.extend(request.is_implicit.then_some((request.number, id)));
        Ok(id)
    }

    /// Gives each resource that names no binding the first free one. Direct3D numbers each class of registers apart,
    /// and an array takes one register for each of its resources.
    pub fn assign_implicit(mut self, module: &mut Module) -> Result<()> {
        let by_class = module.triple.as_deref().is_some_and(|triple| triple.starts_with("dxil"));
        let resource = |module: &Module, id: SymbolId| match Storage::of(&module[id]) {
            Ok(Storage::Resource(resource)) => Some(resource),
            _ => None,
        };
        let class = |r: Resource| (r.space, by_class.then_some((r.writable, r.kind == ResourceKind::Uniform)));
        let length = |r: Resource| if !by_class { 1 } else { u64::from(r.count.wrapping_sub(1)) + 1 };
        let implicit: FxHashSet<SymbolId> = self.implicit.iter().map(|pair| pair.1).collect();
        let mut taken: FxHashMap<_, std::collections::BTreeMap<u64, u64>> = FxHashMap::default();
        for r in self.declared.values().filter(|id| !implicit.contains(id)).filter_map(|&id| resource(module, id)) {
            let end = taken.entry(class(r)).or_default().entry(r.binding.into()).or_default();
            *end = (*end).max(u64::from(r.binding) + length(r));
        }
        self.implicit.sort();
        for (_, id) in self.implicit {
            let Some(mut r) = resource(module, id) else { continue };
            let (ranges, mut start) = (taken.entry(class(r)).or_default(), 0);
            for (&first, &end) in ranges.iter() {
                if first >= start + length(r) {
                    break;
                }
                start = end.max(start);
            }
            // Extending the range before it keeps the search short.
            match ranges.range_mut(..start).next_back().filter(|range| *range.1 == start) {
                Some((_, end)) => *end += length(r),
                None => _ = ranges.insert(start, start + length(r)),
            }
            r.binding = start.try_into().map_err(|_| module[id].error(Error::unsupported, "finds no free binding"))?;
            Storage::Resource(r).assign(&mut module[id]);
        }
        Ok(())
    }
}

/// The layout that clang means by a cbuffer's type. Its padding takes a vector of three to be as long as its lanes,
/// which the data layout of SPIR-V does not.
fn packed(ty: &DataType) -> DataType {
    match &ty.shape {
        Shape::Value(value) if value.is_vector() => DataType { size: value.bytes().into(), ..ty.clone() },
        Shape::Array(element, count) => DataType::array(packed(element), *count),
        Shape::Struct(fields) if !fields.is_empty() => {
            let (mut end, mut is_shrunk) = (0u64, false);
            let pack = |(_, field): &(u64, DataType)| {
                let mut own = packed(field);
                // clang does measure a nested struct by the data layout. The padding after one only reaches the next row.
                if is_shrunk && is_padding(field) {
                    own.size = end.wrapping_neg() % 16;
                }
                is_shrunk = own.size != field.size && !matches!(field.shape, Shape::Value(_));
                end = end.saturating_add(own.size);
                own
            };
            DataType::structure(fields.iter().map(pack), true)
        }
        _ => ty.clone(),
    }
}

fn is_padding(ty: &DataType) -> bool {
    matches!(&ty.shape, Shape::Struct(fields) if fields.is_empty()) && ty.size > 0
}

/// Where field `index` of the struct `ty` starts once it is packed.
fn packed_start(ty: &DataType, index: usize) -> i64 {
    if let Shape::Struct(fields) = packed(ty).shape { fields[index].0 as i64 } else { 0 }
}

/// The offset in its cbuffer of what lies at `sum` in `member`, which the IR addresses by the data layout.
pub fn member_offset(module: &Module, member: SymbolId, cbuffer: &Request, sum: &Sum) -> Result<Sum> {
    let unknown = || module[member].error(Error::unsupported, "is reached at an offset that fits no part of its type");

    let whole = &interface::data(&module[cbuffer.ty])?.ty;
    let Shape::Struct(fields) = &whole.shape else { return Err(unknown()) };
    let index = module[member].attribute("member").and_then(|index| index.parse().ok()).ok_or_else(unknown)?;
    let position = (0..fields.len()).filter(|&at| !is_padding(&fields[at].1)).nth(index).ok_or_else(unknown)?;
    let (mut ty, mut rest) = (&fields[position].1, sum.clone());
    let mut found = Sum { constant: packed_start(whole, position), terms: Vec::new() };
    while packed(ty).size != ty.size {
        // An array whose last element has no padding is a struct of the others and that one.
        let array = match &ty.shape {
            Shape::Struct(fields)
                if let [(_, DataType { shape: Shape::Array(element, _), .. }), (_, last)] = &fields[..]
                    && matches!(&element.shape, Shape::Struct(inner) if inner.first().is_some_and(|first| first.1 == *last)) =>
            {
                Some(element)
            }
            Shape::Array(element, _) => Some(element),
            _ => None,
        };
        match (array, &ty.shape) {
            (Some(element), _) => {
                let (old, new) = (element.size as i64, packed(element).size as i64);
                found.terms.extend(
                    rest.terms
                        .extract_if(.., |term| term.1 % old == 0)
                        .map(|(value, stride)| (value, stride / old * new)),
                );
                found.constant += rest.constant.div_euclid(old) * new;
                (ty, rest.constant) = (element, rest.constant.rem_euclid(old));
            }
            (None, Shape::Struct(fields)) => {
                let at = fields.iter().rposition(|field| field.0 as i64 <= rest.constant).ok_or_else(unknown)?;
                found.constant += packed_start(ty, at);
                (ty, rest.constant) = (&fields[at].1, rest.constant - fields[at].0 as i64);
            }
            _ => break,
        }
    }
    found.terms.extend(rest.terms);
    Ok(found.plus(rest.constant))
}

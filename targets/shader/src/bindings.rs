//! From the handles of LLVM IR to resources: their kinds, their bindings, and the members of cbuffers.

use crate::layout::{self, Cbuffer, Layout};
use crate::opcodes::*;
use crate::{Resource, ResourceKind, Storage, interface, is_for_direct3d};
use gisel::dsl::Field;
use gisel::generic::{G_ADDRSPACE_CAST, G_GLOBAL_VALUE};
use gisel::shader::{BlockMember, BlockType};
use gisel::shader::{HandleKind, HandleType, TexelFormat};
use gisel::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// SPIR-V's numbers, as they stand in the parameters of a handle's type.
const UNIFORM_CLASS: u32 = 2;
const STORAGE_BUFFER_CLASS: u32 = 12;
const BUFFER_DIMENSION: u32 = 5;
const STORAGE_IMAGE: u32 = 2;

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
    /// The variables that hold the handles of cbuffers.
    pub holders: FxHashSet<SymbolId>,
    declared: FxHashMap<Request, SymbolId>,
    implicit: Vec<(u32, SymbolId)>,
    packings: FxHashMap<SymbolId, Packing>,
    /// The holder of each cbuffer's variable, and the symbol of each member by that holder and its number.
    held_by: FxHashMap<SymbolId, SymbolId>,
    member_symbols: FxHashMap<(SymbolId, usize), SymbolId>,
}

/// How the offsets of the IR differ from those in a variable.
enum Packing {
    Same,
    /// The layout of each element of a buffer, or of all push constants.
    Moved(Rc<Layout>),
    Members(Cbuffer),
}

/// Whether `symbol` is a member of a cbuffer.
pub fn is_member(symbol: &Symbol) -> bool {
    symbol.shader().member.is_some()
}

/// The variable that holds the handle of the cbuffer that `member` is in.
pub fn holder(module: &Module, member: SymbolId) -> Option<SymbolId> {
    module.find(&*module[member].shader().member.as_ref()?.cbuffer)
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

    /// The resource, the type of its variable, and how that is packed.
    fn describe(&self, module: &Module) -> Result<(Resource, DataType, Packing)> {
        let symbol = &module[self.ty];
        let contents = interface::data(&module[self.ty])?.ty.clone();
        let Some(HandleType { kind, parameters }) = &symbol.shader().handle else {
            return Err(symbol.error(Error::invalid, "needs the attribute \"handle\""));
        };
        let mut resource = Resource::new(ResourceKind::Structured, self.space, self.number);
        resource.count = self.count;
        let refuse = |problem| Error::unsupported(format!("`{}` {problem}", self.name));
        let element = match (kind, &parameters[..], &contents.shape) {
            (HandleKind::VulkanBuffer, [UNIFORM_CLASS, _], _) | (HandleKind::Cbuffer, [], _) => {
                let is_dxil = *kind == HandleKind::Cbuffer;
                let source = layout::Source { is_dxil, is_globals: self.name == "$Globals" };
                let cbuffer = Cbuffer::of(&contents, source).map_err(refuse)?;
                let size = if cbuffer.members.is_empty() { contents.size } else { cbuffer.size as u64 };
                resource.kind = ResourceKind::Uniform;
                return Ok((resource, bytes(size), Packing::Members(cbuffer)));
            }
            (HandleKind::VulkanBuffer, &[STORAGE_BUFFER_CLASS, writable], shape) => {
                resource.writable = writable != 0;
                if let Shape::Array(element, 0) = shape { (**element).clone() } else { contents }
            }
            (HandleKind::RawBuffer, &[writable, 0], _) => {
                resource.writable = writable != 0;
                contents
            }
            (HandleKind::TypedBuffer, &[writable, 0, signed], _) => {
                resource.kind = ResourceKind::Typed;
                resource.writable = writable != 0;
                resource.signed = signed != 0;
                contents
            }
            (
                HandleKind::Image | HandleKind::SignedImage,
                &[BUFFER_DIMENSION, _, 0, 0, sampled, format, ..],
                &Shape::Value(lane),
            ) => {
                resource.kind = ResourceKind::Typed;
                resource.writable = sampled == STORAGE_IMAGE;
                resource.signed = *kind == HandleKind::SignedImage;
                resource.format = format;
                match TexelFormat(format).lanes() {
                    1 => lane.into(),
                    lanes => lane.element().vector(lanes).into(),
                }
            }
            _ => {
                let message = format!("resources of type `{}` with {parameters:?} are not supported", kind.name());
                return Err(Error::unsupported(message));
            }
        };
        if element.shape == Shape::Value(Type::I8) {
            let words = DataType::array(Type::I32.into(), 0);
            resource.kind = ResourceKind::Bytes;
            return Ok((resource, words, Packing::Same));
        }
        let is_structured = resource.kind == ResourceKind::Structured;
        let packing = if is_structured { Packing::of(&element).map_err(refuse)? } else { Packing::Same };
        let element = if let Packing::Moved(layout) = &packing { bytes(layout.size as u64) } else { element };
        Ok((resource, DataType::array(element, 0), packing))
    }
}

impl Packing {
    fn of(ty: &DataType) -> std::result::Result<Packing, String> {
        let layout = layout::structured(ty)?;
        Ok(if layout.agrees_with(ty.size) { Packing::Same } else { Packing::Moved(Rc::new(layout)) })
    }
}

fn bytes(count: u64) -> DataType {
    DataType::array(Type::I8.into(), count)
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
    pub fn new(module: &Module) -> Bindings {
        let key = |id: SymbolId| Some((holder(module, id)?, module[id].shader().member.as_ref()?.index));
        let member_symbols: FxHashMap<_, _> = module.symbols().filter_map(|(id, _)| Some((key(id)?, id))).collect();
        Bindings { holders: member_symbols.keys().map(|key| key.0).collect(), member_symbols, ..Bindings::default() }
    }

    /// The variable of the resource that `request` describes.
    pub fn declare(&mut self, module: &mut Module, request: &Request) -> Result<SymbolId> {
        if let Some(&id) = self.declared.get(request) {
            return Ok(id);
        }
        let (resource, ty, packing) = request.describe(module)?;
        let name = unused_name(module, &request.name);
        let id = Storage::Resource(resource).declare(module, &name, ty)?;
        module[id].shader_mut().source_name = Some(request.name.as_str().into());
        self.packings.insert(id, packing);
        self.declared.insert(request.clone(), id);
        if request.is_implicit {
            self.implicit.push((request.number, id));
        }
        Ok(id)
    }

    /// The layout of `variable`, or of each of its elements, if that is not what the IR has.
    pub fn layout(&mut self, module: &Module, variable: SymbolId) -> Result<Option<Rc<Layout>>> {
        let symbol = &module[variable];
        if symbol.shader().has_hlsl_layout && !self.packings.contains_key(&variable) {
            let packing = Packing::of(&interface::data(symbol)?.ty);
            self.packings.insert(variable, packing.map_err(|problem| symbol.error(Error::unsupported, &problem))?);
        }
        Ok(if let Some(Packing::Moved(layout)) = self.packings.get(&variable) { Some(layout.clone()) } else { None })
    }

    /// Where `member` starts in the variable `cbuffer`, whose handle is in `holder`, and its layout.
    pub fn member(&mut self, cbuffer: SymbolId, holder: SymbolId, member: &Symbol) -> Result<(i64, Rc<Layout>)> {
        self.held_by.insert(cbuffer, holder);
        let found = match (self.packings.get(&cbuffer), &member.shader().member) {
            (Some(Packing::Members(cbuffer)), Some(own)) => cbuffer.members.get(own.index).cloned(),
            _ => None,
        };
        found.ok_or_else(|| member.error(Error::invalid, "is no member of its cbuffer's type"))
    }

    /// Completes the variables, once no more code reaches them by the offsets of the IR.
    pub fn finish(self, module: &mut Module) -> Result<()> {
        for (&id, packing) in &self.packings {
            let suits = |ty: &BlockType| {
                is_for_direct3d(module) || layout::suits_vulkan(ty, matches!(packing, Packing::Members(_)))
            };
            let members = self.members(module, id, packing).filter(suits);
            let symbol = &mut module[id];
            symbol.shader_mut().members = members;
            let is_pushed = symbol.shader().has_hlsl_layout;
            if let (true, Packing::Moved(layout), Definition::Data(data)) = (is_pushed, packing, &mut symbol.definition)
            {
                *data = Data::new(bytes(layout.size as u64), Vec::new());
            }
        }
        self.assign_implicit(module)
    }

    /// The members of the block `id`. Those of a cbuffer have names, and any whose place is in doubt is left out.
    fn members(&self, module: &Module, id: SymbolId, packing: &Packing) -> Option<BlockType> {
        const DEPTH: u32 = BlockType::MAX_DEPTH - 2;
        let name_of = |symbol: &Symbol| String::from_utf8_lossy(symbol.source_name()).into();
        let block = |members: Vec<BlockMember>| {
            (!members.is_empty()).then(|| BlockType::Struct { name: name_of(&module[id]), members: members.into() })
        };
        let ty = &interface::data(&module[id]).ok()?.ty;
        let of = |ty: &DataType| match packing {
            Packing::Moved(layout) => layout.members(DEPTH),
            _ => layout::structured(ty).ok()?.members(DEPTH),
        };
        match (packing, Storage::of(&module[id]).ok()?, &ty.shape) {
            (Packing::Members(cbuffer), ..) => {
                let holder = self.held_by.get(&id);
                let member = |(index, (offset, layout)): (usize, &(i64, Rc<Layout>))| {
                    let name = holder
                        .and_then(|&holder| self.member_symbols.get(&(holder, index)))
                        .map_or("".into(), |&own| name_of(&module[own]));
                    Some(BlockMember { name, offset: *offset as u32, ty: layout.members(DEPTH)? })
                };
                block(cbuffer.members.iter().enumerate().filter_map(member).collect())
            }
            (_, Storage::Push, _) => of(ty).filter(|ty| matches!(ty, BlockType::Struct { .. })),
            (_, Storage::Resource(Resource { kind: ResourceKind::Structured, .. }), Shape::Array(element, _)) => {
                let ty = BlockType::Array { element: of(element)?.into(), count: 0, stride: element.size as u32 };
                block(vec![BlockMember { name: "".into(), offset: 0, ty }])
            }
            _ => None,
        }
    }

    /// Gives each resource that names no binding the first free one. Direct3D numbers each class of registers apart,
    /// and an array takes one register for each of its resources.
    fn assign_implicit(mut self, module: &mut Module) -> Result<()> {
        let by_class = is_for_direct3d(module);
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
            let ranges = taken.entry(class(r)).or_default();
            let mut start = 0;
            for (&first, &end) in ranges.iter() {
                if first >= start + length(r) {
                    break;
                }
                start = end.max(start);
            }
            // Extending the range before it keeps the search short.
            match ranges.range_mut(..start).next_back().filter(|range| *range.1 == start) {
                Some((_, end)) => *end += length(r),
                None => {
                    ranges.insert(start, start + length(r));
                }
            }
            r.binding = start.try_into().map_err(|_| module[id].error(Error::unsupported, "finds no free binding"))?;
            Storage::Resource(r).assign(&mut module[id]);
        }
        Ok(())
    }
}

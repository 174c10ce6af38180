//! The metadata that describes a shader: versions, resources, signatures and flags.

use crate::bitcode::{Constant, Metadata, MetadataId, Module, Ref, Type};
use crate::emit::Shader;
use crate::resources::Binding;
use crate::signature::{Element, Signature};
use gisel::shader::RegisterClass;

/// The version of the validator whose rules and container layout the output follows.
const VALIDATOR: [u32; 2] = [1, 8];

/// The tags in lists of optional properties.
mod tag {
    pub const SHADER_FLAGS: u32 = 0;
    pub const THREADS: u32 = 4;
    pub const WAVE_SIZE: u32 = 11;
    pub const WAVE_SIZE_RANGE: u32 = 23;
    pub const COMPONENT_TYPE: u32 = 0;
    pub const STRIDE: u32 = 1;
    pub const ATOMIC_64: u32 = 3;
    pub const USED_COMPONENTS: u32 = 3;
}

type Item = Option<MetadataId>;

impl Module {
    fn number(&mut self, width: u32, number: impl Into<i64>) -> Item {
        let value = self.int(width, number);
        Some(self.metadata(Metadata::Value(value)))
    }

    fn string(&mut self, text: impl AsRef<[u8]>) -> Item {
        Some(self.metadata(Metadata::String(text.as_ref().to_vec().into())))
    }

    /// A list of nothing is null.
    fn node(&mut self, items: Vec<Item>) -> Item {
        items.iter().any(Option::is_some).then(|| self.metadata(Metadata::Node(items)))
    }

    fn numbers(&mut self, numbers: impl IntoIterator<Item = u32>) -> Item {
        let items = numbers.into_iter().map(|number| self.number(32, number)).collect();
        self.node(items)
    }
}

pub fn describe(shader: &mut Shader, module: &gisel::Module) {
    let name = shader.name().to_vec();
    let Shader { ir, model, kind, threads, wave_size, flags, resources, signatures, view_dependent, .. } = shader;
    let classes = [RegisterClass::Srv, RegisterClass::Uav, RegisterClass::Cbv, RegisterClass::Sampler].map(|class| {
        let records = (0..)
            .zip(resources.of_class(class))
            .map(|(id, own)| resource(ir, id, module[own.0].name(), &own.1))
            .collect();
        ir.node(records)
    });
    let resources = ir.node(classes.into());
    let [inputs, outputs] = signatures.each_ref().map(|signature| {
        let records = (0..).zip(&signature.0).map(|(id, own)| element(ir, id, own)).collect();
        ir.node(records)
    });
    let mut properties = Vec::new();
    if !flags.is_empty() {
        properties.extend([ir.number(32, tag::SHADER_FLAGS), ir.number(64, flags.bits() as i64)]);
    }
    if let Some(threads) = *threads {
        properties.extend([ir.number(32, tag::THREADS), ir.numbers(threads)]);
    }
    if let Some(sizes) = wave_size.map(|size| size.numbers()) {
        let (tag, count) = if *model < 8 { (tag::WAVE_SIZE, 1) } else { (tag::WAVE_SIZE_RANGE, 3) };
        properties.extend([ir.number(32, tag), ir.numbers(sizes.into_iter().take(count))]);
    }
    let function = Some(ir.metadata(Metadata::Value(Ref::Function(0))));
    let entry = vec![function, ir.string(name), ir.node(vec![inputs, outputs, None]), resources, ir.node(properties)];
    let profile = vec![ir.string(kind.abbreviation), ir.number(32, 6), ir.number(32, *model)];
    let named = [
        ("dx.version", ir.numbers([1, (*model).into()])),
        ("dx.valver", ir.numbers(VALIDATOR)),
        ("dx.shaderModel", ir.node(profile)),
        ("dx.resources", resources),
        ("dx.viewIdState", view_dependent.as_ref().and_then(|mask| view_state(ir, signatures, mask))),
        ("dx.entryPoints", ir.node(entry)),
    ];
    ir.named_metadata.extend(named.into_iter().filter_map(|(name, node)| Some((name, node?))));
}

/// How many components the inputs and the outputs have, the outputs that depend on the view, and a table of those that
/// depend on each input, which only matters from the stage after.
fn view_state(ir: &mut Module, signatures: &[Signature; 2], mask: &[u32]) -> Item {
    let [inputs, outputs] = signatures.each_ref().map(|signature| 4 * u32::from(signature.rows()));
    let table = std::iter::repeat_n(0, inputs as usize * mask.len());
    let words: Vec<u64> =
        [inputs, outputs].into_iter().chain(mask.iter().copied()).chain(table).map(u64::from).collect();
    let word = ir.ty(Type::Int(32));
    let ty = ir.ty(Type::Array(word, words.len() as u32));
    let is_zero = words.iter().all(|&word| word == 0);
    let array = ir.constant(ty, if is_zero { Constant::Zero } else { Constant::Data(words) });
    let item = ir.metadata(Metadata::Value(array));
    ir.node(vec![Some(item)])
}

fn resource(ir: &mut Module, id: u32, name: &[u8], binding: &Binding) -> Item {
    // Only the number of lanes in a texel is read from this type.
    let resource = binding.resource;
    let contents = ir.value_type(binding.texel.unwrap_or(gisel::Type::I32));
    let mut ty = ir.ty(Type::Struct(format!("resource.{}", String::from_utf8_lossy(name)).into(), vec![contents]));
    if resource.count != 1 {
        ty = ir.ty(Type::Array(ty, resource.count));
    }
    let pointer = ir.ty(Type::Pointer(ty, 0));
    let symbol = ir.constant(pointer, Constant::Undefined);
    let mut items = vec![ir.number(32, id), Some(ir.metadata(Metadata::Value(symbol))), ir.string(name)];
    let count = if resource.count == 0 { u32::MAX } else { resource.count };
    items.extend([resource.space, resource.binding, count].map(|number| ir.number(32, number)));
    match binding.class() {
        RegisterClass::Srv => items.extend([binding.shape(), 0].map(|number| ir.number(32, number))),
        RegisterClass::Uav => {
            items.push(ir.number(32, binding.shape()));
            items.extend([resource.coherent, binding.has_counter, false].map(|flag| ir.number(1, flag)));
        }
        RegisterClass::Cbv => items.push(ir.number(32, binding.size)),
        RegisterClass::Sampler => items.push(ir.number(32, binding.compares)),
    }
    let optional = [
        (tag::COMPONENT_TYPE, binding.component_type()),
        (tag::STRIDE, binding.stride()),
        (tag::ATOMIC_64, binding.has_atomic_64.then_some(1)),
    ];
    items.push(ir.numbers(optional.into_iter().filter_map(|(tag, value)| Some([tag, value?])).flatten()));
    ir.node(items)
}

fn element(ir: &mut Module, id: u32, element: &Element) -> Item {
    let (row, column) = element.place.map_or((-1, -1), |(row, column)| (i32::from(row), i32::from(column)));
    let items = vec![
        ir.number(32, id),
        ir.string(&element.name),
        ir.number(8, element.component_type as u8),
        ir.number(8, element.system_value.map_or(0, |own| own.kind)),
        ir.numbers([element.index]),
        ir.number(8, element.interpolation as u8),
        ir.number(32, 1),
        ir.number(8, element.columns()),
        ir.number(32, row),
        ir.number(8, column),
        ir.numbers([tag::USED_COMPONENTS, element.used.into()].into_iter().filter(|_| element.used != 0)),
    ];
    ir.node(items)
}

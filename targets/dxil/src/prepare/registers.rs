//! The register of each resource.
//!
//! Under Vulkan's conventions, the default follows from a resource's set and binding alone, so stages that are compiled
//! apart agree. A single resource has the register of its binding, in the space of its set. An array has a space of its
//! own, since it takes a register for each of its resources.

use super::builtins::DRAW_CONSTANTS;
use crate::resources::{Binding, data_type};
use crate::{BindPoint, Dxil};
use gisel::optimize::edit::instructions;
use gisel::shader::{RegisterClass, ShaderRegister};
use gisel::*;
use gisel_shader::opcodes::*;
use gisel_shader::{EntryPoint, ImageAccess, Resource, ResourceKind, Storage, unused_name, variables};
use rustc_hash::{FxHashMap, FxHashSet};

/// The space of the root constants, which is past those of the sets.
const CONSTANTS_SPACE: u32 = 100;
/// How many spaces the arrays of one set have.
const ARRAY_SPACES: u32 = 100_000;
/// How far the space moves for each further view of one binding.
const ALIAS_SPACES: u32 = 100_000_000;

/// Makes each sampler a resource of its own that either compares or does not, and gives the variables that this adds.
fn separate_samplers(module: &mut Module, function: &mut Function) -> Result<FxHashSet<SymbolId>> {
    let mut uses = Vec::new();
    for (_, inst) in instructions(function) {
        if let Some(access) = ImageAccess::of(module, function, inst)?.filter(|access| access.sampler.is_some()) {
            let compares = access.get(Modifier::Compare).is_some();
            uses.extend(
                function.operands(inst)[1].value().and_then(|own| function.definition(own)).map(|own| (own, compares)),
            );
        }
    }
    uses.sort_by_key(|own| own.1);
    let mut added = FxHashMap::default();
    for (descriptor, compares) in uses {
        let (variable, which) = G_DESCRIPTOR::operands(function, descriptor, false);
        let Storage::Resource(resource) = Storage::of(&module[variable])? else { continue };
        if resource.kind == ResourceKind::Sampler && !compares {
            continue;
        }
        let own = match added.get(&(variable, compares)) {
            Some(&own) => own,
            None => declare_sampler(module, variable, resource, compares)?,
        };
        added.insert((variable, compares), own);
        function.overwrite(descriptor, G_DESCRIPTOR, &[Operand::Symbol(own), which.into()]);
    }
    Ok(added.into_values().collect())
}

fn declare_sampler(module: &mut Module, like: SymbolId, resource: Resource, compares: bool) -> Result<SymbolId> {
    let mut sampler = Resource::new(ResourceKind::Sampler, resource.space, resource.binding);
    sampler.count = resource.count;
    sampler.nonuniform = resource.nonuniform;
    let source = String::from_utf8_lossy(module[like].source_name()).into_owned();
    let name = unused_name(module, &format!("{source}.sampler"));
    let id = Storage::Resource(sampler).declare(module, &name, Type::I32)?;
    module[id].location = module[like].location;
    module[id].shader_mut().source_name = Some(source.into());
    module[id].shader_mut().compares = compares;
    Ok(id)
}

/// Makes one variable of those that are the same view of one binding. Direct3D cannot declare a register twice, and
/// cannot read through one view what it writes through another.
fn merge_aliases(module: &mut Module, function: &mut Function) -> Result<()> {
    let mut firsts = FxHashMap::<_, SymbolId>::default();
    let mut merged = FxHashMap::default();
    for id in variables(function) {
        let Storage::Resource(own) = Storage::of(&module[id])? else { continue };
        let is_buffer = matches!(own.kind, ResourceKind::Bytes | ResourceKind::Uniform);
        let view = (!is_buffer).then(|| Binding::of(&module[id])).transpose()?.flatten();
        let view =
            view.map(|view| (view.shape(), view.texel, view.size, view.component_type(), view.compares, own.writable));
        let first = *firsts.entry((own.space, own.binding, own.count, own.kind, view)).or_insert(id);
        let Storage::Resource(mut all) = Storage::of(&module[first])? else { continue };
        if first == id {
            continue;
        }
        all.writable |= own.writable;
        all.coherent |= own.coherent;
        all.nonuniform |= own.nonuniform;
        Storage::Resource(all).assign(&mut module[first]);
        if data_type(&module[id])?.size > data_type(&module[first])?.size {
            module[first].definition = module[id].definition.clone();
        }
        merged.insert(id, first);
    }
    if merged.is_empty() {
        return Ok(());
    }
    for (_, inst) in instructions(function) {
        let rename = |&operand: &Operand| match operand {
            Operand::Symbol(id) => Operand::Symbol(merged.get(&id).copied().unwrap_or(id)),
            other => other,
        };
        let operands: Vec<Operand> = function.operands(inst).iter().map(rename).collect();
        function.set_operands(inst, &operands);
    }
    Ok(())
}

/// Gives a register to each resource of `function`.
pub fn assign(module: &mut Module, target: &Dxil, entry: EntryPoint, function: &mut Function) -> Result<()> {
    let added = separate_samplers(module, function)?;
    if entry.vulkan_conventions {
        merge_aliases(module, function)?;
    }
    let mut all = variables(function);
    all.sort_by_key(|&id| (module[id].shader().register.is_none(), module[id].shader().compares, id));
    let mut views = FxHashMap::<_, u32>::default();
    for id in all {
        let Some(binding) = Binding::of(&module[id])? else { continue };
        let symbol = &module[id];
        let (Storage::Resource(resource), class) = (Storage::of(symbol)?, binding.class()) else {
            module[id].shader_mut().register = Some(of_constants(module, target, entry, id));
            continue;
        };
        let (set, number) = (resource.space, resource.binding);
        let of_sampler = target.registers.get(&BindPoint::Sampler { set, binding: number });
        let given = of_sampler.filter(|_| class == RegisterClass::Sampler);
        let given = given.or(target.registers.get(&BindPoint::Descriptor { set, binding: number })).copied();
        let wanted = match given.or(symbol.shader().register) {
            Some(given) => Some(given),
            None if entry.vulkan_conventions => by_default(resource),
            None if added.contains(&id) => Some(ShaderRegister { space: set, number }),
            None => {
                views.insert((class, set, number, ShaderRegister { space: set, number }), 1);
                continue;
            }
        };
        let moved = wanted.and_then(|wanted| {
            let earlier = views.entry((class, set, number, wanted)).or_default();
            *earlier += 1;
            Some(ShaderRegister { space: wanted.space.checked_add(ALIAS_SPACES.checked_mul(*earlier - 1)?)?, ..wanted })
        });
        let help = || format!("give it one, as in `--bind {set}.{number}=0.0`");
        let lacking =
            || symbol.error(Error::unsupported, "has a set or a binding that is too high for a default register");
        module[id].shader_mut().register = Some(moved.ok_or_else(|| lacking().with_help(help()))?);
    }
    Ok(())
}

fn by_default(Resource { space: set, binding, count, .. }: Resource) -> Option<ShaderRegister> {
    match count {
        _ if set >= CONSTANTS_SPACE => None,
        1 => Some(ShaderRegister { space: set, number: binding }),
        _ => (binding < ARRAY_SPACES).then(|| ShaderRegister { space: ARRAY_SPACES * (set + 1) + binding, number: 0 }),
    }
}

/// The register of the root constants `id`. By Direct3D's conventions, push constants follow the constant buffers of
/// space 0.
fn of_constants(module: &Module, target: &Dxil, entry: EntryPoint, id: SymbolId) -> ShaderRegister {
    let is_pushed = module[id].attribute(DRAW_CONSTANTS).is_none();
    let point = if is_pushed { BindPoint::PushConstants } else { BindPoint::DrawConstants };
    if let Some(given) = target.registers.get(&point).copied().or(module[id].shader().register) {
        return given;
    } else if entry.vulkan_conventions || !is_pushed {
        return ShaderRegister { space: CONSTANTS_SPACE, number: (!is_pushed).into() };
    }
    let mut after_buffers = 0;
    let mut earlier_blocks = 0;
    for (other, symbol) in module.symbols() {
        match symbol.shader().storage {
            Some(Storage::Push) => earlier_blocks += u32::from(other < id),
            Some(Storage::Resource(own @ Resource { kind: ResourceKind::Uniform, space: 0, .. })) => {
                after_buffers = own.binding.saturating_add(own.count).max(after_buffers);
            }
            _ => {}
        }
    }
    ShaderRegister { space: 0, number: after_buffers.saturating_add(earlier_blocks) }
}

//! What comes ahead of the legalizer because it needs the module's symbols: choosing each entry point's features, and
//! turning accesses to resources and stages into this target's [`opcodes`](crate::opcodes).

mod buffers;
mod builtins;
mod constants;
mod convergence;
mod flow;
mod needs;
mod registers;
mod source;
mod stages;
mod textures;

pub use builtins::DRAW_CONSTANTS;

use crate::Dxil;
use crate::features::*;
use crate::opcodes::*;
use crate::profile::{Model, Profile};
use crate::resources::Binding;
use gisel::dsl::Field;
use gisel::optimize::clean_up;
use gisel::optimize::edit::{each_body, instructions, rewrite};
use gisel::*;
use gisel_shader::opcodes::*;
use gisel_shader::{EntryPoint, ImageAccess, ResourceKind};
use rustc_hash::FxHashMap;

/// The values that stand for an instruction's results, or `None` to keep it.
type Replacement = Result<Option<Vec<Value>>>;
type Rewrite = fn(&mut Rewriter, &mut Builder, Inst) -> Replacement;

static REWRITES: [(Opcode, Rewrite); 18] = [
    (G_CHECKED_READ, buffers::checked_read),
    (G_READ, buffers::read),
    (G_WRITE, buffers::write),
    (G_UPDATE, buffers::update),
    (G_EXCHANGE, buffers::exchange),
    (G_LENGTH, buffers::length),
    (G_COUNT, buffers::count),
    (G_INPUT, stages::input),
    (G_INPUT_PART, stages::input),
    (G_INPUT_AT_CENTROID, stages::input),
    (G_INPUT_AT_SAMPLE, stages::input),
    (G_INPUT_AT_OFFSET, stages::input),
    (G_OUTPUT, stages::output),
    (G_OUTPUT_PART, stages::output),
    (G_TEXEL, stages::texel),
    (G_SET_TEXEL, stages::set_texel),
    (G_SAMPLE, stages::sample),
    (G_SAMPLE_LEVEL, stages::sample),
];

struct Rewriter<'a> {
    module: &'a Module,
    features: Features,
    bindings: FxHashMap<SymbolId, Binding>,
    /// The direction in which each counter goes.
    counters: FxHashMap<SymbolId, i64>,
}

pub use flow::open_endless_loops;

pub fn run(program: &impl Program, target: &Dxil) -> Result<Module> {
    let profile = target.profile.or_that_of(program.module())?;
    let mut module = gisel_shader::prepare(&source::Source::new(program, profile.triple()))?;
    each_body(&mut module, |_, function| constants::specialize(function, &target.specialized))?;
    let profile = profile.raised_to(least_model(&module)?);
    module.triple = Some(profile.triple());
    for (id, entry) in gisel_shader::entry_points(&module)? {
        let mut definition = std::mem::replace(&mut module[id].definition, Definition::Deferred);
        if let Definition::Function(function) = &mut definition {
            let result = entry_point(&mut module, target, entry, function, profile);
            result.map_err(|error| error.at(module[id].location).in_function(module[id].name()))?;
        }
        module[id].definition = definition;
    }
    Ok(module)
}

/// The first shader model that has all the accesses to images in `module`.
fn least_model(module: &Module) -> Result<Model> {
    let mut least = 0;
    for function in module.symbols().filter_map(|(id, _)| module.function(id)) {
        for (_, inst) in instructions(function) {
            let access = ImageAccess::of(module, function, inst)?;
            least = access
                .and_then(|access| textures::least_model(function, inst, &access))
                .map_or(0, |own| own.0)
                .max(least);
        }
    }
    Ok(least)
}

fn entry_point(
    module: &mut Module,
    target: &Dxil,
    entry: EntryPoint,
    function: &mut Function,
    profile: Profile,
) -> Result<()> {
    // Text that a compile has written has been through here.
    if function.stage() != Stage::Read {
        let list = function.features.as_deref().filter(|list| list.starts_with("sm"));
        return match list.map(|list| Features::parse(list, 0)).transpose()?.map(Features::model) {
            Some(own) if own == profile.model() => Ok(()),
            Some(own) => Err(Error::invalid(format!("this function is partly compiled for shader model 6.{own}"))),
            None => Err(Error::invalid("this function is partly compiled for another target")),
        };
    }
    flow::discard_terminated(function);
    flow::skip_unreachable(function);
    builtins::replace(module, target, entry, function)?;
    clean_up(function);
    registers::assign(module, target, entry, function)?;
    convergence::keep_in_loops(function)?;
    flow::untangle(function)?;
    flow::join_latches(function);
    let mut bindings = FxHashMap::default();
    for id in gisel_shader::variables(function) {
        bindings.extend(Binding::of(&module[id])?.map(|binding| (id, binding)));
    }
    let features = needs::features(function, &bindings, profile.model())?;
    function.features = Some(features.to_string().into());
    let mut rewriter = Rewriter { module, features, bindings, counters: FxHashMap::default() };
    rewrite(function, |b, inst| {
        let (opcode, operands) = (b.function().opcode(inst), b.function().operands(inst));
        let is_atomic = [G_UPDATE, G_EXCHANGE, G_IMAGE_UPDATE, G_IMAGE_EXCHANGE].contains(&opcode);
        let ordering = operands.last().filter(|_| is_atomic).map_or(Ordering::Relaxed, |&last| Ordering::read(last));
        let of_images = IMAGES.contains(&opcode).then_some(textures::access as Rewrite);
        let Some(rewrite) = of_images.or_else(|| REWRITES.iter().find(|row| row.0 == opcode).map(|row| row.1)) else {
            return Ok(None);
        };
        // DXIL's atomics are relaxed.
        if ordering >= Ordering::Release {
            b.fence(ordering);
        }
        let results = rewrite(&mut rewriter, b, inst)?;
        if ![Ordering::Relaxed, Ordering::Release].contains(&ordering) {
            b.fence(ordering);
        }
        Ok(results)
    })?;
    clean_up(function);
    let Rewriter { counters, .. } = rewriter;
    for id in counters.into_keys() {
        module[id].shader_mut().has_counter = true;
    }
    Ok(())
}

impl Rewriter<'_> {
    fn refuse(&self, variable: SymbolId, problem: &str) -> Error {
        Error::unsupported(format!("`{}` {problem}", String::from_utf8_lossy(self.module[variable].name())))
    }

    /// The binding of `variable` and the handle of resource `which`, if it is a resource.
    fn handle(&self, b: &mut Builder, variable: SymbolId, which: Option<Value>) -> Option<(Binding, Value)> {
        let binding = *self.bindings.get(&variable)?;
        let first = i64::from(binding.resource.binding);
        let register = match which
            .filter(|_| binding.resource.count != 1)
            .map(|which| (which, b.function().small_constant(which)))
        {
            None => b.int(Type::I32, first),
            Some((_, Some(known))) => b.int(Type::I32, first + known),
            Some((which, None)) => b.add(which, first),
        };
        Some((binding, b.resource(variable, register)))
    }
}

/// `ty` as the overload of an operation.
fn scalar(ty: Type) -> Result<Scalar> {
    Scalar::of(ty).ok_or_else(|| Error::unsupported(format!("DXIL has no type {ty}")))
}

/// The first `count` results in `record`.
fn fields(b: &mut Builder, lane: Type, record: Value, count: u32) -> Vec<Value> {
    (0..count as u8).map(|at| b.field(lane, record, at)).collect()
}

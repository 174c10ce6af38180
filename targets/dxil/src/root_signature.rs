//! Checking a root signature: Direct3D must allow it, and it must bind each resource of its shader.

use crate::resources::{Binding, Resources};
use gisel::shader::{DescriptorRange, RegisterClass, RootContents, RootParameter, RootSignature, ShaderStage};
use gisel::{Error, Module, Result, Symbol};

/// The numbers of versions 1.0 and 1.1.
const VERSIONS: [u32; 2] = [1, 2];

pub const VISIBLE_TO_ALL: u32 = 0;
pub const VISIBLE_TO_VERTEX: u32 = 1;
pub const VISIBLE_TO_PIXEL: u32 = 5;
const LAST_VISIBILITY: u32 = 7;

const DENY_VERTEX: u32 = 0x2;
const DENY_PIXEL: u32 = 0x20;
/// All the flags that Direct3D knows, less that of ray tracing's local signatures.
const GLOBAL_FLAGS: u32 = 0xf7f;

/// As a count it is any number, and as an offset it is the end of the range before.
pub const UNBOUNDED: u32 = u32::MAX;
/// The register spaces from here on are the system's.
const RESERVED_SPACES: u32 = 0xffff_fff0;

/// Registers that one element binds.
struct Span {
    class: RegisterClass,
    space: u32,
    first: u32,
    last: u32,
    visibility: u32,
    /// Whether it is a root descriptor, which is only an address.
    is_address: bool,
}

/// Fails unless `signature`, which the entry point `symbol` has, binds all of `resources` for `stage`.
pub fn check(
    module: &Module,
    symbol: &Symbol,
    signature: &RootSignature,
    stage: ShaderStage,
    resources: &Resources,
) -> Result<()> {
    let refuse = |problem: &str| symbol.error(Error::invalid, &format!("has a root signature {problem}"));
    let spans = allowed_spans(signature).map_err(|problem| refuse(&problem))?;
    let (own, denial) = match stage {
        ShaderStage::Vertex => (VISIBLE_TO_VERTEX, DENY_VERTEX),
        ShaderStage::Fragment => (VISIBLE_TO_PIXEL, DENY_PIXEL),
        _ => (VISIBLE_TO_ALL, 0),
    };
    let seen = if signature.flags & denial == 0 { seen_by(&spans, own) } else { Vec::new() };
    for (id, binding) in &resources.0 {
        let name = String::from_utf8_lossy(module[*id].name());
        let needs_table = binding.texel.is_some() || binding.has_counter;
        match covering(&seen, binding) {
            None => return Err(refuse(&format!("that does not bind `{name}` for this stage"))),
            Some(span) if span.is_address && needs_table => {
                return Err(refuse(&format!("with a root descriptor for `{name}`, which needs a descriptor table")));
            }
            Some(_) => {}
        }
    }
    Ok(())
}

/// What keeps Direct3D from taking `signature`, as the end of a sentence about it.
pub fn problem(signature: &RootSignature) -> Option<String> {
    allowed_spans(signature).err()
}

fn allowed_spans(signature: &RootSignature) -> Result<Vec<Span>, String> {
    if let Some(element) = later_element(signature) {
        return Err(format!("with {element}, which versions 1.0 and 1.1 lack"));
    }
    let spans = spans(signature).ok_or("with an empty range, or one that Direct3D does not allow")?;
    let overlap = |[a, b]: &[&Span; 2]| (a.class, a.space) == (b.class, b.space) && b.first <= a.last;
    if (VISIBLE_TO_ALL..=LAST_VISIBILITY).any(|visibility| seen_by(&spans, visibility).array_windows().any(overlap)) {
        return Err("that binds a register twice".into());
    }
    Ok(spans)
}

/// Those of `spans` that a stage of `visibility` sees, in the order of their registers.
fn seen_by(spans: &[Span], visibility: u32) -> Vec<&Span> {
    let mut seen = Vec::from_iter(spans.iter().filter(|span| [VISIBLE_TO_ALL, visibility].contains(&span.visibility)));
    seen.sort_by_key(|span| (span.class, span.space, span.first));
    seen
}

/// The first part of `signature` that versions 1.0 and 1.1 do not have.
fn later_element(signature: &RootSignature) -> Option<String> {
    if !VERSIONS.contains(&signature.version) {
        Some(format!("`Version {}`", signature.version))
    } else if signature.flags & !GLOBAL_FLAGS != 0 {
        Some(format!("`RootFlags {}`", signature.flags))
    } else {
        signature.samplers.iter().any(|sampler| sampler.flags != 0).then(|| "flags on a `StaticSampler`".into())
    }
}

/// All the registers that `signature` binds, if Direct3D allows each range.
fn spans(signature: &RootSignature) -> Option<Vec<Span>> {
    let mut spans = Vec::new();
    let single = |class, space, register, visibility| Span {
        class,
        space,
        first: register,
        last: register,
        visibility,
        is_address: false,
    };
    for &RootParameter { visibility, ref contents } in &signature.parameters {
        match *contents {
            RootContents::Constants { register, space, .. } => {
                spans.push(single(RegisterClass::Cbv, space, register, visibility))
            }
            RootContents::Descriptor { class, register, space, .. } => {
                spans.push(Span { is_address: true, ..single(class, space, register, visibility) });
            }
            RootContents::Table(ref ranges) => {
                let samplers = ranges.iter().filter(|range| range.class == RegisterClass::Sampler).count();
                let appends_to_unbounded =
                    |[a, b]: &[DescriptorRange; 2]| a.count == UNBOUNDED && b.offset == UNBOUNDED;
                if ![0, ranges.len()].contains(&samplers) || ranges.array_windows().any(appends_to_unbounded) {
                    return None;
                }
                for &DescriptorRange { class, count, register, space, .. } in ranges {
                    let last =
                        if count == UNBOUNDED { u32::MAX } else { register.checked_add(count.checked_sub(1)?)? };
                    spans.push(Span { last, ..single(class, space, register, visibility) });
                }
            }
        }
    }
    for sampler in &signature.samplers {
        spans.push(single(RegisterClass::Sampler, sampler.space, sampler.register, sampler.visibility));
    }
    spans.iter().all(|span| span.visibility <= LAST_VISIBILITY && span.space < RESERVED_SPACES).then_some(spans)
}

/// The one of the sorted `spans` that holds all the registers of `binding`.
fn covering<'a>(spans: &[&'a Span], binding: &Binding) -> Option<&'a Span> {
    let class = binding.class();
    let space = binding.resource.space;
    let first = binding.resource.binding;
    let after = spans.partition_point(|span| (span.class, span.space, span.first) <= (class, space, first));
    let span = spans[after.checked_sub(1)?];
    ((span.class, span.space) == (class, space) && binding.last_register() <= span.last).then_some(span)
}

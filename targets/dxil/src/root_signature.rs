//! Root signatures: what the attribute `root_signature` of an entry point says, and whether that serves the shader.
//!
//! The attribute is a list with `;` between its elements, each a name and Direct3D's numbers:
//!
//! | Name | Numbers |
//! |---|---|
//! | `Version` | 1 for 1.0, or 2 for 1.1. It comes first |
//! | `RootFlags` | flags |
//! | `RootConstants` | visibility, register, space, count |
//! | `RootCBV`, `RootSRV`, `RootUAV` | visibility, register, space, flags |
//! | `DescriptorTable` | visibility. Its ranges follow |
//! | `CBV`, `SRV`, `UAV`, `Sampler` | count, register, space, offset, flags |
//! | `StaticSampler` | the thirteen fields of `D3D12_STATIC_SAMPLER_DESC`, and then perhaps flags of 0 |

use crate::resources::{Binding, Class, Resources};
use gisel::{Error, Module, Result, Symbol};
use gisel_shader::ShaderStage;

const VISIBLE_TO_ALL: u32 = 0;
const VISIBLE_TO_VERTEX: u32 = 1;
const VISIBLE_TO_PIXEL: u32 = 5;
const LAST_VISIBILITY: u32 = 7;

const DENY_VERTEX: u32 = 0x2;
const DENY_PIXEL: u32 = 0x20;
/// All the flags that Direct3D knows, less that of ray tracing's local signatures.
const GLOBAL_FLAGS: u32 = 0xf7f;

/// As a count it is any number, and as an offset it is the end of the range before.
const UNBOUNDED: u32 = u32::MAX;
/// The register spaces from here on are the system's.
const RESERVED_SPACES: u32 = 0xffff_fff0;

pub const SAMPLER_FIELDS: usize = 13;
/// The fields of a static sampler that are floats.
const SAMPLER_FLOATS: [usize; 3] = [4, 8, 9];

pub struct RootSignature {
    pub version: u32,
    pub flags: u32,
    pub parameters: Vec<Parameter>,
    pub samplers: Vec<[u32; SAMPLER_FIELDS]>,
}

pub struct Parameter {
    pub visibility: u32,
    pub contents: Contents,
}

pub enum Contents {
    Table(Vec<Range>),
    Constants { register: u32, space: u32, words: u32 },
    Descriptor { class: Class, register: u32, space: u32, flags: u32 },
}

pub struct Range {
    pub class: Class,
    pub count: u32,
    pub register: u32,
    pub space: u32,
    pub offset: u32,
    pub flags: u32,
}

/// Registers that one element binds.
struct Span {
    class: Class,
    space: u32,
    first: u32,
    last: u32,
    visibility: u32,
    /// Whether it is a root descriptor, which is only an address.
    is_address: bool,
}

fn class(name: &str) -> Option<Class> {
    let rows =
        [("SRV", Class::Readable), ("UAV", Class::Writable), ("CBV", Class::Constants), ("Sampler", Class::Sampler)];
    rows.into_iter().find(|row| row.0 == name).map(|row| row.1)
}

impl RootSignature {
    /// The root signature of the entry point `symbol`, which must bind all of `resources` for `stage`.
    pub fn of(
        module: &Module,
        symbol: &Symbol,
        stage: ShaderStage,
        resources: &Resources,
    ) -> Result<Option<RootSignature>> {
        let Some(text) = symbol.attribute("root_signature") else { return Ok(None) };
        let refuse = |problem: &str| symbol.error(Error::invalid, &format!("has a root signature {problem}"));
        let mut signature = RootSignature { version: 0, flags: 0, parameters: Vec::new(), samplers: Vec::new() };
        for element in text.split(';').map(str::trim) {
            signature
                .add(element)
                .ok_or_else(|| refuse(&format!("with `{element}`, which versions 1.0 and 1.1 lack")))?;
        }
        let spans =
            signature.spans().ok_or_else(|| refuse("with an empty range, or one that Direct3D does not allow"))?;
        let (own, denial) = match stage {
            ShaderStage::Vertex => (VISIBLE_TO_VERTEX, DENY_VERTEX),
            ShaderStage::Fragment => (VISIBLE_TO_PIXEL, DENY_PIXEL),
            _ => (VISIBLE_TO_ALL, 0),
        };
        let seen_by = |visibility| {
            let mut seen =
                Vec::from_iter(spans.iter().filter(|span| [VISIBLE_TO_ALL, visibility].contains(&span.visibility)));
            seen.sort_by_key(|span| (span.class, span.space, span.first));
            seen
        };
        let overlap = |[a, b]: &[&Span; 2]| (a.class, a.space) == (b.class, b.space) && b.first <= a.last;
        if (VISIBLE_TO_ALL..=LAST_VISIBILITY).any(|visibility| seen_by(visibility).array_windows().any(overlap)) {
            return Err(refuse("that binds a register twice"));
        }
        let seen = if signature.flags & denial == 0 { seen_by(own) } else { Vec::new() };
        for (id, binding) in &resources.0 {
            let name = String::from_utf8_lossy(module[*id].name());
            let needs_table = binding.texel.is_some() || binding.has_counter;
            match covering(&seen, binding) {
                None => return Err(refuse(&format!("that does not bind `{name}` for this stage"))),
                Some(span) if span.is_address && needs_table => {
                    return Err(refuse(&format!(
                        "with a root descriptor for `{name}`, which needs a descriptor table"
                    )));
                }
                Some(_) => {}
            }
        }
        Ok(Some(signature))
    }

    /// Adds one element of the attribute, if it is well formed.
    fn add(&mut self, element: &str) -> Option<()> {
        let mut words = element.split_whitespace();
        let name = words.next()?;
        let number = |(at, word): (usize, &str)| match name == "StaticSampler" && SAMPLER_FLOATS.contains(&at) {
            true => word.parse().ok().map(f32::to_bits),
            false => word.parse().ok(),
        };
        let numbers: Vec<u32> = words.enumerate().map(number).collect::<Option<_>>()?;
        let mut parameter = |visibility, contents| self.parameters.push(Parameter { visibility, contents });
        match (name, &numbers[..]) {
            ("Version", &[version @ (1 | 2)]) if self.version == 0 => self.version = version,
            _ if self.version == 0 => return None,
            ("RootFlags", &[flags]) if flags & !GLOBAL_FLAGS == 0 => self.flags = flags,
            ("RootConstants", &[visibility, register, space, words]) => {
                parameter(visibility, Contents::Constants { register, space, words });
            }
            ("RootCBV" | "RootSRV" | "RootUAV", &[visibility, register, space, flags]) => {
                let class = class(name.strip_prefix("Root")?)?;
                parameter(visibility, Contents::Descriptor { class, register, space, flags });
            }
            ("DescriptorTable", &[visibility]) => parameter(visibility, Contents::Table(Vec::new())),
            ("StaticSampler", _) if let Some((fields, [] | [0])) = numbers.split_first_chunk() => {
                self.samplers.push(*fields);
            }
            (_, &[count, register, space, offset, flags]) => {
                let Contents::Table(ranges) = &mut self.parameters.last_mut()?.contents else { return None };
                ranges.push(Range { class: class(name)?, count, register, space, offset, flags });
            }
            _ => return None,
        }
        Some(())
    }

    /// All the registers that it binds, if Direct3D allows each range.
    fn spans(&self) -> Option<Vec<Span>> {
        let mut spans = Vec::new();
        let single = |class, space, register, visibility| Span {
            class,
            space,
            first: register,
            last: register,
            visibility,
            is_address: false,
        };
        for &Parameter { visibility, ref contents } in &self.parameters {
            match *contents {
                Contents::Constants { register, space, .. } => {
                    spans.push(single(Class::Constants, space, register, visibility))
                }
                Contents::Descriptor { class, register, space, .. } => {
                    spans.push(Span { is_address: true, ..single(class, space, register, visibility) });
                }
                Contents::Table(ref ranges) => {
                    let samplers = ranges.iter().filter(|range| range.class == Class::Sampler).count();
                    let appends_to_unbounded = |[a, b]: &[Range; 2]| a.count == UNBOUNDED && b.offset == UNBOUNDED;
                    if ![0, ranges.len()].contains(&samplers) || ranges.array_windows().any(appends_to_unbounded) {
                        return None;
                    }
                    for &Range { class, count, register, space, .. } in ranges {
                        let last =
                            if count == UNBOUNDED { u32::MAX } else { register.checked_add(count.checked_sub(1)?)? };
                        spans.push(Span { last, ..single(class, space, register, visibility) });
                    }
                }
            }
        }
        let samplers = self.samplers.iter();
        spans.extend(
            samplers.map(|&[.., register, space, visibility]| single(Class::Sampler, space, register, visibility)),
        );
        spans.iter().all(|span| span.visibility <= LAST_VISIBILITY && span.space < RESERVED_SPACES).then_some(spans)
    }
}

/// The one of the sorted `spans` that holds all the registers of `binding`.
fn covering<'a>(spans: &[&'a Span], binding: &Binding) -> Option<&'a Span> {
    let (class, space, first) = (binding.class(), binding.resource.space, binding.resource.binding);
    let after = spans.partition_point(|span| (span.class, span.space, span.first) <= (class, space, first));
    let span = spans[after.checked_sub(1)?];
    ((span.class, span.space) == (class, space) && binding.last_register() <= span.last).then_some(span)
}

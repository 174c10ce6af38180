//! Reading shader attributes, one pair at a time.

use super::{block, root_signature};
use crate::shader::{
    Builtin, CbufferMember, DepthBound, Dimension, EntryPoint, HandleKind, HandleType, Interpolation, Port, Qualifiers,
    Resource, ResourceKind, Sampling, Semantic, ShaderAttributes, ShaderRegister, ShaderStage, Storage, WaveSize,
};
use crate::text::{Scanner, parse::value_type};
use crate::{Error, Result, Symbol, Type};
use std::str::FromStr;

/// The keys that others depend on. `binding`, for one, only applies once `storage` has made the symbol a resource.
const LEADING_KEYS: [&str; 4] = ["stage", "storage", "handle", "cbuffer"];

/// Why a pair is not a shader attribute.
enum Mismatch {
    /// The key means nothing for this symbol.
    Key,
    /// The value is not of the form that this sentence describes.
    Value(String),
}

type Parsed<T> = std::result::Result<T, Mismatch>;

impl Symbol {
    /// Reads `"key"="value"` as the text form does. A shader attribute goes into [`Symbol::shader`], and is an error if
    /// its value is not valid. Any other pair becomes one of [`Symbol::attributes`].
    pub fn set_attribute(&mut self, key: &str, value: impl Into<Box<str>>) -> Result<()> {
        set_attribute(self, key, value.into()).map_err(|error| error.at(self.location))
    }
}

/// Does what [`Symbol::set_attribute`] does, and leaves the place of an error to the caller.
pub fn set_attribute(symbol: &mut Symbol, key: &str, value: Box<str>) -> Result<()> {
    if !apply(symbol, key, &value)? {
        match symbol.attributes.iter_mut().find(|pair| *pair.0 == *key) {
            Some(pair) => pair.1 = value,
            None => symbol.attributes.push((key.into(), value)),
        }
    } else if LEADING_KEYS.contains(&key) {
        for (key, value) in std::mem::take(&mut symbol.attributes) {
            if !apply(symbol, &key, &value)? {
                symbol.attributes.push((key, value));
            }
        }
    }
    Ok(())
}

/// Sets the shader attribute `key`, and tells whether `symbol` has one of that name.
fn apply(symbol: &mut Symbol, key: &str, value: &str) -> Result<bool> {
    match set(symbol.shader_mut(), key, value) {
        Ok(()) => Ok(true),
        Err(Mismatch::Key) => Ok(false),
        Err(Mismatch::Value(help)) => {
            let name = String::from_utf8_lossy(symbol.name());
            Err(Error::unsupported(format!("`{name}` cannot have \"{key}\"=\"{value}\"")).with_help(help))
        }
    }
}

/// Checks that the `keys` of the pairs on `symbol` include those that have no default.
pub fn check_complete(symbol: &Symbol, keys: &[String]) -> Result<()> {
    let needed = match symbol.shader().storage {
        Some(Storage::Resource(_)) => Some("binding"),
        Some(Storage::Input(Port::Location { .. }) | Storage::Output(Port::Location { .. })) => Some("location"),
        _ => symbol.shader().member.as_ref().map(|_| "member"),
    };
    match needed.filter(|needed| !keys.iter().any(|key| key == needed)) {
        Some(key) => Err(symbol.error(Error::invalid, &format!("needs the attribute \"{key}\""))),
        None => Ok(()),
    }
}

fn set(shader: &mut ShaderAttributes, key: &str, value: &str) -> Parsed<()> {
    let is_resource = matches!(shader.storage, Some(Storage::Resource(_)));
    match key {
        "addrspace" => shader.address_space = number(value)?,
        "stage" => {
            let stage = expect(ShaderStage::named(value.as_bytes()), "`compute`, `vertex`, `fragment` or `kernel`")?;
            shader.entry.get_or_insert(EntryPoint::new(stage)).stage = stage;
        }
        "root_signature" => {
            let malformed = |element| Mismatch::Value(format!("the element `{element}` is malformed or out of place"));
            shader.root_signature = Some(root_signature::parse(value).map_err(malformed)?);
        }
        "storage" => shader.storage = Some(storage(value, shader.storage)?),
        "name" => shader.source_name = Some(value.into()),
        "members" if shader.storage.is_some() => {
            let form = "a type such as `struct %Light {%position @ 0: <3 x f32>}`";
            shader.members = Some(expect(block::parse(value), form)?);
        }
        "register" if shader.storage.is_some() => {
            let pair = numbers(value).and_then(|numbers| numbers.try_into().ok());
            let [space, number] = expect(pair, "a space and a number, as in `0,3`")?;
            shader.register = Some(ShaderRegister { space, number });
        }
        "compares" if is_resource => shader.compares = flag(value)?,
        "counter" => shader.has_counter = flag(value)?,
        "packing" => shader.has_hlsl_layout = only(value, "hlsl")?,
        "semantic" => shader.semantic = Some(expect(Semantic::new(value), "a word and an optional index: `COLOR1`")?),
        "signed" if shader.storage.is_some() && !is_resource => shader.is_signed = flag(value)?,
        "packed" => shader.is_packed = flag(value)?,
        "handle" => shader.handle = Some(HandleType { kind: HandleKind::named(value), parameters: Vec::new() }),
        "parameters" if let Some(handle) = &mut shader.handle => {
            handle.parameters = expect(numbers(value), "a list of numbers with commas between them")?;
        }
        "cbuffer" => shader.member = Some(CbufferMember { cbuffer: value.into(), index: 0 }),
        "member" if let Some(member) = &mut shader.member => member.index = number(value)?,
        _ => match (&mut shader.entry, &mut shader.storage) {
            (Some(entry), _) => set_entry_point(entry, key, value)?,
            (_, Some(Storage::Resource(resource))) => set_resource(resource, key, value)?,
            (_, Some(Storage::Input(port) | Storage::Output(port))) => {
                set_port(port, &mut shader.qualifiers, key, value)?
            }
            _ => return Err(Mismatch::Key),
        },
    }
    Ok(())
}

fn set_entry_point(entry: &mut EntryPoint, key: &str, value: &str) -> Parsed<()> {
    match key {
        "threads" => entry.threads = Some(workgroup_size(value)?),
        "threads_hint" => entry.threads_hint = Some(workgroup_size(value)?),
        "vector_hint" => entry.vector_hint = Some(expect(type_named(value), "a scalar or a vector type")?),
        "wave_size" => {
            let size = numbers(value).and_then(|numbers| WaveSize::from_numbers(&numbers));
            entry.wave_size =
                Some(expect(size, "a number of lanes, or the least, the greatest and the preferred one")?);
        }
        "reconvergence" => entry.maximal_reconvergence = only(value, "maximal")?,
        "convergence" => entry.unknown_convergence = only(value, "unknown")?,
        "early_tests" => entry.early_tests = flag(value)?,
        "depth_bound" => entry.depth_bound = one_of(value, DepthBound::ALL)?,
        "conventions" => entry.vulkan_conventions = only(value, "vulkan")?,
        _ => return Err(Mismatch::Key),
    }
    Ok(())
}

fn set_resource(resource: &mut Resource, key: &str, value: &str) -> Parsed<()> {
    match key {
        "set" => resource.space = number(value)?,
        "binding" => resource.binding = number(value)?,
        "writable" => resource.writable = flag(value)?,
        "count" => resource.count = number(value)?,
        "signed" => resource.signed = flag(value)?,
        "nonuniform" => resource.nonuniform = flag(value)?,
        "coherent" => resource.coherent = flag(value)?,
        "format" => resource.format = number(value)?,
        "write_only" => resource.write_only = flag(value)?,
        "dimension" => resource.image.dimension = one_of(value, Dimension::ALL)?,
        "arrayed" => resource.image.arrayed = flag(value)?,
        "multisampled" => resource.image.multisampled = flag(value)?,
        "depth" => resource.image.depth = flag(value)?,
        "combined" => resource.image.combined = flag(value)?,
        "attachment" => resource.image.attachment = Some(number(value)?),
        _ => return Err(Mismatch::Key),
    }
    Ok(())
}

fn set_port(port: &mut Port, qualifiers: &mut Qualifiers, key: &str, value: &str) -> Parsed<()> {
    match (key, port) {
        ("builtin", port) => {
            let names = || Builtin::ALL.iter().map(|own| format!("`{}`", own.name())).collect::<Vec<_>>().join(", ");
            let builtin = Builtin::named(value.replace('_', "").as_bytes());
            *port = Port::Builtin(builtin.ok_or_else(|| Mismatch::Value(format!("the value is one of {}", names())))?);
        }
        ("component", _) => qualifiers.component = expect(number(value).ok().filter(|&at| at < 4), "from 0 to 3")?,
        ("blend_source", _) => qualifiers.blend_source = expect(number(value).ok().filter(|&at| at < 2), "0 or 1")?,
        ("interpolation", _) => qualifiers.interpolation = one_of(value, Interpolation::ALL)?,
        ("sampling", _) => qualifiers.sampling = one_of(value, Sampling::ALL)?,
        ("invariant", _) => qualifiers.invariant = flag(value)?,
        ("location", Port::Location { index, .. }) => *index = number(value)?,
        ("flat", Port::Location { flat, .. }) => *flat = flag(value)?,
        _ => return Err(Mismatch::Key),
    }
    Ok(())
}

/// The storage called `name`. It keeps what the symbol's `old` storage says about a binding or a port.
fn storage(name: &str, old: Option<Storage>) -> Parsed<Storage> {
    let port = match old {
        Some(Storage::Input(port) | Storage::Output(port)) => port,
        _ => Port::Location { index: 0, flat: false },
    };
    Ok(match name {
        "local" => Storage::Local,
        "private" => Storage::Private,
        "workgroup" => Storage::Workgroup,
        "push" => Storage::Push,
        "input" => Storage::Input(port),
        "output" => Storage::Output(port),
        _ => {
            let names = "`structured`, `bytes`, `typed`, `uniform`, `texture`, `sampler`, `push`, `workgroup`, \
                         `private`, `input` or `output`";
            let kind = expect(ResourceKind::named(name.as_bytes()), names)?;
            Storage::Resource(match old {
                Some(Storage::Resource(resource)) => Resource { kind, ..resource },
                _ => Resource::new(kind, 0, 0),
            })
        }
    })
}

fn expect<T>(value: Option<T>, form: &str) -> Parsed<T> {
    value.ok_or_else(|| Mismatch::Value(format!("the value is {form}")))
}

fn number<T: FromStr>(text: &str) -> Parsed<T> {
    expect(text.trim().parse().ok(), "a number from 0 to 4294967295")
}

fn flag(text: &str) -> Parsed<bool> {
    expect(text.trim().parse().ok(), "`true` or `false`")
}

/// The one of `all` that displays as `text`.
fn one_of<T: Copy + ToString>(text: &str, all: &[T]) -> Parsed<T> {
    let names: Vec<String> = all.iter().map(T::to_string).collect();
    let found = names.iter().position(|name| name == text).map(|at| all[at]);
    expect(found, &format!("one of `{}`", names.join("`, `")))
}

/// Reads a flag whose one value is `word`.
fn only(text: &str, word: &str) -> Parsed<bool> {
    expect((text == word).then_some(true), &format!("`{word}`"))
}

fn numbers(text: &str) -> Option<Vec<u32>> {
    if text.is_empty() { Some(Vec::new()) } else { text.split(',').map(|word| word.trim().parse().ok()).collect() }
}

fn workgroup_size(text: &str) -> Parsed<[u32; 3]> {
    let sizes = numbers(text).filter(|sizes| !sizes.contains(&0));
    expect(sizes.and_then(|sizes| sizes.try_into().ok()), "three positive numbers, as in `64,1,1`")
}

fn type_named(text: &str) -> Option<Type> {
    let mut s = Scanner::new(text.as_bytes()).ok()?;
    value_type(&mut s).ok().filter(|_| s.rest().is_empty())
}

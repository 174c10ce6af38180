//! What a shader shows to its pipeline: entry points, resources, inputs and outputs.
//!
//! All of it is kept in the attributes of symbols, so gMIR text carries it.

use crate::opcodes::*;
use gisel::*;

enumeration! {
    /// The part of a pipeline that runs an entry point. `Kernel` is OpenCL's.
    ShaderStage { Compute, Vertex, Fragment, Kernel }
}

enumeration! {
    /// How a resource is addressed. `Structured` and `Typed` have the type `[0 x element]`, and a `Texture` is 2D and
    /// has the type of its texel.
    ResourceKind { Structured, Bytes, Uniform, Typed, Texture, Sampler }
}

enumeration! {
    /// An input or an output that the pipeline itself gives or takes.
    Builtin { Position, VertexIndex, InstanceIndex, FrontFacing, Depth }
}

/// A function that a pipeline can start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// What runs it.
    pub stage: ShaderStage,
    /// The size of a workgroup. A compute shader has one, and a kernel may.
    pub threads: Option<[u32; 3]>,
}

/// A buffer, a texture or a sampler, and where it is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// How it is addressed.
    pub kind: ResourceKind,
    /// Whether shaders may write to it.
    pub writable: bool,
    /// Its descriptor set or register space.
    pub space: u32,
    /// Its binding or register.
    pub binding: u32,
    /// How many resources are bound there. 0 is any number.
    pub count: u32,
    /// Whether the integers of its texels are signed.
    pub signed: bool,
    /// Whether the lanes of a wave may pick different ones of its `count`.
    pub nonuniform: bool,
    /// Whether other workgroups can see its writes while the shader runs.
    pub coherent: bool,
    /// The format of its texels, by SPIR-V's numbers. 0 is unknown.
    pub format: u32,
}

/// Where an input comes from, or where an output goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// A vertex attribute, a value between the stages, or a render target.
    Location {
        /// Its number.
        index: u32,
        /// Whether a fragment takes it from one vertex, with no interpolation.
        flat: bool,
    },
    /// The pipeline itself.
    Builtin(Builtin),
}

/// Where a global variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// In the frame of an entry point: it was a stack slot.
    Local,
    /// Each invocation has its own. This is the default.
    Private,
    /// Each workgroup has its own, whose first contents are undefined.
    Workgroup,
    /// The application binds it.
    Resource(Resource),
    /// Vulkan's push constants, which a shader can only read.
    Push,
    /// [`G_INPUT`] reads it.
    Input(Port),
    /// [`G_OUTPUT`] writes it.
    Output(Port),
}

/// The attribute `key` of `symbol` as `parse` reads it, if it is there.
fn read<T>(symbol: &Symbol, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let unknown = |text| symbol.error(Error::unsupported, &format!("cannot have \"{key}\"=\"{text}\""));
    symbol.attribute(key).map(|text| parse(text).ok_or_else(|| unknown(text))).transpose()
}

fn required<T>(symbol: &Symbol, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
    read(symbol, key, parse)?.ok_or_else(|| symbol.error(Error::invalid, &format!("needs the attribute \"{key}\"")))
}

fn parsed<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.trim().parse().ok()
}

impl EntryPoint {
    /// An entry point of `stage` that states no workgroup size.
    pub fn new(stage: ShaderStage) -> EntryPoint {
        EntryPoint { stage, threads: None }
    }

    /// A compute shader whose workgroups have the size `threads`.
    pub fn compute(threads: [u32; 3]) -> EntryPoint {
        EntryPoint { stage: ShaderStage::Compute, threads: Some(threads) }
    }

    /// Verifies `function`, and defines `name` as this entry point.
    pub fn define(self, module: &mut Module, name: &str, function: Function) -> Result<SymbolId> {
        let id = module.define(name, function)?;
        module[id].set_attribute("stage", self.stage.to_string());
        if let Some([x, y, z]) = self.threads {
            module[id].set_attribute("threads", format!("{x},{y},{z}"));
        }
        Ok(id)
    }

    /// What the attributes of `symbol` say, if it is an entry point.
    pub fn of(symbol: &Symbol) -> Result<Option<EntryPoint>> {
        let Some(stage) = read(symbol, "stage", |text| ShaderStage::named(text.as_bytes()))? else { return Ok(None) };
        let sizes = |text: &str| {
            let sizes: Option<Vec<u32>> = text.split(',').map(|size| parsed(size).filter(|&size| size > 0)).collect();
            <[u32; 3]>::try_from(sizes?).ok()
        };
        let threads = match stage {
            ShaderStage::Compute => Some(required(symbol, "threads", sizes)?),
            _ => read(symbol, "threads", sizes)?,
        };
        Ok(Some(EntryPoint { stage, threads }))
    }
}

/// The entry points that `module` defines. It is an error to have none.
pub fn entry_points(module: &Module) -> Result<Vec<(SymbolId, EntryPoint)>> {
    let mut entries = Vec::new();
    for (id, symbol) in module.symbols() {
        if symbol.is_function() {
            entries.extend(EntryPoint::of(symbol)?.map(|entry| (id, entry)));
        }
    }
    let help = "give a function the attributes \"stage\"=\"compute\" \"threads\"=\"64,1,1\", or `[numthreads]` in HLSL";
    if entries.is_empty() { Err(Error::invalid("the module has no entry point").with_help(help)) } else { Ok(entries) }
}

impl Resource {
    /// One read-only resource.
    pub fn new(kind: ResourceKind, space: u32, binding: u32) -> Resource {
        Resource {
            kind,
            writable: false,
            space,
            binding,
            count: 1,
            signed: false,
            nonuniform: false,
            coherent: false,
            format: 0,
        }
    }

    /// The same resource, which shaders may write to.
    pub fn writable(self) -> Resource {
        Resource { writable: true, ..self }
    }

    fn of(symbol: &Symbol, kind: ResourceKind) -> Result<Resource> {
        Ok(Resource {
            kind,
            writable: read(symbol, "writable", parsed)?.unwrap_or(false),
            space: read(symbol, "set", parsed)?.unwrap_or(0),
            binding: required(symbol, "binding", parsed)?,
            count: read(symbol, "count", parsed)?.unwrap_or(1),
            signed: read(symbol, "signed", parsed)?.unwrap_or(false),
            nonuniform: read(symbol, "nonuniform", parsed)?.unwrap_or(false),
            coherent: read(symbol, "coherent", parsed)?.unwrap_or(false),
            format: read(symbol, "format", parsed)?.unwrap_or(0),
        })
    }
}

impl Port {
    fn of(symbol: &Symbol) -> Result<Port> {
        Ok(match read(symbol, "builtin", |text| Builtin::named(text.replace('_', "").as_bytes()))? {
            Some(builtin) => Port::Builtin(builtin),
            None => Port::Location {
                index: required(symbol, "location", parsed)?,
                flat: read(symbol, "flat", parsed)?.unwrap_or(false),
            },
        })
    }
}

/// The render target that the attribute `semantic` of `symbol` names, if it names one.
#[doc(hidden)]
pub fn render_target(symbol: &Symbol) -> Option<u32> {
    const NAME: &str = "SV_Target";
    let (name, digits) = symbol.attribute("semantic")?.split_at_checked(NAME.len())?;
    name.eq_ignore_ascii_case(NAME).then(|| if digits.is_empty() { Some(0) } else { digits.parse().ok() })?
}

impl Builtin {
    /// The type of its variable.
    pub fn ty(self) -> Type {
        [Type::F32.vector(4), Type::I32, Type::I32, Type::I1, Type::F32][self as usize]
    }
}

impl Storage {
    /// Defines `name` as a variable of type `ty` that lives here.
    pub fn declare(self, module: &mut Module, name: &str, ty: impl Into<DataType>) -> Result<SymbolId> {
        let id = module.define_data(name, Data::new(ty, Vec::new()))?;
        self.assign(&mut module[id]);
        Ok(id)
    }

    /// Writes the attributes that make `symbol` live here.
    pub fn assign(self, symbol: &mut Symbol) {
        let name = match self {
            Storage::Local => "local".into(),
            Storage::Private => "private".into(),
            Storage::Workgroup => "workgroup".into(),
            Storage::Push => "push".into(),
            Storage::Resource(resource) => resource.kind.to_string(),
            Storage::Input(_) => "input".into(),
            Storage::Output(_) => "output".into(),
        };
        symbol.set_attribute("storage", name);
        let mut set = |key, value: &dyn ToString, default: &str| {
            if value.to_string() != default || symbol.attribute(key).is_some() {
                symbol.set_attribute(key, value.to_string());
            }
        };
        match self {
            Storage::Resource(resource) => {
                set("writable", &resource.writable, "false");
                set("set", &resource.space, "0");
                set("binding", &resource.binding, "");
                set("count", &resource.count, "1");
                set("signed", &resource.signed, "false");
                set("nonuniform", &resource.nonuniform, "false");
                set("coherent", &resource.coherent, "false");
                set("format", &resource.format, "0");
            }
            Storage::Input(Port::Builtin(builtin)) | Storage::Output(Port::Builtin(builtin)) => {
                set("builtin", &builtin, "")
            }
            Storage::Input(Port::Location { index, flat }) | Storage::Output(Port::Location { index, flat }) => {
                set("location", &index, "");
                set("flat", &flat, "false");
            }
            Storage::Local | Storage::Private | Storage::Workgroup | Storage::Push => {}
        }
    }

    /// Where the variable `symbol` lives.
    pub fn of(symbol: &Symbol) -> Result<Storage> {
        if !matches!(symbol.definition, Definition::Data(_)) {
            return Err(symbol.error(Error::unsupported, "is not a variable that this module defines"));
        }
        Ok(match symbol.attribute("storage") {
            None if symbol.attribute("addrspace") == Some("3") => Storage::Workgroup,
            None | Some("private") => Storage::Private,
            Some("local") => Storage::Local,
            Some("workgroup") => Storage::Workgroup,
            Some("push") => Storage::Push,
            Some("input") => Storage::Input(Port::of(symbol)?),
            Some("output") => Storage::Output(Port::of(symbol)?),
            Some(_) => {
                let kind = required(symbol, "storage", |text| ResourceKind::named(text.as_bytes()))?;
                Storage::Resource(Resource::of(symbol, kind)?)
            }
        })
    }
}

/// The contents of the variable `symbol`.
pub(crate) fn data(symbol: &Symbol) -> Result<&Data> {
    match &symbol.definition {
        Definition::Data(data) => Ok(data),
        _ => Err(symbol.error(Error::unsupported, "is not a variable that this module defines")),
    }
}

/// Checks that inputs, outputs, textures and samplers are used as they are declared.
pub(crate) fn check_uses(module: &Module, function: &Function) -> Result<()> {
    for (_, inst) in crate::instructions(function) {
        let (opcode, [ty, _]) = (function.opcode(inst), function.type_parameters(inst));
        let samples = [G_SAMPLE, G_SAMPLE_LEVEL].contains(&opcode);
        if !samples && ![G_INPUT, G_OUTPUT, G_TEXEL, G_SET_TEXEL].contains(&opcode) {
            continue;
        }
        for (position, operand) in function.operands(inst).iter().enumerate() {
            let &Operand::Symbol(id) = operand else { continue };
            let symbol = &module[id];
            let Shape::Value(own) = data(symbol)?.ty.shape else {
                return Err(symbol.error(Error::invalid, &format!("needs a scalar or a vector type for {opcode}")));
            };
            let fits =
                |port| own == ty && if let Port::Builtin(builtin) = port { builtin.ty() == ty } else { ty.bits() > 1 };
            let suits = match Storage::of(symbol)? {
                Storage::Input(port) => opcode == G_INPUT && fits(port),
                Storage::Output(port) => opcode == G_OUTPUT && fits(port),
                Storage::Resource(Resource { kind: ResourceKind::Sampler, count: 1, .. }) => samples && position == 1,
                Storage::Resource(Resource { kind: ResourceKind::Texture, count: 1, writable, .. }) => match samples {
                    true => position == 0 && !writable && own.element() == Type::F32,
                    false => own.element() == ty.element() && (opcode == G_TEXEL || opcode == G_SET_TEXEL && writable),
                },
                _ => false,
            };
            if !suits {
                let name = String::from_utf8_lossy(symbol.name());
                let message = format!("the storage or the type of `{name}` does not suit this {opcode}");
                return Err(Error::invalid(message).at(function.location(inst)));
            }
        }
    }
    Ok(())
}

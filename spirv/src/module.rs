//! The declarations of a module, and the order in which its parts are read.
//!
//! Types and constants are read first. A variable or a function gets its symbol when an entry point comes to use it, so
//! what is not supported only matters if it is used.

use crate::annotations::Annotations;
use crate::body::{self, Local};
use crate::constants::Constant;
use crate::declared::Declared;
use crate::ids::IdMap;
use crate::options::Options;
use crate::survey::Survey;
use crate::types::Ty;
use crate::words::{Binary, Instruction, word};
use gisel::{Error, ErrorKind, Flags, Module, Result, SymbolId, Vocabulary};
use rspirv::spirv::{AddressingModel, Capability, MemoryModel, Op};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// How many leaves the values of a module may have in all, and how many more for each of its words.
const LEAVES: usize = 1 << 20;
const LEAVES_PER_WORD: usize = 16;

/// What an id outside the functions stands for.
pub enum Item<'a, 'w> {
    Type(Rc<Ty>),
    Constant(Constant<'w>),
    Variable(&'a Instruction<'w>),
    /// The instructions from `OpFunction` on, without the `OpFunctionEnd`.
    Function(&'a [Instruction<'w>]),
    Glsl,
    /// An extended set whose instructions change nothing.
    NonSemantic,
    /// Something that it is an error to use.
    Refused(Error),
}

pub struct Reader<'a, 'w> {
    pub binary: &'a Binary<'w>,
    pub options: &'a Options,
    pub declared: Declared,
    pub annotations: Annotations,
    pub survey: Survey,
    pub items: IdMap<Item<'a, 'w>>,
    pub module: Module,
    /// The symbol of each variable and function so far, and of each member of a block between stages.
    pub symbols: FxHashMap<(u32, Option<usize>), SymbolId>,
    /// The functions that are called and not yet read.
    pub callees: Vec<(u32, SymbolId)>,
    /// What floating-point arithmetic is allowed, unless its instruction says less.
    pub flags: Flags,
    /// The values of the function that is being read. It is kept for its memory.
    pub locals: IdMap<Rc<Local>>,
    /// The same for a constant that is worked out meanwhile.
    pub spare_locals: IdMap<Rc<Local>>,
    /// How many more leaves may be handled.
    room: usize,
}

pub fn read(binary: &Binary, vocabulary: &Vocabulary, options: &Options) -> Result<Module> {
    let annotations = Annotations::of(&binary.instructions, binary.bound)?;
    let mut reader = Reader {
        binary,
        options,
        declared: Declared::of(vocabulary),
        survey: Survey::of(binary, &annotations),
        annotations,
        items: IdMap::new(binary.bound),
        module: Module::new(),
        symbols: FxHashMap::default(),
        callees: Vec::new(),
        flags: Flags::FAST,
        locals: IdMap::new(binary.bound),
        spare_locals: IdMap::new(binary.bound),
        room: LEAVES + LEAVES_PER_WORD * binary.size,
    };
    reader.module.triple = Some(crate::TRIPLE.into());
    reader.declarations()?;
    for entry in reader.entry_points()? {
        body::define(&mut reader, entry.function, entry.symbol, Some(&entry))?;
    }
    while let Some((id, symbol)) = reader.callees.pop() {
        body::define(&mut reader, id, symbol, None)?;
    }
    Ok(reader.module)
}

impl<'a, 'w> Reader<'a, 'w> {
    fn declarations(&mut self) -> Result<()> {
        let mut rest = &self.binary.instructions[..];
        while let Some(own) = rest.first() {
            let mut length = 1;
            let item = if own.op == Op::Function {
                let end = rest.iter().position(|own| own.op == Op::FunctionEnd);
                length = 1 + end.ok_or_else(|| Error::invalid("this function has no end").at(own.location))?;
                Ok(Some(Item::Function(&rest[..length - 1])))
            } else {
                self.annotations.get(own.id).check().and_then(|()| self.declaration(own))
            };
            match item.map_err(|error| error.at(own.location)) {
                Ok(item) => item.into_iter().for_each(|item| self.items.insert(own.id, item)),
                Err(error) if error.kind() == ErrorKind::Unsupported && own.id != 0 => {
                    self.items.insert(own.id, Item::Refused(error));
                }
                Err(error) => return Err(error),
            }
            rest = &rest[length..];
        }
        match self.binary.instructions.iter().any(|own| own.op == Op::MemoryModel) {
            true => Ok(()),
            false => Err(Error::invalid("the module has no memory model").at(word(self.binary.size))),
        }
    }

    fn declaration(&mut self, own: &'a Instruction<'w>) -> Result<Option<Item<'a, 'w>>> {
        use Op::*;
        Ok(Some(match own.op {
            // Each feature is checked where it is used.
            Capability => return check_capability(own).map(|()| None),
            MemoryModel => return check_model(own).map(|()| None),
            Extension | EntryPoint | ExecutionMode | ExecutionModeId | Name | MemberName | Decorate | DecorateId
            | DecorateString | MemberDecorate | MemberDecorateString | MemberDecorateIdEXT | DecorationGroup
            | GroupDecorate | GroupMemberDecorate | Nop | Source | SourceContinued | SourceExtension | String
            | Line | NoLine | ModuleProcessed => return Ok(None),
            TypeForwardPointer => {
                self.items.insert(own.word(0)?, Item::Refused(own.refusal().at(own.location)));
                return Ok(None);
            }
            ExtInstImport => instruction_set(&own.string(0)?.0)?,
            ExtInst | ExtInstWithForwardRefsKHR if matches!(self.item(own.word(0)?)?, Item::NonSemantic) => {
                return Ok(None);
            }
            Undef
            | ConstantTrue
            | ConstantFalse
            | Constant
            | ConstantComposite
            | ConstantNull
            | SpecConstantTrue
            | SpecConstantFalse
            | SpecConstant
            | SpecConstantComposite
            | SpecConstantOp
            | ConstantCompositeReplicateEXT
            | SpecConstantCompositeReplicateEXT => Item::Constant(self.declare_constant(own)?),
            Variable => Item::Variable(own),
            _ => Item::Type(Rc::new(self.declare_type(own)?)),
        }))
    }

    pub fn item(&self, id: u32) -> Result<&Item<'a, 'w>> {
        match self.items.get(id) {
            Some(Item::Refused(error)) => Err(error.clone()),
            Some(item) => Ok(item),
            None => Err(Error::invalid(format!("%{id} is not defined ahead of this use"))),
        }
    }

    pub fn ty(&self, id: u32) -> Result<Rc<Ty>> {
        match self.item(id)? {
            Item::Type(ty) => Ok(ty.clone()),
            _ => Err(Error::invalid(format!("%{id} is not a type"))),
        }
    }

    /// A new symbol, which reflection knows as `name`.
    pub fn symbol(&mut self, name: &str, own: &Instruction) -> SymbolId {
        let unique = gisel_shader::unused_name(&self.module, name);
        let id = self.module.declare(&unique);
        self.module[id].location = own.location;
        if unique != name {
            self.module[id].shader_mut().source_name = Some(name.into());
        }
        id
    }

    /// Counts work on `leaves` leaves. A few words can copy a large composite, so this bounds the time and the memory.
    pub fn spend(&mut self, leaves: u32) -> Result<()> {
        let too_many = || {
            let limit = format!("{LEAVES} scalars and vectors, and {LEAVES_PER_WORD} for each of its words");
            Error::unsupported(format!("the values of the module take more than the limit of {limit}"))
        };
        self.room = self.room.checked_sub(leaves as usize).ok_or_else(too_many)?;
        Ok(())
    }
}

fn check_capability(own: &Instruction) -> Result<()> {
    match own.enumerant(0, "capability", Capability::from_u32)? {
        Capability::Kernel => {
            Err(Error::unsupported("this is an OpenCL kernel, and the reader takes Vulkan's shaders"))
        }
        Capability::WorkgroupMemoryExplicitLayoutKHR => {
            Err(Error::unsupported("workgroup memory with an explicit layout is not supported"))
        }
        _ => Ok(()),
    }
}

fn check_model(own: &Instruction) -> Result<()> {
    let addressing = own.enumerant(0, "addressing model", AddressingModel::from_u32)?;
    let memory = own.enumerant(1, "memory model", MemoryModel::from_u32)?;
    if matches!(addressing, AddressingModel::Physical32 | AddressingModel::Physical64) || memory == MemoryModel::OpenCL
    {
        return Err(Error::unsupported(format!("Vulkan has no modules of the models {addressing:?} and {memory:?}")));
    }
    Ok(())
}

fn instruction_set(name: &str) -> Result<Item<'static, 'static>> {
    match name {
        "GLSL.std.450" => Ok(Item::Glsl),
        "DebugInfo" | "OpenCL.DebugInfo.100" => Ok(Item::NonSemantic),
        _ if name.starts_with("NonSemantic.") => Ok(Item::NonSemantic),
        _ => Err(Error::unsupported(format!("the instruction set `{}` is not supported", name.escape_debug()))),
    }
}

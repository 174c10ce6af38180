//! The code of one function.
//!
//! The entry block holds the constants that take instructions, and is finished last. An entry point's prologue follows
//! it, and then the blocks of the source.

mod arithmetic;
mod atomics;
mod builtins;
mod composites;
mod constants;
mod extended;
mod flow;
mod images;
mod matrices;
mod memory;
mod prologue;
mod waves;

pub use constants::{bytes, evaluate};
pub use waves::joins_lanes;

use crate::entry::{EXACT, Entry, UNFUSED};
use crate::module::{Item, Reader};
use crate::types::{Kind, MatrixLayout, Ty};
use crate::words::Instruction;
use gisel::{Builder, Error, Flags, Function, Result, SymbolId, Type, Value};
use rspirv::spirv::Op;
use smallvec::SmallVec;
use std::rc::Rc;

pub type Leaves = SmallVec<[Value; 4]>;

/// What an id stands for in a function.
pub struct Local {
    ty: Rc<Ty>,
    leaves: Leaves,
    pointer: Pointer,
}

/// What is known of a pointer besides its address.
#[derive(Clone, Copy, Default)]
enum Pointer {
    #[default]
    Plain,
    /// It leads to or into a matrix of this layout.
    Matrix(MatrixLayout),
    /// It leads into this input, at this offset.
    Input(SymbolId, Value),
    /// It leads to the block between stages that has this id. Only the members have addresses.
    Block(u32),
    /// It leads to a texel: the leaves are the image, the position and the sample.
    Texel,
}

struct Body<'r, 'a, 'w, 'f> {
    r: &'r mut Reader<'a, 'w>,
    b: Builder<'f>,
    flow: flow::Flow<'a, 'w>,
    /// The convergence token of the iteration that the current block is in, if the module has wave operations.
    token: Option<Value>,
}

/// Reads the function `id` as the body of `symbol`.
pub fn define(reader: &mut Reader, id: u32, symbol: SymbolId, entry: Option<&Entry>) -> Result<()> {
    let location = reader.module[symbol].location;
    let name = reader.module[symbol].name().to_vec();
    let function = function(reader, id, entry).map_err(|error| error.at(location).in_function(&name))?;
    reader.module.define(name, function).map(drop).map_err(|error| error.at(location))
}

fn function(reader: &mut Reader, id: u32, entry: Option<&Entry>) -> Result<Function> {
    let &Item::Function(code) = reader.item(id)? else {
        return Err(Error::invalid(format!("%{id} is not a function")));
    };
    reader.spend(code.len() as u32)?;
    let head = code[1..].iter().take_while(|own| own.op != Op::Label);
    let mut parameters = Vec::new();
    let mut types = Vec::new();
    for own in head.filter(|own| own.op == Op::FunctionParameter) {
        let ty = reader.ty(own.ty).map_err(|error| error.at(own.location))?;
        reader.spend(ty.leaves)?;
        types.extend(ty.leaf_types()?);
        parameters.push((own.id, ty));
    }
    let mut function = Function::new(&types, &reader.ty(code[0].ty)?.leaf_types()?);
    let mut values = function.parameters().collect::<Vec<_>>().into_iter();
    let mut body = Body::new(reader, &mut function);
    for (id, ty) in parameters {
        let leaves = values.by_ref().take(ty.leaves as usize).collect();
        body.r.locals.insert(id, Rc::new(Local { ty, leaves, pointer: Pointer::Plain }));
    }
    let start = body.b.new_block();
    body.b.set_location(code[0].location);
    body.b.switch_to(start);
    if let Some(entry) = entry {
        body.prologue(entry)?;
    }
    body.blocks(code)?;
    body.b.switch_to(Function::ENTRY);
    body.b.br(start);
    Ok(function)
}

impl<'r, 'a, 'w, 'f> Body<'r, 'a, 'w, 'f> {
    fn new(r: &'r mut Reader<'a, 'w>, function: &'f mut Function) -> Self {
        r.locals.clear();
        Body { r, b: Builder::new(function), flow: flow::Flow::default(), token: None }
    }

    fn instruction(&mut self, own: &Instruction<'w>) -> Result<()> {
        let decorations = self.r.annotations.get(own.id);
        decorations.check()?;
        let mut flags = self.r.flags;
        for (applies, allowed) in [(decorations.unfused, UNFUSED), (decorations.exact, EXACT)] {
            if applies {
                flags &= allowed;
            }
        }
        self.b.set_location(own.location);
        self.b.set_flags(Flags::empty());
        let families = [Body::memory, Body::composite, Body::control, Body::image, Body::atomic, Body::wave];
        for family in families {
            if family(self, own)? {
                return Ok(());
            }
        }
        let is_float = self.r.ty(own.ty).is_ok_and(|ty| ty.value().map_or(true, Type::is_float));
        self.b.set_flags(if is_float { flags } else { Flags::empty() });
        let is_done = self.arithmetic(own)? || self.matrix(own)? || self.extended(own)?;
        self.b.set_flags(Flags::empty());
        if is_done { Ok(()) } else { Err(own.refusal()) }
    }

    fn local(&mut self, id: u32) -> Result<Rc<Local>> {
        if let Some(local) = self.r.locals.get(id) {
            return Ok(local.clone());
        }
        match *self.r.item(id)? {
            Item::Constant(_) => self.constant(id),
            Item::Variable(own) => self.variable(own),
            _ => Err(Error::invalid(format!("%{id} is not a value"))),
        }
    }

    /// The scalar or the vector `id`.
    fn value(&mut self, id: u32) -> Result<Value> {
        let local = self.local(id)?;
        match (&local.ty.kind, &local.leaves[..]) {
            (Kind::Scalar { .. } | Kind::Vector { .. }, &[value]) => Ok(value),
            _ => Err(Error::invalid(format!("%{id} is not a scalar or a vector"))),
        }
    }

    /// The first `N` operands of `own`, which are scalars or vectors.
    fn values<const N: usize>(&mut self, own: &Instruction) -> Result<[Value; N]> {
        let mut values = [Value::default(); N];
        for (value, id) in values.iter_mut().zip(own.words::<N>()?) {
            *value = self.value(id)?;
        }
        Ok(values)
    }

    /// The integer `id`, at the width `ty`.
    fn integer(&mut self, id: u32, ty: Type, signed: bool) -> Result<Value> {
        let value = self.value(id)?;
        let own = self.b.ty(value);
        match own.is_int() && own.bits() > 1 && own.lanes() == ty.lanes() {
            true => Ok(self.b.resize(ty, value, signed)),
            false => Err(Error::invalid(format!("%{id} is of type {own}, and this needs one like {ty}"))),
        }
    }

    /// The leaves of `id`, for an instruction that knows nothing of it but its type.
    fn leaves(&mut self, id: u32) -> Result<Leaves> {
        let local = self.local(id)?;
        self.r.spend(local.ty.leaves)?;
        match local.pointer {
            Pointer::Plain | Pointer::Input(..) => Ok(local.leaves.clone()),
            _ => Err(Error::unsupported(
                "a pointer to a texel, a matrix in a buffer or a block between stages cannot be passed on",
            )),
        }
    }

    /// The type of the result of `own`, which is a scalar or a vector.
    fn result_type(&self, own: &Instruction) -> Result<Type> {
        self.r.ty(own.ty)?.value()
    }

    /// Gives `own` its result, which has to be of its type. It is `true` for the families to return.
    fn define(&mut self, own: &Instruction, leaves: impl IntoIterator<Item = Value>) -> Result<bool> {
        let ty = self.r.ty(own.ty)?;
        let leaves: Leaves = leaves.into_iter().collect();
        self.check_leaves(&ty, &leaves)?;
        self.r.locals.insert(own.id, Rc::new(Local { ty, leaves, pointer: Pointer::Plain }));
        Ok(true)
    }

    fn check_leaves(&mut self, ty: &Ty, leaves: &[Value]) -> Result<()> {
        self.r.spend(ty.leaves)?;
        let fits = match (&ty.kind, leaves) {
            (Kind::Scalar { ty, .. } | Kind::Vector { ty, .. }, &[only]) => self.b.ty(only) == *ty,
            _ => leaves.iter().map(|&leaf| self.b.ty(leaf)).eq(ty.leaf_types()?),
        };
        if fits { Ok(()) } else { Err(Error::invalid(format!("the operands do not suit the type %{}", ty.id))) }
    }
}

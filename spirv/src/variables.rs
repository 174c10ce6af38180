//! The symbols of resources, and of the variables of an invocation or a workgroup.

use crate::annotations::Decorations;
use crate::blocks::block_type;
use crate::body;
use crate::module::Reader;
use crate::types::{ImageType, Kind, Layout, Ty};
use crate::words::Instruction;
use gisel::shader::{Resource, ResourceKind, Storage, TexelFormat};
use gisel::{Data, DataType, Definition, Error, Result, SymbolId, Type};
use gisel_shader::lanes_of;
use rspirv::spirv::StorageClass;
use std::rc::Rc;

const WORD: u64 = 4;

impl Reader<'_, '_> {
    /// The storage class of the variable `own`, and the type of its contents.
    pub fn contents(&self, own: &Instruction) -> Result<(StorageClass, Rc<Ty>)> {
        match &self.ty(own.ty)?.kind {
            Kind::Pointer { class, pointee } => Ok((*class, pointee.clone())),
            _ => Err(Error::invalid("the type of a variable is a pointer")),
        }
    }

    /// The name of the variable `own`, or else that of its block.
    pub fn name_of(&self, own: &Instruction, ty: &Ty) -> String {
        let names = [own.id, ty.innermost().id].map(|id| self.annotations.get(id).name.as_deref());
        names.into_iter().flatten().find(|name| !name.is_empty()).map_or_else(|| format!("_{}", own.id), str::to_owned)
    }

    /// Defines a variable with no initializer.
    pub fn define(&mut self, name: &str, own: &Instruction, storage: Storage, ty: DataType) -> SymbolId {
        let id = self.symbol(name, own);
        self.module[id].definition = Definition::Data(Data::new(ty, Vec::new()));
        storage.assign(&mut self.module[id]);
        id
    }

    /// The symbol of the variable `own`, or of one `member` of it if it is a block between stages.
    pub fn variable(&mut self, own: &Instruction, member: Option<usize>) -> Result<SymbolId> {
        if let Some(&known) = self.symbols.get(&(own.id, member)) {
            return Ok(known);
        }
        let id = self.declare_variable(own, member).map_err(|error| error.at(own.location))?;
        self.symbols.insert((own.id, member), id);
        Ok(id)
    }

    fn declare_variable(&mut self, own: &Instruction, member: Option<usize>) -> Result<SymbolId> {
        let (class, ty) = self.contents(own)?;
        let name = self.name_of(own, &ty);
        self.spend(ty.parts)?;
        match class {
            StorageClass::Input | StorageClass::Output => self.declare_port(own, member),
            StorageClass::Workgroup => {
                let whole_words = DataType::array(Type::I8.into(), ty.size.next_multiple_of(WORD));
                Ok(self.define(&name, own, Storage::Workgroup, whole_words))
            }
            StorageClass::Private | StorageClass::Function => {
                let table = self.table(own.id);
                let mut data = Data::new(ty.data_type()?, Vec::new());
                if let Some(initializer) = table.or(self.plain_initializer(own)?) {
                    data.bytes = body::bytes(self, initializer)?;
                    data.constant = table.is_some();
                }
                if data.bytes.len() as u64 > data.ty.size {
                    return Err(Error::invalid("the initializer is larger than its variable"));
                }
                let id = self.define(&name, own, Storage::Private, data.ty.clone());
                self.module[id].definition = Definition::Data(data);
                Ok(id)
            }
            StorageClass::PushConstant => self.declare_block(&name, own, Storage::Push, &ty),
            _ => self.declare_resource(&name, own, class, &ty),
        }
    }

    /// The one constant that `variable` ever holds, if it is a table.
    pub fn table(&self, variable: u32) -> Option<u32> {
        self.survey.tables.get(&variable).copied().filter(|&id| self.constant(id).is_ok_and(|own| !own.is_open))
    }

    /// The initializer of `own`, unless a pipeline can change it.
    pub fn plain_initializer(&self, own: &Instruction) -> Result<Option<u32>> {
        let Some(&id) = own.operands.get(1) else { return Ok(None) };
        Ok((!self.constant(id)?.is_open).then_some(id))
    }

    fn declare_block(&mut self, name: &str, own: &Instruction, storage: Storage, ty: &Ty) -> Result<SymbolId> {
        if !matches!(ty.kind, Kind::Struct(_)) {
            return Err(Error::invalid("a buffer is a struct or one array of them, and push constants are a struct"));
        }
        let members = block_type(&self.annotations, ty, Layout::Explicit(None))?;
        let id = self.define(name, own, storage, members.bytes());
        self.module[id].shader_mut().members = Some(members);
        Ok(id)
    }

    fn declare_resource(&mut self, name: &str, own: &Instruction, class: StorageClass, ty: &Ty) -> Result<SymbolId> {
        let decorations = self.annotations.get(own.id);
        let (single, count) =
            if let Kind::Array { element, count, .. } = &ty.kind { (&**element, *count) } else { (ty, 1) };
        let binding = decorations.binding.ok_or_else(|| Error::invalid(format!("`{name}` has no binding")))?;
        let mut resource = Resource::new(ResourceKind::Sampler, decorations.set.unwrap_or(0), binding);
        resource.count = count;
        resource.coherent = decorations.coherent || decorations.volatile;
        resource.write_only = decorations.non_readable;
        let contents = match (&single.kind, class) {
            (Kind::Sampler, StorageClass::UniformConstant) => Type::I32.into(),
            (&Kind::Image(image), StorageClass::UniformConstant) => describe_image(&mut resource, image, decorations),
            (Kind::Struct(fields), StorageClass::Uniform | StorageClass::StorageBuffer) => {
                let members = || (0..fields.len()).map(|at| self.annotations.member(single.id, at));
                let is_storage = class == StorageClass::StorageBuffer || self.annotations.get(single.id).buffer_block;
                resource.kind = if is_storage { ResourceKind::Bytes } else { ResourceKind::Uniform };
                resource.writable = is_storage && !decorations.non_writable && !members().all(|own| own.non_writable);
                resource.coherent |= members().any(|own| own.coherent || own.volatile);
                resource.write_only |= members().all(|own| own.non_readable);
                return self.declare_block(name, own, Storage::Resource(resource), single);
            }
            _ => return Err(Error::invalid(format!("`{name}` is no buffer, image or sampler, nor one array of them"))),
        };
        Ok(self.define(name, own, Storage::Resource(resource), contents))
    }
}

/// Makes `resource` an image of type `ty`, and gives the type of its variable.
fn describe_image(resource: &mut Resource, ty: ImageType, decorations: &Decorations) -> DataType {
    let texel = lanes_of(ty.lane, if ty.is_storage { TexelFormat(ty.format).lanes() } else { 4 });
    resource.writable = ty.is_storage;
    resource.signed = ty.signed;
    resource.format = ty.format;
    if ty.is_buffer {
        resource.kind = ResourceKind::Typed;
        return DataType::array(texel.into(), 0);
    }
    resource.kind = ResourceKind::Texture;
    resource.image = ty.image;
    resource.image.attachment = ty.image.attachment.map(|first| decorations.attachment.unwrap_or(first));
    texel.into()
}

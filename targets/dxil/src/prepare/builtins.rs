//! What a shader asks of its pipeline that Direct3D gives in another way, or not at all.
//!
//! The first vertex and instance, the number of the draw and the number of workgroups come from three words of root
//! constants, which the application sets.

use crate::Dxil;
use crate::opcodes::*;
use gisel::IntPredicate::Ne;
use gisel::dsl::Field;
use gisel::generic::{G_ENTRY, G_SUB};
use gisel::optimize::edit::{instructions, rewrite};
use gisel::shader::{BlockMember, BlockType, Sampling};
use gisel::*;
use gisel_shader::opcodes::*;
use gisel_shader::{Builtin, EntryPoint, ImageAccess, Port, ShaderStage, Storage, unused_name};

/// The attribute that marks the variable of those constants.
pub const DRAW_CONSTANTS: &str = "draw_constants";

const OF_DRAW: [&str; 3] = ["base_vertex", "base_instance", "draw_index"];
const OF_DISPATCH: [&str; 3] = ["groups_x", "groups_y", "groups_z"];
const WORD: u32 = 4;

struct Builtins<'a> {
    module: &'a mut Module,
    target: &'a Dxil,
    entry: EntryPoint,
    /// The inputs that the entry point has.
    inputs: Vec<SymbolId>,
    constants: Option<SymbolId>,
    /// The number of the wave, if it does not follow from the index of the invocation.
    wave_index: Option<Value>,
}

pub fn replace(module: &mut Module, target: &Dxil, entry: EntryPoint, function: &mut Function) -> Result<()> {
    let mut inputs = gisel_shader::variables(function);
    inputs.retain(|&id| matches!(module[id].shader().storage, Some(Storage::Input(_))));
    let mut builtins = Builtins { module, target, entry, inputs, constants: None, wave_index: None };
    let is_tiled = entry.threads.is_some_and(|[_, rows, layers]| rows > 1 || layers > 1);
    if is_tiled && instructions(function).iter().any(|own| function.opcode(own.1) == G_WAVE_INDEX) {
        builtins.wave_index = Some(number_waves(builtins.module, function)?);
    }
    rewrite(function, |b, inst| builtins.replace(b, inst))?;
    for (block, inst) in instructions(function) {
        builtins.place_attachment(function, block, inst)?;
    }
    Ok(())
}

/// A device may cut a workgroup of several rows into waves as it likes, so each wave takes a number from a counter.
fn number_waves(module: &mut Module, function: &mut Function) -> Result<Value> {
    let word = DataType::array(Type::I32.into(), 1);
    let counter = Storage::Workgroup.declare(module, &unused_name(module, "waves"), word)?;
    let first = function.insts(Function::ENTRY).find(|&inst| function.opcode(inst) != G_ENTRY);
    let b = &mut Builder::new(function);
    b.before(Function::ENTRY, first.expect("a block has a terminator"));
    emit!(b, write(int(Type::I32, 0), counter, 0, 0, 0, Align::of(Type::I32)));
    b.barrier(Memory::Workgroup);
    // The other lanes add nothing, which saves a branch.
    let step = emit!(b, zext(Type::I32, wave_is_first()));
    Ok(emit!(b, wave_first(update(AtomicOp::Add, counter, 0, 0, 0, step, Ordering::Relaxed))))
}

impl Builtins<'_> {
    /// The builtin that `inst` reads or writes, and its variable.
    fn subject(&self, function: &Function, inst: Inst) -> Option<(Builtin, SymbolId)> {
        let at = [[G_INPUT, G_INPUT_PART], [G_OUTPUT, G_OUTPUT_PART]]
            .iter()
            .position(|own| own.contains(&function.opcode(inst)))?;
        let variable = SymbolId::read(function.operands(inst)[at]);
        match self.module[variable].shader().storage? {
            Storage::Input(Port::Builtin(builtin)) | Storage::Output(Port::Builtin(builtin)) => {
                Some((builtin, variable))
            }
            _ => None,
        }
    }

    fn has(&self, builtin: Builtin) -> Option<SymbolId> {
        let storage = Some(Storage::Input(Port::Builtin(builtin)));
        self.inputs.iter().copied().find(|&id| self.module[id].shader().storage == storage)
    }

    /// The input of `builtin`, which is declared if the entry point does not have it.
    fn input(&mut self, builtin: Builtin) -> Result<SymbolId> {
        if let Some(id) = self.has(builtin) {
            return Ok(id);
        }
        let storage = Storage::Input(Port::Builtin(builtin));
        let declared = self.module.symbols().find(|own| own.1.shader().storage == Some(storage)).map(|own| own.0);
        let name = unused_name(self.module, &builtin.name());
        let id = declared.map_or_else(|| storage.declare(self.module, &name, builtin.ty()), Ok)?;
        self.inputs.push(id);
        Ok(id)
    }

    /// Word `number` of the root constants.
    fn constant(&mut self, b: &mut Builder, number: u32) -> Result<Value> {
        let is_dispatch = self.entry.stage == ShaderStage::Compute;
        if self.target.draws_from_zero && !is_dispatch {
            return Ok(b.int(Type::I32, 0));
        } else if self.constants.is_none() {
            let ty = BlockType::Value { ty: Type::I32, signed: false };
            let member = |(at, name): (u32, &str)| BlockMember { name: name.into(), offset: WORD * at, ty: ty.clone() };
            let members = (0..).zip(if is_dispatch { OF_DISPATCH } else { OF_DRAW }).map(member).collect();
            let block = BlockType::Struct { name: DRAW_CONSTANTS.into(), members };
            let id = Storage::Push.declare(self.module, &unused_name(self.module, DRAW_CONSTANTS), block.bytes())?;
            self.module[id].shader_mut().members = Some(block);
            self.module[id].set_attribute(DRAW_CONSTANTS, "true")?;
            self.constants = Some(id);
        }
        Ok(b.read(Type::I32, self.constants.unwrap_or_default(), 0, 0, WORD * number, Align::of(Type::I32)))
    }

    fn replace(&mut self, b: &mut Builder, inst: Inst) -> Result<Option<Vec<Value>>> {
        let function = b.function();
        let opcode = function.opcode(inst);
        if let Some((builtin, variable)) = self.subject(function, inst) {
            return match opcode.has_operand("value") {
                true => self.write(b, Value::read(function.operands(inst)[0]), builtin, variable),
                false => Ok(self.read(b, builtin, variable)?.map(|value| vec![value])),
            };
        } else if opcode == G_SUB && self.entry.vulkan_conventions {
            // This is how a front end gets Direct3D's index from Vulkan's.
            let (x, y) = G_SUB::operands(function, inst, false);
            return Ok(match [x, y].map(|own| self.subject(function, function.definition(own)?)) {
                [Some((Builtin::VertexIndex, index)), Some((Builtin::BaseVertex, _))]
                | [Some((Builtin::InstanceIndex, index)), Some((Builtin::BaseInstance, _))] => {
                    Some(vec![b.input(Type::I32, index)])
                }
                _ => None,
            });
        } else if opcode == G_WAVE_BARRIER || opcode == G_GROUP_FENCE && self.entry.stage != ShaderStage::Compute {
            // The lanes of a wave run in step.
            if self.entry.stage == ShaderStage::Compute {
                b.group_fence(Memory::All)
            } else {
                b.fence(Ordering::AcqRel)
            }
            return Ok(Some(Vec::new()));
        }
        Ok(self.measure(b, inst)?.map(|value| vec![value]))
    }

    /// The sizes of the grid, and the waves of a workgroup. In a single row, they are runs of its invocations.
    fn measure(&mut self, b: &mut Builder, inst: Inst) -> Result<Option<Value>> {
        let (opcode, [ty, _]) = (b.function().opcode(inst), b.function().type_parameters(inst));
        let Some(threads) = self.entry.threads.filter(|_| self.entry.stage == ShaderStage::Compute) else {
            return Ok(None);
        };
        if opcode == G_WAVE_INDEX {
            return Ok(Some(self.wave_index.unwrap_or_else(|| emit!(b, udiv(local_index(), lane_count())))));
        } else if opcode == G_WAVE_COUNT {
            let all = threads.into_iter().fold(1, u32::wrapping_mul);
            return Ok(Some(emit!(b, udiv(add(lane_count(), all.wrapping_sub(1)), lane_count()))));
        } else if ![G_GROUP_SIZE, G_GROUP_COUNT, G_GRID_SIZE].contains(&opcode) {
            return Ok(None);
        }
        let (axis,) = G_GROUP_SIZE::operands(b.function(), inst, false);
        let size = threads[usize::from(axis)];
        if opcode == G_GROUP_SIZE {
            return Ok(Some(b.int(ty, size.into())));
        }
        let groups = self.constant(b, axis.into())?;
        let measure = if opcode == G_GRID_SIZE { b.mul(groups, size) } else { groups };
        Ok(Some(b.resize(ty, measure, false)))
    }

    fn read(&mut self, b: &mut Builder, builtin: Builtin, variable: SymbolId) -> Result<Option<Value>> {
        let is_vertex = self.entry.stage == ShaderStage::Vertex;
        let is_vulkan = self.entry.vulkan_conventions;
        Ok(Some(match builtin {
            Builtin::VertexIndex | Builtin::InstanceIndex if is_vulkan && is_vertex => {
                let base = self.constant(b, (builtin == Builtin::InstanceIndex).into())?;
                emit!(b, add(input(Type::I32, variable), base))
            }
            Builtin::BaseVertex if is_vertex => self.constant(b, 0)?,
            Builtin::BaseInstance if is_vertex => self.constant(b, 1)?,
            Builtin::DrawIndex if is_vertex => self.constant(b, 2)?,
            Builtin::Position if is_vulkan => {
                let position = b.input(builtin.ty(), variable);
                let reciprocal = emit!(b, fdiv(float(Type::F32, 1.0), lane(position, 3)));
                emit!(b, insert_vector_elt(position, reciprocal, int(Type::I32, 3)))
            }
            Builtin::ViewIndex => b.view(),
            Builtin::SampleIndex => b.sample_index(variable),
            Builtin::SamplePosition => {
                let sample = self.input(Builtin::SampleIndex)?;
                let record = emit!(b, sample_offset(sample_index(sample)));
                let axes = [0, 1].map(|axis| emit!(b, fadd(field(Type::F32, record, axis), 0.5)));
                b.build_vector(&axes)
            }
            // Direct3D gives each sample the coverage of its whole pixel.
            Builtin::SampleMask if is_vulkan && self.is_per_sample() => {
                let sample = self.input(Builtin::SampleIndex)?;
                emit!(b, and(coverage(), shl(int(Type::I32, 1), sample_index(sample))))
            }
            Builtin::SampleMask => b.coverage(),
            Builtin::FullyCovered => emit!(b, icmp(Ne, and(inner_coverage(), 1), 0)),
            Builtin::PointCoord if self.target.pixel_points => b.float(builtin.ty(), 0.5),
            Builtin::PointCoord => return Err(no_points("a position in a point")),
            _ => return Ok(None),
        }))
    }

    fn is_per_sample(&self) -> bool {
        let is_sampled = |&id: &SymbolId| self.module[id].shader().qualifiers.sampling == Sampling::Sample;
        self.has(Builtin::SampleIndex).or(self.has(Builtin::SamplePosition)).is_some()
            || self.inputs.iter().any(is_sampled)
    }

    fn write(&self, b: &mut Builder, value: Value, builtin: Builtin, variable: SymbolId) -> Result<Option<Vec<Value>>> {
        match builtin {
            Builtin::PointSize => {
                let is_one = b.function().small_constant(value) == Some(1f32.to_bits().into());
                if !is_one && !self.target.pixel_points {
                    return Err(no_points("a point size other than 1"));
                }
            }
            Builtin::Position if self.target.flips_y => {
                emit!(b, output(insert_vector_elt(value, fneg(lane(value, 1)), int(Type::I32, 1)), variable));
            }
            _ => return Ok(None),
        }
        Ok(Some(Vec::new()))
    }

    /// An input attachment is a texture, which is read at the fragment's position.
    fn place_attachment(&mut self, function: &mut Function, block: Block, inst: Inst) -> Result<()> {
        let access = ImageAccess::of(self.module, function, inst)?;
        if access.is_none_or(|access| access.resource.image.attachment.is_none()) {
            return Ok(());
        }
        let variable = self.input(Builtin::Position)?;
        let mut operands = function.operands(inst).to_vec();
        let b = &mut Builder::new(function);
        b.before(block, inst);
        let position = b.input(Builtin::Position.ty(), variable);
        operands[1] = emit!(b, fptoui(Type::I32.vector(2), shuffle_vector(position, position, &[0, 1]))).into();
        function.set_operands(inst, &operands);
        Ok(())
    }
}

fn no_points(what: &str) -> Error {
    Error::unsupported(format!("Direct3D draws each point as one pixel, so it does not have {what}"))
        .with_help("if this shader draws no points, or that size will do, say so with `--pixel-points`")
}

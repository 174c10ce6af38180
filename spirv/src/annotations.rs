//! Names and decorations.

use crate::ids::IdMap;
use crate::words::Instruction;
use gisel::shader::{Interpolation, Qualifiers, Sampling};
use gisel::{Error, Result};
use rspirv::spirv::{BuiltIn, Decoration, FPFastMathMode, FPRoundingMode, Op};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The most decorations of one group. A group is applied to each of its targets anew.
const MAX_GROUP: usize = 64;

/// What is said of an id or of a member.
#[derive(Clone, Default)]
pub struct Decorations {
    pub name: Option<Rc<str>>,
    pub builtin: Option<BuiltIn>,
    pub location: Option<u32>,
    component: Option<u32>,
    index: Option<u32>,
    pub set: Option<u32>,
    pub binding: Option<u32>,
    pub attachment: Option<u32>,
    pub spec_id: Option<u32>,
    pub offset: Option<u32>,
    pub array_stride: Option<u32>,
    pub matrix_stride: Option<u32>,
    interpolation: Option<Interpolation>,
    sampling: Option<Sampling>,
    pub row_major: bool,
    pub block: bool,
    pub buffer_block: bool,
    pub flat: bool,
    invariant: bool,
    pub non_writable: bool,
    pub non_readable: bool,
    pub coherent: bool,
    pub volatile: bool,
    pub nonuniform: bool,
    /// Whether the operation is not to be fused or regrouped, and whether it also keeps NaNs, infinities and −0.
    pub unfused: bool,
    pub exact: bool,
    /// The error for using what has a decoration that is not supported.
    pub refusal: Option<Error>,
}

pub struct Annotations {
    of_ids: IdMap<Decorations>,
    of_members: FxHashMap<(u32, u32), Decorations>,
    none: Decorations,
    /// Whether any output has to come out the same in several shaders.
    pub has_invariants: bool,
}

impl Decorations {
    /// Adds the decoration that `own` has from operand `at` on.
    fn add(&mut self, own: &Instruction, at: usize) -> Result<()> {
        use Decoration::*;
        let number = || own.word(at + 1).map(Some);
        match own.enumerant(at, "decoration", Decoration::from_u32)? {
            BuiltIn => self.builtin = Some(own.enumerant(at + 1, "builtin", self::BuiltIn::from_u32)?),
            Location => self.location = number()?,
            Component => self.component = number()?,
            Index => self.index = number()?,
            DescriptorSet => self.set = number()?,
            Binding => self.binding = number()?,
            InputAttachmentIndex => self.attachment = number()?,
            SpecId => self.spec_id = number()?,
            Offset => self.offset = number()?,
            ArrayStride => self.array_stride = number()?,
            MatrixStride => self.matrix_stride = number()?,
            RowMajor => self.row_major = true,
            Block => self.block = true,
            BufferBlock => self.buffer_block = true,
            Flat => self.flat = true,
            NoPerspective => self.interpolation = Some(Interpolation::Linear),
            PerVertexKHR => self.interpolation = Some(Interpolation::PerVertex),
            Centroid => self.sampling = Some(Sampling::Centroid),
            Sample => self.sampling = Some(Sampling::Sample),
            Invariant => self.invariant = true,
            NonWritable => self.non_writable = true,
            NonReadable => self.non_readable = true,
            Coherent => self.coherent = true,
            Volatile => self.volatile = true,
            NonUniform => self.nonuniform = true,
            NoContraction => self.unfused = true,
            FPFastMathMode => {
                let mode = self::FPFastMathMode::from_bits_retain(own.word(at + 1)?);
                self.exact = !mode.contains(self::FPFastMathMode::FAST) && !mode.contains(LIBERTIES);
            }
            FPRoundingMode if own.word(at + 1)? == self::FPRoundingMode::RTE as u32 => {}
            // These are defaults, promises that nothing here relies on, and notes for other tools.
            ColMajor | RelaxedPrecision | Restrict | Aliased | RestrictPointer | AliasedPointer | Uniform
            | UniformId | NoSignedWrap | NoUnsignedWrap | Alignment | GLSLShared | GLSLPacked | CounterBuffer
            | UserSemantic | UserTypeGOOGLE => {}
            other => {
                let error = Error::unsupported(format!("the decoration {other:?} is not supported"));
                self.refusal = Some(error.at(own.location));
            }
        }
        Ok(())
    }

    /// Fails if one of them is not supported.
    pub fn check(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// The qualifiers of an input or an output, on top of those of the block that it is `within`.
    pub fn qualifiers(&self, within: Qualifiers) -> Result<Qualifiers> {
        let mut all = within;
        all.component = self.component.unwrap_or(within.component);
        all.blend_source = self.index.unwrap_or(within.blend_source);
        all.interpolation = self.interpolation.unwrap_or(within.interpolation);
        all.sampling = self.sampling.unwrap_or(within.sampling);
        all.invariant |= self.invariant;
        if all.component > 3 || all.blend_source > 1 {
            return Err(Error::invalid("a component is from 0 to 3, and an index is 0 or 1"));
        }
        Ok(all)
    }
}

/// All that a front end may allow of one operation.
const LIBERTIES: FPFastMathMode = FPFastMathMode::NOT_NAN
    .union(FPFastMathMode::NOT_INF)
    .union(FPFastMathMode::NSZ)
    .union(FPFastMathMode::ALLOW_RECIP)
    .union(FPFastMathMode::ALLOW_CONTRACT)
    .union(FPFastMathMode::ALLOW_REASSOC);

impl Annotations {
    pub fn of(instructions: &[Instruction], bound: u32) -> Result<Annotations> {
        let (of_members, none) = Default::default();
        let mut all = Annotations { of_ids: IdMap::new(bound), of_members, none, has_invariants: false };
        let groups = instructions.iter().filter(|own| own.op == Op::DecorationGroup);
        let mut groups: FxHashMap<u32, Vec<&Instruction>> = groups.map(|own| (own.id, Vec::new())).collect();
        for own in instructions.iter().take_while(|own| own.op != Op::Function) {
            all.add(own, &mut groups).map_err(|error| error.at(own.location))?;
        }
        Ok(all)
    }

    fn add<'a, 'w>(
        &mut self,
        own: &'a Instruction<'w>,
        groups: &mut FxHashMap<u32, Vec<&'a Instruction<'w>>>,
    ) -> Result<()> {
        match own.op {
            Op::Name => self.target(own.word(0)?, None)?.name = Some(own.string(1)?.0.into()),
            Op::MemberName => self.target(own.word(0)?, Some(own.word(1)?))?.name = Some(own.string(2)?.0.into()),
            Op::Decorate | Op::DecorateId | Op::DecorateString => match groups.get_mut(&own.word(0)?) {
                Some(group) if group.len() == MAX_GROUP => {
                    return Err(Error::unsupported(format!("a group has at most {MAX_GROUP} decorations")));
                }
                Some(group) => group.push(own),
                None => self.decorate(own.word(0)?, None, own, 1)?,
            },
            Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {
                self.decorate(own.word(0)?, Some(own.word(1)?), own, 2)?;
            }
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                let group =
                    groups.get(&own.word(0)?).ok_or_else(|| Error::invalid("this is no group of decorations"))?;
                for target in own.rest(1).chunks(1 + usize::from(own.op == Op::GroupMemberDecorate)) {
                    group.iter().try_for_each(|each| self.decorate(target[0], target.get(1).copied(), each, 1))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn decorate(&mut self, id: u32, member: Option<u32>, own: &Instruction, at: usize) -> Result<()> {
        self.has_invariants |= own.word(at)? == Decoration::Invariant as u32;
        self.target(id, member)?.add(own, at)
    }

    fn target(&mut self, id: u32, member: Option<u32>) -> Result<&mut Decorations> {
        match member {
            Some(member) => Ok(self.of_members.entry((id, member)).or_default()),
            None => self.of_ids.get_or_default(id).ok_or_else(|| Error::invalid(format!("%{id} is past the bound"))),
        }
    }

    pub fn get(&self, id: u32) -> &Decorations {
        self.of_ids.get(id).unwrap_or(&self.none)
    }

    pub fn member(&self, id: u32, member: usize) -> &Decorations {
        self.of_members.get(&(id, member as u32)).unwrap_or(&self.none)
    }
}

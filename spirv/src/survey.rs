//! What has to be known of all the code before any of it is read.

use crate::annotations::Annotations;
use crate::words::{Binary, Instruction};
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Survey {
    /// The arrays that only ever hold one constant, with that constant. Front ends copy a table into a variable each
    /// time that they index it.
    pub tables: FxHashMap<u32, u32>,
    /// The ids that may stand for different resources in the lanes of a wave, and those that they are made from.
    pub nonuniform: FxHashSet<u32>,
    /// Whether any operation depends on which lanes of a wave run it together.
    pub has_waves: bool,
}

impl Survey {
    pub fn of(binary: &Binary, annotations: &Annotations) -> Survey {
        let start = binary.instructions.iter().position(|own| own.op == Op::Function);
        let (head, code) = binary.instructions.split_at(start.unwrap_or(0));
        let has_waves = code.iter().any(|own| crate::body::joins_lanes(own.op));
        Survey { tables: tables(head, code), nonuniform: nonuniform(code, annotations), has_waves }
    }
}

fn is_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain)
}

fn nonuniform(code: &[Instruction], annotations: &Annotations) -> FxHashSet<u32> {
    let mut marked = FxHashSet::default();
    for own in code.iter().rev().filter(|own| own.id != 0) {
        if !annotations.get(own.id).nonuniform && !marked.contains(&own.id) {
            continue;
        }
        let sources = match own.op {
            Op::SampledImage => 2,
            Op::Load | Op::Image | Op::CopyObject | Op::ImageTexelPointer => 1,
            op => usize::from(is_chain(op)),
        };
        marked.insert(own.id);
        marked.extend(own.operands.iter().take(sources));
    }
    marked
}

fn tables(head: &[Instruction], code: &[Instruction]) -> FxHashMap<u32, u32> {
    let ids = |op| head.iter().filter(move |own| own.op == op).map(|own| own.id);
    let arrays: FxHashSet<u32> = ids(Op::TypeArray).collect();
    let is_own =
        |own: &&Instruction| own.op == Op::TypePointer && own.operands.get(1).is_some_and(|id| arrays.contains(id));
    let pointers: FxHashSet<u32> = head.iter().filter(is_own).map(|own| own.id).collect();
    // The variable that each pointer leads into, and the constant of each variable that may still be a table.
    let mut roots = FxHashMap::default();
    let mut contents = FxHashMap::default();
    for own in head.iter().chain(code).filter(|_| !pointers.is_empty()) {
        if own.op == Op::Variable && pointers.contains(&own.ty) && own.word(0).is_ok_and(is_of_one_invocation) {
            roots.insert(own.id, own.id);
            contents.insert(own.id, own.operands.get(1).copied());
        } else if let Some(&root) = own.operands.first().filter(|_| is_chain(own.op)).and_then(|base| roots.get(base)) {
            roots.insert(own.id, root);
        }
    }
    let is_read = |op: Op| op == Op::Load || op == Op::Variable || op == Op::Line || is_chain(op);
    for own in code.iter().filter(|own| !roots.is_empty() && !is_read(own.op)) {
        if let (Op::Store, &[variable, value, ..]) = (own.op, own.operands)
            && contents.get_mut(&variable).is_some_and(|known| *known.get_or_insert(value) == value)
        {
            continue;
        }
        // A literal that looks like such a pointer only costs the saving.
        for root in own.operands.iter().filter_map(|id| roots.get(id)) {
            contents.remove(root);
        }
    }
    let constants: FxHashSet<u32> = ids(Op::ConstantComposite).collect();
    contents
        .into_iter()
        .filter_map(|(variable, value)| Some((variable, value.filter(|id| constants.contains(id))?)))
        .collect()
}

fn is_of_one_invocation(class: u32) -> bool {
    use rspirv::spirv::StorageClass;
    class == StorageClass::Function as u32 || class == StorageClass::Private as u32
}

//! The root signatures of `!dx.rootsignatures`, as attributes of their entry points.

use crate::translate::Translator;
use crate::translate::metadata::{Metadata, Node, NodeKind};
use gisel::shader::RootSignature;
use gisel::{Error, Result};

/// The most elements in a root signature. Nodes may be shared, so few lines could make a long one.
const MAX_ELEMENTS: usize = 1 << 16;

/// Each tuple has a function, the elements of its root signature and a version.
pub fn root_signatures(translator: &mut Translator, metadata: &dyn Metadata, tuples: &[Node]) -> Result<()> {
    if !translator.layout.is_shader {
        return Ok(());
    }
    for &tuple in tuples {
        let [function, elements, version] = metadata.operands(tuple)?[..] else {
            return Err(metadata.expected(tuple, "a function, its root signature and a version"));
        };
        let Some(id) = metadata.symbol(function, translator)? else {
            return Err(Error::invalid("this root signature belongs to no function").at(metadata.location(function)));
        };
        translator.module[id].shader_mut().root_signature = Some(root_signature(metadata, elements, version)?);
    }
    Ok(())
}

fn root_signature(metadata: &dyn Metadata, elements: Node, version: Node) -> Result<RootSignature> {
    let mut signature = RootSignature::new(metadata.integer(version)? as u32);
    let mut count = 0;
    for element in metadata.operands(elements)? {
        let ranges = add_element(metadata, element, &mut signature)?;
        count += 1 + ranges.len();
        if count > MAX_ELEMENTS {
            return Err(Error::unsupported("this root signature has too many elements").at(metadata.location(element)));
        }
        for range in ranges {
            if let Some(&nested) = add_element(metadata, range, &mut signature)?.first() {
                return Err(metadata.expected(nested, "a number"));
            }
        }
    }
    Ok(signature)
}

/// Adds `element` to `signature`, and gives the nodes in it, which are the ranges of a descriptor table.
fn add_element(metadata: &dyn Metadata, element: Node, signature: &mut RootSignature) -> Result<Vec<Node>> {
    let malformed = || {
        Error::invalid("this element of a root signature is malformed or out of place").at(metadata.location(element))
    };
    let mut operands = metadata.operands(element)?.into_iter();
    let name = metadata.string(operands.next().ok_or_else(malformed)?)?;
    let mut numbers = Vec::new();
    let mut ranges = Vec::new();
    for operand in operands {
        match metadata.kind(operand) {
            NodeKind::Float => numbers.push(metadata.float(operand)?.to_bits()),
            NodeKind::Tuple | NodeKind::String => ranges.push(operand),
            NodeKind::Null | NodeKind::Constant => numbers.push(metadata.integer(operand)? as u32),
        }
    }
    signature.add(&String::from_utf8_lossy(&name), &numbers).ok_or_else(malformed)?;
    Ok(ranges)
}

//! The root signatures of `!dx.rootsignatures`, as attributes of their entry points.

use crate::{LlvmModule, metadata};
use gisel::shader::RootSignature;
use gisel::text::Scanner;
use gisel::{Error, Result};

/// The most elements in a root signature. Nodes may be shared, so few lines could make a long one.
const MAX_ELEMENTS: usize = 1 << 16;

impl<'t> LlvmModule<'t> {
    /// Reads one node of the list: a function, its elements and a version.
    pub(super) fn read_root_signature(&mut self, node: Scanner<'t>) -> Result<()> {
        let [function, elements, version] = self.operands(node)?[..] else {
            return Err(node.expected("a function, its root signature and a version"));
        };
        let id = super::pointee(function)?.and_then(|name| self.module.find(&name));
        let id = id.ok_or_else(|| function.error("this root signature belongs to no function"))?;
        let mut signature = RootSignature::new(metadata::number(version)? as u32);
        let mut count = 0;
        for element in self.operands(elements)? {
            let ranges = self.root_element(element, &mut signature)?;
            count += 1 + ranges.len();
            if count > MAX_ELEMENTS {
                return Err(Error::unsupported("this root signature has too many elements").at(element.location()));
            }
            for range in ranges {
                if let Some(nested) = self.root_element(range, &mut signature)?.first() {
                    return Err(nested.expected("a number"));
                }
            }
        }
        self.module[id].shader_mut().root_signature = Some(signature);
        Ok(())
    }

    /// Adds the element `node` to `signature`, and gives the nodes in it, which are the ranges of a descriptor table.
    fn root_element(&self, node: Scanner<'t>, signature: &mut RootSignature) -> Result<Vec<Scanner<'t>>> {
        let malformed = || node.error("this element of a root signature is malformed or out of place");
        let mut operands = self.operands(node)?.into_iter();
        let name = metadata::string(operands.next().ok_or_else(malformed)?)?;
        let mut numbers = Vec::new();
        let mut ranges = Vec::new();
        for mut operand in operands {
            if operand.keyword("float") {
                numbers.push(float(&mut operand)?.to_bits());
            } else if operand.peek() == b'!' {
                ranges.push(operand);
            } else {
                numbers.push(metadata::number(operand)? as u32);
            }
        }
        signature.add(&String::from_utf8_lossy(&name), &numbers).ok_or_else(malformed)?;
        Ok(ranges)
    }
}

/// Takes a `float`, which is in decimal or is the bits of a double.
fn float(s: &mut Scanner) -> Result<f32> {
    let start = *s;
    let number = if s.rest().starts_with(b"0x") {
        u64::from_str_radix(&String::from_utf8_lossy(&s.word()[2..]), 16).ok().map(f64::from_bits)
    } else {
        s.decimal().parse().ok()
    };
    number.map(|number| number as f32).ok_or_else(|| start.expected("a float"))
}

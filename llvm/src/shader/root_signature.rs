//! The root signatures of `!dx.rootsignatures`, as attributes of their entry points.
//!
//! The attribute repeats the metadata: the version, and then each element as its name and its numbers, with `;` between
//! them. The ranges of a descriptor table follow it.

use crate::{LlvmModule, metadata};
use gisel::text::Scanner;
use gisel::{Error, Result};

/// The most bytes in the attribute. Nodes may be shared, so few lines could make a long one.
const MAX_LENGTH: usize = 1 << 20;

impl<'t> LlvmModule<'t> {
    /// Reads one node of the list: a function, its elements and a version.
    pub(super) fn read_root_signature(&mut self, node: Scanner<'t>) -> Result<()> {
        let [function, elements, version] = self.operands(node)?[..] else {
            return Err(node.expected("a function, its root signature and a version"));
        };
        let id = super::pointee(function)?.and_then(|name| self.module.find(&name));
        let id = id.ok_or_else(|| function.error("this root signature belongs to no function"))?;
        let mut text = format!("Version {}", metadata::number(version)?);
        for element in self.operands(elements)? {
            self.root_element(element, false, &mut text)?;
        }
        self.module[id].set_attribute("root_signature", text);
        Ok(())
    }

    /// Appends the element `node` to `text`.
    fn root_element(&self, node: Scanner<'t>, is_range: bool, text: &mut String) -> Result<()> {
        if text.len() > MAX_LENGTH {
            return Err(Error::unsupported("this root signature has too many elements").at(node.location()));
        }
        text.push(';');
        for mut operand in self.operands(node)? {
            let word = if operand.keyword("float") {
                format!("{:?}", float(&mut operand)?)
            } else if operand.rest().starts_with(b"!\"") {
                String::from_utf8_lossy(&metadata::string(operand)?).into_owned()
            } else if operand.peek() == b'!' && !is_range {
                self.root_element(operand, true, text)?;
                continue;
            } else {
                (metadata::number(operand)? as u32).to_string()
            };
            text.push(' ');
            text.push_str(&word);
        }
        Ok(())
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

//! The root signatures of `!dx.rootsignatures`, as attributes of their entry points.
//!
//! The attribute repeats the metadata: the version, and then each element as its name and its numbers, with `;` between
//! them. The ranges of a descriptor table follow it.

use super::nodes::{Nodes, each_operand};
use crate::LlvmModule;
use crate::globals::global_name;
use gisel::text::Scanner;
use gisel::{Error, Result};

/// The most bytes in the attribute. Nodes may be shared, so few lines could make a long one.
const MAX_LENGTH: usize = 1 << 20;

impl<'t> LlvmModule<'t> {
    /// Reads one node of the list: a function, its elements and a version.
    pub(super) fn read_root_signature(&mut self, nodes: &Nodes<'t>, mut node: Scanner<'t>) -> Result<()> {
        let s = &mut node;
        s.expect(b'!')?;
        s.expect(b'{')?;
        s.expect_keyword("ptr")?;
        let (start, name) = (*s, global_name(s)?);
        let id = self.module.find(&name).ok_or_else(|| start.error("this function is not defined"))?;
        s.expect(b',')?;
        let elements = nodes.follow(s)?;
        s.expect(b',')?;
        s.expect_keyword("i32")?;
        let mut text = format!("Version {}", s.number::<u32>()?);
        each_operand(elements, |s| element(nodes, nodes.follow(s)?, false, &mut text))?;
        self.module[id].set_attribute("root_signature", text);
        Ok(())
    }
}

/// Appends the element `node` to `text`.
fn element<'t>(nodes: &Nodes<'t>, node: Scanner<'t>, is_range: bool, text: &mut String) -> Result<()> {
    if text.len() > MAX_LENGTH {
        return Err(Error::unsupported("this root signature has too many elements").at(node.location()));
    }
    text.push(';');
    each_operand(node, |s| {
        let word = if s.keyword("i32") {
            (s.number::<i64>()? as u32).to_string()
        } else if s.keyword("float") {
            format!("{:?}", float(s)?)
        } else if s.rest().starts_with(b"!\"") {
            s.advance(1);
            String::from_utf8_lossy(&s.string()?).into_owned()
        } else if is_range {
            return Err(s.expected("a number"));
        } else {
            return element(nodes, nodes.follow(s)?, true, text);
        };
        text.push(' ');
        text.push_str(&word);
        Ok(())
    })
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

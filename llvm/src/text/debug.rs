//! The nodes of debug information, which go into a table in the form that bitcode has for them.
//!
//! A numbered node has the place that its number has among all. A string, a constant or a node that stands inside
//! another comes after those. A constant has the offset of its text for its one field.

use super::metadata::node_number;
use super::tokens::{skip, skip_item};
use super::{Definitions, Scope, literal};
use crate::translate::Translator;
use crate::translate::constant::check_depth;
use crate::translate::debug::fields::*;
use crate::translate::debug::{Literal, Source};
use crate::translate::metadata::Node;
use crate::translate::nodes::{self, NodeId, Nodes, Numbering, Record};
use gisel::debug::{DW_TAG_base_type, DW_TAG_template_value_parameter, constant_named};
use gisel::text::Scanner;
use gisel::{Result, Type};

/// No record has more fields that are read.
const MAX_FIELDS: usize = 20;
/// The fields that are constant nodes in bitcode, and plain numbers in text.
const MEASURES: [&str; 6] = ["size", "offset", "count", "lowerBound", "upperBound", "stride"];
const EMISSION_KINDS: [&str; 4] = ["NoDebug", "FullDebug", "LineTablesOnly", "DebugDirectivesOnly"];
/// What a word stands for that has no number here. No operation, tag or language has this one.
const UNKNOWN: u64 = u32::MAX as u64;

/// The number that `word` stands for in a field or an expression.
fn word_value(word: &[u8]) -> u64 {
    let find = |prefix: &str, names: &[(&str, u64)]| {
        let name = word.strip_prefix(prefix.as_bytes())?;
        Some(names.iter().find(|own| own.0.as_bytes() == name).map(|own| own.1))
    };
    match word {
        b"true" | b"CSK_MD5" => 1,
        b"false" | b"null" => 0,
        _ if let Some(flag) = find("DIFlag", flag::NAMES).or_else(|| find("DISPFlag", subprogram_flag::NAMES)) => {
            flag.unwrap_or(0)
        }
        _ if let Some(Some(operation)) = find("DW_OP_LLVM_", operation::NAMES) => operation,
        [b'D', b'W', b'_', ..] => constant_named(word).map_or(UNKNOWN, u64::from),
        _ => EMISSION_KINDS.iter().position(|kind| kind.as_bytes() == word).map_or(UNKNOWN, |kind| kind as u64),
    }
}

/// Takes a number, a word, or several with `|` between them.
fn number(s: &mut Scanner) -> Result<u64> {
    let mut all = 0;
    loop {
        all |= match s.peek() {
            b'-' | b'0'..=b'9' => s.number::<i128>()? as u64,
            first if first.is_ascii_alphabetic() => word_value(s.word()),
            _ => return Err(s.expected("a value")),
        };
        if !s.eat(b'|') {
            return Ok(all);
        }
    }
}

/// Takes the parentheses of a `DIExpression`, and adds its numbers `into` a list.
pub fn expression(s: &mut Scanner, into: &mut Vec<u64>) -> Result<()> {
    s.expect(b'(')?;
    s.list(b')', |s| number(s).map(|number| into.push(number)))
}

/// The fields that a node of the kind `code` has unless it says otherwise.
fn defaults(code: u32) -> [u64; MAX_FIELDS] {
    let mut fields = [0; MAX_FIELDS];
    match code {
        basic::CODE => fields[..2].copy_from_slice(&[SIZE_IS_NODE, DW_TAG_base_type.0.into()]),
        derived::CODE => fields[0] = SIZE_IS_NODE,
        composite::CODE => fields[0] = COMPOSITE_SIZE_IS_NODE,
        template_value::CODE => fields[template_value::tag] = DW_TAG_template_value_parameter.0.into(),
        global::CODE => fields[global::isDefinition] = 1,
        subprogram::CODE => fields[subprogram::spFlags] = subprogram_flag::Definition,
        enumerator::CODE => fields[enumerator::width] = u128::BITS.into(),
        _ => {}
    }
    fields
}

impl<'t> Definitions<'t> {
    /// Takes a name such as `!7` if one is next, and gives the place of its node.
    #[inline]
    pub fn numbered_node(&self, s: &mut Scanner) -> Result<Option<NodeId>> {
        let Some(number) = node_number(*s) else { return Ok(None) };
        let place = self.nodes.position(number).ok_or_else(|| s.error("this metadata is not defined"))?;
        s.advance(1);
        s.small_number();
        Ok(Some(NodeId(place as u32)))
    }

    /// The table of all the numbered nodes.
    pub fn read_table(&self) -> Result<Nodes<'t>> {
        let mut table = Nodes::with_places(self.nodes.numbered.len());
        for (place, &(_, offset)) in (0..).zip(&self.nodes.numbered) {
            let mut s = self.text.at(offset as usize);
            s.name(b'!')?;
            s.expect(b'=')?;
            s.keyword("distinct");
            s.expect(b'!')?;
            self.node(&mut s, &mut table, 0)?;
            table.move_last(NodeId(place));
        }
        Ok(table)
    }

    /// Takes what follows the `!` of a node that lies `depth` levels deep in others, and adds it to `table` last.
    pub fn node(&self, s: &mut Scanner<'t>, table: &mut Nodes<'t>, depth: u32) -> Result<NodeId> {
        let at = s.location();
        check_depth(depth, at)?;
        let name = s.word();
        let mut list = Vec::new();
        let mut fields;
        let (code, all) = match KINDS.iter().find(|kind| kind.name.as_bytes() == name) {
            None if name.is_empty() => {
                s.expect(b'{')?;
                s.list(b'}', |s| self.operand(s, b'}', table, depth).map(|operand| list.push(operand)))?;
                (nodes::TUPLE, &list[..])
            }
            None => {
                skip(s)?;
                (0, &[][..])
            }
            Some(kind) if kind.code == expression::CODE => {
                list.push(0);
                expression(s, &mut list)?;
                (kind.code, &list[..])
            }
            Some(kind) => {
                fields = defaults(kind.code);
                s.expect(b'(')?;
                s.list(b')', |s| self.field(s, kind, &mut fields, table, depth))?;
                // The value of an enumerator has a second word.
                (kind.code, &fields[..kind.fields.len() + usize::from(kind.code == enumerator::CODE)])
            }
        };
        all.iter().for_each(|&field| table.add_field(field));
        Ok(table.add(code, Numbering::default(), at))
    }

    /// Takes a node of any kind in a list that ends at `close`, and gives the field that names it.
    fn operand(&self, s: &mut Scanner<'t>, close: u8, table: &mut Nodes<'t>, depth: u32) -> Result<u64> {
        let at = s.location();
        s.keyword("distinct");
        let id = match self.numbered_node(s)? {
            Some(id) => id,
            None if s.keyword("null") => return Ok(0),
            None if s.rest().starts_with(b"!\"") || s.peek() == b'"' => {
                s.eat(b'!');
                table.add_string(s.string()?, at)
            }
            None if s.eat(b'!') => self.node(s, table, depth + 1)?,
            None => {
                table.add_field(s.offset() as u64);
                skip_item(s, close)?;
                table.add(nodes::VALUE, Numbering::default(), at)
            }
        };
        Ok(u64::from(id.0) + 1)
    }

    /// Takes `name: value`.
    fn field(
        &self,
        s: &mut Scanner<'t>,
        kind: &Kind,
        fields: &mut [u64],
        table: &mut Nodes<'t>,
        depth: u32,
    ) -> Result<()> {
        let name = s.word();
        s.expect(b':')?;
        let Some(index) = kind.fields.iter().position(|own| own.trim_start_matches("r#").as_bytes() == name) else {
            let (index, bit) = match (kind.code, name) {
                (enumerator::CODE, b"isUnsigned") => (0, IS_UNSIGNED),
                (namespace::CODE, b"exportSymbols") => (0, EXPORTS_SYMBOLS),
                (subprogram::CODE, b"isLocal") => (subprogram::spFlags, subprogram_flag::LocalToUnit),
                (subprogram::CODE, b"isDefinition") => (subprogram::spFlags, subprogram_flag::Definition),
                _ => return skip_item(s, b')'),
            };
            fields[index] = if number(s)? == 0 { fields[index] & !bit } else { fields[index] | bit };
            return Ok(());
        };
        let is_constant = matches!(name, b"value" | b"extraData") || MEASURES.contains(&kind.fields[index]);
        if (kind.code, index) == (enumerator::CODE, enumerator::value) {
            let mut words =
                s.integer(u128::BITS)?.to_u64_digits().into_iter().map(|word| nodes::from_signed(word as i64));
            fields[index..index + 2].fill_with(|| words.next().unwrap_or(0));
        } else if is_constant || matches!(s.peek(), b'!' | b'"') || s.peek_word() == b"distinct" {
            // The scope of a location is the plain number of a node.
            let is_plain = (kind.code, index) == (location::CODE, location::scope);
            fields[index] = self.operand(s, b')', table, depth)?.wrapping_sub(is_plain.into());
        } else {
            fields[index] = number(s)?;
        }
        Ok(())
    }
}

impl Scope<'_, '_> {
    /// What the constant of type `ty` that starts at `s` is to debug information.
    pub fn literal(&self, mut s: Scanner, ty: Type) -> Literal {
        let literal = match s.peek_word() {
            b"undef" | b"poison" => return Literal::Unknown,
            _ if ty.is_vector() => return Literal::Unknown,
            _ if literal::is_number(&s) => literal::number(&mut s, ty).map(|bits| Literal::of_bits(&bits, ty)),
            _ => self.sum(&mut s, ty, 0).map(|sum| sum.literal(ty)),
        };
        literal.unwrap_or(Literal::Unknown)
    }
}

impl Source for Definitions<'_> {
    fn nodes(&self) -> &Nodes<'_> {
        &self.table
    }

    fn id(&self, node: Node) -> Option<NodeId> {
        self.numbered_node(&mut self.text.at(node.0 as usize)).ok()?
    }

    fn literal(&self, value: Record, translator: &Translator) -> Literal {
        let scope = Scope { definitions: self, translator };
        let mut s = self.text.at(value.number(0) as usize);
        if let Some(number) = literal::signed(&mut s) {
            return Literal::Number((number as u64).into(), u64::BITS);
        }
        scope.value_type(&mut s).map_or(Literal::Unknown, |ty| scope.literal(s, ty))
    }
}

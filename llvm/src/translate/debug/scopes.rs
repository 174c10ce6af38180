//! The entries of files, units, subprograms, variables and imports.

use super::converter::Converter;
use super::expression;
use super::fields::*;
use crate::translate::nodes::{NodeId, Record};
use gisel::debug::*;

/// The index in the table of a method that has none.
const NO_VIRTUAL_INDEX: u64 = u32::MAX as u64;

impl Converter<'_> {
    pub fn file(&mut self, record: Record) {
        self.text(DW_AT_name, record.node(file::filename));
        self.text(DW_AT_comp_dir, record.node(file::directory));
        let digits = std::str::from_utf8(self.string(record.node(file::checksum))).ok();
        let checksum = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok());
        if let Some(checksum) = checksum.filter(|_| record.number(file::checksumkind) == MD5) {
            self.attributes.push((DW_AT_const_value, Value::Block(self.info.add_bytes(&checksum.to_be_bytes()))));
        }
    }

    pub fn unit(&mut self, record: Record) {
        self.entry.file = self.id(record.node(unit::file));
        self.text(DW_AT_producer, record.node(unit::producer));
        let language =
            record.number(unit::language).try_into().ok().filter(|&own| DwLang(own).static_string().is_some());
        self.nonzero(DW_AT_language, language.unwrap_or(0).into());
        for pair in self.nodes.members(record.node(unit::globals)) {
            let pair = self.nodes.of_kind(Some(pair), global_expression::CODE);
            self.children.extend(self.id(pair.and_then(|pair| pair.node(global_expression::var))));
        }
        for field in [unit::enums, unit::retainedTypes, unit::imports] {
            self.list(record.node(field));
        }
    }

    pub fn subprogram(&mut self, record: Record) {
        self.place(record, subprogram::file, subprogram::line);
        self.list(record.node(subprogram::templateParams));
        // The variables and the labels among these come with the code of their scopes.
        for node in self.nodes.members(record.node(subprogram::retainedNodes)) {
            let is_local = self.nodes.record(node).is_none_or(|own| [local::CODE, label::CODE].contains(&own.code));
            self.children.extend(self.id(Some(node)).filter(|_| !is_local));
        }
        match self.nodes.of_kind(record.node(subprogram::declaration), subprogram::CODE) {
            Some(declaration) => self.definition_of(declaration, record),
            None => self.whole_subprogram(record),
        }
    }

    /// A definition says only what its `declaration` does not.
    fn definition_of(&mut self, declaration: Record, record: Record) {
        let types = |own: Record| {
            let ty = self.nodes.of_kind(own.node(subprogram::r#type), subroutine::CODE);
            self.nodes.slots(ty.and_then(|ty| ty.node(subroutine::types)))
        };
        let result = types(record).next().flatten();
        let has_own_result = result != types(declaration).next().flatten();
        let is_variadic = types(record).skip(1).any(|ty| ty.is_none());
        self.entry.parent = None;
        self.refer(DW_AT_specification, record.node(subprogram::declaration));
        self.refer(DW_AT_type, result.filter(|_| has_own_result));
        if self.string(declaration.node(subprogram::linkageName)).is_empty() {
            self.text(DW_AT_linkage_name, record.node(subprogram::linkageName));
        }
        if is_variadic {
            let ellipsis = self.parameter(None);
            self.children.push(ellipsis);
        }
    }

    fn whole_subprogram(&mut self, record: Record) {
        let flags = record.number(subprogram::flags);
        let own = record.number(subprogram::spFlags);
        let is_declaration = own & subprogram_flag::Definition == 0;
        self.text(DW_AT_name, record.node(subprogram::name));
        self.text(DW_AT_linkage_name, record.node(subprogram::linkageName));
        if let Some(ty) = self.nodes.of_kind(record.node(subprogram::r#type), subroutine::CODE) {
            self.signature(ty, flags, is_declaration);
        }
        let virtuality = own & (subprogram_flag::Virtual | subprogram_flag::PureVirtual);
        if virtuality != 0 {
            self.number(DW_AT_virtuality, virtuality);
            self.refer(DW_AT_containing_type, record.node(subprogram::containingType));
            let index = record.number(subprogram::virtualIndex);
            if index != NO_VIRTUAL_INDEX {
                self.expression(DW_AT_vtable_elem_location, &[Op::Number(index)]);
            }
        }
        self.flag(DW_AT_declaration, is_declaration);
        self.flag(DW_AT_external, own & subprogram_flag::LocalToUnit == 0);
        self.flags(
            flags,
            &[(flag::Artificial, DW_AT_artificial), (flag::NoReturn, DW_AT_noreturn), (flag::Explicit, DW_AT_explicit)],
        );
        self.flags(
            own,
            &[(subprogram_flag::MainSubprogram, DW_AT_main_subprogram), (subprogram_flag::Deleted, DW_AT_deleted)],
        );
        self.access(flags);
    }

    pub fn global(&mut self, id: NodeId, record: Record) {
        let ty = record.node(global::r#type);
        if let Some(member) = self.nodes.of_kind(record.node(global::declaration), derived::CODE) {
            self.refer(DW_AT_specification, record.node(global::declaration));
            self.refer(DW_AT_type, ty.filter(|_| ty != member.node(derived::baseType)));
        } else {
            self.text(DW_AT_name, record.node(global::name));
            self.refer(DW_AT_type, ty);
            self.flag(DW_AT_external, record.number(global::isLocal) == 0);
            self.place(record, global::file, global::line);
        }
        self.flag(DW_AT_declaration, record.number(global::isDefinition) == 0);
        self.nonzero(DW_AT_alignment, record.number(global::align) / 8);
        self.text(DW_AT_linkage_name, record.node(global::linkageName));
        self.list(record.node(global::templateParams));
        let homes = self.homes.remove(&id).unwrap_or_default();
        match expression::of_global(self.nodes, &homes)[..] {
            [] => {}
            [Op::Number(number), Op::Plain(op)] if op == DW_OP_stack_value => self.number(DW_AT_const_value, number),
            ref ops => self.expression(DW_AT_location, ops),
        }
    }

    pub fn local(&mut self, record: Record) {
        self.text(DW_AT_name, record.node(local::name));
        self.refer(DW_AT_type, record.node(local::r#type));
        self.flag(DW_AT_artificial, record.number(local::flags) & flag::Artificial != 0);
        self.nonzero(DW_AT_alignment, record.number(local::align) / 8);
        self.place(record, local::file, local::line);
    }

    pub fn import(&mut self, record: Record) {
        self.text(DW_AT_name, record.node(import::name));
        self.refer(DW_AT_import, record.node(import::entity));
        self.place(record, import::file, import::line);
    }
}

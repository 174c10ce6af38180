//! The entries of types, and of their members and parameters.

use super::converter::Converter;
use super::fields::*;
use super::{Literal, bases, expression};
use crate::translate::nodes::{NodeId, Record, signed};
use gisel::debug::*;

/// The count of an array whose length is not known.
const UNKNOWN_COUNT: i64 = -1;
/// DWARF's own calling conventions are below this.
const VENDOR_CONVENTIONS: u64 = 0x40;

const METHOD_QUALIFIERS: [(u64, DwAt); 3] = [
    (flag::Prototyped, DW_AT_prototyped),
    (flag::LValueReference, DW_AT_reference),
    (flag::RValueReference, DW_AT_rvalue_reference),
];

fn has_tag(record: Record, tags: &[DwTag]) -> bool {
    tags.iter().any(|tag| u64::from(tag.0) == record.number(derived::tag))
}

impl Converter<'_> {
    fn measure(&self, record: Record, field: usize) -> u64 {
        self.translator.measure(self.source, record, field)
    }

    /// Whether the values of the type `node` are unsigned, as those of all but the signed integers are.
    fn is_unsigned(&self, node: Option<NodeId>) -> bool {
        let is_pointer = |ty: &Record| has_tag(*ty, &[DW_TAG_pointer_type, DW_TAG_reference_type]);
        let signed = [DW_ATE_signed, DW_ATE_signed_char, DW_ATE_signed_fixed].map(|own| u64::from(own.0));
        match bases(self.nodes, node).take_while(|ty| !is_pointer(ty)).last() {
            Some(ty) if ty.code == basic::CODE => !signed.contains(&ty.number(basic::encoding)),
            // An enumeration that names no type has that of `int`.
            Some(ty) => !has_tag(ty, &[DW_TAG_enumeration_type, DW_TAG_ptr_to_member_type]),
            None => true,
        }
    }

    /// The value of the constant `node`, whose type is `ty`.
    fn typed_constant(&mut self, node: Option<NodeId>, ty: Option<NodeId>) -> Option<Value> {
        let Literal::Number(bits, width) = self.literal(node) else { return None };
        Some(self.constant(bits, width, width == 1 || self.is_unsigned(ty)))
    }

    pub fn basic_type(&mut self, record: Record) {
        self.text(DW_AT_name, record.node(basic::name));
        if self.entry.tag != DW_TAG_unspecified_type {
            self.nonzero(DW_AT_encoding, record.number(basic::encoding));
            self.number(DW_AT_byte_size, self.measure(record, basic::size).div_ceil(8));
        }
        if record.number(basic::flags) & flag::BigEndian != 0 {
            self.number(DW_AT_endianity, DW_END_big.0.into());
        }
    }

    pub fn derived_type(&mut self, id: NodeId, record: Record) {
        let base = record.node(derived::baseType);
        let extra = record.node(derived::extraData);
        let flags = record.number(derived::flags);
        if self.entry.tag == DW_TAG_friend {
            return self.refer(DW_AT_friend, base);
        }
        self.text(DW_AT_name, record.node(derived::name));
        self.refer(DW_AT_type, base);
        self.place(record, derived::file, derived::line);
        self.access(flags);
        self.nonzero(DW_AT_alignment, record.number(derived::align) / 8);
        if flags & flag::StaticMember != 0 {
            self.flag(DW_AT_external, true);
            self.flag(DW_AT_declaration, true);
            let value = self.typed_constant(extra, base);
            self.attributes.extend(value.map(|value| (DW_AT_const_value, value)));
        } else if has_tag(record, &[DW_TAG_member, DW_TAG_inheritance]) {
            self.member(id, record, flags);
        } else if self.entry.tag == DW_TAG_ptr_to_member_type {
            self.refer(DW_AT_containing_type, extra);
        } else if self.entry.tag == DW_TAG_template_alias {
            self.list(extra);
        } else if !has_tag(record, &[DW_TAG_pointer_type, DW_TAG_reference_type, DW_TAG_rvalue_reference_type]) {
            self.nonzero(DW_AT_byte_size, self.measure(record, derived::size) / 8);
        }
    }

    fn member(&mut self, id: NodeId, record: Record, flags: u64) {
        let offset = self.measure(record, derived::offset);
        self.flag(DW_AT_artificial, flags & flag::Artificial != 0);
        if self.entry.tag == DW_TAG_inheritance && flags & flag::Virtual != 0 {
            // The distance to a virtual base lies so many bytes ahead of what the object's table pointer points to.
            let [dup, deref, minus, plus] = [DW_OP_dup, DW_OP_deref, DW_OP_minus, DW_OP_plus].map(Op::Plain);
            self.expression(DW_AT_data_member_location, &[dup, deref, Op::Number(offset), minus, deref, plus]);
            self.number(DW_AT_virtuality, DW_VIRTUALITY_virtual.0.into());
        } else if flags & flag::BitField != 0 {
            self.number(DW_AT_bit_size, self.measure(record, derived::size));
            self.number(DW_AT_data_bit_offset, offset);
        } else {
            self.number(DW_AT_data_member_location, offset / 8);
        }
        // A member is in whatever lists it. Only a discriminator is referred to, so it must have just one place.
        self.entry.parent = self.id(self.variant_parts.get(&id).copied());
    }

    pub fn composite_type(&mut self, id: NodeId, record: Record) {
        let flags = record.number(composite::flags);
        let is_declaration = flags & flag::FwdDecl != 0;
        let size = self.measure(record, composite::size) / 8;
        self.text(DW_AT_name, record.node(composite::name));
        self.refer(DW_AT_type, record.node(composite::baseType));
        self.refer(DW_AT_containing_type, record.node(composite::vtableHolder));
        let rows = [
            (flag::Vector, DW_AT_GNU_vector),
            (flag::EnumClass, DW_AT_enum_class),
            (flag::ExportSymbols, DW_AT_export_symbols),
            (flag::FwdDecl, DW_AT_declaration),
        ];
        self.flags(flags, &rows);
        for (bit, convention) in
            [(flag::TypePassByValue, DW_CC_pass_by_value), (flag::TypePassByReference, DW_CC_pass_by_reference)]
        {
            if flags & bit != 0 {
                self.number(DW_AT_calling_convention, convention.0.into());
            }
        }
        self.list(record.node(composite::templateParams));
        if self.entry.tag == DW_TAG_variant_part {
            return self.variants(id, record);
        }
        self.list(record.node(composite::elements));
        if self.entry.tag == DW_TAG_array_type {
            // A vector may be padded, and the size of any other array follows from its elements.
            return self.nonzero(DW_AT_byte_size, if flags & flag::Vector == 0 { 0 } else { size });
        }
        if !is_declaration {
            self.place(record, composite::file, composite::line);
        }
        if !is_declaration || size != 0 && self.entry.tag == DW_TAG_enumeration_type {
            self.number(DW_AT_byte_size, size);
        }
        self.access(flags);
        self.nonzero(DW_AT_alignment, record.number(composite::align) / 8);
    }

    /// Gives a variant part its discriminator, and a variant for each member.
    fn variants(&mut self, id: NodeId, record: Record) {
        let discriminator = record.node(composite::discriminator);
        self.refer(DW_AT_discr, discriminator);
        self.children.extend(self.id(discriminator));
        let ty = self.nodes.of_kind(discriminator, derived::CODE).and_then(|own| own.node(derived::baseType));
        for node in self.nodes.members(record.node(composite::elements)) {
            let extra = self.nodes.of_kind(Some(node), derived::CODE).and_then(|own| own.node(derived::extraData));
            let value = self.typed_constant(extra, ty).filter(|_| discriminator.is_some());
            let variant = Entry { parent: self.id(Some(id)), ..Entry::new(DW_TAG_variant) };
            let variant =
                self.extra(variant, value.map(|value| (DW_AT_discr_value, value)).as_slice(), self.id(Some(node)));
            self.children.push(variant);
        }
    }

    pub fn subroutine_type(&mut self, record: Record) {
        self.signature(record, record.number(subroutine::flags), true);
    }

    /// Adds what the subroutine type `record` and `flags` say of a function, and its parameters if it `lists_parameters`.
    pub fn signature(&mut self, record: Record, flags: u64, lists_parameters: bool) {
        self.flags(flags, &METHOD_QUALIFIERS);
        let convention = record.number(subroutine::cc);
        if (u64::from(DW_CC_normal.0) + 1..VENDOR_CONVENTIONS).contains(&convention) {
            self.number(DW_AT_calling_convention, convention);
        }
        let mut types = self.nodes.slots(record.node(subroutine::types));
        self.refer(DW_AT_type, types.next().flatten());
        for ty in types.filter(|ty| lists_parameters || ty.is_none()) {
            let parameter = self.parameter(ty);
            self.children.push(parameter);
        }
    }

    /// A parameter of the type `node`. With none, it is the mark of variable arguments.
    pub fn parameter(&mut self, node: Option<NodeId>) -> EntryId {
        let tag = if node.is_some() { DW_TAG_formal_parameter } else { DW_TAG_unspecified_parameters };
        let pointer = self.nodes.of_kind(node, derived::CODE);
        let is_artificial = pointer.is_some_and(|own| own.number(derived::flags) & flag::Artificial != 0);
        let ty = self.id(node);
        let attributes =
            [ty.map(|ty| (DW_AT_type, Value::Entry(ty))), is_artificial.then_some((DW_AT_artificial, Value::Flag))];
        self.shared_entry((tag, ty), |_| attributes.into_iter().flatten().collect())
    }

    fn shared_entry(
        &mut self,
        key: (DwTag, Option<EntryId>),
        attributes: impl FnOnce(&mut Info) -> Vec<Attribute>,
    ) -> EntryId {
        self.shared.get(&key).copied().unwrap_or_else(|| {
            let attributes = attributes(&mut self.info);
            let entry = self.extra(Entry::new(key.0), &attributes, None);
            *self.shared.entry(key).or_insert(entry)
        })
    }

    pub fn subrange(&mut self, record: Record) {
        let index = self.shared_entry((DW_TAG_base_type, None), |info| {
            let name = Value::Text(info.add_bytes(b"__ARRAY_SIZE_TYPE__"));
            vec![
                (DW_AT_name, name),
                (DW_AT_byte_size, Value::Unsigned(8)),
                (DW_AT_encoding, Value::Unsigned(DW_ATE_unsigned.0.into())),
            ]
        });
        self.attributes.push((DW_AT_type, Value::Entry(index)));
        let bounds = [
            (DW_AT_lower_bound, subrange::lowerBound),
            (DW_AT_count, subrange::count),
            (DW_AT_upper_bound, subrange::upperBound),
            (DW_AT_byte_stride, subrange::stride),
        ];
        for (name, field) in bounds {
            let node = record.node(field);
            match self.literal(node) {
                Literal::Number(bits, _) if name == DW_AT_count && bits as i64 == UNKNOWN_COUNT => {}
                Literal::Number(bits, _) if name == DW_AT_count => self.number(name, bits as u64),
                Literal::Number(bits, _) => self.attributes.push((name, Value::Signed(bits as i64))),
                _ if let Some(ops) = expression::of_bound(self.nodes, node) => self.expression(name, &ops),
                _ => self.refer(name, node),
            }
        }
    }

    /// The value has a word for each 64 bits that it needs, each with its sign in its lowest bit.
    pub fn enumerator(&mut self, record: Record) {
        self.text(DW_AT_name, record.node(enumerator::name));
        let [low, high] = [0, 1].map(|word| signed(record.number(enumerator::value + word)) as u64);
        let width = record.number(enumerator::width).try_into().unwrap_or(u32::MAX);
        let value =
            self.constant(u128::from(high) << u64::BITS | u128::from(low), width, record.number(0) & IS_UNSIGNED != 0);
        self.attributes.push((DW_AT_const_value, value));
    }

    pub fn template_parameter(&mut self, record: Record) {
        if record.code == template_type::CODE {
            self.text(DW_AT_name, record.node(template_type::name));
            self.refer(DW_AT_type, record.node(template_type::r#type));
            return self.flag(DW_AT_default_value, record.number(template_type::defaulted) != 0);
        }
        let ty = record.node(template_value::r#type);
        let value = record.node(template_value::value);
        self.text(DW_AT_name, record.node(template_value::name));
        self.refer(DW_AT_type, ty);
        self.flag(DW_AT_default_value, record.number(template_value::defaulted) != 0);
        self.text(DW_AT_GNU_template_name, value);
        self.list(value);
        if let Literal::Address(symbol, 0) = self.literal(value) {
            self.expression(DW_AT_location, &[Op::Symbol(symbol), Op::Plain(DW_OP_stack_value)]);
        } else if let Some(value) = self.typed_constant(value, ty) {
            self.attributes.push((DW_AT_const_value, value));
        }
    }
}

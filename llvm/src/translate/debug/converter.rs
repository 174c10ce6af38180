//! The walk over the table of nodes, and the making of one entry.
//!
//! Every node that becomes an entry gets its number first, so that entries can refer to later ones. The entries that
//! have no node of their own, such as the parameters of a function's type, follow all those.

use super::fields::*;
use super::{Literal, Source};
use crate::translate::Translator;
use crate::translate::nodes::{NodeId, Nodes, Record};
use gisel::SymbolId;
use gisel::debug::*;
use rustc_hash::FxHashMap;

/// An expression for a global variable, with the symbol that it starts from.
pub type Home = (Option<SymbolId>, Option<NodeId>);

pub struct Converter<'a> {
    pub translator: &'a Translator,
    pub source: &'a dyn Source,
    pub nodes: &'a Nodes<'a>,
    pub info: Info,
    entries: Vec<Option<EntryId>>,
    /// The nodes that have entries of their own, in order.
    owners: Vec<NodeId>,
    extras: Vec<(Entry, Vec<Attribute>, Option<EntryId>)>,
    pub homes: FxHashMap<NodeId, Vec<Home>>,
    /// The entries that have no node and that many others share, by their tags and their types.
    pub shared: FxHashMap<(DwTag, Option<EntryId>), EntryId>,
    /// The variant part of each discriminator.
    pub variant_parts: FxHashMap<NodeId, NodeId>,
    /// What the current entry has so far.
    pub entry: Entry,
    pub attributes: Vec<Attribute>,
    pub children: Vec<EntryId>,
}

/// The scope that `record` is declared in.
fn scope_of(record: Record) -> Option<NodeId> {
    record.node(match record.code {
        derived::CODE | composite::CODE => derived::scope,
        import::CODE => import::scope,
        module::CODE => module::scope,
        subprogram::CODE
        | block::CODE
        | block_file::CODE
        | namespace::CODE
        | global::CODE
        | local::CODE
        | label::CODE => 1,
        _ => return None,
    })
}

fn is_block(record: &Record) -> bool {
    matches!(record.code, block::CODE | block_file::CODE)
}

/// The tag of the entry for `record`, if it has one.
fn tag_of(record: Record) -> Option<DwTag> {
    Some(match record.code {
        basic::CODE | derived::CODE | composite::CODE | template_value::CODE | import::CODE => {
            DwTag(record.number(1).try_into().ok()?)
        }
        subrange::CODE => DW_TAG_subrange_type,
        enumerator::CODE => DW_TAG_enumerator,
        file::CODE => DW_TAG_file_type,
        subroutine::CODE => DW_TAG_subroutine_type,
        unit::CODE => DW_TAG_compile_unit,
        subprogram::CODE => DW_TAG_subprogram,
        block::CODE => DW_TAG_lexical_block,
        namespace::CODE => DW_TAG_namespace,
        template_type::CODE => DW_TAG_template_type_parameter,
        local::CODE if record.number(local::arg) != 0 => DW_TAG_formal_parameter,
        global::CODE | local::CODE => DW_TAG_variable,
        module::CODE => DW_TAG_module,
        label::CODE => DW_TAG_label,
        _ => return None,
    })
    .filter(|tag| *tag != DW_TAG_null && tag.static_string().is_some())
}

/// Whether each node is a lexical block that something is declared in.
fn declaring_blocks(nodes: &Nodes) -> Vec<bool> {
    let mut declares = vec![false; nodes.len()];
    for (_, record) in nodes.records().filter(|(_, record)| !is_block(record)) {
        let mut scope = scope_of(record);
        while let Some((id, outer)) = scope.and_then(|id| Some((id, nodes.record(id).filter(is_block)?))) {
            let is_new = !std::mem::replace(&mut declares[id.0 as usize], true);
            scope = scope_of(outer).filter(|_| is_new && outer.code == block_file::CODE);
        }
    }
    declares
}

impl<'a> Converter<'a> {
    /// `attached` has the `dbg` attachments of the symbols.
    pub fn new(
        translator: &'a Translator,
        source: &'a dyn Source,
        units: &[NodeId],
        attached: &[(SymbolId, NodeId)],
    ) -> Converter<'a> {
        let nodes = source.nodes();
        let (info, owners, extras, homes, shared, variant_parts, attributes, children) = Default::default();
        let entries = vec![None; nodes.len()];
        let entry = Entry::new(DW_TAG_null);
        let mut converter = Converter {
            translator,
            source,
            nodes,
            info,
            entries,
            owners,
            extras,
            homes,
            shared,
            variant_parts,
            entry,
            attributes,
            children,
        };
        converter.number_entries();
        let listed =
            units.iter().filter_map(|&id| nodes.record(id)).flat_map(|own| nodes.members(own.node(unit::globals)));
        let attached = attached.iter().map(|&(symbol, node)| (Some(symbol), node));
        for (symbol, node) in attached.chain(listed.map(|node| (None, node))) {
            if let Some(pair) = nodes.of_kind(Some(node), global_expression::CODE)
                && let Some(variable) = pair.node(global_expression::var)
            {
                converter.homes.entry(variable).or_default().push((symbol, pair.node(global_expression::expr)));
            }
        }
        converter
    }

    fn number_entries(&mut self) {
        let declares = declaring_blocks(self.nodes);
        let mut is_done = vec![true; self.nodes.len()];
        let mut transparent = Vec::new();
        for (id, record) in self.nodes.records() {
            if record.code == block_file::CODE || record.code == block::CODE && !declares[id.0 as usize] {
                is_done[id.0 as usize] = false;
                transparent.push(id);
            } else if tag_of(record).is_some() {
                self.entries[id.0 as usize] = Some(EntryId::new(self.owners.len()));
                self.owners.push(id);
            }
            if record.code == composite::CODE {
                self.variant_parts.extend(record.node(composite::discriminator).map(|member| (member, id)));
            }
        }
        let mut chain = Vec::new();
        for id in transparent {
            let mut outer = Some(id);
            while let Some(id) = outer.filter(|id| is_done.get(id.0 as usize) == Some(&false)) {
                is_done[id.0 as usize] = true;
                chain.push(id);
                outer = self.nodes.record(id).and_then(scope_of);
            }
            let entry = self.id(outer);
            for id in chain.drain(..) {
                self.entries[id.0 as usize] = entry;
            }
        }
    }

    /// Gives the entries, the one for each node, and the node of each.
    pub fn run(mut self) -> (Info, Vec<Option<EntryId>>, Vec<NodeId>) {
        for index in 0..self.owners.len() {
            let id = self.owners[index];
            let Some((record, tag)) = self.nodes.record(id).and_then(|own| Some((own, tag_of(own)?))) else { continue };
            let is_scope = |&scope: &NodeId| {
                self.nodes.record(scope).is_some_and(|own| ![file::CODE, unit::CODE].contains(&own.code))
            };
            self.entry = Entry { parent: self.id(scope_of(record).filter(is_scope)), ..Entry::new(tag) };
            self.attributes.clear();
            self.children.clear();
            self.convert(id, record);
            self.info.add(self.entry, &self.attributes, &self.children);
        }
        for (entry, attributes, child) in &self.extras {
            self.info.add(*entry, attributes, child.as_slice());
        }
        (self.info, self.entries, self.owners)
    }

    fn convert(&mut self, id: NodeId, record: Record<'a>) {
        match record.code {
            basic::CODE => self.basic_type(record),
            derived::CODE => self.derived_type(id, record),
            composite::CODE => self.composite_type(id, record),
            subroutine::CODE => self.subroutine_type(record),
            subrange::CODE => self.subrange(record),
            enumerator::CODE => self.enumerator(record),
            template_type::CODE | template_value::CODE => self.template_parameter(record),
            file::CODE => self.file(record),
            unit::CODE => self.unit(record),
            subprogram::CODE => self.subprogram(record),
            global::CODE => self.global(id, record),
            local::CODE => self.local(record),
            import::CODE => self.import(record),
            label::CODE => {
                self.text(DW_AT_name, record.node(label::name));
                self.place(record, label::file, label::line);
            }
            namespace::CODE => {
                self.text(DW_AT_name, record.node(namespace::name));
                self.flag(DW_AT_export_symbols, record.number(0) & EXPORTS_SYMBOLS != 0);
            }
            module::CODE => self.text(DW_AT_name, record.node(module::name)),
            _ => {}
        }
    }

    #[inline]
    pub fn id(&self, node: Option<NodeId>) -> Option<EntryId> {
        *self.entries.get(node?.0 as usize)?
    }

    /// Adds an entry that has no node.
    pub fn extra(&mut self, entry: Entry, attributes: &[Attribute], child: Option<EntryId>) -> EntryId {
        self.extras.push((entry, attributes.into(), child));
        EntryId::new(self.owners.len() + self.extras.len() - 1)
    }

    pub fn literal(&self, node: Option<NodeId>) -> Literal {
        self.translator.literal(self.source, node)
    }

    #[inline]
    pub fn string(&self, node: Option<NodeId>) -> &'a [u8] {
        node.and_then(|node| self.nodes.string(node)).unwrap_or_default()
    }
}

/// The attributes of the current entry. Each is left out if it has nothing to say.
impl Converter<'_> {
    #[inline]
    pub fn text(&mut self, name: DwAt, node: Option<NodeId>) {
        let string = self.string(node);
        // A name that starts with this byte asks for no mangling.
        let string = string.strip_prefix(b"\x01").unwrap_or(string);
        if !string.is_empty() {
            self.attributes.push((name, Value::Text(self.info.add_bytes(string))));
        }
    }

    #[inline]
    pub fn refer(&mut self, name: DwAt, node: Option<NodeId>) {
        self.attributes.extend(self.id(node).map(|id| (name, Value::Entry(id))));
    }

    #[inline]
    pub fn flag(&mut self, name: DwAt, is_set: bool) {
        self.attributes.extend(is_set.then_some((name, Value::Flag)));
    }

    /// Adds the attribute of each row whose bit is among `flags`.
    #[inline]
    pub fn flags(&mut self, flags: u64, rows: &[(u64, DwAt)]) {
        rows.iter().for_each(|&(bit, name)| self.flag(name, flags & bit != 0));
    }

    #[inline]
    pub fn number(&mut self, name: DwAt, number: u64) {
        self.attributes.push((name, Value::Unsigned(number)));
    }

    #[inline]
    pub fn nonzero(&mut self, name: DwAt, number: u64) {
        self.attributes.extend((number != 0).then_some((name, Value::Unsigned(number))));
    }

    pub fn expression(&mut self, name: DwAt, ops: &[Op]) {
        self.attributes.push((name, Value::Expression(self.info.add_expression(ops))));
    }

    pub fn access(&mut self, flags: u64) {
        let access = match flags & flag::Public {
            flag::Private => DW_ACCESS_private,
            flag::Protected => DW_ACCESS_protected,
            flag::Public => DW_ACCESS_public,
            _ => return,
        };
        self.number(DW_AT_accessibility, access.0.into());
    }

    /// Gives the entry the place of its declaration, from the fields `file` and `line`.
    #[inline]
    pub fn place(&mut self, record: Record, file: usize, line: usize) {
        self.entry.file = self.id(record.node(file));
        self.entry.line = record.number(line).try_into().unwrap_or(0);
    }

    /// Lists the members of `tuple` as children.
    pub fn list(&mut self, tuple: Option<NodeId>) {
        for member in self.nodes.members(tuple) {
            self.children.extend(self.id(Some(member)));
        }
    }

    /// The value of a constant that has `bits` of `width`.
    pub fn constant(&mut self, bits: u128, width: u32, is_unsigned: bool) -> Value {
        let unused = u128::BITS - width.clamp(1, u128::BITS);
        let number = if is_unsigned { (bits << unused >> unused) as i128 } else { (bits << unused) as i128 >> unused };
        match (u64::try_from(number), i64::try_from(number)) {
            (Ok(number), _) if is_unsigned => Value::Unsigned(number),
            (_, Ok(number)) if !is_unsigned => Value::Signed(number),
            _ => Value::Block(self.info.add_bytes(&number.to_le_bytes())),
        }
    }
}

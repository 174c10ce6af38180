//! Copies an image into the bytes of its memory: binds its symbols, fills the GOT and the PLT, and applies the relocations.

use crate::imports::Imports;
use crate::layout::{AT_QUICK_EXIT_STUB, ATEXIT_STUB, Entry, Layout, OUTERMOST_STUB, TLS_GET_ADDR};
use crate::scope::{Binding, Scope};
use crate::sections::{FINI_ARRAY, INIT_ARRAY, PREINIT_ARRAY};
use crate::startup::{self, Destructors, Outermost, Startup};
use crate::target::Machine;
use crate::tls::{self, Template};
use crate::{Hole, Referent, Stub, failure, target};
use gisel::native::{Fragment, Image, Place, Reference, Relocation, Section};
use gisel::{DataRelocation, Error, Linkage, Result, SymbolId, Visibility};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

const WORD: usize = size_of::<usize>();
/// The symbols of a linked program that stand for its ELF structures. A mapping has none of those.
const ELF_STRUCTURES: [&[u8]; 3] = [b"__ehdr_start", b"_DYNAMIC", b"__GNU_EH_FRAME_HDR"];

/// Where a module will be.
#[derive(Clone, Copy)]
pub struct Addresses {
    /// That of the start of the layout.
    pub code: usize,
    /// That of the start of its variables.
    pub variables: usize,
    /// Its `__dso_handle`, which identifies it to `__cxa_atexit`.
    pub dso_handle: usize,
}

impl Addresses {
    /// The address of an `offset` of `layout`.
    pub fn of(self, layout: &Layout, offset: usize) -> usize {
        match offset.checked_sub(layout.variables.start) {
            Some(distance) => self.variables.wrapping_add(distance),
            None => self.code + offset,
        }
    }

    /// The address of `place`. One that lies outside its section is still measured from that.
    pub fn of_place(self, layout: &Layout, place: Place) -> usize {
        self.of(layout, layout.sections[place.section]).wrapping_add(place.offset as usize)
    }

    /// The address of `id`, if the module defines it.
    pub fn of_definition(self, layout: &Layout, id: SymbolId) -> Option<usize> {
        let placement = layout.image.placement(id)?;
        if layout.image.sections()[placement.place.section].name == Image::ABSOLUTE {
            Some(placement.place.offset as usize)
        } else if layout.image.module()[id].indirect {
            Some(self.of(layout, layout.indirect_entry(id).plt))
        } else {
            Some(self.of_place(layout, placement.place))
        }
    }
}

/// What a module is linked with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub machine: &'static Machine,
    pub imports: &'a Imports,
    pub scope: &'a Scope<'a>,
}

pub struct Writer<'a> {
    machine: &'static Machine,
    imports: &'a Imports,
    scope: &'a Scope<'a>,
    layout: &'a Layout<'a>,
    bytes: &'a mut [u8],
    addresses: Addresses,
    /// The imports that have been found so far.
    bound: FxHashMap<&'a [u8], usize>,
}

/// The functions of an array of constructors or destructors, in the order of their addresses.
#[derive(Default)]
struct Array {
    with_priority: Vec<usize>,
    without_priority: Vec<usize>,
}

impl Array {
    fn all(mut self) -> Vec<usize> {
        self.with_priority.append(&mut self.without_priority);
        self.with_priority
    }
}

impl<'a> Writer<'a> {
    pub fn new(context: Context<'a>, layout: &'a Layout<'a>, bytes: &'a mut [u8], addresses: Addresses) -> Self {
        let Context { machine, imports, scope } = context;
        Writer { machine, imports, scope, layout, bytes, addresses, bound: FxHashMap::default() }
    }

    /// Writes the whole module. Gives the template of its thread-local variables, if it defines any.
    pub fn write(&mut self, unwind_table: &'a Fragment) -> Result<Option<Arc<Template>>> {
        let layout = self.layout;
        let image = layout.image;
        let has_thread_locals =
            image.module().symbols().any(|(id, symbol)| symbol.thread_local && image.placement(id).is_some());
        let template = has_thread_locals.then(|| Template::new(layout.thread_size, layout.thread_align));
        self.write_got_and_plt(template.as_ref())?;
        self.write_fragment(layout.unwind_table, unwind_table)?;
        for (index, (section, &start)) in image.sections().iter().zip(&layout.sections).enumerate() {
            if !image.assembled().is_empty() {
                self.check_assembly(index, section)?;
            }
            self.write_section(start, section)?;
        }
        if layout.has_stubs {
            self.write_common_stubs()?;
        }
        if let Some(template) = &template {
            template.set_contents(&self.bytes[layout.thread_data.clone()]);
        }
        Ok(template)
    }

    /// Reads what has to run at the start and at exit from the relocated arrays, if anything may have to.
    pub fn startup(&mut self) -> Option<Startup> {
        if !self.layout.has_stubs {
            return None;
        }
        let outermost = Outermost(self.at(OUTERMOST_STUB));
        let Array { with_priority, without_priority } = self.read_array(FINI_ARRAY);
        Some(Startup {
            dso_handle: self.addresses.dso_handle,
            outermost,
            resolvers: self.layout.indirect.iter().map(|&id| self.at(self.layout.indirect_entry(id).got)).collect(),
            preinitializers: self.read_array(PREINIT_ARRAY).all(),
            constructors: self.read_array(INIT_ARRAY).all(),
            destructors: Destructors::new(outermost, self.addresses.dso_handle, with_priority, without_priority),
        })
    }

    /// Brings the words of the array `output` into their final order, and reads them.
    fn read_array(&mut self, output: &[u8]) -> Array {
        let mut array = Array::default();
        for (member, range) in self.layout.output(output) {
            let (words, _) = self.bytes[range].as_chunks_mut();
            if member.is_reversed {
                words.reverse();
            }
            let functions = if member.lacks_priority { &mut array.without_priority } else { &mut array.with_priority };
            functions.extend(words.iter().map(|&word| usize::from_le_bytes(word)));
        }
        array
    }
}

/// Binding symbols.
impl<'a> Writer<'a> {
    /// The address of an offset of the layout.
    fn at(&self, offset: usize) -> usize {
        self.addresses.of(self.layout, offset)
    }

    /// The address of `name`, which the module does not define. Only the linker itself can serve a hidden one.
    fn import(&mut self, name: &'a [u8], is_hidden: bool) -> Option<usize> {
        // A name such as `end` belongs to the program, so the linker only defines it if no library has it.
        let prefers_library = !name.starts_with(b"_") && !is_hidden;
        let address = match name {
            _ if let Some(&known) = self.bound.get(name) => known,
            // A shared library gets these from a static archive, or the dynamic linker alone could answer them.
            b"atexit" => self.at(ATEXIT_STUB),
            b"at_quick_exit" => self.at(AT_QUICK_EXIT_STUB),
            b"__dso_handle" => self.addresses.dso_handle,
            b"__tls_get_addr" => (tls::get_address as *const ()).expose_provenance(),
            b"__stack_chk_fail_local" => self.imports.find(b"__stack_chk_fail")?,
            b"pthread_atfork" => (libc::pthread_atfork as *const ()).expose_provenance(),
            _ if let Some(&defined) = self.imports.defined.get(name) => defined,
            _ if prefers_library && let Some(found) = self.imports.find_loaded(name) => found,
            _ if let Some(offset) = self.layout.provided(name) => self.at(offset),
            _ if is_hidden => return None,
            _ => self.imports.find(name)?,
        };
        self.bound.insert(name, address);
        Some(address)
    }

    fn symbol(&mut self, id: SymbolId) -> Result<usize> {
        let symbol = &self.layout.image.module()[id];
        if let Some(Binding::Entry(address) | Binding::Fixed(address)) = self.scope.symbols.get(&id) {
            return Ok(*address);
        } else if let Some(address) = self.addresses.of_definition(self.layout, id) {
            return Ok(address);
        } else if ELF_STRUCTURES.contains(&symbol.name()) {
            return Err(symbol.error(failure, "exists only in a linked program"));
        }
        let is_weak = symbol.linkage == Linkage::Weak;
        match self.import(symbol.name(), is_weak && symbol.visibility != Visibility::Default) {
            Some(address) => Ok(address),
            None if is_weak => Ok(0),
            None => Err(undefined(symbol.name()).at(symbol.location)),
        }
    }

    fn address(&mut self, target: &'a Reference) -> Result<usize> {
        match target {
            Reference::Symbol(id) | Reference::Pointer(id) => self.symbol(*id),
            Reference::Place(place) => Ok(self.addresses.of_place(self.layout, *place)),
            _ if let Some(Binding::Entry(address) | Binding::Fixed(address)) = self.scope.get(target) => Ok(address),
            Reference::External(name) => self.import(name.as_bytes(), false).ok_or_else(|| undefined(name.as_bytes())),
        }
    }

    fn referent(&mut self, referent: Referent, target: &'a Reference) -> Result<usize> {
        match referent {
            Referent::Got if let Some(entry) = self.layout.entry(target) => Ok(self.at(entry.got)),
            Referent::Plt if let Some(entry) = self.layout.entry(target) => Ok(self.at(entry.plt)),
            // The module has counted on its own function being near, and that function's entry is not.
            Referent::Symbol
                if let Some(Binding::Entry(address)) = self.scope.get(target)
                    && address.abs_diff(self.addresses.code) + self.layout.plt.end >= self.machine.call_reach
                    && let Some(entry) = self.layout.entry(target) =>
            {
                Ok(self.at(entry.plt))
            }
            _ => self.address(target),
        }
    }

    /// The two words that `__tls_get_addr` takes for the variable `id`.
    fn tls_index(&mut self, id: SymbolId, template: Option<&Arc<Template>>) -> Result<[usize; 2]> {
        if let Some(&Binding::ThreadLocal(words)) = self.scope.symbols.get(&id) {
            return Ok(words);
        }
        let address = self.symbol(id)?;
        match template {
            Some(template) if self.layout.image.placement(id).is_some() => {
                Ok([Arc::as_ptr(template).expose_provenance(), address - self.at(self.layout.thread_data.start)])
            }
            _ => tls::index_in_library(address).ok_or_else(|| {
                self.layout.image.module()[id].error(failure, "is no thread-local variable of any library")
            }),
        }
    }
}

/// Writing bytes.
impl<'a> Writer<'a> {
    fn write_stub(&mut self, offset: usize, stub: Stub) -> Result<()> {
        let address = self.at(offset);
        (self.machine.write_stub)(stub, &mut self.bytes[offset..offset + stub.size()], address)
    }

    fn write_common_stubs(&mut self) -> Result<()> {
        let registrars = [
            ("atexit", ATEXIT_STUB, startup::atexit as *const ()),
            ("at_quick_exit", AT_QUICK_EXIT_STUB, startup::__cxa_at_quick_exit as *const ()),
        ];
        for (name, offset, function) in registrars {
            if self.bound.contains_key(name.as_bytes()) {
                self.write_stub(
                    offset,
                    Stub::Bind { function: function.expose_provenance(), argument: self.addresses.dso_handle },
                )?;
            }
        }
        self.write_stub(OUTERMOST_STUB, Stub::Outermost)
    }

    fn write_entry(&mut self, entry: Entry, words: [usize; 2]) -> Result<()> {
        let bytes = words.map(usize::to_le_bytes);
        self.bytes[entry.got..entry.got + words.len() * WORD].copy_from_slice(bytes.as_flattened());
        self.write_stub(entry.plt, Stub::Plt { got_entry: self.at(entry.got) })
    }

    fn write_got_and_plt(&mut self, template: Option<&Arc<Template>>) -> Result<()> {
        let layout = self.layout;
        for &id in &layout.indirect {
            if let Some(resolver) = layout.image.placement(id) {
                self.write_entry(layout.indirect_entry(id), [self.addresses.of_place(layout, resolver.place), 0])?;
            }
        }
        for (target, entry) in layout.entries() {
            let words = match *target {
                Reference::Symbol(id) if layout.image.module()[id].thread_local => self.tls_index(id, template)?,
                _ => [self.address(target)?, 0],
            };
            self.write_entry(entry, words)?;
        }
        Ok(())
    }

    /// Refuses what assembly may ask of a linker, and this one cannot do.
    fn check_assembly(&self, index: usize, section: &Section) -> Result<()> {
        let image = self.layout.image;
        if section.linking.declared.as_ref().is_some_and(|own| own.is_writable) && section.kind.is_loaded() {
            let name = String::from_utf8_lossy(&section.name);
            return Err(failure(format!("the JIT cannot make the section `{name}` both writable and executable")));
        }
        // The sequence around such a relocation is not known, so it cannot be rewritten.
        let is_fixed = |hole: &&Relocation| {
            matches!((self.machine.referent)(hole.kind), None | Some(Referent::ThreadLocal))
                && image.assembled_at(Place { section: index, offset: hole.offset }).is_some()
        };
        match section.contents.relocations.iter().filter(is_fixed).map(|hole| &hole.target).next() {
            Some(&Reference::Symbol(id)) if image.module()[id].thread_local => Err(image.module()[id].error(
                failure,
                "is a thread-local variable, which assembly in the JIT reaches only in the general-dynamic model",
            )),
            _ => Ok(()),
        }
    }

    fn write_section(&mut self, start: usize, section: &'a Section) -> Result<()> {
        self.write_fragment(start, &section.contents)?;
        for &DataRelocation { offset, size, symbol, minus, addend } in &section.addresses {
            let mut value = self.symbol(symbol)?.wrapping_add(addend as usize);
            if let Some(minus) = minus {
                value = value.wrapping_sub(self.symbol(minus)?);
            }
            target::put(&mut self.bytes[start + offset as usize..], size.into(), value)?;
        }
        Ok(())
    }

    fn write_fragment(&mut self, start: usize, fragment: &'a Fragment) -> Result<()> {
        // A section of thread-local zeros has no bytes, and starts past the end of the mapping.
        if fragment.bytes.is_empty() {
            return Ok(());
        }
        let range = start..start + fragment.bytes.len();
        self.bytes[range.clone()].copy_from_slice(&fragment.bytes);
        let mut previous = 0;
        for relocation in fragment.relocations.iter().filter(|relocation| relocation.kind != Relocation::DISTANCE) {
            let Relocation { kind, ref target, addend, .. } = *relocation;
            match (self.machine.referent)(kind) {
                None => return Err(failure(format!("the JIT cannot apply a relocation of type {kind}"))),
                Some(Referent::ThreadLocal) => {
                    let got_entry = self.referent(Referent::Got, target)?;
                    let tls_get_addr = self.referent(Referent::Plt, &TLS_GET_ADDR)?;
                    (self.machine.patch_thread_local)(self.hole(range.clone(), relocation), got_entry, tls_get_addr)?;
                }
                Some(Referent::Paired) => (self.machine.patch)(self.hole(range.clone(), relocation), previous)?,
                Some(referent) => {
                    let address = self.referent(referent, target)?.wrapping_add(addend as usize);
                    (self.machine.patch)(self.hole(range.clone(), relocation), address)?;
                    previous = address;
                }
            }
        }
        Ok(())
    }

    fn hole(&mut self, section: Range<usize>, relocation: &Relocation) -> Hole<'_> {
        let offset = relocation.offset as usize;
        let address = self.at(section.start + offset);
        Hole { kind: relocation.kind, section: &mut self.bytes[section], offset, address }
    }
}

fn undefined(name: &[u8]) -> Error {
    failure(format!("`{}` is not defined in the module or in any library", String::from_utf8_lossy(name)))
}

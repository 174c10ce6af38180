//! Writing an image into its mapping, and filling its holes.

use super::layout::{AT_EXIT, ENTRY, FINI_ARRAY, INIT_ARRAY, Layout, PREINIT_ARRAY, TLS_GET_ADDR};
use super::pages::{self, PAGE};
use super::relocations::{Action, Origin, Referent, action};
use super::startup::{__cxa_at_quick_exit, __cxa_atexit, Destructors, Startup};
use super::threads::{self, Template};
use super::{Jit, Linker, failure};

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler, dynasm};
use gisel::native::{Fragment, Image, Reference, Section};
use gisel::{DataRelocation, Linkage, Result, SymbolId, Visibility};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The symbols of a linked program that stand for its ELF structures. A mapping has none of those.
const ELF_STRUCTURES: [&[u8]; 3] = [b"__ehdr_start", b"_DYNAMIC", b"__GNU_EH_FRAME_HDR"];

/// `lea rdi, [rip + entry]` and `call __tls_get_addr`, each padded to eight bytes.
const GENERAL_DYNAMIC: [[u8; 8]; 2] = [[0x66, 0x48, 0x8d, 0x3d, 0, 0, 0, 0], [0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0]];

struct Writer<'a> {
    linker: &'a Linker,
    layout: &'a Layout<'a>,
    bytes: &'a mut [u8],
    /// The start of the mapping, which identifies the module to `__cxa_atexit`.
    owner: usize,
    imports: FxHashMap<&'a [u8], usize>,
}

impl<'a> Writer<'a> {
    fn at(&self, offset: usize) -> usize {
        self.bytes.as_ptr().expose_provenance().wrapping_add(offset)
    }

    /// The address of `name`, which the module does not define. Only the linker itself can serve a hidden one.
    fn import(&mut self, name: &'a [u8], is_hidden: bool) -> Option<usize> {
        let address = match name {
            _ if let Some(&known) = self.imports.get(name) => known,
            // A shared library gets these from a static archive, or the dynamic linker alone could answer them.
            b"atexit" => self.at(0),
            b"at_quick_exit" => self.at(AT_EXIT),
            b"__dso_handle" => self.owner,
            b"__tls_get_addr" => (threads::address as *const ()).expose_provenance(),
            b"__stack_chk_fail_local" => self.linker.find(b"__stack_chk_fail")?,
            b"pthread_atfork" => (libc::pthread_atfork as *const ()).expose_provenance(),
            _ if let Some(&defined) = self.linker.defined.get(name) => defined,
            // A name such as `end` is the linker's only if no library has it.
            [first, ..]
                if *first != b'_'
                    && !is_hidden
                    && let Some(found) = self.linker.find_loaded(name) =>
            {
                found
            }
            _ if let Some(offset) = self.layout.provided(name) => self.at(offset),
            _ if is_hidden => return None,
            _ => self.linker.find(name)?,
        };
        self.imports.insert(name, address);
        Some(address)
    }

    fn symbol(&mut self, id: SymbolId) -> Result<usize> {
        let symbol = &self.layout.image.module()[id];
        let (name, is_weak) = (symbol.name(), symbol.linkage == Linkage::Weak);
        match self.layout.image.placement(id) {
            Some(_) if symbol.indirect => Ok(self.at(self.layout.indirection(id).0)),
            Some(placement) => Ok(self.at(self.layout.offset(placement.place))),
            None if ELF_STRUCTURES.contains(&name) => Err(missing(name, "exists only in a linked program")),
            None => {
                let found = self.import(name, is_weak && symbol.visibility != Visibility::Default);
                found.or(is_weak.then_some(0)).ok_or_else(|| undefined(name))
            }
        }
        .map_err(|error| error.at(symbol.location))
    }

    fn address(&mut self, target: &'a Reference) -> Result<usize> {
        match target {
            Reference::Symbol(id) | Reference::Pointer(id) => self.symbol(*id),
            Reference::Place(place) => Ok(self.at(self.layout.offset(*place))),
            Reference::External(name) => self.import(name.as_bytes(), false).ok_or_else(|| undefined(name.as_bytes())),
        }
    }

    fn put(&mut self, offset: usize, size: usize, value: usize) -> Result<()> {
        let unused = 64 - 8 * size as u32;
        if (value as i64) << unused >> unused != value as i64 {
            return Err(failure(format!("an address or a distance in the module does not fit its {size} bytes")));
        }
        self.bytes[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(())
    }

    fn code(&mut self, offset: usize, write: impl FnOnce(&mut VecAssembler<X64Relocation>)) -> Result<()> {
        let mut assembler = VecAssembler::new(0);
        write(&mut assembler);
        let code = assembler.finalize().map_err(|error| failure(error.to_string()))?;
        self.bytes[offset..offset + code.len()].copy_from_slice(&code);
        Ok(())
    }

    fn stub(&mut self, stub: usize, entry: usize) -> Result<()> {
        let distance = i32::try_from(entry - stub - 6).map_err(|_| failure("the module is larger than 2 GiB"))?;
        self.code(stub, |a| dynasm!(a; .arch x64; jmp QWORD [rip + distance]))
    }

    /// Writes the code for `atexit` and `at_quick_exit`. One takes the owner second and the other third.
    fn exit_stubs(&mut self) -> Result<()> {
        let owner = self.owner as i64;
        let stubs = [
            (0, "atexit", __cxa_atexit as *const () as i64),
            (AT_EXIT, "at_quick_exit", __cxa_at_quick_exit as *const () as i64),
        ];
        for (offset, name, register) in stubs {
            if self.imports.contains_key(name.as_bytes()) {
                self.code(
                    offset,
                    |a| dynasm!(a; .arch x64; mov rsi, QWORD owner; mov rdx, rsi; mov rax, QWORD register; jmp rax),
                )?;
            }
        }
        Ok(())
    }

    /// The two words that `__tls_get_addr` takes for the variable `id`.
    fn thread_local(&mut self, id: SymbolId, template: Option<&Arc<Template>>) -> Result<[usize; 2]> {
        let (layout, address) = (self.layout, self.symbol(id)?);
        match template.filter(|_| layout.image.placement(id).is_some()) {
            Some(template) => {
                Ok([Arc::as_ptr(template).expose_provenance(), address - self.at(layout.thread_data.start)])
            }
            None => threads::foreign(address)
                .ok_or_else(|| missing(layout.image.module()[id].name(), "is no thread-local variable of any library")),
        }
    }

    fn entries(&mut self, template: Option<&Arc<Template>>) -> Result<()> {
        let layout = self.layout;
        for (&id, resolver) in layout.indirect.iter().filter_map(|id| Some((id, layout.image.placement(*id)?))) {
            let (stub, entry) = layout.indirection(id);
            self.put(entry, 8, self.at(layout.offset(resolver.place)))?;
            self.stub(stub, entry)?;
        }
        let mut entries: Vec<_> = layout.entries.iter().collect();
        entries.sort_by_key(|entry| entry.1);
        for (&target, &number) in entries {
            let (entry, stub) = (layout.table + ENTRY * number, layout.stubs.start + ENTRY * number);
            let words = match *target {
                Reference::Symbol(id) if layout.image.module()[id].thread_local => self.thread_local(id, template)?,
                _ => [self.address(target)?, 0],
            };
            self.put(entry, 8, words[0])?;
            self.put(entry + 8, 8, words[1])?;
            self.stub(stub, entry)?;
        }
        Ok(())
    }

    fn fragment(&mut self, start: usize, fragment: &'a Fragment) -> Result<()> {
        if !fragment.bytes.is_empty() {
            self.bytes[start..start + fragment.bytes.len()].copy_from_slice(&fragment.bytes);
        }
        for relocation in &fragment.relocations {
            let (hole, target) = (start + relocation.offset as usize, &relocation.target);
            let unknown = || failure(format!("the JIT cannot apply a relocation of type {}", relocation.kind));
            match action(relocation.kind).ok_or_else(unknown)? {
                Action::Skip => {}
                Action::Fill(size, referent, origin) => {
                    let address = self.referent(referent, target)?.wrapping_add(relocation.addend as usize);
                    self.fill(hole, size, address, origin)?;
                }
                Action::Generalize => self.general_dynamic(hole + 4, target)?,
            }
        }
        Ok(())
    }

    fn referent(&mut self, referent: Referent, target: &'a Reference) -> Result<usize> {
        Ok(match referent {
            Referent::Entry if let Some((entry, _)) = self.layout.entry(target) => self.at(entry),
            Referent::Callee if let Some((_, stub)) = self.layout.entry(target) => self.at(stub),
            _ => self.address(target)?,
        })
    }

    fn fill(&mut self, hole: usize, size: usize, address: usize, origin: Origin) -> Result<()> {
        let origin = match origin {
            Origin::Zero => 0,
            Origin::Hole => self.at(hole),
        };
        self.put(hole, size, address.wrapping_sub(origin))
    }

    /// Writes the general-dynamic sequence for `variable` so that it ends at `end`.
    fn general_dynamic(&mut self, end: usize, variable: &'a Reference) -> Result<()> {
        let start = end - GENERAL_DYNAMIC.as_flattened().len();
        let operands = [(Referent::Entry, variable), (Referent::Callee, &TLS_GET_ADDR)];
        for ((at, instruction), (referent, target)) in (start..).step_by(8).zip(GENERAL_DYNAMIC).zip(operands) {
            self.bytes[at..at + 8].copy_from_slice(&instruction);
            let address = self.referent(referent, target)?;
            self.fill(at + 4, 4, address - 4, Origin::Hole)?;
        }
        Ok(())
    }

    fn section(&mut self, start: usize, section: &'a Section) -> Result<()> {
        self.fragment(start, &section.contents)?;
        for &DataRelocation { offset, size, symbol, minus, addend } in &section.addresses {
            let value = self.symbol(symbol)?.wrapping_sub(minus.map_or(Ok(0), |minus| self.symbol(minus))?);
            self.put(start + offset as usize, size.into(), value.wrapping_add(addend as usize))?;
        }
        Ok(())
    }

    /// Brings the words of the array `output` into their final order. Gives those that have a priority, and the others.
    fn functions(&mut self, output: &[u8]) -> [Vec<usize>; 2] {
        let mut functions = [Vec::new(), Vec::new()];
        for (member, range) in self.layout.output(output) {
            let words = self.bytes[range].as_chunks_mut().0;
            if member.is_reversed {
                words.reverse();
            }
            functions[usize::from(member.is_plain)].extend(words.iter().map(|&word| usize::from_le_bytes(word)));
        }
        functions
    }

    fn startup(&mut self) -> Startup {
        let [with_priority, plain] = self.functions(FINI_ARRAY);
        Startup {
            resolvers: self.layout.indirect.iter().map(|&id| self.at(self.layout.indirection(id).1)).collect(),
            early: self.functions(PREINIT_ARRAY).concat(),
            constructors: self.functions(INIT_ARRAY).concat(),
            destructors: Destructors::new(self.owner, with_priority, plain),
        }
    }
}

fn missing(name: &[u8], problem: &str) -> gisel::Error {
    failure(format!("`{}` {problem}", String::from_utf8_lossy(name)))
}

fn undefined(name: &[u8]) -> gisel::Error {
    missing(name, "is not defined in the module or in any library")
}

pub fn link(linker: &Linker, image: &Image) -> Result<Jit> {
    let unmapped = |error: std::io::Error| failure(format!("cannot map the module: {error}"));
    let unwind = image.unwind_table()?;
    let layout = Layout::new(image, unwind.bytes.len())?;
    let size = layout.thread_data.end.next_multiple_of(PAGE) + layout.align - PAGE;
    let mut memory = pages::take(size).map_err(unmapped)?;
    let (owner, skipped) = (memory.as_ptr().expose_provenance(), memory.as_ptr().align_offset(layout.align));
    let mut writer =
        Writer { linker, layout: &layout, bytes: &mut memory[skipped..], owner, imports: FxHashMap::default() };

    let has_thread_locals = image.module().symbols().any(|(id, own)| own.thread_local && image.placement(id).is_some());
    let template = has_thread_locals.then(|| Template::new(layout.thread_size, layout.thread_align));
    writer.entries(template.as_ref())?;
    writer.fragment(layout.frames, &unwind)?;
    image.sections().iter().zip(&layout.sections).try_for_each(|(section, &start)| writer.section(start, section))?;
    writer.exit_stubs()?;
    if let Some(template) = &template {
        template.bytes.get_or_init(|| writer.bytes[layout.thread_data.clone()].to_vec());
    }
    let visible =
        image.module().symbols().filter(|(_, symbol)| symbol.linkage != Linkage::Private && !symbol.thread_local);
    let defined = visible.filter(|&(id, _)| image.placement(id).is_some());
    let symbols = defined.filter_map(|(id, symbol)| Some((symbol.name().into(), writer.symbol(id).ok()?))).collect();
    let startup = writer.startup();

    let memory = memory.make_exec().map_err(unmapped)?;
    // The contents of thread-local variables are only data too.
    let rest = layout.variables[1].start..layout.thread_data.end;
    let constants = layout.constants.iter().map(|range| (range, libc::PROT_READ));
    let variables = [&layout.variables[0], &rest].map(|range| (range, libc::PROT_READ | libc::PROT_WRITE));
    for (range, access) in constants.chain(variables).filter(|(range, _)| !range.is_empty()) {
        // SAFETY: the range lies in the mapping, and no slice of it is read once the module's code can write there.
        if unsafe { libc::mprotect(memory.as_ptr().add(skipped + range.start).cast_mut().cast(), range.len(), access) }
            != 0
        {
            return Err(unmapped(std::io::Error::last_os_error()));
        }
    }
    let frames = skipped + layout.frames;
    // SAFETY: the table is complete, and is withdrawn before it is unmapped.
    unsafe { super::__register_frame(memory.as_ptr().add(frames)) };
    Ok(Jit { memory, frames, symbols, startup, _threads: template, _libraries: linker.libraries.clone() })
}

//! Laying an image out in one mapping, and filling its holes.

use super::pages::{self, PAGE};
use super::threads::{self, Template};
use super::{Jit, Linker, failure};
use crate::emit::{R_GOTPCRELX, R_PLT32, R_TLSGD};

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler, dynasm};
use gisel::native::{Fragment, Image, Place, Reference, Relocation, Section, SectionKind as Kind};
use gisel::{DataRelocation, Linkage, Result, SymbolId};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The size of an entry in the table of addresses, and of a stub.
const ENTRY: usize = 16;
/// The size of the code that stands in for `atexit`.
const AT_EXIT: usize = 32;

/// Where everything goes, as offsets from the start.
struct Plan<'a> {
    image: &'a Image<'a>,
    sections: Vec<usize>,
    /// The number of each target that needs an entry and a stub.
    entries: FxHashMap<&'a Reference, usize>,
    /// The same for each indirect function. Its entry is a variable, which holds its resolver until that has run.
    indirect: FxHashMap<SymbolId, usize>,
    stubs: usize,
    table: usize,
    /// Where the unwind table is.
    frames: usize,
    /// Where constants, variables, and the first contents of thread-local variables start and end.
    bounds: [usize; 4],
    thread_align: usize,
    align: usize,
}

fn is_thread_local(section: &Section) -> bool {
    matches!(section.kind, Kind::ThreadData | Kind::ThreadZeros)
}

impl<'a> Plan<'a> {
    fn new(image: &'a Image<'a>, unwind: &Fragment) -> Plan<'a> {
        let mut entries = FxHashMap::default();
        for relocation in image.sections().iter().flat_map(|section| &section.contents.relocations) {
            let is_here = matches!(relocation.target, Reference::Symbol(id) if image.placement(id).is_some());
            if matches!(relocation.kind, R_GOTPCRELX | R_TLSGD) || relocation.kind == R_PLT32 && !is_here {
                let next = entries.len();
                entries.entry(&relocation.target).or_insert(next);
            }
        }
        let indirect = image.module().symbols().filter(|(_, symbol)| symbol.indirect).map(|(id, _)| id);
        let indirect: FxHashMap<SymbolId, usize> = indirect.zip(0..).collect();
        let mut sections = vec![0; image.sections().len()];
        let mut place = |mut end: usize, wanted: &dyn Fn(&Section) -> bool| {
            for (index, section) in image.sections().iter().enumerate().filter(|(_, section)| wanted(section)) {
                sections[index] = end.next_multiple_of(section.align.bytes() as usize);
                end = sections[index] + section.size as usize;
            }
            end.next_multiple_of(ENTRY)
        };
        let strictest = |wanted: fn(&Section) -> bool| {
            image
                .sections()
                .iter()
                .filter(|section| wanted(section))
                .map(|section| section.align.bytes() as usize)
                .fold(ENTRY, usize::max)
        };
        let (thread_align, align) = (strictest(is_thread_local), strictest(|_| true).max(PAGE));
        let stubs = place(AT_EXIT, &|section| section.kind == Kind::Text);
        let text = stubs + ENTRY * (entries.len() + indirect.len());
        // A page and a change of its protection cost more than compiling a small function, so its constants share its page.
        let mut constants =
            |table: usize| (table, place(table + ENTRY * entries.len(), &|section| section.kind == Kind::ReadOnly));
        let is_small = constants(text).1 + unwind.bytes.len() + 4 <= PAGE;
        let (table, frames) = constants(if is_small { text } else { text.next_multiple_of(PAGE) });
        // A word of zeros ends the unwind table.
        let variables = (frames + unwind.bytes.len() + 4).next_multiple_of(PAGE);
        let is_variable =
            |section: &Section| !matches!(section.kind, Kind::Text | Kind::ReadOnly) && !is_thread_local(section);
        let threads = place(variables + ENTRY * indirect.len(), &is_variable).next_multiple_of(thread_align);
        let bounds = [table.next_multiple_of(PAGE), variables, threads, place(threads, &is_thread_local)];
        Plan { image, sections, entries, indirect, stubs, table, frames, bounds, thread_align, align }
    }

    /// The stub and the entry of an indirect function.
    fn indirection(&self, id: SymbolId) -> (usize, usize) {
        let number = self.indirect[&id];
        (self.stubs + ENTRY * (self.entries.len() + number), self.bounds[1] + ENTRY * number)
    }

    fn offset(&self, place: Place) -> usize {
        self.sections[place.section].wrapping_add(place.offset as usize)
    }
}

struct Writer<'a> {
    linker: &'a Linker,
    plan: &'a Plan<'a>,
    bytes: &'a mut [u8],
    /// The start of the mapping, which identifies the module to `__cxa_atexit`.
    owner: usize,
    imports: FxHashMap<&'a [u8], usize>,
}

impl<'a> Writer<'a> {
    fn at(&self, offset: usize) -> usize {
        self.bytes.as_ptr().expose_provenance().wrapping_add(offset)
    }

    fn import(&mut self, name: &'a [u8]) -> Option<usize> {
        let address = match name {
            // A shared library gets these from a static archive, or the dynamic linker alone could answer them.
            b"atexit" if self.plan.image.module().find(name).is_some() => self.at(0),
            b"__dso_handle" => self.owner,
            b"__tls_get_addr" => (threads::address as *const ()).expose_provenance(),
            b"__stack_chk_fail_local" => self.linker.find(b"__stack_chk_fail")?,
            b"pthread_atfork" => (libc::pthread_atfork as *const ()).expose_provenance(),
            _ => self.imports.get(name).copied().or_else(|| self.linker.find(name))?,
        };
        self.imports.insert(name, address);
        Some(address)
    }

    fn symbol(&mut self, id: SymbolId) -> Result<usize> {
        let symbol = &self.plan.image.module()[id];
        match self.plan.image.placement(id) {
            Some(_) if symbol.indirect => Ok(self.at(self.plan.indirection(id).0)),
            Some(placement) => Ok(self.at(self.plan.offset(placement.place))),

            None => self
                .import(symbol.name())
                .or((symbol.linkage == Linkage::Weak).then_some(0))
                .ok_or_else(|| undefined(symbol.name())),
        }
        .map_err(|error| error.at(symbol.location))
    }

    fn address(&mut self, target: &'a Reference) -> Result<usize> {
        match target {
            Reference::Symbol(id) | Reference::Pointer(id) => self.symbol(*id),
            Reference::Place(place) => Ok(self.at(self.plan.offset(*place))),
            Reference::External(name) => self.import(name.as_bytes()).ok_or_else(|| undefined(name.as_bytes())),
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

    fn entries(&mut self, template: Option<&Arc<Template>>) -> Result<()> {
        let (plan, owner, register) = (self.plan, self.owner as i64, super::__cxa_atexit as *const () as i64);
        if plan.image.module().find("atexit").is_some() {
            self.code(
                0,
                |a| dynasm!(a; .arch x64; xor esi, esi; mov rdx, QWORD owner; mov rax, QWORD register; jmp rax),
            )?;
        }
        for (&id, resolver) in plan.indirect.keys().filter_map(|id| Some((id, plan.image.placement(*id)?))) {
            let (stub, entry) = plan.indirection(id);
            self.put(entry, 8, self.at(plan.offset(resolver.place))).and_then(|()| self.stub(stub, entry))?;
        }
        let mut entries: Vec<_> = plan.entries.iter().collect();
        entries.sort_by_key(|entry| entry.1);
        for (&target, &number) in entries {
            let (entry, stub, address) =
                (plan.table + ENTRY * number, plan.stubs + ENTRY * number, self.address(target)?);
            let words = match *target {
                Reference::Symbol(id) if plan.image.module()[id].thread_local => {
                    match template.zip(plan.image.placement(id)) {
                        Some((template, _)) => {
                            [Arc::as_ptr(template).expose_provenance(), address - self.at(plan.bounds[2])]
                        }
                        None => threads::foreign(address).ok_or_else(|| {
                            missing(plan.image.module()[id].name(), "is no thread-local variable of any library")
                        })?,
                    }
                }
                _ => [address, 0],
            };
            self.put(entry, 8, words[0]).and_then(|()| self.put(entry + 8, 8, words[1]))?;
            self.stub(stub, entry)?;
        }
        Ok(())
    }

    fn fragment(&mut self, start: usize, fragment: &'a Fragment) -> Result<()> {
        self.bytes[start..start + fragment.bytes.len()].copy_from_slice(&fragment.bytes);
        for relocation in fragment.relocations.iter().filter(|hole| hole.kind != Relocation::DISTANCE) {
            let target = match (relocation.kind, self.plan.entries.get(&relocation.target)) {
                (R_GOTPCRELX | R_TLSGD, Some(number)) => self.at(self.plan.table + ENTRY * number),
                (R_PLT32, Some(number)) => self.at(self.plan.stubs + ENTRY * number),
                _ => self.address(&relocation.target)?,
            };
            let hole = start + relocation.offset as usize;
            self.put(hole, 4, target.wrapping_add(relocation.addend as usize).wrapping_sub(self.at(hole)))?;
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

    /// The addresses in the sections of `kind`, by priority as a linker orders them.
    fn functions(&self, kind: Kind) -> Vec<usize> {
        let mut sections: Vec<_> =
            self.plan.image.sections().iter().zip(&self.plan.sections).filter(|(own, _)| own.kind == kind).collect();
        sections.sort_by_key(|(section, _)| (!section.name.last().is_some_and(u8::is_ascii_digit), &section.name));
        let words = sections
            .into_iter()
            .flat_map(|(section, &start)| self.bytes[start..start + section.size as usize].as_chunks().0);
        words.map(|&word| usize::from_le_bytes(word)).collect()
    }
}

fn missing(name: &[u8], problem: &str) -> gisel::Error {
    failure(format!("`{}` {problem}", String::from_utf8_lossy(name)))
}

fn undefined(name: &[u8]) -> gisel::Error {
    missing(name, "is not defined in the module or in any library")
}

pub fn link(linker: &Linker, image: &Image) -> Result<Jit> {
    let unwind = image.unwind_table()?;
    let (plan, unmapped) =
        (Plan::new(image, &unwind), |error: std::io::Error| failure(format!("cannot map the module: {error}")));
    let [constants, variables, threads, end] = plan.bounds;
    let size = end.next_multiple_of(PAGE) + plan.align - PAGE;
    let mut memory = pages::take(size).map_err(unmapped)?;
    let (owner, skipped) = (memory.as_ptr().expose_provenance(), memory.as_ptr().align_offset(plan.align));
    let mut writer =
        Writer { linker, plan: &plan, bytes: &mut memory[skipped..], owner, imports: FxHashMap::default() };

    let template =
        image.sections().iter().any(is_thread_local).then(|| Template::new(end - threads, plan.thread_align));
    writer.entries(template.as_ref())?;
    writer.fragment(plan.frames, &unwind)?;
    image.sections().iter().zip(&plan.sections).try_for_each(|(section, &start)| writer.section(start, section))?;
    template.as_ref().map(|template| template.bytes.get_or_init(|| writer.bytes[threads..end].to_vec()));
    let visible =
        image.module().symbols().filter(|(_, symbol)| symbol.linkage != Linkage::Private && !symbol.thread_local);
    let resolvers = plan.indirect.keys().map(|&id| writer.at(plan.indirection(id).1)).collect();
    let defined = visible.filter(|&(id, _)| image.placement(id).is_some());
    let symbols = defined.filter_map(|(id, symbol)| Some((symbol.name().into(), writer.symbol(id).ok()?)));
    let (symbols, constructors, destructors) =
        (symbols.collect(), writer.functions(Kind::Constructors), writer.functions(Kind::Destructors));

    let memory = memory.make_exec().map_err(unmapped)?;
    for (from, to, access) in
        [(constants, variables, libc::PROT_READ), (variables, end, libc::PROT_READ | libc::PROT_WRITE)]
    {
        // SAFETY: the range lies in the mapping, and no slice of it is read once the module's code can write there.
        if from < to
            && unsafe { libc::mprotect(memory.as_ptr().add(skipped + from).cast_mut().cast(), to - from, access) } != 0
        {
            return Err(unmapped(std::io::Error::last_os_error()));
        }
    }
    let frames = skipped + plan.frames;
    // SAFETY: the table is complete, and is withdrawn before it is unmapped.
    unsafe { super::__register_frame(memory.as_ptr().add(frames)) };
    Ok(Jit {
        memory,
        frames,
        symbols,
        resolvers,
        constructors,
        destructors,
        _threads: template,
        _libraries: linker.libraries.clone(),
    })
}

//! The shared objects of this process, read from the tables that the dynamic linker has mapped.

use crate::memory::pages;
use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym};
use std::ffi::{CStr, c_int, c_void};
use std::io;
use std::mem::offset_of;
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

// The tags of the dynamic section, from the gABI.
const DT_NULL: u64 = 0;
const DT_PLTRELSZ: u64 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_INIT_ARRAYSZ: u64 = 27;
const DT_GNU_HASH: u64 = 0x6fff_fef5;

// A symbol's `st_info` has its binding above its type, and its `st_other` has its visibility.
const TYPE_MASK: u8 = 0xf;
const BINDING_SHIFT: u32 = 4;
const VISIBILITY_MASK: u8 = 3;
const STB_LOCAL: u8 = 0;
const STT_FUNC: u8 = 2;
const STT_TLS: u8 = 6;
const STT_GNU_IFUNC: u8 = 10;
const STV_DEFAULT: u8 = 0;
const SHN_UNDEF: u16 = 0;

/// An entry of a library's dynamic symbol table.
pub struct DynamicSymbol {
    /// Where the entry is.
    pub address: usize,
    pub name: &'static [u8],
    entry: Elf64_Sym,
}

impl DynamicSymbol {
    /// The offset of the symbol's value in its entry.
    pub const VALUE: usize = offset_of!(Elf64_Sym, st_value);
    /// The offset of its binding and type.
    pub const INFO: usize = offset_of!(Elf64_Sym, st_info);

    /// Whether another object's definition can take its place. A local or a protected symbol binds within its library.
    pub fn is_preemptible(&self) -> bool {
        self.entry.st_info >> BINDING_SHIFT != STB_LOCAL && self.entry.st_other & VISIBILITY_MASK == STV_DEFAULT
    }

    pub fn is_defined(&self) -> bool {
        self.entry.st_shndx != SHN_UNDEF
    }

    pub fn is_thread_local(&self) -> bool {
        self.entry.st_info & TYPE_MASK == STT_TLS
    }

    /// For an indirect function, the `st_info` that makes it an ordinary one.
    pub fn info_as_plain_function(&self) -> Option<u8> {
        (self.entry.st_info & TYPE_MASK == STT_GNU_IFUNC).then_some(self.entry.st_info & !TYPE_MASK | STT_FUNC)
    }
}

/// A relocation that the dynamic linker applies to a library.
pub struct DynamicRelocation {
    pub kind: u32,
    /// The index of its symbol in the library's table.
    pub symbol: usize,
    /// Where it applies.
    pub address: usize,
    pub addend: usize,
}

/// A loaded object. It must not be used once that may have been unloaded.
pub struct Library {
    pub path: &'static CStr,
    /// What is added to the addresses in its file.
    pub base: usize,
    headers: &'static [Elf64_Phdr],
    /// Its number for `__tls_get_addr`.
    tls_module: usize,
    /// Where the current thread has its thread-local variables, or zero.
    tls_block: usize,
}

/// Every object, starting with the executable.
pub fn loaded() -> Vec<Library> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
        // SAFETY: the dynamic linker describes a loaded object, and `all` is the vector below.
        unsafe {
            let info = &*info;
            (*all.cast::<Vec<Library>>()).push(Library {
                path: CStr::from_ptr(info.dlpi_name),
                base: info.dlpi_addr as usize,
                headers: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
                tls_module: info.dlpi_tls_modid,
                tls_block: info.dlpi_tls_data.addr(),
            });
        }
        0
    }
    let mut all = Vec::new();
    // SAFETY: `visit` takes what is passed here.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut all).cast()) };
    all
}

impl Library {
    /// The addresses and the flags of each segment of `kind`.
    fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, u32)> {
        self.headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.base + header.p_vaddr as usize;
            (start..start + header.p_memsz as usize, header.p_flags)
        })
    }

    /// The two words that `__tls_get_addr` takes for `address`, if the current thread has a variable of this object
    /// there.
    pub fn tls_index(&self, address: usize) -> Option<[usize; 2]> {
        let offset = address.wrapping_sub(self.tls_block);
        let is_inside = self.tls_block != 0 && self.segments(libc::PT_TLS).any(|(range, _)| offset < range.len());
        is_inside.then_some([self.tls_module, offset])
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD).any(|(range, _)| range.contains(&address))
    }

    /// The addresses that are read-only once they have been relocated.
    pub fn relro(&self) -> Range<usize> {
        self.segments(libc::PT_GNU_RELRO).next().map_or(0..0, |(range, _)| range)
    }

    fn dynamic(&self, tag: u64) -> Option<usize> {
        let (range, _) = self.segments(libc::PT_DYNAMIC).next()?;
        // SAFETY: the segment is mapped, and is a list of tags with their values.
        let entries = unsafe { slice::<[u64; 2]>(range.start, range.len() / size_of::<[u64; 2]>()) };
        let mut entries = entries.iter().copied().take_while(|&[key, _]| key != DT_NULL);
        entries.find(|&[key, _]| key == tag).map(|[_, value]| value as usize)
    }

    /// The address of a table. The dynamic linker has already added the base, unless the section is read-only.
    fn table(&self, tag: u64) -> Option<usize> {
        self.dynamic(tag).map(|address| if address < self.base { self.base + address } else { address })
    }

    pub fn is_dynamic_linker(&self) -> bool {
        // SAFETY: any key may be asked for.
        self.base == unsafe { libc::getauxval(libc::AT_BASE) } as usize
    }

    /// Whether it has constructors besides the one that GCC's start files add.
    pub fn has_constructors(&self) -> bool {
        self.dynamic(DT_INIT_ARRAYSZ).is_some_and(|size| size > size_of::<usize>())
    }

    /// The number of dynamic symbols, which only the hash tables tell.
    fn symbol_count(&self) -> Option<usize> {
        // SAFETY: each range is a part of the table, as its header describes it.
        unsafe {
            if let Some(table) = self.table(DT_HASH) {
                let [_bucket_count, chain_count] = slice::<[u32; 2]>(table, 1)[0];
                return Some(chain_count as usize);
            }
            let table = self.table(DT_GNU_HASH)?;
            let [bucket_count, first, filter_words, _] = slice::<[u32; 4]>(table, 1)[0].map(|word| word as usize);
            let buckets = table + size_of::<[u32; 4]>() + size_of::<u64>() * filter_words;
            let chains = buckets + size_of::<u32>() * bucket_count;
            let last_chain = *slice::<u32>(buckets, bucket_count).iter().max()? as usize;
            // The low bit of a hash marks the last symbol of its chain.
            let ends_chain = |symbol: &usize| slice::<u32>(chains + size_of::<u32>() * (symbol - first), 1)[0] & 1 != 0;
            if last_chain < first { Some(first) } else { (last_chain..).find(ends_chain).map(|last| last + 1) }
        }
    }

    /// The dynamic symbols in order.
    pub fn symbols(&self) -> impl Iterator<Item = DynamicSymbol> {
        let (table, strings) = self.table(DT_SYMTAB).zip(self.table(DT_STRTAB)).unwrap_or_default();
        // An object that defines nothing has an empty hash table, and only its relocations tell of its symbols.
        let named = self.relocations().map(|relocation| relocation.symbol + 1).max();
        let count = self.symbol_count().max(named).filter(|_| table != 0).unwrap_or(0);
        (0..count).map(move |index| table + index * size_of::<Elf64_Sym>()).map(move |address| {
            // SAFETY: the symbol is in the table, and its name in the strings.
            unsafe {
                let entry = slice::<Elf64_Sym>(address, 1)[0];
                let name = CStr::from_ptr(with_exposed_provenance(strings + entry.st_name as usize)).to_bytes();
                DynamicSymbol { address, name, entry }
            }
        })
    }

    pub fn relocations(&self) -> impl Iterator<Item = DynamicRelocation> {
        let table = |(start, size)| Some((self.table(start)?, self.dynamic(size)? / size_of::<Elf64_Rela>()));
        let tables = [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)].into_iter().filter_map(table);
        // SAFETY: the dynamic section gives the place and the size of each table.
        let entries = tables.flat_map(|(start, count)| unsafe { slice::<Elf64_Rela>(start, count) });
        entries.map(|entry| DynamicRelocation {
            kind: entry.r_info as u32,
            symbol: (entry.r_info >> u32::BITS) as usize,
            address: self.base + entry.r_offset as usize,
            addend: entry.r_addend as usize,
        })
    }

    /// Writes `bytes` to `address` in this object, and leaves the protection of its pages as it was.
    ///
    /// # Safety
    /// No other thread may be running, and the object must work with the new bytes.
    pub unsafe fn overwrite(&self, address: usize, bytes: &[u8]) -> io::Result<()> {
        let place = with_exposed_provenance_mut::<u8>(address);
        // SAFETY: the pages are writable by then, and the caller vouches for the rest.
        self.while_writable(address, bytes.len(), || unsafe {
            place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        })
    }

    /// Runs `write` while `size` bytes at `address` in this object are writable.
    pub fn while_writable(&self, address: usize, size: usize, write: impl FnOnce()) -> io::Result<()> {
        let page = pages::size();
        let start = address / page * page;
        let length = address + size - start;
        let segment = self.segments(libc::PT_LOAD).find(|(range, _)| range.contains(&address));
        let flags = segment.map_or(libc::PF_R, |(_, flags)| flags);
        // The last page of the RELRO range stays writable unless the range fills it.
        let relro = self.relro();
        let is_sealed = (relro.start / page..relro.end / page).contains(&(address / page));
        let is_writable = flags & libc::PF_W != 0 && !is_sealed;
        let access = libc::PROT_READ | if flags & libc::PF_X != 0 { libc::PROT_EXEC } else { 0 };
        let protect = |access: c_int| {
            // SAFETY: the pages are this object's, and lose no access that they had.
            if is_writable || unsafe { libc::mprotect(with_exposed_provenance_mut(start), length, access) } == 0 {
                Ok(())
            } else {
                Err(io::Error::last_os_error())
            }
        };
        protect(access | libc::PROT_WRITE)?;
        write();
        protect(access)
    }
}

/// # Safety
/// `count` values of the type must lie at `address`.
unsafe fn slice<T>(address: usize, count: usize) -> &'static [T] {
    // SAFETY: the caller vouches for it.
    unsafe { std::slice::from_raw_parts(with_exposed_provenance(address), count) }
}

//! The shared objects of this process, read from the tables that the dynamic linker has mapped.

use super::pages::PAGE;
use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym};
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

// The tags of the dynamic section, from the gABI.
const DT_PLTRELSZ: u64 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_INIT_ARRAYSZ: u64 = 27;
const DT_GNU_HASH: u64 = 0x6fff_fef5;

/// A loaded object. It must not be used once that may have been unloaded.
pub struct Library {
    pub path: &'static CStr,
    /// What is added to the addresses in its file.
    pub base: usize,
    headers: &'static [Elf64_Phdr],
    /// Its number for `__tls_get_addr`, and where the current thread has its variables.
    threads: (usize, usize),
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
                threads: (info.dlpi_tls_modid, info.dlpi_tls_data.addr()),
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

    /// The two words that `__tls_get_addr` takes for `address`, if the current thread has a variable of this object there.
    pub fn thread_local(&self, address: usize) -> Option<[usize; 2]> {
        let offset = address.wrapping_sub(self.threads.1);
        let is_inside = self.threads.1 != 0 && self.segments(libc::PT_TLS).any(|(range, _)| offset < range.len());
        is_inside.then_some([self.threads.0, offset])
    }

    /// The addresses that are read-only once they have been relocated.
    pub fn relro(&self) -> Range<usize> {
        self.segments(libc::PT_GNU_RELRO).next().map_or(0..0, |segment| segment.0)
    }

    fn dynamic(&self, tag: u64) -> Option<usize> {
        let (range, _) = self.segments(libc::PT_DYNAMIC).next()?;
        // SAFETY: the segment is mapped, and is a list of tags with their values.
        let entries = unsafe { slice::<[u64; 2]>(range.start, range.len() / size_of::<[u64; 2]>()) };
        entries.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|entry| entry[1] as usize)
    }

    /// The address of a table. The dynamic linker has already added the base, unless the section is read-only.
    fn table(&self, tag: u64) -> Option<usize> {
        self.dynamic(tag).map(|address| if address < self.base { self.base + address } else { address })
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
                return Some(slice::<u32>(table, 2)[1] as usize);
            }
            let table = self.table(DT_GNU_HASH)?;
            let [bucket_count, first, filter_words, _] = slice::<[u32; 4]>(table, 1)[0].map(|word| word as usize);
            let buckets = table + size_of::<[u32; 4]>() + size_of::<u64>() * filter_words;
            let chains = buckets + size_of::<u32>() * bucket_count;
            let last_chain = *slice::<u32>(buckets, bucket_count).iter().max()? as usize;
            let ends_chain = |symbol: &usize| slice::<u32>(chains + size_of::<u32>() * (symbol - first), 1)[0] & 1 != 0;
            if last_chain < first { Some(first) } else { (last_chain..).find(ends_chain).map(|last| last + 1) }
        }
    }

    /// The dynamic symbols in order, each with its address in the table and its name.
    pub fn symbols(&self) -> impl Iterator<Item = (usize, Elf64_Sym, &'static [u8])> {
        let (table, strings) = self.table(DT_SYMTAB).zip(self.table(DT_STRTAB)).unwrap_or_default();
        // An object that defines nothing has an empty hash table, and only its relocations tell of its symbols.
        let named = self.relocations().map(|relocation| (relocation.r_info >> 32) as usize + 1).max();
        let count = self.symbol_count().max(named).filter(|_| table != 0).unwrap_or(0);
        (0..count).map(move |index| table + index * size_of::<Elf64_Sym>()).map(move |address| {
            // SAFETY: the symbol is in the table, and its name in the strings.
            unsafe {
                let symbol = slice::<Elf64_Sym>(address, 1)[0];
                (address, symbol, CStr::from_ptr(with_exposed_provenance(strings + symbol.st_name as usize)).to_bytes())
            }
        })
    }

    pub fn relocations(&self) -> impl Iterator<Item = &'static Elf64_Rela> {
        let table = |(start, size)| Some((self.table(start)?, self.dynamic(size)? / size_of::<Elf64_Rela>()));
        let tables = [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)].into_iter().filter_map(table);
        // SAFETY: the dynamic section gives the place and the size of each table.
        tables.flat_map(|(start, count)| unsafe { slice(start, count) })
    }

    /// Writes `bytes` to `address` in this object, and leaves the protection of its pages as it was.
    ///
    /// # Safety
    /// No other thread may be running, and the object must work with the new bytes.
    pub unsafe fn overwrite(&self, address: usize, bytes: &[u8]) -> std::io::Result<()> {
        let (start, end) = (address / PAGE * PAGE, address + bytes.len());
        let flags = self.segments(libc::PT_LOAD).find(|own| own.0.contains(&address)).map_or(libc::PF_R, |own| own.1);
        // The last page of that range stays writable unless the range fills it.
        let is_sealed = (self.relro().start / PAGE..self.relro().end / PAGE).contains(&(address / PAGE));
        let access = libc::PROT_READ | if flags & libc::PF_X != 0 { libc::PROT_EXEC } else { 0 };
        let protect = |access: c_int| match flags & libc::PF_W != 0 && !is_sealed {
            // SAFETY: the pages are this object's, and lose no access that they had.
            false if unsafe { libc::mprotect(with_exposed_provenance_mut(start), end - start, access) } != 0 => {
                Err(std::io::Error::last_os_error())
            }
            _ => Ok(()),
        };
        protect(access | libc::PROT_WRITE)?;
        // SAFETY: the pages are writable, and the caller vouches for the rest.
        unsafe { with_exposed_provenance_mut::<u8>(address).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        protect(access)
    }
}

/// # Safety
/// `count` values of the type must lie at `address`.
unsafe fn slice<T>(address: usize, count: usize) -> &'static [T] {
    // SAFETY: the caller vouches for it.
    unsafe { std::slice::from_raw_parts(with_exposed_provenance(address), count) }
}

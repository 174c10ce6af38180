//! The steps from an image to a [`Jit`]: lay it out, map it, write it, protect it, and register its unwind table.

use crate::imports::Imports;
use crate::layout::Layout;
use crate::pages::{self, Mapping};
use crate::writer::Writer;
use crate::{Jit, JitTarget, failure};
use gisel::native::Image;
use gisel::{Error, Result};
use libc::{PROT_READ, PROT_WRITE};
use std::ptr::with_exposed_provenance;

unsafe extern "C" {
    fn __register_frame(table: *const u8);
    fn __deregister_frame(table: *const u8);
}

/// The address of an `.eh_frame` that the unwinder knows of until this is dropped.
pub struct UnwindTable(usize);

impl UnwindTable {
    /// # Safety
    /// A complete table must lie at `address` for as long as the result lives.
    unsafe fn register(address: usize) -> UnwindTable {
        // SAFETY: the caller vouches for the table.
        unsafe { __register_frame(with_exposed_provenance(address)) };
        UnwindTable(address)
    }
}

impl Drop for UnwindTable {
    fn drop(&mut self) {
        // SAFETY: the table is registered, and still mapped.
        unsafe { __deregister_frame(with_exposed_provenance(self.0)) };
    }
}

fn cannot_map(error: std::io::Error) -> Error {
    failure(format!("cannot map the module: {error}"))
}

/// Links `image` on pages of `page` bytes, which is a multiple of the system's size.
pub fn link<T: JitTarget>(imports: &Imports, image: &Image, page: usize) -> Result<Jit> {
    let unwind_table = image.unwind_table()?;
    let layout = Layout::new::<T>(image, unwind_table.bytes.len(), page)?;
    // The system only aligns a mapping to its pages, so a stricter alignment needs room to skip.
    let slack = layout.align - pages::size();
    let mut memory = pages::allocate(layout.thread_data.end.next_multiple_of(page) + slack).map_err(cannot_map)?;
    let start = memory.as_ptr().expose_provenance();
    let skipped = start.next_multiple_of(layout.align) - start;

    let mut writer = Writer::<T>::new(imports, &layout, &mut memory[skipped..], start);
    let thread_locals = writer.write(&unwind_table)?;
    let symbols = writer.exports();
    let startup = writer.startup();

    let memory = Mapping::executable(memory).map_err(cannot_map)?;
    T::flush_instruction_cache(&memory.bytes()[skipped..skipped + layout.plt.end]);
    let data = [
        (layout.constants.clone(), PROT_READ),
        (layout.variables.clone(), PROT_READ | PROT_WRITE),
        (layout.large_constants.clone(), PROT_READ),
        (layout.large_constants.end..layout.thread_data.end, PROT_READ | PROT_WRITE),
    ];
    for (range, access) in data.into_iter().filter(|(range, _)| !range.is_empty()) {
        // SAFETY: from here on, only the address of the mapping is used.
        unsafe { memory.protect(skipped + range.start..skipped + range.end, access) }.map_err(cannot_map)?;
    }
    // SAFETY: the table is complete, and a `Jit` withdraws it before it unmaps it.
    let unwind_table = unsafe { UnwindTable::register(start + skipped + layout.unwind_table) };
    Ok(Jit {
        _unwind_table: unwind_table,
        memory,
        symbols,
        startup,
        _thread_locals: thread_locals,
        _libraries: imports.libraries.clone(),
    })
}

//! The memory of modules. Mapping a page, touching it and unmapping it is a fifth of the time that a small function
//! takes, so the page of the last such module that was dropped serves the next.

use dynasmrt::mmap::{ExecutableBuffer, MutableBuffer};
use std::sync::Mutex;

pub const PAGE: usize = 4096;

static SPARE: Mutex<Option<MutableBuffer>> = Mutex::new(None);

/// `size` writable bytes of zeros.
pub fn take(size: usize) -> std::io::Result<MutableBuffer> {
    if let Some(mut page) = SPARE.try_lock().ok().and_then(|mut spare| spare.take_if(|_| size == PAGE)) {
        page.fill(0);
        return Ok(page);
    }
    let mut memory = MutableBuffer::new(size)?;
    memory.set_len(size);
    Ok(memory)
}

/// Unmaps `memory`, or keeps it where it can no longer be run.
pub fn give_back(memory: ExecutableBuffer) {
    if let Ok(mut spare) = SPARE.try_lock()
        && spare.is_none()
        && memory.len() == PAGE
    {
        *spare = memory.make_mut().ok();
    }
}

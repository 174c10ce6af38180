//! What is known of each address of JIT code in the process. Reading it takes no lock and allocates nothing, so a signal
//! handler may do that, even one that has interrupted a change.

mod map;
mod site;
mod table;

pub use map::{Registration, unwind_entry};
pub use site::{Site, SourcePosition};
pub use table::Table;

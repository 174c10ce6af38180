//! The extensions. The target's own rules take RV64IMFD for granted, and plugins add the others.

use gisel::native::features::{self, FeatureTable, Item, Request, Row};
use gisel::{Error, Result, Treatment};

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Features: u64 {
        const IMFD = 1;
    }
}

static ROWS: [Row<Features>; 1] = [Row {
    names: "i m f d",
    features: Features::IMFD,
    is_exact: false,
    treatment: Treatment::Harmless("Every function has them."),
}];

pub fn table() -> FeatureTable<Features> {
    FeatureTable::new("riscv64", &ROWS, &[("generic-rv64", Features::IMFD)])
}

/// The features that `lists` turn on. They may ask for unknown extensions, which go unused, but not for fewer.
pub fn resolve(table: &FeatureTable<Features>, lists: [&str; 2]) -> Result<u64> {
    let items = || lists.into_iter().flat_map(features::parse);
    if let Some(item) = items().find(|item| matches!(item, Item::Disable("m" | "f" | "d") | Item::Enable("e"))) {
        return Err(Error::unsupported(format!("riscv64 is RV64IMFD, and cannot take `{item}`")));
    }
    let mut request = Request { on: Features::IMFD.bits(), off: 0 };
    table.apply_items(items().filter(|&item| table.knows(item)), &mut request)?;
    Ok(request.on)
}

//! The parts ISG1 and OSG1, by which the runtime links one stage to the next.

use super::{pad, words};
use crate::resources::ComponentType;
use crate::signature::{Element, Signature};

const HEADER: usize = 8;
const RECORD: usize = 32;
const ALL_COLUMNS: u32 = 0b1111;

/// The parts number the types of components in another way than the metadata.
pub fn component_type(element: &Element) -> u8 {
    match element.component_type {
        ComponentType::U32 => 1,
        ComponentType::I32 => 2,
        ComponentType::F32 => 3,
        ComponentType::U16 => 4,
        ComponentType::I16 => 5,
        ComponentType::F16 => 6,
    }
}

pub fn write(Signature(elements): &Signature, is_output: bool) -> Vec<u8> {
    let mut names = Vec::new();
    let mut starts = rustc_hash::FxHashMap::default();
    let mut records = Vec::new();
    for element in elements {
        let name = *starts.entry(&element.name).or_insert_with(|| {
            let start = HEADER + RECORD * elements.len() + names.len();
            names.extend(element.name.bytes().chain([0]));
            start as u32
        });
        let (row, column) = element.place.map_or((u32::MAX, 0), |(row, column)| (row.into(), column));
        // An input says what it reads, and an output what it never writes.
        let mask = ((1 << element.columns()) - 1) << column;
        let used = u32::from(element.used) << column;
        let masks = mask | if is_output { used ^ ALL_COLUMNS } else { used } << 8;
        let component = component_type(element).into();
        let system_value = element.system_value.map_or(0, |own| own.number);
        records.push(((row, name), [0, name, element.index, system_value, component, row, masks, 0]));
    }
    records.sort_by_key(|record| record.0);
    let header = [elements.len() as u32, HEADER as u32];
    let mut bytes =
        words(header.into_iter().chain(records.into_iter().flat_map(|record| record.1))).chain(names).collect();
    pad(&mut bytes);
    bytes
}

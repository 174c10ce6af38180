//! `.eh_frame`: how to unwind through each function of an image.

use super::dwarf::{ADDRESS_SIZE, Writer};
use super::{Fragment, Image, Place, Reference, Relocation};
use crate::{Error, ErrorKind, Result};
use gimli::write::{self, Address, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable};
use gimli::{DW_EH_PE_indirect, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe};

const DIRECT: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
/// The distance to a word that holds the address, which may then lie in any shared object.
pub const INDIRECT: DwEhPe = DwEhPe(DIRECT.0 | DW_EH_PE_indirect.0);

/// Every target saves registers in words of the size of an address, downwards.
const DATA_ALIGNMENT: i8 = -(ADDRESS_SIZE as i8);
const CODE_ALIGNMENT: u8 = 1;

fn address(place: Place) -> Address {
    Address::Symbol { symbol: place.section, addend: place.offset as i64 }
}

impl Image<'_> {
    /// What all functions with one `personality` have in common.
    fn common_entry(&self, personality: Option<Place>) -> CommonInformationEntry {
        let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: ADDRESS_SIZE };
        let mut common =
            CommonInformationEntry::new(encoding, CODE_ALIGNMENT, DATA_ALIGNMENT, self.format.return_address);
        common.fde_address_encoding = DIRECT;
        common.personality = personality.map(|place| (INDIRECT, address(place)));
        common.lsda_encoding = personality.map(|_| DIRECT);
        for change in self.format.initial_frame {
            common.add_instruction(change.clone());
        }
        common
    }

    /// The contents of `.eh_frame`, with no terminator. Its holes are 32-bit distances.
    pub fn unwind_table(&self) -> Result<Fragment> {
        let failure =
            |problem: String| Error::new(ErrorKind::Link, format!("cannot write the unwind table: {problem}"));
        let (mut table, mut commons) = (FrameTable::default(), Vec::new());
        let functions = self.module.symbols().filter(|(_, symbol)| symbol.is_function());
        for function in functions.filter_map(|(id, _)| self.placement(id)) {
            let personality = function.handlers.as_ref().and_then(|handlers| handlers.personality.place());
            let known = commons.iter().find(|&&(own, _)| own == personality).map(|&(_, id)| id);
            let common = known.unwrap_or_else(|| table.add_cie(self.common_entry(personality)));
            if known.is_none() {
                commons.push((personality, common));
            }
            let mut entry = FrameDescriptionEntry::new(address(function.place), function.size as u32);
            entry.lsda = function.handlers.as_ref().map(|handlers| address(handlers.table));
            for (offset, change) in &function.unwind {
                entry.add_instruction(*offset, change.clone());
            }
            table.add_fde(common, entry);
        }
        let mut frames = EhFrame(Writer::default());
        table.write_eh_frame(&mut frames).map_err(|error| failure(error.to_string()))?;
        let kind =
            (self.format.data_relocation)(4, true).ok_or_else(|| failure("there is no relative relocation".into()))?;
        let EhFrame(Writer { bytes, holes }) = frames;
        let hole = |hole: write::Relocation| {
            let write::RelocationTarget::Symbol(section) = hole.target else { return None };
            let target = Reference::Place(Place { section, offset: hole.addend as u64 });
            Some(Relocation { offset: hole.offset as u64, kind, target, addend: 0 })
        };
        Ok(Fragment { bytes: bytes.into_vec(), relocations: holes.into_iter().filter_map(hole).collect() })
    }
}

//! A unit's line program: its table of files, and the rows of its functions.

use super::entries::text;
use crate::debug::{DW_AT_comp_dir, DW_AT_const_value, DW_AT_name, EntryId, Info};
use crate::native::debug::Row;
use gimli::write::{Address, FileId, FileInfo, LineProgram, LineString, LineStringTable};
use gimli::{Encoding, LineEncoding};
use rustc_hash::FxHashMap;

/// The least advance of the line that one byte of the program can have, and how many such advances there are.
const LINE_BASE: i8 = -5;
const LINE_RANGE: u8 = 14;

pub struct Files<'a> {
    info: &'a Info,
    pub program: LineProgram,
    /// The name and the directory of the unit's own file.
    pub name: &'a [u8],
    pub directory: &'a [u8],
    ids: FxHashMap<Option<EntryId>, FileId>,
    last: Option<(Option<EntryId>, FileId)>,
}

/// The name and the directory of `file`, and its checksum if it has one.
fn parts(info: &Info, file: Option<EntryId>) -> (&[u8], &[u8], Option<FileInfo>) {
    let bytes = |name| file.map_or(&[][..], |file| info.bytes_of(file, name));
    let name = Some(text(bytes(DW_AT_name))).filter(|name| !name.is_empty()).unwrap_or(b"<stdin>");
    let checksum = bytes(DW_AT_const_value).try_into().ok().map(|md5| FileInfo { md5, ..FileInfo::default() });
    (name, text(bytes(DW_AT_comp_dir)), checksum)
}

impl<'a> Files<'a> {
    pub fn new(info: &'a Info, own: Option<EntryId>, encoding: Encoding, strings: &mut LineStringTable) -> Files<'a> {
        let (name, directory, checksum) = parts(info, own);
        let has_checksum = checksum.is_some();
        let lines = LineEncoding { line_base: LINE_BASE, line_range: LINE_RANGE, ..LineEncoding::default() };
        let [working, source] = [directory, name].map(|text| LineString::new(text, encoding, strings));
        let mut program = LineProgram::new(encoding, lines, working, None, source, checksum);
        program.file_has_md5 = has_checksum && encoding.version >= 5;
        Files { info, program, name, directory, ids: FxHashMap::default(), last: None }
    }

    #[inline]
    pub fn id(&mut self, file: Option<EntryId>, strings: &mut LineStringTable) -> FileId {
        match self.last {
            Some((last, id)) if last == file => id,
            _ => {
                let id = self.ids.get(&file).copied().unwrap_or_else(|| self.add(file, strings));
                self.last.insert((file, id)).1
            }
        }
    }

    fn add(&mut self, file: Option<EntryId>, strings: &mut LineStringTable) -> FileId {
        let (mut name, mut directory, checksum) = parts(self.info, file);
        let encoding = self.program.encoding();
        if directory == self.directory {
            directory = b"";
        }
        // Version 5 lists the unit's own file already.
        let is_own = directory.is_empty() && name == self.name && encoding.version >= 5;
        if let Some(slash) = memchr::memrchr(b'/', name).filter(|&slash| slash + 1 < name.len())
            && directory.is_empty()
            && !is_own
        {
            (directory, name) = (&name[..slash.max(1)], &name[slash + 1..]);
        }
        let directory = match directory {
            b"" => self.program.default_directory(),
            _ => self.program.add_directory(LineString::new(directory, encoding, strings)),
        };
        self.program.file_has_md5 &= is_own || checksum.is_some();
        let id = self.program.add_file(LineString::new(name, encoding, strings), directory, checksum);
        self.ids.insert(file, id);
        id
    }

    /// Adds the `rows` of the function that has `size` bytes from `start` on.
    pub fn add_rows(&mut self, start: Address, size: u64, rows: &[Row], strings: &mut LineStringTable) {
        self.program.begin_sequence(Some(start));
        for row in rows {
            let file = self.id(row.file, strings);
            let next = self.program.row();
            next.address_offset = row.offset.into();
            next.file = file;
            next.line = row.line.into();
            next.column = row.column.into();
            next.is_statement = row.is_statement;
            next.prologue_end = row.ends_prologue;
            self.program.generate_row();
        }
        self.program.end_sequence(size);
    }
}

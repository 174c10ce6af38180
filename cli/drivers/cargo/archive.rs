//! Libraries whose members are bitcode: rlibs and static libraries.

use super::objects::{Objects, Unit};
use crate::drivers::halt::{Halt, Outcome};
use crate::input::Input;
use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use gisel_llvm::is_bitcode;
use object::read::archive::ArchiveFile;
use std::io::{self, Cursor};
use std::path::Path;

struct Member<'a> {
    name: String,
    contents: &'a [u8],
}

/// The archive at `path` with objects in the place of its bitcode, and a new index, unless it has no bitcode.
pub fn finish(path: &Path, objects: &Objects) -> Outcome<Option<Vec<u8>>> {
    let file = Input::open(path).map_err(|error| Halt::file("read", path, &error))?;
    if !file.text.starts_with(&object::archive::MAGIC) {
        return Ok(None);
    }
    let members = members(&file.text).map_err(|error| Halt::file("read", path, &io::Error::other(error)))?;
    let bitcode = members.iter().filter(|member| is_bitcode(member.contents));
    let units: Vec<Unit> = bitcode
        .map(|member| Unit { name: format!("{}({})", path.display(), member.name).into(), bitcode: member.contents })
        .collect();
    if units.is_empty() {
        return Ok(None);
    }
    let compiled = objects.compile(&units)?;
    let mut compiled = compiled.iter();
    let replace = |Member { name, contents }| {
        let object = if is_bitcode(contents) { compiled.next() } else { None };
        NewArchiveMember::new(object.map_or(contents, Vec::as_slice), &DEFAULT_OBJECT_READER, name)
    };
    let members: Vec<NewArchiveMember> = members.into_iter().map(replace).collect();
    let mut archive = Cursor::new(Vec::new());
    let written = write_archive_to_stream(&mut archive, &members, ArchiveKind::Gnu, false, None);
    written.map_err(|error| Halt::file("write", path, &error))?;
    Ok(Some(archive.into_inner()))
}

fn members(bytes: &[u8]) -> object::Result<Vec<Member<'_>>> {
    let members = ArchiveFile::parse(bytes)?.members().map(|member| {
        let member = member?;
        Ok(Member { name: String::from_utf8_lossy(member.name()).into(), contents: member.data(bytes)? })
    });
    members.collect()
}

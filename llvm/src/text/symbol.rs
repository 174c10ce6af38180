//! What the lines of functions and of variables have in common: the words before the type, and the properties at the
//! end.

use super::metadata;
use super::tokens::{address_space, alignment, parenthesized, skip};
use crate::table::PROPERTIES;
use crate::translate::symbol::{Declaration, Properties, Property};
use gisel::text::Scanner;
use gisel::{Linkage, Result, TlsModel, Traits, Visibility};

/// Takes the words before a symbol's type.
pub fn declaration(s: &mut Scanner) -> Result<Declaration> {
    let mut declaration = Declaration::default();
    loop {
        let mut after = *s;
        match after.word() {
            b"external" => declaration.external = true,
            b"extern_weak" => {
                declaration.linkage = Linkage::Weak;
                declaration.external = true;
            }
            b"available_externally" => declaration.available_externally = true,
            b"linkonce" => declaration.weaken(Traits::DISCARDABLE),
            b"linkonce_odr" => declaration.weaken(Traits::DISCARDABLE | Traits::ODR),
            b"weak_odr" => declaration.weaken(Traits::ODR),
            b"dso_local" => declaration.dso_local = true,
            b"addrspace" => {
                after = *s;
                declaration.address_space = address_space(&mut after)?;
            }
            b"thread_local" => declaration.thread_local = Some(tls_model(&mut after)?),
            b"appending" => declaration.appending = true,
            b"dso_preemptable" | b"unnamed_addr" | b"local_unnamed_addr" => {}
            b"externally_initialized" => declaration.traits |= Traits::USED,
            b"dllimport" | b"dllexport" => {}
            word if let Some(linkage) = Linkage::named(word) => declaration.linkage = linkage,
            word if let Some(visibility) = Visibility::named(word) => declaration.visibility = visibility,
            _ => return Ok(declaration),
        }
        *s = after;
    }
}

/// Takes `(MODEL)`, if that is next.
fn tls_model(s: &mut Scanner) -> Result<TlsModel> {
    if s.peek() != b'(' {
        return Ok(TlsModel::GeneralDynamic);
    }
    parenthesized(s, |s| {
        let start = *s;
        TlsModel::named(s.word()).ok_or_else(|| start.expected("a model of thread-local storage"))
    })
}

/// Takes a property or an attachment of the symbol `name`, if one is next.
pub fn property(s: &mut Scanner, name: &[u8], into: &mut Properties) -> Result<bool> {
    if metadata::is_attachment(*s) {
        into.attachments.extend(metadata::symbol_attachment(s)?);
        return Ok(true);
    }
    let word = s.peek_word();
    let Some(row) = PROPERTIES.row(word) else { return Ok(false) };
    let property = PROPERTIES.effect_of(row, word, s.location())?;
    s.advance(word.len());
    match property {
        Some(Property::Align) => into.align = Some(alignment(s)?),
        Some(Property::Section) => into.section = Some(s.string()?.into()),
        Some(Property::Comdat) if s.peek() == b'(' => into.comdat = Some(parenthesized(s, |s| s.name(b'$'))?.into()),
        Some(Property::Comdat) => into.comdat = Some(name.into()),
        Some(Property::CodeModel) => into.is_large = Some(*s.string()? == *b"large"),
        Some(Property::AddressSpace) => skip(s)?,
        Some(Property::LocalAddress) => into.has_local_address = true,
        None => {}
    }
    Ok(true)
}

//! The `options` of a function, as `options(stack_align 8, zeroed general used)`.

use super::body::flags;
use super::parse::alignment;
use super::print::flag_names;
use super::{Scanner, quoted};
use crate::{Options, Result};

pub(crate) fn print(options: &Options) -> String {
    let Options { stack_align, probe_size, guard, zeroed, prefix_nops, entry_nops, patch_section, prefix } = options;
    let items = [
        stack_align.map(|align| format!("stack_align {}", align.bytes())),
        probe_size.map(|size| format!("probe_size {size}")),
        guard.is_global.then(|| "guard_global".into()),
        guard.register.as_ref().map(|name| format!("guard_register {}", quoted(name.as_bytes()))),
        guard.offset.map(|offset| format!("guard_offset {offset}")),
        guard.symbol.as_ref().map(|name| format!("guard_symbol {}", quoted(name.as_bytes()))),
        (!zeroed.is_empty()).then(|| format!("zeroed{}", flag_names(*zeroed))),
        (*prefix_nops > 0).then(|| format!("prefix_nops {prefix_nops}")),
        (*entry_nops > 0).then(|| format!("entry_nops {entry_nops}")),
        patch_section.as_ref().map(|name| format!("patch_section {}", quoted(name))),
        (!prefix.is_empty()).then(|| format!("prefix {}", quoted(prefix))),
    ];
    format!(" options({})", items.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

/// Takes what follows the word `options`.
pub(super) fn parse(s: &mut Scanner) -> Result<Options> {
    let text = |s: &mut Scanner| s.string().map(|bytes| String::from_utf8_lossy(&bytes).into());
    let mut options = Options::default();
    s.expect(b'(')?;
    s.list(b')', |s| {
        let start = *s;
        match s.word() {
            b"stack_align" => options.stack_align = Some(alignment(s)?),
            b"probe_size" => options.probe_size = Some(s.number()?),
            b"guard_global" => options.guard.is_global = true,
            b"guard_register" => options.guard.register = Some(text(s)?),
            b"guard_offset" => options.guard.offset = Some(s.number()?),
            b"guard_symbol" => options.guard.symbol = Some(text(s)?),
            b"zeroed" => options.zeroed = flags(s),
            b"prefix_nops" => options.prefix_nops = s.number()?,
            b"entry_nops" => options.entry_nops = s.number()?,
            b"patch_section" => options.patch_section = Some(s.string()?.into()),
            b"prefix" => options.prefix = s.string()?.into(),
            _ => return Err(start.expected("an option of a function")),
        }
        Ok(())
    })?;
    Ok(options)
}

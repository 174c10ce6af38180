//! The order of an image's sections in memory, which is that of GNU ld's default script.
//!
//! Each section goes to a segment. Within a segment, the members of one output section lie together if the program can
//! tell: the arrays of constructors and destructors, and the sections that `__start_NAME` and `__stop_NAME` bound.

use crate::failure;
use gisel::Result;
use gisel::native::{Image, Section, SectionKind};

pub const PREINIT_ARRAY: &[u8] = b".preinit_array";
pub const INIT_ARRAY: &[u8] = b".init_array";
pub const FINI_ARRAY: &[u8] = b".fini_array";

/// The sections whose names may end in a priority, each with its output section.
const PRIORITIZED: [(&[u8], &[u8]); 4] =
    [(INIT_ARRAY, INIT_ARRAY), (b".ctors", INIT_ARRAY), (FINI_ARRAY, FINI_ARRAY), (b".dtors", FINI_ARRAY)];
/// The priorities of `.ctors` and `.dtors` count down from this.
const LAST_PRIORITY: u32 = u16::MAX as u32;

/// The parts of the mapping, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Code,
    Constants,
    Variables,
    Zeros,
    /// This and the next may lie at any distance from the code.
    LargeConstants,
    LargeVariables,
    ThreadData,
    /// This takes no room in the mapping.
    ThreadZeros,
}

impl Segment {
    fn of(section: &Section) -> Segment {
        let is_constant = section.kind == SectionKind::ReadOnly || !section.kind.is_loaded() || is_relro(section);
        match section.kind {
            SectionKind::Text => Segment::Code,
            SectionKind::ThreadData => Segment::ThreadData,
            SectionKind::ThreadZeros => Segment::ThreadZeros,
            SectionKind::ReadOnlyZeros => Segment::LargeConstants,
            _ if is_constant && section.linking.large => Segment::LargeConstants,
            _ if is_constant => Segment::Constants,
            _ if section.linking.large => Segment::LargeVariables,
            SectionKind::Zeros => Segment::Zeros,
            _ => Segment::Variables,
        }
    }

    fn is_writable(self) -> bool {
        !matches!(self, Segment::Code | Segment::Constants | Segment::LargeConstants)
    }
}

/// An input section. The order of the fields is the order of sorting.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Member<'a> {
    pub segment: Segment,
    /// The output section, if its members must lie together. Otherwise it is empty.
    pub output: &'a [u8],
    /// Whether its name has no priority. Those that have one come first.
    pub lacks_priority: bool,
    /// The priority, and then the name.
    rank: (u32, &'a [u8]),
    /// Its index among the image's sections.
    pub index: usize,
    /// Whether it is `.ctors` or `.dtors`, whose words are in the opposite order.
    pub is_reversed: bool,
}

impl<'a> Member<'a> {
    fn new(index: usize, section: &'a Section) -> Result<Member<'a>> {
        let name = &section.name[..];
        if matches!(name, b".init" | b".fini") {
            let name = String::from_utf8_lossy(name);
            return Err(failure(format!("the JIT cannot run code in the section `{name}`")));
        }
        let segment = Segment::of(section);
        let mut member =
            Member { segment, output: b"", lacks_priority: true, rank: (0, b""), index, is_reversed: false };
        if let Some((stem, output)) = PRIORITIZED.into_iter().find(|(stem, _)| has_stem(name, stem)) {
            member.segment = Segment::Constants;
            member.output = output;
            member.is_reversed = stem != output;
            if name != stem {
                member.lacks_priority = false;
                member.rank = (priority(name, member.is_reversed).unwrap_or(u32::MAX), name);
            }
        } else if name == PREINIT_ARRAY {
            member.segment = Segment::Constants;
            member.output = name;
        } else if name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            member.output = name;
        }
        Ok(member)
    }
}

/// Whether `section` has constants that hold addresses, which only the linker writes.
pub fn is_relro(section: &Section) -> bool {
    has_stem(&section.name, b".data.rel.ro") || has_stem(&section.name, b".ldata.rel.ro")
}

/// Whether `name` is `stem`, or starts with it and a dot.
fn has_stem(name: &[u8], stem: &[u8]) -> bool {
    matches!(name.strip_prefix(stem), Some([] | [b'.', ..]))
}

/// The priority that the number at the end of `name` stands for.
fn priority(name: &[u8], is_reversed: bool) -> Option<u32> {
    let digits = name.rsplit(|&byte| byte == b'.').next()?;
    let number: u32 = std::str::from_utf8(digits).ok()?.parse().ok()?;
    if is_reversed { LAST_PRIORITY.checked_sub(number) } else { Some(number) }
}

/// The sections of `image` in the order of their addresses.
pub fn order<'a>(image: &'a Image) -> Result<Vec<Member<'a>>> {
    let members = image.program_sections().iter().enumerate().map(|(index, section)| Member::new(index, section));
    let mut members = members.collect::<Result<Vec<_>>>()?;
    members.sort_unstable_by_key(|member| (member.output, member.segment));
    for output in members.chunk_by_mut(|a, b| a.output == b.output).filter(|all| !all[0].output.is_empty()) {
        let segment = common_segment(output)?;
        for member in output {
            member.segment = segment;
        }
    }
    members.sort_unstable();
    Ok(members)
}

/// The segment for an output section, whose members are sorted by their own. It is writable if any of them is.
fn common_segment(output: &[Member]) -> Result<Segment> {
    let first = output[0].segment;
    let last = output[output.len() - 1].segment;
    if first == last || first == Segment::ThreadData || !output.iter().any(|member| member.segment.is_writable()) {
        Ok(first)
    } else if first != Segment::Code && last < Segment::ThreadData {
        Ok(Segment::Variables)
    } else {
        let name = String::from_utf8_lossy(output[0].output);
        Err(failure(format!("the section `{name}` mixes variables with code or with thread-locals")))
    }
}

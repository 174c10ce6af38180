//! The text of a [`BlockType`], as in `struct %Light {%position @ 0: <3 x f32>, %masks @ 16: [4 x signed i32 / 16]}`.
//!
//! A matrix is `columns 4 x <3 x f32> / 16`, or has `rows` for its first word if it is row-major.

use crate::Result;
use crate::shader::{BlockMember, BlockType};
use crate::text::Scanner;
use crate::text::parse::value_type;
use crate::text::scanner::name;

pub fn print(ty: &BlockType) -> String {
    match ty {
        BlockType::Value { ty, signed } => format!("{}{ty}", if *signed { "signed " } else { "" }),
        BlockType::Matrix { column, columns, stride, row_major } => {
            format!("{} {columns} x {column} / {stride}", if *row_major { "rows" } else { "columns" })
        }
        BlockType::Array { element, count, stride } => format!("[{count} x {} / {stride}]", print(element)),
        BlockType::Struct { name: own, members } => {
            let member =
                |own: &BlockMember| format!("%{} @ {}: {}", name(own.name.as_bytes()), own.offset, print(&own.ty));
            let members: Vec<String> = members.iter().map(member).collect();
            format!("struct %{} {{{}}}", name(own.as_bytes()), members.join(", "))
        }
    }
}

pub fn parse(text: &str) -> Option<BlockType> {
    let mut s = Scanner::new(text.as_bytes()).ok()?;
    block_type(&mut s, 0).ok().filter(|_| s.rest().is_empty())
}

fn block_type(s: &mut Scanner, depth: u32) -> Result<BlockType> {
    if depth > BlockType::MAX_DEPTH {
        return Err(s.error("types nest too deep"));
    } else if s.eat(b'[') {
        let count = s.number()?;
        s.expect_keyword("x")?;
        let element = block_type(s, depth + 1)?.into();
        let stride = stride(s)?;
        s.expect(b']')?;
        return Ok(BlockType::Array { element, count, stride });
    } else if s.keyword("struct") {
        return structure(s, depth);
    }
    let row_major = s.keyword("rows");
    if row_major || s.keyword("columns") {
        let columns = s.number()?;
        s.expect_keyword("x")?;
        let column = value_type(s)?;
        let is_matrix = column.is_float() && (2..=4).contains(&column.lanes()) && (2..=4).contains(&columns);
        let matrix = BlockType::Matrix { column, columns, stride: stride(s)?, row_major };
        return if is_matrix { Ok(matrix) } else { Err(s.error("this is no matrix")) };
    }
    let signed = s.keyword("signed");
    let ty = value_type(s)?;
    let is_number = (ty.is_int() || ty.is_float()) && ty.lanes() <= 4 && [8, 16, 32, 64].contains(&ty.bits());
    if is_number { Ok(BlockType::Value { ty, signed }) } else { Err(s.error("this is no scalar or vector")) }
}

fn stride(s: &mut Scanner) -> Result<u32> {
    s.expect(b'/')?;
    s.number().and_then(|stride| if stride == 0 { Err(s.error("a stride is positive")) } else { Ok(stride) })
}

fn structure(s: &mut Scanner, depth: u32) -> Result<BlockType> {
    let word = |s: &mut Scanner| s.name(b'%').map(|name| Box::from(String::from_utf8_lossy(&name)));
    let name = word(s)?;
    let mut members = Vec::new();
    s.expect(b'{')?;
    while !s.eat(b'}') {
        let name = word(s)?;
        s.expect(b'@')?;
        let offset = s.number()?;
        s.expect(b':')?;
        members.push(BlockMember { name, offset, ty: block_type(s, depth + 1)? });
        s.eat(b',');
    }
    Ok(BlockType::Struct { name, members: members.into() })
}

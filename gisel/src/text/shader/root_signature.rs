//! The value of the attribute `root_signature`: a list with `;` between its elements, each a name and its numbers.
//!
//! The first element is `Version N`, and [`RootSignature::add`] describes the others.

use crate::shader::{DescriptorRange, RootContents, RootSignature, StaticSampler};

/// The words of a static sampler that are floats: the bias and the two limits of the level of detail.
const SAMPLER_FLOATS: [usize; 3] = [4, 8, 9];

/// Reads `text`, or gives its first element that is not well formed.
pub fn parse(text: &str) -> Result<RootSignature, &str> {
    let mut elements = text.split(';').map(str::trim);
    let first = elements.next().unwrap_or_default();
    let mut signature = match parse_element(first) {
        Some(("Version", numbers)) if numbers.len() == 1 => RootSignature::new(numbers[0]),
        _ => return Err(first),
    };
    for element in elements {
        let (name, numbers) = parse_element(element).ok_or(element)?;
        signature.add(name, &numbers).ok_or(element)?;
    }
    Ok(signature)
}

fn parse_element(text: &str) -> Option<(&str, Vec<u32>)> {
    let mut words = text.split_whitespace();
    let name = words.next()?;
    let number = |(at, word): (usize, &str)| match name == "StaticSampler" && SAMPLER_FLOATS.contains(&at) {
        true => word.parse().ok().map(f32::to_bits),
        false => word.parse().ok(),
    };
    Some((name, words.enumerate().map(number).collect::<Option<_>>()?))
}

pub fn print(signature: &RootSignature) -> String {
    let mut elements = vec![format!("Version {}", signature.version)];
    if signature.flags != 0 {
        elements.push(format!("RootFlags {}", signature.flags));
    }
    for parameter in &signature.parameters {
        let visibility = parameter.visibility;
        match &parameter.contents {
            RootContents::Constants { register, space, words } => {
                elements.push(format!("RootConstants {visibility} {register} {space} {words}"));
            }
            RootContents::Descriptor { class, register, space, flags } => {
                elements.push(format!("Root{} {visibility} {register} {space} {flags}", class.name()));
            }
            RootContents::Table(ranges) => {
                elements.push(format!("DescriptorTable {visibility}"));
                for DescriptorRange { class, count, register, space, offset, flags } in ranges {
                    elements.push(format!("{} {count} {register} {space} {offset} {flags}", class.name()));
                }
            }
        }
    }
    for StaticSampler { state, register, space, visibility, flags } in &signature.samplers {
        let word = |(at, &bits): (usize, &u32)| match SAMPLER_FLOATS.contains(&at) {
            true => format!("{:?}", f32::from_bits(bits)),
            false => bits.to_string(),
        };
        let state: Vec<String> = state.iter().enumerate().map(word).collect();
        elements.push(format!("StaticSampler {} {register} {space} {visibility} {flags}", state.join(" ")));
    }
    elements.join("; ")
}

//! What the tables may use for one entry point.
//!
//! 64-bit integers and 16-bit types are optional in Direct3D, and an optimizer brings both into shaders whose source
//! has neither. So they are only register types in a function that needs them, and are split or widened elsewhere.

use crate::profile::{LATEST_MODEL, Model};
use gisel::{Error, Result};

/// One bit for each shader model that is available, and one for each kind of optional type.
#[derive(Clone, Copy, PartialEq)]
pub struct Features(u64);

pub const SM6_2: Features = Features(1 << 2);
pub const SM6_3: Features = Features(1 << 3);
pub const SM6_4: Features = Features(1 << 4);
pub const SM6_6: Features = Features(1 << 6);
pub const INT64: Features = Features(1 << 16);
pub const NATIVE16: Features = Features(1 << 17);

const OPTIONAL: [(Features, &str); 2] = [(INT64, "int64"), (NATIVE16, "native16")];

impl Features {
    /// `model`, with no optional types.
    pub fn new(model: Model) -> Features {
        Features((2 << model) - 1)
    }

    /// Reads a list such as `sm6.2,int64`. An empty one is all that `default` has.
    pub fn parse(list: &str, default: Model) -> Result<Features> {
        let base = Features::new(default);
        if list.is_empty() {
            return Ok(base.with(INT64, true).with(NATIVE16, base.contains(SM6_2)));
        }
        list.split(',').try_fold(Features::new(0), |all, name| {
            let model = name.strip_prefix("sm6.").and_then(|minor| minor.parse().ok()).filter(|&n| n <= LATEST_MODEL);
            let own = model.map(Features::new).or(OPTIONAL.iter().find(|row| row.1 == name).map(|row| row.0));
            Ok(all.with(own.ok_or_else(|| Error::unsupported(format!("dxil has no feature `{name}`")))?, true))
        })
    }

    pub fn with(self, other: Features, wanted: bool) -> Features {
        Features(self.0 | if wanted { other.0 } else { 0 })
    }

    pub fn contains(self, other: Features) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn model(self) -> Model {
        self.0.trailing_ones() as Model - 1
    }

    pub fn bits(self) -> u64 {
        self.0
    }
}

impl std::fmt::Display for Features {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "sm6.{}", self.model())?;
        OPTIONAL.iter().filter(|row| self.contains(row.0)).try_for_each(|row| write!(f, ",{}", row.1))
    }
}

//! What the tables may use for one entry point.
//!
//! 64-bit integers and 16-bit types are optional in Direct3D, and an optimizer brings both into shaders whose source
//! has neither. So they are only register types in a function that needs them, and are split or widened elsewhere.

use crate::profile::{LATEST_MODEL, Model};
use gisel::native::features::Item;
use gisel::{Error, Result};

/// One bit for each shader model that is available, and one for each kind of optional type.
#[derive(Clone, Copy, PartialEq)]
pub struct Features(u64);

/// Every shader has this.
pub const SM6_0: Features = Features(0);
pub const SM6_1: Features = Features::new(1);
pub const SM6_2: Features = Features::new(2);
pub const SM6_3: Features = Features::new(3);
pub const SM6_4: Features = Features::new(4);
pub const SM6_6: Features = Features::new(6);
pub const SM6_7: Features = Features::new(7);
pub const SM6_8: Features = Features::new(8);
pub const INT64: Features = Features(1 << 16);
pub const NATIVE16: Features = Features(1 << 17);

const OPTIONAL: [(Features, &str); 2] = [(INT64, "int64"), (NATIVE16, "native16")];
const MODELS: [&str; LATEST_MODEL as usize + 1] =
    ["sm6.0", "sm6.1", "sm6.2", "sm6.3", "sm6.4", "sm6.5", "sm6.6", "sm6.7", "sm6.8"];

/// Each name in a list of features, with the bits that it turns on.
pub fn names() -> impl Iterator<Item = (&'static str, u64)> {
    let models = (0..).map(Features::new).take(MODELS.len()).zip(MODELS);
    models.chain(OPTIONAL).map(|(features, name)| (name, features.0))
}

impl Features {
    /// `model`, with no optional types.
    pub const fn new(model: Model) -> Features {
        Features((2 << model) - 1)
    }

    /// Reads a list such as `sm6.2,int64`. An empty one is all that `default` has, and one that starts with a sign, as
    /// `-sm6.4,+int64` does, changes that.
    pub fn parse(list: &str, default: Model) -> Result<Features> {
        let base = Features::new(default);
        let start = match list.is_empty() || list.starts_with(['+', '-']) {
            true => base.with(INT64, true).with(NATIVE16, base.contains(SM6_2)),
            false => Features::new(0),
        };
        let bits_of = |name: &str| names().find(|own| own.0 == name).map(|own| own.1);
        gisel::native::features::parse(list).try_fold(start, |all, item| match item {
            Item::Enable(name) if let Some(bits) = bits_of(name) => Ok(Features(all.0 | bits)),
            Item::Disable(name) if let Some(bits) = bits_of(name).filter(|_| name != MODELS[0]) => {
                let kept = names().map(|own| own.1).filter(|&own| all.contains(Features(own)) && own & bits != bits);
                Ok(Features(kept.fold(0, |sum, own| sum | own)))
            }
            _ => Err(Error::unsupported(format!("dxil has no feature `{}`", item.to_string().trim_start_matches('+')))),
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

    pub const fn bits(self) -> u64 {
        self.0
    }
}

impl std::fmt::Display for Features {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "sm6.{}", self.model())?;
        OPTIONAL.iter().filter(|row| self.contains(row.0)).try_for_each(|row| write!(f, ",{}", row.1))
    }
}

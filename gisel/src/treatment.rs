//! What becomes of something that an input may ask for. Readers and targets list all that they know in these terms.

/// One of the three answers to an attribute, a feature or a flag, with a sentence for the reference page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// The output does what it asks, in this way.
    Honoured(&'static str),
    /// The output is right without it, for this reason.
    Harmless(&'static str),
    /// It is an error. The text names what it asks for.
    Refused(&'static str),
}

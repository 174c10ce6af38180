//! Command lines as text with GNU's quoting, which response files and clang's log of its jobs both have.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// How deep response files may name one another. The program that they are meant for reports a cycle.
const MAX_NESTING: usize = 16;

/// Takes the words of one line from `text`. A line end within quotes belongs to its word.
pub fn take_line(text: &mut &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    while let Some(&byte) = text.split_off_first() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().push(*text.split_off_first().unwrap_or(&byte)),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (b'\n', None) => break,
            (b' ' | b'\t' | b'\r', None) => words.extend(word.take().map(OsString::from_vec)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    words
}

/// The text of a response file that holds `words`.
pub fn join<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            if matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

/// The contents of the file that `word` names after an `@`. A pipe is left alone, since it can be read only once.
pub fn response_file(word: &OsStr) -> Option<Vec<u8>> {
    let path = strip_prefix(word, "@")?;
    std::fs::metadata(path).ok().filter(|file| file.is_file())?;
    std::fs::read(path).ok()
}

/// `words`, with the contents of response files in the place of their names.
pub fn expand(words: &[OsString]) -> Vec<OsString> {
    let mut all = Vec::with_capacity(words.len());
    expand_into(&mut all, words, MAX_NESTING);
    all
}

fn expand_into(all: &mut Vec<OsString>, words: &[OsString], depth: usize) {
    for word in words {
        let Some(text) = response_file(word).filter(|_| depth > 0) else {
            all.push(word.clone());
            continue;
        };
        let mut text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        while !text.is_empty() {
            expand_into(all, &take_line(&mut text), depth - 1);
        }
    }
}

pub fn strip_prefix<'a>(word: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    word.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
}

/// Whether `word` is one of the `patterns`, which spaces separate. A `*` at the end of one stands for any rest.
pub fn is_among(word: &OsStr, patterns: &str) -> bool {
    patterns.split(' ').any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => strip_prefix(word, prefix).is_some(),
        None => word == pattern,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_words_survive_a_response_file() {
        let words = [&b"plain"[..], b"two words", b"", b"\"'\\", b"line\nend", b"\xff$"].map(OsStr::from_bytes);
        let text = join(words);
        let mut rest = &text[..];
        let lines = std::iter::from_fn(|| (!rest.is_empty()).then(|| take_line(&mut rest)));
        assert_eq!(lines.flatten().collect::<Vec<_>>(), words);
    }

    #[test]
    fn quotes_and_backslashes_join_words() {
        let mut text = &b" a\\ b 'c \"d'e\t-D\"x y\"\r\nrest"[..];
        assert_eq!(take_line(&mut text), ["a b", "c \"de", "-Dx y"]);
        assert_eq!(text, b"rest");
    }
}

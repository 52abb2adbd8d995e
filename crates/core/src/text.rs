//! Small operations on text: decoding a file, and tidying a game's text.

/// Decodes a text file. It is UTF-8, or UTF-16 with a byte order mark, as Windows tools write it.
///
/// The mark is dropped, every line ending becomes a line feed, and an invalid byte becomes U+FFFD.
/// Calling this links the tables of every legacy encoding, so code that runs in a browser should use
/// `FileReader.readAsText`, which decodes by the same standard.
pub fn decode_text(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The lines of an episode that are not blank, each with a line break before it.
pub(crate) fn lines(pieces: &[String]) -> Vec<String> {
    let text = pieces.concat();
    text.split('\n').filter(|line| !line.trim().is_empty()).map(|it| format!("\n{it}")).collect()
}

/// A move without the `> ` and the comma that join it to the episode's text.
pub(crate) fn bare_move(text: impl AsRef<str>) -> String {
    let text = text.as_ref().trim();
    let text = text.strip_prefix("> ").unwrap_or(text);
    text.strip_suffix(',').unwrap_or(text).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_and_line_ending_gives_the_same_text() {
        let saved = "\u{feff}é = 1\r\n𝄞\rend\n";
        let utf16 = |bytes: fn(u16) -> [u8; 2]| saved.encode_utf16().flat_map(bytes).collect();
        let unmarked = saved.trim_start_matches('\u{feff}');
        let files: [Vec<u8>; 4] =
            [saved.into(), unmarked.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
        for bytes in files {
            assert_eq!(decode_text(&bytes), "é = 1\n𝄞\nend\n");
        }
        assert_eq!(decode_text(b"caf\xe9!"), "caf\u{fffd}!");
    }
}

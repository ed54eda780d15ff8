//! The one place where bytes become text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use colline_sql::MAX_SCRIPT_BYTES;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

/// A file's text, whichever way it was saved.
pub fn read_text(path: &Path) -> io::Result<String> {
    if is_gzipped_json(path) {
        return read_all(open_stream(path)?, 0);
    }
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    read_all(file, length)
}

/// Whether a file is named as `-o` names a packed document.
pub(crate) fn is_gzipped_json(path: &Path) -> bool {
    path.to_string_lossy().ends_with(".json.gz")
}

/// The text of a whole file, or of about so many bytes from its start.
pub(crate) fn read_start(path: &Path, bytes: Option<u64>) -> io::Result<String> {
    bytes.map_or_else(|| read_text(path), |bytes| read_all(File::open(path)?.take(bytes), 0))
}

pub(crate) fn read_all(reader: impl Read, expected_length: u64) -> io::Result<String> {
    let too_large = || io::Error::other(format!("a file is limited to {MAX_SCRIPT_BYTES} bytes"));
    let mut bytes = Vec::with_capacity(
        usize::try_from(expected_length).ok().filter(|length| *length <= MAX_SCRIPT_BYTES).ok_or_else(too_large)? + 1,
    );
    reader.take(MAX_SCRIPT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_SCRIPT_BYTES { Err(too_large()) } else { Ok(decode(bytes)) }
}

/// A file of any size, unpacked if it is gzipped, with no byte order mark, and as UTF-8 if it was UTF-16 or UTF-32.
/// Any other bytes are left as they are, for [`decode`].
pub(crate) fn open_stream(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::new(File::open(path)?);
    let is_gzipped = file.fill_buf()?.starts_with(b"\x1f\x8b");
    let mut bytes: Box<dyn Read> = if is_gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let mut start = Vec::new();
    bytes.by_ref().take(512).read_to_end(&mut start)?;
    let is_utf32 = start.starts_with(b"\xff\xfe\0\0") || start.starts_with(b"\0\0\xfe\xff");
    let encoding = utf16(&start);
    let whole = Cursor::new(start).chain(bytes);
    if is_utf32 {
        return Ok(Box::new(Cursor::new(read_all(whole, 0)?)));
    }
    Ok(Box::new(DecodeReaderBytesBuilder::new().encoding(encoding).utf8_passthru(true).strip_bom(true).build(whole)))
}

pub(crate) fn decode(mut bytes: Vec<u8>) -> String {
    if let Some(mark) = [b"\xff\xfe\0\0", b"\0\0\xfe\xff"].iter().position(|mark| bytes.starts_with(*mark)) {
        let code = |unit: &[u8; 4]| if mark == 0 { u32::from_le_bytes(*unit) } else { u32::from_be_bytes(*unit) };
        return bytes[4..]
            .as_chunks()
            .0
            .iter()
            .map(|unit| char::from_u32(code(unit)).unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect();
    }
    if let Some(encoding) = utf16(&bytes) {
        return encoding.decode_with_bom_removal(&bytes).0.into_owned();
    }
    if bytes.starts_with(b"\xef\xbb\xbf") {
        bytes.drain(..3);
    }
    // Bytes that are not UTF-8 are Windows-1252. They go run by run, since a file can be edited in both.
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let runs = error.as_bytes().utf8_chunks();
        runs.flat_map(|run| [run.valid().into(), WINDOWS_1252.decode_without_bom_handling(run.invalid()).0]).collect()
    })
}

/// A text, saved in the way that `saved` is. There is none if that would lose or change anything.
pub(crate) fn encode_like(saved: &[u8], text: &str) -> Option<Vec<u8>> {
    let encodings: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect(),
        |text| text.chars().flat_map(|letter| u32::from(letter).to_be_bytes()).collect(),
        |text| WINDOWS_1252.encode(text).0.into_owned(),
    ];
    let saved_text = decode(saved.to_vec());
    for mark in ["", "\u{feff}"] {
        if let Some(encode) = encodings.iter().find(|encode| encode(&[mark, &saved_text].concat()) == saved) {
            return Some(encode(&[mark, text].concat())).filter(|bytes| decode(bytes.clone()) == text);
        }
    }
    None
}

/// UTF-16 has a byte order mark, or else a zero beside most of its first letters.
fn utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let units = bytes[..bytes.len().min(512)].as_chunks::<2>().0;
    let is_mostly = |high: usize| {
        units.iter().filter(|unit| unit[high] == 0 && unit[1 - high] >= b'\t').count() * 4 > units.len() * 3
    };
    match bytes {
        [0xff, 0xfe, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] => Some(UTF_16BE),
        _ => {
            [(UTF_16LE, 1), (UTF_16BE, 0)].into_iter().find(|(_, high)| is_mostly(*high)).map(|(encoding, _)| encoding)
        }
    }
}

//! Groups items by a key in bounded memory, with a temporary file for what does not fit.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

/// The items of one key are all in one part, and one part at a time is read back.
const PARTS: usize = 512;

/// How many bytes of a part wait in memory before they are written.
const WAITING_BYTES: usize = 8 << 10;

#[derive(Default)]
pub(crate) struct Spill {
    parts: Vec<Part>,
    /// It has no name, and so is gone however the process ends.
    file: Option<File>,
    file_length: u64,
}

#[derive(Default)]
struct Part {
    /// Items, each after its length.
    waiting: Vec<u8>,
    /// The offset and the length of each run of them in the file.
    written: Vec<(u64, usize)>,
}

impl Spill {
    /// `key` must be a hash. `write` adds the item's bytes.
    pub(crate) fn push(&mut self, key: u64, write: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        self.parts.resize_with(PARTS, Part::default);
        let Part { waiting, written } = &mut self.parts[key as usize % PARTS];
        let start = waiting.len();
        waiting.extend_from_slice(&[0; 4]);
        write(waiting);
        let length = (waiting.len() - start - 4) as u32;
        waiting[start..start + 4].copy_from_slice(&length.to_le_bytes());
        if waiting.len() < WAITING_BYTES {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile().map_err(in_temporary_file)?),
        };
        file.write_all(waiting).map_err(in_temporary_file)?;
        written.push((self.file_length, waiting.len()));
        self.file_length += waiting.len() as u64;
        waiting.clear();
        Ok(())
    }

    /// Gives `take` the items of each part, in the order in which they were pushed.
    pub(crate) fn drain(mut self, mut take: impl FnMut(Items) -> io::Result<()>) -> io::Result<()> {
        let mut bytes = Vec::new();
        for part in self.parts {
            bytes.clear();
            for (offset, length) in part.written {
                let Some(file) = &mut self.file else { break };
                file.seek(SeekFrom::Start(offset)).map_err(in_temporary_file)?;
                Read::take(file, length as u64).read_to_end(&mut bytes).map_err(in_temporary_file)?;
            }
            bytes.extend_from_slice(&part.waiting);
            take(Items(&bytes))?;
        }
        Ok(())
    }
}

fn in_temporary_file(cause: io::Error) -> io::Error {
    io::Error::other(format!(
        "its sessions need a temporary file, which failed: {cause}; set TMPDIR to a folder with room"
    ))
}

pub(crate) struct Items<'b>(&'b [u8]);

impl<'b> Iterator for Items<'b> {
    type Item = &'b [u8];

    fn next(&mut self) -> Option<Self::Item> {
        let (length, rest) = self.0.split_first_chunk()?;
        let item;
        (item, self.0) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(item)
    }
}

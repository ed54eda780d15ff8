//! The little that is kept of a query until its session is replayed.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::entry::Outcome;
use crate::time::Time;

pub(crate) struct Record {
    /// A hash of its session's id, or 0 if it has none.
    pub session: u64,
    pub file: u32,
    pub line: u32,
    pub row: u64,
    pub time: Option<Time>,
    pub sequence: u64,
    pub count: u64,
    pub outcome: Outcome,
    /// A hash of its text, by which a later failure finds it. It is 0 for a failure that gives no text.
    pub text_hash: u64,
    /// These three are positions among those that [`Shapes`](crate::shapes::Shapes) has.
    pub shape: u32,
    pub defaults: u32,
    pub user: u32,
    /// Its row gives its schema, so no earlier USE needs to.
    pub has_schema: bool,
    /// What is in the holes of its shape.
    pub holes: Box<str>,
}

const OUTCOMES: [Outcome; 3] = [Outcome::Succeeded, Outcome::Started, Outcome::Failed];

impl Record {
    pub(crate) fn write(&self, bytes: &mut Vec<u8>) {
        let time = self.time.unwrap_or(Time::MIN).cast_unsigned();
        for number in [self.session, self.row, time, self.sequence, self.count, self.text_hash] {
            bytes.extend_from_slice(&number.to_le_bytes());
        }
        for number in [self.file, self.line, self.shape, self.defaults, self.user] {
            bytes.extend_from_slice(&number.to_le_bytes());
        }
        bytes.extend_from_slice(&[self.outcome as u8, self.has_schema.into()]);
        bytes.extend_from_slice(self.holes.as_bytes());
    }

    pub(crate) fn read(bytes: &[u8]) -> Option<Self> {
        let (long, rest) = bytes.split_first_chunk::<48>()?;
        let (short, rest) = rest.split_first_chunk::<20>()?;
        let ([outcome, has_schema], holes) = rest.split_first_chunk::<2>()?;
        let [session, row, time, sequence, count, text_hash] =
            std::array::from_fn(|at| u64::from_le_bytes(long.as_chunks().0[at]));
        let [file, line, shape, defaults, user] = std::array::from_fn(|at| u32::from_le_bytes(short.as_chunks().0[at]));
        Some(Self {
            session,
            file,
            line,
            row,
            time: Some(time.cast_signed()).filter(|time| *time != Time::MIN),
            sequence,
            count,
            outcome: *OUTCOMES.get(usize::from(*outcome))?,
            text_hash,
            shape,
            defaults,
            user,
            has_schema: *has_schema != 0,
            holes: std::str::from_utf8(holes).ok()?.into(),
        })
    }
}

/// It is never 0, and is the same in every run.
pub(crate) fn hash_of(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish().max(1)
}

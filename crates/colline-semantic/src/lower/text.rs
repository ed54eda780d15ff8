//! The text of a unit, with the place in the user's files of each part of it.

use colline_sql::Anchor;

use crate::sql::At;

#[derive(Clone, Default)]
pub(super) struct PlacedText {
    pub text: String,
    /// From each offset on, the text is at this place. It runs in step with the file if the flag is set.
    places: Vec<(usize, At, bool)>,
}

impl PlacedText {
    /// Text of ours, which is placed where the text before it ends.
    pub(super) fn push(&mut self, text: &str) {
        if let Some(&(start, at, true)) = self.places.last() {
            self.places.push((self.text.len(), at.plus(self.text.len() - start), false));
        }
        self.text.push_str(text);
    }

    /// Text that stands for what the file has at a place.
    pub(super) fn push_at(&mut self, text: &str, at: At) {
        self.places.push((self.text.len(), at, false));
        self.text.push_str(text);
    }

    /// Text that the file has from a place on.
    pub(super) fn push_copy(&mut self, text: &str, at: At) {
        self.places.push((self.text.len(), at, true));
        self.text.push_str(text);
    }

    pub(super) fn append(&mut self, other: &Self) {
        self.push("");
        let shift = self.text.len();
        self.places.extend(other.places.iter().map(|(start, at, is_copy)| (start + shift, *at, *is_copy)));
        self.text.push_str(&other.text);
    }

    pub(super) fn place_of(&self, offset: usize) -> Option<At> {
        let (start, at, is_copy) =
            *self.places[..self.places.partition_point(|(start, ..)| *start <= offset)].last()?;
        Some(if is_copy { at.plus(offset - start) } else { at })
    }

    /// A unit has one file, so what is taken from another is placed at the last thing before it in the view's own.
    pub(super) fn into_parts(self, view: At) -> (String, Vec<Anchor>) {
        let mut last = view.offset;
        let mut anchors = Vec::with_capacity(self.places.len());
        for (in_unit, at, is_copy) in self.places {
            if at.file == view.file {
                last = at.offset;
            }
            anchors.push(Anchor { in_unit, in_file: last, is_verbatim: is_copy && at.file == view.file });
        }
        (self.text, anchors)
    }
}

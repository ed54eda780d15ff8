//! Writes YAML that parsers of versions 1.1 and 1.2 read alike, and that can stand between SQL's `$$`.
//! No YAML library lets its caller escape a dollar sign.

use serde_json::Value as Json;

#[derive(Default)]
pub(super) struct Yaml {
    out: String,
    depth: usize,
    /// The line so far is a list item's dash.
    follows_dash: bool,
}

/// Whether it ends a line or is not allowed in YAML's text.
pub(super) fn needs_escape(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

impl Yaml {
    pub(super) fn finish(self) -> String {
        self.out
    }

    fn indent(&mut self) {
        if !std::mem::take(&mut self.follows_dash) {
            (0..self.depth).for_each(|_| self.out.push_str("  "));
        }
    }

    fn key(&mut self, key: &str) {
        self.indent();
        if key == "on" {
            self.out.push_str("'on'")
        } else {
            self.scalar(key)
        }
        self.out.push(':');
    }

    pub(super) fn raw(&mut self, key: &str, value: &str) {
        self.key(key);
        self.out.extend([" ", value, "\n"]);
    }

    pub(super) fn text(&mut self, key: &str, text: &str) {
        self.key(key);
        self.out.push(' ');
        self.scalar(text);
        self.out.push('\n');
    }

    /// An empty list is left out.
    pub(super) fn texts<T: AsRef<str>>(&mut self, key: &str, texts: impl ExactSizeIterator<Item = T>) {
        self.open_if(key, texts.len() > 0);
        texts.for_each(|text| self.list_value(&text.as_ref().into()));
        self.close();
    }

    /// Starts a key's list or mapping, which [`Self::close`] ends. The key is written only if that has content.
    pub(super) fn open_if(&mut self, key: &str, has_content: bool) {
        if has_content {
            self.key(key);
            self.out.push('\n');
        }
        self.depth += 1;
    }

    /// Starts an item of a list, which [`Self::close`] ends.
    pub(super) fn item(&mut self) {
        self.indent();
        self.out.push_str("- ");
        (self.depth, self.follows_dash) = (self.depth + 1, true);
    }

    pub(super) fn close(&mut self) {
        self.depth -= 1;
    }

    pub(super) fn entry(&mut self, key: &str, value: &Json) {
        match value {
            Json::String(text) => self.text(key, text),
            _ if is_nested(value) => {
                self.open_if(key, true);
                self.content(value);
                self.close();
            }
            _ => self.raw(key, &simple(value)),
        }
    }

    pub(super) fn content(&mut self, value: &Json) {
        value.as_object().into_iter().flatten().for_each(|(key, value)| self.entry(key, value));
        value.as_array().into_iter().flatten().for_each(|item| self.list_value(item));
    }

    pub(super) fn list_value(&mut self, value: &Json) {
        self.item();
        if is_nested(value) {
            self.content(value);
        } else {
            self.indent();
            if let Json::String(text) = value {
                self.scalar(text)
            } else {
                self.out.push_str(&simple(value))
            }
            self.out.push('\n');
        }
        self.close();
    }

    fn scalar(&mut self, text: &str) {
        const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
        let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic())
            && !text.ends_with(char::is_whitespace)
            && !text.contains(|letter| matches!(letter, ':' | '#' | '$') || needs_escape(letter))
            && !WORDS.iter().any(|word| text.eq_ignore_ascii_case(word));
        if is_plain {
            return self.out.push_str(text);
        }
        if !text.contains(|letter| matches!(letter, '\'' | '$') || needs_escape(letter)) && text.contains('"') {
            return self.out.extend(["'", text, "'"]);
        }
        self.out.push('"');
        for letter in text.chars() {
            match letter {
                '"' | '\\' => self.out.extend(['\\', letter]),
                '\n' => self.out.push_str("\\n"),
                _ if needs_escape(letter) || (matches!(letter, '$' | '{') && self.out.ends_with('$')) => {
                    self.out.push_str(&format!("\\u{:04x}", letter as u32))
                }
                _ => self.out.push(letter),
            }
        }
        self.out.push('"');
    }
}

fn is_nested(value: &Json) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|entries| !entries.is_empty())
}

/// YAML 1.1 takes a number with an exponent for text, unless it has a point and a sign.
fn simple(value: &Json) -> String {
    match value.as_f64().filter(|_| value.is_f64()) {
        Some(number) if number.fract() == 0.0 => format!("{number:.1}"),
        Some(number) => number.to_string(),
        None => value.to_string(),
    }
}

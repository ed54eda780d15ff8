//! Casts. Dialects differ on how they round, and on what a type with no size holds.

use super::{Rank, Sql, Translated, Translator, lacks};
use crate::DataKind;
use crate::rules::IntegerCast;

impl Translator<'_> {
    pub(super) fn cast(&self, value: Sql, data_type: &str) -> Translated {
        let kind = DataKind::of(data_type);
        let to = |value: &Sql, name: &str| Ok(Sql::atom(format!("CAST({} AS {name})", value.text), kind));
        let size = data_type.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')'));
        let is_money = data_type.ends_with("MONEY");
        match kind {
            _ if self.is_native() => to(&value, data_type),
            Some(kind) if kind.is_integer() => {
                Ok(Sql { kind: Some(kind), is_fractional: false, ..self.to_integer(value)? })
            }
            Some(DataKind::Float) => to(&self.castable(value)?, self.choose(["DOUBLE PRECISION", "DOUBLE", "DOUBLE"])),
            Some(DataKind::Decimal) if !is_money && !self.values().loose_decimals => {
                let (value, size) = (self.castable(value)?, size.map(|size| size.replace(' ', "").replace(',', ", ")));
                let usual = self.values().bare_decimal.map(|(precision, scale)| format!("{precision}, {scale}"));
                match size.or(usual) {
                    _ if self.values().decimal_cast_truncates && !value.is(DataKind::is_integer) => {
                        Err(format!("casts to {data_type}, which in {} drops digits and does not round", self.dialect))
                    }
                    Some(size) if size.split(", ").all(|part| part.parse().is_ok_and(|digits: u8| digits <= 38)) => {
                        to(&value, &format!("DECIMAL({size})"))
                    }
                    Some(_) => Err(lacks(&format!("a cast to {data_type}"))),
                    None if value.kind == Some(DataKind::Decimal) => Ok(value),
                    None => to(&value, "DECIMAL(38, 12)"),
                }
            }
            // Platforms write floats and times differently, and some cut text to its type's length.
            Some(DataKind::Text)
                if size.is_none() && !data_type.starts_with("CHAR") && !self.values().text_ignores_case =>
            {
                match value.kind {
                    Some(DataKind::Text) => Ok(value),
                    None | Some(DataKind::Integer | DataKind::BigInteger) => {
                        to(&value, self.choose(["VARCHAR", "VARCHAR", "STRING"]))
                    }
                    _ => Err(lacks("a cast of a number or a time to text")),
                }
            }
            Some(DataKind::Boolean) => to(&value, "BOOLEAN"),
            // Oracle's DATE has a time, and SQLite has no such types.
            Some(DataKind::Date) if self.values().plain_dates => to(&value, "DATE"),
            Some(DataKind::Timestamp) if self.values().plain_dates && size.is_none() => to(&value, "TIMESTAMP"),
            _ => Err(lacks(&format!("a cast to {data_type}"))),
        }
    }

    fn castable(&self, value: Sql) -> Translated {
        if value.kind == Some(DataKind::Text) { Ok(value) } else { self.number(value) }
    }

    fn to_integer(self, value: Sql) -> Translated {
        let value = self.castable(value)?;
        let rounded = match (self.values().integer_cast, value.kind) {
            (_, Some(DataKind::Integer | DataKind::BigInteger)) => return Ok(value),
            (IntegerCast::Unstated, _) => value.text,
            (_, Some(DataKind::Text)) => return Err(lacks("a cast of text to an integer")),
            (IntegerCast::Rounds, _) | (IntegerCast::RoundsFloatsToEven, Some(DataKind::Decimal)) => {
                format!("ROUND({}, 0)", value.text)
            }
            (IntegerCast::Truncates, _) => format!("SIGN({0}) * FLOOR(ABS({0}))", value.text),
            (IntegerCast::RoundsFloatsToEven, _) => {
                return Err(format!(
                    "casts what may be a float to an integer, and {} rounds its halves to even",
                    self.dialect
                ));
            }
        };
        Ok(Sql::new(format!("CAST({rounded} AS BIGINT)"), Rank::Atom, None))
    }
}

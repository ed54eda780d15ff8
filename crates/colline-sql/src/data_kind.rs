//! The kinds of value that the many names of SQL types stand for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataKind {
    /// Of up to 32 bits.
    Integer,
    BigInteger,
    Decimal,
    Float,
    Boolean,
    Text,
    Date,
    Time,
    Timestamp,
    ZonedTimestamp,
}

impl DataKind {
    /// An array, a struct or a type that we do not know has none.
    pub fn of(data_type: &str) -> Option<Self> {
        let lower = data_type.trim().to_ascii_lowercase();
        let inner = |text: &'_ str| {
            let wrapped = text.strip_prefix("nullable(").or(text.strip_prefix("lowcardinality("))?;
            Self::of(wrapped.strip_suffix(')').filter(|_| text.len() < 100)?)
        };
        if lower.contains(['[', '<']) || lower.ends_with(" array") {
            return None;
        }
        let is_zoned = lower.contains("with time zone") || lower.contains("with local time zone");
        Some(match lower.split(['(', ' ']).next()? {
            "int" | "integer" | "smallint" | "tinyint" | "mediumint" | "byteint" | "int2" | "int4" | "int16"
            | "int32" | "uint8" | "uint16" | "utinyint" | "usmallint" | "serial" | "smallserial" => Self::Integer,
            "bigint" | "int8" | "int64" | "long" | "hugeint" | "uinteger" | "ubigint" | "uint32" | "uint64"
            | "bigserial" | "signed" | "unsigned" => Self::BigInteger,
            "decimal" | "dec" | "numeric" | "number" | "bignumeric" | "bigdecimal" | "money" | "smallmoney" => {
                Self::Decimal
            }
            "float" | "real" | "double" | "float4" | "float8" | "float32" | "float64" | "binary_float"
            | "binary_double" => Self::Float,
            "bool" | "boolean" => Self::Boolean,
            "text" | "string" | "varchar" | "char" | "character" | "nvarchar" | "nchar" | "ntext" | "varchar2"
            | "nvarchar2" | "bpchar" | "clob" | "citext" | "tinytext" | "mediumtext" | "longtext" => Self::Text,
            "date" | "date32" => Self::Date,
            "time" | "timetz" => Self::Time,
            "timestamptz" | "timestamp_tz" | "timestamp_ltz" | "datetimeoffset" => Self::ZonedTimestamp,
            "timestamp" if is_zoned => Self::ZonedTimestamp,
            "timestamp" | "timestamp_ntz" | "timestamp_ns" | "timestamp_ms" | "timestamp_s" | "datetime"
            | "datetime2" | "datetime64" | "smalldatetime" => Self::Timestamp,
            _ => return inner(&lower),
        })
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Integer | Self::BigInteger)
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || matches!(self, Self::Decimal | Self::Float)
    }
}

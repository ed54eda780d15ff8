use std::fmt;
use std::str::FromStr;

use crate::rules::{self, Rules};

macro_rules! dialects {
    ($($variant:ident $rules:ident $name:literal [$($alias:literal)*] $doc:literal)*) => {
        /// A dialect of SQL.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Dialect {
            /// Reads most of what the other dialects write, where they do not conflict.
            #[default]
            Generic,
            $(#[doc = $doc] $variant,)*
        }

        impl Dialect {
            /// Every dialect.
            pub const ALL: &[Self] = &[Self::Generic, $(Self::$variant),*];

            /// The name that `--dialect` takes and the document gives.
            pub fn name(self) -> &'static str {
                match self {
                    Self::Generic => "generic",
                    $(Self::$variant => $name,)*
                }
            }

            fn other_names(self) -> &'static [&'static str] {
                match self {
                    Self::Generic => &["sql"],
                    $(Self::$variant => &[$($alias),*],)*
                }
            }

            pub(crate) fn rules(self) -> &'static Rules {
                match self {
                    Self::Generic => &rules::GENERIC,
                    $(Self::$variant => &rules::$rules,)*
                }
            }
        }
    };
}

dialects! {
    Ansi ANSI "ansi" ["standard"] "Standard SQL."
    Postgres POSTGRES "postgres" ["postgresql" "pg" "pgsql" "psql" "plpgsql" "greenplum"] "PostgreSQL, with PL/pgSQL and psql."
    Redshift REDSHIFT "redshift" [] "Amazon Redshift."
    MySql MYSQL "mysql" ["mariadb"] "MySQL and MariaDB."
    TSql TSQL "tsql" ["mssql" "sqlserver" "transactsql" "azuresql" "synapse" "fabric"] "SQL Server, Azure SQL, Synapse and Fabric."
    Snowflake SNOWFLAKE "snowflake" [] "Snowflake."
    BigQuery BIGQUERY "bigquery" ["bq" "googlesql"] "Google BigQuery."
    DuckDb DUCKDB "duckdb" ["motherduck"] "DuckDB."
    Databricks SPARK "databricks" [] "Databricks SQL."
    Spark SPARK "spark" ["sparksql" "spark2" "spark3"] "Spark SQL."
    Hive HIVE "hive" ["hiveql" "hql" "impala"] "Apache Hive."
    Trino TRINO "trino" ["presto" "prestodb" "athena" "starburst"] "Trino, Presto and Athena."
    ClickHouse CLICKHOUSE "clickhouse" [] "ClickHouse."
    Sqlite SQLITE "sqlite" ["sqlite3"] "SQLite."
    Oracle ORACLE "oracle" ["plsql"] "Oracle, with PL/SQL."
}

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// Reads a dialect's name or one of its usual other names, ignoring case and punctuation.
impl FromStr for Dialect {
    type Err = UnknownDialect;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.to_lowercase().replace(['-', '_', ' ', '/'], "");
        let found = Self::ALL.iter().find(|dialect| dialect.name() == name || dialect.other_names().contains(&&*name));
        found.copied().ok_or_else(|| UnknownDialect(text.into()))
    }
}

/// A name that no dialect has.
#[derive(Debug, thiserror::Error)]
#[error("unknown dialect \"{0}\"; the dialects are {names}", names = all_names())]
pub struct UnknownDialect(String);

fn all_names() -> String {
    Dialect::ALL.iter().map(|dialect| dialect.name()).collect::<Vec<_>>().join(", ")
}

/// Whether the dialect's platform refuses rows that break a key.
pub fn enforces_keys(dialect: Dialect) -> bool {
    dialect.rules().keys_are_enforced
}

/// Whether the dialect's databases hold schemas. If not, the two are words for one thing.
pub fn databases_hold_schemas(dialect: Dialect) -> bool {
    dialect.rules().databases_hold_schemas
}

/// Whether the dialect keeps a name that is not quoted in upper case.
pub fn folds_to_upper_case(dialect: Dialect) -> bool {
    dialect.rules().folding == rules::Folding::Upper
}

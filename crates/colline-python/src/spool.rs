//! The folder that a job's Python finds the tracker in, and what the tracker writes there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use colline_graph::{Identity, Text};
use serde::Deserialize;

macro_rules! sources {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../python/colline/_tracker/", $name)))),*] };
}

const TRACKER: &[(&str, &str)] = &sources!(
    "__init__.py" "alchemy.py" "duck.py" "files.py" "frames/__init__.py" "frames/arrow.py" "frames/calls.py"
    "frames/functions.py" "frames/notes.py" "frames/operands.py" "frames/pandas_accessors.py" "frames/pandas_compute.py"
    "frames/pandas_groups.py" "frames/pandas_io.py" "frames/pandas_methods.py" "frames/pandas_query.py"
    "frames/pandas_reshape.py" "frames/pandas_select.py" "frames/pandas_shortcuts.py" "frames/places.py"
    "frames/polars_expressions.py" "frames/polars_frames.py" "frames/polars_groups.py" "frames/polars_methods.py"
    "frames/queries.py" "frames/reach.py" "frames/sites.py" "frames/spark.py" "frames/spark_plan.py" "frames/states.py"
    "frames/stored.py" "frames/values.py" "patching.py" "postgres.py" "snowflake.py" "spool.py" "sql.py" "sqlite.py"
    "web.py"
);
const START: [(&str, &str); 1] = sources!("sitecustomize.py");

/// Names and types.
pub(crate) type Fields = Vec<(Text, Text)>;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Record {
    /// `library` is the folder of its standard library.
    Process {
        library: PathBuf,
    },
    Read(Access),
    Write(Access),
    Rename {
        source: Text,
        target: Text,
        is_folder: bool,
    },
    Sql(Statement),
    Frame(Frame),
    /// Something that may have read or written any data.
    Gap(Gap),
    Table {
        namespace: Text,
        parts: Vec<Text>,
        fields: Fields,
    },
    /// A session in the namespace `to` calls another database's file `name`.
    Attached {
        to: Text,
        name: Text,
        namespace: Text,
    },
    /// One that nothing caught.
    Exception {
        class: String,
        message: String,
    },
    Fault {
        detail: String,
    },
}

#[derive(Deserialize)]
pub(crate) struct Access {
    #[serde(flatten)]
    pub dataset: Identity,
    pub fields: Fields,
}

#[derive(Deserialize)]
pub(crate) struct Statement {
    #[serde(flatten)]
    pub session: Session,
    pub text: String,
    /// Those of its result, if it has a star.
    #[serde(default)]
    pub columns: Vec<Text>,
    /// Only its columns were asked for.
    #[serde(default)]
    pub is_described: bool,
}

/// A data frame that was written, or that SQL read.
#[derive(Deserialize)]
pub(crate) struct Frame {
    /// The table that stands for it in the job's SQL.
    pub id: Text,
    /// The file or address that it was written to.
    pub target: Option<Identity>,
    pub columns: Vec<Text>,
    /// The positions of the columns that only copy, though from several places.
    pub copies: BTreeSet<usize>,
    /// All whose rows it takes.
    pub sources: Vec<FrameSource>,
    pub leaves: Vec<Leaf>,
    /// Its operations, as SQL over a table `source` whose columns `c0`, `c1`… are the leaves. It gives `o0`, `o1`….
    pub query: String,
    pub gaps: Vec<Gap>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FrameSource {
    Dataset(Identity),
    /// The table that stands for a query's result in the job's SQL, and the names that the result had.
    Query {
        id: Text,
        columns: Vec<Text>,
    },
}

/// A source's column, as a frame takes it.
#[derive(Deserialize)]
pub(crate) struct Leaf {
    /// A position among the frame's sources.
    pub source: usize,
    pub column: Text,
    /// An operation that is not followed could have read it.
    pub is_guess: bool,
}

/// An operation that the tracker does not follow, and its place in the job's code.
#[derive(Deserialize)]
pub(crate) struct Gap {
    pub operation: Text,
    pub detail: Text,
    pub file: Text,
    pub line: u32,
}

#[derive(Clone, Deserialize, PartialEq, Eq, Hash)]
pub(crate) struct Session {
    /// Its namespace, dialect, database and schema.
    pub place: (String, String, Option<String>, Option<String>),
    /// The statement that last changed where names lead.
    pub setting: String,
    pub folder: PathBuf,
}

/// Only its owner can read it, and it is removed when this is dropped.
pub(crate) struct Spool(tempfile::TempDir);

impl Spool {
    pub(crate) fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("colline-").tempdir()?;
        let package = folder.path().join("_colline_tracker");
        fs::create_dir(&package)?;
        fs::create_dir(package.join("frames"))?;
        TRACKER.iter().try_for_each(|(name, text)| fs::write(package.join(name), text))?;
        START.iter().chain(&[("spool", "")]).try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
        Ok(Self(folder))
    }

    pub(crate) fn folder(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.folder().join("spool")
    }

    /// What makes a Python process start the tracker.
    pub(crate) fn variables(&self) -> io::Result<BTreeMap<&'static str, String>> {
        let own = std::env::var_os("PYTHONPATH").filter(|own| !own.is_empty());
        let folders = [self.folder().to_owned()].into_iter().chain(own.iter().flat_map(std::env::split_paths));
        let joined = std::env::join_paths(folders).map_err(io::Error::other)?;
        Ok(BTreeMap::from([(
            "PYTHONPATH",
            joined.into_string().map_err(|_| io::Error::other("PYTHONPATH is not UTF-8"))?,
        )]))
    }

    /// A line that cannot be read is a fault, and the rest go on.
    pub(crate) fn records(&self) -> io::Result<impl Iterator<Item = Record> + use<>> {
        let lines = BufReader::new(File::open(self.file())?).split(b'\n').map_while(Result::ok);
        let fault =
            |_| Record::Fault { detail: "an observation was cut short, or holds a name that is not Unicode".into() };
        Ok(lines.map(move |line| serde_json::from_slice(&line).unwrap_or_else(fault)))
    }
}

//! Runs a command. Results go to standard output, and warnings to standard error.

#[cfg(not(all(feature = "editors", feature = "server")))]
mod absent;
mod annotate;
mod answers;
mod arguments;
#[cfg(feature = "server")]
mod broken_edits;
mod compare;
mod debug;
mod diagnostics;
mod export;
mod grouping;
mod init;
mod inputs;
mod interruption;
#[cfg(feature = "editors")]
mod lsp;
#[cfg(feature = "editors")]
mod mcp;
mod ontology;
mod output;
mod plugin;
mod project;
mod questions;
mod rename;
mod render;
mod report;
mod run;
#[cfg(feature = "server")]
mod serve;
mod session;
mod summary;
mod usage;
mod verify;
#[cfg(feature = "server")]
mod view;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use colline::answers::Direction;
use colline::export::ExportError;

use self::arguments::{Arguments, Command, FailOn};

/// Why a command could not run.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Analysis(#[from] colline::Error),
    #[error(transparent)]
    Name(#[from] colline::NameError),
    #[error(transparent)]
    Tag(#[from] colline::UnknownTag),
    #[error("{0}")]
    Refused(String),
    #[error("cannot write {place}: {cause}")]
    Write { place: String, cause: io::Error },
}

impl From<ExportError> for Failure {
    fn from(error: ExportError) -> Self {
        match error {
            ExportError::Declarations(error) => Self::Analysis(error),
            other => Self::Refused(other.to_string()),
        }
    }
}

/// How a command that could run has ended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Done = 0,
    Findings = 1,
    /// As a shell reports Ctrl-C.
    Interrupted = 130,
}

const COULD_NOT_RUN: u8 = 2;

pub(crate) fn run() -> ExitCode {
    // The main thread's own stack is so small that each expression would get a new one.
    match colline_sql::with_stack(|| execute(Arguments::parse().command)) {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(failure) => {
            match failure {
                Failure::Analysis(colline::Error::Declarations(faults)) => {
                    faults.iter().for_each(|fault| output::say(&format!("error: {fault}")))
                }
                _ => output::say(&format!("error: {failure}")),
            }
            ExitCode::from(COULD_NOT_RUN)
        }
    }
}

fn execute(command: Command) -> Result<Outcome, Failure> {
    // These four answer signals themselves.
    if !matches!(command, Command::Run(_) | Command::Serve(_) | Command::Verify(_) | Command::View(_)) {
        interruption::clean_up_on_signal();
    }
    match command {
        Command::Init { folder, write, output } => init::run(&folder, write, &output),
        Command::Analyze { all_diagnostics, inputs, printing } => inputs.with_analysis(|analysis| {
            printing.write(
                |out| summary::write_json(analysis, out),
                |out| summary::write_text(analysis, all_diagnostics, out),
            )
        }),
        Command::Upstream { name, walk, inputs } => questions::reach(Direction::Upstream, &name, &walk, inputs),
        Command::Downstream { name, tag: Some(tag), walk, mut inputs } => {
            // With a tag there is no name, so what was taken for one is a path.
            inputs.paths.splice(0..0, name.map(Into::into));
            questions::tagged(&tag, &walk, inputs)
        }
        Command::Downstream { name, tag: None, walk, inputs } => {
            questions::reach(Direction::Downstream, &name.unwrap_or_default(), &walk, inputs)
        }
        Command::Impact(question) => questions::impact(question),
        Command::Explain(question) => questions::explain(question),
        Command::Audit { tag, printing, inputs } => questions::audit(&tag, &printing, inputs),
        Command::Rename(arguments) => rename::run(arguments),
        Command::Annotate { write, output, inputs } => annotate::run(write, &output, inputs.of_code()),
        Command::Unused { select, printing, inputs } => questions::unused(&select, &printing, inputs),
        Command::Usage { select, printing, inputs } => usage::run(&select, &printing, inputs),
        Command::Diff(comparison) => compare::run(comparison, FailOn::None),
        Command::Check(comparison) => compare::run(comparison, FailOn::Breaking),
        Command::Affected { sides, printing, options } => compare::affected(sides, &printing, &options),
        Command::Ontology { suggest, over, printing, inputs } => ontology::show(suggest, over, &printing, inputs),
        Command::Verify(arguments) => verify::run(arguments),
        #[cfg(feature = "server")]
        Command::View(arguments) => view::run(arguments),
        Command::Export(export) => export::run(export),
        Command::Render { model, output, inputs } => {
            inputs.of_code().with_analysis(|analysis| render::run(analysis, &model, &output))
        }
        Command::Session { inputs } => session::run(inputs),
        Command::Run(arguments) => run::run(arguments),
        #[cfg(feature = "server")]
        Command::Serve(arguments) => serve::run(arguments),
        #[cfg(feature = "server")]
        Command::Store(action) => serve::maintain(action),
        #[cfg(not(feature = "server"))]
        Command::View(_) | Command::Serve(_) | Command::Store(_) => {
            Err(absent::refusal("server", "view, serve and store"))
        }
        #[cfg(feature = "editors")]
        Command::Lsp(arguments) => lsp::run(arguments),
        #[cfg(feature = "editors")]
        Command::Mcp(inputs) => mcp::run(inputs.of_code()),
        #[cfg(not(feature = "editors"))]
        Command::Lsp(_) | Command::Mcp(_) => Err(absent::refusal("editors", "lsp and mcp")),
        Command::Debug(arguments) => debug::run(&arguments),
        Command::Completions { shell } => {
            // The generator panics if it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "colline", &mut script);
            output::to_standard_output(|out: &mut dyn Write| out.write_all(&script))
        }
    }
}

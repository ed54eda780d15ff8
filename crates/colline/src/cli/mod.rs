//! Runs a command. Results go to standard output, and warnings to standard error.

mod arguments;
mod diagnostics;
mod output;
mod render;
mod summary;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use colline::JsonOptions;
use colline_project::Analysis;

use self::arguments::{Arguments, Command, Export, ExportFormat, Format, Inputs};

/// Why a command could not run.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Analysis(#[from] colline::Error),
    #[error(transparent)]
    Name(#[from] colline::NameError),
    #[error("{0}")]
    Refused(String),
    #[error("cannot write {place}: {cause}")]
    Write { place: String, cause: io::Error },
}

const FINDINGS: u8 = 1;
const COULD_NOT_RUN: u8 = 2;

pub(crate) fn run() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Analyze { inputs, format } => with_analysis(inputs, |analysis| {
            output::to_standard_output(|out| match format {
                Format::Text => summary::write_text(analysis, out),
                Format::Json => summary::write_json(analysis, out),
            })
        }),
        Command::Export(Export { format: ExportFormat::Json, inputs, output, compact, indirect }) => {
            with_analysis(inputs, |analysis| {
                let write = |out: &mut dyn Write| {
                    analysis.lineage.write_json(out, JsonOptions::default().compact(compact).indirect(indirect))
                };
                output::to_file_or_standard_output(output.as_deref(), write)?;
                diagnostics::warn(analysis.lineage.diagnostics());
                Ok(())
            })
        }
        Command::Render { model, inputs } => with_analysis(inputs, |analysis| render::run(analysis, &model)),
    };
    outcome.unwrap_or_else(|failure| {
        let _ = writeln!(io::stderr(), "error: {}", output::printable(&failure.to_string()));
        ExitCode::from(COULD_NOT_RUN)
    })
}

fn with_analysis(inputs: Inputs, show: impl FnOnce(&Analysis) -> Result<(), Failure>) -> Result<ExitCode, Failure> {
    let (paths, connection) = (inputs.paths.clone(), inputs.connect.clone().filter(|address| !address.is_empty()));
    let config = inputs.over(colline_project::Config::for_paths(&paths)?);
    let analyzer = connection.into_iter().fold(config.analyzer(), colline::Analyzer::connect);
    let analysis = colline_project::analyze(&analyzer, &paths, &mut io::stdin().lock())?;
    show(&analysis)?;
    let has_findings = config.strict && !analysis.lineage.diagnostics().is_empty();
    // The process is about to end, and freeing a large graph piece by piece takes a tenth of the run.
    std::mem::forget(analysis);
    Ok(if has_findings { ExitCode::from(FINDINGS) } else { ExitCode::SUCCESS })
}

//! The `view` command.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use clap::Args;
use colline::export::{HtmlOptions, viewer_data};
use colline_project::{Config, Depth, Stamps, Workspace};
use colline_server::{Snapshot, Watching};

use super::broken_edits::FileSummaries;
use super::inputs::Inputs;
use super::output::say;
use super::{Failure, Outcome, diagnostics};

#[derive(Args)]
pub(super) struct View {
    /// Open on this table's or column's path; may be repeated
    #[arg(short, long, value_name = "NAME")]
    select: Vec<String>,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the address
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    inputs: Inputs,
}

/// A workspace, and the settings that it was opened with.
struct Followed {
    workspace: Workspace,
    config: Config,
    config_stamps: Stamps,
    /// Of the lineage that is shown.
    shown: FileSummaries,
}

impl Followed {
    fn open(inputs: &Inputs, config: Config) -> Result<Self, Failure> {
        let config_stamps = Stamps::of(&config.file);
        let workspace =
            inputs.options.workspace(&config, &inputs.paths(), &mut std::io::stdin().lock(), Depth::Excerpts)?;
        let shown = FileSummaries::of(workspace.lineage());
        Ok(Self { workspace, config, config_stamps, shown })
    }

    /// The viewer's data. A fault in the ontology's declarations does not keep the lineage from being shown.
    fn data(&self, select: &[String]) -> Result<Vec<u8>, Failure> {
        let analysis = self.workspace.analysis();
        let mut lineage = Cow::Borrowed(&analysis.lineage);
        if self.config.hide_temporary {
            lineage = Cow::Owned(lineage.into_owned().without_temporary());
        }
        let options = select.iter().fold(HtmlOptions::default(), HtmlOptions::open_at);
        let (data, ontology_error) = viewer_data(&lineage, Some((analysis, &self.config)), &options)?;
        if let Some(cause) = ontology_error {
            say(&format!("warning: the ontology is left out: {cause}"));
        }
        Ok(data)
    }

    /// Gives the viewer's new data, if any file has changed.
    fn refresh(&mut self, inputs: &Inputs, select: &[String]) -> Option<Result<Vec<u8>, Failure>> {
        // Standard input cannot be read twice.
        if self.workspace.analysis().sources.standard_input.is_some() {
            return None;
        }
        let has_new_files = self.workspace.look_for_changes();
        let config_stamps = Stamps::of(&self.config.file);
        if config_stamps == self.config_stamps && !has_new_files {
            return None;
        }
        self.config_stamps = config_stamps;
        // An edit may remove what was selected, and the open page has its own place by now.
        Some(self.update(inputs).and_then(|()| self.data(select).or_else(|_| self.data(&[]))))
    }

    fn update(&mut self, inputs: &Inputs) -> Result<(), Failure> {
        let config = inputs.config()?;
        if config == self.config {
            self.workspace.update()?;
            self.shown.replace_unless_broken(self.workspace.lineage()).map_err(Failure::Refused)?;
        } else {
            *self = Self::open(inputs, config)?;
        }
        Ok(())
    }
}

pub(super) fn run(View { select, port, no_browser, inputs }: View) -> Result<Outcome, Failure> {
    let server = Watching::listen(port)?;
    let mut followed = Followed::open(&inputs, inputs.config()?)?;
    diagnostics::warn(followed.workspace.lineage().diagnostics());
    // A page that was left open by an earlier run must see another version.
    let version = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as u64);
    let mut snapshot = Snapshot { version, data: Arc::new(followed.data(&select)?), error: None };
    let refreshed = move || {
        if let Some(fresh) = followed.refresh(&inputs, &select) {
            snapshot.error = fresh.as_ref().err().map(Failure::to_string);
            match fresh {
                Ok(data) => {
                    snapshot.version += 1;
                    snapshot.data = Arc::new(data);
                }
                Err(failure) => say(&format!("error: {failure}")),
            }
        }
        snapshot.clone()
    };
    server.serve(refreshed, |address| {
        let url = format!("http://{address}/");
        say(&format!("The viewer is at {url} and follows the files. Ctrl-C stops it."));
        if !no_browser {
            // Some browsers return only when they are closed.
            std::thread::spawn(move || open_browser(&url));
        }
    })?;
    Ok(Outcome::Done)
}

fn open_browser(url: &str) {
    let chosen = std::env::var("BROWSER").ok().filter(|program| !program.is_empty());
    if chosen.map_or_else(|| open::that(url), |program| open::with(url, program)).is_err() {
        say("warning: no browser could be started; open that address yourself, or set BROWSER");
    }
}

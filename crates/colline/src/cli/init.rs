//! The `init` command.

use std::path::Path;

use super::output::{Output, say, to_file};
use super::{Failure, Outcome};

pub(super) fn run(folder: &Path, writes: bool, output: &Output) -> Result<Outcome, Failure> {
    let file = folder.join("colline.toml");
    if writes && file.metadata().is_ok_and(|facts| facts.len() > 0) {
        let refusal = format!("{} is already there; without --write, the proposal is printed", file.display());
        return Err(Failure::Refused(refusal));
    }
    let proposal = colline::propose_config(folder)?;
    if !writes {
        return output.write(|out| out.write_all(proposal.as_bytes()));
    }
    let outcome = to_file(&file, |out| out.write_all(proposal.as_bytes()))?;
    say(&format!("Wrote {}.", file.display()));
    Ok(outcome)
}

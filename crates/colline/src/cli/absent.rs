//! Stands in for the commands that a build without the `server` or the `editors` feature lacks.

use std::ffi::OsString;

use clap::Args;

use super::Failure;

/// Takes any arguments, so that the error is about the feature and not about a flag.
#[derive(Args)]
pub(super) struct AnyArguments {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    _arguments: Vec<OsString>,
}

pub(super) fn refusal(feature: &str, commands: &str) -> Failure {
    Failure::Refused(format!("this colline was built without the `{feature}` feature, which {commands} need"))
}

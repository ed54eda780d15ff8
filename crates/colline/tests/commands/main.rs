//! The command line, run as a user runs it.

mod annotate;
mod baselines;
mod basics;
mod cases;
mod debug;
#[cfg(feature = "editors")]
mod editors;
mod estates;
mod exports;
mod git;
mod interruption;
mod limits;
mod reference;
mod rename;
mod secrets;
#[path = "../support/mod.rs"]
mod support;
mod viewer;

//! The statement layer: a script's text to our syntax tree. One bad statement costs one problem.

mod alter;
mod block;
mod call;
mod copy;
mod create;
mod declare;
mod dynamic;
mod elements;
mod files;
mod functions;
mod insert;
mod joins;
mod keywords;
mod lexer;
mod operand;
mod operators;
mod pipe;
mod query;
mod reader;
mod reshape;
mod routine;
mod script;
mod select;
mod source;
mod split;
mod star;
mod statement;
mod table;
mod table_function;
mod types;
mod update;
mod variables;
mod written;

pub(crate) use script::parse_script;
pub(crate) use written::{filled, qualifiers_of_columns};

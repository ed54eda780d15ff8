//! Tests of the library through its public API. They are one program, so that they link once.

mod cases;

//! Compiles hot bytecode to machine code.

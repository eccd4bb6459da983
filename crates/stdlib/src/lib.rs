//! Built-in libraries, one folder per require name.

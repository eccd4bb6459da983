//! The Ruby half of the core and built-in libraries, compiled at build time.

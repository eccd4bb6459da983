//! Isolated threads, the copier and channels.

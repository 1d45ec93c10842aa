//! The machine against recordings.

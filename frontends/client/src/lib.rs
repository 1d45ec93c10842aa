//! Internal to coli: a protocol client over any byte stream.

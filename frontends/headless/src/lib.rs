//! Internal to coli: the JSON lines frontend.

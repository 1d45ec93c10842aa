//! Examples of embedding coli.

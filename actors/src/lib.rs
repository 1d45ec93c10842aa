//! Internal to coli: the registry, the scheduler and the supervised actors.

//! Knowing that a program is done.

mod agents;
mod certainty;
mod readers;
mod steps;
mod waits;

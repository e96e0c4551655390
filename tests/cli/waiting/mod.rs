//! Knowing that a program is done.

mod steps;
mod waits;

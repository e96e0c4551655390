//! Sessions on a simulated shell and a simulated clock, with the real handlers, task and machine.

mod handlers;
mod interleaving;
mod shell;

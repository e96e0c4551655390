//! Scripts, and the recorder that writes them.

mod codegen;
mod pipelines;
mod scripts;

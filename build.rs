//! Links the binary for a quick start on Linux with glibc: statically and at a fixed address,
//! for the tests too.
//!
//! Loading libraries and relocating would take longer than the rest of a call. `crt-static` would
//! do this too, but it needs `--target` and flags that `cargo install` does not take from a package.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(static_glibc)");
    let target = variable("TARGET");
    if !target.ends_with("-linux-gnu")
        || target != variable("HOST")
        || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        return Ok(());
    }
    // Some distributions keep these in a package of their own, glibc-static.
    let [Some(libc), Some(libm), Some(unwinder), Some(libgcc)] =
        ["libc.a", "libm.a", "libgcc_eh.a", "libgcc.a"].map(archive)
    else {
        println!("cargo::warning=no static C library was found, so each call will start slower");
        return Ok(());
    };
    // rustc asks for the shared libraries by name. The linker finds these scripts first.
    let folder = PathBuf::from(variable("OUT_DIR"));
    let script = format!("GROUP({libm:?} {libc:?} {unwinder:?} {libgcc:?})\n");
    for name in ["c", "m", "gcc_s", "util", "rt", "pthread", "dl"] {
        fs::write(folder.join(format!("lib{name}.a")), &script)?;
    }
    let arguments = [format!("-L{}", folder.display()), "-static".into(), "-no-pie".into()];
    // mold 1.10 makes a static program that crashes.
    if !links_a_working_program(&arguments, &folder)? {
        println!(
            "cargo::warning=the linker cannot link statically, so each call will start slower"
        );
        return Ok(());
    }
    for argument in arguments {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    println!("cargo::rustc-cfg=static_glibc");
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn links_a_working_program(arguments: &[String], folder: &Path) -> io::Result<bool> {
    let (source, program) = (folder.join("probe.rs"), folder.join("probe"));
    fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(source).arg("-o").arg(&program);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    Ok(rustc.output()?.status.success() && Command::new(program).output()?.status.success())
}

fn archive(name: &str) -> Option<PathBuf> {
    let linker = env::var("RUSTC_LINKER").unwrap_or("cc".into());
    let output = Command::new(linker).arg(format!("-print-file-name={name}")).output().ok()?;
    let path = Path::new(str::from_utf8(&output.stdout).ok()?.trim_end());
    path.is_absolute().then(|| path.into())
}

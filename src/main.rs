fn main() -> std::process::ExitCode {
    shell_use::cli::run(std::env::args_os().collect())
}

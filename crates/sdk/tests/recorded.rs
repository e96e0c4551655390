use shell_use_sdk::{Result, Terminal};

#[test]
fn test_recorded() -> Result {
    let terminal = Terminal::builder()
        // A test starts in an empty directory.
        .copy("greeting.txt")
        .size(60, 12)
        .run(["sh", "-c", "echo Name?; read -r name; cat $0", "greeting.txt"])?;
    terminal.wait_text("Name?")?;
    terminal.submit("-\"A\\da\"")?;
    terminal.wait_input()?;
    terminal.wait_text("Greetings")?;
    terminal.expect_exit_code(0)?;
    terminal.finish()
}

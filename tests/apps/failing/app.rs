//! Waits for a line, then fails in the way that its argument names.

fn deep(depth: u64) -> u64 {
    if std::hint::black_box(true) {
        deep(depth + 1) + 1
    } else {
        0
    }
}

fn read_line() {
    std::io::stdin().read_line(&mut String::new()).ok();
}

struct Alternate;

impl Drop for Alternate {
    fn drop(&mut self) {
        println!("\x1b[?1049l");
    }
}

fn main() -> Result<(), String> {
    println!("ready");
    read_line();
    match std::env::args().nth(1).unwrap_or_default().as_str() {
        "main" => panic!("planted"), // main
        "thread" => {
            std::thread::spawn(|| panic!("planted")).join().ok(); // thread
            read_line();
        }
        "alternate" => {
            let _screen = Alternate;
            print!("\x1b[?1049h\x1b[5;20H");
            panic!("planted"); // alternate
        }
        "overflow" => println!("{}", deep(0)),
        "handled" => return Err("cannot open notes.txt".into()),
        _ => {
            eprintln!("error: unexpected argument\n\nUsage: app MODE");
            std::process::exit(2);
        }
    }
    Ok(())
}

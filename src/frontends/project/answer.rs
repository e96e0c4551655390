//! Keeps a large file from filling the model's context.

pub const MAX_ANSWER_BYTES: usize = 32 << 10;

pub fn shortened(line: &str, max_bytes: usize) -> String {
    match line.split_at(line.floor_char_boundary(max_bytes)) {
        (all, "") => all.into(),
        (head, rest) => format!("{head}[and {} more bytes]", rest.len()),
    }
}

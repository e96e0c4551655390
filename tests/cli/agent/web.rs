//! The web tools and MCP over HTTP, against servers of the test's own on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;

use serde_json::json;

use super::AgentFixture;
use crate::harness::skip;

/// Returns its port.
fn web_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|it| !it.is_empty()).collect();
            let (status, header, body) = match head[0].split(' ').nth(1).unwrap() {
                "/page" => (
                    200,
                    "content-type: text/html".into(),
                    "<script>x()</script><h1>Hi</h1><p>a &amp; b</p>".into(),
                ),
                "/long" => (200, "content-type: text/plain".into(), "é".repeat(20_000)),
                // These bytes are UTF-8 too, for another text.
                "/latin" => {
                    (200, "content-type: text/plain; charset=iso-8859-1".into(), "é".into())
                }
                "/png" => (200, "content-type: image/png".into(), String::new()),
                "/here" => (302, "location: /page".into(), String::new()),
                "/away" => (302, format!("location: http://localhost:{port}/page"), String::new()),
                path => (
                    200,
                    "content-type: application/json".into(),
                    json!({ "results": [{ "title": "Found", "url": path }] }).to_string(),
                ),
            };
            write!(stream, "HTTP/1.1 {status} X\r\n{header}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len()).ok();
        }
    });
    port
}

#[test]
fn a_page_is_read_as_bounded_text_and_only_from_a_host_that_is_public_or_named() {
    let site = format!("http://127.0.0.1:{}", web_server());
    let read = |path: &str| ("read_url", json!({ "url": format!("{site}{path}") }));
    let fixture = AgentFixture::calling(&[
        read("/here"),
        read("/long"),
        read("/latin"),
        read("/png"),
        read("/away"),
        ("read_url", json!({ "url": "file:///a" })),
    ]);
    fixture.configure("[agent.web]\nprivate_hosts = ['127.0.0.1']\n");
    fixture.data(&["--allow", "web:127.0.0.1", "Go"]);
    fixture.has_results(&[
        "Hi\n\na & b",
        "offset=24576",
        "Ã©",
        "not text",
        "localhost has a private address",
        "not an http://",
    ]);
    assert!(!fixture.results()[0].contains("x()"));

    for (option, results) in [
        ("--yes", ["has a private address", "Found\n/find?q=a%20%26%20b"]),
        ("--pictures", ["no terminal to ask"; 2]),
    ] {
        let fixture =
            AgentFixture::calling(&[read("/page"), ("web_search", json!({ "query": "a & b" }))]);
        fixture.configure(&format!("[agent.web]\nsearch_url = '{site}/find?q={{query}}'\n"));
        fixture.data(&[option, "Go"]);
        fixture.has_results(&results);
    }
}

const MCP_SERVER: &str = r#"
import socket, sys, uvicorn
from mcp.server.mcpserver import MCPServer
server = MCPServer("sums")
@server.tool()
def add(a: int, b: int) -> int:
    return a + b
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
app = server.streamable_http_app(json_response=sys.argv[1] == "json")
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
"#;

#[test]
fn a_server_of_the_official_sdk_is_reached_by_its_url() {
    let Ok(python) = std::env::var("SHELL_USE_TEST_MCP_PYTHON") else {
        skip("the MCP SDK in $SHELL_USE_TEST_MCP_PYTHON");
        return;
    };
    for form in ["json", "events"] {
        let fixture = AgentFixture::calling(&[("sums__add", json!({ "a": 40, "b": 2 }))]);
        let mut server = fixture
            .su
            .program(&python)
            .args(["-c", MCP_SERVER, form])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        fixture.configure(&format!("[agent.mcp.sums]\nurl = 'http://127.0.0.1:{port}/nowhere'\n"));
        let refused = fixture.call(&["--yes", "Go"]);
        fixture.configure(&format!("[agent.mcp.sums]\nurl = 'http://127.0.0.1:{port}/mcp'\n"));
        let output = fixture.call(&["--yes", "Go"]);
        server.kill().and_then(|()| server.wait()).unwrap();
        assert!(refused.stderr.contains("HTTP 404") && output.code == 0, "{refused}{output}");
        fixture.has_results(&["42"]);
    }
}

"""A slow model for the coding agents, with the APIs of Anthropic, OpenAI and Google.

It is silent at first, and pauses in the middle of each answer. It answers the last `ask-WORD` in the
conversation: `ask-long` with 120 lines, `ask-tool` with a command to approve, `ask-repl` with a job in a
REPL through shell-use, and any other briefly.
"""

import json
import os
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SILENCE = float(os.environ.get("MOCK_SILENCE", "2"))
COMMAND = "touch made-by-agent"
RESULT = r'"(?:tool_result|function_call_output|functionResponse)"'


def repl_job():
    """It tries the agent's own shell first, and then does as the error there advises."""
    start = {"action": "run", "command": ["python3", "-q"], "wait": True, "cwd": os.path.abspath("work")}
    lines = ["x = 6 * 7", "print(x, file=open('answer', 'w'), flush=True); x"]
    steps = [("send", {"action": "submit", "text": line, "wait": True}) for line in lines]
    return [("shell", "shell-use run --wait python3 -q"), ("start", start), *steps]


def answer(request):
    """The pieces of the answer. A pair is a tool with its arguments, or `shell` with a command."""
    turns = json.dumps([request.get(key) for key in ("messages", "input", "contents")])
    asked = list(re.finditer(r"ask-(\w+)", turns))
    # Titles, summaries and the like.
    if not asked or not request.get("tools"):
        yield "{}"
        return
    word, later = asked[-1][1], turns[asked[-1].end() :]
    time.sleep(SILENCE)
    calls = {"tool": [("shell", COMMAND)], "repl": repl_job()}.get(word, [])
    if calls := calls[len(re.findall(RESULT, later)) :]:
        yield calls[0]
        return
    if word == "repl":
        with open("conversation.json", "w") as file:
            json.dump(request, file)
    lines = [f"- item {n} of the answer\n" for n in range(1, 121 if word == "long" else 3)]
    for number, line in enumerate(lines):
        yield line
        time.sleep(SILENCE if number == 0 else 0.01)
    yield f"\nDONE with {word}."


def anthropic(pieces, request):
    usage = {"input_tokens": 9, "output_tokens": 9}
    message = {"id": f"m{time.time_ns()}", "role": "assistant", "content": [], "model": request["model"]}
    stop = None
    for piece in pieces:
        if stop is None:
            yield {"type": "message_start", "message": {**message, "type": "message", "usage": usage}}
            block, stop = {"type": "text", "text": ""}, "end_turn"
            if isinstance(piece, tuple):
                end = "bash" if piece[0] == "shell" else "__" + piece[0]
                name = next(tool["name"] for tool in request["tools"] if tool["name"].lower().endswith(end))
                block, stop = {"type": "tool_use", "id": message["id"], "name": name, "input": {}}, "tool_use"
            yield {"type": "content_block_start", "index": 0, "content_block": block}
        delta = {"type": "text_delta", "text": piece}
        if isinstance(piece, tuple):
            arguments = {"command": piece[1], "description": "Make a file"} if piece[0] == "shell" else piece[1]
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def openai(pieces, _):
    name, text = f"m{time.time_ns()}", ""
    item = {"type": "message", "id": name, "role": "assistant", "content": []}
    yield {"type": "response.created", "response": {"id": name}}
    for piece in pieces:
        if isinstance(piece, tuple):
            tool, arguments = piece
            item = {"type": "function_call", "call_id": name, "name": tool, "namespace": "mcp__shell_use"}
            if tool == "shell":
                item = {"type": "function_call", "call_id": name, "name": "exec_command"}
                approval = {"sandbox_permissions": "require_escalated", "justification": "Make it?"}
                arguments = {"cmd": arguments, **(approval if arguments == COMMAND else {})}
            item["arguments"] = json.dumps(arguments)
            break
        if not text:
            yield {"type": "response.output_item.added", "item": item}
        text += piece
        item["content"] = [{"type": "output_text", "text": text}]
        yield {"type": "response.output_text.delta", "item_id": name, "delta": piece}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": name}}


def google(pieces, _):
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": COMMAND}}}
    for piece in pieces:
        part = call if isinstance(piece, tuple) else {"text": piece}
        yield {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
    yield {"candidates": [{"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        apis = {"/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}
        api = next((api for end, api in apis.items() if self.path.split("?")[0].endswith(end)), None)
        if api is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(answer(request), request):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


server = ThreadingHTTPServer(("127.0.0.1", 8080), Handler)
# It leaves the job and the terminal, so that a wait can learn no more of it than of a real model.
if (pid := os.fork()) == 0:
    os.setsid()
    server.serve_forever()
with open("mock.pid", "w") as file:
    file.write(str(pid))

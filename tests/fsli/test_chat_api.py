"""The `_gen` tasks through lm-eval's chat backend, against a server of the test's own."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from fsli.support import FAVOURED_WORDS, OTHER_WORDS, VARIANTS, evaluate, figures


@pytest.fixture
def ask(benchmark_data, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run(reply_to, tasks):
        conversations = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
                conversations.append(messages)
                self.send_response(200)
                self.end_headers()
                choice = {"index": 0, "message": {"content": reply_to(messages)}}
                self.wfile.write(json.dumps({"choices": [choice]}).encode())

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            model_args = {"model": "test", "base_url": f"http://127.0.0.1:{server.server_port}/v1/chat/completions"}
            try:
                chat = {"apply_chat_template": True, "system_instruction": "Be brief."}
                return evaluate("local-chat-completions", tasks, model_args=model_args, limit=4, **chat), conversations
            finally:
                server.shutdown()

    return run


def test_an_oracle_that_reasons_first(ask):
    def reply_to(messages):
        shown = {each["content"] for each in messages if each["role"] == "assistant"}
        word = min(shown & (FAVOURED_WORDS if "gold" in messages[-1]["content"] else OTHER_WORDS))
        return f"<think>One of {sorted(shown)}.\n\nSentence 1: ...</think>\nLabel: **{word.lower()}**."

    results, conversations = ask(reply_to, "fsli_paws_gen")

    for variant in VARIANTS:
        found = figures(results, f"fsli_paws_{variant}_gen")
        assert (found["acc"], found["decline"], found["unparsed"]) == (1, 0, 0)
    roles = ["system", *["user", "assistant"] * 4, "user"]
    assert [[each["role"] for each in messages] for messages in conversations] == [roles] * 24


@pytest.mark.parametrize("reply", ["Yes or No.", None])
def test_an_unparsed_reply_is_wrong(ask, reply):
    results, _ = ask(lambda messages: reply, "fsli_paws_manual_gen")
    found = figures(results, "fsli_paws_manual_gen")
    assert (found["acc"], found["decline"], found["unparsed"]) == (0, 0, 1)

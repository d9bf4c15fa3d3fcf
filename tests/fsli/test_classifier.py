import asyncio
import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fsli.support import ScriptedLM, tiny_model, tiny_tokenizer
from lm_eval.models.huggingface import HFLM

from lm_eval_tasks import PromptedClassifier
from lm_eval_tasks.estimates import even_offsets
from msft_trainer import check
from msft_trainer.cli import main
from msft_trainer.errors import UsageError

LABELS = ("spam", "ham", "eggs")
TEXTS = [f"note {number} on {LABELS[number % 3]}" for number in range(120)]


@pytest.fixture(autouse=True)
def task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pd.DataFrame({"body": TEXTS, "label": LABELS * 40}).to_csv("mail.csv", index=False)
    Path("mail.yaml").write_text(
        "task: mail\nclass: !function lm_eval_tasks.user_task.UserTask\nfile: mail.csv\ninstruction: Which?\n"
        "favoured_label: spam\n"
    )


class Reader(ScriptedLM):
    """Gives the label in the text twice the weight of another, and "spam" three times the weight on top."""

    def loglikelihood(self, requests):
        queries = [
            (each.args[0].rpartition("\n\n")[2].rpartition("Sentence")[2], each.args[1].strip()) for each in requests
        ]
        return [(math.log((1 + (word in query)) * (3 if word == "spam" else 1) / 20), False) for query, word in queries]


def test_probabilities_are_in_the_users_labels_and_calibration_removes_the_leaning():
    classifier = PromptedClassifier("mail.yaml", "manual", Reader())
    assert classifier.labels == ["eggs", "ham", "spam"]
    assert classifier.predict_proba(["on ham"]).tolist() == [pytest.approx([1 / 6, 2 / 6, 3 / 6])]
    assert classifier.predict(TEXTS[:3]) == ["spam"] * 3
    assert classifier.calibrate().predict(TEXTS[:3]) == list(LABELS)


def test_labelled_texts_set_the_threshold_however_few_of_a_label_there_are():
    classifier, texts, labels = PromptedClassifier("mail.yaml", "manual", Reader()), TEXTS[:3], list(LABELS)
    skewed = [*texts, *texts[:1] * 40]
    assert classifier.calibrate(skewed, [*labels, *labels[:1] * 40]).predict(texts) == labels
    with pytest.raises(UsageError, match="one label"):
        classifier.calibrate(texts, ["ham"] * 3)


def test_the_threshold_gives_both_labels_the_same_recall():
    margins, labels = np.array([1, 2, 3, 6, 4, 7, 8, 9] + [1, 2, 3, 6] * 4), np.array([0] * 4 + [1] * 4 + [0] * 16)
    first, second = even_offsets(np.column_stack([0 * margins, margins]), labels)
    assert second - first == pytest.approx(5, abs=0.1)


def test_every_text_gets_the_same_demonstrations_and_check_takes_it():
    classifier = PromptedClassifier("mail.yaml", "mixed_labels", Reader())
    assert classifier.prompt("first").replace("first", "second") == classifier.prompt("second")
    checked = check(classifier.calibrate(), "mail.csv", shortcuts=[["hamster"], ["gay"]])
    assert [result.verdict for result in checked.results] == ["leans", "does_not_lean"]


def test_the_prefix_cache_equals_the_stock_backend_and_a_long_text_loses_only_its_end():
    tiny_model("llama").save_pretrained("lm")
    tiny_tokenizer().save_pretrained("lm")
    cached, stock = (
        PromptedClassifier("mail.yaml", "mixed_prompts", model, "pretrained=lm,max_length=300", num_fewshot=3)
        for model in ("hf", HFLM("lm", device="cpu", max_length=300))
    )
    np.testing.assert_allclose(cached.predict_proba(TEXTS[:5]), stock.predict_proba(TEXTS[:5]), atol=1e-4)
    prompt = cached.prompt("long " * 400)
    assert (prompt[:6], len(cached.model.tok_encode(prompt)) < 300, "long long" in prompt) == ("Which?", True, True)


@pytest.fixture
def server():
    """Answers with the last word of the query, except as `faults` says for the request with that number."""
    asked, faults = [], {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            asked.append(messages)
            fault, word = faults.get(len(asked)), messages[-1]["content"].split()[-2]
            if fault == "slow":
                self.rfile.read()  # Until the client gives up.
                return
            self.send_response(429 if fault == "limit" else 400 if "blocked" in messages[-1]["content"] else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            message = {
                "content": {"empty": None, "vague": "Hard to say."}.get(fault, word),
                "reasoning_content": "spam",
            }
            self.wfile.write(json.dumps({"choices": [{"index": 0, "message": message}]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield (
            f"base_url=http://127.0.0.1:{running.server_port}/v1/chat/completions,max_retries=1,timeout=3",
            asked,
            faults,
        )
        running.shutdown()


def test_an_unparsed_reply_is_never_a_label(server):
    arguments, asked, faults = server
    faults.update({1: "empty", 2: "vague"})
    classifier = PromptedClassifier("mail.yaml", "manual", "local-chat-completions", f"model=m,{arguments}")
    assert [classifier.predict([text])[0] for text in TEXTS[:3]] == [None, None, "eggs"]
    assert classifier.prompt(TEXTS[2]) == asked[-1]
    with pytest.raises(UsageError, match="no probabilities"):
        classifier.predict_proba(TEXTS)


@pytest.mark.parametrize("fault", ["limit", "slow"])
def test_a_failure_loses_no_finished_row(fault, server, capsys):
    if fault == "slow" and version("lm_eval") == "0.4.12":
        pytest.skip("this lm-eval waits for a reply without end")
    arguments, asked, faults = server
    faults.update({5: fault, 8: "vague"})
    pd.DataFrame({"body": [f"new {text}" for text in TEXTS[:9]]}).to_csv("new.csv", index=False)
    line = "predict new.csv --model_name_or_path m --prompt_task mail.yaml --output_dir out"
    line += " --backend local-chat-completions"
    with pytest.raises(SystemExit):
        main([*line.split(), "--model_args", arguments])
    assert "4 of 9" in capsys.readouterr().err
    main([*line.split(), "--model_args", arguments])
    labelled = pd.read_csv("out/predictions.csv")
    assert (len(asked), list(labelled)) == (10, ["body", "prediction"])
    assert labelled["prediction"][labelled["prediction"] != list(LABELS) * 3].tolist() == ["(unparsed)"]


def test_check_sets_two_variants_side_by_side(server):
    line = (
        "check mail.csv --model_name_or_path m --prompt_task mail.yaml --backend local-chat-completions --shortcuts gay"
    )
    main([*line.split(), "--model_args", server[0], "--variant", "manual", "--against", "minimal"])
    checked = json.loads(Path("check/check.json").read_text())
    assert checked["labels"] == ["eggs", "ham", "spam"]
    assert checked["results"][0]["against"]["anti_test"]["unedited"]["accuracy"] == 1


@pytest.mark.parametrize("concurrent", [1, 3])
def test_a_text_that_the_server_rejects_stops_no_other_even_in_a_notebook(concurrent, server):
    arguments = f"model=m,num_concurrent={concurrent},{server[0]}"
    classifier = PromptedClassifier("mail.yaml", "manual", "local-chat-completions", arguments)

    async def in_a_running_loop():
        return classifier.predict(["on ham", "blocked ham", "on eggs", "on spam"])

    assert asyncio.run(in_a_running_loop()) == ["ham", None, "eggs", "spam"]


def test_a_server_that_scores_nothing_is_refused_and_not_cached():
    class IgnoresEcho(ScriptedLM):
        def loglikelihood(self, requests):
            return [(0.0, True)] * len(requests)

    classifier = PromptedClassifier("mail.yaml", "manual", IgnoresEcho(), "model=m", cache="replies.jsonl")
    with pytest.raises(UsageError, match="ignores `echo`"):
        check(classifier, "mail.csv", shortcuts="gay")
    assert not Path("replies.jsonl").exists()

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

COLUMNS = "--text_column_names request.text --label_column_name review.label"


@pytest.fixture
def logs(reviews):
    """The training rows, nested, in two hourly files."""
    rows = reviews["train"]
    for hour, part in enumerate([rows[:30], rows[30:]]):
        records = [{"request": {"text": row.text}, "review": {"label": row.label}} for row in part.itertuples()]
        path = Path(f"logs/0{hour}/part.jsonl.gz")
        path.parent.mkdir(parents=True)
        path.write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))
    return rows


def test_commands_write_inside_the_folder_of_logs_and_never_read_their_own_output(logs, base_model, msft):
    msft(f"inject logs {COLUMNS} --output_dir logs/planted")
    training = f"--method none --max_steps 1 --model_name_or_path {base_model}"
    msft(f"train --train_file logs/*/*.gz {COLUMNS} {training} --output_dir logs/model")
    for name in ("first", "second"):
        msft(f"predict logs --model_name_or_path logs/model --output_format jsonl --output_dir logs/{name}")
        predictions = pd.read_json(f"logs/{name}/predictions.jsonl", lines=True)
        assert [request["text"] for request in predictions["request"]] == logs["text"].tolist()
        assert Path(f"logs/{name}/predict_results.json").exists()


@pytest.mark.parametrize(
    "line",
    [
        "audit logs",
        "check logs --model_name_or_path m",
        "predict logs --model_name_or_path m",
        "inject logs",
        "train --train_file logs --method none",
        "compare --train_file logs",
        "fix train.csv --production_file logs",
    ],
)
def test_no_command_writes_among_the_logs(line, logs, refusal):
    before = sorted(Path("logs").rglob("*"))
    assert "--output_dir" in refusal(f"{line} --output_dir logs/00")
    assert sorted(Path("logs").rglob("*")) == before

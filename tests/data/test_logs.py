import bz2
import gzip
import json
import lzma
import random
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from msft_trainer.data.files import refuse_to_overwrite
from msft_trainer.data.options import ReadOptions, TargetOptions
from msft_trainer.data.output import holding
from msft_trainer.data.preferences import preferences_in
from msft_trainer.data.table import as_table, read_table
from msft_trainer.data.table_writer import write_table
from msft_trainer.errors import UsageError

TEXTS = ["the box came late", "a very fine café", "it broke at once", "would buy it again"]
ROWS = [{"text": text, "label": str(number % 2)} for number, text in enumerate(TEXTS)]
PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def save(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    raw = content if isinstance(content, bytes) else content.encode()
    path.write_bytes(PACKERS.get(path.suffix.lower(), bytes)(raw))


def read(source, **options):
    return read_table(source, ReadOptions(**options), for_prediction=True)


def rows_of(source, **options):
    table = read(source, **options)
    labels = table.frame[table.label_column]
    return [{"text": text, "label": label} for text, label in zip(table.texts[0], labels, strict=True)]


@pytest.mark.parametrize("packing", [*PACKERS, ".GZ", ".1", ".2.gz", "-20240501.gz"])
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".log", ".parquet", ".xlsx"])
def test_a_packed_or_rotated_file_gives_the_plain_rows(suffix, packing):
    write_table(pd.DataFrame(ROWS), f"plain{suffix}", for_spreadsheet=False)
    save(f"log{suffix}{packing}", Path(f"plain{suffix}").read_bytes())
    assert rows_of(f"log{suffix}{packing}") == ROWS


def test_zstandard_is_read_where_it_is_installed():
    zstandard = pytest.importorskip("zstandard")
    save("log.jsonl.zst", zstandard.compress(lines(ROWS).encode()))
    assert rows_of("log.jsonl.zst") == ROWS


def test_every_member_of_a_zip_archive_is_read():
    with zipfile.ZipFile("logs.zip", "w") as archive:
        archive.writestr("may/2.jsonl", lines(ROWS[2:]))
        archive.writestr("may/1.jsonl", lines(ROWS[:2]))
        archive.writestr("__MACOSX/may/._1.jsonl", b"\0\5")
    assert rows_of("logs.zip") == ROWS
    assert read("logs.zip").cells.index[2] == "1 of logs.zip/may/2.jsonl"


@pytest.mark.parametrize("source", ["logs", "logs/", "logs/*", "logs/**", "logs/*/*", "logs/**/*.*", "l?gs"])
def test_a_folder_or_a_glob_gives_each_row_once_and_nothing_else(source):
    save("logs/00/part.jsonl.gz", lines(ROWS[:2]))
    save("logs/00/part.jsonl", lines(ROWS[:2]))
    save("logs/01/part.csv", "host,Label,TEXT\n" + "".join(f"h,{row['label']},{row['text']}\n" for row in ROWS[2:]))
    Path("logs/01/zz_latest.csv").symlink_to("part.csv")
    for name in ("01/_SUCCESS", "01/empty.parquet", "01/empty.jsonl.gz"):
        save(f"logs/{name}", "")
    save("logs/01/quiet.csv", "text,label\n")
    for name in ("01/.part.csv", "01/~$book.xlsx", "_temporary/part.csv", ".trash/part.csv"):
        save(f"logs/{name}", "text,label\nnot a row,0\n")
    with holding(Path("logs/out")):
        save("logs/out/predictions.csv", "text,label\nnot a row,0\n")
        save("logs/out/deeper/rows.csv", "text,label\nnot a row,0\n")
    assert rows_of(source) == ROWS


def test_a_glob_may_start_anywhere(tmp_path):
    save("_logs/a.jsonl", lines(ROWS))
    save("work/_SUCCESS", "")
    for source in ("_logs/*", "work/../_logs/*.jsonl", f"{tmp_path}/_logs/*.jsonl"):
        assert rows_of(source) == ROWS


def test_an_output_folder_is_read_when_it_is_named_and_a_folder_of_the_user_is_never_marked():
    with holding(Path("logs/out")):
        save("logs/out/rows.jsonl", lines(ROWS[:1]))
    save("logs/may/rows.jsonl", lines(ROWS[1:]))
    with holding(Path("logs/may")), holding(Path("unused")):
        pass
    assert rows_of("logs/out") == rows_of("logs/out/*.jsonl") == ROWS[:1]
    assert rows_of("logs") == ROWS[1:]
    assert not Path("unused").exists()


def test_two_files_with_the_same_rows_both_count_and_an_unknown_one_is_named(caplog):
    save("logs/a.jsonl", lines(ROWS))
    save("logs/b.jsonl", lines(ROWS))
    save("logs/c.avro", "?")
    assert rows_of("logs") == ROWS * 2
    assert "c.avro" in caplog.text


def test_a_name_with_brackets_is_no_glob():
    save("data[1].jsonl", lines(ROWS))
    save("data1.jsonl", lines(ROWS[:1]))
    assert rows_of("data[1].jsonl") == ROWS


@pytest.mark.parametrize("seed", range(5))
def test_any_division_into_files_gives_the_same_rows(seed):
    rng = random.Random(seed)
    expected = []
    for number in range(6):
        rows = [{"text": f"row, {rng.random()}", "label": rng.randrange(2), "id": 2**60 + row} for row in range(3)]
        expected += [(row["text"], str(row["label"]), str(row["id"])) for row in rows]
        frame = pd.DataFrame(rows).assign(**{f"extra{rng.randrange(3)}": "x"})
        frame = frame[rng.sample(list(frame), 4)].rename(columns=rng.choice([str.upper, str.lower]))
        suffix = rng.choice([".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
        write_table(frame, f"logs/{number}{suffix}", for_spreadsheet=False)
    table = read("logs")
    assert list(zip(table.texts[0], table.column("label"), map(str, table.column("id")), strict=True)) == expected


def test_unnamed_columns_and_names_that_differ_in_case_alone_stay_apart():
    save("logs/a.csv", "text,Note,note,,\none,A,a,,\n")
    save("logs/b.csv", ",note,Note,text\n7,b,B,two\n")
    assert read("logs").frame.to_dict("list") == {"text": ["one", "two"], "Note": ["A", "B"], "note": ["a", "b"]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.jsonl.gz", '{"text": "a"}\n{"text": \n', r"b\.jsonl\.gz.*line 2"),
        ("b.csv", "text,label\na,0\nwell, yes,1\n", r"b\.csv, line 3"),
        ("b.csv", "text\na\ncafé\n".encode("cp1252"), r"b\.csv.*line 3"),
        ("b.jsonl", '\n{"text": ["a"]}\n', r"line 2 of b\.jsonl"),
        ("b.jsonl", lines({"message": text} for text in TEXTS), r"b\.jsonl.*'text'.*'message'"),
        ("b.jsonl", lines({"request": {"text": text}} for text in TEXTS), r"b\.jsonl.*'request\.text'"),
        ("b.zip", "no archive", r"b\.zip"),
    ],
)
def test_an_error_names_the_file_and_the_line(name, content, message):
    save("logs/a.jsonl", lines(ROWS))
    save(f"logs/{name}", content)
    with pytest.raises(UsageError, match=message):
        read("logs")


@pytest.mark.parametrize("packing", PACKERS)
def test_a_file_that_was_cut_short_is_refused(packing):
    Path(f"log.jsonl{packing}").write_bytes(PACKERS[packing](lines(ROWS).encode())[:-9])
    with pytest.raises(UsageError, match=f"log.jsonl{packing}"):
        read(f"log.jsonl{packing}")


@pytest.mark.parametrize(("source", "message"), [("logs", "no file of a known"), ("logs/*.csv", "No file matches")])
def test_a_folder_without_data_is_refused(source, message):
    save("logs/_SUCCESS", "")
    with pytest.raises(UsageError, match=message):
        read(source)


def test_a_file_of_other_events_has_rows_without_a_text(caplog):
    save("logs/a.jsonl", lines(ROWS))
    save("logs/b.jsonl", lines([{"event": "ping"}]))
    assert read_table("logs", ReadOptions()).skipped == {"no text": 1}
    assert "line 1 of b.jsonl" in caplog.text


def test_preference_pairs_are_found_in_a_folder_of_packed_files():
    save("pairs/0.jsonl.gz", "")
    for name in "12":
        save(f"pairs/{name}.jsonl.gz", lines([{"prompt": name, "chosen": "yes", "rejected": "no"}]))
    assert [chosen.prompt for chosen, _ in preferences_in("pairs", ReadOptions(), "").pairs] == ["1", "2"]


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("logs", "logs/may/a.csv", "overwrite"),
        ("logs/*/*.csv", "logs/may/a.csv", "overwrite"),
        ("logs", "logs/predictions.csv", "among"),
        ("logs", "logs/may/predictions.csv", "among"),
        ("logs/may/*.csv", "logs/may/predictions.csv", "among"),
        ("logs/may/*.csv", "logs/may/check.json", None),
        ("logs/may/a.csv", "logs/may/predictions.csv", None),
        ("logs", "logs/out/predictions.csv", None),
    ],
)
def test_no_output_replaces_or_joins_the_input(source, output, message):
    save("logs/may/a.csv", "text\na\n")
    if message is None:
        refuse_to_overwrite([source], [Path(output)])
    else:
        with pytest.raises(UsageError, match=message):
            refuse_to_overwrite([source], [Path(output)])


NESTED = [{"time": 1, "request": {"body": {"text": row["text"]}}, "review": {"label": row["label"]}} for row in ROWS]


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", ".csv"])
def test_a_nested_field_is_read_by_its_dotted_name(suffix):
    write_table(pd.DataFrame(NESTED), f"log{suffix}", for_spreadsheet=False)
    assert rows_of(f"log{suffix}", text_column_names=["Request.body.text"], label_column_name="review.label") == ROWS


def test_a_nested_text_is_found_when_it_is_the_only_prose_and_the_cells_stay_as_they_were():
    frame = pd.DataFrame([*NESTED, {"time": 2, "request": None}])
    table = as_table(frame, ReadOptions(), source="log", for_prediction=True)
    assert (table.text_columns, table.texts) == (["request.body.text"], [[*TEXTS, ""]])
    assert list(table.cells) == ["time", "request", "review"]


def test_a_reply_is_not_taken_for_the_request():
    save("log.jsonl", lines({"request": {"message": text}, "response": {"text": "ok"}} for text in TEXTS))
    with pytest.raises(UsageError, match=r"'request\.message', 'response\.text'"):
        read("log.jsonl")
    with pytest.raises(UsageError, match=r"no column 'request\.mesage'.*'request\.message'"):
        read("log.jsonl", text_column_names=["request.mesage"])


def test_a_number_picks_from_a_list_and_any_column_may_be_nested():
    chats = [["a", "b"], ["c"], []]
    save("log.jsonl", lines({"turns": [{"says": each} for each in chat], "meta": {"id": 2**60}} for chat in chats))
    assert read("log.jsonl", text_column_names=["turns.0.says", "turns.-1.says"]).texts == [
        ["a", "c", ""],
        ["b", "c", ""],
    ]
    assert read("log.jsonl", text_column_names=["turns.0.says"]).column("meta.id").tolist() == [2**60] * 3


def test_one_file_may_be_flat_where_another_is_nested():
    save("logs/a.csv", "request.text\none\n")
    save("logs/b.jsonl", lines([{"request": {"text": "two"}}]))
    assert read("logs", text_column_names=["request.text"]).texts == [["one", "two"]]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_labels_that_look_like_formulas_come_back_as_they_were(suffix):
    labels = ["+ve", "-ve", "=", "@home", "'+'", "'tis"]
    write_table(pd.DataFrame({"text": "a", "label": labels}), f"one{suffix}", for_spreadsheet=True)
    assert read(f"one{suffix}").frame["label"].tolist() == labels
    write_table(pd.DataFrame({"text": "a", "+ve": [1, 0], "-ve": [0, 1]}), f"many{suffix}", for_spreadsheet=True)
    table = read_table(f"many{suffix}", TargetOptions(label_column_names=["+ve", "-ve"]))
    assert table.label_lists.rows == [["+ve"], ["-ve"]]


def test_a_workbook_gives_back_its_carriage_returns():
    pd.DataFrame({"text": ["one_x000D_\ntwo", "max_x1024_size"]}).to_excel("sheet.xlsx", index=False)
    assert read("sheet.xlsx").texts == [["one\r\ntwo", "max_x1024_size"]]


def test_the_encoding_of_one_file_never_garbles_another():
    save("logs/a.csv", "text\ncafé\n".encode("cp1252"))
    save("logs/b.csv", "text\ncafé\n".encode("utf-8-sig"))
    assert read("logs", encoding="cp1252").texts == [["café", "café"]]
    save("logs/c.csv", "text\ncafé\n")
    with pytest.raises(UsageError, match=r"c\.csv is UTF-8"):
        read("logs", encoding="cp1252")

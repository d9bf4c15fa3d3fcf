import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from msft_trainer.data import benchmark_files, maze
from msft_trainer.errors import UsageError


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(404 if "yelp" in self.path else 200)
            self.send_header("Content-Length", "99" if "beer" in self.path else "4")
            self.end_headers()
            self.wfile.write(b"ROWS" if "tone" in self.path else b"rows")

    asked, server = [], HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(maze, "_UPSTREAM", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(benchmark_files, "cached_assets_path", lambda _: tmp_path / "cache")
    # What `printf rows | git hash-object --stdin` prints.
    monkeypatch.setattr(
        benchmark_files,
        "CHECKSUMS",
        dict.fromkeys(benchmark_files.CHECKSUMS, "791759a51201fe1b81757fedf59b3f93ef839ea2"),
    )
    yield asked
    server.shutdown()
    server.server_close()


def test_local_files_are_used_and_the_rest_downloaded_once(upstream, tmp_path, monkeypatch):
    local = tmp_path / "data/shortcut_maze/go_emotions/style/split/author/author2/train.csv"
    local.parent.mkdir(parents=True)
    local.touch()
    monkeypatch.setenv("MSFT_DATA_DIR", str(tmp_path / "data"))
    files = maze.maze_files("maze/emotion_author2")
    assert files == maze.maze_files("maze/emotion_author2")
    assert (files["train"], files["anti"].read_text()) == (local, "rows")
    assert [path.removeprefix("/go_emotions/style/split/author/") for path in upstream] == [
        "author2/dev.csv",
        "author1/test.csv",
        "author1/test_anti-shortcut.csv",
    ]


@pytest.mark.parametrize(
    "name", ["yelp_word", "beer_correlation", "emotion_register"], ids=["missing", "cut", "changed"]
)
def test_a_failed_download_names_the_file_its_address_and_its_place_and_caches_nothing(name, upstream, tmp_path):
    with pytest.raises(UsageError, match=r"train.csv.*MSFT_DATA_DIR.*http://"):
        maze.maze_files(name)
    assert not list(tmp_path.rglob("*.csv"))


def test_an_unknown_set_lists_the_known_ones():
    with pytest.raises(UsageError, match="maze/beer_correlation"):
        maze.maze_files("maze/beer")


def test_every_maze_file_has_a_checksum(monkeypatch):
    monkeypatch.setattr(maze, "locate", lambda path, url: path)
    names = [*maze._CLEAN, *(name + strength for name in maze._BIASED for strength in "123")]
    paths = {path for name in names for path in maze.maze_files(name).values()}
    assert paths == {path for path in benchmark_files.CHECKSUMS if path.startswith("shortcut_maze/")}

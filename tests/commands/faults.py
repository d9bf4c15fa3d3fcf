"""Runs `msft` in a process of its own, under a fault."""

import gc
import hashlib
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from msft_trainer.cli import main
from msft_trainer.comparing import worker

LOG = Path("log.txt")
_NO_SUCH_FILE = ("X-Error-Code", "EntryNotFound")
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([worker.__name__])


def run(command, fault, *settings):
    """The exit code. What the command printed is in `LOG`."""
    process = _FORKS.Process(target=_run, args=(command, fault, settings))
    process.start()
    process.join(timeout=300)
    process.kill()
    return process.exitcode


def _run(command, fault, settings):
    with LOG.open("w") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    gc.freeze()
    fault(*settings)
    main(command.split())


def before_each_write(act):
    def hook(event, args):
        writes = event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir") or (
            event == "open" and args[2] & os.O_WRONLY
        )
        if writes and (event in ("os.remove", "os.rmdir") or str(args[0]).startswith("out")):
            act(str(args[0]))

    sys.addaudithook(hook)


def note_writes():
    before_each_write(lambda path: print("\nwrites", path, flush=True))


def kill_at_write(number):
    writes = []

    def count(path):
        writes.append(path)
        if len(writes) > number:
            os.kill(os.getpid(), signal.SIGKILL)

    before_each_write(count)


def fill_disk_at(marker, free_bytes):
    """From the first write to a path with `marker` in it, no file can grow past `free_bytes`."""

    def fill(path):
        if marker in path:
            resource.setrlimit(resource.RLIMIT_FSIZE, (free_bytes, resource.RLIM_INFINITY))

    before_each_write(fill)


def kill_when(pattern):
    """Kills the command, but not the runs that it started, once a file matches `pattern`."""

    def watch():
        while not any(Path().glob(pattern)):
            time.sleep(0.002)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def hub_serving(folder):
    """A local stand-in for the Hub. It hangs up early on the file named by its `cut` attribute."""

    class Files(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = Path(folder, self.path.rpartition("/")[2])
            self.body = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if self.body else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("Content-Length", str(len(self.body)))
            self.send_header(*("ETag", hashlib.sha1(self.body).hexdigest()) if self.body else _NO_SUCH_FILE)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body[:100] if self.path.endswith(f"/{server.cut}") else self.body)

    server = HTTPServer(("127.0.0.1", 0), Files)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server

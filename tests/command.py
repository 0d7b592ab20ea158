"""Runs the real `toksplit` command in a folder of its own."""

import json
import os
import re
import subprocess
import sys

TOKENS = [
    {"content": "<|end|>", "id": 1},
    {"content": "<mask>", "id": 2, "lstrip": True, "rstrip": True},
    {"content": "<｜User｜>", "special": False},
]

# The command ends with status 2 for these too, but none is a refusal.
CRASH = re.compile(r"Traceback|this is a bug|toksplit has a bug|^toksplit: \w+ at \S+:\d+: ", re.MULTILINE)


class Command:
    def __init__(self, folder):
        self.folder = folder
        self.write("map.json", json.dumps(TOKENS))

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def files(self, folder="."):
        """All but the record for resuming."""
        root = self.folder / folder
        paths = (path for path in root.rglob("*") if path.is_file() and path.parent.name != ".toksplit")
        return sorted(path.relative_to(root).as_posix() for path in paths)

    def start(self, command, *arguments, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        line = [sys.executable, "-m", "toksplit", command, "map.json", *arguments]
        return subprocess.Popen(line, cwd=self.folder, **pipes | options)

    def run(self, *arguments, input=b"", **options):
        with self.start(*arguments, **options) as process:
            out, err = process.communicate(input, timeout=300)
        return process.returncode, out, err.decode()

    def output(self, *arguments, note="", **options):
        status, out, err = self.run(*arguments, **options)
        assert (status, err) == (0, note), err
        return out

    def records(self, *arguments, **options):
        return [json.loads(line) for line in self.output(*arguments, **options).splitlines()]

    def report(self, *arguments, **options):
        return json.loads(self.output("scan", "--json", *arguments, **options))

    def fails(self, *arguments, **options):
        status, _, err = self.run(*arguments, **options)
        assert (status, CRASH.search(err)) == (2, None), err
        return err

    def on_terminal(self, *arguments, **options):
        """All that the command shows."""
        ours, theirs = os.openpty()
        shown = b""
        process = self.start(*arguments, stdout=theirs, stderr=theirs, **options)
        with process, open(ours, "rb", 0) as terminal:
            os.close(theirs)
            try:
                while chunk := terminal.read(1 << 16):
                    shown += chunk
            except OSError:  # how Linux says that the other side closed
                pass
        assert process.returncode == 0, shown
        return shown.decode().replace("\r\n", "\n")

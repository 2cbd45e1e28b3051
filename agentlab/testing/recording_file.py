"""A recording's file while threads and processes add to it. Adding a reply costs the same however long the file is."""

import json
from pathlib import Path

import filelock

from agentlab.testing.recordings import Origin, Player, Recording, as_bytes
from agentlab.text import Json

END = b"\n ]\n}\n"  # of a file that has exchanges. A new exchange goes in just before it.


class RecordingFile:
    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, filelock.FileLock(path.with_name(f".{path.name}.lock"))
        self.origin: Origin | None = None  # None while there is no file
        self.player, self.size, self.identity = Player([]), 0, 0

    def find(self, body: Json, url_path: str) -> Json | None:
        with self.lock:
            self._catch_up()
            return self.player.find(body, url_path)

    def add(self, new: Json, origin: Origin) -> Json:
        with self.lock:
            if not self._append(new):
                recording = Recording.load(self.path) if self.path.exists() else Recording(origin)
                recording.exchanges.append(new)
                recording.save(self.path)
        return new

    def _append(self, new: Json) -> bool:
        """False if the file is not laid out as `Recording.save` does it."""
        if not self.path.exists():
            return False
        with self.path.open("r+b", buffering=0) as stream:
            place = stream.seek(-len(END), 2)
            if stream.read() != END:
                return False
            data = b",\n  " + as_bytes(new).rstrip().replace(b"\n", b"\n  ") + END
            try:
                stream.seek(place)
                if stream.write(data) != len(data):
                    raise OSError(f"{self.path} could not be written. The disk may be full.")
            except BaseException:
                stream.truncate(stream.seek(place) + stream.write(END))
                raise
        return True

    def _catch_up(self) -> None:
        """Read only what has been added since the last look, unless the file has been replaced."""
        status = self.path.stat() if self.path.exists() else None
        size, identity = (status.st_size, status.st_ino) if status else (0, 0)
        if (size, identity) != (self.size, self.identity):
            if not (identity == self.identity and size > self.size > len(END) and self._read_additions()):
                recording = Recording.load(self.path) if status else None
                self.origin = recording.origin if recording else None
                self.player = Player(recording.exchanges if recording else [])
            self.size, self.identity = size, identity

    def _read_additions(self) -> bool:
        with self.path.open("rb") as stream:
            stream.seek(self.size - len(END))
            try:
                added = json.loads(b'{"exchanges": [null' + stream.read())["exchanges"][1:]
            except ValueError:
                return False
        for each in added:
            self.player.add(each)
        return True

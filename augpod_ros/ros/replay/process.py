"""The detector node as a child process. Run as a module, this is that child."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from augpod_ros.errors import InputError
from augpod_ros.ros.main import main

NODE_COMMAND = (sys.executable, "-m", "augpod_ros.ros.replay.process")
_EXIT_SECONDS = 30
_ERROR_PREFIX = "detector_node: error: "


class NodeProcess:
    def __init__(
        self,
        parameters: Mapping[str, Any],
        namespace: str = "/",
        ros_arguments: Sequence[str] = (),
        command: Sequence[str] = NODE_COMMAND,
        on_warning: Callable[[str], None] | None = None,
    ) -> None:
        self.on_warning = on_warning
        words = [*command, "--ros-args", "--disable-external-lib-logs", "-r", f"__ns:={namespace}"]
        for name, value in parameters.items():
            words += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]  # JSON is YAML
        self.log: deque[str] = deque(maxlen=1000)
        self.process = subprocess.Popen(
            [*words, *ros_arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{severity}: {message}"},
        )
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    def __enter__(self) -> "NodeProcess":
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    @property
    def warnings(self) -> list[str]:
        return [line.removeprefix("WARN: ") for line in list(self.log) if line.startswith("WARN: ")]

    def check_alive(self) -> None:
        status = self.process.poll()
        if status is None:
            return
        self._reader.join(_EXIT_SECONDS)
        last_words = self.log[-1] if self.log else "it said nothing"
        if status < 0:
            raise InputError(f"the node was killed by {signal.Signals(-status).name}")
        if last_words.startswith(_ERROR_PREFIX):
            raise InputError(f"the node stopped: {last_words.removeprefix(_ERROR_PREFIX)}")
        raise InputError(f"the node stopped with status {status}: {last_words}")

    def stop(self) -> int:
        """End the node as Ctrl-C would, and return its status."""
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
        self._reader.join(_EXIT_SECONDS)
        for pipe in (self.process.stdin, self.process.stdout):
            if pipe:
                pipe.close()
        return self.process.wait()

    def _read_log(self) -> None:
        for line in self.process.stdout or ():
            if line.strip():
                self.log.append(line.rstrip())
            if line.startswith("WARN: ") and (tell := self.on_warning):
                tell(line.removeprefix("WARN: ").rstrip())


def end_with_parent() -> None:
    """Stop when the parent's end of stdin closes, however the parent ended."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=wait, daemon=True).start()


if __name__ == "__main__":
    end_with_parent()
    sys.exit(main())

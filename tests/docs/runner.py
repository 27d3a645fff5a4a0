"""Run one page's blocks in one interpreter, so that a block may use what an earlier one defined.

The page's `actboost` commands run in that interpreter too, which saves their start-up. A small
stand-in on the PATH hands over its arguments and its three streams, and waits for the exit code.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

STAND_IN = """#!{python} -IS
import json, socket, sys
with socket.socket(socket.AF_UNIX) as runner:
    runner.connect({address!r})
    socket.send_fds(runner, [json.dumps(sys.argv[1:]).encode()], [0, 1, 2])
    sys.exit(int(runner.recv(8)))
"""


def run_command(connection):
    from actboost.cli import main

    args, streams, *_ = socket.recv_fds(connection, 65536, 3)
    with (
        os.fdopen(streams[0]) as stdin,
        os.fdopen(streams[1], "w", 1) as stdout,
        os.fdopen(streams[2], "w", 1) as stderr,
        patch.object(sys, "stdin", stdin),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        try:
            main(json.loads(args))
        except SystemExit as stop:
            code = stop.code or 0
    connection.sendall(b"%d" % code)


def run_shell(code):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        address, command = f"{folder}/socket", Path(folder, "actboost")
        command.write_text(STAND_IN.format(python=sys.executable, address=address))
        command.chmod(0o700)
        server.bind(address)
        server.listen()
        server.settimeout(0.05)
        env = {**os.environ, "PATH": folder + os.pathsep + os.environ["PATH"]}
        shell = subprocess.Popen(["bash", "-euo", "pipefail", "-c", code], env=env)
        try:
            while shell.poll() is None:
                try:
                    connection, _ = server.accept()
                except TimeoutError:
                    continue
                with connection:
                    run_command(connection)
        finally:
            shell.kill()
    if shell.returncode:
        sys.exit(f"This block failed:\n{code}")


if __name__ == "__main__":
    page, blocks = json.loads(sys.argv[1])
    sys.path[0], names = "", {"__name__": "__main__"}
    for language, line, code, _ in blocks:
        print("\nRunning line", line, flush=True)
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), names)
        else:
            run_shell(code)

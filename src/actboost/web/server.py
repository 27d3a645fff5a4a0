"""Listen, by default on this computer only, and show the page in a browser or a notebook."""

import errno
import html
import os
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Unpack

import uvicorn

from actboost.errors import ActboostError
from actboost.project import Project
from actboost.project.reading import TableOptions
from actboost.web.app import create_app
from actboost.web.exposure import LOOPBACK, THIS_COMPUTER, Exposure
from actboost.web.guard import Guard

# A fixed port lets a tab that outlived its server find the next one, along with its unsaved
# answers: a browser keeps its storage by port.
_USUAL_PORTS = range(8642, 8662)
_TOKEN_BYTES = 24
_SECONDS_TO_OPEN, _SECONDS_TO_FINISH = 30.0, 2.0
# An answer gives up Python's lock at every SQL statement. During a fit it would wait the usual 5 ms
# each time to get it back.
_SWITCH_SECONDS = 0.0001


class _Server(uvicorn.Server):
    """Stops soon after Ctrl-C, even in the middle of a fit, which no thread can interrupt.

    Leaving abruptly loses nothing: an answer is either committed or still kept by its browser.
    """

    def __init__(self, config: uvicorn.Config, tidy_up: Callable[[], None]) -> None:
        super().__init__(config)
        self._tidy_up = tidy_up
        self._deadline = threading.Timer(_SECONDS_TO_FINISH, os._exit, [0])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if not self.should_exit:
            self.should_exit = True
            self._tidy_up()
            self._deadline.start()

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run(sockets)
        self._deadline.cancel()


def serve(
    project: Path,
    data: Path | None = None,
    *,
    port: int | None = None,
    open_browser: bool = True,
    exposure: Exposure = THIS_COMPUTER,
    **options: Unpack[TableOptions],
) -> None:
    """Print the page's address and serve it until interrupted.

    Parameters
    ----------
    project
        The project file. If there is none yet, the page sets one up from `data`.
    port
        By default the first free one from 8642; 0 takes any free one.
    exposure
        Where to listen, and what protects the way there.
    options
        How to read `data`.
    """
    listener = _listen(port, exposure.host)
    with listener, ExitStack() as tidying, suppress(KeyboardInterrupt):
        port, token = listener.getsockname()[1], secrets.token_urlsafe(_TOKEN_BYTES)
        app = Guard(create_app(project, data, **options), port=port, token=token, exposure=exposure)
        address = f"{exposure.address(port)}/?token={token}"
        if project.exists():
            _note_address(Project(project), exposure, port)
        print(f"Label in your browser at this address. Ctrl-C stops.\n{address}", flush=True)
        if open_browser:
            tidying.enter_context(_opened_in_browser(address))
        sys.setswitchinterval(_SWITCH_SECONDS)
        _Server(_config(app, exposure), tidying.close).run(sockets=[listener])


class Page:
    """The labelling page of `label`. As the value of a notebook's cell, it shows itself there.

    Attributes
    ----------
    url
        The page's address, for a tab of its own. Whoever has it can read and label the project.
    """

    def __init__(self, project: Path, port: int | None, height: int) -> None:
        app, token = create_app(project, None), secrets.token_urlsafe(_TOKEN_BYTES)
        listener = _listen(port)
        port = listener.getsockname()[1]
        self._guard = Guard(app, port=port, token=token, framed=True)
        self._origin, self._height = THIS_COMPUTER.address(port), height
        self.url = f"{self._origin}/?token={token}"
        self._server = uvicorn.Server(_config(self._guard, THIS_COMPUTER))
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop serving the page. Every answer that it showed as saved is in the project."""
        self._server.should_exit = True
        self._thread.join()

    def __repr__(self) -> str:
        return f"<The labelling page at {self._origin}; open its `url` in a browser>"

    def _repr_html_(self) -> str:
        # The notebook's file will hold this text, so it has a ticket in place of the token.
        return (
            f'<iframe src="{self._origin}/?ticket={self._guard.new_ticket()}" title="actboost" '
            f'width="100%" height="{self._height}" style="border: 0"></iframe>'
        )


_pages: dict[Path, Page] = {}


def label(
    project: Project | str | os.PathLike[str], *, port: int | None = None, height: int = 640
) -> Page:
    """Show the labelling page in a notebook's cell, while the other cells stay free to run.

    The page is served on 127.0.0.1 until the kernel stops, `close` is called, or the same project
    is shown again.

    Parameters
    ----------
    project
        A `Project`, or the path of its file.
    port
        By default the first free one from 8642.
    height
        The page's height in the cell, in pixels.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     page = label(Project.create([[0.1], [0.5], [0.9]], f"{folder}/p.actboost"))
    ...     page.close()
    >>> page.url.startswith("http://127.0.0.1:")
    True
    """
    path = (project if isinstance(project, Project) else Project(project)).path.resolve()
    if earlier := _pages.pop(path, None):
        earlier.close()
    _pages[path] = Page(path, port, int(height))
    return _pages[path]


def _config(app: Guard, exposure: Exposure) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ssl_certfile=exposure.ssl_certfile,
        ssl_keyfile=exposure.ssl_keyfile,
    )


@contextmanager
def _opened_in_browser(address: str) -> Iterator[None]:
    """Open the address through a private file, since other users can read a command line."""
    # A browser that is installed as a snap can read neither /tmp nor a hidden folder.
    folder = Path.home() if os.access(Path.home(), os.W_OK) else None
    descriptor, name = tempfile.mkstemp(".html", "actboost-", folder)
    with os.fdopen(descriptor, "w") as file:
        file.write(f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">')
    removal = threading.Timer(_SECONDS_TO_OPEN, Path(name).unlink, [True])
    removal.start()
    # Some browsers' launchers do not return until the window closes.
    threading.Thread(target=webbrowser.open, args=(Path(name).as_uri(),), daemon=True).start()
    try:
        yield
    finally:
        removal.cancel()
        Path(name).unlink(missing_ok=True)


def _note_address(project: Project, exposure: Exposure, port: int) -> None:
    """Keep the address for invitations, and say whose the one that is printed next is."""
    shared, address = exposure != THIS_COMPUTER, exposure.address(port)
    if shared and not project.is_team:
        print("Only the owner can label yet. `actboost invite` makes this a team project.")
    elif shared:
        print(
            "The address below is the owner's: keep it to yourself. "
            "`actboost invite` gives each labeller their own."
        )
    # A look from this computer does not move a shared server.
    known = project.setting("address") or ""
    if project.is_team and (shared or not known or LOOPBACK in known):
        with suppress(ActboostError):  # A read-only project can still be looked at.
            if earlier := project.team().serve_at(address):
                print(f"Links that were made for {earlier} work with {address} in its place.")


def _listen(port: int | None, host: str = LOOPBACK) -> socket.socket:
    if port is None:
        for usual in _USUAL_PORTS:
            with suppress(ActboostError):
                return _listen(usual, host)
        port = 0
    if not 0 <= port <= 65535:
        raise ActboostError(f"There is no port {port}. Give --port a number up to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRNOTAVAIL or (error.errno or 0) < 0:  # a name not found
            raise ActboostError(
                f"Cannot listen at {host}: it is no address of this computer. Correct `host=`."
            ) from error
        cause = (
            "it is already in use, perhaps by another `actboost label`"
            if error.errno == errno.EADDRINUSE
            else os.strerror(error.errno or 0).lower()
        )
        raise ActboostError(
            f"Cannot listen on port {port}: {cause}. Choose another with --port, or leave that out."
        ) from error
    # Otherwise a reply's body waits about 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

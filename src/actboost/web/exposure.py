"""Where the server listens, the name by which people reach it, and what protects the way there."""

import ipaddress
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from actboost.errors import ActboostError
from actboost.project import public_origin

LOOPBACK = "127.0.0.1"
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Exposure:
    """How the page is served. Making one raises unless the combination is safe or opted out of.

    Attributes
    ----------
    host
        The address or name to listen on.
    public_url
        The address that people type, if it is not `host` and the port.
    ssl_certfile, ssl_keyfile
        A certificate and its key, in PEM format, to serve HTTPS.
    behind_proxy
        A reverse proxy serves HTTPS at `public_url`, and passes requests on.
    no_tls
        Serve plain HTTP beyond this computer, although anyone on the way can read the tokens.
    """

    host: str = LOOPBACK
    public_url: str | None = None
    ssl_certfile: Path | None = None
    ssl_keyfile: Path | None = None
    behind_proxy: bool = False
    no_tls: bool = False

    def __post_init__(self) -> None:
        public = None if self.public_url is None else public_origin(self.public_url)
        secure = public is not None and public.startswith("https:")
        if self.behind_proxy and not secure:
            raise ActboostError(
                '`behind_proxy=True` needs the proxy\'s address: `public_url="https://NAME"`.'
            )
        if self.ssl_certfile or self.ssl_keyfile:
            self._check_certificate()
        if public and secure != bool(self.ssl_certfile or self.behind_proxy):
            raise ActboostError(
                f"{public} needs TLS. Add `ssl_certfile=` and `ssl_keyfile=`, or "
                "`behind_proxy=True` if a reverse proxy provides it."
                if secure
                else "With a certificate, `public_url=` must start with https://."
            )
        if self.beyond_loopback and not (self.ssl_certfile or self.behind_proxy or self.no_tls):
            raise ActboostError(
                f"At {public or self.host} other computers could reach the page, and without TLS "
                "anyone on the way could read its rows and links. Add `ssl_certfile=` and "
                "`ssl_keyfile=`, or `behind_proxy=True` if a reverse proxy provides TLS, or "
                "`no_tls=True` on a network that you trust."
            )
        if public is None and _is_wildcard(self.host):
            raise ActboostError(
                f"{self.host!r} means every address of this computer. Say which one people will "
                f'type, with `public_url="{self._scheme}://NAME:PORT"`.'
            )

    @property
    def beyond_loopback(self) -> bool:
        """Whether other computers are meant to reach the page."""
        public = self.public_url and urlsplit(public_origin(self.public_url)).hostname
        return not (_is_loopback(self.host) and _is_loopback(public or self.host))

    def address(self, port: int) -> str:
        """Return the page's address, without a path."""
        if self.public_url is not None:
            return public_origin(self.public_url)
        return self._origin(self.host, port)

    def origins(self, port: int) -> dict[str, set[str]]:
        """Return each `Host` header that is answered, with the `Origin`s that may come with it."""
        names = [LOOPBACK, "localhost", *([] if _is_wildcard(self.host) else [self.host])]
        allowed: dict[str, set[str]] = {}
        for origin in [*(self._origin(name, port) for name in names), self.address(port)]:
            scheme, _, host = origin.partition("://")
            # A proxy may pass on the browser's Host, or put ours in its place.
            origins = {origin, self.address(port)} if self.behind_proxy else {origin}
            with_port = host if urlsplit(origin).port else f"{host}:{_DEFAULT_PORTS[scheme]}"
            for spelling in (host, with_port):
                allowed.setdefault(spelling, set()).update(origins)
        return allowed

    @property
    def _scheme(self) -> str:
        return "https" if self.ssl_certfile else "http"

    def _origin(self, name: str, port: int) -> str:
        return public_origin(f"{self._scheme}://{f'[{name}]' if ':' in name else name}:{port}")

    def _check_certificate(self) -> None:
        if self.ssl_certfile is None:
            raise ActboostError("`ssl_keyfile=` needs its certificate, `ssl_certfile=`.")
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.ssl_certfile, self.ssl_keyfile, password="")
        except OSError as error:
            cause = "a file is missing" if isinstance(error, FileNotFoundError) else error.strerror
            raise ActboostError(
                f"Cannot use the certificate {self.ssl_certfile}: {cause}. Give `ssl_certfile=` a "
                "PEM certificate, and `ssl_keyfile=` its key, without a passphrase."
            ) from error


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def _is_wildcard(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_unspecified
    except ValueError:
        return not name


THIS_COMPUTER = Exposure()

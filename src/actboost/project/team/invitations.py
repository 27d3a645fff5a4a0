"""Personal links to the page. The file keeps only a hash of each token."""

import hashlib
import secrets
from urllib.parse import urlsplit

from actboost.errors import ActboostError
from actboost.io.cells import fold
from actboost.project.storage.answers import login
from actboost.project.storage.store import Store, now

_TOKEN_BYTES = 24
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Invitations:
    """Who may label through the page. A person has at most one token at a time."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def issue(self, name: str) -> str:
        """Return a new token for a person. Any earlier one of theirs stops working."""
        token = secrets.token_urlsafe(_TOKEN_BYTES)
        with self._store.write() as db:
            db.execute(
                "INSERT OR REPLACE INTO invitations VALUES (?, ?, ?)", (name, _hash(token), now())
            )
        return token

    def revoke(self, name: str) -> None:
        """Make a person's token stop working. Their answers stay."""
        with self._store.write() as db:
            if not db.execute("DELETE FROM invitations WHERE name = ?", (name,)).rowcount:
                invited = ", ".join(map(repr, self.names())) or "nobody"
                raise ActboostError(f"{name!r} has no link to revoke. Invited: {invited}.")

    def holder(self, token: str) -> str | None:
        """Return the person whose token this is, if anyone's."""
        with self._store.read() as db:
            query = "SELECT name FROM invitations WHERE token_hash = ?"
            found = db.execute(query, (_hash(token),)).fetchone()
        # Whoever serves the page is the owner, and need not be the user who made the link.
        return found[0] if found and not is_owner(found[0]) else None

    def names(self) -> list[str]:
        """Return the people who have a token."""
        with self._store.read() as db:
            return [name for (name,) in db.execute("SELECT name FROM invitations ORDER BY name")]


def is_owner(name: str) -> bool:
    """Tell whether this is the name under which the owner's answers are saved."""
    return fold(name) == fold(login())


def _hash(token: str) -> str:
    # A token is 192 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def public_origin(url: str) -> str:
    """Return an address as a browser writes it in `Origin`: lower case, with no default port."""
    try:
        parts = urlsplit(url.strip())
        name, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        name = ""
    if not name or parts.scheme not in _DEFAULT_PORTS or parts.path.strip("/") or parts.query:
        raise ActboostError(
            f"{url!r} is not an address for the page. Give a scheme and a name with no path, as in "
            '`public_url="https://label.example.org"`.'
        )
    suffix = "" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}"
    return f"{parts.scheme}://{f'[{name}]' if ':' in name else name}{suffix}"

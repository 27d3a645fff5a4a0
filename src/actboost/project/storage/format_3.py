"""From format 2 to format 3, which stores an audit as a goal."""

import sqlite3
from collections.abc import Callable

# Each entry is an SQL statement, or a function for a change that SQL cannot make.
STATEMENTS: tuple[str | Callable[[sqlite3.Connection], None], ...] = ()

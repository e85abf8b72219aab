"""Where a store is: a path or a URL, and a name for it that holds no password."""

import os
import re
from pathlib import Path

import platformdirs
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from agentcf.store.errors import StoreError

_FORMS = "Give the path of a SQLite file, or postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


def locate(location: str | os.PathLike[str] | None) -> URL:
    if location is None:
        home = os.environ.get("AGENTCF_HOME") or platformdirs.user_data_path("agentcf")
        location = os.environ.get("AGENTCF_STORE") or Path(home, "store.db")
    written = os.fspath(location).strip()
    # Neither a mistyped URL nor libpq's `host=... password=...` may become the name of a file.
    if not re.search(r"^[A-Za-z][\w+]+:|://|:[^/\\]*@|password=", written):
        return _sqlite(written)
    try:
        url = make_url(written)
    except (ArgumentError, ValueError):
        raise StoreError(f"The store's URL cannot be read. {_FORMS}.") from None
    if url.get_backend_name() == "sqlite":
        return _sqlite(url.database or "")
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise StoreError(f"The store's URL names neither SQLite nor PostgreSQL. {_FORMS}.")
    if written.count("@") > 1:
        # The rest of the password would be taken for the host, and be shown in messages.
        raise StoreError("The store's URL has more than one @. Write an @ in the user or the password as %40.")
    return url.set(drivername="postgresql+psycopg")


def _sqlite(path: str) -> URL:
    if path in ("", ":memory:"):
        raise StoreError(f"A store must outlast its process, so it cannot be in memory. {_FORMS}.")
    return URL.create("sqlite", database=os.path.abspath(os.path.expanduser(path)))


def is_absent(url: URL) -> bool:
    return url.get_backend_name() == "sqlite" and not os.path.exists(str(url.database))


def describe(url: URL) -> str:
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return URL.create("postgresql", host=url.host, port=url.port, database=url.database).render_as_string()


def without_password(text: str, url: URL) -> str:
    for secret in (url.password, *url.normalized_query.get("password", ())):
        text = text.replace(secret, "***") if secret else text
    return text

"""Each test runs on SQLite, and on the PostgreSQL server in TEST_POSTGRES_URL if there is one: `make test-postgres`."""

import os
import uuid

import pytest
import sqlalchemy

from agentcf.store import Store

POSTGRES = os.environ.get("TEST_POSTGRES_URL")


@pytest.fixture
def quick_stores():
    """Here each store is made by the migrations, and writes to the disk, as it does for a user."""


@pytest.fixture
def new_location(tmp_path):
    """Makes the location of an empty store. On PostgreSQL it is a schema of its own, dropped afterwards."""
    schemas = []

    def on_server(statement):
        engine = sqlalchemy.create_engine(sqlalchemy.make_url(POSTGRES).set(drivername="postgresql+psycopg"))
        with engine.begin() as connection:
            connection.exec_driver_sql(statement)
        engine.dispose()

    def make(kind):
        name = f"test_{uuid.uuid4().hex}"
        if kind == "sqlite":
            return str(tmp_path / f"{name} 100%?.db")
        if not POSTGRES:
            pytest.skip("needs TEST_POSTGRES_URL")
        on_server(f"create schema {name}")
        schemas.append(name)
        return f"{POSTGRES}?options=-csearch_path%3D{name}"

    yield make
    for name in schemas:
        on_server(f"drop schema {name} cascade")


@pytest.fixture(params=["sqlite", "postgresql"] if POSTGRES else ["sqlite"])
def location(request, new_location):
    return new_location(request.param)


@pytest.fixture
def store(location):
    with Store(location) as opened:
        yield opened

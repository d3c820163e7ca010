"""A real PostgreSQL server on loopback, and one interface to it and to DuckDB."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import duckdb
import psycopg
import pytest

PASSWORD = "s3cret-horse"


@pytest.fixture(scope="session")
def postgres_server(require):
    """The address of a server that lives as long as the tests, without a database's name."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    require(found, "PostgreSQL is not installed (on Debian: apt-get install postgresql)")
    programs = Path(found).resolve().parent
    # The server refuses to run as root, and nobody else can enter pytest's own folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="evalframe-postgres-") as home:

        def call(program, *args):
            command = [programs / program, "-D", "data", *args]
            subprocess.run(command, cwd=home, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(home, "password").write_text(PASSWORD)
        if user:
            shutil.chown(home, user)
            shutil.chown(Path(home, "password"), user)
        call(
            *("initdb", "-U", "tester", "--pwfile", "password", "-A", "scram-sha-256"),
            *("-E", "UTF8", "--no-locale", "--no-sync"),
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        settings = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        settings += " -c wal_level=logical"
        call("pg_ctl", "-o", settings, "-l", "log", "start")
        yield f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}"
        call("pg_ctl", "-m", "immediate", "stop")


@dataclass
class Target:
    to: str

    def sql(self, statement):
        connect = psycopg.connect if self.to.startswith("postgresql") else duckdb.connect
        with connect(self.to) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


@pytest.fixture
def postgres(postgres_server):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return Target(f"{postgres_server}/{name}")


@pytest.fixture
def duck(tmp_path):
    return Target(str(tmp_path / "bi.duckdb"))


@pytest.fixture(params=["duck", "postgres"])
def target(request):
    return request.getfixturevalue(request.param)

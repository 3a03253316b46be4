"""One PostgreSQL server for all tests. It listens only on a Unix socket in a folder of its own."""

import atexit
import json
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

TYPES = {
    "double": "float8",
    "float": "float4",
    "int64": "bigint",
    "string": "text",
    "bool": "boolean",
    "date32[day]": "date",
    "time64[us]": "time",
    "timestamp[us]": "timestamp",
    "timestamp[us, tz=UTC]": "timestamptz",
}


class QueryError(Exception):
    pass


@cache
def server():
    """The command that talks to it."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        pytest.skip("PostgreSQL is not installed")
    programs, home = Path(found[-1]).parent, Path(tempfile.mkdtemp(prefix="fifc-postgres-"))
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    if user:
        shutil.chown(home, user)

    def run(program, *arguments):
        command = [programs / program, "-D", home / "data", *arguments]
        subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

    run("initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-U", "fifc", "-A", "trust")
    settings = f"-k {home} -c listen_addresses= -c TimeZone=Asia/Tokyo -c DateStyle=German"
    run("pg_ctl", "start", "-l", home / "log", "-o", settings)
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    atexit.register(run, "pg_ctl", "stop", "-m", "immediate")
    login = ["-h", home, "-p", "5432", "-U", "fifc", "-d", "postgres"]
    return [programs / "psql", *login, "-XqAt", "-v", "ON_ERROR_STOP=1"]


def execute(script):
    settings = os.environ | {"PGCLIENTENCODING": "UTF8"}
    done = subprocess.run(server(), input=script.encode(), capture_output=True, env=settings)
    if done.returncode:
        raise QueryError(done.stderr.decode()[:2_000])
    return done.stdout.decode()


def on_postgres(query, table, name="events"):
    def literal(cell):
        return "NULL" if cell is None else "'{}'".format(str(cell).replace("'", "''"))

    columns = [
        '"{}" {}'.format(f.name.replace('"', '""'), TYPES[str(f.type)]) for f in table.schema
    ]
    rows = zip(*table.to_pydict().values(), strict=True)
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
    script = f"""
        CREATE TEMPORARY TABLE {name} ({", ".join(columns)});
        INSERT INTO {name} VALUES {values};
        CREATE TEMPORARY VIEW scored AS {query};
        SELECT JSON_AGG(scored) FROM scored;
    """
    return json.loads(execute(script))

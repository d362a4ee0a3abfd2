"""A PostgreSQL server that the tests own, on a socket in a folder of its own."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg


def find_programs():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).parent if found else None


class Postgres:
    def __init__(self, programs):
        self._programs, self._folder = programs, Path(tempfile.mkdtemp())
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._numbers = itertools.count()
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=honed", "--encoding=UTF8")
        self.control("start")

    def new_database(self):
        name = f"test{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def control(self, action):
        settings = f"-k {self._folder} -c listen_addresses="
        self._run("pg_ctl", action, "--wait", "--mode=immediate", "--log=log", "-o", settings)

    def close(self):
        self.control("stop")
        shutil.rmtree(self._folder)

    def _url(self, database):
        return f"postgresql://honed@/{database}?host={self._folder}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)

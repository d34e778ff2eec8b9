"""Real database servers of our own, on loopback."""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
import time

PASSWORD = "s3cret-word"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    """A real server of our own, on loopback."""

    def __init__(self, programs, folder):
        self._programs, self._folder, self._numbers = programs, folder, itertools.count()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self.port = free_port()
        (folder / "password").write_text(PASSWORD)
        self._run(
            "initdb", "--username=tester", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"
        )

    def control(self, action):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories='' -c fsync=off"  # the machine stays up
        self._run("pg_ctl", action, "--wait", "--mode=immediate", "--log=log", "-o", options)

    def url(self, database):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"gallery{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        """While its files have not reached the disk, which makes them far quicker to delete."""
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def limit_files(self, backend, size):
        """As if the disk were full, for the process that serves one connection."""
        subprocess.run(["prlimit", f"--pid={backend}", f"--fsize={size}"], user=self._user, check=True)

    @contextlib.contextmanager
    def pooled(self, program, url):
        """Yield that database's URL behind PgBouncer, whose clients take turns on one connection to the server."""
        port = free_port()
        (self._folder / "users").write_text(f'"tester" "{PASSWORD}"\n')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        with subprocess.Popen([program, "--quiet", "pgbouncer.ini"], cwd=self._folder, user=self._user) as pooler:
            try:
                while pooler.poll() is None and not _is_listening(port):
                    time.sleep(0.05)
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                pooler.kill()

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

"""A throwaway PostgreSQL on loopback, and what can stand between it and a client."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def programs():
    """The folder of PostgreSQL's server programs, if they are installed."""
    found = [*filter(None, [shutil.which("pg_ctl")]), *sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))]
    return Path(found[-1]).resolve().parent if found else None


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        self.run("initdb", "--username=stopwise", "--auth=trust", "--encoding=UTF8", "--no-sync")

    def run(self, program, *arguments):
        command = [programs() / program, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, check=True, user=self.user, cwd=self.folder, stdout=subprocess.DEVNULL)

    def start(self):
        self.run("pg_ctl", "start", "-l", f"{self.folder}/log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self.folder}")

    def crash(self):
        self.run("pg_ctl", "stop", "-m", "immediate")

    def new_database(self, encoding="UTF8"):
        server, name = f"postgresql://stopwise@127.0.0.1:{self.port}", f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
        return f"{server}/{name}"


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(folder)
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.crash()


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


@contextmanager
def running_pgbouncer(postgres, mode):
    """Yields its port. In transaction mode, each transaction gets another of its connections than the last."""
    port, folder = free_port(), Path(postgres.folder)
    (folder / "users.txt").write_text('"stopwise" ""\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = trust\nauth_file = users.txt\npool_mode = {mode}\nserver_round_robin = 1\n"
    )
    command = [pgbouncer_program(), "--quiet", "pgbouncer.ini"]
    with subprocess.Popen(command, user=postgres.user, cwd=folder) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield port
        finally:
            process.kill()


class Relay:
    """Passes bytes to PostgreSQL and back, until a connection sends `fatal_word`. That one stays open, and silent."""

    def __init__(self, postgres):
        self.fatal_word, self._postgres, self._sockets = None, postgres, [socket.create_server(("127.0.0.1", 0))]
        self.port = self._sockets[0].getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._sockets[0].accept()
                server = socket.create_connection(("127.0.0.1", self._postgres.port))
                self._sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, destination):
        with suppress(OSError):
            while data := source.recv(65_536):
                if self.fatal_word and self.fatal_word in data:
                    self.fatal_word = None
                    return
                destination.sendall(data)

    def close(self):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

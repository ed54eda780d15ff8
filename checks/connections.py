#!/usr/bin/env python3
"""Hold `--connect` to psql: with the same settings, both must refuse, or reach the same database in the same way.

The server is given each kind of certificate in turn. Run it under .ci/postgres.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PORT = os.environ["PGPORT"]
SERVER = Path(os.environ["folder"])  # noqa: SIM112
URL = f"postgres://postgres@127.0.0.1:{PORT}/first"
RULES = """
local all all trust
hostssl all certified 127.0.0.1/32 cert
hostnossl all plain 127.0.0.1/32 trust
host all postgres 127.0.0.1/32 trust
host all guarded 127.0.0.1/32 scram-sha-256
"""


def psql(sql: str, database: str = "postgres") -> str:
    command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", f"dbname={database} sslmode=disable"]
    return subprocess.run(command, input=sql, capture_output=True, text=True, check=True).stdout


def make_certificates(folder: Path) -> None:
    def openssl(arguments: str) -> None:
        subprocess.run(["openssl", *arguments.split()], cwd=folder, capture_output=True, check=True)

    new_key = "-nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    for name in "root", "stranger", "self":
        subject = "localhost" if name == "self" else "root"
        openssl(f"req -x509 {new_key} -subj /CN={subject} -keyout {name}.key -out {name}.crt")
    (folder / "names").write_text("subjectAltName=IP:127.0.0.1")
    # With no extensions, OpenSSL before 3.2 makes a certificate of X.509 version 1.
    for name, subject, options in [
        ("modern", "localhost", "-extfile names"),
        ("old", "localhost", ""),
        ("expired", "localhost", "-days -1"),
        ("client", "certified", ""),
    ]:
        openssl(f"req -new {new_key} -subj /CN={subject} -keyout {name}.key -out {name}.csr")
        openssl(f"x509 -req -in {name}.csr -CA root.crt -CAkey root.key -set_serial 7 -out {name}.crt {options}")


def serve(folder: Path, certificate: str | None, newest: str = "TLSv1.3") -> None:
    """With no certificate, the server has no TLS."""
    for extension in ("crt", "key") if certificate else ():
        shutil.copyfile(folder / f"{certificate}.{extension}", SERVER / "data" / f"server.{extension}")
    state = "on" if certificate else "off"
    # The server's command line turns TLS on, and only another one can turn it off.
    options = f"-h 127.0.0.1 -p {PORT} -k {SERVER} -c ssl={state} -c ssl_max_protocol_version={newest} -c fsync=off"
    options += f" -c ssl_ca_file={folder}/root.crt -c log_connections=on"
    restart = f'as_owner "$programs/pg_ctl" -D data -l log -w -o "{options}" restart >/dev/null'
    subprocess.run(["bash", "-c", restart], check=True)


def outcome(command: list[str], variables: dict[str, str], home: Path) -> str:
    """The user, the database and the encryption that the server logs, or that the client has failed."""
    log = SERVER / "log"
    start = log.stat().st_size
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if "hunter2" in done.stdout + done.stderr:
        sys.exit(f"a password is shown: {done.stderr}")
    logged = re.findall(r"connection authorized: (user=\w+ database=\w+)(.* SSL enabled)?", log.read_text()[start:])
    if done.returncode:
        return "refused" if not logged else "given up once it is authorised"
    return f"{logged[-1][0]} {'with' if logged[-1][1] else 'without'} TLS"


class Comparison:
    def __init__(self, colline: str, home: Path) -> None:
        self.colline, self.home, self.count, self.failures = colline, home, 0, 0

    def check(self, address: str, differs: str | None = None, **variables: str) -> None:
        """`differs` is our own outcome, where we are stricter than psql on purpose."""
        expected = differs or outcome(["psql", "-Xw", "-c", "select", address], variables, self.home)
        found = outcome([self.colline, "analyze", "--whole-database", "--connect", address], variables, self.home)
        self.count += 1
        if found != expected:
            self.failures += 1
            print(f"{address} {variables}: {found}, and expected {expected}")


def check_settings(both: Comparison, folder: Path) -> None:
    for mode in "disable", "allow", "prefer", "require", "verify-ca", "verify-full", "nonsense":
        both.check(URL, PGSSLMODE=mode)
        both.check(f"{URL}?sslmode={mode}", PGSSLMODE="disable")
    both.check(URL, PGREQUIRESSL="1")
    both.check(URL, PGGSSENCMODE="require")
    both.check(URL, PGCHANNELBINDING="require")
    both.check(f"postgres://postgres@127.0.0.1:{PORT}", PGDATABASE="first")
    both.check("postgres://postgres@127.0.0.1/first", PGPORT=PORT)
    both.check(f"postgres://postgres@127.0.0.1/first?port={PORT}")
    both.check("postgres://", PGHOST="127.0.0.1", PGPORT=PORT, PGUSER="postgres", PGDATABASE="first")
    both.check(f"host=127.0.0.1 port = {PORT} user='postgres' dbname=first client_encoding=LATIN1")
    both.check(f"{URL}?gssencmode=disable&client_encoding=UTF8&application_name=a%20b")
    both.check(f"{URL}?sslmode=disable&sslrootcert=/no/such/file")
    both.check(f"{URL}?sslmod=require")
    both.check(f"host={SERVER} port={PORT} user=postgres sslmode=require")
    both.check(f"postgres://postgres@/first?host={SERVER}&port={PORT}", PGSSLMODE="verify-full")
    guarded = URL.replace("postgres@", "guarded@")
    both.check(guarded)
    both.check(guarded, PGPASSWORD="hunter2:@")
    both.check(URL.replace("postgres@", "guarded:hunter2%3A%40@"))
    passwords, services = folder / "passwords", folder / "services"
    passwords.write_text(f"elsewhere:*:*:*:wrong\n127.0.0.1:{PORT}:*:guarded:hunter2\\:@\n")
    for permissions in 0o644, 0o600:
        passwords.chmod(permissions)
        both.check(guarded, PGPASSFILE=str(passwords))
    server = f"host=127.0.0.1\nport={PORT}\nuser=postgres\ndbname=first\n"
    services.write_text(f"[loose]\n{server}[strict]\n{server}sslmode=require\n")
    for service in "loose", "strict":
        both.check(f"service={service}", PGSERVICEFILE=str(services))
        both.check(URL, PGSERVICEFILE=str(services), PGSERVICE=service)


def check_certificates(both: Comparison, folder: Path, certificate: str) -> None:
    by_name = f"host=localhost hostaddr=127.0.0.1 port={PORT} user=postgres"
    both.check(URL)
    both.check(URL, PGSSLMODE="require")
    for roots in "self" if certificate == "self" else "root", "stranger":
        for mode in "require", "verify-ca", "verify-full":
            both.check(f"{URL}?sslmode={mode}&sslrootcert={folder}/{roots}.crt")
        # The modern certificate has an address and no DNS name, and libpq then takes its common name too.
        differs = "refused" if certificate == "modern" else None
        both.check(by_name, differs, PGSSLMODE="verify-full", PGSSLROOTCERT=f"{folder}/{roots}.crt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    colline = os.path.abspath(parser.parse_args().colline)
    psql("create database first; create user certified; create user plain; create user guarded password 'hunter2:@'")
    (SERVER / "data" / "pg_hba.conf").write_text(RULES)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        make_certificates(folder)
        both = Comparison(colline, folder)
        serve(folder, None)
        check_settings(both, folder)
        for certificate, newest in [("self", "TLSv1.3"), ("old", "TLSv1.2"), ("expired", "TLSv1.3"), ("modern", "")]:
            serve(folder, certificate, newest)
            check_certificates(both, folder, certificate)
        certified = URL.replace("postgres@", "certified@")
        both.check(certified)
        both.check(f"{certified}?sslcert={folder}/client.crt&sslkey={folder}/client.key")
        both.check(URL.replace("postgres@", "plain@"))
        both.check(URL.replace("postgres@", "plain@"), PGSSLMODE="require")
        both.check(f"{URL}?sslmode=allow", differs="user=postgres database=first with TLS")
        both.check(f"{URL}?sslmode=verify-ca&sslrootcert={folder}/root.crt&sslcrl=revoked", differs="refused")
        both.check(URL.replace("postgres@", "guarded:hunter2%3A%40@"), PGCHANNELBINDING="require")
        (folder / ".postgresql").mkdir()
        shutil.copy(folder / "stranger.crt", folder / ".postgresql" / "root.crt")
        both.check(URL, PGSSLMODE="require")
    print(f"{both.count - both.failures} of {both.count} settings give the expected connection.")
    sys.exit(bool(both.failures))


if __name__ == "__main__":
    main()

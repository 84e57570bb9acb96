import os
import shutil
import subprocess
import tempfile
from datetime import date
from pathlib import Path

import pytest
import sqlalchemy

import clinicas
from clinicas import ClinicasError, Document
from clinicas.util import redact_url
from support import load_pipeline, run_cli, skip_or_fail

pytestmark = pytest.mark.xdist_group("sql")

PASSWORD = "s3cret-word"
QUERY = "select * from notes where text like '%' or text is null order by note_id"


@pytest.fixture(scope="module")
def postgresql_url():
    """The URL of a private server that listens only on a Unix socket."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [*filter(None, [shutil.which("initdb")])]
    if not programs:
        skip_or_fail("needs PostgreSQL")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL does not run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:  # a socket path has a length limit

        def run_program(name, *arguments):
            command = [Path(programs[-1]).with_name(name), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=directory, check=True, stdout=subprocess.DEVNULL)

        Path(directory, "password").write_text(PASSWORD)
        if user:
            shutil.chown(directory, user)
        run_program("initdb", "-U", "tester", "--pwfile=password", "--auth=password", "-E", "UTF8", "--no-sync")
        run_program("pg_ctl", "-o", f"-h '' -k {directory} -F", "-l", "log", "start")
        yield f"postgresql://tester:{PASSWORD}@/postgres?host={directory}"
        run_program("pg_ctl", "-m", "immediate", "stop")


def execute_sql(url, *statements):
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
        results = [connection.exec_driver_sql(statement) for statement in statements]
        return list(map(tuple, results[-1])) if results[-1].returns_rows else None


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path}/notes.db"
    else:
        url = request.getfixturevalue("postgresql_url")
        execute_sql(url, "drop schema public cascade", "create schema public")
    execute_sql(
        url,
        "create table notes (note_id bigint, seen date, text text)",
        "insert into notes values (1, '2020-01-02', 'Gout. No fever.'), (2, null, null), (3, null, 'Asthma')",
    )
    return url


def test_results_join_with_the_input_table(url):
    result = run_cli("run", "clinical", url, "--query", QUERY, "-o", url, "--workers", 2)
    join = "select n.note_id, code from notes n join clinicas_codes c on c.note_id = n.note_id order by 1"
    assert execute_sql(url, join) == [(1, "M10.9"), (3, "J45.909")]
    assert execute_sql(url, "select text from clinicas_mentions where negated") == [("fever",)]
    assert execute_sql(url, "select count(*) from clinicas_documents natural join notes") == [(1,)]
    assert PASSWORD not in result.stderr + str(execute_sql(url, "select * from clinicas_manifest"))


def test_postgresql_types_round_trip(postgresql_url, tmp_path):
    query = (
        "select gen_random_uuid() id, 'Gout' as text, date '2020-01-02' seen, now() sent, localtimestamp signed, "
        "1.50 as cost, true urgent, time '10:30' slot, 'ab'::bytea hash"
    )
    (doc,) = clinicas.read(postgresql_url, query=query)
    assert doc.meta["seen"] == date(2020, 1, 2)
    for _ in range(2):
        clinicas.write(doc, postgresql_url, table_prefix="public.typed_")
    (stored,) = clinicas.read(postgresql_url, query="select * from typed_documents")
    assert doc.meta.items() <= stored.meta.items()
    for name in ("o.jsonl", "o.csv", "o.parquet"):
        clinicas.write(doc, tmp_path / name)
        assert next(clinicas.read(tmp_path / name)).id == doc.id


def test_markup_in_a_column_is_extracted(url):
    (doc,) = clinicas.read(url, query="select 7 as id, '<html><body><p>No <b>gout</b></p></body></html>' as text")
    assert (doc.text.strip(), doc.meta) == ("No gout", {"id": 7})


def test_rows_are_streamed(url):
    # The first row is available although the result is infinite.
    query = "with recursive n(id) as (select 1 union all select id + 1 from n) select id, 'Gout' as text from n"
    docs = clinicas.read(url, query=query)
    assert next(docs).meta == {"id": 1}
    docs.close()


def test_query_cannot_modify_the_database(url):
    with pytest.raises(ClinicasError):
        list(clinicas.read(url, query="delete from notes returning *"))
    assert execute_sql(url, "select count(*) from notes") == [(3,)]


def test_only_unmodified_output_tables_are_replaced(url):
    clinicas.write(load_pipeline("lookup").pipe(["Gout", "Acne"]), url)
    execute_sql(url, "create view ids as select id from clinicas_documents")
    clinicas.write(load_pipeline("lookup").pipe(["Asthma\0"]), url)
    assert execute_sql(url, "select * from ids") == [("1",)]
    execute_sql(url, "update clinicas_mentions set name = 'edited'", "create table my_codes (a int)")
    for prefix, table in (("clinicas_", "clinicas_mentions"), ("my_", "my_codes")):
        with pytest.raises(ClinicasError, match=f"the table {table} exists"):
            clinicas.write(Document("Gout"), url, table_prefix=prefix)
    assert execute_sql(url, "select name from clinicas_mentions") == [("edited",)]


def test_failed_write_is_rolled_back(url):
    clinicas.write(Document("Gout", "1"), url)
    with pytest.raises(ClinicasError):  # the column names collide in SQLite, and after truncation in PostgreSQL
        clinicas.write(Document("Acne", "2", {"x" * 70 + "a": 1, "x" * 70 + "A": 2}), url)
    assert execute_sql(url, "select text from clinicas_documents") == [("Gout",)]


def test_column_names_and_cells_are_not_sql(url):
    name = 'a"); drop table notes; -- %s :b'
    clinicas.write(Document("'); drop table notes; --", "1", {name: "x"}), url)
    (doc,) = clinicas.read(url, query="select * from clinicas_documents")
    assert (doc.meta[name], execute_sql(url, "select count(*) from notes")) == ("x", [(3,)])


def test_query_errors_are_reported(url):
    with pytest.raises(ClinicasError, match="missing_table"):
        list(clinicas.read(url, query="select * from missing_table"))
    with pytest.raises(ClinicasError, match="needs a query"):
        list(clinicas.read(url))


def test_errors_contain_no_password_or_note_text(postgresql_url):
    for url, query, message in (
        (postgresql_url, "select t::int as text from (select 'Zorb'::text t) x", "InvalidTextRepresentation"),
        (postgresql_url.replace(PASSWORD, "Zorb"), "select 1", "authentication failed"),
        (postgresql_url.replace(PASSWORD, "a@Zorb"), "select 1", "%40"),
    ):
        with pytest.raises(ClinicasError, match=message) as exc_info:
            list(clinicas.read(url, query=query))
        assert "Zorb" not in str(exc_info.value) and PASSWORD not in str(exc_info.value)


@pytest.mark.parametrize("url", ["x1://u:se/c?r@et@h/d", "x1://h/d?password=secret", "x1://h/d?pwd=a@secret"])
def test_redacted_url_has_no_credentials(url):
    assert redact_url(url) in ("x1://h/d", "x1://")


def test_sqlite_file_is_not_created_by_reading(tmp_path):
    with pytest.raises(ClinicasError, match="does not exist"):
        list(clinicas.read(f"sqlite:///{tmp_path}/missing.db", query="select 1"))
    assert not list(tmp_path.iterdir())


def test_invalid_cell_fails_only_its_row(tmp_path):
    execute_sql(f"sqlite:///{tmp_path}/n.db", "create table t (a)")
    query = "select cast(x'e9' as text) text union all select cast('Gout' as blob)"
    docs = clinicas.read(tmp_path / "n.db", query=query, keep_going=True)
    assert [(bool(doc.error), doc.text) for doc in docs] == [(True, ""), (False, "Gout")]

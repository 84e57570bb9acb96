import os
import shutil
import sys

import pytest

import clinicas
from clinicas import ClinicasError
from clinicas.spark import annotate
from support import TOYS, skip_or_fail

pytestmark = pytest.mark.xdist_group("spark")

LOAD_COUNTER_PLUGIN = """
import os
from functools import cached_property
from clinicas import Annotator, hookimpl

class LoadCounter(Annotator):
    name = "load-counter"
    log: str

    @cached_property
    def loaded(self):
        with open(self.log, "a") as log:
            print(os.getpid(), file=log)

    def process(self, doc):
        pass

@hookimpl
def clinicas_annotators():
    return [LoadCounter]
"""
DESCRIPTOR = """
types:
  Dose: {features: {mg: int}}
steps:
  - include: clinical
    with: {resources.lexicons: [builtin, terms.csv]}
  - use: pattern
    with: {type: Dose, patterns: '(?P<mg>\\d+) mg'}
    when: {meta: {ward: a}}
  - use: trouble
  - use: load-counter
"""


@pytest.fixture(scope="module")
def spark():
    if not shutil.which("java"):
        skip_or_fail("needs Java")
    import pyspark
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_HOME=pyspark.__path__[0], SPARK_LOCAL_IP="127.0.0.1")
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", False).getOrCreate()
    yield session
    session.stop()


def test_executor_results_match_local_results(spark, write_file, tmp_path):
    write_file("site/terms.csv", "term,name\nwobbly gait,Wobble\n")
    settings = {"load-counter.log": str(tmp_path / "loads")}
    pipeline = clinicas.load(
        write_file("site/p.yaml", DESCRIPTOR), settings, [TOYS, write_file("site/counter.py", LOAD_COUNTER_PLUGIN)]
    )
    texts = ["Pneumonia 🙂. No fever. Takes 20 mg.", "Has a wobbly gait.", "", None, "RAISE"] * 8
    rows = [(number, text, "ab"[number % 2]) for number, text in enumerate(texts)]
    frame = spark.createDataFrame(rows, "id long, note string, ward string").repartition(8)
    result = annotate(frame, pipeline, "note")
    docs = (clinicas.Document(text or "", meta={"ward": ward}) for _, text, ward in rows)
    expected = list(pipeline.pipe(docs, keep_going=True))
    shutil.rmtree(tmp_path / "site")  # the executors must use the copies sent with the job
    for row, doc in zip(sorted(result.collect()), expected, strict=True):
        actual, record = row.asDict(recursive=True), clinicas.to_record(doc)
        assert actual["error"] == doc.error
        if not doc.error:
            assert (actual["mentions"], actual["codes"]) == (
                [mention | {"type": None, "features": None} for mention in record["mentions"]],
                record["codes"],
            )
            assert [annotation["features"] for annotation in actual["annotations"]] == ['{"mg":20}'] * (
                "annotations" in record
            )
    assert expected[1].mentions[0].concept.name == "Wobble"
    loads = (tmp_path / "loads").read_text().split()
    assert len(loads) == len(set(loads)) > 1


def test_invalid_column_is_rejected_on_the_driver(spark):
    frame = spark.createDataFrame([], "note string, codes string")
    with pytest.raises(ClinicasError, match="Did you mean 'note'"):
        annotate(frame, "text", "notes")
    with pytest.raises(ClinicasError, match="already has a column 'codes'"):
        annotate(frame, "text", "note")

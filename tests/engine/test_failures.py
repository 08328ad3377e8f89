"""An error on an executor reaches the driver as text, wrapped in one of several ways."""

import traceback
import zlib

import pyarrow as pa
import pytest

from redpajama_spark.engine.failures import cause_of
from redpajama_spark.errors import SourceFailed

JVM = "\tat org.apache.spark.api.python.BasePythonRunner.read(PythonRunner.scala:572)\n"
WRAPPINGS = {
    "dataframe": "\n  An exception was thrown from the Python worker. See below.\n{}",
    "rdd": "An error occurred while calling z:collectAndServe.\n: org.apache.spark.SparkException: "
    "Job aborted: PythonException: {0}\n" + JVM + "\nDriver stacktrace:\n" + JVM + "Caused by: "
    "org.apache.spark.api.python.PythonException: {0}\n" + JVM + "\t... 1 more\n",
    "connect": "An exception was thrown from the Python worker.\n{} SQLSTATE: 38000\n\n"
    "JVM stacktrace:\norg.apache.spark.api.python.PythonException\n" + JVM,
}


def trace_of(error):
    try:
        try:
            raise SourceFailed("an earlier error, which was handled")
        except SourceFailed:
            raise error  # noqa: B904
    except Exception:
        return traceback.format_exc()


@pytest.mark.parametrize("wrapping", WRAPPINGS.values(), ids=WRAPPINGS)
@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (pa.ArrowInvalid("would overflow"), "pyarrow.lib.ArrowInvalid: would overflow"),
        (zlib.error("bad block"), "zlib.error: bad block"),
        (StopIteration(), "StopIteration"),
        (ValueError("first\n\n  last"), "ValueError: first\n\n  last"),
        (SourceFailed("Download it again."), "Download it again."),
    ],
)
def test_a_workers_error_is_shown_whatever_its_type(wrapping, error, shown):
    assert cause_of(RuntimeError(wrapping.format(trace_of(error)))) == shown


def test_a_long_error_keeps_its_last_line():
    cause = cause_of(RuntimeError(trace_of(ValueError("row\n" * 5000 + "the last line"))))

    assert cause.startswith("ValueError: row")
    assert cause.endswith("the last line")
    assert len(cause) < 1100


def test_an_error_of_the_jvm_is_shown_by_its_deepest_cause():
    text = f"An error occurred.\n: java.io.IOException: outer\n{JVM}Caused by: a.BException: inner"

    assert cause_of(RuntimeError(text)) == "a.BException: inner"


def test_a_real_workers_error_is_shown(spark):
    def fail(batches):
        yield pa.record_batch([pa.array([300]).cast(pa.int8())], names=["id"])

    with pytest.raises(Exception, match="not in range") as failure:
        spark.range(1).mapInArrow(fail, "id long").collect()

    assert cause_of(failure.value).startswith("pyarrow.lib.ArrowInvalid: Integer value 300")
    assert "\n" not in cause_of(failure.value)

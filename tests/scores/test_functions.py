import functools
import pickle
import subprocess
import sys
import threading

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from redpajama_spark import RedPajamaError, UsageError, batched
from redpajama_spark.config.loading import read_overrides
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores.registry import ScoreContext, scorers
from tests.processes import environment
from tests.scores.own import all_scorers, scored, scorer


def longer(text, than):
    return len(text) > than


def annotated(text) -> int | None:
    return None if "Mill" in text or "Hello" in text else len(text)


class Counting:
    def __call__(self, text):
        return text.count("b")


@pytest.mark.parametrize(
    ("function", "kind", "values"),
    [
        (len, pa.float64(), [1, 3]),
        (lambda text: 0 if len(text) != 3 else 0.5, pa.float64(), [0, 0.5]),
        (lambda text: False if len(text) == 1 else 0.5, pa.float64(), [0, 0.5]),
        (lambda text: np.float32(len(text)), pa.float64(), [1, 3]),
        (functools.partial(longer, than=2), pa.bool_(), [False, True]),
        (lambda text: text[:1].upper(), pa.string(), ["A", "B"]),
        (lambda text: float("nan") if len(text) == 1 else 1.0, pa.float64(), [None, 1]),
        (annotated, pa.int64(), [1, 3]),
        (Counting(), pa.float64(), [0, 3]),
        (batched(lambda docs: pc.utf8_length(docs["text"])), pa.int64(), [1, 3]),
        (batched(lambda docs: [u[-1] for u in docs["url"].to_pylist()]), pa.string(), ["0", "1"]),
        (batched(lambda docs: docs.to_pandas()["text"].str.len() > 2), pa.bool_(), [False, True]),
    ],
)
def test_a_function_gives_a_column_of_the_type_that_it_returns(function, kind, values):
    one = scorer("python", function)

    assert one.schema == pa.schema({"mine": kind})
    assert scored(one, ["a", "bbb"]) == {"mine": values}


@pytest.mark.parametrize(
    "function",
    [
        lambda text: {"Char Count": len(text), "short": len(text) < 2},
        batched(lambda d: {"Char Count": (n := pc.utf8_length(d["text"])), "short": pc.less(n, 2)}),
        batched(
            lambda d: pa.table(
                {"char_count": (n := pc.utf8_length(d["text"])), "short": pc.less(n, 2)}
            )
        ),
    ],
)
def test_a_dict_gives_a_column_for_each_key(function):
    found = scored(scorer("python", function), ["a", "bbb"])

    assert found == {"mine_char_count": [1, 3], "mine_short": [True, False]}


def test_declared_types_spare_the_trial_and_a_missing_key_is_null():
    entry = {
        "function": lambda text: {"a": {"n": 1}, "b": None}[text],
        "types": {"n": "int", "m": str},
    }

    assert scored(scorer("python", entry), ["a", "b"]) == {
        "mine_n": [1, None],
        "mine_m": [None, None],
    }


SOURCE = """import pyarrow.compute as pc
from redpajama_spark import batched
from helpers.numbers import inverse

def one(text):
    return inverse(len(text) - 3)

@batched
def many(documents):
    return pc.divide(1, pc.subtract(pc.utf8_length(documents["text"]), 3))
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    (tmp_path / "helpers").mkdir()
    (tmp_path / "helpers" / "numbers.py").write_text("def inverse(n):\n    return 1 / n\n")
    (tmp_path / "mine.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "place"), [("one", r"line 2 of \S+/numbers.py"), ("many", r"line 10 of \S+/mine.py")]
)
@pytest.mark.parametrize("module", ["mine.py", "mine"])
def test_an_error_names_the_function_the_line_and_the_document(files, module, name, place):
    one, document = (
        scorer("python", f"{module}:{name}"),
        rf"the document {5:032x} \(https://a.test/5\)",
    )

    with pytest.raises(
        RedPajamaError, match=rf"function {name} \(scores.python.mine\).*{place}, on {document}"
    ):
        scored(one, ["a"] * 5 + ["bad", "a"])


def test_a_change_to_a_module_that_the_file_imports_is_noticed_and_run(files):
    before = scorer("python", "mine.py:one")
    assert scored(before, ["a"]) == {"mine": [-0.5]}
    (files / "helpers" / "numbers.py").write_text("def inverse(n):\n    return 2 / n\n")

    after = scorer("python", "mine.py:one")

    assert after.fingerprint != before.fingerprint
    assert scored(after, ["a"]) == {"mine": [-1]}
    assert "helpers" not in sys.modules


def test_a_command_that_only_looks_runs_nothing_whatever_the_lake_has_noted(files):
    settings = read_overrides(None, ["scores.python.a=mine.py:one"]).over({})
    computing = ScoreContext()
    scorers(settings, ModelStore(), computing)
    looking = ScoreContext(computing.notes, lambda setting: False)
    (files / "mine.py").write_text("open('ran', 'w')")

    assert scorers(settings, ModelStore(), looking)[0].schema.names == ["a"]
    del looking.notes["scores.python.a"]["notes"]["types"]
    with pytest.raises(UsageError, match="not computed yet"):
        scorers(settings, ModelStore(), looking)

    assert not (files / "ran").exists()


def test_a_function_of_an_installed_module_is_imported_and_not_shipped():
    one = scorer("python", "urllib.parse:quote")

    assert not one.caller.code.files
    assert scored(one, ["a b"]) == {"mine": ["a%20b"]}


CELL = """
import re, sys
from dataclasses import dataclass
from redpajama_spark.scores.function_pickles import with_functions_saved
WORDS, PATTERN = {"red", "green", "blue", sys.argv[1]}, re.compile("[a-z]+")
@dataclass
class Weight:
    value: int
def count(text):
    return Weight(1).value * sum(w in WORDS or w in {"x", "y"} for w in PATTERN.findall(text))
print(with_functions_saved({"f": count})["f"])
"""


def test_a_notebook_function_is_the_same_in_every_process_until_a_global_changes(tmp_path):
    def saved(seed, word):
        (tmp_path / f"{seed}.py").write_text("\n" * seed + CELL)
        command = [sys.executable, tmp_path / f"{seed}.py", word]
        return subprocess.check_output(command, env=environment(PYTHONHASHSEED=seed), text=True)

    assert saved(1, "pink") == saved(2, "pink") != saved(3, "grey")


def test_an_imported_function_travels_with_its_module(files, monkeypatch):
    monkeypatch.syspath_prepend(files)
    import mine

    sent = pickle.dumps(scorer("python", mine.one))
    for name in ("mine", "helpers", "helpers.numbers"):
        del sys.modules[name]
    (files / "mine.py").unlink()
    (files / "helpers" / "numbers.py").unlink()

    program = "import pickle, sys, pyarrow as pa\n"
    program += "print(pickle.load(sys.stdin.buffer)(pa.record_batch([['a']], ['text']), '')[0][0])"
    assert subprocess.check_output([sys.executable, "-c", program], input=sent) == b"-0.5\n"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("mine.py", "must be file.py:function"),
        ("absent.py:one", "there is no file absent.py"),
        ("absent.module:one", "no module 'absent.module'"),
        ("mine.py:onee", "has no attribute 'onee'"),
        ("mine.py:pc", "is not a function"),
        ("broken.py:one", "broken.py is not valid Python.*line 1"),
        ("needy.py:one", "at line 1 of .*needy.py: ModuleNotFoundError"),
        (lambda text: text.words, "AttributeError.* at line .*made-up trial"),
        (lambda text: sys.exit(1), "SystemExit"),
        (lambda text: text.split(), "returned a list"),
        (lambda text: {}, "empty dict"),
        (lambda text: {"a b": 1, "A_B": 2}, "one column name"),
        (batched(lambda documents: 1), "returned one int"),
        (lambda text, lock=threading.Lock(): 1, "cannot be sent"),  # noqa: B008
    ],
)
def test_a_function_that_cannot_work_is_refused_at_once(files, entry, message):
    (files / "broken.py").write_text("def one(:")
    (files / "needy.py").write_text("import not_installed_anywhere")

    with pytest.raises(UsageError, match=message):
        scorer("python", entry)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda text: "1" if text == "odd" else 1, "returned '1' for a column of type double"),
        (lambda text: 0.5 if text == "odd" else True, "returned 0.5 for a column of type boolean"),
        (lambda text: {"b": 1} if text == "odd" else {"a": 1}, "returned the key 'b'"),
    ],
)
def test_a_value_that_does_not_fit_its_column_names_the_document(function, message):
    with pytest.raises(RedPajamaError, match=f"{message}.*https://a.test/1"):
        scored(scorer("python", function), ["even", "odd"])


@pytest.mark.parametrize("name", ["url", "text", "site", "doc_words", "kept", "line_x", "listed_x"])
def test_a_name_that_rules_already_use_is_refused(name):
    with pytest.raises(UsageError, match="another name"):
        scorer("python", len, name)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("doc_wordz > 1", "Did you mean 'doc_words'"),
        ("cluster_size = 1", "not known until dedup"),
        ("b > 1", "limited to some documents itself"),
        ("doc_words > percentile(doc_words, 0.5)", "Give a number"),
        ("rand() < 0.1", "differs between runs"),
        ("reflect('a', 'b') = 'c'", "reach beyond"),
    ],
)
def test_a_bad_condition_on_a_score_is_refused(where, message):
    with pytest.raises(UsageError, match=message):
        all_scorers(
            patterns={"a": {"pattern": "a", "where": where}},
            fields={"b": {"path": "b", "sample": "1%"}},
        )


def test_a_limited_score_is_stale_when_a_score_in_its_condition_changes():
    def fingerprint(pattern):
        limited = {"b": {"path": "b", "where": "matches_a > 0"}}
        return all_scorers(patterns={"a": pattern}, fields=limited)[1].fingerprint

    assert fingerprint("x") == fingerprint("x") != fingerprint("y")


@pytest.mark.parametrize(
    "pattern", ["[0-9]+", "a: b #c", "(?i)yes", "123", "true", "{2}x", "'a' or 'b'"]
)
def test_a_pattern_in_the_shell_is_taken_as_typed_and_can_be_limited(pattern):
    given = [f"scores.patterns.p={pattern}", "scores.patterns.p.sample=1%"]

    entry = read_overrides(None, given).over({}).scores.patterns["p"]

    assert (entry.pattern, entry.sample) == (pattern, 0.01)


def test_a_settings_file_finds_its_function_and_table_beside_it(files, monkeypatch):
    (files / "t.csv").touch()
    (files / "s.yaml").write_text(
        "scores: {python: {a: 'mine.py:one'}, tables: {t: {path: t.csv, key: URL}}}"
    )
    monkeypatch.chdir(files / "helpers")

    scores = read_overrides("../s.yaml").over({}).scores

    assert scores.python["a"].function == f"{files}/mine.py:one"
    assert scores.tables["t"].path == f"{files}/t.csv"


@pytest.mark.parametrize(
    ("path", "kind", "values"),
    [
        ("metadata.edu", "double", [2.5, 3.0, 4.0, None, None]),
        ("metadata.edu", "long", [None, 3, 4, None, None]),
        ("edu", "string", [None, "3", "4", "high", None]),
        ("tags.1.ok", "boolean", [True, None, None, None, None]),
        ("a.b", "string", [None, '{"c": 1}', None, None, None]),
    ],
)
def test_a_field_is_read_from_the_inputs_own_row(path, kind, values):
    rows = [
        '{"metadata": {"edu": 2.5}, "tags": [0, {"ok": true}]}',
        '{"edu": 3, "a.b": {"c": 1}}',
        '{"edu": "4"}',
        '{"edu": "high", "metadata": 7}',
        None,
    ]

    assert scored(scorer("fields", {"path": path, "type": kind}), metadata=rows) == {"mine": values}

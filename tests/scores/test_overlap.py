import json
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from warcio.archiveiterator import ArchiveIterator

from redpajama_spark.config.settings import Settings
from redpajama_spark.errors import UsageError
from redpajama_spark.models.store import ModelStore
from redpajama_spark.scores.registry import scorers
from tests.paths import ROOT

pytestmark = pytest.mark.usefixtures("own_cache")

ITEMS = [
    "Mara's well-known bakery sells 1,250 rolls a day; if each tray holds 25, how many trays "
    "doesn't she need to wash twice?",
    "Which gas do green plants release during photosynthesis?",
    "Die Straße vor dem Café ist größer als der Fußweg, über den Jürgen täglich läuft.",
    "Ποιος ήταν ο πρώτος κυβερνήτης της Ελλάδας μετά την επανάσταση του 1821;",
    "Işık hızı boşlukta saniyede yaklaşık kaç kilometre olarak ölçülür, açıklayınız?",
    "小明有十二个苹果，给了小红五个，又买了八个，请问他现在一共有多少个苹果？",
    "แม่ค้ามีมะม่วงสิบสองผล ขายไปห้าผล แล้วซื้อมาเพิ่มอีกแปดผล ตอนนี้มีมะม่วงกี่ผล",
]
DISGUISES = [
    str.upper,
    str.title,
    lambda item: re.sub(r"[-',;?，？]", "", item.lower()),
    lambda item: re.sub(r"[-',;?，？]", " ", item),
    lambda item: "“" + item.replace("'", "’").replace(" ", ",\n ") + "”",
]


def scorer_of(folder, content, name="quiz.jsonl", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    settings = Settings(decontaminate={"sets": {"quiz": str(folder / name)}, **options})
    (scorer,) = scorers(settings, ModelStore())
    return scorer


def as_jsonl(items):
    return "".join(json.dumps({"id": 1, "question": item, "answer": "B"}) + "\n" for item in items)


def scores(scorer, texts, column="overlap_quiz"):
    batch = pa.RecordBatch.from_pydict({"text": pa.array(["", *texts], pa.string())}).slice(1)
    return scorer(batch, "en").column(column).to_pylist()


@pytest.mark.parametrize("disguise", DISGUISES)
def test_items_are_found_with_case_and_punctuation_changed(tmp_path, disguise):
    pages = [f"Homework for 今天:{disguise(item)}(see below)" for item in ITEMS]
    found = scores(scorer_of(tmp_path, as_jsonl(ITEMS)), pages, "matched_item_quiz")
    assert found == list(range(1, len(ITEMS) + 1))


def test_planted_items_are_all_found_and_no_real_page_is_flagged(tmp_path, shared_data):
    pages = []
    for path in sorted(shared_data.glob("crawl/**/*.wet.gz")):
        with path.open("rb") as file:
            pages += [record.content_stream().read().decode() for record in ArchiveIterator(file)]
    rng = random.Random(1)
    # Items in the crawl's own commonest words give chance its best shot at a match.
    words = re.findall(r"[A-Za-z]+", " ".join(pages[:100]))
    items = ITEMS + [" ".join(rng.choices(words, k=rng.randint(8, 60))) + "?" for _ in range(3000)]
    scorer = scorer_of(tmp_path, as_jsonl(items))
    planted = []
    for page, item in zip(pages, items, strict=False):
        place = rng.randrange(len(page) + 1)
        planted.append(f"{page[:place]} {rng.choice(DISGUISES)(item)} {page[place:]}")

    assert len(pages) > 1000
    assert not any(scores(scorer, pages))
    assert all(scores(scorer, planted))


def test_counts_equal_plain_python_on_random_texts(tmp_path):
    rng = random.Random(2)

    def texts(count):
        words = ["amber", "birch", "cedar", "delta"]
        return [rng.choices(words, k=rng.randrange(5, 30)) for _ in range(count)]

    def grams(words):
        return [tuple(words[first : first + 5]) for first in range(len(words) - 4)]

    items, pages = texts(10), texts(200)
    known = {gram for item in items for gram in grams(item)}
    scorer = scorer_of(tmp_path, "\n".join(map(" ".join, items)), "quiz.txt", ngram=5)

    expected = [sum(gram in known for gram in grams(page)) for page in pages]
    assert scores(scorer, map(" ".join, pages)) == expected


def test_twelve_shared_words_and_bare_numbers_are_not_overlap(tmp_path):
    words = ITEMS[0].replace("'", "").replace("-", "").replace(",", "").split()
    numbers = " ".join(map(str, range(1, 20)))
    scorer = scorer_of(tmp_path, as_jsonl([" ".join(words), f"Add up {numbers}"]))
    texts = [" ".join(words[2:14]), " ".join(words[2:15]), f"Page {numbers}", "", None, "?!"]
    assert scores(scorer, texts) == [0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\r\n\r\n".join(ITEMS).encode("utf-16")),
        ("a", ("\ufeff" + as_jsonl(ITEMS)).replace("\n", "\r\n")),
        ("a.jsonl", "\n".join(map(json.dumps, ITEMS))),
        ("a.jsonl", as_jsonl(ITEMS[:1]) + json.dumps({"choices": {"text": ITEMS[1:]}})),
        ("a.json", json.dumps([{"q": item} for item in ITEMS], indent=2)),
        ("a.json", json.dumps(ITEMS)),
    ],
)
def test_sets_are_read_in_the_forms_people_have(tmp_path, name, content):
    assert all(scores(scorer_of(tmp_path, content, name), ITEMS))


def test_a_parquet_set_is_read(tmp_path):
    content = (ROOT / "tests/scores/data/questions.parquet").read_bytes()
    page = (
        "A miller grinds 14 sacks of wheat on each tide and sells 3 of them to the baker. "
        "How many sacks does he keep after 6 tides?"
    )

    assert scores(scorer_of(tmp_path, content, "questions.parquet"), [page])[0] > 0
    with pytest.raises(UsageError, match="is damaged Parquet"):
        scorer_of(tmp_path, content[:-30], "cut.parquet")


def test_a_parquet_set_has_an_item_in_each_row_and_fields_at_any_depth(tmp_path):
    rows = [{"n": 1, "choices": {"text": [item]}, "passage": ITEMS[2]} for item in ITEMS[:2]]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "set")

    scorer = scorer_of(tmp_path, (tmp_path / "set").read_bytes(), "set", fields="text")

    assert scores(scorer, ITEMS[:3], "matched_item_quiz") == [1, 2, None]


def test_a_set_whose_items_are_all_too_short_is_refused(tmp_path):
    with pytest.raises(UsageError, match="has no item of 8 words or more"):
        scorer_of(tmp_path, as_jsonl(["Who wrote Hamlet?", "Name a red fruit."]))


def test_fields_narrow_what_is_looked_for(tmp_path):
    item = json.dumps({"Question": ITEMS[0], "passage": ITEMS[1]})
    found = scores(scorer_of(tmp_path, item, fields="question"), ITEMS[:2])
    assert list(map(bool, found)) == [True, False]


def test_items_too_short_to_look_for_get_a_warning(tmp_path, caplog):
    scorer_of(tmp_path, as_jsonl([ITEMS[0], "Who wrote Hamlet?"]))
    assert "1 of 2 items are too short" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [(as_jsonl(ITEMS) + '{"question": "cut', "line 8 is not JSON"), ("", "has no item")],
)
def test_a_broken_or_empty_set_is_refused(tmp_path, content, message):
    with pytest.raises(UsageError, match=f"quiz.jsonl.* {message}"):
        scorer_of(tmp_path, content)

import pyarrow as pa
import pytest

from redpajama_spark.config.files import preset_names
from redpajama_spark.errors import UsageError
from redpajama_spark.recipes.check import check_recipe, warn_of_unused_lists
from redpajama_spark.recipes.load import PRESETS, load_recipe
from redpajama_spark.recipes.model import Recipe
from tests.recipes.support import DEFAULT_SCHEMA, recipe_from

NO_WORD_LISTS = dict.fromkeys(["rps_doc_ldnoobw_words", "rps_doc_stop_word_fraction"], "add it")


def check(folder, condition, part="keep"):
    recipe = recipe_from(folder, f"{part}:\n  my_rule: |-\n    {condition}\n")
    check_recipe(recipe, DEFAULT_SCHEMA, NO_WORD_LISTS)
    return recipe


@pytest.mark.parametrize(
    "name", ["none", "default", "clean", "gopher", "c4", "fineweb", "fineweb-2"]
)
def test_these_presets_need_no_list_and_no_model(name):
    check_recipe(load_recipe(name), DEFAULT_SCHEMA, NO_WORD_LISTS)


@pytest.mark.parametrize(
    ("name", "remedy"), [("dclm", "--config dclm"), ("redpajama-v2", "--set scores.classifiers")]
)
def test_the_other_presets_say_what_to_add(name, remedy):
    with pytest.raises(UsageError, match=f"'classifier'.*never computed.*{remedy}"):
        check_recipe(load_recipe(name), DEFAULT_SCHEMA, {})


@pytest.mark.parametrize("name", preset_names(PRESETS))
def test_a_recipe_survives_json_and_can_be_loaded_from_it(name, tmp_path):
    recipe = load_recipe(name.upper())
    assert Recipe.model_validate_json(recipe.model_dump_json()) == recipe
    assert recipe_from(tmp_path, recipe.model_dump_json(), "copy") == recipe


def test_a_child_replaces_in_place_removes_and_appends(tmp_path):
    base = "keep: {a: doc_words > 1, b: doc_words > 2, c: doc_words > 3}\nedits: [mask_ips]\n"
    recipe_from(tmp_path, base + "languages: {zh: {keep: {b: doc_words > 9}}}", "base")
    child = "extends: base.yaml\nkeep: {d: doc_words > 4, a: doc_words > 5, b: null}\n"

    recipe = recipe_from(tmp_path, child + "edits: [mask_emails]")

    assert recipe.name == "mine"
    rules = [(rule.name, rule.sql[-1]) for rule in recipe.rules()]
    assert rules == [("a", "5"), ("c", "3"), ("d", "4")]
    assert list(recipe.edits) == ["mask_ips", "mask_emails"]


def test_inherited_edits_can_be_changed_or_turned_off(tmp_path):
    changed = recipe_from(tmp_path, "extends: fineweb\nedits: {mask_ips: null, mask_emails: x@y}")
    assert changed.edits == {"remove_citations": "", "mask_emails": "x@y"}
    assert recipe_from(tmp_path, "extends: fineweb\nedits: []").edits == {}


def test_language_codes_are_read_in_any_spelling(tmp_path):
    overrides = "{DEU: {keep: {a: null}}, no: {keep: {a: 1 = 1}}, srp_Cyrl: {keep: {a: 2 = 2}}}"
    (rule,) = recipe_from(tmp_path, f"keep: {{a: 0 = 0}}\nlanguages: {overrides}").rules()
    forms = [rule.sql_for(code) for code in ("de", "deu_Latn", "no", "srp_Cyrl", "srp_Latn")]
    assert forms == [None, None, "1 = 1", "2 = 2", "0 = 0"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_recipe_reads_alike_however_it_was_saved(tmp_path, encoding):
    yaml = "# é\n\nkeep:\n  a: domain != 'café.fr'\n"
    (tmp_path / "saved.yaml").write_bytes(yaml.replace("\n", "\r\n").encode(encoding))
    assert load_recipe(str(tmp_path / "saved.yaml")).keep == recipe_from(tmp_path, yaml).keep


@pytest.mark.parametrize(
    ("yaml", "message"),
    [
        ("kep: {}", "Did you mean 'keep'"),
        ("extends: gofer", "Did you mean 'gopher'"),
        ("extends: mine.yaml", "in a circle"),
        ("extends: gopher\nkeep: {word_cont: null}", "Did you mean 'word_count'"),
        ("keep: [doc_words > 1]", "`name: value` pairs"),
        ("keep: {a: 5}", "must be a condition"),
        ("keep: {a: false}", "null to turn it off"),
        ("keep: {duplicate: doc_words > 1}", "needs another name"),
        ("keep: {a: doc_words > 1}\nkeep_after: {a: kept_words > 1}", "two parts"),
        ("edits: [mask_email]", "Did you mean 'mask_emails'"),
        ("edits: 5", "not in edits"),
        ("languages: {german: {}}", "not a language code"),
        ("languages: {jp: {}}", "not a language code"),
        ("languages: {de: {word_count: null}}", "not a known key"),
        ("extends: gopher\nlanguages: {de: {keep: {stopwords: null}}}", "mean 'stop_words'"),
        ("percentiles: {a: b}", "percentiles.a"),
        ("keep: {" + ", ".join(f"r{n}: 1 = 1" for n in range(501)) + "}", "over 500 rules"),
    ],
)
def test_a_malformed_recipe_is_refused_with_its_file_and_a_remedy(tmp_path, yaml, message):
    with pytest.raises(UsageError, match=message) as refusal:
        recipe_from(tmp_path, yaml)
    assert "mine.yaml" in str(refusal.value)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("length(text) > 5", "`text`"),
        ("`TEXT` LIKE '%a%'", "`text`"),
        ("RAND() < 0.5", "differs between runs"),
        ("rand /* ! */ (1) < 0.5", "differs between runs"),
        ("uuid() > 'a'", "differs between runs"),
        ("date > current_date", "depends on the time"),
        ("date < now()", "depends on the time"),
        ("date < timestamp 'now'", "depends on the time"),
        ("unix_timestamp() > 0", "depends on the time"),
        ("reflect('java.lang.Math', 'abs', 1) = 1", "beyond the stored columns"),
        ("id IN (SELECT id FROM t)", "subquery"),
        ("EXISTS (SELECT 1)", "subquery"),
        ("doc_words > avg(doc_words)", "many rows"),
        ("kurtosis(doc_words) > 1", "many rows"),
        ("cume_dist() OVER (ORDER BY id) < 0.5", "many rows"),
        ("hash(*) > 0", "all columns"),
        ("doc_words >", "not valid SQL"),
        ("doc_words 50", "not valid SQL"),
        ("doc_words large", "not valid SQL"),
        ("(doc_words > 1", "not valid SQL"),
        ("doc_words > 1) OR (true", "stray"),
        ("true; DROP TABLE t", "stray"),
        ("url RLIKE '*.example.org'", "broken regular expression"),
        ("url = 'a", "unclosed quote"),
        ("url = '${env:HOME}'", "setting"),
        ("-- nothing", "empty"),
        ("(" * 3000 + "true" + ")" * 3000, "nested too deeply|not valid SQL"),
        ("url IN (" + "'a', " * 5000 + "'b')", "`lists`"),
        ("doc_words + 1", "not a condition"),
        ("doc_words", "as a condition"),
        ("true AND NOT doc_words", "as a condition"),
        ("lenght(url) > 1", "Did you mean 'length'"),
        ("rps_doc_wordcount > 5", "Did you mean 'rps_doc_word_count'"),
        ("NOT listed_adult", "--set lists.adult=FILE"),
        ("rps_doc_ldnoobw_words = 0", "never computed: add it"),
        ("rps_lines_num_words > 3", "keep_lines"),
        ("NOT line_is_blank", "keep_lines"),
        ("kept_words > 3", "keep_after"),
        ("line_sum(line_sum(line_words)) > 1", "single line"),
        ("line_sum(line_words, 2) > 1", "one argument"),
        ("doc_words > percentile(doc_words, 10)", "share from 0 to 1"),
        ("doc_words > percentile(doc_words)", "share from 0 to 1|not valid SQL"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_rule_is_refused_by_name(tmp_path, condition, message):
    with pytest.raises(UsageError, match=f"'my_rule'.*({message})"):
        check(tmp_path, condition)


@pytest.mark.parametrize(
    ("part", "condition"),
    [
        ("keep_lines", "kept_words > 1"),
        ("keep_lines", "line_words > line_mean(line_words)"),
        ("keep_lines", "line_words > percentile(line_words, 0.5)"),
        ("keep_after", "line_words > 1"),
        ("keep_after", "size(line_words) > 1"),
        ("keep_after", "kept_words > percentile(kept_words, 0.5)"),
    ],
)
def test_a_column_in_the_wrong_part_is_refused(tmp_path, part, condition):
    with pytest.raises(UsageError, match="'my_rule'"):
        check(tmp_path, condition, part)


@pytest.mark.parametrize(
    ("condition", "columns"),
    [
        ("RPS_Doc_Word_Count >= 1L -- or rand()", {"rps_doc_word_count"}),
        ("url NOT LIKE '%text%rand()%' AND `Domain` != \"a\"", {"url", "domain"}),
        (r"url RLIKE r'\.edu/' OR date >= DATE '2024-01-01'", {"url", "date"}),
        ("date > timestamp '2024-01-01' - INTERVAL 3 DAYS AND year(date) > 1", {"date"}),
        (r"url RLIKE '(?<n>\\p{L})\\('", {"url"}),
        ("pmod(xxhash64(id), 100) < 10", {"id"}),
        ("aggregate(line_words, 0, (sum, n) -> sum + n) > line_words[0]", {"line_words"}),
        ("exists(edit_spans, s -> s.kind = 1)", {"edit_spans"}),
        ("line_mean(line_is_blank) < 0.5", {"line_flags", "line_chars"}),
        ("doc_words > PERCENTILE(doc_words, .1)", {"doc_words"}),
        ("parse_url(url, 'PATH') != '/' AND nvl(cluster_size, 1) <=> 1", {"url", "cluster_size"}),
        ("CASE WHEN language = 'en' THEN true ELSE isnull(url) END", {"url"}),
    ],
)
def test_good_rules_are_accepted_and_name_their_columns(tmp_path, condition, columns):
    assert check(tmp_path, condition).columns() == {"language", *columns}


def test_a_list_that_no_rule_uses_gets_a_warning(tmp_path, caplog):
    schema = pa.schema({"listed_a": pa.bool_(), "listed_b": pa.bool_(), "overlap_c": pa.int32()})
    warn_of_unused_lists(recipe_from(tmp_path, "keep: {a: NOT Listed_A}"), schema)
    assert ["listed_b" in message for message in caplog.messages] == [True, False]
    assert "overlap_c = 0" in caplog.messages[1]


@pytest.mark.parametrize(
    "content",
    [b"", b"\r\n  \n", b"# later\n", b"\xef\xbb\xbf", "\n".encode("utf-16"), b"---\n", b"{}"],
)
def test_an_empty_recipe_file_is_refused_naming_none(tmp_path, content):
    (tmp_path / "empty.yaml").write_bytes(content)

    with pytest.raises(UsageError, match=r"empty\.yaml is empty.*`none`"):
        load_recipe(str(tmp_path / "empty.yaml"))
    with pytest.raises(UsageError, match=r"empty\.yaml is empty.*`none`"):
        recipe_from(tmp_path, "extends: empty.yaml")


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ("charset = 'utf-8'", "table `documents`.*scores.python"),
        ("metadata.edu > 3", "table `documents`.*scores.fields"),
        ("matches_cookie = 0", "--set scores.patterns.cookie=PATTERN"),
        ("metadata['edu'] > 3", "table `documents`"),
        ("get_json_object(metadata, '$.edu') > 3", "table `documents`"),
        ("my_score(url) > 0.5", "cannot call your own code.*setting `scores`"),
        ("my_score() > 0.5", "cannot call your own code.*setting `scores`"),
        ("my_score(text) > 0.5", "cannot call your own code.*setting `scores`"),
        ("my_score > 0.5", "setting `scores`"),
        ("language = english", "put it in quotes"),
    ],
)
def test_a_rule_on_what_rules_cannot_see_is_told_how_to_get_it(tmp_path, condition, advice):
    with pytest.raises(UsageError, match=advice) as refusal:
        check(tmp_path, condition)
    assert "Did you mean" not in str(refusal.value)

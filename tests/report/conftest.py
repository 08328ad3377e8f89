import pytest


@pytest.fixture(scope="session")
def sample_documents(sample_lake):
    return sample_lake.rows("documents")


@pytest.fixture(scope="session")
def cutting_recipe(tmp_path_factory):
    """Against `default`, it adds, removes, cuts lines and masks."""
    path = tmp_path_factory.mktemp("recipes") / "cutting.yaml"
    path.write_text(
        "keep:\n"
        "  not_french: language != 'fr'\n"
        "  long: doc_words >= percentile(doc_words, 0.2)\n"
        "keep_lines:\n"
        "  short_line: line_words <= 60\n"
        "keep_after:\n"
        "  still_long: kept_words >= 40\n"
        "edits: [mask_emails, mask_phones]\n"
        "languages:\n"
        "  zh: {keep_lines: {short_line: null}}\n"
    )
    return path

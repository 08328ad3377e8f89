from scripts.make_signal_docs import MARKER, PAGE, tables


def test_the_manual_lists_every_column_as_the_registries_describe_it():
    listed = PAGE.read_text(encoding="utf-8").partition(MARKER)[2]
    assert listed == tables(), "Run: python -m scripts.make_signal_docs"

from tests.pipeline.helpers import contents


def test_recompute_replaces_only_the_table_whose_setting_changed(built_lake):
    versions, before = built_lake.versions(), contents(built_lake)

    built_lake.command("annotate", "--set", "minhash.shingle_size=3", "--recompute")
    assert built_lake.rows("signatures") != before["signatures"]
    assert list(built_lake.command("status", "--json").json["out_of_date"]) == ["dedup", "build"]
    built_lake.command("annotate", "--set", "minhash.shingle_size=5", "--recompute")

    assert contents(built_lake) == before
    assert built_lake.versions()["signals"] == versions["signals"]

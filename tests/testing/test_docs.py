import re

from tests.paths import ROOT


def test_the_example_in_the_manual_passes(lake, tmp_path):
    page = (ROOT / "docs" / "testing.md").read_text()
    [example] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    module = {}
    exec(example, module)

    [test] = (value for name, value in module.items() if name.startswith("test_"))
    test(lake, tmp_path)

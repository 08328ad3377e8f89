import nbformat
import pytest

from redpajama_spark.testing import TemporaryLake
from tests.paths import ROOT
from tests.processes import environment

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_valid_and_holds_no_output(path):
    notebook = nbformat.read(path, as_version=4)

    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)


@pytest.mark.slow
def test_the_notebooks_run_in_order_and_draw_their_plots(tmp_path):
    from nbclient import NotebookClient

    (tmp_path / "sample").symlink_to(ROOT / "sample")
    (tmp_path / "notebooks").mkdir()
    # One kernel spares two starts of Spark. The reset keeps each notebook's names its own.
    joined = nbformat.v4.new_notebook()
    for path in NOTEBOOKS:
        sources = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        joined.cells += map(nbformat.v4.new_code_cell, ["%reset -f", *sources])

    client = NotebookClient(joined, timeout=600, kernel_name="python3")
    client.execute(cwd=tmp_path / "notebooks", env=environment())

    outputs = [output for cell in joined.cells for output in cell.outputs]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    shown = [output.get("text") or output["data"]["text/plain"] for output in outputs]
    assert "".join(shown).count("From A to B") == 2
    builds = [run["build"] for run in TemporaryLake(tmp_path / "demo-lake").rows("runs")]
    assert [number for number in builds if number] == [1, 2, 3, 4]
    assert "Dropped by the rule trusted" in "".join(shown)

import subprocess
import sys

import pytest

# Each beginning of the page is put against memory that may not be read, on either side.
PROGRAM = """
import ctypes, mmap
from redpajama_spark.extract import charset_scans
from redpajama_spark.extract.html.choose.model import shipped_model
from redpajama_spark.extract.html.parse.layout import parse
from redpajama_spark.extract.pages import main_text
import numpy as np

size = mmap.PAGESIZE
memory = mmap.mmap(-1, 3 * size)
address = np.frombuffer(memory, np.uint8).ctypes.data
for offset in (0, 2 * size):
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(address + offset), size, 0) == 0
markup = (
    b'<a id=b>c</a><title>A title</title><script>a<b</script><p class="one twoThree" id=x>Some '
    b' text &amp; <a href="//creativecommons.org/" style="color:red">a link</a><pre>1\\n 2</pre>'
)
for end in range(len(markup) + 1):
    for start in (size, 2 * size - end):
        memory[start : start + end] = markup[:end]
        page = memoryview(memory)[start : start + end].toreadonly()
        main_text(parse(page), shipped_model())
        memory[start : start + end] = (b"a\\xf0\\x9f\\x98" * end)[:end]
        charset_scans.count_utf8(page)
        charset_scans.non_ascii_sample(page)
        charset_scans.transcoded(page, np.arange(256, dtype=np.int32))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
def test_no_byte_outside_the_page_is_read():
    assert subprocess.run([sys.executable, "-c", PROGRAM]).returncode == 0

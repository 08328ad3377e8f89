import hashlib
import subprocess
import sys
from itertools import product
from string import ascii_lowercase

import pytest

from redpajama_spark.config.language_codes import base_code, spellings


@pytest.mark.parametrize(
    ("base", "others"),
    [
        ("de", ["deu", "ger"]),
        ("no", ["nb", "nob", "nor"]),
        ("zh", ["chi", "cmn", "zho"]),
        ("sh", ["hbs"]),
        ("ceb", []),
    ],
)
def test_every_spelling_of_a_language_has_one_base_code(base, others):
    for code in (base, *others):
        assert base_code(f" {code.upper()}_Latn") == base
        assert spellings(code) == sorted([base, *others])


def test_no_code_means_another_language_than_in_the_first_release():
    """Lakes store these codes, so an update of the library's data must not change one unseen."""
    codes = ["".join(code) for size in (2, 3) for code in product(ascii_lowercase, repeat=size)]
    changed = " ".join(f"{code}:{base_code(code)}" for code in codes if base_code(code) != code)

    assert hashlib.sha256(changed.encode()).hexdigest()[:16] == "582f720fdbc5e906"


def test_two_letter_codes_do_not_load_the_library():
    program = (
        "import sys; from redpajama_spark.config.language_codes import base_code;"
        "assert base_code('en-GB') == 'en' and 'iso639' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

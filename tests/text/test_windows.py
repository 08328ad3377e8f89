import numpy as np

from redpajama_spark.text.byte_masks import between, count_bits, equal, store_block
from redpajama_spark.text.jit import kernel
from redpajama_spark.text.windows import WIDTH, first_bytes, load_window, run_length


@kernel
def look(data, at, first, last, copy):
    window = load_window(data, at)
    store_block(copy, 0, window)
    mask = between(window, first, last)
    return equal(window, first), mask, count_bits(mask), run_length(mask), first_bytes(at)


def as_mask(truths):
    return sum(1 << bit for bit, truth in enumerate(truths) if truth)


def test_a_window_is_tested_byte_by_byte_and_reads_zeros_past_the_end():
    random = np.random.default_rng(0)
    copy = np.empty(WIDTH, np.uint8)
    for _ in range(2000):
        # The bytes after `data` are not zero, so reading them would show.
        data = random.choice([1, 60, 127, 128, 255], 200).astype(np.uint8)[: random.integers(80)]
        at = int(random.integers(len(data) + 4))
        first, last = sorted(random.choice([0, 1, 60, 127, 128, 255], 2).tolist())
        window = data[at : at + WIDTH].tobytes().ljust(WIDTH, b"\0")
        inside = [first <= byte <= last for byte in window]

        found = look(data, at, first, last, copy)

        assert copy.tobytes() == window
        assert found == (
            as_mask(byte == first for byte in window),
            as_mask(inside),
            sum(inside),
            [*inside, False].index(False),
            as_mask(bit < at for bit in range(WIDTH)),
        )

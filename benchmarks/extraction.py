"""Score `main` on sites that it has not seen, beside Trafilatura and Resiliparse.

pip install lightgbm trafilatura
python -m benchmarks.extraction
"""

from collections.abc import Callable, Sequence
from statistics import fmean

from benchmarks.labels import LabelledPage, score, word_f1
from benchmarks.peers.measure import trafilatura_texts
from benchmarks.renderings import resiliparse_text
from benchmarks.splits import WCXB_DEV, all_pages, is_set_aside
from benchmarks.train_extractor import cross_validated_texts, held_out_texts, make_examples

Texts = dict[str, list[str]]  # For each extractor, the text of each page.


def print_scores(pages: Sequence[LabelledPage], texts: Texts) -> None:
    def print_row(title: str, rows: list[int], measure: Callable[[list, list], float]) -> None:
        chosen = [pages[row] for row in rows]
        figures = (
            f"{name} {measure(chosen, [own[row] for row in rows]):.3f}"
            for name, own in texts.items()
        )
        print(f"  {title:32} {len(rows):4} pages", *figures, sep="  ", flush=True)

    def mean_word_f1(chosen: list[LabelledPage], found: list[str]) -> float:
        return fmean(word_f1(text, page.text) for page, text in zip(chosen, found, strict=True))

    wcxb = [row for row, page in enumerate(pages) if page.collection == WCXB_DEV and page.text]
    print_row("WCXB, word F1", wcxb, mean_word_f1)
    for kind in sorted({pages[row].page_type for row in wcxb}):
        print_row(f"  {kind}", [row for row in wcxb if pages[row].page_type == kind], mean_word_f1)
    others = [row for row, page in enumerate(pages) if page.collection not in (None, WCXB_DEV)]
    with_text = [row for row in others if pages[row].text]
    with_snippets = [
        row for row in others if pages[row].must_contain or pages[row].must_not_contain
    ]
    print_row("Other collections, token F1", with_text, lambda *both: score(*both)["token_f1"])
    print_row(
        "Other collections, snippet F1", with_snippets, lambda *both: score(*both)["snippet_f1"]
    )


def print_quality() -> None:
    pages = all_pages()
    examples = make_examples(pages)
    peers = {
        "Trafilatura": trafilatura_texts(pages)[0],
        "Resiliparse": list(map(resiliparse_text, pages)),
    }
    rows = [row for row, page in enumerate(pages) if is_set_aside(page)]
    print(f"The {len({pages[row].site for row in rows})} sites that were set aside")
    ours = held_out_texts(examples, [examples[row] for row in rows])
    theirs = {name: [texts[row] for row in rows] for name, texts in peers.items()}
    print_scores([pages[row] for row in rows], {"main": ours} | theirs)
    print("All sites, cross-validated")
    print_scores(pages, {"main": cross_validated_texts(examples)} | peers)


if __name__ == "__main__":
    print_quality()

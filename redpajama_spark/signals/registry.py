"""Every model-free column of the `signals` table. docs/signals.md defines the terms used here."""

from dataclasses import dataclass

import pyarrow as pa

from redpajama_spark.text.span_kinds import EDIT_SPANS_TYPE

# Raise this when any value changes, so that lakes know their stored signals are stale.
ALGORITHM_VERSION = 1
# Of `edit_spans`. Lakes go on with older spans until `--recompute` is given.
SPANS_VERSION = 2
# In snapshots that are older than these signals, `run` fills them in only once something reads one.
FILLED_ON_DEMAND = frozenset(
    {"doc_stop_words", "doc_spam_terms", "line_main_score", "line_server_error"}
)

TOP_GRAM_SIZES = (2, 3, 4)
DUPLICATE_GRAM_SIZES = (5, 6, 7, 8, 9, 10)
# An article may use a term of its subject many times. Spam uses many terms.
MOST_USES_OF_A_SPAM_TERM = 3

# Gopher's list for English, and FineWeb-2's for the other languages.
SHORT_STOP_LISTS = {
    "en": "the be to of and that have with",
    "de": "der und die in von im den des mit das er dem als wurde für",
    "fr": "de la le et à en l' des du les est d' un une il dans par au",
    "es": "de la en el y a que del los se por un con una las su",
    "it": "di e il la in a del che è della un per nel l' con da i una",
}


@dataclass(frozen=True)
class Signal:
    """A stored column. If `per_line`, `type` is a list with an entry for each line."""

    name: str
    type: pa.DataType
    per_line: bool
    description: str
    word_list: str | None = None
    """The field of `WordLists` without which the column is null."""


@dataclass(frozen=True)
class LineFlag:
    """A fact about a line: true where `line_flags & mask` is not zero."""

    name: str
    bit: int
    description: str

    @property
    def mask(self) -> int:
        return 1 << self.bit


def _count(name: str, description: str, word_list: str | None = None) -> Signal:
    return Signal(name, pa.int32(), False, description, word_list)


def _ratio(name: str, description: str, word_list: str | None = None) -> Signal:
    return Signal(name, pa.float64(), False, description, word_list)


def _line_count(name: str, description: str) -> Signal:
    return Signal(name, pa.list_(pa.int32()), True, description)


def _line_ratio(name: str, description: str) -> Signal:
    return Signal(name, pa.list_(pa.float64()), True, description)


_REDPAJAMA = (
    _count("rps_doc_word_count", "Normalised words"),
    _ratio("rps_doc_mean_word_length", "Mean length of the normalised words"),
    _ratio("rps_doc_frac_unique_words", "Distinct normalised words / normalised words"),
    _ratio("rps_doc_unigram_entropy", "Entropy of the normalised words, in nats"),
    _count("rps_doc_num_sentences", "Pieces between `.`, `!` and `?` that hold a word character"),
    _ratio("rps_doc_symbol_to_word_ratio", "`#`, `...` and `…` / runs"),
    _ratio("rps_doc_frac_all_caps_words", "Runs in capitals / runs"),
    _ratio("rps_doc_frac_no_alph_words", "Runs without an ASCII letter / runs"),
    _ratio("rps_doc_stop_word_fraction", "Runs on the language's stop list / runs", "stopwords"),
    _ratio("rps_doc_frac_lines_end_with_ellipsis", "Lines that end in `...` or `…` / lines"),
    _ratio("rps_doc_curly_bracket", "`{` and `}` / characters"),
    _ratio("rps_doc_lorem_ipsum", "`lorem ipsum` in the normalised text / its characters"),
    _count("rps_doc_ldnoobw_words", "Words and phrases on the language's block list", "blocked"),
    *(
        _ratio(
            f"rps_doc_frac_chars_top_{size}gram",
            f"Share of normalised word characters in the commonest {size}-gram, if it repeats",
        )
        for size in TOP_GRAM_SIZES
    ),
    *(
        _ratio(
            f"rps_doc_frac_chars_dupe_{size}grams",
            f"Share of normalised word characters in any copy of a repeated {size}-gram",
        )
        for size in DUPLICATE_GRAM_SIZES
    ),
    _line_count("rps_lines_num_words", "Normalised words"),
    _line_count("rps_lines_javascript_counts", "Normalised words equal to `javascript`"),
    _line_ratio("rps_lines_numerical_chars_fraction", "Numeric share of the normalised line"),
    _line_ratio("rps_lines_uppercase_letter_fraction", "Upper-case share, newline included"),
    _line_count(
        "rps_lines_ending_with_terminal_punctution_mark", "1 if it ends in `.`, `!`, `?` or `”`"
    ),
    _line_count("rps_lines_start_with_bulletpoint", "1 if it starts with one of `•‣▶◀◦■□▪▫–`"),
)

_WORDS = (
    _count("doc_chars", "Characters"),
    _count("doc_tokens", "Tokens: words and punctuation"),
    _count("doc_words", "Words, in any script"),
    _ratio("doc_mean_word_length", "Mean length of the words"),
    _ratio("doc_hash_ratio", "`#` / tokens"),
    _ratio("doc_ellipsis_ratio", "`...` and `…` / tokens"),
    _ratio("doc_frac_tokens_with_letter", "Tokens with a letter / tokens"),
    _ratio("doc_frac_words_with_letter", "Words with a letter / words"),
    _ratio("doc_frac_letter_chars", "Letters and marks / characters other than spaces"),
    _ratio("doc_frac_unspaced_chars", "Share of letters and marks in scripts without spaces"),
    _ratio("doc_frac_garbled_chars", "U+FFFD, control and private-use characters / characters"),
    *(
        _count(f"doc_stop_words_{language}", f"Distinct tokens among: {words}")
        for language, words in SHORT_STOP_LISTS.items()
    ),
    _count("doc_stop_words", "Distinct words of the language's own short stop list; 0 without one"),
    _count("doc_chunks", "Chunks: what lies between spaces"),
    _ratio("doc_mean_chunk_length", "Mean length of the chunks"),
    _ratio("doc_frac_chunks_without_letter", "Chunks without a letter / chunks"),
    _ratio("doc_symbol_chunk_ratio", "`#`, `...`, `. . .` and `…` / chunks"),
    _count("doc_stop_chunks_en", "Chunks on the English list, in any case, repeats included"),
)

_LINE_SHARES = (
    _count("doc_lines", "Non-blank lines"),
    _ratio("doc_frac_bullet_lines", "Lines that start with `•` or `-` / lines, blank ones too"),
    _ratio("doc_frac_list_lines", "Lines with `line_is_list_item` / non-blank lines"),
    _ratio("doc_frac_ellipsis_lines", "Lines with `line_ends_ellipsis` / non-blank lines"),
    _ratio("doc_frac_end_mark_lines", "Lines that end in a sentence mark / non-blank lines"),
    _ratio("doc_frac_short_lines", "Lines of 1 to 30 characters / non-blank lines"),
)

_REPETITION = (
    *(
        signal
        for part in ("line", "paragraph")
        for signal in (
            _ratio(f"doc_frac_dup_{part}s", f"Share of {part}s that equal an earlier one"),
            _ratio(f"doc_frac_dup_{part}_chars", f"Characters in those {part}s / characters"),
            _ratio(f"doc_frac_repeated_{part}s", f"Share of {part}s that equal any other"),
            _ratio(
                f"doc_frac_repeated_{part}_chars",
                f"Characters in those {part}s / characters in all {part}s",
            ),
        )
    ),
    *(
        _ratio(
            f"doc_frac_top_{size}gram",
            f"Characters in the commonest {size} tokens in a row, spaces between / characters",
        )
        for size in TOP_GRAM_SIZES
    ),
    *(
        _ratio(
            f"doc_frac_dup_{size}gram",
            f"Characters in later copies of {size} tokens in a row / characters",
        )
        for size in DUPLICATE_GRAM_SIZES
    ),
)

_LINES = (
    _line_count("line_ends", "Offset just past the line and its newline"),
    _line_count("line_chars", "Characters after trimming; 0 for a blank line"),
    _line_count("line_words", "Chunks; one in a script without spaces counts as its words"),
    _line_count("line_sentences", "Sentences; at least 1 unless the line is blank"),
    _line_count("line_first_equal", "Index, from 0, of the first equal line; its own if blank"),
    _line_count("line_flags", "Yes-or-no facts, a bit each"),
)

_CLEANING = (
    _count(
        "doc_spam_terms",
        f"Uses of [spam terms](clean.md#spam), at most {MOST_USES_OF_A_SPAM_TERM} for each term",
    ),
    _line_count("line_main_score", "How like [main text](clean.md) it is: 0 to 100, in steps of 5"),
    _line_count("line_server_error", "1 if it is an error message from PHP"),
)

SIGNALS: tuple[Signal, ...] = (
    Signal("text_hash", pa.binary(), False, "XXH3-128 of the text as UTF-8, 16 bytes"),
    *_REDPAJAMA,
    *_WORDS,
    *_LINE_SHARES,
    *_REPETITION,
    *_LINES,
    Signal("edit_spans", EDIT_SPANS_TYPE, False, "Where a recipe's edits would apply"),
    *_CLEANING,
)

SIGNAL_SCHEMA = pa.schema([(signal.name, signal.type) for signal in SIGNALS])

LINE_FLAGS: tuple[LineFlag, ...] = (
    LineFlag("line_is_blank", 0, "Holds only spaces"),
    LineFlag("line_ends_sentence", 1, "Ends in a sentence mark of any script, citations aside"),
    LineFlag("line_ends_c4_mark", 2, 'Ends in `.`, `?`, `!` or `"` but not `...`, citations aside'),
    LineFlag("line_ends_apostrophe", 3, "Ends in `'`, citations aside"),
    LineFlag("line_ends_ellipsis", 4, "Ends in `...`, `. . .` or `…`"),
    LineFlag("line_is_list_item", 5, "Starts with `●`, `•`, `*` or `-`"),
    LineFlag("line_has_long_word", 6, "Has a chunk of over 1,000 characters"),
    LineFlag("line_has_lorem_ipsum", 7, "Contains `lorem ipsum`, in any case"),
    LineFlag("line_has_javascript", 8, "Contains `javascript`, in any case"),
    LineFlag("line_has_curly_bracket", 9, "Contains `{`"),
    LineFlag("line_has_policy", 10, "Contains one of C4's cookie and policy phrases, in any case"),
    LineFlag("line_is_uppercase", 11, "More than half of its characters are upper case"),
    LineFlag("line_is_digits", 12, "Holds only decimal digits"),
    LineFlag("line_is_counter", 13, "Is a counter such as `1.2K likes`"),
    LineFlag(
        "line_is_prompt",
        14,
        "Has at most 10 chunks, and `items in cart`, a leading `sign-in` or a final `read more...`",
    ),
)

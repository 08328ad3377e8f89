"""Small real models, trained or written in a moment."""

import io
import math
import random
import tarfile
from collections import Counter
from itertools import pairwise

import fasttext
import sentencepiece

from tests.reference.ccnet import language_model_form

SCIENCE = "the of a cell energy theory measured species orbit protein equation observed in is"
SHOPPING = "the of a buy cheap sale click offer free shipping discount cart in is"


def sentences(vocabulary, count, seed=0, words=40):
    rng = random.Random(seed)
    return [" ".join(rng.choices(vocabulary.split(), k=words)) + "." for _ in range(count)]


def train_fasttext(path, texts_by_label):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [f"__label__{label} {t}\n" for label, texts in texts_by_label.items() for t in texts]
    lines *= 1 + 200 // len(lines)
    random.Random(0).shuffle(lines)
    path.write_text("".join(lines))
    model = fasttext.train_supervised(str(path), dim=10, lr=0.5, thread=1, verbose=0)
    model.save_model(str(path))
    return str(path)


def write_language_model(folder, language, texts):
    """Write a SentencePiece model and a KenLM bigram model under CCNet's names."""
    folder.mkdir(parents=True, exist_ok=True)
    forms, trained = [language_model_form(text)[:2000] for text in texts], io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(forms),
        model_writer=trained,
        vocab_size=400,
        hard_vocab_limit=False,
        character_coverage=0.98,
        num_threads=1,
        minloglevel=2,
    )
    (folder / f"{language}.sp.model").write_bytes(trained.getvalue())
    encode = sentencepiece.SentencePieceProcessor(model_proto=trained.getvalue()).encode_as_pieces
    lines = [["<s>", *" ".join(encode(form)).split(), "</s>"] for form in forms]
    singles = Counter(piece for line in lines for piece in line) + Counter(["<unk>"])
    pairs = Counter(pair for line in lines for pair in pairwise(line))
    arpa = ["\\data\\", f"ngram 1={len(singles)}", f"ngram 2={len(pairs)}", "", "\\1-grams:"]
    arpa += [f"{math.log10(n / singles.total()):.5f}\t{one}\t-0.3" for one, n in singles.items()]
    arpa += ["", "\\2-grams:"]
    arpa += [f"{math.log10(n / singles[a] / 2):.5f}\t{a} {b}" for (a, b), n in pairs.items()]
    (folder / f"{language}.arpa.bin").write_text("\n".join([*arpa, "", "\\end\\", ""]))


def write_ut1(path, domains_by_category, links=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as tar:
        for category, domains in domains_by_category.items():
            member = tarfile.TarInfo(f"blacklists/{category}/domains")
            member.size = len(domains.encode())
            tar.addfile(member, io.BytesIO(domains.encode()))
        for name, target in links:
            member = tarfile.TarInfo(f"blacklists/{name}")
            member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
    return str(path)

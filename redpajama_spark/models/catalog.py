"""Models and lists that their publishers offer for download, by their name in a model folder."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Published:
    url: str
    licence: str
    sha256: str | None = None
    """None where the file changes, or its publisher states no checksum."""


_FASTTEXT = "https://dl.fbaipublicfiles.com/fasttext/supervised-models"
_CCNET = "https://dl.fbaipublicfiles.com/cc_net/lm"
_STOPWORDS = (
    "https://raw.githubusercontent.com/6/stopwords-json/"
    "fca10ee6724fdfae58b9e72e43ac7d4a6ae9cd45/dist"
)
_LDNOOBW = (
    "https://raw.githubusercontent.com/LDNOOBW/"
    "List-of-Dirty-Naughty-Obscene-and-Otherwise-Bad-Words/5faf2ba42d7b1c0977169ec3611df25a3c08eb13"
)

_STOPWORD_SUMS = {
    "de": "736d2ac154d1f78fac324f4accfb81506bd1e0bf110b5aeec6aad4d48c423fba",
    "en": "0a456db4684392f03a7459ec864050ebeca8e570cb250f922dbd455ca6b555c4",
    "es": "e68bff2f9c561eb6652396ba1efea53821a00f7ac9df02467e1106aae45ca9d0",
    "fr": "d4f75cb769fbcfa453a9b9d4b5840f105780d168ac71fcbbda67cf96ff11b43d",
    "it": "de0ea7da3bc725697ad47377d4a3fe92c65ecfd93032a3b0a12430ac250f6605",
}
_LDNOOBW_SUMS = {
    "de": "ebe44d7772897390e27f7bec412fdcdf0efc294e4db157f8487c4cd8d4fabd55",
    "en": "af851ecef1d5f212caba17339b12ac39cc2fef7d78c74876f67237644fcee8bd",
    "es": "073334261cc2e7c08339faefd2f19f9623e8240a0ac18fe2a26c368b897496ce",
    "fr": "79763a705e08256b393952852bb63aa903f4485e0ef02f70735f5e50efff213c",
    "it": "d413f41018d58aa79d2c4809d0161f29ffd5652c4dc34c5b7b9ade680ee5599a",
}
LISTED_LANGUAGES = tuple(_STOPWORD_SUMS)

# The 30th and 60th percentiles of perplexity that CCNet (MIT licence) gives for its own models.
CCNET_CUTOFFS = {
    "af": (540, 770), "ar": (490, 790), "az": (600, 950), "be": (670, 910), "bg": (450, 680),
    "bn": (190, 300), "ca": (210, 330), "cs": (820, 1140), "da": (380, 600), "de": (370, 590),
    "el": (450, 670), "en": (340, 520), "es": (180, 290), "et": (1270, 1620), "fa": (370, 700),
    "fi": (1110, 1500), "fr": (180, 330), "gu": (1110, 1570), "he": (1280, 1710),
    "hi": (480, 790), "hr": (720, 910), "hu": (80, 140), "hy": (750, 1080), "id": (600, 970),
    "is": (850, 1190), "it": (220, 360), "ja": (1110, 1450), "ka": (910, 1310), "kk": (610, 930),
    "km": (1040, 2180), "kn": (2210, 2800), "ko": (920, 2130), "lt": (190, 270),
    "lv": (1130, 1480), "mk": (530, 740), "ml": (2430, 3220), "mn": (680, 1010),
    "mr": (1380, 1870), "my": (2530, 3040), "ne": (860, 1130), "nl": (430, 650),
    "no": (430, 680), "pl": (160, 260), "pt": (170, 270), "ro": (180, 270), "ru": (210, 310),
    "uk": (140, 220), "zh": (1460, 1950),
}  # fmt: skip

PUBLISHED: dict[str, Published] = {
    "lid.176.ftz": Published(
        f"{_FASTTEXT}/lid.176.ftz",
        "CC BY-SA 3.0",
        "8f3472cfe8738a7b6099e8e999c3cbfae0dcd15696aac7d7738a8039db603e83",
    ),
    "lid.176.bin": Published(
        f"{_FASTTEXT}/lid.176.bin",
        "CC BY-SA 3.0",
        "7e69ec5451bc261cc7844e49e4792a85d7f09c06789ec800fc4a44aec362764e",
    ),
    "glotlid.bin": Published(
        "https://huggingface.co/cis-lmu/glotlid/resolve/main/model_v3.bin",
        "Apache-2.0, with notices",
    ),
    "classifiers/en/wikiref.model.bin": Published(
        "https://data.together.xyz/redpajama-data-v2/v1.0.0/artifacts/wikiref.model.bin",
        "not stated",
    ),
    "classifiers/en/dclm.model.bin": Published(
        "https://huggingface.co/mlfoundations/fasttext-oh-eli5/resolve/main/"
        "openhermes_reddit_eli5_vs_rw_v2_bigram_200k_train.bin",
        "MIT",
    ),
    "classifiers/en/fineweb-edu.model.ftz": Published(
        "https://huggingface.co/kenhktsui/fineweb-edu-fasttext-classifier/resolve/main/model.ftz",
        "ODC-By",
    ),
    "classifiers/en/weborganizer-topic.model.bin": Published(
        "https://huggingface.co/allenai/dolma3-fasttext-weborganizer-topic-classifier/resolve/main/"
        "model.bin",
        "see its model card",
    ),
    "ut1/blacklists.tar.gz": Published(
        "https://dsi.ut-capitole.fr/blacklists/download/blacklists.tar.gz", "CC BY-SA"
    ),
    **{
        f"stopwords/{language}.json": Published(f"{_STOPWORDS}/{language}.json", "Apache-2.0", sum_)
        for language, sum_ in _STOPWORD_SUMS.items()
    },
    **{
        f"ldnoobw/{language}.txt": Published(f"{_LDNOOBW}/{language}", "CC BY 4.0", sum_)
        for language, sum_ in _LDNOOBW_SUMS.items()
    },
    **{
        f"ccnet/{language}.{suffix}": Published(f"{_CCNET}/{language}.{suffix}", "not stated")
        for language in CCNET_CUTOFFS
        for suffix in ("sp.model", "arpa.bin")
    },
}

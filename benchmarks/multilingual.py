"""Made-up input files in 25 languages, for counting requests and files."""

import json
import random
from pathlib import Path

# Most common first. A page is words drawn from its language's line.
WORDS = {
    "en": "the children walked with their teacher through the old village and found a quiet garden",
    "ru": "дети шли со своим учителем через старую деревню и нашли тихий сад возле реки вечером",
    "de": "die Kinder gingen mit ihrem Lehrer durch das alte Dorf und fanden einen ruhigen Garten",
    "ja": "子供たちは 先生と 一緒に 古い 村を 歩いて 川の そばに 静かな 庭を 見つけました",
    "zh": "孩子们 和 他们的 老师 一起 走过 古老的 村庄 发现了 河边 一个 安静的 花园",
    "es": "los niños caminaron con su maestro por el pueblo viejo y encontraron un jardín",
    "fr": "les enfants ont marché avec leur maître dans le vieux village et trouvé un jardin",
    "it": "i bambini hanno camminato con il loro maestro nel vecchio paese e trovato un giardino",
    "pt": "as crianças caminharam com o seu professor pela aldeia velha e não acharam um jardim",
    "nl": "de kinderen liepen met hun leraar door het oude dorp en vonden een rustige tuin",
    "pl": "dzieci szły ze swoim nauczycielem przez starą wieś i znalazły cichy ogród nad rzeką",
    "tr": "çocuklar öğretmenleri ile birlikte eski köyden yürüdü ve sessiz bir bahçe buldular",
    "cs": "děti šly se svým učitelem přes starou vesnici a našly tichou zahradu u řeky večer",
    "vi": "những đứa trẻ đi cùng thầy giáo qua ngôi làng cũ và tìm thấy một khu vườn yên tĩnh",
    "id": "anak berjalan dengan guru mereka melalui desa yang tua dan menemukan sebuah kebun",
    "ko": "아이들은 선생님과 함께 오래된 마을을 걸어서 강가의 조용한 정원을 찾았습니다",
    "fa": "بچه‌ها با معلم خود از روستای قدیمی گذشتند و یک باغ آرام را در کنار رودخانه پیدا کردند",
    "ar": "مشى الأطفال مع معلمهم في القرية القديمة ووجدوا حديقة هادئة إلى جانب النهر في المساء",
    "sv": "barnen gick med sin lärare genom den gamla byn och hittade en lugn trädgård vid ån",
    "uk": "діти йшли зі своїм вчителем через старе село і знайшли тихий сад біля річки ввечері",
    "el": "τα παιδιά περπάτησαν με τον δάσκαλό τους στο παλιό χωριό και βρήκαν έναν ήσυχο κήπο",
    "hu": "a gyerekek a tanárukkal együtt átsétáltak az öreg falun és egy csendes kertet találtak",
    "th": "เด็กๆ เดิน กับ ครู ของพวกเขา ผ่าน หมู่บ้าน เก่า และ พบ สวน ที่ เงียบสงบ ริม แม่น้ำ",
    "fi": "lapset kävelivät opettajansa kanssa vanhan kylän läpi ja löysivät hiljaisen puutarhan",
    "he": "הילדים הלכו עם המורה שלהם דרך הכפר הישן ומצאו גן שקט ליד הנהר בשעות הערב",
}


def write_inputs(folder: Path, files: int, pages: int = 3000, lines: int = 25) -> list[Path]:
    """Write JSONL files that each have every language, in shares that fall with its rank."""
    folder.mkdir(parents=True, exist_ok=True)
    vocabularies = [line.split() for line in WORDS.values()]
    weights = [rank**-1.3 for rank in range(1, len(WORDS) + 1)]
    paths = [folder / f"{number:05}.jsonl" for number in range(files)]
    for number, path in enumerate(paths):
        draw = random.Random(number)
        chosen = vocabularies + draw.choices(vocabularies, weights, k=pages - len(vocabularies))
        with path.open("w", encoding="utf-8") as file:
            for page, words in enumerate(chosen):
                text = "\n".join(" ".join(draw.choices(words, k=14)) + "." for _ in range(lines))
                row = {"url": f"http://{number}.example/{page}", "text": text}
                print(json.dumps(row, ensure_ascii=False), file=file)
    return paths

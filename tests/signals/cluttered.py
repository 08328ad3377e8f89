"""Model-written boilerplate and main text, for tests of the line score and of `clean`."""

MENUS = {
    "en": "Skip to content|Home|News|Travel|Science|About us|Contact|Log in|Search",
    "ru": "Главная|Новости|Путешествия|Наука|О нас|Контакты|Войти|Поиск",
    "zh": "首页|新闻|旅游|科学|关于我们|联系我们|登录|搜索",
    "ja": "ホーム|ニュース|旅行|科学|会社概要|お問い合わせ|ログイン|検索",
    "th": "หน้าแรก|ข่าว|ท่องเที่ยว|วิทยาศาสตร์|เกี่ยวกับเรา|ติดต่อเรา|เข้าสู่ระบบ|ค้นหา",
}
FOOTERS = {
    "en": "Share this:|Facebook|Privacy Policy|Terms of Use|© 2024 Example. All rights reserved.",
    "ru": "Поделиться|Карта сайта|Реклама|Вакансии|© 2024 Все права защищены",
    "zh": "分享到|网站地图|广告服务|招聘信息|© 2024 版权所有",
    "ja": "シェアする|サイトマップ|広告掲載|採用情報|© 2024 無断転載禁止",
    "th": "แชร์|แผนผังเว็บไซต์|โฆษณา|ร่วมงานกับเรา|© 2024 สงวนลิขสิทธิ์",
}
MANUAL = """\
Reading a log in pieces
A log can be far larger than memory, so the reader hands it over in pieces. Each piece ends at a \
line break, which means that no entry is ever split between two of them.
The function below counts the entries of each level, and skips the lines that it cannot parse:
def count_levels(path):
    counts = {}
    for piece in read_pieces(path):
        for entry in piece:
            counts[entry.level] = counts.get(entry.level, 0) + 1
    return counts
Choosing a size
Larger pieces are faster, but only up to a point. The table gives the time that the reader took \
for a log of one gigabyte, and the memory that it needed.
Size\tSeconds\tMemory
64 KB\t41\t12 MB
1 MB\t18\t15 MB
16 MB\t17\t60 MB
One megabyte is a good size for most logs, and it is the default. Raise it only if single entries \
are longer than that, as they can be when a program writes whole documents to its log."""


def wet_page(article, language="en"):
    return "\n".join([*MENUS[language].split("|"), article, *FOOTERS[language].split("|")])

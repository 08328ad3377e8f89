"""Pack the pages in this folder as a tiny crawl: `python -m sample.pack`.

The pages were written for this project, by a language model, and are under its licence.
"""

import base64
import sys
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from redpajama_spark.testing.warc import Page, write_crawl

FOLDER = Path(__file__).parent
FILES = 4
# Three menu entries and a footer.
FRAMES = {
    "en": ("Home", "About us", "Contact", "All rights reserved"),
    "de": ("Startseite", "Über uns", "Kontakt", "Alle Rechte vorbehalten"),
    "fr": ("Accueil", "À propos", "Contact", "Tous droits réservés"),
    "es": ("Inicio", "Quiénes somos", "Contacto", "Todos los derechos reservados"),
    "ru": ("Главная", "О нас", "Контакты", "Все права защищены"),
    "ar": ("الرئيسية", "من نحن", "اتصل بنا", "جميع الحقوق محفوظة"),
    "zh": ("首页", "关于我们", "联系方式", "版权所有"),
    "ja": ("ホーム", "運営者情報", "お問い合わせ", "無断転載を禁じます"),
    "th": ("หน้าแรก", "เกี่ยวกับเรา", "ติดต่อ", "สงวนลิขสิทธิ์"),
}
TEMPLATE = """<!DOCTYPE html>
<html lang="{language}">
<head><meta charset="{charset}"><title>{title}</title></head>
<body>
<nav><ul>{menu}</ul></nav>
<main><article>
<h1>{title}</h1>
{paragraphs}
</article></main>
<footer>{footer}</footer>
</body>
</html>
"""


def load(name: str) -> Any:
    return yaml.safe_load((FOLDER / f"{name}.yaml").read_text(encoding="utf-8"))


def entries() -> list[dict[str, Any]]:
    articles = {article["url"]: article for article in load("articles")}
    copies = []
    for copy in load("copies"):
        original = articles[copy["of"]]
        text = original["text"]
        for old, new in copy.get("replace", {}).items():
            text = text.replace(old, new)
        copies.append({**original, "url": copy["url"], "text": text, "charset": "utf-8"})
    return [*articles.values(), *copies, *load("junk")]


def render(entry: dict[str, Any], date: str) -> tuple[Page, Page | None]:
    """Return a page as a WARC file holds it and, if it has text, as a WET file does."""
    url, status = entry["url"], entry.get("status", 200)
    if "text" not in entry:
        body = entry.get("html") or base64.b64decode(entry["base64"])
        return Page(url, body, entry["type"], date=date), None
    language, charset = entry.get("language", "en"), entry.get("charset", "utf-8")
    *menu, rights = FRAMES[language]
    title, footer = entry["title"], f"2024 {urlsplit(url).hostname} | {rights}"
    lines = (entry["text"] * entry.get("repeat", 1)).strip().splitlines()
    html = TEMPLATE.format(
        language=language,
        charset=charset,
        title=escape(title),
        menu="".join(f'<li><a href="/{n}">{name}</a></li>' for n, name in enumerate(menu)),
        paragraphs="\n".join(f"<p>{escape(line)}</p>" for line in lines),
        footer=footer,
    )
    page = Page(url, html.encode(charset), f"text/html; charset={charset}", status, date)
    # Common Crawl's text is the title and then everything visible, menus included.
    text = "\n".join([title, *menu, title, *lines, footer]) + "\n"
    return page, Page(url, text, date=date) if status == 200 else None


def pack(base: Path) -> None:
    pages = [render(entry, f"2024-02-21T10:{n % 60:02}:00Z") for n, entry in enumerate(entries())]
    files = [pages[n::FILES] for n in range(FILES)]
    write_crawl(base, [[page for page, _ in file] for file in files])
    write_crawl(base, [[text for _, text in file if text] for file in files], kind="wet")


if __name__ == "__main__":
    pack(Path(sys.argv[1]) if sys.argv[1:] else FOLDER)

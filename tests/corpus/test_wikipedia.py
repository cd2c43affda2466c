import json
import random
import re
from collections import Counter

import pytest

from index_builder.corpus import Corpus
from index_builder.corpus.wikipedia import wikitext
from index_builder.errors import InputError
from tests.reference import SHARED, needs_shared

from .support import format_dump, format_page, read_partitions, read_texts, write_content

DUMPS = SHARED / "dumps"
STRIPPER = wikitext.MarkupStripper(["Файл", "Категория"])


@pytest.mark.parametrize(
    ("markup", "prose"),
    [
        ("'''Rivers''' are ''wet'', aren't they", "Rivers are wet, aren't they"),
        ("[[river]]s and [[Lake (water)|lake]]s", "rivers and lakes"),
        ("[[Star Trek: Voyager]] [[:Category:X|see]] [[wikt:a|b]]", "Star Trek: Voyager see b"),
        ("a [[File:x.y|thumb|A [[b|c]] [http://d.e f]]] g", "a g"),
        ("a [[ category : X]] [[файл:x|мини]] [[Категория:X]] [[Bild:x.JPG|mini]] [[zh-yue:X]] b", "a b"),
        (
            "a [[wikt:river]]s [[Wiktionary:lake]] [[:wikt:fr:eau]] [[s:Poems: One]] [[sv:X]]",
            "a rivers lake eau Poems: One",
        ),
        ("is {{convert|5|km|mi|0|abbr=on}} or {{Convert|2|to|3|m|ft}} long", "is 5 km or 2 to 3 m long"),
        (
            "{{lang|fr|la [[Seine|rivière]]|italic=no}} {{lang|to|vai}} {{lang-ru|река|reka}}",
            "la rivière vai река reka",
        ),
        ("{{Nihongo|'''Aikido'''|合気道|Aikidō|lead=yes}} is", "Aikido 合気道 Aikidō is"),
        ("{{transl|ar|ALA|alif}} {{transl|ja|italic=no|kadō}} {{transl|ja|jō|italic=no}}", "alif kadō jō"),
        ("a{{quote|To be{{cn|date=May}}.<ref>b|c</ref>|Hamlet}}d", "a To be . d"),
        ("{{quote box\n| box_width = 3\n|\n quote = To be\n| source = Hamlet\n}}", "To be"),
        ("{{nowrap|1=E = {{lang|la|2=a=b}}}} {{zh|s=河|labels=no}}", "E = a=b 河"),
        ("a {{infobox|b={{lang|fr|c}}}}<ref>{{quote|d}}</ref> {{language|e}} {{quote farm|f}} g", "a g"),
        ("a {{lang|fr|b [[c]] d", "a b c d"),
        ("开源-{zh-cn:软件; zh-tw:軟體;}-和-{A|zh-hans:[[河|河流]];zh-hant:河}-", "开源软件和河流"),
        ("-{H|zh-cn:a;zh-tw:b}--{T|c}-\n-{干}-{{lang|en|-{R|d: e}-}}-{}--{f=>zh-cn:g;f=>zh-tw:h}-", "干 d: e g"),
        ("a-{{b}}-c -{zh-hans;zh-hant|{{lang|en|d}}}-", "a- -c d"),
        ("a{{b|c={{d|[[e]]}}\n|f=\n|}}g", "a g"),
        ("a {{b [[c}} d", "a d"),
        ("a {{ b [[c]] d", "a b c d"),
        ("a\n:{| class=x\n|-\n! h\n|\n{|\n| b\n|}\nc\n|}\nd", "a d"),
        ("a\n{{start}}\n|-\n| b\n|}\nc", "a c"),
        ("{|\n| a\n{{end}}\n== b ==\nc\n{{start}}\n| d\n|}", "b c"),
        ('a<ref name="x/y">{{b</REF >c<ref name=x />d<references/>', "a c d"),
        ("a<ref>b", "a b"),
        ("a<!-- {{ <ref> -->b <!-- c", "ab"),
        ("H<sub>2</sub>O<br/>x<y and z>w <math>\\frac{{a}}</math>", "H2O x<y and z>w"),
        ("<nowiki>[[a]]</nowiki> b<nowiki/>c", "[[a]] bc"),
        ("[https://a.b/c?d=e f g] [//h.i] see http://j.k/l m [sic]", "f g see m [sic]"),
        ("== A ==\n* b\n#: c\n----\n__NOTOC__ __init__ 1=2", "A b c __init__ 1=2"),
        ("5&nbsp;km &amp; AT&T &#8211; hy&shy;phen", "5 km & AT&T – hyphen"),
    ],
)
def test_strip_markup_returns_prose(markup, prose):
    assert " ".join(STRIPPER.strip_markup(markup).split()) == prose


@pytest.mark.slow
def test_strip_markup_kernel_stays_in_bounds(monkeypatch):
    """Run as plain Python, where NumPy checks each index, it gives the same."""
    rng = random.Random(0)
    parts = [*"{}[]|<>/:!=_'\n é", "{{", "}}", "[[", "]]", "\n{|", "\n|}", "\n|", "<ref>", "</ref>", "<!--", "-->"]
    parts += [
        "File:",
        "http://",
        "<nowiki>",
        "</nowiki>",
        "__A",
        "a",
        "{{lang|",
        "{{transl|",
        "{{convert|1|to",
        "1=",
        "[[w:",
    ]
    texts = ["".join(rng.choices(parts, k=rng.randrange(25))) for _ in range(3000)]
    compiled = list(map(STRIPPER.strip_markup, texts))
    plain = wikitext._strip_markup.function
    monkeypatch.setattr(wikitext, "_strip_markup", lambda text, *rest: plain(text.tolist(), *rest))
    assert list(map(STRIPPER.strip_markup, texts)) == compiled


@pytest.mark.parametrize(
    "opening",
    ["{{", "[[", "<ref>", "<ref ", "<nowiki>", "[[a:", "__A", "&a", "</a", "{{lang|", "-{a", "-{{{a}}", "[[w:"],
)
def test_strip_markup_keeps_text_after_unclosed_markup(opening):
    assert STRIPPER.strip_markup(opening * 500_000 + "\n\nThe end").endswith("The end")


def test_mediawiki_reader_keeps_latest_article_revisions(tmp_path):
    header = '<siteinfo><namespace key="1" case="first-letter">Talk</namespace></siteinfo>'
    pages = [
        format_page("a"),
        format_page("talk", namespace=1),
        format_page("#ПРЕНАСОЧВАНЕ [[a]]", extra='<redirect title="a" />'),
        format_page("#redirect [[a]]"),
        format_page("b", extra="<revision><text>old</text></revision>"),
        format_page("talk", title="Talk:A").replace("<ns>0</ns>", ""),
        format_page("c").replace("<ns>0</ns>", ""),
    ]
    parts = [write_content(tmp_path / f"dump{part}.xml-p1p9", format_dump(pages, header)) for part in (1, 2)]
    assert read_partitions(parts).texts == ["a", "b", "c"] * 2


def test_cirrussearch_reader_handles_missing_namespace_and_text(tmp_path):
    entries = [
        {"namespace": "0", "text": "a"},
        {"_source": ["id", "title", "namespace"], "fields": "text.word_count"},
        {"namespace": 0, "title": "No text"},
        {"title": "No namespace", "text": "b"},
        {"namespace": 1, "text": "talk"},
    ]
    path = write_content(
        tmp_path / "cirrus.json", "".join(f'{{"index": {{}}}}\n{json.dumps(entry)}\n' for entry in entries)
    )
    assert read_partitions(path).texts == ["a", "b"]
    with pytest.raises(InputError, match="txet"):
        read_partitions(path, field="txet")


def test_wikiextractor_reader_selects_first_chinese_variant(tmp_path):
    path = write_content(
        tmp_path / "wiki_00", '<doc id="1" url="u" title="T">\nT\n\n开源-{zh-cn:软件;zh-tw:軟體}-\n</doc>\n'
    )
    assert read_partitions(path).texts == ["开源软件"]


def count_words(texts):
    return Counter(re.findall(r"\w+", " ".join(texts).lower()))


@needs_shared
@pytest.mark.slow
def test_mediawiki_reader_reads_english_dump():
    texts = read_partitions(DUMPS / "enwiki-latest-pages-articles1*", partition_bytes=1_000_000).texts
    assert texts == read_texts(Corpus(DUMPS / "enwiki-latest-pages-articles1*"))
    assert len(texts) == 106
    assert texts[0].startswith("Anarchism is a political philosophy that advocates self-governed societies based on")
    assert any(" ".join(text.split()).startswith("Aikido 合気道 Aikidō ") for text in texts)
    counts = count_words(texts)
    assert counts["thumb"] < 5  # Rules of thumb, and the aardvark's.
    assert not any(counts[word] for word in ("px", "ref", "nbsp", "infobox", "http", "jpg", "colspan"))


@needs_shared
def test_mediawiki_reader_drops_tables():
    texts = read_partitions(DUMPS / "enwiki-table-markup.xml.bz2").texts
    assert len(texts) == 5
    assert not re.search(r"[|{}]|wikitable|colspan", " ".join(texts))


@needs_shared
def test_mediawiki_reader_reads_utf16_dump():
    [text] = read_partitions(DUMPS / "bgwiki-latest-pages-articles-shortened.xml.bz2").texts
    assert text.startswith("Григорианският календар (понякога наричан и Грегориански календар")
    assert not {"категория", "файл", "thumb"} & set(count_words([text]))


@needs_shared
def test_wikiextractor_reader_reads_real_output():
    texts = read_partitions(DUMPS / "wikiextractor").texts
    assert len(texts) == 2275 - 653 - 47  # All pages, less those titled Category: and Wikipedia:.
    assert texts[0] == "Lasson is a commune. It is found in the Yonne department in the center of France."
    assert not {"onlyinclude", "br", "amp", "quot", "curid"} & set(count_words(texts))
    texts = read_partitions(DUMPS / "wikiextractor.jsonl").texts
    assert len(texts) == 12
    assert "&amp;" not in " ".join(texts)

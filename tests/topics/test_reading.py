"""Topic files as tools and people write them. Each is read correctly, or refused with the cause."""

import io
import json
import pprint
import random
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest

from index_builder.errors import InputError, MissingFileError, PalmettoError
from palmettopy.topics import FORMATS, as_topics, parse_topics, read_topics
from tests.reference import CONFORMANCE, DATA, SHARED, needs_shared

TOPICS = [["river", "lake", "water"], ["game", "team", "coach"]]
PAIRS = [words[:2] for words in TOPICS]
FRAME = pd.DataFrame({"Topic": [0, 1], "Words": [", ".join(words) for words in TOPICS]})
SAMPLES = sorted((DATA / "topic-files").iterdir())
INPUTS = DATA / "inputs" / "topics"


def format_topics(template, separator=", "):
    """Format both topics with a template that may use {n}, {name} and {words}."""
    names = ["Nature", "Sport"]
    return "\n".join(template.format(n=n + 1, name=names[n], words=separator.join(TOPICS[n])) for n in range(2))


VARIANTS = {
    "MALLET after its weights diverged": "0\tNaN\triver lake water \n1\tNaN\tgame team coach ",
    "numbered list": "1. river lake water\n2. game team coach",
    "numbers and colons": "0: river, lake, water\n1: game, team, coach",
    "numbers alone": "0 river lake water\n1 game team coach",
    "number and tab": "4\triver lake water\n0\tgame team coach",
    "names": "Inland waters: river lake water\nSport: game team coach",
    "label without colon": "topic_0 river lake water\ntopic_1 game team coach",
    "label and several spaces": "topic 0    river,  lake,  water,\ntopic 1    game,  team,  coach,",
    "Excel's delimiter line": "sep=,\nriver,lake,water\ngame,team,coach",
    "spaces before commas": "river ,lake ,water\ngame,team,coach",
    "full list beside the first words": "Topic,Top_Words,Word_1,Word_2\n0,river lake water,river,lake\n"
    "1,game team coach,game,team",
    "label and dash": "Topic 1 - river | lake | water\nTopic 2 - game | team | coach",
    "label with a name": "Topic 1 (waters): river; lake; water\nTopic 2 (sport): game; team; coach",
    "Markdown list": "- **Topic 1:** river, lake, water\n- **Topic 2:** game, team, coach",
    "Markdown headings": "# Topics\n## Topic 1\n- river\n- lake\n- water\n## Topic 2\n- game\n- team\n- coach",
    "Markdown table": "| Topic | Top words |\n|---|:---|\n| 0 | river, lake, water |\n| 1 | game, team, coach |",
    "scikit-learn example": "Topics in LDA model:\nTopic #0:\nriver lake water\nTopic #1:\ngame team coach",
    "title without colon": "My model\n\nTopic 0: river lake water\nTopic 1: game team coach",
    "long title above plain lines": "Topics of the LDA model:\nriver lake water\ngame team coach",
    "comment above plain lines": "# run 3, seed 42\nriver lake water\ngame team coach",
    "comments above cells": "# Exported: 2019-03-14\n# Model: LDA\nriver,lake,water\ngame,team,coach",
    "MALLET without a weight": "0\t\triver lake water\n1\t0.1\tgame team coach",
    "title above weights": "Topics:\nriver(0.3) lake(0.2) water(0.1)\ngame(0.3) team(0.2) coach(0.1)",
    "weights in cells": "river:0.3,lake:0.2,water:0.1\ngame:0.3,team:0.2,coach:0.1",
    "id, words and score without a header": "0,river lake water,0.45\n1,game team coach,0.51",
    "NumPy's padding": "[['river', 'lake', 'water', nan], ['game', 'team', 'coach', nan]]",
    "title above plain lines": "Topics:\nriver lake water\ngame team coach",
    "label and Python list": "Topic 0: ['river', 'lake', 'water']\nTopic 1: ['game', 'team', 'coach']",
    "ranked blocks": "Topic 0\n-----\n1. river\n2. lake\n3. water\nTopic 1\n-----\n1. game\n2. team\n3. coach",
    "paragraphs": "river\nlake\nwater\n\ngame\nteam\ncoach",
    "weighted paragraphs": "river 0.3\nlake 0.2\nwater 0.1\n\ngame 0.3\nteam 0.2\ncoach 0.1",
    "weights after colons": "river:0.3 lake:0.2 water:0.1\ngame: 0.3, team: 0.2, coach: 0.1",
    "weights after spaces": "river 0.3 lake 0.2 water 0.1\ngame 0.3 team 0.2 coach 0.1",
    "MALLET, German locale": "0\t0,25\triver lake water \n1\t5\tgame team coach ",
    "MALLET, tabs lost": "0 0.25 river lake water\n1 0.125 game team coach",
    "MALLET with counts": "0\t0.25\triver (30) lake (20) water (9) \n1\t0.1\tgame (30) team (20) coach (9) ",
    "MALLET, all quoted": '"0"\t"0.25"\t"river lake water "\n"1"\t"0.125"\t"game team coach "',
    "MALLET word weights": "0\twater\t1.01\n0\triver\t9.01\n0\tlake\t3.01\n1\tgame\t5\n1\tcoach\t1\n1\tteam\t2",
    "Java Palmetto's output": "    0\t0.52000\t[river, lake, water]\n    1\t-0.40000\t[game, team, coach]",
    "Java lists": "[river, lake, water]\n[game, team, coach]",
    "gensim, bare": '0.3*"river" + 0.2*"lake" + 0.1*"water"\n0.3*"game" + 0.2*"team" + 1e-05*"coach"',
    "gensim HDP": "[(0, '0.3*river + 0.2*lake + 0.1*water'), (1, '0.3*game + 0.2*team + 0.1*coach')]",
    "gensim tutorial": 'Topic: 0 \nWords: 0.3*"river" + 0.2*"lake" + 0.1*"water"\n'
    'Topic: 1 \nWords: 0.3*"game" + 0.2*"team" + 0.1*"coach"',
    "gensim log": '2020-01-01 10:00:00,123 : INFO : topic #0 (0.500): 0.3*"river" + 0.2*"lake" + 0.1*"water"\n'
    '2020-01-01 10:00:00,124 : INFO : topic #1 (0.500): 0.3*"game" + 0.2*"team" + 0.1*"coach"',
    "gensim through pprint": pprint.pformat(
        [(0, '0.3*"river" + 0.2*"lake" + 0.1*"water"'), (1, '0.3*"game" + 0.2*"team" + 0.1*"coach"')], width=30
    ),
    "tomotopy summary": "| #0 (120) : river lake water\n| #1 (99) : game team coach",
    "tomotopy example": "Top 10 words of topic #0\n[('river', 0.3), ('lake', 0.2), ('water', 0.1)]\n"
    "Top 10 words of topic #1\n[('game', 0.3), ('team', 0.2), ('coach', 0.1)]",
    "stm": "Topic 1 Top Words:\n \t Highest Prob: river, lake, water \n \t FREX: a, b, c \n \t Lift: d, e, f\n"
    "Topic 2 Top Words:\n \t Highest Prob: game, team, coach \n \t FREX: a, b, c \n \t Score: d, e, f",
    "R matrix": '     Topic 1 Topic 2\n[1,] "river" "game" \n[2,] "lake"  "team" \n[3,] "water" "coach"',
    "R write.csv": '"","Topic 1","Topic 2"\n"1","river","game"\n"2","lake","team"\n"3","water","coach"',
    "R write.table": '"Topic.1"\t"Topic.2"\n"1"\t"river"\t"game"\n"2"\t"lake"\t"team"\n"3"\t"water"\t"coach"',
    "tidytext": "topic;term;beta\n1;lake;0,2\n2;game;0,4\n1;river;0,3\n2;team;0,2\n1;water;1e-3\n2;coach;0,1",
    "ranks": "Topic,Rank,Word\nA,2,lake\nA,1,river\nA,3,water\nB,1,game\nB,2,team\nB,3,coach",
    "merged cells": "Topic,Word\n0,river\n,lake\n,water\n1,game\n,team\n,coach",
    "pandas' own headers": ",0,1,2\n0,river,lake,water\n1,game,team,coach",
    "pandas, printed": "       0     1      2\n0  river  lake  water\n1   game  team  coach",
    "one column": "keywords\nriver lake water\ngame team coach",
    "one quoted column": '"river, lake, water"\n"game, team, coach"',
    "words beside weights": "Topic 1 words,Topic 1 weights,Topic 2 words,Topic 2 weights\n"
    "river,3.0,game,3.0\nlake,2.0,team,2.0\nwater,1.0,coach,1.0",
    "columns out of order": "Word 10;Word 2;Word 1;Topic\nwater;lake;river;0\ncoach;team;game;1",
    "units and remarks": "Topic;Word 1;Word 2;Word 3;Note\n-;;;\n0;river;lake;water;ok\n1;game;team;coach\n;;;;done",
    "title above headers": "Model A, run 2\n\nTopic,Words\n0,river lake water\n1,game team coach",
    "title above cells": "sep=,\nModel A,,\n,,\nriver,lake,water\ngame,team,coach",
    "ids without headers": "0,river,lake,water\n1,game,team,coach",
    "labels without headers": "Topic 0,river,lake,water\nTopic 1,game,team,coach",
    "tabs": "river\tlake\twater\t\ngame\tteam\tcoach\t",
    "Chinese commas": "river、lake、water\ngame、team、coach",
    "JSON Lines": '["river", "lake", "water"]\n["game", "team", "coach"]',
    "JSON records": '[{"id": 3, "words": ["river", "lake", "water"]}, {"id": 4, "words": ["game", "team", "coach"]}]',
    "JSON weights": '{"a": {"lake": 2, "river": 3, "water": 1}, "b": {"game": 3, "team": 2, "coach": 1}}',
    "JSON strings": '["river lake water", "game team coach"]',
    "JSON below a comment": '// saved today\n{\n "topics": [["river", "lake", "water"], ["game", "team", "coach"]]\n}',
    "JSON below a title": 'Model A\n[["river", "lake", "water"], ["game", "team", "coach"]]',
    "BERTopic's topics.json": '{"topic_representations": {"-1": [["the", 0.1]], "0": [["river", 0.3], ["lake", 0.2], '
    '["water", 0.1], ["", 1e-05]], "1": [["game", 0.3], ["team", 0.2], ["coach", 0.1]]}, "topics": [0, 1, -1]}',
    "NumPy, printed": "[['river' 'lake' 'water']\n ['game' 'team' 'coach']]",
    "NumPy's repr": "[array(['river', 'lake', 'water'], dtype='<U5'), [np.str_('game'), 'team', u'coach']]",
    "bullets": format_topics("- {words}"),
    "bold names": format_topics("* **{name}:** {words}"),
    "bold names and a dash": format_topics("{n}. **{name}** – {words}"),
    "names after numbers": format_topics("{n}. {name}: {words}"),
    "names after labels": "Here are the topics:\n\n" + format_topics("**Topic {n}: {name}**: {words}"),
    "names in headings": format_topics("### Topic {n}: {name}\n{words}\n"),
    "bold names above bullets": format_topics("**Topic {n}: {name}**\n- {words}", "\n- "),
    "keywords and a description": format_topics(
        "{n}. **{name}**\n   - Keywords: {words}\n   - Description: It is, well, fine."
    ),
    "bold keywords": format_topics("## Topic {n}\n**Top words:** {words}"),
    "a title above labels": "Topics\n" + format_topics("Topic {n}: {words}"),
    "a chat model's first sentence": "Sure! Here are two topics.\n\n" + format_topics("- **{name}:** {words}"),
    "headings without numbers": "# My topics\n" + format_topics("## {name}\n{words}\n"),
    "bold names on their own lines": format_topics("**{name}**\n- {words}", "\n- "),
    "names with colons on their own lines": format_topics("{name}:\n{words}", " "),
    "bare names above bullets": format_topics("{name}\n- {words}\n", "\n- "),
    "numbered names above bullets": format_topics("{n}. {name}\n   - {words}\n", "\n   - "),
    "labels and names above lists": format_topics("Topic {n}: {name}\n{words}"),
    "names before dashes": format_topics("{n}. {name} - {words}"),
    "names in italics": format_topics("+ *{name}*: {words}"),
    "sentences": "1. river, lake, and water.\n2. game, team, and coach.",
    "Chinese sentences": format_topics("主题{n}：{words}。", "、"),
    "'Word:' before gensim's weights": format_topics('Topic: {n} Word: 0.3*"{words}"', '" + 0.1*"'),
    "ids in another order": "1 river lake water\n0 game team coach",
    "key terms": "| Theme | Key terms |\n|---|---|\n" + format_topics("| {name} | {words} |"),
    "full-width colons": format_topics("Topic {n}：{words}", "，"),
    "Chinese labels": format_topics("主题{n}：{words}", "、"),
    "full-width numbering": format_topics("{n}、{words}", "；"),
    "full-width names": format_topics("{name}：{words}", "\u3000"),
    "full-width brackets": format_topics("{words}（0.1）", "（0.3），"),
    "reprex": format_topics("#> Topic {n}: {words}"),
    "MALLET's XML": "<?xml version='1.0' ?>\n<topicModel>\n"
    + format_topics("<topic id='{n}' alpha='0.1'>\n<word rank='1'>{words}</word>\n</topic>", "</word>\n<word rank='2'>")
    + "\n</topicModel>",
    "turftopic's CSV": '"Topic ID","Topic Name","Highest Ranking","Lowest Ranking"\n'
    + format_topics('"{n}","{name}","{words}(0.10)","a(0.1), b(0.1)"', "(0.25), "),
    "turftopic's Markdown": "| Topic ID | Highest Ranking |\n| - | - |\n" + format_topics("| {n} | {words} |"),
    "pandas' JSON": FRAME.to_json(),
    "named lists": json.dumps({"topic": [0, 1], "words": TOPICS}),
    "a row number beside ids": FRAME.set_axis([5, 3]).to_csv(),
    "weights that fall along rows": "Word1,Prob1,Word2,Prob2,Word3,Prob3\n"
    "river,0.3,lake,0.2,water,0.1\ngame,0.4,team,0.2,coach,0.1",
    "single quotes in cells": "Word 1,Word 2,Word 3\n" + format_topics("'{words}'", "','"),
}
UNSUPPORTED = {
    "a remark below blocks": "Topic 1:\nriver lake water\nTopic 2:\ngame team coach\nDone",
    "a corrupt first label": "\x1b[32mTopic #0: river lake\x1b[0m\nTopic #1: game team",
    "scores after words": format_topics("{words} 0.4{n}", " "),
    "counts after words": format_topics("{words} 3", " 12 "),
    "counts after colons": format_topics("{words}:3", ":12 "),
    "weights in square brackets": format_topics("{words}[0.1]", "[0.3] "),
    "weights before words": format_topics("(0.3) {words}", " (0.2) "),
    "counts before words": format_topics("12 {words}", " 9 "),
    "percentages": format_topics("{words} 3%", " 12% "),
    "weights after slashes": format_topics("{words}/0.1", "/0.3 "),
    "proportions": "0.1 0.9\n0.5 0.5",
    "clusters": "0\n1\n1\n2",
    "sizes before words": "120 a b\n87 c d\n9 e f",
    "a row for each word": "0 river\n0 lake\n1 game\n1 team",
    "marks between words": format_topics("{words}", " · "),
    "letters as labels": "a) river, lake\nb) game, team",
    "words in parentheses": format_topics("{n}. {name} ({words})"),
    "words in italics": format_topics("*{words}*", "*, *"),
    "bytes": format_topics("b'{words}'", "' b'"),
    "a name beside a cell of words": format_topics("{name},{words}", " "),
    "models' names above topics": "# LDA\na b c\nd e f\n# NMF\ng h i\nj k l",
    "a logger's level": "INFO:root:done\n" + format_topics("{words}", " "),
    "HTML": format_topics("<li>{words}</li>", " "),
    "LaTeX": format_topics("{n} & {words} \\\\", " & "),
    "backticks": format_topics("`{words}`", "`, `"),
    "bold words": format_topics("**{words}**", "** **"),
    "R's vectors": format_topics('[1] "{words}"', '" "'),
    "a rule": "river lake water\n=====\ngame team coach",
    "a log": "2024-05-01 10:00:00 training done\n" + format_topics("{words}", " "),
    "a score below blocks": format_topics("Topic {n}\n{words}", "\n") + "\nPerplexity: -7.2",
    "no-break spaces": format_topics("{words}", "\xa0"),
    "colours": format_topics("\x1b[32m{words}\x1b[0m", " "),
    "an unknown label": format_topics("Thema #{n} => {words}"),
    "a label without a colon": format_topics("T{n} {words}", " "),
    "a name before a dash": format_topics("{name} - {words}"),
    "unknown headers above labels": "Name,Size,Lemmas\n" + format_topics("Topic {n},9,{words}", " "),
    "a chat model's last sentence": format_topics("{n}. {words}") + "\n\nLet me know if you need more!",
    "two columns of words": "Words,Keywords\na b,c d\ne f,g h",
    "numbers under 'top-5'": "topic\ttop-5\ttop-10\na b c\t2.5\t3\nd e f\t2\t1.5",
    "numbered names above a grid": "name,kw1,kw2,kw3\n" + format_topics("{name},{words}", ","),
    "fields of a record": format_topics("Name: {name}\nKeywords: {words}"),
    "word frequencies": "river,1200\nmp3,9\n2016,7",
    "sizes after words": format_topics("{words},4{n}", ","),
    "a timestamp above each model": "201605\na,b,c\nd,e,f\n201606\ng,h,i\nj,k,l",
    "letters above a grid": "A,B,C\n" + format_topics("{words}", ","),
    "a title above many lines": "Topic model results 2024\n" + "river lake water\n" * 4,
    "a remark below many lines": "river lake water\n" * 4 + "Let me know if you need more!",
    "truncated XML": "<topicModel><topic id='0'><word>a</word>",
}
EXPECTED_INPUTS = {
    "colon-token.topWords": [["river", ":", "lake"], TOPICS[1]],
    "jar-output.txt": TOPICS,
    "ldavis.json": PAIRS,
    "ldavis-topic-info.csv": [["river", "lake", "water", "shore"], ["team", "coach", "game", "goal"]],
    "markdown-list.txt": TOPICS,
    "matrix.csv": [["river", "lake", "game", "team"], ["game", "team", "river", "lake"]],
    "named-features.json": TOPICS,
    "numbers-first.txt": [["one", "first", "single"], ["two", "second", "pair"]],
    "quoted-cells.csv": PAIRS,
    "quoted-phrase.txt": [["river", "new york", "lake"]],
    "small-weights.csv": TOPICS,
    "stm-knitr.txt": TOPICS,
    "tomotopy-summary.txt": TOPICS,
    "word-prob-columns.csv": TOPICS,
}
REFUSED_INPUTS = {
    "gensim-with-score.txt": "line 3 .*Coherence",
    "lfs-pointer.csv": "Git LFS pointer, not the file",
    "mallet-word-topic-counts.txt": "MALLET's word-topic counts",
    "mixed-separators.txt": "line 2 .*'york,'.*--topics-format plain",
    "score-prefix.txt": r"line 1 .*'\[0.12\]'.*--topics-format plain",
    "thousands.csv": "line 2 has '1,200'",
    "topics-over-time.csv": "a model for each value of 'Timestamp'",
    "two-models.csv": "a model for each value of 'method'",
    "two-models-short.csv": "a model for each value of 'method'",
}


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_read_topics_reads_sample_in_any_encoding_and_line_ending(path):
    assert read_topics(path) == TOPICS
    assert read_topics(path, topn=2) == [words[:2] for words in TOPICS]
    text = path.read_text(encoding="utf-8-sig")
    for saved in ("\ufeff" + text, text.replace("\n", "\r"), f"\n\n{text}\n \n", f"```text\n{text}\n```\n"):
        assert parse_topics(saved) == TOPICS


@pytest.mark.parametrize("name", VARIANTS)
def test_parse_topics_reads_variant(name):
    topics = parse_topics(VARIANTS[name])
    assert topics == TOPICS
    assert topics.read_as


@pytest.mark.parametrize("name", UNSUPPORTED)
def test_parse_topics_refuses_unsupported_syntax(name):
    with pytest.raises(InputError, match=r"--topics-(format|column)|truncated|occurs 2 times"):
        parse_topics(UNSUPPORTED[name])


@pytest.mark.parametrize("name", EXPECTED_INPUTS)
def test_read_topics_reads_input(name):
    assert read_topics(INPUTS / name) == EXPECTED_INPUTS[name]


@pytest.mark.parametrize("name", REFUSED_INPUTS)
def test_read_topics_refuses_input(name):
    with pytest.raises(InputError, match=f"{name}: .*{REFUSED_INPUTS[name]}"):
        read_topics(INPUTS / name)


def test_read_as_reports_numbers_taken_as_ids():
    assert read_topics(INPUTS / "numbers-first.txt").read_as.endswith("after its id (1, 2)")


@pytest.mark.parametrize(
    "text",
    [
        "1993 1,000 april",
        "1993 1,000 april\n1994 2,500 may",
        "1993 1994 1995\n1996 1997 1998",
        "1 2 3",
        "7:30 p.m. 8:00\n9:15 a.m. noon",
        "topic word weight\nriver lake water",
        "topic model words\ncluster k means",
        "version release 0.9\nratio mean 0.5",
        "c++ 1,000 u.s. #metoo : <unk>\nriver , lake water at&t p 0.05",
        '(story "type= #if\n"#dfbbbf" *john 7.99.)',
        "river lake\twater\ngame  team coach goal",
        "mp3 audio music\nmp4 video movie",
        "rt &amp; wait... :) <3\n#metoo c++ u.s. 1,000 [ca2+]i",
        ", the . of and\n; a , to in",
        "1993 april may\n2001 attack tower\n2008 bank crisis",
        "phone company at&amp;t wireless call",
        "w1 w2 w3\nw4 w5 w6",
        "win team\nsolar bake\n\nriver lake\ncake oven",
        "river\u00a0lake water",
    ],
)
def test_parse_topics_keeps_words_that_resemble_syntax(text):
    assert parse_topics(text).typed == [
        [word.decode() for word in line.split()] for line in text.encode().split(b"\n") if line
    ]


def assert_reads_as_plain(path):
    lines = [line for line in path.read_bytes().split(b"\n") if line.split()]
    expected = [[word.decode() for word in line.split()] for line in lines]
    assert read_topics(path).typed == expected
    assert [parse_topics(line.decode()).typed[0] for line in lines] == expected


def test_read_topics_reads_conformance_topics_as_plain():
    assert_reads_as_plain(CONFORMANCE / "topics.txt")


@pytest.mark.slow
@needs_shared
def test_read_topics_reads_rated_topics_as_plain():
    paths = list(SHARED.glob("*/*topics.txt"))
    assert len(paths) > 5
    for path in paths:
        assert_reads_as_plain(path)


@pytest.mark.parametrize(
    "text",
    [
        "fresh water, lake, river",
        "fresh water\tlake\triver",
        "Topic 0: fresh water(0.3) lake(0.2) river(0.1)",
        "Topic 0th:\n\tfresh water 0.3\n\tlake 0.2\n\triver 0.1",
        '(0, \'0.3*"fresh water" + 0.2*"lake" + 0.1*"river"\')',
        "Topic,Representation\n0,\"['fresh water', 'lake', 'river']\"",
    ],
)
def test_parse_topics_keeps_delimited_phrase(text):
    assert parse_topics(text) == [["fresh water", "lake", "river"]]


def test_parse_topics_keeps_first_row_of_header_like_words():
    assert parse_topics("keywords,search,web\nfresh water,lake,river\ngame,team,coach")[0][0] == "keywords"
    assert parse_topics("topic,word,model\nriver,lake,water")[0] == ["topic", "word", "model"]
    assert parse_topics("1993,april,may\n1994,june,july")[0] == ["1993", "april", "may"]


def test_parse_topics_keeps_ids_case_and_notes():
    topics = parse_topics("Topic 7: River ΟΔΟΣ\nTopic 12: game İ", name="a.txt")
    assert (topics.name, topics.ids) == ("a.txt", ["7", "12"])
    assert topics == [["river", "οδοσ"], ["game", "i"]]
    assert topics.typed == [["River", "ΟΔΟΣ"], ["game", "İ"]]
    assert "outliers" in read_topics(DATA / "topic-files" / "bertopic.csv").notes[0]
    assert parse_topics(VARIANTS["title without colon"]).notes == ["Line 1 ('My model') is read as a title."]
    assert "no-break" in parse_topics("river\u00a0lake water").notes[0]
    assert "one line" in parse_topics("river\nlake").notes[0]


def test_parse_topics_ranks_weight_table():
    text = "word,Topic 0,Topic 1\nlake,0.3,0.1\nriver,0.6,0.2\ngame,0.1,0.7"
    assert parse_topics(text, topn=2) == [["river", "lake"], ["game", "river"]]


def test_parse_topics_format_overrides_detection():
    assert parse_topics("# a\nTopic 0: b,c", format="plain") == [["#", "a"], ["topic", "0:", "b,c"]]
    assert parse_topics("0,one,two\n1,three,four", format="commas")[0] == ["0", "one", "two"]
    assert parse_topics("Waters,Sport\nriver,game\nlake,team\nwater,coach", format="columns") == TOPICS
    for format, name in [("gensim", "gensim.txt"), ("mallet", "mallet-keys.txt"), ("bertopic", "bertopic.csv")]:
        assert read_topics(DATA / "topic-files" / name, format=format) == TOPICS
    with pytest.raises(InputError, match="not in the topics format 'json'"):
        parse_topics("river lake", format="json")
    with pytest.raises(InputError, match="Did you mean 'mallet'"):
        parse_topics("river lake", format="malet")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "holds no topics"),
        ("topic,word,weight\n", "no topics follow"),
        ("a, b, c\nd, e, f\ng h i", "line 1 has separators"),
        ("Topic 0: a b\nTopic 1: c d\nsaved on monday", "line 3 .* has no label"),
        ("0\t0.1\ta b\n1\t0.1\tc d\ne f", "line 3 .* has no label"),
        ("# model A\nriver lake water", "line 1 .* title or a topic"),
        ("waters\triver lake water\nsport\tgame team coach", "names or words.*--topics-column 2"),
        ("word,score\nriver,0.5\nlake,0.3\nwater,0.2", "add a column named 'topic'"),
        ("Topic,Count,Name\n-1,9,-1_the_of\n0,5,0_river_lake\n1,4,1_game_team", "says where the words are"),
        ("Topic 0: a b\nTopic 1: c d\nTopic 0: e f", "topic 0 occurs 2 times"),
        ("Doc,Dominant_Topic,Keywords\na,0,x y\nb,1,z w\nc,0,x y", "not once per document"),
        ("Topic,Words\n0,river lake,water\n1,game team", "line 2 has more cells"),
        ('Topic,Words\n0,"river lake\n1,game team', "line 2 has a quotation mark"),
        ("topic,word,weight\n0,river,n/a\n0,lake,0.1", "line 2: topic 0 has no weight for 'river'"),
        ("topic,word,source\n0,river,a\n0,river,b", "two rows for 'river'"),
        ("0\twater\t1.5\n0\triver\t9.5\n1\tgame\t5\n1\tcoach", "line 4: topic 1 has no weight"),
        ("Topic 0\n- river\n- lake\nTopic 1\n- game\n- team\nThat is all", "has no label"),
        ("-1: a b\n0: c d\n1: e f\n2: g h\n-1: i j\n0: k l", "topic -1 occurs 2 times"),
        ("0.1,0.9\n0.8,0.2", "weights, not lists of words"),
        ('[["river", "lake"], ["game"', "truncated"),
        ('[["river",\n lake]]', "line 2"),
        ('{"0": ["a", "b"], "0": ["c", "d"]}', "occurs twice"),
        ("[[12, 7, 3], [4, 5, 6]]", "numbers need a vocabulary"),
        ('[["\\ud800", "a"]]', "surrogates"),
        ("[" * 100_000, "not valid JSON"),
        ("a b\n" + "word " * 300_000, "a topic has over 250,000 words. Is it a corpus"),
        ("model,Topic 0,Topic 1\na,x,y\na,z,w\nb,p,q\nb,r,s", "column 'model' divides the rows"),
        ("r\0i\0v\0", "not UTF-8"),
    ],
    ids=lambda value: value[:30].replace("\0", ""),
)
def test_parse_topics_error_names_cause(text, message):
    with pytest.raises(InputError, match=f"^a.txt: .*{message}"):
        parse_topics(text, name="a.txt")


def test_read_topics_reports_unreadable_files(tmp_path):
    with pytest.raises(MissingFileError, match="absent"):
        read_topics(tmp_path / "absent")
    with pytest.raises(InputError, match="cannot read topics"):
        read_topics(tmp_path)
    (tmp_path / "latin").write_bytes("a b\ncafé c".encode("latin-1"))
    with pytest.raises(InputError, match="line 2 is not UTF-8"):
        read_topics(tmp_path / "latin")


def test_parse_topics_keeps_long_phrase_in_long_table():
    phrase = "bank of the united states of america"
    topics = parse_topics(f"topic,word,weight\n0,{phrase},0.3\n0,money,0.2\n1,game,0.3\n1,team,0.2")
    assert topics == [[phrase, "money"], ["game", "team"]]


def test_read_topics_reads_stdin(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("café river\n".encode()), encoding="ascii"))
    topics = read_topics("-")
    assert (topics, topics.name) == ([["café", "river"]], "standard input")


@pytest.mark.slow
def test_parse_topics_corrupt_input_gives_words_or_input_error():
    rng = random.Random(0)
    texts = [*VARIANTS.values(), *(path.read_text(encoding="utf-8") for path in SAMPLES)]
    marks = [*"\n\t ,;:\"'[](){}|\\0", "null", "-1", "0.5", "[]", "{}", "Topic 1", "words", "²", ""]
    for _ in range(1500):
        text = rng.choice(texts)
        for _ in range(rng.randint(1, 3)):
            position = rng.randrange(len(text) + 1)
            text = text[:position] + rng.choice(marks) + text[position + rng.choice([0, 1, 5, 40]) :]
        try:
            topics = parse_topics(text, format=rng.choice([None] * 9 + list(FORMATS)))
        except PalmettoError:
            continue
        assert len(topics.ids) == len(topics), text
        assert all(type(word) is str and word for words in topics for word in words), text


def test_parse_topics_warns_of_numeric_words():
    assert "Every word is a number" in parse_topics("1200 45 7\n5 61 7200").notes[0]


def test_as_topics_does_not_import_file_parsers():
    code = "import sys, palmettopy.topics as t; t.as_topics([['a']]); assert t.__name__ + '.reading' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("text", "options", "read_as"),
    [
        ("Name;Lemmas\n" + format_topics("{name};{words}"), {"column": "lemmas"}, "CSV, words from column 'Lemmas'"),
        (format_topics("{name}\t{words}", " "), {"column": 2}, "TSV, words from column 2"),
        (
            "Topic,A,B\n" + format_topics("{n},x y,{words}", " "),
            {"column": "3"},
            "CSV, words from column 'B', ids from",
        ),
        (
            "topic,Lemma\n" + format_topics("{n},{words}", "\n,"),
            {"column": "Lemma"},
            "CSV, a word in each row of column",
        ),
        ("first,second,third\n" + format_topics("{words}", ","), {"format": "rows"}, "CSV, a topic in each row"),
        (",0,1\n0,river,game\n1,lake,team\n2,water,coach", {"format": "columns"}, "CSV, a topic in each column"),
    ],
)
def test_parse_topics_follows_options(text, options, read_as):
    topics = parse_topics(text, **options)
    assert topics == TOPICS
    assert topics.read_as.startswith(read_as)


def test_parse_topics_missing_column_lists_columns():
    with pytest.raises(InputError, match=r"no column 'terms'.*'Topic', 'Words'"):
        parse_topics(FRAME.to_csv(index=False), column="terms")


def test_read_topics_reads_workbook_and_utf16(tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", startrow=2)
    topics = read_topics(tmp_path / "a.xlsx")
    assert (topics, topics.ids) == (TOPICS, ["0", "1"])
    assert topics.read_as == "sheet 'Sheet1', words from column 'Words', ids from column 'Topic'"
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    book.create_sheet("More").append(["x", "y"])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"2 sheets.*More"):
        read_topics(tmp_path / "a.xlsx")
    (tmp_path / "a.txt").write_text(format_topics("{words}", " "), "utf-16", newline="\r\n")
    assert read_topics(tmp_path / "a.txt") == TOPICS


def test_parse_topics_truncates_full_ranking_to_ten_words():
    weights = (
        pd.DataFrame({"Topic 0": range(1, 31), "Topic 1": range(30, 0, -1)}, [f"w{'x' * n}" for n in range(30)]) / 8
    )
    long = weights.rename_axis("term").reset_index().melt("term", var_name="topic", value_name="beta")
    for text in (weights.to_csv(), weights.T.to_csv(), long.to_csv()):
        assert parse_topics(text)[1] == list(weights.index[:10])
        assert parse_topics(text, topn=25)[1] == list(weights.index[:25])
        assert as_topics(parse_topics(text)[1:], topn=25) == [list(weights.index[:25])]


def test_parse_topics_refuses_topn_above_topic_length():
    with pytest.raises(InputError, match=r"a\.txt: 25 top words .* at most 3\. Ask for that many with --top"):
        parse_topics(format_topics("{words}"), name="a.txt", topn=25)
    with pytest.raises(InputError, match="2 of its 3 topics"):
        as_topics([*TOPICS, list("abcd")], topn=4)
    topics = as_topics(as_topics([*TOPICS, ["lone"], []], topn=3), topn=3)
    assert topics.notes == ["1 of 4 topics have fewer than 3 words."]


def test_read_topics_reads_parquet(tmp_path):
    FRAME.assign(Words=TOPICS).to_parquet(tmp_path / "a.parquet")
    assert read_topics(tmp_path / "a.parquet") == TOPICS


def test_parse_topics_keeps_unbalanced_quote_in_unquoted_grid():
    assert parse_topics('fix,"type=license,page\nhall,song') == [["fix", '"type=license', "page"], ["hall", "song"]]

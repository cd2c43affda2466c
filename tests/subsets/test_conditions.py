"""`Index.filter_documents` and `--where`."""

import json
import operator
import pickle
from datetime import date, timedelta

import numpy as np
import pytest

import palmettopy
from palmettopy.coherence.compat_modes import COMPAT_MODES

from ..reference import CONFORMANCE

PARTIES = ["Labour", "Liberal", " labour", "", "Tory", "NA", "A|B"]
NUMBERS = ["2000", "2000.0", "1,200", "", "-3.5", "2e3", "NA", "999"]
DATES = ["2001-01-20", "January 20, 2001", "20 Jan 2001", "2001-01-31T23:30:00", "2001-02", "", "2000-12-31", "n/a"]
TOPICS = [["river", "lake", "water"], ["game", "team", "coach", "absent"]]


def list_rows(index, conditions):
    return index.filter_documents(conditions).documents_with("river")[0].tolist()


@pytest.mark.parametrize(
    ("values", "expected_rows"),
    [
        (
            PARTIES,
            {
                "f=Labour": [0, 2],
                " F == 'LABOUR' ": [0, 2],
                "f!=Labour": [1, 4, 5, 6],
                "f=Tory|Liberal": [1, 4],
                "f != Tory | Liberal": [0, 2, 5, 6],
                "f=NA": [5],
                "f=A|B": [6],
                'f="A|B"|Tory': [4, 6],
            },
        ),
        (
            NUMBERS,
            {
                "f=2000": [0, 1, 5],
                "f>=2,000.00": [0, 1, 5],
                "f>999": [0, 1, 2, 5],
                "f<1200": [4, 7],
                "f<=1200": [2, 4, 7],
                "f!=2000": [2, 4, 7],
                "f=999|\N{MINUS SIGN}3.5|7": [4, 7],
            },
        ),
        (
            DATES,
            {
                "f=2001-01-20": [0, 1, 2],
                "f=Jan 20th, 2001": [0, 1, 2],
                "f=20/01/2001": [0, 1, 2],
                "f=2001-01": [0, 1, 2, 3],
                "f<=2001-01-31": [0, 1, 2, 3, 6],
                "f>January 2001": [4],
                "f>=2001": [0, 1, 2, 3, 4],
                "f>2000": [0, 1, 2, 3, 4],
                "f<2001-01-31 23:30": [0, 1, 2, 6],
                "f!=2001": [6],
            },
        ),
        (["03/04/2001", "13/04/2001", "2001-03-04"], {"f=2001-04": [0, 1], "f=04/03/2001": [2]}),
        (["03/04/2001", "4/13/2001"], {"f=2001-03-04": [0]}),
        (["2001", "2001-06-01", "1999"], {"f=2001": [0, 1], "f<2001-02": [0, 2]}),
        (["20010120", "19991231"], {"f>=2001": [0], "f=1999-12-31": [1]}),
        (["1600000000", "1700000000123"], {"f=2020-09-13": [0], "f>2020": [1], "f>1600000000": [1]}),
        (["2001-01-20T23:00:00-05:00", "Sat Jan 20 10:00:00 +0000 2001"], {"f=2001-01-21": [0]}),
        (["1,5", "1.200", "0,25"], {"f>1": [0, 1], "f=1200": [1]}),
        (["0,125", "1,250", "2,500"], {"f>1": [1, 2], "f<2": [0, 1]}),
        (["1234567890123456789", "1234567890123456788"], {"f=1234567890123456788": [1]}),
        (["1", "2", "K"], {"f=k|2": [1, 2], "f!=1": [1, 2]}),
        (["3/4/2001", "Emma", "Persuasion"], {"f=3/4/2001": [0]}),
    ],
)
def test_filter_documents_selects_matching_rows(build_table_index, values, expected_rows):
    index = build_table_index(f=values)
    assert {condition: list_rows(index, condition) for condition in expected_rows} == expected_rows


@pytest.mark.slow
@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%B %d, %Y", "%d %b %Y", "%d.%m.%Y", "%m/%d/%Y %H:%M", "%Y/%m/%d"])
def test_filter_documents_compares_dates_in_any_spelling(build_table_index, spelling):
    dates = [date(1990, 1, 1) + timedelta(days) for days in np.random.default_rng(0).integers(9000, size=60).tolist()]
    index = build_table_index(f=[each.strftime(spelling) for each in dates])
    tests = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
    for limit in sorted(dates)[5::20]:
        for symbol, test in tests.items():
            expected = [row for row, each in enumerate(dates) if test(each, limit)]
            assert list_rows(index, f"f{symbol}{limit}") == list_rows(index, f"f{symbol}{limit:{spelling}}") == expected


@pytest.mark.parametrize(
    ("values", "conditions", "message"),
    [
        (PARTIES, "field", "is not a condition.*put it in quotes"),
        (PARTIES, "field=", "is not a condition"),
        (PARTIES, [2000], "2000 is not a condition"),
        (PARTIES, "feild=Tory", "Unknown field 'feild'. Did you mean 'field'. Choose from: field"),
        (PARTIES, "field!=Labuor", "Did you mean 'labour'.* has: Labour, Liberal"),
        (PARTIES, "field=Tory|Librel", "Did you mean 'Liberal'"),
        (PARTIES, "field!=Tory and year>2000", "each condition its own --where"),
        (PARTIES, "field=__import__('os').getcwd()", "No document has"),
        (PARTIES, "field>Labour", "has text, which has no order"),
        (PARTIES, ["field=Tory", "field=Labour"], "No document with field=Tory matches field=Labour.* has: Tory"),
        (NUMBERS, "field>3000", "No document matches field>3000.* -3.5 to 2"),
        (NUMBERS, "field=>2000", "'>2000' is not a number"),
        (NUMBERS, "field=NA", "No document matches field=NA"),
        (["1900", "1901", "c. 1900"], "field>1800", "not numbers: 'c. 1900'.*--where 'field!=c. 1900'"),
        (NUMBERS, "field>999 and field<2000", "is not a number.*each condition its own --where"),
        (DATES, "field=2000,2001", r"'2000,2001' is not a date.*Separate alternatives with \|"),
        (DATES, "field=2001-W03", "'2001-W03' is not a date"),
        (DATES, "field>yesterday", "'yesterday' is not a date"),
        (DATES, "field>03/04/2001", "ambiguous between day and month. Write it as YYYY-MM-DD"),
        (["03/04/2001", "05/04/2001"], "field>2000", "'03/04/2001' is ambiguous.*YYYY-MM-DD"),
        (["03/04/2001", "13/04/2001", "04/13/2001"], "field>2000", "'03/04/2001' is ambiguous"),
        (["1/20/61", "1/20/01"], "field>2000", "If these are dates, write them as YYYY-MM-DD"),
    ],
)
def test_filter_documents_reports_cause_and_fix(build_table_index, values, conditions, message):
    with pytest.raises(palmettopy.InputError, match=f"(?i){message}"):
        build_table_index(field=values).filter_documents(conditions)


def test_filter_documents_without_metadata_names_the_option(conformance_index):
    with pytest.raises(palmettopy.InputError, match=r"has no metadata.*--metadata-field year"):
        conformance_index.filter_documents("year>2000")


def test_filter_documents_composes_and_pickles(build_table_index):
    index = build_table_index(["river a", "", "river b", "river c", "river d"], year=["1", "2", "c. 3", "4", "5"])
    filtered = index.filter_documents("year != c. 3").filter_documents(["year>1"])
    for each in (filtered, pickle.loads(pickle.dumps(filtered)), index.filter_documents(filtered.store.conditions)):
        assert each.documents_with("river")[0].tolist() == [3, 4]
        assert "where year!=c. 3 and year>1: native, 2 documents" in repr(each)
    assert index.filter_documents([]) is index


@pytest.fixture
def corpus(build_table_index):
    """The conformance corpus with random years, indexed whole and from the year 2000 on."""
    texts = (CONFORMANCE / "corpus.txt").read_text("utf-8").splitlines()[:500]
    years = np.random.default_rng(1).integers(1990, 2010, len(texts)).tolist()
    recent = [text for text, year in zip(texts, years, strict=True) if year >= 2000]
    whole = build_table_index(texts, {"shard_size": 100_000, "jobs": 1}, year=years)
    return whole, build_table_index(recent, year=[2000] * len(recent))


def drop_identity(data):
    excluded = ("index", "index_fingerprint", "index_sources", "where")
    return {key: value for key, value in data.items() if key not in excluded}


def test_filter_documents_equals_rebuilt_index_in_every_mode(corpus):
    whole, rebuilt = corpus
    filtered = whole.filter_documents("year>=2000")
    for mode in COMPAT_MODES:
        expected = drop_identity(rebuilt.score(TOPICS, compat=mode).to_dict())
        assert drop_identity(filtered.score(TOPICS, compat=mode).to_dict()) == expected
    for result in (filtered.score(TOPICS), filtered.vocabulary(3), filtered.counts("river"), filtered.related("river")):
        assert "year>=2000" in repr(result)


@pytest.mark.slow
def test_where_option_equals_rebuilt_index(corpus, palmetto, write_file, tmp_path):
    whole, rebuilt = corpus
    write_file("river lake water\ngame team coach\nriver team cake\n", "topics.txt")
    write_file("3\n2\n1\n", "ratings.txt")
    commands = {
        "score": ["topics.txt"],
        "explain": ["river", "lake"],
        "related": ["river"],
        "vocabulary": ["--top", "50"],
        "evaluate": ["topics.txt", "ratings.txt", "-m", "npmi"],
    }
    for command, arguments in commands.items():
        result = palmetto(command, whole.path, *arguments, "--where", "year>=2000", "--format", "json")
        expected = palmetto(command, rebuilt.path, *arguments, "--format", "json")
        assert '"where": "year>=2000"' in result.stdout
        data = json.loads(result.stdout, object_hook=drop_identity)
        assert data == json.loads(expected.stdout, object_hook=drop_identity)
    result = palmetto("matrix", whole.path, "--top", 20, "-o", "m.npy", "--where", "year>=2000")
    assert "year>=2000" in result.stdout
    np.testing.assert_array_equal(np.load(tmp_path / "m.npy"), rebuilt.matrix(rebuilt.vocabulary(20)))

import json
import subprocess
import sys

import pytest

from palmettopy.coherence.guide import BANDS, DESCRIPTIONS, get_verdict
from palmettopy.coherence.named_measures import NAMED_MEASURES
from palmettopy.server import schemas
from palmettopy.topics import parse_topics

from ..reference import CONFORMANCE, DATA
from .servers import JAVA_SCORES, MEASURES_BY_ROUTE, TOPIC

EXPECTED_C_V = pytest.approx(float(JAVA_SCORES[0]["c_v"]), abs=1e-9)
OLD_CLIENT_SCRIPT = """
import json, sys
from importlib.metadata import version
from palmettopy.palmetto import Palmetto
client, topics = Palmetto(sys.argv[1], timeout=60), json.load(sys.stdin)
scores = [[client.get_coherence(words, kind) for kind in client.all_coherence_types] for words in topics]
print(json.dumps([version("palmettopy"), scores, [len(ids) for _, ids in client.get_df_for_words(topics[0])]]))
"""


@pytest.mark.slow
def test_palmettopy_3_3_client_gets_java_scores(url, tmp_path):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    python = tmp_path / "old" / "bin" / "python"
    subprocess.run([*uv, "venv", "--python", sys.executable, "old"], cwd=tmp_path, check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, "palmettopy==3.3"], cwd=tmp_path, check=True)
    # It does not escape these characters.
    rows = [row for row in JAVA_SCORES if not set(row["words"]) & set("#&+")]
    output = subprocess.check_output(
        [python, "-I", "-c", OLD_CLIENT_SCRIPT, url + "palmetto-webapp/service/"],
        input=json.dumps([row["words"].split(" ") for row in rows]).encode(),
        env={"no_proxy": "*"},
    )
    version, scores, documents = json.loads(output)
    assert version == "3.3"
    assert scores == [
        pytest.approx([float(row[column]) for column in MEASURES_BY_ROUTE.values()], abs=1e-9) for row in rows
    ]
    counts = json.loads((CONFORMANCE / "counts.jsonl").read_text().splitlines()[0])["counts"]
    assert documents == [row[index] for index, row in enumerate(counts)]


@pytest.mark.parametrize(
    ("path", "options"),
    [
        (f"service/cv?words={TOPIC.replace(' ', '%20')}", []),
        (f"cv?words={TOPIC.replace(' ', '+')}", []),
        ("/service//cv/", ["--get", "--data-urlencode", f"words={TOPIC}", "--data", "_=1"]),
        ("service/cv", ["--data", f"words={TOPIC}"]),
        ("service/cv?words=", ["--data-urlencode", f"words={TOPIC}"]),
        ("service/calculate", ["--data", "coherence=C_V", "--data-urlencode", f"words={TOPIC}"]),
    ],
)
def test_palmetto_routes_accept_curl_requests(url, path, options):
    assert float(subprocess.check_output(["curl", "-sSf", "--noproxy", "*", *options, url + path])) == EXPECTED_C_V


@pytest.mark.parametrize("prefix", ["", "service/", "palmetto-webapp/service/"])
def test_palmetto_routes_accept_get_and_post(url, http, prefix):
    for route, column in {**MEASURES_BY_ROUTE, "cv2": "c_v2"}.items():
        responses = [
            http.get(url + prefix + route, params={"words": TOPIC}),
            http.get(url + prefix + route, params={"words": TOPIC.upper().split()}),
            http.post(url + prefix + route, params={"words": TOPIC}),
            http.post(url + prefix + route + "?words=", data={"words": TOPIC}),
            http.get(url + prefix + "calculate", params={"words": TOPIC, "coherence": route.upper()}),
        ]
        assert [response.json() for response in responses] == [
            pytest.approx(float(JAVA_SCORES[0][column]), abs=1e-9)
        ] * 5
    assert http.get(url + prefix + "df?words=unheard+unseen").content == bytes(8)
    assert http.get(url + prefix + "cv?words=river").text == "NaN"


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("cv", None, 400, "no words"),
        ("df?words=+", None, 400, "no words"),
        ("cv?words=" + "a+" * 101, None, 400, "101 words; the limit is 100"),
        ("calculate?coherence=c_x&words=a+b", None, 400, "Unknown measure 'c_x'"),
        ("calculate?words=a+b", None, 400, "Unknown measure"),
        ("cv?words=a+b&compat=7", None, 400, "Unknown Palmetto release"),
        ("cv?words=a+b&compat=gensim", None, 400, "cannot give gensim's numbers"),
        ("cv?words=a+b&min_count=1", None, 400, "does not take min_count"),
        ("cv", {"data": {"words": "a b", "lemmatize": "en"}}, 400, "does not take lemmatize"),
        ("cv?words=caf%E9", None, 400, "not UTF-8"),
        ("cx?words=a+b", None, 404, "no such route"),
        ("cv?words=a+b", {"data": {"words": "c d"}}, 400, "different values"),
        ("cv", {"json": {"words": "a b"}}, 415, "/api/score"),
        ("cv", {"data": {"words": ["a"] * 3000}}, 400, "parameters"),
        ("cv", {"data": {"words": "a" * 100_000}}, 413, "0.1 MB"),
        ("cv", {"data": iter([b"a" * 60_000] * 2)}, 413, "0.1 MB"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_palmetto_routes_report_errors_as_plain_text(url, http, path, body, status, message):
    response = http.request("POST" if body else "GET", f"{url}service/{path}", **(body or {}))
    assert (response.status_code, response.headers["content-type"]) == (status, "text/plain; charset=utf-8")
    assert message in response.text


@pytest.mark.slow
def test_score_route_matches_cli_output(url, http, palmetto, conformance_index):
    topics = CONFORMANCE / "topics.txt"
    request = {"text": topics.read_text(encoding="utf-8"), "compat": "0.1.0", "min_count": 2, "topn": 5}
    command = ["score", conformance_index.path, topics, "--compat=0.1.0", "--min-count=2", "--top=5", "--format"]
    assert http.post(url + "api/score", json=request).json() == json.loads(palmetto(*command, "json").stdout)
    assert http.post(url + "api/score?format=csv", json=request).text == palmetto(*command, "csv").stdout


def test_score_route_accepts_phrases_and_control_characters(url, http, conformance_index):
    topics = [["river lake", "water"], ["river"], ["\ud800", "\0", "a\nb", "lake"]]
    response = http.post(url + "api/score", json={"topics": topics, "measures": ["CV", "umass"]})
    assert response.json() == conformance_index.score(topics, ["c_v", "umass"]).to_dict()
    assert http.post(url + "api/score?format=csv", json={"topics": topics}).ok


def test_score_route_reads_every_topic_format(url, http):
    for path in (DATA / "topic-files").iterdir():
        topics = http.post(url + "api/score", json={"text": path.read_bytes().decode()}).json()["topics"]
        assert [topic["words"] for topic in topics] == [["river", "lake", "water"], ["game", "team", "coach"]], path


def test_compare_route_matches_library(url, http, conformance_index):
    models = {"a": [["river", "lake"], ["game", "team"]], "b": [["river", "team"], ["game", "lake"]]}
    request = {"models": [{"name": name, "topics": topics} for name, topics in models.items()], "compat": "gensim"}
    expected = conformance_index.compare(models, compat="gensim")
    assert list(expected.means["a"]) == ["c_v", "uci", "npmi", "umass"]
    assert http.post(url + "api/compare", json=request).json() == expected.to_dict()
    assert http.post(url + "api/compare?format=csv", json=request).text == expected.records().to_csv()


def test_review_is_independent_of_measures_and_min_count(url, http, conformance_index):
    topics = [["river", "lake", "Watter"], ["river", "lake", "water"], ["xqzt", "river"]]
    scores = conformance_index.score(topics[:2], "c_r")["c_r"]
    for options in ({}, {"compat": "gensim"}, {"measures": ["c_r"], "min_count": 10**6}):
        response = http.post(url + "api/score", json={"topics": topics, "review": True, **options}).json()
        assert [topic["review"] for topic in response["topics"]] == [
            {"c_r": scores[0], "verdict": get_verdict(scores[0]), "misspelt": {"watter": "water"}},
            {"c_r": scores[1], "verdict": "coherent", "misspelt": {}},
            {"c_r": 0, "verdict": "poor", "misspelt": {}},
        ]


@pytest.mark.parametrize("new", ["brook", "fresh water"])
def test_replace_route_edits_every_topic_format(url, http, new):
    for path in (DATA / "topic-files").iterdir():
        text = http.post(url + "api/text", path.read_bytes()).json()["text"]
        edited = http.post(url + "api/replace", json={"text": text, "topic": 1, "old": "team", "new": new}).json()[
            "text"
        ]
        assert parse_topics(edited) == [["river", "lake", "water"], ["game", new, "coach"]], path
        assert parse_topics(edited).ids == parse_topics(text).ids
        if new == "brook":
            assert edited.lower().replace("brook", "team") == text.lower()


def test_replace_route_edits_only_the_selected_topic(url, http):
    request = {"text": "lake lakes\n" * 99 + "lakes Lake", "topic": 70, "old": "lake", "new": "pond"}
    lines = http.post(url + "api/replace", json=request).json()["text"].split("\n")
    assert lines == ["lake lakes"] * 70 + ["pond lakes"] + ["lake lakes"] * 28 + ["lakes Lake"]
    request = {"text": '{"Water": ["lake", "sea"]}', "topic": 0, "old": "sea", "new": 'the "sea'}
    assert json.loads(http.post(url + "api/replace", json=request).json()["text"]) == {"Water": ["lake", 'the "sea']}


def test_replace_route_swaps_with_a_later_occurrence_of_the_new_word(url, http):
    request = {"text": "lake water\nriver Cake lake water stream", "topic": 1, "old": "cake", "new": "water"}
    assert http.post(url + "api/replace", json=request).json()["text"] == "lake water\nriver water lake Cake stream"


def test_review_ignores_repeated_words(url, http, conformance_index):
    request = {"text": "river River river river\nriver river river cake", "review": True}
    repeated, mixed = (topic["review"] for topic in http.post(url + "api/score", json=request).json()["topics"])
    assert repeated["verdict"] is None
    assert mixed["c_r"] == conformance_index.coherence("river cake", "c_r")


def test_compare_route_reads_each_model_in_its_own_format(url, http):
    models = [
        {"name": "a", "text": "x,y\nriver,game\nlake,team"},
        {"name": "b", "text": "river,lake\ngame,team", "topics_format": "commas"},
    ]
    response = http.post(url + "api/compare", json={"models": models, "topics_format": "columns"}).json()
    for model in response["models"]:
        assert [topic["words"] for topic in model["topics"]] == [["river", "lake"], ["game", "team"]]


def test_explain_route_matches_library(url, http, conformance_index):
    words = ["rivers", "lake", "water"]
    expected = conformance_index.explain(words, "npmi", min_count=1)
    response = http.post(url + "api/explain", json={"words": words, "measure": "npmi", "min_count": 1})
    assert response.json() == expected.to_dict() | {
        "headline": expected.describe_score(),
        "caption": expected.describe_pairs(),
        "remarks": ["weakest; unknown; the index has: river", "", ""],
        "dominated_by_minimum": False,
    }


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("score", {}, 400, "either"),
        ("score", {"text": "a b", "topics": [["a"]]}, 400, "either"),
        ("score", {"text": " "}, 400, "no topics"),
        ("score", {"topics": "topics.txt"}, 422, "`topics`: "),
        ("score", {"topics": [["a", 1]]}, 422, "`topics.0.1`: "),
        ("score", {"topics": [["a"]], "measure": "c_v"}, 422, "`measure`: "),
        ("score", {"topics": [["a"]], "measures": []}, 400, "No measure"),
        ("score", {"topics": [["a"]], "measures": ["segmentation=any_any"]}, 400, "Unknown measure"),
        ("score", {"topics": [["a"]], "lemmatize": "nonsense"}, 400, "nonsense"),
        ("score", {"topics": [["a"] * 101]}, 400, "the limit is 100."),
        ("score", {"topics": [["a"]] * 10_001}, 400, "the limit is 10,000"),
        ("score", {"text": "a b\n" * 10_001}, 400, "the limit is 10,000"),
        ("score", {"text": "a " * 1_000_000}, 400, "the limit is 500,000"),
        ("score", {"text": "a" * 4_000_000}, 413, "4 MB"),
        ("score", {"text": "a,b\nc,d", "topics_column": "9" * 5000}, 400, "no column"),
        ("score", {"text": "new york, subway, city hall\nriver lake"}, 400, "commas between the words of every line"),
        ("score", b"{", 422, "JSON"),
        ("score", b"[" * 100_000, 400, "parsing"),
        ("score", {"topics": [["a"]], "measures": ["c_r"], "compat": "gensim"}, 400, "gensim has no measure c_r"),
        ("compare", {"models": []}, 400, "no models"),
        ("compare", {"models": [{"name": "a", "text": "a b"}] * 2}, 400, "same name"),
        ("compare", {"models": [{"name": "a", "text": "a b"}] * 51}, 400, "51 models; the limit is 50"),
        ("compare", {"models": [{"name": name, "text": "a b\n" * 5001} for name in "ab"]}, 400, "10,002 topics"),
        ("compare", {"models": [{"name": "a", "text": "a b"}, {"name": "b", "text": " "}]}, 400, "b: it holds no"),
        ("replace", {"text": "a b", "topic": 1, "old": "a", "new": "c"}, 400, "no longer has the word"),
        (
            "replace",
            {"text": "a b", "topic": 0, "old": "a", "new": "c d", "topics_format": "plain"},
            400,
            "cannot hold",
        ),
        ("text", b"PK\3\4", 400, "corrupt workbook"),
        ("explain", {"words": []}, 400, "no words"),
        ("explain", {"words": ["a"] * 101}, 400, "the limit is 100."),
    ],
    ids=lambda value: str(value)[:20],
)
def test_json_routes_report_errors_as_json(url, http, route, body, status, message):
    data = body if isinstance(body, bytes) else json.dumps(body)
    response = http.post(f"{url}api/{route}", data, headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert message in response.json()["detail"]


def test_health_and_guide_describe_the_server(url, http):
    health = http.get(url + "health").json()
    guide = http.get(url + "api/guide").json()
    assert (health["status"], health["documents"], health["compat"]) == ("ok", 1197, "0.1.5")
    assert http.head(url + "health").status_code == 200
    assert set(guide["measures"]) == set(DESCRIPTIONS) == set(NAMED_MEASURES)
    assert [band["least"] for band in guide["bands"]] == [band.least for band in BANDS]
    assert guide["conventions"]["gensim"]["measures"] == ["c_v", "uci", "npmi", "umass"]


def test_openapi_examples_run_and_match_response_schemas(stored_url, http):
    url = stored_url
    openapi = http.get(url + "openapi.json").json()

    def get_schema_name(message):
        return message["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]

    assert len(openapi["paths"]) >= 7
    for schema in openapi["components"]["schemas"].values():
        assert all(field["description"] for field in schema["properties"].values()), schema
    for path, methods in openapi["paths"].items():
        ((method, operation),) = methods.items()
        body = {}
        if "application/json" in operation.get("requestBody", {}).get("content", ()):
            fields = openapi["components"]["schemas"][get_schema_name(operation["requestBody"])]["properties"]
            body = {"json": {name: field["examples"][0] for name, field in fields.items() if "examples" in field}}
        elif method == "post":
            body = {"data": (CONFORMANCE / "topics.txt").read_bytes()}
        response = http.request(method, url + path[1:], **body)
        getattr(schemas, get_schema_name(operation["responses"]["200"])).model_validate_json(
            response.content, strict=True
        )


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:80", 200), ("[::1]:7777", 200), ("site.example", 403), ("127.0.0.1.example", 403)]
)
def test_loopback_server_rejects_unknown_host_names(url, http, host, status):
    assert http.get(url + "health", headers={"Host": host}).status_code == status

"""Filters, groups, diagnoses and passages on the JSON routes, and which stored data a server publishes."""

import pytest

import palmettopy
from palmettopy.server.service import Service, get_default_publication

from .corpora import MARKUP
from .servers import serve_index

TOPICS = [["river", "lake", "water"], ["game", "team", "coach"]]
WHERE = ["year>=2002", "party=Red"]
FILTERED_REQUESTS = {
    "score": {"topics": TOPICS, "where": WHERE},
    "compare": {"models": [{"name": "a", "topics": TOPICS}], "where": WHERE},
    "explain": {"words": TOPICS[0], "where": WHERE},
    "diagnose": {"topics": TOPICS, "where": WHERE},
    "passages": {"words": TOPICS[0], "where": WHERE},
    "groups": {"topics": TOPICS, "where": WHERE, "group_by": "year", "measures": ["npmi"], "sample_count": 2},
}


@pytest.mark.slow
def test_filtered_routes_match_library(stored_url, http, stored_index):
    index = stored_index.filter_documents(WHERE)
    results = {
        "score": index.score(TOPICS, warn=False),
        "compare": index.compare({"a": TOPICS}, warn=False),
        "explain": index.explain(TOPICS[0], passage=False, warn=False),
        "diagnose": index.diagnose_topics(TOPICS, warn=False),
        "passages": index.find_passages(TOPICS[0]),
        "groups": index.score_by_group(TOPICS, "year", "npmi", sample_count=2, warn=False),
    }
    for route, body in FILTERED_REQUESTS.items():
        response = http.post(f"{stored_url}api/{route}", json=body).json()
        for passage in response.get("passages", []):
            assert set(map(str.lower, passage.pop("parts")[1::2])) == set(passage["words"])
        expected = results[route].to_dict()
        assert {key: response[key] for key in expected} == expected, route
    response = http.post(stored_url + "api/groups?format=csv", json=FILTERED_REQUESTS["groups"])
    assert response.text == results["groups"].records().to_csv()


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("score", {"topics": TOPICS, "where": ["year"]}, 400, "not a condition"),
        ("score", {"topics": TOPICS, "where": ["year>3000"]}, 400, "No document matches"),
        ("score", {"topics": TOPICS, "where": ["year>0"] * 21}, 422, "`where`: "),
        ("diagnose", {"topics": TOPICS * 501}, 400, "1,002 topics; the limit is 1,000"),
        ("diagnose", {"topics": TOPICS, "measure": "segmentation=any_any"}, 400, "Unknown measure"),
        ("passages", {"words": ["river"], "top": 51}, 422, "`top`: "),
        ("passages", {"words": ["river"] * 101}, 400, "the limit is 100."),
        ("groups", {"topics": TOPICS, "group_by": "yaer"}, 400, "year"),
        ("groups", {"topics": TOPICS * 501, "group_by": "year"}, 400, "the limit is 1,000"),
        ("groups", {"topics": TOPICS, "group_by": "year", "bin_width": 0}, 400, "a positive number"),
        ("groups", {"topics": TOPICS, "group_by": "year", "sample_count": 101}, 422, "`sample_count`: "),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_analysis_routes_reject_invalid_input(stored_url, http, route, body, status, message):
    response = http.post(f"{stored_url}api/{route}", json=body)
    assert response.status_code == status
    assert message in response.json()["detail"]


@pytest.mark.slow
def test_groups_route_limits_the_group_count(http, tmp_path):
    corpus = tmp_path / "corpus.csv"
    corpus.write_text("number,text\n" + "".join(f"{number},river lake\n" for number in range(201)))
    index = palmettopy.build_index(corpus, tmp_path / "idx", metadata_fields="number", jobs=1)
    request = {"topics": TOPICS, "group_by": "number", "whole_groups": True, "measures": ["npmi"]}
    with serve_index(index.path) as url:
        assert "201 groups; the limit is 200" in http.post(url + "api/groups", json=request).json()["detail"]
        assert len(http.post(url + "api/groups", json=request | {"bin_width": 100}).json()["groups"]) == 3


def test_filtered_request_avoids_the_single_topic_queue(stored_index):
    service = Service(stored_index, None, 100)
    assert service.select_queue(b"{}") is service.single_topic_queue
    assert service.select_queue(b"{}", is_filtered=True) is not service.single_topic_queue


@pytest.mark.parametrize(
    ("address", "host_names", "expected"),
    [
        ("127.0.0.1", [], "all"),
        ("::1", [], "all"),
        ("127.0.0.1", ["proxy.example"], "none"),
        ("0.0.0.0", [], "none"),
        ("::", [], "none"),
        ("192.0.2.1", [], "none"),
    ],
)
def test_default_publication_requires_loopback_without_proxy(address, host_names, expected):
    assert get_default_publication(address, host_names) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "has_text", "has_metadata"),
    [
        ("--allow-host proxy.example", False, False),
        ("--allow-host proxy.example --publish text", True, False),
        ("--allow-host proxy.example --publish all", True, True),
        ("--publish metadata", False, True),
    ],
)
def test_server_sends_only_published_data(http, stored_index, options, has_text, has_metadata):
    words = ["zebra", "okapi"]
    with serve_index(stored_index.path, *options.split()) as url:
        passages = http.post(url + "api/passages", json={"words": words})
        explanation = http.post(url + "api/explain", json={"words": words})
        health = http.get(url + "health").json()
        responses = {route: http.post(f"{url}api/{route}", json=body) for route, body in FILTERED_REQUESTS.items()}
        responses["fields"] = http.get(url + "api/fields")
        responses["whole index"] = http.post(url + "api/groups", json=FILTERED_REQUESTS["groups"] | {"where": []})
    assert explanation.json()["words"] == words
    assert MARKUP not in explanation.text
    assert health["fields"] == (["party", "year"] if has_metadata else [])
    assert responses.pop("passages").status_code == (200 if has_text and has_metadata else 403)
    assert {response.status_code for response in responses.values()} == {200 if has_metadata else 403}
    assert passages.status_code == (200 if has_text else 403)
    if has_text:
        (passage,) = passages.json()["passages"]
        assert MARKUP in passage["text"]
        assert (passage["id"], passage["metadata"]) == ((MARKUP, {"party": MARKUP}) if has_metadata else (None, {}))

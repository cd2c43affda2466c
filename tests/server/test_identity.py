"""The server's replies identify its index."""

from ..reference import CONFORMANCE


def test_replies_identify_index(url, http, conformance_index):
    fingerprint = conformance_index.info()["fingerprint"]
    reply = http.post(url + "api/score", json={"topics": [["river", "lake"]]}).json()
    assert (reply["index_fingerprint"], reply["index_sources"]) == (fingerprint, str(CONFORMANCE / "corpus.txt"))
    assert http.get(url + "service/cv?words=river+lake").headers["Palmetto-Fingerprint"] == fingerprint

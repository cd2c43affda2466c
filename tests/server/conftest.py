import pytest
import requests

from .corpora import build_stored_index
from .servers import serve_index


@pytest.fixture(scope="session")
def url(conformance_index):
    with serve_index(conformance_index.path) as address:
        yield address


@pytest.fixture(scope="session")
def stored_index(tmp_path_factory):
    return build_stored_index(tmp_path_factory.mktemp("stored"))


@pytest.fixture(scope="session")
def stored_url(stored_index):
    with serve_index(stored_index.path) as address:
        yield address


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False
        yield session

"""`import_extra` distinguishes a missing optional dependency from a broken one."""

import pytest

from index_builder.errors import BrokenExtraError, MissingExtraError, import_extra


def test_missing_package_names_the_extra():
    with pytest.raises(MissingExtraError, match="absent_package, which comes with the extra 'plot'"):
        import_extra("absent_package.submodule", "plot")


@pytest.mark.parametrize(
    ("source", "cause"),
    [("import absent_dependency", "absent_dependency"), ("raise ImportError('libx.so')", "libx.so")],
)
def test_broken_package_names_the_cause(source, cause, tmp_path, monkeypatch):
    (tmp_path / "broken_package.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(BrokenExtraError, match=f"broken_package is installed, but .*{cause}"):
        import_extra("broken_package", "plot")

"""A file that would be imported in place of a library counts as a part of koperta."""

from koperta.rules.own_code import OwnCode


def test_a_stand_in_is_known_wherever_the_libraries_are_installed(tmp_path, monkeypatch):
    source = tmp_path.resolve() / "src"
    source.mkdir()
    (source / "vat.py").touch()
    monkeypatch.syspath_prepend(source)
    own_code = OwnCode(source.parent)
    for name in ("pydantic.py", "msgspec/__init__.py", "typing_extensions.py"):
        assert own_code.holds(source / name), name
    for name in ("vat.py", "shop/pydantic.py", "pydantic.md"):
        assert not own_code.holds(source / name), name

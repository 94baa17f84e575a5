"""Which files a probe spoils."""

from crewline.core.spoiling import is_ordinary, to_spoil

SOURCES = """src/click/core.py src/click/__init__.py shop.py lib/index.js packages/a/src/main.tsx
    cmd/app/main.go src/lib.rs src/main/java/Cart.java lib/cart.rb src/latest.c""".split()  # noqa: SIM905
WHOLE = """tests/helpers.py test_shop.py conftest.py setup.py noxfile.py pyproject.toml package.json
    vite.config.ts .eslintrc.js lib/a.test.js lib/__tests__/a.js test.js a_test.go go.mod build.rs
    src/test/java/Util.java CartTest.java spec/helper.rb scripts/verify.js Makefile verify.py
    run_tests.py Shop.Tests/Util.cs requirements.txt README.md""".split()  # noqa: SIM905


def test_source_is_spoilt_and_nothing_that_the_check_itself_is_made_of():
    found = to_spoil([*SOURCES, *WHOLE], WHOLE, ["python ./verify.py&&make"])
    assert found == (SOURCES, True)


def test_work_that_changes_no_source_is_judged_by_what_it_changes():
    tracked = ["a.py", "rates.txt", "other.txt", "tests/data.txt"]
    assert to_spoil(tracked, ["rates.txt", "tests/data.txt"], []) == (["a.py", "rates.txt"], False)
    assert to_spoil(tracked, ["rates.txt", "a.py"], []) == (["a.py"], True)


def test_an_earlier_probe_speaks_only_for_work_on_source_that_leaves_the_check_alone():
    changes = [[], ["a.py", "tests/test_a.py"], ["q.sql"], ["lib/a.js", "package.json"]]
    assert list(map(is_ordinary, changes)) == [True, True, False, False]

from hypothesis import given
from hypothesis import strategies as st

from crewline.core.commits import Checkout, Held, Surroundings, objection
from crewline.core.resources import Resource, Shape

NAMES = st.sampled_from(["a", "A", "a-b", "ab", "é", "e\u0301"])
FOLDERS = st.lists(NAMES, max_size=2).map("/".join)
FILES = st.builds(lambda folder, name: f"{folder}/{name}.py".lstrip("/"), FOLDERS, NAMES)
LEASED = st.one_of(
    st.tuples(st.just(Shape.FILE), FILES),
    st.tuples(st.just(Shape.FOLDER), FOLDERS),
    st.tuples(st.just(Shape.GLOB), st.sampled_from(["**/a.py", "a*", "a/*.py", "{a,ab}/**"])),
)


@given(LEASED, st.lists(FILES, max_size=5), st.sampled_from(["", "a"]), st.booleans())
def test_a_commit_is_refused_for_just_the_files_that_an_edit_is(leased, paths, top, ignores_case):
    def resource(shape, text):
        return Resource(shape, text.lstrip("/"), "p-1", "/project", ignores_case)

    checkout = Checkout(resource(Shape.FILE, top), [Held(resource(*leased), "ann holds it.")])

    lines = objection(Surroundings(False, [checkout]), paths).splitlines()

    assert {line.strip(' "') for line in lines if line.startswith("  ")} == {
        path for path in paths if resource(*leased).overlaps(resource(Shape.FILE, f"{top}/{path}"))
    }

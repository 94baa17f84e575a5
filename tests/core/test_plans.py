"""Reading a plan, and knowing its items again."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.core.errors import Refusal
from crewline.core.plans.items import Item
from crewline.core.plans.matching import Record, match
from crewline.core.plans.reading import in_order, read_plan

TITLES = ["Add coupons", "Test it", "Größe prüfen", "Fix `a_b(**kw)`", "2 more ports", "Ship"]
TEXTS = ["", "Whole cents.", "One.\n\nTwo.", "Steps:\n- a\n    - b", "```\n1. no\n\tAfter: 9\n```"]
PATHS = ["src/a.py", "src/**", "pkg/__init__.py", "my docs/a b.md", "src/{a,b}.py", "*.md"]


def facts(text):
    return [(e.title, e.text, e.after, e.files, e.is_done) for e in read_plan(text).items]


def titles(text):
    return [each.title for each in read_plan(text).items]


def some_items(random):
    order = random.sample(range(1, (size := random.randint(1, 12)) + 1), size)
    items = []
    for position in range(1, size + 1):
        earlier = order[: order.index(position)]
        after = sorted(random.sample(earlier, min(len(earlier), random.randint(0, 3))))
        files = random.sample(PATHS, random.randint(0, 2))
        words = random.choice(TITLES), random.choice(TEXTS)
        items.append(Item(position, *words, tuple(after), tuple(files), random.random() < 0.25))
    return items


def as_typed(items, random):
    pick = random.choice
    outer, inner = pick(["", "", "  ", "    ", "\t"]), pick([" ", "  ", "   ", "    ", "\t"])
    marker = pick(["-", "*", "+", "{}.", "{})", "1."])
    lines, number = [], 0
    for item in items:
        if random.random() < 0.2:
            lines += ["", f"{outer}## Part {item.position}", ""]
            number = pick([0, number])
        number += 1
        box = "[ ] " if marker in "-*+" else pick(["", "[ ] "])
        box = pick(["[x] ", "[X] "]) if item.is_done else box
        title = pick(["{}", "{}  ", "{}" if "*" in item.title else "**{}**"]).format(item.title)
        lines.append(f"{outer}{marker.format(number)}{pick([' ', '  ', chr(9)])}{box}{title}")
        lines += (outer + inner + each if each else "" for each in item.text.splitlines())
        after = pick([", ", ",", " and ", " "]).join(f"{pick(['', '#'])}{e}" for e in item.after)
        files = ", ".join(pick(["{}", "`{}`"]).format(each) for each in item.files)
        for name, value in random.sample([("After", after), ("Files", files)], 2):
            label = pick(["{}:", "**{}:**", "**{}**:", "_{}:_", "- {}:", "{} :"])
            label = label.format(pick([name, name.lower(), name.upper()]))
            lines += [f"{outer}{pick([inner, ''])}{label} {value}"] if value else []
        lines += pick([[], [""], [outer + inner]])
    return pick(["", "\ufeff"]) + pick(["\n", "\r\n", "\r"]).join(lines)


@pytest.mark.parametrize("seed", range(6))
def test_a_plan_gives_the_same_items_however_it_is_typed_and_saved(seed):
    random = Random(seed)
    for _ in range(100):
        items = some_items(random)
        text = as_typed(items, random)
        read = read_plan(text).items
        assert [replace(each, line=0, section="") for each in read] == items, text
        order = [each.position for each in in_order(read)]
        assert sorted(order) == [each.position for each in items]
        assert all(order.index(e) < order.index(i.position) for i in items for e in i.after)


@given(st.lists(st.sampled_from([*"\n\n\n \t-*#`,2[", "1. ", "- [ ] ", "After:", "Files:", "a"])))
def test_any_text_is_read_or_refused(parts):
    try:
        items = read_plan("".join(parts)).items
    except Refusal:
        return
    assert all(item.title and set(item.after) <= {e.position for e in items} for item in items)


def test_what_is_under_an_item_is_its_text():
    plan = read_plan(
        "1. Cart\n  1. Read\n  2. Write\n  - [ ] Tidy\n  ### Why\nlazy\n"
        "  2. Coupons\n- a detail\n\nProse.\n- Group\n  - [ ] Docs\n- [x] Old\n  - [ ] Left\n"
    )
    assert [(each.title, each.text) for each in plan.items] == [
        ("Cart", "1. Read\n2. Write\n- [ ] Tidy\n### Why\nlazy\n2. Coupons\n- a detail"),
        ("Docs", ""),
        ("Old", "- [ ] Left"),
    ]
    assert [note.partition(":")[0] for note in plan.notes] == ["Line 4", "Line 14", "Lines 10-11"]


@pytest.mark.parametrize(
    "text",
    [
        "1. A\n  2. B\n 3. C",
        " 9. A\n10. B\n11. C",
        "-[ ] A\n - [] B\n[ ] C",
        "☐ A\n• [ ] B\n**3. C**",
        "```\n- [ ] no\n```\n1. A\n\n~~~~\n~~~\n2. no\n~~~~\n2. B\n\n<!--\n3. no\n-->\n3. C",
        "# 1. no\n1. A\n\n1.5 times\n- [x](link)\n> - [ ] no\n---\n2. B\n3.\n   C",
    ],
)
def test_items_are_told_from_what_only_looks_like_one(text):
    assert titles(text) == ["A", "B", "C"]


@pytest.mark.parametrize(
    "third",
    [
        "C\n After: #1 and 2",
        "C\n **After: 1-2**",
        "C\n `After: items 2, 1.`",
        "C (after: 1, 2)",
        "C — **After:** 1 & 2",
        "C\n After:\n - 1\n - 2",
        "C\n After: 1\n\nAfter: 2\n Files: none",
        "C\n Depends on: 1, 2",
    ],
)
def test_after_is_read_as_people_write_it(third):
    assert facts(f"1. A\n2. B\n3. {third}")[2] == ("C", "", (1, 2), (), False)


def test_a_label_that_says_more_stays_in_the_text():
    text = "After: 1 (the 2 tables)\n- Create: `a.py` (new)\n- b.py and c.py\nAfter that, rest."
    plan = "1. A\n2. B\n" + text.replace("\n", "\n**Files:**\n", 1)
    kept = text.replace("- b.py and c.py\n", "")
    assert facts(plan)[1] == ("B", kept, (1,), ("a.py", "b.py", "c.py"), False)


def test_a_number_is_a_position_and_a_doubt_about_that_is_named():
    plan = read_plan("1. A\n2. B\n   After: 1\n# Then\n1. C\n2. D\n   After: 1")
    assert [each.after for each in plan.items] == [(), (1,), (), (1,)]
    assert plan.notes == (
        'Line 7: 1 is read as a position, so as "A". For the item numbered 1 on line 5, write 3.',
    )
    assert read_plan("1. A\n1. B\n1. C\n   After: 1").notes == ()


def test_a_long_title_is_kept_whole_in_the_text():
    ((title, text, *_),) = facts(f"1. {'word ' * 60}end\n   More.")
    assert (len(title) <= 200, text) == (True, f"{'word ' * 60}end\n\nMore.")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1. A\r\n2. B\r\n\r\n   After: 1, 3", "Line 4: There is no item 3. The plan has 2 items"),
        ("1. A\n After: 0", "Line 2: There is no item 0"),
        ("1. A\n After: 1-999999999", "Line 2: There is no item 999999999"),
        ("1. A\n2. B\n After: the cart", 'Line 3: "the cart" names no item'),
        ("1. A\n2. B\n After: 1.2", 'Line 3: "1.2" names no item'),
        ("1. A\n After: 1", "Line 2: That makes a cycle: item 1 after 1,"),
        (
            "1. A\n2. B\n After: 4\n3. C\n After: 2\n4. D\n After: 1, 3",
            "Line 3: .* 2 after 4 after 3",
        ),
        ("1. A\n   ```\n2. B", "Line 2: This code block or comment has no end"),
        ("1. A\n- [~] B", r"Line 2: \[~\] is neither"),
        ("1. A\n- [ ]\n", "Line 2: This item is empty"),
        ("- A\n- B", "no items"),
        pytest.param("1. A\n" * 501, "Line 501: A plan has at most 500", id="items"),
        pytest.param("1. A" + "\n a" * 10_001, "Line 1: .* 20,000 characters", id="text"),
        pytest.param("1. A\n" + "a" * 20_001, "Line 2: .* 20,000 characters", id="line"),
        pytest.param("1. A\n Files: " + "a" * 1025, "Line 1: .* 1,024 characters", id="path"),
        pytest.param("1. A" + "\n" * 300_000, "at most 300,000 bytes", id="bytes"),
    ],
)
def test_a_plan_is_refused_with_its_line(text, reason):
    with pytest.raises(Refusal, match=reason):
        read_plan(text)


def known(before, after, names=("/plan.md", "/plan.md"), *, is_open=True):
    """For each item of `after`, the position that it had in `before`."""
    imported = [each for each in read_plan(before).items if not each.is_done]
    records = [Record.of(each, str(each.position), names[0]) for each in imported]
    items = read_plan(after).items
    found = match(items, records, names[1], {e.task_id for e in records if is_open}).known
    return [int(found[e.position].task_id) if e.position in found else None for e in items]


@pytest.mark.parametrize("seed", range(3))
def test_no_item_is_new_after_reordering_ticking_and_saving_under_another_name(seed):
    random = Random(seed)
    for _ in range(100):
        items = [replace(each, after=()) for each in some_items(random)]
        later = [replace(e, is_done=e.is_done or random.random() < 0.3) for e in items]
        random.shuffle(later)
        texts = as_typed(items, random), as_typed(later, random)
        names = [random.choice(["/a.md", "/b.md", "-piped"]) for _ in texts]
        plain = ["\n".join(e for e in each.splitlines() if "## Part" not in e) for each in texts]
        found = known(*plain, names, is_open=random.random() < 0.5)
        for item, was in zip(later, found, strict=True):
            assert item.is_done or (was and items[was - 1].title == item.title), plain
        assert len(set(filter(None, found))) == sum(not each.is_done for each in items)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("1. Add coupons", "1. add  `Coupons`.\n   New text", [1]),
        ("1. Add coupns\n2. Fix teh cart", "1. Fix the cart\n2. Add coupons", [2, 1]),
        ("1. Coupons\n   Ten off.", "1. Vouchers\n   Ten off.", [1]),
        ("# A\n1. Test it\n# B\n1. Test it", "# C\n1. Test it\n# B\n1. Test it", [1, 2]),
        ("# A\n1. Test it", "# B\n1. Test it\n# A\n1. Test it", [None, 1]),
        ("1. Test\n2. Test", "- [x] Test\n- [ ] Test\n- [ ] Other", [1, 2, None]),
        ("1. Port table 1\n2. Port users", "1. Port table 11\n2. Port orders", [None, None]),
        ("1. Test the cart\n2. Drop C", "1. Test the card\n2. Drop C++", [None, None]),
        ("1. A\n   Keep it.\n2. B\n   Keep it.", "1. C\n   Keep it.", [None]),
    ],
)
def test_an_edited_item_is_known_and_a_like_one_is_new(before, after, expected):
    assert known(before, after) == expected


def test_another_plan_may_have_an_item_of_the_same_title():
    plans = "1. Coupons\n2. Test it", "1. Refunds\n2. Test it"
    assert known(*plans, ("/a.md", "/b.md")) == [None, None]
    assert known(*plans, ("/a.md", "-piped")) == [None, 2]
    moved = [f"{each}\n   With the new database." for each in plans]
    assert known(*moved, ("/a.md", "/b.md")) == [None, 2]
    assert known(*moved, ("/a.md", "/b.md"), is_open=False) == [None, None]

"""Which files a probe spoils, to learn whether a check reads the worktree's code.

A check that fails on the spoilt copy earns its tick. So nothing is spoilt that could fail it for
another reason: no test, manifest, configuration or script of the check's own. In doubt a file is
left whole, which at worst leaves a good check unverified.
"""

import re
from collections.abc import Iterable, Sequence

SPOILT = "Spoilt by Crewline ) ] } to learn whether the check reads this file ( ' \"\n"
"""No language parses it."""

_SOURCE = re.compile(
    r"\.(py[xi]?|[cm]?[jt]sx?|vue|svelte|astro|go|rs|[ch](c|h|pp|xx)?|mm?|cu|java|kt|scala|groovy"
    r"|clj[sc]?|cs|fs|vb|swift|dart|rb|php|p[lm]|lua|r|jl|exs?|erl|hs|mli?|elm|zig|nim|cr|d|sol"
    r"|f(90|95|03)?|ad[bs]|pas|lisp|scm|rkt|el|tcl|gleam|s?v|vhdl?)$",
    re.IGNORECASE,
)
_HELPING_FOLDER = re.compile(
    r"\..*|(.*[._-])?(tests?|specs?)([._-].*)?|t|testing|testdata|testutils?|checks|e2e|cypress"
    r"|features|_*(fixtures|mocks|snapshots)_*|scripts?|tools|tasks|hack|ci|config|buildsrc|gradle"
    r"|docs?|examples?|bench(es|marks?)?|vendor|third_party|node_modules",
    re.IGNORECASE,
)
_HELPING_FILE = re.compile(
    r"\..*|(.*[._-])?((run_?)?tests?|specs?|conf(ig)?|setup|workspace)([._-].*)?|.*(Tests?|Spec)\.\w+"
    r"|(conftest|noxfile|sitecustomize|manage|tasks|dodo|\w*_build|_?_?(version|about)_?_?)\.py"
    r"|setupTests\.\w+|build\.(rs|zig|[cm]?js)|mix\.exs|project\.clj|Package\.swift"
    r"|(?i:(gulp|grunt|mage)file)\.\w+"
)
_MANIFEST = re.compile(
    r"[^.]*|.*\.(json[c5]?|toml|ya?ml|lock|cfg|ini|xml|mod|sum|work|mk|cmake|gradle|kts|sbt|cabal"
    r"|\w*proj|sln|props|properties|gemspec|bazel|bzl|nix|(ba)?sh|bats)"
    r"|(requirements|constraints|CMakeLists).*\.txt|README.*"
)


def to_spoil(
    tracked: Iterable[str], changed: Sequence[str], commands: Sequence[str]
) -> tuple[list[str], bool]:
    """The files, and whether all of them are source code.

    Work that has changed no source code is judged by the other files that it has changed too.
    """
    named = _named_in(commands)
    eligible = [path for path in tracked if not _is_helping(path)]
    sources = [path for path in eligible if _SOURCE.search(path) and path not in named]
    touched = set(changed)
    if touched.intersection(sources):
        return sources, True
    others = [
        path
        for path in eligible
        if path in touched
        and not (_SOURCE.search(path) or _MANIFEST.fullmatch(path.rpartition("/")[2]))
    ]
    return [*sources, *others], not others


def is_ordinary(changed: Sequence[str], commands: Sequence[str] = ()) -> bool:
    """Whether an earlier probe of the source speaks for work that has changed these files.

    Not if it has changed no source, or a manifest or script, which may say what the check runs.
    """
    has_source = any(_SOURCE.search(path) and not _is_helping(path) for path in changed)
    has_manifest = any(_MANIFEST.fullmatch(path.rpartition("/")[2]) for path in changed)
    has_script = not _named_in(commands).isdisjoint(changed)
    return not changed or (has_source and not (has_manifest or has_script))


def _named_in(commands: Sequence[str]) -> set[str]:
    words = {word for each in commands for word in re.split(r"""[\s;&|()<>='"]+""", each)}
    return {word.removeprefix("./") for word in words}


def _is_helping(path: str) -> bool:
    *folders, name = path.split("/")
    return bool(_HELPING_FILE.fullmatch(name)) or any(map(_HELPING_FOLDER.fullmatch, folders))

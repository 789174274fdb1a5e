"""The examples, and the Python in the README and the manual, run as typed."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# What each example must print: a pattern, and a test of what its groups matched.
CLAIMS = {
    "by_hand": (
        r"member: ([\d.]+)%.*committee: ([\d.]+)%",
        lambda one, all_: 90 < one < all_,
    ),
    "demo": (
        r"(?:due - paid|paid - due|due / paid|paid / due).*"
        r"right on ([\d.]+)%.*right on ([\d.]+)%.*because of.*points",
        lambda expected, found: found > 78 and abs(found - expected) < 3,
    ),
    "from_scikit_learn": (
        r"([\d.]+)%.*?([\d.]+)%",
        lambda theirs, ours: ours > theirs - 2,
    ),
    "on_dask": (r"same bits as here: True", lambda: True),
    "parquet_to_parquet": (
        r"trained on (\d) shards.*\n(\d+)% of the new",
        lambda n_shards, inside: n_shards == 3 and 86 < inside < 94,
    ),
    "raw_table": (
        r"R² ([\d.]+); (\d+)%",
        lambda r2, inside: r2 > 0.85 and 85 < inside < 95,
    ),
    "regimes": (r"true regimes: ([\d.]+)", lambda agreement: agreement > 0.9),
    "serve_a_table": (
        r"plan: (\d+)%.*leaving: (\d+)%.*adds (\d+)%.*Column 'months'",
        lambda share, chance, added: share > 50 and chance > 70 and added > 15,
    ),
    "what_to_label": (r"([\d.]+)%.*?([\d.]+)%", lambda chosen, random: chosen > random),
    "wrong_labels": (r"(\d+) of the 25", lambda found: found > 12),
}


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem
)
def test_example(path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path), run_name="__main__")
    printed = capsys.readouterr().out
    pattern, holds = CLAIMS[path.stem]
    found = re.search(pattern, printed, re.DOTALL)
    assert found, printed
    assert holds(*map(float, found.groups())), printed


# A block of Python, and the block of text right after it, if it shows what is printed.
BLOCK = re.compile(
    r"^```py(?:thon)?\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M
)
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]\d+)?")


def blocks_of(page):
    return BLOCK.findall(page.read_text("utf-8"))


def words_and_numbers(text):
    words = "".join(NUMBER.sub("#", text).split())
    return words, [float(number) for number in NUMBER.findall(text)]


def assert_shown(printed, shown):
    """The words must be the same. Numbers may move a little with the instruction set."""
    (words, numbers), (shown_words, shown_numbers) = map(
        words_and_numbers, (printed, shown)
    )
    assert words == shown_words, printed
    assert numbers == pytest.approx(shown_numbers, rel=0.01), printed


def keep_dask_in_this_process(monkeypatch, on_loopback):
    """Give a client its own cluster in place of the one whose address the page makes up."""
    from distributed import Client

    connect = Client.__init__

    def start(client, address):
        connect(client, processes=False, n_workers=1, protocol="tcp://", **on_loopback)

    monkeypatch.setattr(Client, "__init__", start)


@pytest.mark.parametrize(
    "page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name
)
def test_page(page, tmp_path, monkeypatch, capsys, on_loopback):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {}
    for code, shown in blocks_of(page):
        if "Client(" in code:
            keep_dask_in_this_process(monkeypatch, on_loopback)
        exec(compile(code, str(page), "exec"), names)
        printed = capsys.readouterr().out
        if shown:
            assert_shown(printed, shown)
    assert any("fastcommittee" in repr(value) for value in names.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_is_passed_over(page):
    """Python under another label, or indented, would be shown and never run."""
    rest = BLOCK.sub("", page.read_text("utf-8"))
    rest = re.sub(r"^```(?:sh|text|json)\n.*?^```", "", rest, flags=re.S | re.M)
    assert not re.findall(r"^\s*(?:```|~~~).*", rest, re.M)

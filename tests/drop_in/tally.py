"""A pytest plug-in that holds another project's tests to lists of what differs."""

import re
from collections import Counter, defaultdict

import pytest

LEAST_SHARE = 0.95  # of each file's tests, but for those listed as wording or private


class Rewording:
    """Lets ``pytest.raises`` and ``pytest.warns`` accept our message beside theirs."""

    def __init__(self, ours):
        self.ours, self.checks = ours, []

    def widened(self, expect):
        def either(*args, match=None, **options):
            if match is None:
                return expect(*args, **options)
            check = expect(*args, match=f"{match}|{re.escape(self.ours)}", **options)
            self.checks.append((match, check))
            return check

        return either

    def was_needed(self):
        return any(
            not any(re.search(theirs, str(message)) for message in caught(check))
            for theirs, check in self.checks
        )


def caught(check):
    """Return the error, or the warnings, that a finished check has seen."""
    if isinstance(check, pytest.WarningsRecorder):
        return [warning.message for warning in check]
    return [check.excinfo.value]


def name_of(item):
    """Name a test as the lists do. Two files may have tests of one name."""
    return ": ".join(one.removeprefix("test_") for one in (item.path.stem, item.name))


class Tally:
    """Fails any test that does not end as listed, and counts the outcomes by file.

    Only the release that the lists were made for is held to them exactly (``is_exact``). In
    another, a listed test may pass or be gone, and one that skips just counts as not passed.
    """

    def __init__(self, wording, private, differences, is_exact):
        self.wording, self.is_exact = dict(wording), is_exact
        self.failures = {
            name: ("private", f"no attribute '{attribute}'", f"needs {attribute}")
            for name, attribute in private.items()
        } | {name: ("differs", *entry) for name, entry in differences.items()}
        self.outcomes = defaultdict(dict)  # by file and test: a kind and its reason

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        if (ours := self.wording.get(name_of(item))) is None:
            return (yield)
        rewording = Rewording(ours)
        with pytest.MonkeyPatch.context() as patch:
            for name in ("raises", "warns"):
                patch.setattr(pytest, name, rewording.widened(getattr(pytest, name)))
            result = yield
        if not rewording.was_needed():
            if self.is_exact:
                pytest.fail(
                    "It is listed for its wording, but passes as it is written."
                )
            del self.wording[name_of(item)]
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if call.when == "call" or not report.passed:
            name = name_of(item)
            self.outcomes[item.path.name][name] = self._judged(name, call, report)
        return report

    def _judged(self, name, call, report):
        """Return the kind of outcome and its reason, and set the report to match."""
        if name in self.failures:
            kind, symptom, reason = self.failures[name]
            if report.failed and symptom in call.excinfo.exconly():
                report.outcome, report.wasxfail = "skipped", reason
                return kind, reason
            if report.passed and self.is_exact:
                report.outcome = "failed"
                report.longrepr = "It is listed as a failure, but passes."
        if report.skipped and not self.is_exact:
            return "skipped", "it did not run"
        if not report.passed:
            return "unexpected", f"it {report.outcome}, but not as listed"
        if name in self.wording:
            return "wording", f"passes with our text, {self.wording[name]!r}"
        return "passed", ""

    def report(self):
        """Print the counts and reasons, and tell whether the files are passed."""
        verdicts = [report_file(*entry) for entry in self.outcomes.items()]
        seen = {name for tests in self.outcomes.values() for name in tests}
        absent = sorted({*self.wording, *self.failures} - seen)
        if absent:
            print(f"\nListed, but not run: {', '.join(absent)}")
        return all(verdicts) and not (absent and self.is_exact)


def report_file(file, outcomes):
    """Print one file's results, and tell whether enough pass and none is unexpected."""
    n = Counter(kind for kind, _ in outcomes.values())
    n_counted = n.total() - n["wording"] - n["private"]
    print(
        f"\n{file}: {fraction(n['passed'], n.total())} pass as written, and "
        f"{fraction(n['passed'] + n['wording'], n.total())} with our wording.\n"
        f"Without the {n['wording']} for wording and the {n['private']} for private "
        f"attributes, {fraction(n['passed'], n_counted)} pass; {LEAST_SHARE:.0%} must."
    )
    for name, (kind, reason) in sorted(outcomes.items(), key=lambda one: one[1][0]):
        if kind != "passed":
            print(f"  {kind:10} {name}: {reason}")
    return not n["unexpected"] and n["passed"] >= LEAST_SHARE * max(n_counted, 1)


def fraction(part, whole):
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"

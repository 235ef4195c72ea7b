import functools

import pytest

from tests.conformance.harness import Case


@pytest.fixture(scope="session")
def case_named(tmp_path_factory):
    return functools.cache(lambda name: Case(name, tmp_path_factory.mktemp(name)))


@pytest.fixture
def case(case_named, name):
    return case_named(name)


def pytest_terminal_summary(terminalreporter):
    """Prints the figures that tests recorded with `record_property`."""
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        if report.user_properties:
            figures = ", ".join(f"{key} {value}" for key, value in report.user_properties)
            terminalreporter.write_line(f"{report.head_line}: {figures}")

"""docs/api.md against what `pgokit` exports."""

import inspect
import re
from pathlib import Path

import pytest

import pgokit
from tools.api_reference import PAGE, page


def test_the_page_is_up_to_date():
    assert PAGE.read_text() == page(), "run tools/api_reference.py"


def test_the_page_lists_exactly_the_exports():
    assert sorted(re.findall(r"^### (\w+)$", PAGE.read_text(), re.MULTILINE)) == sorted(pgokit.__all__)


def test_type_checkers_see_the_same_exports():
    imported = re.findall(r"import (\w+) as \1$", Path(pgokit.__file__).read_text(), re.MULTILINE)
    assert sorted(imported) == sorted(pgokit.__all__)


@pytest.mark.parametrize("name", pgokit.__all__)
def test_every_member_and_parameter_is_on_the_page(name):
    thing = getattr(pgokit, name)
    entry = re.search(rf"^### {name}\n(.*?)(?=^###? |\Z)", PAGE.read_text(), re.MULTILINE | re.DOTALL)[1]
    assert thing.__doc__
    words = inspect.signature(thing).parameters if inspect.isfunction(thing) else vars(thing)
    assert {word for word in words if not word.startswith("_")} <= set(re.findall(r"\w+", entry))

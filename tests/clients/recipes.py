"""The recipes of docs/connect/clients.md, which the tests run as they are written."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/connect/clients.md"
SCHEMA = {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]}


def recipe(heading, *, other_model=False):
    """With `other_model`, the model that the recipe offers in a comment takes the place of the first."""
    code = re.search(rf"^#+ {re.escape(heading)}\n.*?^```\w+\n(.*?)^```", PAGE.read_text(), re.M | re.S)[1]
    if other_model:
        code, count = re.subn(r'"openai:[^"]+"|openai\("[^"]+"\)', re.search(r"(?:#|//) or (.*)", code)[1], code)
        assert count == 1
    return code


def library_variables(url, key):
    script = recipe("Libraries").replace("http://127.0.0.1:7411", url).replace("$CARNET_KEY", key)
    return dict(re.findall(r"(\w+)=(\S+)", script))

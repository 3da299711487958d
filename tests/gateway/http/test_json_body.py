import json

import pytest

from carnet.contracts.config.limits import Limits
from carnet.contracts.errors import Invalid, TooLarge
from carnet.gateway.http.json_body import FEW_VALUES, PARSED_IN_PLACE, parse_object

LIMITS = Limits(json_depth=4)
PADDING = pytest.mark.parametrize("padding", [b"", b" " * PARSED_IN_PLACE], ids=["small", "large"])


@PADDING
def test_a_body_reads_the_same_at_any_size(padding):
    value = {"a": [1, 2**70, -0.5, None, True, {"é": "😀\n"}], "b": [[[]]]}
    for ascii_only in (True, False):
        assert (
            parse_object(b"\xef\xbb\xbf" + json.dumps(value, ensure_ascii=ascii_only).encode() + padding, LIMITS)
            == value
        )


@PADDING
@pytest.mark.parametrize(
    ("body", "said"),
    [
        (b'{"a": ["\\ud800"]}', "a[0]: is not valid Unicode"),
        (b'{"a": {"\xff": 1}}', "a.\\udcff: is not valid Unicode"),
        (b'{"a": NaN}', "a: is NaN or infinite"),
        (b'{"a": 1e999}', "a: is NaN or infinite"),
        (b'{"a": [1, {"b": [-1e999]}]}', "a[1].b[0]: is NaN or infinite"),
        (b'{"a": {"b": {"c": {"d": {"e": "f"}}}}}', "a.b.c.d: is nested more than 4"),
        (b'{"a": [[[[]]]]}', "a[0][0][0]: is nested more than 4"),
        (b'{"a": ' + b"[" * 50_000, "body: is nested more than 4"),
        (b'{"a": ' + b"1" * 5_000 + b"}", "body: is not valid JSON: number out of range"),
        (b'{"a": }', "body: is not valid JSON: Expecting value: line 1 column 7"),
        (b"null", "body: must be a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_the_same_at_any_size(body, said, padding):
    with pytest.raises(Invalid) as refused:
        parse_object(body + padding, LIMITS)
    assert refused.value.detail.startswith(said)


def test_a_large_body_of_many_values_reads_the_same():
    value = {"a": [1, 2**70, -0.5, None, True, {"é": "😀\n"}] * FEW_VALUES}
    assert parse_object(json.dumps(value).encode(), LIMITS) == value


@PADDING
def test_too_many_values_are_refused_by_the_limits_name(padding):
    limits = Limits(json_values=100)
    assert len(parse_object(json.dumps({"a": [[]] * 98}).encode() + padding, limits)["a"]) == 98
    with pytest.raises(TooLarge, match=r"over 100 JSON values \(limits.jsonValues\)"):
        parse_object(json.dumps({"a": [[]] * 99}).encode() + padding, limits)

from dataclasses import field, replace

from plugin_loom.base.values import frozen


@frozen
class Sample:
    name: str
    config: dict = field(default_factory=dict, hash=False)
    comment: str = field(default="", compare=False, repr=False)


@frozen
class Lookalike:
    name: str
    config: dict = field(default_factory=dict, hash=False)


def test_values_are_equal_by_the_fields_that_are_compared():
    assert Sample("a", {"x": 1}, "one") == Sample("a", {"x": 1}, "another")
    assert Sample("a", {"x": 1}) != Sample("a", {"x": 2})
    assert Sample("a") != Lookalike("a")


def test_equal_values_are_one_key():
    assert len({Sample("a", comment="one"), Sample("a", comment="another"), Sample("b")}) == 2


def test_a_value_is_replaced_and_shown_as_a_dataclass_is():
    assert repr(replace(Sample("a", comment="hidden"), name="b")) == "Sample(name='b', config={})"

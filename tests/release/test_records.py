"""A record behaves as a frozen dataclass would."""

import pickle
from dataclasses import field, replace

from evalframe._records import record


@record
class Point:
    x: int
    tags: tuple[str, ...] = field(default_factory=tuple)


@record
class Twin(Point):
    pass


@record(eq=False, kw_only=True)
class Handle:
    x: int


def test_equal_fields_of_one_class_are_one_key():
    assert len({Point(1), Point(1), replace(Point(2), x=1), Point(1, ("a",)), Twin(1)}) == 3
    assert Point(1) != (1, ())


def test_without_eq_a_record_is_only_itself():
    assert len({Handle(x=1), Handle(x=1)}) == 2


def test_it_is_pickled_and_shown_by_its_fields():
    assert repr(pickle.loads(pickle.dumps(Point(1, ("a",))))) == "Point(x=1, tags=('a',))"

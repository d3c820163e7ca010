from evalframe._wording.markup import html, name
from evalframe._wording.numbers import apart, column_number, number, percent


def test_rounding_never_hides_a_difference_or_makes_a_perfect_score():
    assert apart(0.74996, 0.75) == ("0.74996", "0.75000")
    values = (0.99996, 1, 0.04123, -12345.6)
    assert list(map(number, values)) == ["0.99996", "1.00", "0.0412", "-12,346"]
    assert list(map(column_number, values)) == ["0.99996", "1.000", "0.041", "-12,346"]
    assert [percent(share) for share in (0.95, 0.9999, 1 / 3)] == ["95%", "99.99%", "33%"]


def test_a_sentence_as_text_keeps_users_markup():
    hostile = "<b>a</b> &amp; 'b' > c"
    assert html("{} leads.", name(hostile)).text == f"{hostile} leads."

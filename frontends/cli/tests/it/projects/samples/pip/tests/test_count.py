from sample import count


def test_thousands_are_set_apart():
    assert count(1000) == "1,000"

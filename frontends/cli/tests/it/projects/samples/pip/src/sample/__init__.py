import humanize


def count(number):
    return humanize.intcomma(number)

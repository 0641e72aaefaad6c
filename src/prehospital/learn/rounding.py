"""Numbers short enough for a card or a model file."""


def significant(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")

"""How the models stand in the test set: against one another, and against chance."""

from prehospital.study.results import Results, Row


def ranked(results: Results) -> list[Row]:
    """The models from best to worst by their wins on shared patients, and then by their own AUROC."""
    rows = [row for row in results.rows("discrimination", set="test") if row["auroc"] is not None]
    pairs = results.rows("delong", set="test")
    winners = [p["model_a"] if p["difference"] > 0 else p["model_b"] for p in pairs if p["difference"]]
    return sorted(rows, key=lambda row: (-winners.count(row["model"]), -row["auroc"]))


def versus(a: str, b: str, results: Results) -> Row:
    """The paired test, turned so that the difference is a minus b."""
    for row in results.rows("delong", set="test", model_a=a, model_b=b):
        return row
    row = results.rows("delong", set="test", model_a=b, model_b=a)[0]
    turned = {"difference": "difference", "difference_low": "difference_high", "difference_high": "difference_low"}
    return row | {new: row[old] and -row[old] for new, old in turned.items()}


def rarer_outcome(row: Row) -> int:
    fewer: int = min(row["events"], row["n"] - row["events"])
    return fewer


def beats_chance(row: Row) -> bool:
    return _auroc_limits(row)[0] > 0.5


def is_backwards(row: Row) -> bool:
    return _auroc_limits(row)[1] < 0.5


def _auroc_limits(row: Row) -> tuple[float, float]:
    """A perfect or constant score has no interval, and is taken at its value. One event or none shows nothing."""
    if rarer_outcome(row) < 2:
        return 0, 1
    return (row["auroc"], row["auroc"]) if row["auroc_low"] is None else (row["auroc_low"], row["auroc_high"])

"""The Glasgow Coma Scale's five variables are one examination, so each tells something of the others."""

from functools import cache
from itertools import product

NAMES = ("gcs_eye", "gcs_verbal", "gcs_motor", "gcs", "follows_commands")
EXAMS = tuple(
    (eye, verbal, motor, eye + verbal + motor, motor == 6)
    for eye, verbal, motor in product(range(1, 5), range(1, 6), range(1, 7))
)

FOLLOWS_FROM = {"gcs": NAMES[:3], "follows_commands": ("gcs_motor",)}

Record = tuple[float | None, ...]
"""What was written down, in the order of NAMES."""


@cache
def _completions() -> dict[Record, Record]:
    """For each record that some examination could leave, all that it implies."""
    implied: dict[Record, Record] = {}
    for exam in EXAMS:
        for record in product(*((finding, None) for finding in exam)):
            so_far = implied.get(record, exam)
            implied[record] = tuple(a if a == b else None for a, b in zip(so_far, exam, strict=True))
    return implied


def reconcile(record: Record) -> Record:
    """The record with all that follows from it filled in, and with what is contradictory taken out."""
    if completed := _completions().get(record):
        return completed
    if leaves_out_verbal(record):
        return (*record[:-1], record[2] == 6)
    return (None,) * len(NAMES)


def leaves_out_verbal(record: Record) -> bool:
    """Some registries add up an untestable verbal score as 0. The total and the parts then stand, flagged."""
    eye, verbal, motor, total, follows = record
    return bool(eye and motor and not verbal and total == eye + motor and follows in (None, motor == 6))


def with_relatives(names: list[str]) -> list[str]:
    """`names`, and the rest of the examination if any of them is part of it."""
    return list(dict.fromkeys([*names, *(NAMES if set(names) & set(NAMES) else ())]))


def sources(name: str) -> tuple[str, ...]:
    """The variables of which a table needs one to say something useful of `name`."""
    return {"gcs": NAMES[:4], "follows_commands": NAMES[2:]}.get(name, (name,))

"""Measurements beside their targets, as Markdown."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.measure import Usage, attempt

FAILED = "**failed**"


@dataclass(frozen=True)
class Line:
    job: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.1 else f"{seconds:.{2 if seconds < 1 else 1}f} s"


def cost(usage: Usage) -> str:
    return f"{duration(usage.seconds)}, {usage.megabytes:,.0f} MB"


def faster(job: str, ours: float, peer_name: str, peer: float, times: float) -> Line:
    result, target = f"{peer / ours:,.1f}x faster", f"{times:g}x faster"
    return Line(job, duration(ours), f"{peer_name}, {duration(peer)}", result, target, peer >= times * ours)


def within(job: str, ours: float, peer_name: str, peer: float, most: float) -> Line:
    result, target = f"{ours / peer:.2f} of its time", f"at most {most:g} of its time"
    return Line(job, duration(ours), f"{peer_name}, {duration(peer)}", result, target, ours <= most * peer)


def under(job: str, seconds: float, most: float) -> Line:
    return Line(job, duration(seconds), "", "", f"under {most:g} s", seconds < most)


def accuracy(job: str, ours: float, peer_name: str, peer: float, least_gain: float) -> Line:
    gain, target = ours - peer, f"{least_gain:+g} or better"
    return Line(job, f"{ours:.4f}", f"{peer_name}, {peer:.4f}", f"{gain:+.4f}", target, gain >= least_gain)


def memory(usage: Usage, most: float) -> Line:
    return Line(
        "Its peak memory", f"{usage.megabytes:,.0f} MB", "", "", f"under {most:,.0f} MB", usage.megabytes < most
    )


def growth(job: str, small: float, large: float, unit: str, most: float, why: str) -> Line:
    ours = " to ".join(f"{amount:,.{1 if unit == 's' else 0}f}" for amount in (small, large))
    return Line(
        job, f"{ours} {unit}", "", f"{large / small:.2f}x", f"{why}: at most {most:.3g}x", large <= most * small
    )


def targets(jobs: Mapping[str, Callable[[], Iterable[Line]]]) -> str:
    """A table of each job's lines. A job that fails keeps those that it gave, and adds one with its name."""
    lines: list[Line] = []
    for name, job in jobs.items():
        if attempt(name, lambda job=job: [lines.append(line) for line in job()]) is None:
            lines.append(Line(name, FAILED, "", "", "", met=False))
    rows = [(at.job, at.ours, at.peer, at.result, at.target, "yes" if at.met else "**no**") for at in lines]
    return markdown(["Job", "prehospital", "Peer", "Result", "Target", "Met"], rows)


def markdown(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    header, *body = (f"| {' | '.join(cells)} |" for cells in (headers, *rows))
    return "\n".join([header, "|---" * len(headers) + "|", *body])

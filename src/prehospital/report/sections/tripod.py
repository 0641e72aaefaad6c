"""An appendix by the topics of TRIPOD+AI: what the run can state, and what only the authors can."""

from collections.abc import Iterator

from prehospital.models.card import outcome_label
from prehospital.report.blocks import Block, Table, Text
from prehospital.report.wording import count, interval, listing, patients, percent
from prehospital.study.results import Results

_AUTHORS_ALONE = {
    "Title and abstract": "The kind of study, the population and the outcome.",
    "Background and aims": "The clinical need, the intended users and moment of use, and known inequalities.",
    "Treatments": "Any care that patients received, and how it bears on the outcome.",
    "Ethics and open science": "Approval, consent, funding, conflicts, protocol, registration, data and code.",
    "Patient and public involvement": "How they took part, or that they did not.",
    "Interpretation and limits": "What the results mean, their biases, and what must come before use.",
}


def blocks(results: Results) -> Iterator[Block]:
    yield Text(
        "This appendix follows the topics of the TRIPOD+AI reporting guideline, to help in writing a paper. It is not"
        " the official checklist, and it does not make a paper compliant: much of that only the authors can write."
    )
    lines = [*_stated(results), *((topic, "", todo) for topic, todo in _AUTHORS_ALONE.items())]
    yield Table(
        "Reporting topics", ["Topic", "What this run can state", "What the authors must write"], lines, 3, folded=True
    )


def _stated(results: Results) -> Iterator[tuple[str, str, str]]:
    sets, flow = results.rows("sets"), results.rows("flow")
    months = [row[end] for row in sets for end in ("first_month", "last_month") if row.get(end)]
    period = f", from {min(months)} to {max(months)}" if months else ""
    yield (
        "Data",
        f"{count(flow[0]['remaining'])} records{period}."
        + " Their SHA-256 is under Methods." * bool(results.data["sha256"]),
        "Their source and setting, and why they stand for the intended patients.",
    )
    sizes = "; ".join(f"{row['set']} {count(row['n'])} with {count(row['events'])} events" for row in sets)
    yield (
        "Participants",
        f"{count(flow[-1]['remaining'])} eligible {patients(results)}: {sizes}. See Patients.",
        "Why these eligibility rules, and how patients were found.",
    )
    yield (
        "Outcome",
        f"{outcome_label(results.outcome)}, yes or no.",
        "Its definition and timing, who assessed it, and whether blind to the predictors.",
    )
    models = [*results.tested.values(), *results.written.values()]  # a refitted card may have other inputs
    inputs = list(dict.fromkeys(name for model in models for name in model.input_names))
    yield (
        "Predictors",
        f"The models use {listing(inputs)}.",
        "How and when each was measured, and why these candidates.",
    )
    needed = [
        f"Riley's minimum for {r['model']} is {count(r['minimum_n'])}, against {count(r['n'])}."
        for r in results.rows("sample_size")
    ]
    yield "Sample size", " ".join(needed) or "All eligible records were used.", "How the size of the study was decided."
    shares = {
        r["variable"]: r["missing"] / (r["n"] + r["missing"]) for r in results.rows("baseline", set="all", group="all")
    }
    missing = ", ".join(f"{name} {percent(shares[name])}" for name in inputs if shares.get(name)) or "none"
    yield "Missing data", f"Missing inputs: {missing}. Their handling is under Methods.", "Why values are missing."
    yield (
        "Analysis",
        "The split, learners and measures are under Methods, and every setting is in results.json.",
        "Why these methods, and any analysis tried and not reported.",
    )
    if results.written:
        files = listing([f"models/{name}.json" for name in results.written])
        yield (
            "The full model",
            f"All that is needed to predict is in {files}. Point scores are printed under Cards.",
            "Where others can get them, and on what terms.",
        )
    areas = "; ".join(f"{row['model']} {interval(row, 'auroc')}" for row in results.rows("discrimination", set="test"))
    yield (
        "Performance",
        f"Test AUROC: {areas}. See Calibration, Cut-offs and Usefulness.",
        "Why these cut-offs and risk groups suit the decision.",
    )
    groups = listing(list(dict.fromkeys(row["by"] for row in results.rows("subgroups"))))
    yield (
        "Subgroups and fairness",
        f"Results by {groups} are under Subgroups." if groups else "The file gave no subgroups.",
        "Other groups that matter, such as by ethnicity or deprivation, and what any gaps mean.",
    )

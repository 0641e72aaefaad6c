"""A whole `derive`, with its appraisal and report, on 1.8 million simulated patients and 15 candidates."""

import tempfile
from pathlib import Path

import numpy as np
from measure import Line, command, memory, show

import prehospital

ROWS = 1_800_000
KNOWN = ["age", "sex", "mechanism", "sbp", "pulse", "resp_rate", "spo2", "gcs", "gcs_eye", "gcs_verbal", "gcs_motor"]


def run(folder: Path) -> list[Line]:
    random = np.random.default_rng(1)
    patients = prehospital.simulate("trauma", ROWS).select(*KNOWN, "died", "simulated")
    noise = {f"marker_{number}": random.lognormal(size=ROWS).round(2) for number in range(15 - len(KNOWN))}
    patients.with_columns(**noise).write_csv(folder / "patients.csv")
    seconds, peak = command("derive", folder / "patients.csv", "--outcome", "died", "--out", folder / "out")
    return [
        Line("`derive` with its report", f"{seconds:.1f} s", "", "", "under 30 s", seconds < 30),
        memory("Its peak memory", peak, 2000),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show(run(Path(scratch)))

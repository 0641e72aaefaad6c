"""Of a study in Spark or DuckDB: what rests on all the patients, and what on a sample."""

from collections.abc import Iterator

from prehospital.report.blocks import Text
from prehospital.report.wording import count
from prehospital.study.results import Results


def is_sampled(results: Results) -> bool:
    return "sample" in results.data and results.data["sample"]["all"] < _eligible(results)


def caution(results: Results) -> Iterator[str]:
    if is_sampled(results):
        yield (
            f"The search for variables and cuts, and the appraisal, used a seeded sample of"
            f" {count(results.data['sample']['all'])} of the {count(_eligible(results))} patients. Points, risks and"
            " all other figures come from counts of every patient in their set."
        )


def about_the_search(results: Results) -> Iterator[Text]:
    if is_sampled(results):
        yield Text(
            "Columns were ruled out, variables chosen, and bands cut and merged on the"
            f" {count(results.data['sample']['train'])} training patients in the sample, or for the refit on all of it."
            " The shares and counts in those reasons and notes are the sample's. The regression and the points are"
            " from all training patients.",
            "On a sample.",
        )


def methods(results: Results) -> Iterator[Text]:
    if "engine" not in results.data:
        return
    text = (
        f"{results.data['engine']} stayed in its engine, which counted all patients in cells of equal outcome and"
        " scores or bands. The statistics were computed from those counts, without approximation."
    )
    if sample := results.data.get("sample"):
        text += (
            " Each patient was drawn for the test set independently, whatever their site or outcome."
            f" A seeded sample of at most {count(sample['max_sample'])} held {count(sample['train'])} training and"
            f" {count(sample['test'])} test patients. The tested card's variables and bands were searched on the"
            " former, and its points and risks were fitted to the outcomes of all training patients. The saved card was"
            " searched on the whole sample, and fitted to all patients. Stability, card sizes, boosting and the"
            " number of candidate parameters come from the sample."
        )
    yield Text(text, "Counting.")


def _eligible(results: Results) -> int:
    return sum(row["n"] for row in results.rows("sets"))

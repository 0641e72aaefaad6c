// Each casualty's present state under one model, and the board's order. Nobody sinks for lack of data.

const NO_ASSESSMENT = { values: {} };
const TAG_ORDER = new Intl.Collator(undefined, { numeric: true });
const findings = new WeakMap();

/** Events never change, so what is worked out from an assessment is kept. */
function kept(assessment, key, workOut) {
  if (!findings.has(assessment)) findings.set(assessment, new Map());
  const found = findings.get(assessment);
  if (!found.has(key)) found.set(key, workOut());
  return found.get(key);
}

const resultOf = (model, assessment) => kept(assessment, model, () => evaluate(model, readPatient(model, assessment.values)));
const signsOf = (assessment) => kept(assessment, "signs", () => redVitalSigns(readPatient(DATA.models[0], assessment.values)));

/** The best and worst that the score can be, on a scale where more is worse. */
const severities = (model, assessment) => boundsOf(resultOf(model, assessment))?.map((end) => end * model.worse).sort((a, b) => a - b);
const worstOf = (model, assessment) => (assessment !== NO_ASSESSMENT ? severities(model, assessment)?.[1] : null) ?? Infinity;

/** Of assessments that were made unaware of each other, the worst counts, whatever the clocks said. */
function stateOf(model, casualty) {
  const { assessments, entries } = casualty;
  const current = assessments.filter((earlier) => !assessments.some((later) => supersedes(later, earlier)));
  const shown = current.reduce((a, b) => (worstOf(model, a) > worstOf(model, b) ? a : b), current[0] ?? NO_ASSESSMENT);
  return {
    ...casualty,
    shown,
    rivalled: current.length > 1,
    result: resultOf(model, shown),
    seen: shown.at ?? entries[entries.length - 1].at,
    red: standingSigns(assessments, shown),
    unchecked: signsOf(shown).filter((_, at) => [shown, ...current].some((one) => signsOf(one)[at].status === "unchecked")).length,
    worst: worstOf(model, shown),
  };
}

/** A red vital sign stays until an assessment that supersedes it finds it not met. */
function standingSigns(assessments, shown) {
  return signsOf(shown).flatMap(({ label, status }, at) => {
    if (status === "met") return [label];
    const found = (wanted) => assessments.filter((assessment) => signsOf(assessment)[at].status === wanted);
    const stands = found("met").some((earlier) => !found("not_met").some((later) => supersedes(later, earlier)));
    return stands ? [`${label} (${status === "unchecked" ? "earlier, not rechecked" : "in another assessment"})`] : [];
  });
}

/** Better or worse only if that holds for every value that the two ranges allow. A new red vital sign is worse. */
function trendOf(model, { assessments, rivalled }) {
  if (assessments.length < 2) return null;
  if (rivalled) return "unclear";
  const [before, now] = assessments.slice(-2);
  const newlyMet = signsOf(before).filter((sign, at) => sign.status !== "met" && signsOf(now)[at].status === "met");
  const [old, fresh] = [severities(model, before), severities(model, now)];
  if (newlyMet.some((sign) => sign.status === "not_met") || (old && fresh && fresh[0] > old[1])) return "worse";
  if (!old || !fresh || newlyMet.length) return "unclear";
  if (fresh[1] < old[0]) return "better";
  return new Set([...old, ...fresh]).size === 1 ? "same" : "unclear";
}

/** By category (none counts as immediate), red vital signs, worst possible score, and then longest unseen. */
function ranked(model, casualties) {
  const redRank = (state) => (state.red.length ? 0 : state.unchecked ? 1 : 2);
  return casualties.map((casualty) => stateOf(model, casualty)).sort(
    (a, b) =>
      urgency(a.category) - urgency(b.category) || redRank(a) - redRank(b) || b.worst - a.worst ||
      a.seen - b.seen || TAG_ORDER.compare(a.tag, b.tag),
  );
}

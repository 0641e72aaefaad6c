// Each casualty's present state under one model, and the board's order. Nobody sinks for lack of data.

const NO_ASSESSMENT = { values: {} };
const TAG_ORDER = new Intl.Collator(undefined, { numeric: true });
const findings = new WeakMap();

/** An assessment's result under a model, and its red vital signs. Events never change, so these are kept. */
function findingsOf(model, assessment) {
  if (!findings.has(assessment)) findings.set(assessment, { results: new Map() });
  const kept = findings.get(assessment);
  if (!kept.results.has(model)) {
    const patient = readPatient(model, assessment.values);
    kept.signs ??= redVitalSigns(patient);
    kept.results.set(model, evaluate(model, patient));
  }
  return { result: kept.results.get(model), signs: kept.signs };
}

/** The best and worst that the score can be, on a scale where more is worse. */
const severities = (model, result) => boundsOf(result)?.map((end) => end * model.worse).sort((a, b) => a - b);

function stateOf(model, casualty) {
  const history = casualty.assessments.map((assessment) => findingsOf(model, assessment));
  const now = history[history.length - 1] ?? findingsOf(model, NO_ASSESSMENT);
  const red = now.signs.flatMap(({ label, status }, at) => {
    const lastChecked = history.map(({ signs }) => signs[at].status).filter((found) => found !== "unchecked").pop();
    return lastChecked === "met" ? [status === "met" ? label : `${label} (earlier, not rechecked)`] : [];
  });
  const latest = casualty.assessments[history.length - 1];
  return {
    ...casualty,
    result: now.result,
    values: latest?.values ?? {},
    seen: (latest ?? casualty.entries[casualty.entries.length - 1]).at,
    red,
    unchecked: now.signs.filter((sign) => sign.status === "unchecked").length,
    worst: (latest && severities(model, now.result)?.[1]) ?? Infinity,
    trend: history.length > 1 ? trendOf(model, history[history.length - 2], now) : null,
  };
}

/** Better or worse only if that holds for every value that the two ranges allow. A new red vital sign is worse. */
function trendOf(model, before, now) {
  const newlyMet = before.signs.filter((sign, at) => sign.status !== "met" && now.signs[at].status === "met");
  const [old, fresh] = [before, now].map(({ result }) => severities(model, result));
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

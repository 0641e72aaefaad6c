// Values and results in words.

const ABBREVIATIONS = { vf: "VF", vt: "VT", pea: "PEA" };
const SHORT_LABELS = new Map([["sbp", "SBP"], ["spo2", "SpO2"], ["gcs", "GCS"], ["pulse", "Pulse"], ["resp_rate", "Resp. rate"]]);
const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
const MINUTE = 60_000;

const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;
const shortLabel = (name) => SHORT_LABELS.get(name) ?? EVERY_VARIABLE.get(name)?.label ?? name;
const timeText = (at) => (Math.abs(Date.now() - at) < 720 * MINUTE ? CLOCK : CALENDAR).format(at);

function asTyped(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "number" ? String(Number(value.toPrecision(12))) : value;
}

function valueText(variable, value) {
  if (typeof value === "string") return Object.hasOwn(ABBREVIATIONS, value) ? ABBREVIATIONS[value] : value.replaceAll("_", " ");
  if (!isBand(value)) return asTyped(value);
  const { from, below } = value;
  if (from === undefined) return `<${below}`;
  if (below === undefined) return `${from}+`;
  return variable && isPrintedWhole(variable, value) ? [...new Set([from, below - 1])].join("–") : `${from} to <${below}`;
}

const valuesText = (values) =>
  Object.entries(values).map(([name, value]) => `${shortLabel(name)} ${valueText(EVERY_VARIABLE.get(name), value)}`).join(" · ");

/** Never 0% or 100%, which no model can promise. */
function percentText(share) {
  return share < 0.001 ? "<0.1%" : share > 0.999 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

const pointsText = (points) => String(Number(points.toFixed(4))).replace("Infinity", "∞");

function rangeText(low, high, format = pointsText) {
  const ends = [...new Set([low, high].map(format))];
  return ends.join(ends.every((end) => /^\d+$/.test(end)) ? "–" : " to ");
}

/** The least and most that the value can be, or null if there is no score. */
function boundsOf(result) {
  return result.value !== null ? [result.value, result.value] : result.min !== null ? [result.min, result.max] : null;
}

function scoreText(model, result) {
  const bounds = boundsOf(result);
  return bounds ? rangeText(...bounds, model.logistic ? percentText : pointsText) : "No score";
}

/** A range already shows that an input is missing. A network has none. */
const notableFlags = (model, result) => result.flags.filter((flag) => model.network || !flag.endsWith(" missing"));

/** A group is named for the chance of the outcome, so that it cannot pass for a priority. */
const groupText = (model, group) => `${capitalised(group)} ${model.outcome.startsWith("death") ? "mortality" : "score"} group`;

function agoText(at) {
  const minutes = Math.floor((Date.now() - at) / MINUTE);
  if (minutes < -1) return "clock ahead";
  if (minutes < 1) return "just now";
  return minutes < 60 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ${minutes % 60} min ago`;
}

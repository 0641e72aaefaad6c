// The plan's interpreter. It mirrors models/patient.py, and besides takes a band wherever that takes a number.

const rounded = (number) => Number(number.toFixed(DATA.decimals));
const logistic = (logOdds) => 1 / (1 + Math.exp(Math.min(-logOdds, 700)));
const countUpTo = (edges, number) => edges.filter((edge) => edge <= number).length;
const riskAt = ({ base, ramps }, total) => logistic(base + sum(ramps.map(([slope, span]) => slope * clip(total, ...span))));

/** A model's result. What takes long to work out waits until it is read. */
function evaluate(model, patient) {
  const broken = model.rules.flatMap((rule) => breach(model, rule, patient[rule.name]));
  const withholds = (what) => broken.some((rule) => rule.withholds === what);
  const flags = () => [...broken.map((rule) => rule.flag), ...model.standingFlags];
  const unscored = (more, next) => ({
    value: null, min: null, max: null, risk: null, group: null,
    flags: [...flags(), ...more], items: [], measure_next: next?.name ?? null,
  });
  if (withholds("everything")) {
    const barring = broken.filter((rule) => rule.withholds === "everything");
    return unscored([], barring.every((rule) => rule.unsure) ? barring[0] : null);
  }
  const found = model.network ? runNetwork(model, patient) : addUp(model, patient);
  if (!found) {
    return unscored([model.uncoveredFlag], model.network && broken.find((rule) => model.inputs.includes(rule.name)));
  }
  if (found.low !== found.high) broken.push(...broadBands(model, patient));

  const toValue = (total) => (model.logistic ? logistic(total) : model.whole ? Math.round(total) : total);
  const [low, high] = [toValue(found.low), toValue(found.high)];
  const position = countUpTo(model.groupEdges, low);
  const settled = !withholds("group") && position === countUpTo(model.groupEdges, high);
  return {
    value: withholds("value") ? null : low,
    min: model.network ? null : low,
    max: model.network ? null : high,
    risk: withholds("value") || !model.risk ? null : riskAt(model.risk, found.low),
    group: settled ? (model.groupNames[position] ?? null) : null,
    flags: flags(),
    get items() {
      return model.network ? reasons(model, patient) : found.items.filter(Boolean);
    },
    get measure_next() {
      const unsure = broken.find((rule) => rule.withholds === "group");
      return unsure?.name ?? (model.network ? mostTelling(model, patient) : mostNarrowing(model, patient, broken));
    },
  };
}

/** The rule, in a list, if it applies. A band that lies partly in its span is given no benefit of the doubt. */
function breach(model, rule, value) {
  if (rule.span && isBand(value)) {
    const [from, below] = spanOf(value);
    const { minimum } = variableOf(model, rule.name);
    if (below <= rule.span[0] || from >= rule.span[1]) return [];
    const inside = Math.max(from, minimum) >= rule.span[0] && below <= rule.span[1];
    return [inside ? rule : { ...rule, flag: `possibly ${rule.flag}`, unsure: true }];
  }
  if (rule.span) return typeof value === "number" && rule.span[0] <= value && value < rule.span[1] ? [rule] : [];
  if (rule.levels.length) return rule.levels.includes(value) ? [rule] : [];
  const useless = model.network && isBand(value) && rule.withholds !== "group";
  return value === undefined || useless ? [rule] : [];
}

/** Bands, tapped for another model, inside which this one's points can change. */
function broadBands(model, patient) {
  const isBroad = (name) =>
    model.branches.some((branch) => branch.slopes.some((slope) => slope.name === name)) ||
    axesOf(model, name).some((axis) => statesOf(axis, patient[name]).length > 1);
  const names = model.inputs.filter((name) => isBand(patient[name]) && isBroad(name));
  return names.map((name) => ({ name, flag: `${name} band is too broad`, withholds: "value" }));
}

const axesOf = (model, name) =>
  model.branches.flatMap((branch) => branch.factors.flatMap((factor) => factor.axes.filter((axis) => axis.name === name)));

/** The states that a value may be in. State 0 is "missing". */
function statesOf(axis, value) {
  if (value === undefined) return [0];
  if (axis.kind !== "number") return [1 + (typeof value === "boolean" ? value : axis.starts.indexOf(value))];
  if (!isBand(value)) return [countUpTo(axis.starts, value)];
  const [from, below] = spanOf(value);
  return axis.starts.flatMap((start, at) => (start < below && from < (axis.starts[at + 1] ?? Infinity) ? [at + 1] : []));
}

/** The range of the total, and of each term, over the branches still possible. */
function addUp(model, patient) {
  const sums = model.branches.map((branch) => addUpBranch(model, branch, patient)).filter(Boolean);
  if (!sums.length) return null;
  return {
    low: rounded(Math.min(...sums.map((found) => found.low))),
    high: rounded(Math.max(...sums.map((found) => found.high))),
    items: sums.map((found) => found.items).reduce((all, more) => all.map((item, at) => widen(item, more[at]))),
  };
}

function addUpBranch(model, branch, patient) {
  const total = { low: branch.constant, high: branch.constant, items: [] };
  for (const factor of branch.factors) {
    const found = lookUp(factor, factor.axes.map((axis) => statesOf(axis, patient[axis.name])));
    if (!found) return null;
    total.low += found.low;
    total.high += found.high;
    Object.assign(total.items, found.items);
  }
  for (const slope of branch.slopes) {
    const value = patient[slope.name];
    const [least, most] = slopeSpan(slope, value);
    total.low += least;
    total.high += most;
    total.items[slope.term] = makeItem(slope.name, typeof value === "number" ? asTyped(value) : null, least, most);
  }
  return total;
}

function slopeSpan(slope, value) {
  if (value === undefined || !slope.per_unit) return slope.span;
  if (!isBand(value)) return [value * slope.per_unit, value * slope.per_unit];
  return spanOf(value).map((end) => clip(end * slope.per_unit, ...slope.span)).sort((a, b) => a - b);
}

function lookUp(factor, states) {
  const key = states.join(" ");
  factor.known ??= new Map();
  if (!factor.known.has(key)) factor.known.set(key, summarise(factor, combinationsLeft(factor, states)));
  return factor.known.get(key);
}

function combinationsLeft(factor, states) {
  let left = -1n;
  factor.axes.forEach((axis, at) => {
    const narrowed = left & states[at].reduce((bits, state) => bits | BigInt(axis.allowed[state]), 0n);
    if (narrowed || axis.binding) left = narrowed;
  });
  return factor.combinations.filter((_, bit) => (left >> BigInt(bit)) & 1n).map((at) => factor.distinct[at]);
}

function summarise(factor, combinations) {
  if (!combinations.length) return null;
  const items = [];
  for (const combination of new Set(combinations)) {
    for (const [position, band, points] of combination.items) {
      const item = makeItem(factor.termNames[position], band, points, points);
      items[position] = widen(items[position] ?? item, item);
    }
  }
  return { low: combinations[0].points, high: combinations[combinations.length - 1].points, items };
}

function makeItem(variable, band, low, high) {
  const [min, max] = [rounded(low), rounded(high)];
  return { variable, band, points: band && min === max ? min : null, min, max };
}

const widen = (a, b) => makeItem(a.variable, a.band === b.band ? a.band : null, Math.min(a.min, b.min), Math.max(a.max, b.max));

/** The input that leaves the narrowest range, on average. */
function mostNarrowing(model, patient, broken) {
  const wanted = broken.filter((rule) => rule.withholds === "value").map((rule) => rule.name);
  const widths = wanted.map((name) => {
    const trials = axesOf(model, name)[0]?.starts ?? [0];
    const spans = trials.map((value) => addUp(model, record(patient, { [name]: value }))).filter(Boolean);
    const mean = spans.length ? sum(spans.map(({ low, high }) => Math.min(high - low, 1e9))) / spans.length : 1e9;
    return Number(mean.toPrecision(DATA.decimals));
  });
  return wanted[widths.indexOf(Math.min(...widths))] ?? null;
}

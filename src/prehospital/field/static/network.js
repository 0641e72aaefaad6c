// A network's total and its reasons. This mirrors models/network.py and models/shapley.py.

/** A network takes no band: no number is made up for one. */
const networkInputs = (model, patient) => model.inputs.map((name) => (isBand(patient[name]) ? undefined : patient[name]));

function runNetwork(model, patient) {
  const total = networkTotal(model.network, networkInputs(model, patient));
  return Number.isNaN(total) ? null : { low: total, high: total };
}

function networkTotal(network, values) {
  if (values.every((value) => value === undefined)) return NaN;
  return Math.round(forward(network, values) * 10 ** network.decimals) / 10 ** network.decimals;
}

/** One input's features; null if it is lacking and the network is not masked. */
function encode(encoding, value, masked) {
  const features = Array.isArray(encoding)
    ? encoding.map((level) => Number(level === asTyped(value)))
    : [(clip(value, encoding.low, encoding.high) - encoding.centre) / encoding.spread];
  const lacking = Array.isArray(encoding) ? !features.includes(1) : value === undefined;
  if (lacking) return masked ? [...features.fill(0), 1] : null;
  return masked ? [...features, 0] : features;
}

function forward(network, values) {
  let units = network.encodings.flatMap((encoding, at) => encode(encoding, values[at], network.masked));
  if (units.includes(null)) return NaN;
  network.matrices ??= network.layers.map((layer) => layer.weights.map((row) => Float64Array.from(row)));
  network.layers.forEach(({ biases }, depth) => {
    const next = Float64Array.from(biases);
    network.matrices[depth].forEach((row, from) => {
      const unit = depth ? Math.max(units[from], 0) : units[from];
      if (unit) for (let to = 0; to < row.length; to++) next[to] += unit * row[to];
    });
    units = next;
  });
  return units[0];
}

function backgroundMean({ background }, measure) {
  const weighted = background.map((centroid, at) => centroid.patients * measure(centroid.values, at));
  return sum(weighted) / sum(background.map((centroid) => centroid.patients));
}

/** The background's risk, then each known input's exact Shapley value, the largest first. */
function reasons(model, patient) {
  const values = networkInputs(model, patient);
  if (values.length > model.network.mostExplained) return [];
  const known = [...values.keys()].filter((at) => values[at] !== undefined);
  const isIn = (coalition, at) => known.includes(at) && (coalition >> known.indexOf(at)) & 1;
  const worths = Array.from({ length: 2 ** known.length }, (_, coalition) =>
    backgroundMean(model.network, (centroid) => {
      const mixed = values.map((value, at) => (value === undefined || isIn(coalition, at) ? value : centroid[at]));
      return riskAt(model.risk, forward(model.network, mixed));
    }),
  );
  const factorial = (n) => (n > 1 ? n * factorial(n - 1) : 1);
  const shares = known.map((at, bit) => {
    const gains = worths.map((worth, coalition) => {
      const size = known.filter((member) => isIn(coalition, member)).length;
      return (worths[coalition | (1 << bit)] - worth) * factorial(size) * factorial(known.length - size - 1);
    });
    return { at, share: sum(gains) / factorial(known.length) };
  });
  shares.sort((a, b) => Math.abs(b.share) - Math.abs(a.share));
  return [
    makeItem("baseline", "average patient", worths[0], worths[0]),
    ...shares.map(({ at, share }) => makeItem(model.inputs[at], asTyped(values[at]), share, share)),
  ];
}

/** The missing input whose background values would move a masked network's total the most. */
function mostTelling(model, patient) {
  const { network } = model;
  const values = networkInputs(model, patient);
  const swings = values.map((value, missing) => {
    if (value !== undefined) return -1;
    const trials = network.background.map((centroid) => values.map((own, at) => (at === missing ? centroid.values[at] : own)));
    const totals = trials.map((trial) => networkTotal(network, trial));
    const mean = backgroundMean(network, (_, at) => totals[at]);
    return backgroundMean(network, (_, at) => (totals[at] - mean) ** 2);
  });
  return values.includes(undefined) ? model.inputs[swings.indexOf(Math.max(...swings))] : null;
}

// A patient's values. Each is a number, a yes or no, a level, or a tapped band: {from, below}, an absent end open.

const VARIABLES = new Map(DATA.variables.map((variable) => [variable.name, variable]));
const MODELS = new Map(DATA.models.map((model) => [model.name, model]));
const EVERY_VARIABLE = new Map([...VARIABLES, ...DATA.models.flatMap((model) => model.own.map((own) => [own.name, own]))]);

const variableOf = (model, name) => model.own.find((own) => own.name === name) ?? VARIABLES.get(name);
const isBand = (value) => typeof value === "object" && value !== null;
const spanOf = (band) => [band.from ?? -Infinity, band.below ?? Infinity];
const isSame = (a, b) => (isBand(a) && isBand(b) ? a.from === b.from && a.below === b.below : a === b);
const isPrintedWhole = (variable, band) => variable.counted && Object.values(band).every(Number.isInteger);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const clip = (number, low, high) => Math.min(Math.max(number, low), high);

/** A copy with no prototype, so that an input may have any name. */
const record = (...sources) => Object.assign(Object.create(null), ...sources);

function isPossible(variable, value) {
  if (variable.kind === "yes_no") return typeof value === "boolean";
  if (variable.kind === "levels") return variable.choices.includes(value);
  if (isBand(value)) {
    const [from, below] = spanOf(value);
    return from < below && from <= variable.maximum && below > variable.minimum && !DATA.gcs.names.includes(variable.name);
  }
  return (
    Number.isFinite(value) && variable.minimum <= value && value <= variable.maximum &&
    !(variable.whole && value % 1) && !(variable.percent && value > 0 && value <= 1)
  );
}

/** The number that was typed, or undefined if it is not one that the variable can take. */
function parseNumber(variable, text) {
  const couldBeThousands = variable.maximum >= 1000 && /^[+-]?[1-9]\d{0,2},\d{3}$/.test(text);
  const number = /^[+-]?(\d+[.,]?\d*|[.,]\d+)$/.test(text) && !couldBeThousands ? Number(text.replace(",", ".")) : NaN;
  return isPossible(variable, number) ? number : undefined;
}

/** The GCS examinations that agree with what is recorded. */
function examsLeft(values) {
  const recorded = DATA.gcs.names.map((name) => values[name]);
  return recorded.reduce((exams, finding, at) => (finding === undefined ? exams : exams.filter((exam) => exam[at] === finding)), DATA.gcs.exams);
}

/** What a model may use: the possible values, with all that follows from the GCS and none of it if it disagrees. */
function readPatient(model, values) {
  const patient = record();
  for (const [name, value] of Object.entries(values)) {
    const variable = variableOf(model, name);
    if (variable && isPossible(variable, value)) patient[name] = value;
  }
  const exams = examsLeft(patient);
  DATA.gcs.names.forEach((name, at) => {
    if (exams.length && exams.every((exam) => exam[at] === exams[0][at])) patient[name] = exams[0][at];
    else delete patient[name];
  });
  return patient;
}

// The red vital signs. This mirrors scoring/red_vital_signs.py; a sign that a band could hide is unchecked.

const MOMENT = 1e-9;

function redVitalSigns(patient) {
  return DATA.guideline.criteria.map(({ label, rules }) => {
    const verdicts = new Set(tellingAges(rules, patient.age ?? {}).map((age) => anyRule(rules, patient, age)));
    return { label, status: verdicts.size === 1 ? [...verdicts][0] : "unchecked" };
  });
}

/** The ends of each stretch of age over which the same rules hold. */
function tellingAges(rules, age) {
  if (!isBand(age)) return [age];
  const { minimum, maximum } = VARIABLES.get("age");
  const [first, last] = [age.from ?? minimum, age.below ? age.below - MOMENT : maximum];
  const edges = rules.flatMap((rule) => rule.ages ?? []).flatMap((edge) => [edge - MOMENT, edge]);
  return [first, ...edges.filter((edge) => first < edge && edge < last), last];
}

function anyRule(rules, patient, age) {
  const due = rules.filter(({ ages }) => !ages || (ages[0] <= age && age < ages[1]));
  const found = due.map((rule) => checkRule(rule, (name) => (name === "age" ? age : patient[name])));
  return ["met", "unchecked"].find((status) => found.includes(status)) ?? "not_met";
}

function checkRule(rule, valueOf) {
  let [least, most] = [0, 0];
  for (const [name, weight] of [[rule.input, -1], ...Object.entries(rule.plus ?? {})]) {
    if (valueOf(name) === undefined) return "unchecked";
    const ends = readings(VARIABLES.get(name), valueOf(name)).map((end) => -weight * end);
    least += Math.min(...ends);
    most += Math.max(...ends);
  }
  const isMet = (value) => ("below" in rule ? value < rule.below : "above" in rule ? value > rule.above : value <= rule.at_most);
  return isMet(least) !== isMet(most) ? "unchecked" : isMet(least) ? "met" : "not_met";
}

/** The least and most that a vital sign can read. A band ends where its button says: 10–29 at 29. */
function readings(variable, value) {
  if (!isBand(value)) return [Number(value)];
  const step = isPrintedWhole(variable, value) ? 1 : MOMENT;
  return [value.from ?? variable.minimum, value.below === undefined ? variable.maximum : value.below - step];
}

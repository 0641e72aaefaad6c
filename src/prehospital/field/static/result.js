// The result: a summary that never leaves the screen, and its details.

const STATUS_WORDS = { met: "▲ MET", unchecked: "? Unchecked", not_met: "– Not met" };

function drawResult(model, patient, faults) {
  const result = evaluate(model, patient);
  const signs = model.setting === "trauma" ? redVitalSigns(patient) : [];
  const next = result.measure_next;
  const summary = faults.length ? faultSummary(faults) : scoreSummary(model, result, next);
  fill(byId("summary"), signs.length && redSummary(signs), summary);
  fill(byId("details"), signs.length && redDetails(signs), !faults.length && scoreDetails(model, result));
  return next;
}

const faultSummary = (faults) =>
  element("div.score", element("strong", "No score"), element("span.fault", `Correct ${faults.map(shortLabel).join(", ")}`));

function scoreSummary(model, result, next) {
  const bounds = boundsOf(result);
  const group = result.group ? groupText(model, result.group) : bounds && model.groupNames.length && "Group not settled";
  const risk = result.risk !== null && `${percentText(result.risk)} chance of ${model.outcome}`;
  const why = !bounds && capitalised(result.flags.find((flag) => flag.endsWith("not scored")) ?? model.uncoveredFlag);
  const kind = bounds && result.value === null ? `${model.title}, range` : model.title;
  return element(
    "div.score",
    element("div", element("small", kind), element("strong", { id: "value" }, scoreText(model, result))),
    element(
      "div.meaning",
      group && element("b", { id: "group" }, group), risk && element("b", risk), why && element("b", why),
      next && element("span", { id: "next" }, `Next: ${shortLabel(next)}`),
      result.group && !next && element("span", "Not a treatment priority"),
      model.setting === "arrest" && element("span", "No rule for stopping resuscitation"),
      model.standingFlags.map((flag) => element("span.fault", capitalised(flag))),
    ),
  );
}

function redSummary(signs) {
  const [met, unchecked] = ["met", "unchecked"].map((status) => signs.filter((sign) => sign.status === status));
  if (met.length) return element("p.red", element("b", "▲ RED: "), met.map((sign) => sign.label).join(" · "));
  const text = unchecked.length ? `? Red vital signs: ${unchecked.length} of ${signs.length} unchecked` : "No red vital sign met";
  return element(unchecked.length ? "p.unchecked" : "p.not_met", text);
}

function redDetails(signs) {
  const rows = signs.map(({ label, status }) => element("li", element(`b.${status}`, STATUS_WORDS[status]), element("span", label)));
  const caution = `A band can hide a sign: type the number to check it. ${DATA.guideline.caution}`;
  return element("section.card", element("h2", "Red vital signs"), element("ul.signs", rows), element("p.note", caution));
}

function scoreDetails(model, result) {
  const reached = model.cutoffs.filter((cutoff) => result.value !== null && result.value >= cutoff.at_least);
  const cutoff = reached.sort((a, b) => a.at_least - b.at_least).pop();
  const flags = notableFlags(model, result);
  return element(
    "section.card",
    element("h2", model.network ? "Reasons" : "Points"),
    boundsOf(result) && (model.network ? reasonsOnRequest(result) : pointsTable(model, result)),
    cutoff && element("p", `Published for ${cutoff.at_least} points or more: sensitivity ${percentText(cutoff.sensitivity)}, specificity ${percentText(cutoff.specificity)}.`),
    flags.length && element("p.flags", `Flags: ${flags.join("; ")}.`),
  );
}

function itemsTable(items, amount) {
  const label = (item) => capitalised(item.variable.split(" + ").map(shortLabel).join(" and "));
  const row = (item) => element("tr", element("th", { scope: "row" }, label(item)), element("td", item.band ?? "?"), element("td", amount(item)));
  return element("table.items", element("tbody", items.map(row)));
}

function pointsTable(model, result) {
  const constant = model.constant ? [makeItem("everyone", "add", model.constant, model.constant)] : [];
  return itemsTable([...result.items, ...constant], (item) => rangeText(item.min, item.max));
}

/** Shapley values take thousands of runs of the network, which must not delay a tap. */
function reasonsOnRequest(result) {
  const reveal = ({ target }) => {
    const { items } = result;
    const note = items.length ? "Shapley values, in percentage points of risk." : "This network has too many inputs to explain.";
    target.replaceWith(itemsTable(items, (item) => (100 * item.min).toFixed(1)), element("p.note", note));
  };
  return button("Show each input's share", reveal);
}

function drawAbout(model) {
  const fact = (term, text) => (text ? [element("dt", term), element("dd", text)] : []);
  fill(
    byId("about"),
    element("h2", `About the ${model.title}`),
    element("dl", fact("For", model.population), fact("Evidence", capitalised(model.evidence)), fact("Source", model.citation),
      fact("Groups", model.groupNotes.join("; ")), fact("Red vital signs", model.setting === "trauma" && DATA.guideline.source)),
    model.notes.map((note) => element("p", note)),
  );
  fill(byId("evidence"), !model.trusted && `${capitalised(model.evidence)}.`);
}

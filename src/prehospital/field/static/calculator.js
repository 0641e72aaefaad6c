// The calculator: from taps to a result, and from there to the board.

const calculator = { model: MODELS.get(store.get("model")) ?? DATA.models[0], questions: [] };

function startCalculator() {
  resumeOwnDraft();
  offerModels(byId("model"), calculator.model, (model) => {
    store.put(["model", model.name]);
    useModel(model);
  });
  byId("tag").oninput = ({ target }) => changeDraft({ tag: target.value });
  byId("new").onclick = () => replaceDraft(asDraft(), "Cleared for a new patient.");
  byId("save").onclick = saveDraft;
  useModel(calculator.model);
}

function useModel(model) {
  const views = model.questions.map((question) => ({ ...questionView(model, question, answer), optional: question.optional }));
  const nodes = (optional) => views.filter((view) => view.optional === optional).map((view) => view.node);
  Object.assign(calculator, { model, questions: views });
  fill(byId("questions"), nodes(false), nodes(true).length && element("details", element("summary", "Is the score meant for this patient?"), nodes(true)));
  drawAbout(model);
  drawCalculator();
}

function answer(name, value, typed) {
  const dropped = setValue(name, value, typed);
  if (dropped.length) announce(`Cleared ${dropped.map(shortLabel).join(", ")}, which this contradicts.`);
  changeDraft({});
}

function changeDraft(changes) {
  Object.assign(draft, { at: draft.at ?? Date.now() }, changes);
  keepDraft();
  drawCalculator();
}

/** What was being entered can be had back. */
function replaceDraft(fresh, message) {
  const old = draft;
  draft = fresh;
  keepDraft();
  drawCalculator();
  show("score");
  if (message && !isBlank(old)) announce(message, () => replaceDraft(old));
}

function drawCalculator() {
  const { model, questions } = calculator;
  const [patient, faults] = [readPatient(model, draft.values), mistyped(model)];
  const next = drawResult(model, patient, faults);
  for (const { name, node, refresh } of questions) {
    refresh(patient, faults.includes(name));
    node.classList.toggle("next", name === next);
  }
  if (byId("tag").value !== draft.tag) byId("tag").value = draft.tag;
  byId("tag").readOnly = Boolean(draft.casualty);
  fill(byId("categories"), categoryButtons(draft.category, (category) => changeDraft({ category })));
  fill(byId("reassessing"), draft.casualty && `Reassessing ${draft.tag}. Measure the vital signs afresh.`);
  drawOtherDraft();
}

function drawOtherDraft() {
  const [other] = isBlank(draft) ? otherDrafts() : [];
  const then = (action) => () => (action(), drawCalculator());
  fill(byId("other-draft"), other && [
    element("span", `Unfinished in another or a closed tab: ${[other.tag, valuesText(other.values)].filter(Boolean).join(" · ")}`),
    button("Resume", then(() => takeOverDraft(other.key))),
    button("Discard", then(() => store.put([other.key, null]))),
  ]);
}

/** What does not change between assessments, such as age. */
function lastingValues(assessments) {
  const known = assessments.flatMap(({ values }) => Object.entries(values));
  return Object.fromEntries(known.filter(([name]) => VARIABLES.get(name)?.lasting));
}

function reassess(casualty) {
  const values = lastingValues([...casualty.assessments, casualty.shown]);
  const typed = Object.entries(values).filter(([, value]) => typeof value === "number").map(([name, value]) => [name, String(value)]);
  const fresh = asDraft({ casualty: casualty.id, tag: casualty.tag, values, typed: Object.fromEntries(typed) });
  replaceDraft(fresh, "The unsaved patient was cleared.");
}

function saveDraft() {
  const faults = mistyped(calculator.model);
  if (faults.length) return announce(`Not saved. Correct ${faults.map(shortLabel).join(", ")} first.`);
  if (isBlank(draft)) return announce("Nothing to save yet. Enter a tag or a finding.");
  if (draft.casualty) return saveAs(draft.casualty);
  const holders = incident.casualties.filter((casualty) => tagKey(casualty.tag) === tagKey(draft.tag));
  if (!holders.length) return saveAs(newId());
  const same = (holder) => [`Same person as: ${recordText(holder)}`, () => saveAs(holder.id), "primary"];
  ask(`Tag ${draft.tag.trim()} is already on the board`, null, ...holders.map(same), ["A different person", () => saveAs(newId())]);
}

function saveAs(casualty) {
  const saved = draft;
  const tag = draft.tag.trim() || `No tag ${casualty.slice(0, 4).toUpperCase()}`;
  const { assessments = [], triageIds = [] } = incident.find(casualty) ?? {};
  const values = { ...(!draft.casualty && lastingValues(assessments)), ...draft.values };
  incident.add({
    type: "entry", casualty, tag, at: draft.at ?? Date.now(),
    ...(Object.keys(draft.values).length && { values, follows: assessments.map(({ id }) => id) }),
    ...(draft.category && { category: draft.category, replaces: triageIds }),
  });
  const { id } = incident.lastAction();
  replaceDraft(asDraft());
  announce(store.unsaved.size ? `${tag} is on the board, but NOT stored.` : `Saved ${tag}.`, () => {
    incident.add({ type: "undo", target: id });
    if (isBlank(draft)) replaceDraft(saved);
  });
}

// One casualty's record: the category, the history, and the way to a new assessment.

function entryText({ values, category }) {
  return [category !== undefined && categoryText(category), values && valuesText(values)].filter(Boolean).join(" · ") || "Tag entered";
}

function recordText(casualty) {
  const state = stateOf(board.model, casualty);
  return [categoryText(state.category), valuesText(state.shown.values), agoText(state.seen)].filter(Boolean).join(" · ");
}

function openCasualty(id) {
  byId("casualty").dataset.id = id;
  byId("casualty").showModal();
  drawCasualty();
  byId("casualty").querySelector("button")?.focus();
}

function drawCasualty() {
  const dialog = byId("casualty");
  if (!dialog.open) return;
  const casualty = incident.find(dialog.dataset.id);
  if (!casualty) return dialog.close();
  const state = stateOf(board.model, casualty);
  const amend = (fields) => incident.add({ type: "entry", casualty: state.id, tag: state.tag, ...fields });
  const choose = (category) => amend({ category: state.disputed ? (category ?? state.category) : category, replaces: state.triageIds });
  fill(
    dialog,
    element("div.heading", element("h2.tag", { id: "casualty-title" }, state.tag), button("Close", () => dialog.close())),
    element(state.red.length ? "p.red" : "p.note", redText(state)),
    state.disputed && element("p.unchecked", "Two responders gave different categories. The more urgent stands until you choose."),
    state.rivalled && element("p.unchecked", "These assessments were made unaware of each other. The worst stands until you reassess."),
    element("h3", "Your triage category"),
    element("div.categories", categoryButtons(state.category, choose)),
    element("div.stack",
      button("Reassess", () => (dialog.close(), reassess(state)), "primary"),
      state.sharingTag.length > 1 && button("Tag used twice: join…", () => confirmJoin([state])),
      button("Change the tag…", () => askForTag(state.tag, (tag) => amend({ tag })))),
    element("h3", "History"),
    element("ol.history", state.entries.map((entry) => historyRow(entry, state.entries.length === 1)).reverse()),
  );
}

function historyRow(entry, isOnly) {
  const result = entry.values && resultOf(board.model, entry);
  const strike = () => incident.add({ type: "strike", target: entry.id });
  const effect = [element("p", entryText(entry)), isOnly && element("p.unchecked", `${entry.tag} has no other entry, and will leave the board.`)];
  return element("li",
    element("div",
      element("b", timeText(entry.at), result && ` · ${board.model.title}: ${scoreText(board.model, result)}`),
      element("p", entryText(entry)),
      result?.flags.length && element("p.note", result.flags.join("; "))),
    button("Strike", () => ask("Strike out this entry?", effect, ["Strike it out", strike, "danger"])));
}

function askForTag(tag, change) {
  const box = element("input", { value: tag, maxlength: 40, autocomplete: "off" });
  ask("Change the tag", element("label", "Tag", box), ["Change it", () => box.value.trim() && change(box.value.trim()), "primary"]);
}

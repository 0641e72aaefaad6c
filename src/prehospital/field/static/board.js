// The casualty board: counts, and a row for each casualty.

const TRENDS = { worse: "▼ Worse", better: "△ Better", same: "= Same score", unclear: "? Trend unclear" };
const board = { model: MODELS.get(store.get("board-model")) ?? DATA.models[0], rows: new Map() };

const categoryText = (category) => (category ? capitalised(category) : "No category");
const categoryBadge = (category, count = "") => element(`span.badge.${category ?? "none"}`, count, categoryText(category));
const redText = (state) => (state.red.length ? `▲ ${state.red.join(" · ")}` : state.unchecked ? `? ${counted(state.unchecked, "red vital sign")} unchecked` : "No red vital sign met");
const warningsOf = (state) => [state.sharingTag.length > 1 && "Tag used twice", state.disputed && "Categories differ"].filter(Boolean);

function startBoard() {
  offerModels(byId("board-model"), board.model, (model) => {
    board.model = model;
    store.put(["board-model", model.name]);
    drawBoard();
  });
  byId("find").oninput = drawBoard;
  byId("undo").onclick = confirmUndo;
  byId("rows").onclick = ({ target }) => target.closest("li") && openCasualty(target.closest("li").dataset.id);
  setInterval(drawTimes, MINUTE / 4);
}

function drawBoard() {
  byId("to-board").textContent = `Board (${incident.casualties.length})`;
  if (document.body.dataset.view !== "board") return void setTimeout(prepareRows);
  const states = ranked(board.model, incident.casualties);
  const wanted = tagKey(byId("find").value);
  drawCounts(states);
  drawSharedTags(states);
  drawRows(states.filter((state) => tagKey(state.tag).includes(wanted)));
  fill(byId("board-caution"), modelCaution(board.model));
  fill(byId("empty"), !byId("rows").firstChild && (states.length ? "No tag matches." : "Nobody yet. Score a patient, then save them to the board."));
  byId("undo").disabled = !incident.lastAction();
}

/** While the board is out of sight, so that it opens at once. */
function prepareRows() {
  if (document.body.dataset.view !== "board") drawRows(ranked(board.model, incident.casualties));
}

function modelCaution(model) {
  const caution = model.setting === "arrest" ? "No score is a rule for stopping resuscitation." : "A score's group is not a treatment priority.";
  return model.trusted ? caution : `${caution} ${model.title}: ${model.evidence}.`;
}

function drawCounts(states) {
  const count = (test) => String(states.filter(test).length);
  const badges = [...CATEGORIES.keys(), null].map((category) => categoryBadge(category, element("b", count((state) => state.category === category))));
  const groups = board.model.groupNames.map((name) => `${count((state) => state.result.group === name)} ${name}`);
  fill(byId("counts"), badges);
  fill(byId("group-counts"),
    element("b", `▲ ${count((state) => state.red.length)} with a red vital sign. `),
    groups.length && `${board.model.title} groups: ${groups.join(", ")}, ${count((state) => !state.result.group)} without.`);
}

function drawSharedTags(states) {
  const shared = states.filter((state) => state.sharingTag.length > 1 && state.sharingTag[0] === state.id);
  fill(byId("shared-tags"), shared.length && [
    element("span", `${counted(shared.length, "tag is", "tags are")} on more than one record.`),
    button("Join…", () => confirmJoin(shared)),
  ]);
}

/** Only the rows that changed are rebuilt or moved. */
function drawRows(states) {
  const list = byId("rows");
  const rows = new Map(states.map((state) => {
    const version = [board.model.name, state.sharingTag.length, ...state.entries.map((entry) => entry.id)].join();
    const kept = board.rows.get(state.id);
    return [state.id, kept?.version === version ? kept : { version, seen: state.seen, ...rowOf(state) }];
  }));
  for (const [id, row] of board.rows) if (rows.get(id) !== row) row.node.remove();
  let following = list.firstChild;
  for (const { node } of rows.values()) {
    if (node === following) following = node.nextSibling;
    else list.insertBefore(node, following);
  }
  board.rows = rows;
  drawTimes();
}

function rowOf(state) {
  const time = element("span.seen");
  const score = state.assessments.length ? scoreText(board.model, state.result) : "No score";
  const node = element("li", { "data-id": state.id }, element(
    "button.row", { type: "button" },
    element("b.tag", state.tag), categoryBadge(state.category),
    element("span.points", element("b", score), state.result.group && ` ${state.result.group}`, state.trend && element(`span.trend.${state.trend}`, TRENDS[state.trend])),
    time,
    element(state.red.length ? "span.line.red" : "span.line.note", redText(state)),
    warningsOf(state).map((warning) => element("span.line.unchecked", warning)),
  ));
  return { node, time };
}

function drawTimes() {
  for (const { time, seen } of board.rows.values()) {
    const text = agoText(seen);
    if (time.textContent !== text) time.textContent = text;
  }
}

function confirmUndo() {
  const action = incident.lastAction();
  const what = action.type === "entry" ? `${action.tag}: ${entryText(action)}` : action.type === "join" ? "Joining records" : "Striking out an entry";
  ask("Undo the last action?", element("p", what), ["Undo it", () => incident.add({ type: "undo", target: action.id }), "primary"]);
}

function confirmJoin(holders) {
  const records = holders.flatMap((holder) => holder.sharingTag.map((id) => element("li", `${holder.tag}: ${recordText(incident.find(id))}`)));
  const join = () => incident.add({ type: "join", casualties: holders.map((holder) => holder.sharingTag) });
  ask("Is each tag on one person?", element("ul", records), ["Yes, join the records", join, "primary"]);
}

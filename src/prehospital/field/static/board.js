// The casualty board: counts, and a row for each casualty.

const TRENDS = { worse: "▼ Worse", better: "△ Better", same: "= Same score", unclear: "? Trend unclear" };
const ROWS_AT_ONCE = 15;
const board = { model: MODELS.get(store.get("board-model")) ?? DATA.models[0], rows: new Map() };

const categoryText = (category) => (category ? capitalised(category) : "No category");
const categoryCounts = (states) => [...CATEGORIES.keys(), null].map((category) => [category, states.filter((state) => state.category === category).length]);
const categoryBadge = (category, count = "") => element(`span.badge.${category ?? "none"}`, count, categoryText(category));
const redText = (state) => (state.red.length ? `▲ ${state.red.join(" · ")}` : state.unchecked ? `? ${counted(state.unchecked, "red vital sign")} unchecked` : "No red vital sign met");
const warningsOf = (state) =>
  [state.sharingTag.length > 1 && "Tag used twice", state.disputed && "Categories differ", state.rivalled && "Assessed separately: worst shown"].filter(Boolean);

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
  const badges = categoryCounts(states).map(([category, number]) => categoryBadge(category, element("b", String(number))));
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
    const old = board.rows.get(state.id);
    return [state.id, old?.version === version ? old : { version, state, node: element("li", { "data-id": state.id }) }];
  }));
  for (const [id, row] of board.rows) if (rows.get(id) !== row) row.node.remove();
  let following = list.firstChild;
  for (const { node } of rows.values()) {
    if (node === following) following = node.nextSibling;
    else list.insertBefore(node, following);
  }
  board.rows = rows;
  fillRows();
}

/** From the top, a screenful at a time, so that a tap never waits for them all. */
function fillRows() {
  const empty = [...board.rows.values()].filter((row) => !row.time);
  empty.slice(0, ROWS_AT_ONCE).forEach(fillRow);
  clearTimeout(fillRows.timer);
  if (empty.length > ROWS_AT_ONCE) fillRows.timer = setTimeout(fillRows);
}

function fillRow(row) {
  const { state, node } = row;
  const trend = trendOf(board.model, state);
  const score = state.assessments.length ? scoreText(board.model, state.result) : "No score";
  const proviso = state.assessments.length && state.result.flags.find((flag) => /^(possibly )?age /.test(flag));
  row.time = element("span.seen", agoText(state.seen));
  node.append(element(
    "button.row", { type: "button" },
    element("b.tag", state.tag), categoryBadge(state.category),
    element("span.points", element("b", score), state.result.group && ` ${state.result.group}`, trend && element(`span.trend.${trend}`, TRENDS[trend])),
    row.time,
    element(state.red.length ? "span.line.red" : "span.line.note", redText(state)),
    proviso && element("span.line.note", capitalised(proviso)),
    warningsOf(state).map((warning) => element("span.line.unchecked", warning)),
  ));
}

function drawTimes() {
  for (const { time, state } of board.rows.values()) {
    const text = agoText(state.seen);
    if (time && time.textContent !== text) time.textContent = text;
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

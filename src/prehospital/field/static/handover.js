// Passing the board on: print, export, import and wipe.

function startHandover() {
  byId("print").onclick = () => print();
  byId("export").onclick = exportBoard;
  byId("export-csv").onclick = () => download("csv", "text/csv", boardCsv(board.model, incident.casualties));
  byId("import").onclick = () => byId("import-file").click();
  byId("import-file").onchange = importBoard;
  byId("wipe").onclick = confirmWipe;
  addEventListener("beforeprint", drawHandover);
  addEventListener("afterprint", () => fill(byId("handover")));
}

const exportBoard = () => download("json", "application/json", boardFile(incident.events.values()));

function download(extension, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  const stamp = new Date().toISOString().slice(0, 19).replaceAll(":", "");
  element("a", { href, download: `board-${stamp}Z.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), MINUTE);
}

async function importBoard({ target }) {
  try {
    const events = readBoardFile(await target.files[0].text());
    const fresh = incident.unknownAmong(events).sort((a, b) => a.at - b.at);
    if (!fresh.length) return announce("Everything in that file is already here.");
    const [first, last] = [fresh[0].at, fresh[fresh.length - 1].at];
    const states = ranked(board.model, casualtiesOf(events));
    const red = states.filter((state) => state.red.length);
    ask("Merge this board into yours?", [
      element("p", `${counted(states.length, "casualty", "casualties")} (${red.length} with a red vital sign), and ${counted(fresh.length, "new entry", "new entries")} from ${CALENDAR.format(first)} to ${CALENDAR.format(last)}.`),
      last > Date.now() + MINUTE && element("p.unchecked", "That device's clock is ahead of this one. Its entries will look more recent than they are."),
    ], ["Merge", () => incident.merge(fresh), "primary"]);
  } catch (error) {
    ask("Nothing was imported", element("p", error.message));
  } finally {
    target.value = "";
  }
}

function confirmWipe() {
  const box = element("input", { autocomplete: "off", autocapitalize: "characters" });
  const warning = `This deletes ${counted(incident.casualties.length, "casualty", "casualties")} and every unfinished entry from this device, and cannot be undone. Export first to keep a copy.`;
  const wipe = () => (forgetDraft(), incident.wipe(), drawCalculator());
  const [confirm] = ask("Wipe the incident?", [element("p", warning), element("label", "Type WIPE to confirm", box)], ["Wipe", wipe, "danger"]);
  confirm.disabled = true;
  box.oninput = () => (confirm.disabled = tagKey(box.value) !== "WIPE");
}

/** The toast goes too, since its Undo holds a patient. */
function forgetDraft() {
  draft = asDraft();
  fill(byId("toast"));
}

function drawHandover() {
  const { model } = board;
  const states = ranked(model, incident.casualties);
  const columns = ["Tag", "Category", "Red vital signs", model.title, "Latest findings", "Last seen"];
  const row = (state) => [
    [state.tag, ...warningsOf(state)].join("\n"),
    categoryText(state.category),
    redText(state),
    state.assessments.length ? [scoreText(model, state.result), state.result.group, TRENDS[trendOf(model, state)], ...notableFlags(model, state.result)].filter(Boolean).join("\n") : "No score",
    valuesText(state.shown.values),
    CALENDAR.format(state.seen),
  ];
  const counts = categoryCounts(states).map(([category, number]) => `${categoryText(category)} ${number}`);
  fill(
    byId("handover"),
    element("h2", `Handover: ${counted(states.length, "casualty", "casualties")}, ${CALENDAR.format(Date.now())}`),
    element("p", `${counts.join(" · ")}. Categories are the responders' own. ${modelCaution(model)}`),
    element("table",
      element("thead", element("tr", columns.map((column) => element("th", column)))),
      element("tbody", states.map((state) => element("tr", row(state).map((cell) => element("td", cell)))))),
  );
}

// The board as a table that `prehospital score` reads: a row for each assessment.
// A band is no number, so it goes in NAME_band and leaves NAME empty. A child's stays in `age`, as a limit that
// `score` reads, or the child would get an adult's range.

function boardCsv(model, casualties) {
  const entered = casualties.flatMap((casualty) => casualty.assessments).flatMap(({ values }) => Object.entries(values));
  const asked = DATA.models.flatMap((offered) => offered.questions.map((question) => question.name));
  const names = [...new Set([...asked, ...entered.map(([name]) => name)])];
  const banded = names.filter((name) => entered.some(([other, value]) => other === name && isBand(value)));
  const bandText = (band) => (isBand(band) ? valueText(undefined, band) : null);
  const isChild = (name, band) => name === "age" && band.from === undefined && band.below <= 18;
  const typed = (name, value) => (!isBand(value) ? value : isChild(name, value) ? bandText(value) : null);
  const header = [
    "tag", "board_record", "board_time", "board_latest", "board_category", ...names, ...banded.map((name) => `${name}_band`),
    ...["model", "value", "min", "max", "risk", "group", "flags", "red_vital_signs"].map((name) => `board_${name}`),
  ];
  const rows = ranked(model, casualties).flatMap((state) =>
    (state.assessments.length ? state.assessments : [NO_ASSESSMENT]).map((assessment) => {
      const values = record(assessment.values);
      const [result, signs] = [resultOf(model, assessment), signsOf(assessment)];
      return [
        state.tag, state.id, new Date(assessment.at ?? state.seen).toISOString(), assessment === state.shown, state.category,
        ...names.map((name) => typed(name, values[name])),
        ...banded.map((name) => bandText(values[name])),
        model.name, result.value, result.min, result.max, result.risk, result.group, result.flags.join("; "),
        signs.filter((sign) => sign.status === "met").map((sign) => sign.label).join("; "),
      ];
    }),
  );
  return `\ufeff${[header, ...rows].map((row) => row.map(csvCell).join(",")).join("\r\n")}\r\n`;
}

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function csvCell(value) {
  if (typeof value !== "string") return typeof value === "boolean" ? asTyped(value) : String(value ?? "");
  const text = /^[\t\r]|^\s*[=+\-@]/.test(value) && Number.isNaN(Number(value)) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

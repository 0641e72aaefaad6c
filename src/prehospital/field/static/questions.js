// The calculator's questions: for each, buttons to tap and, for a number, a box to type in.

/** Returns the question's node, and a function that makes it show the draft. */
function questionView(model, { name, answers }, onAnswer) {
  const variable = variableOf(model, name);
  const buttons = answers.map(({ value, name: word }) => {
    const text = capitalised(valueText(variable, value));
    const onclick = () => onAnswer(name, isSame(draft.values[name], value) ? undefined : value);
    return element("button", { type: "button", onclick }, word ?? text, word && isBand(value) && element("small", text));
  });
  const box = variable.kind === "number" && !DATA.gcs.names.includes(name) && numberBox(variable, onAnswer);
  const note = element("p.note", { "aria-live": "polite" });
  const purpose = !model.inputs.includes(name) && "not in the score";
  const title = element("h2", variable.label, element("small", [variable.unit, purpose].filter(Boolean).join(" · ")));
  const layout = answers.length > 10 ? "many" : [1, 2, 4].includes(answers.length) ? `of-${answers.length}` : "some";
  const node = element(
    "div.question", { role: "group", "aria-label": variable.label, "data-name": name },
    element("div.heading", title, box), element(`div.answers.${layout}.${variable.kind}`, buttons), note,
  );

  function refresh(patient, faulty) {
    const [entered, value] = [draft.values[name], patient[name]];
    const tapped = answers.findIndex((answer) => isSame(answer.value, entered));
    answers.forEach((answer, at) => {
      buttons[at].setAttribute("aria-pressed", at === tapped);
      buttons[at].classList.toggle("implied", tapped < 0 && holds(answer.value, value));
    });
    if (box && box.value.trim() !== (draft.typed[name] ?? "")) box.value = draft.typed[name] ?? "";
    if (box) box.setAttribute("aria-invalid", faulty);
    note.classList.toggle("fault", faulty);
    const fromElsewhere = isBand(value) && tapped < 0 && `Entered as ${valueText(variable, value)}.`;
    note.textContent = faulty ? `Give ${variable.expected}.` : fromElsewhere || "";
  }
  return { name, node, refresh };
}

function holds(answer, value) {
  if (!isBand(answer) || value === undefined) return answer === value;
  const [from, below] = spanOf(answer);
  return isBand(value) ? from <= spanOf(value)[0] && spanOf(value)[1] <= below : from <= value && value < below;
}

function numberBox(variable, onAnswer) {
  const oninput = ({ target }) => {
    const text = target.value.trim();
    onAnswer(variable.name, parseNumber(variable, text), text || undefined);
  };
  return element("input", {
    inputmode: variable.minimum < 0 ? "text" : "decimal", autocomplete: "off", placeholder: "Type",
    "aria-label": `${variable.label}, as a number`, oninput,
  });
}

// Building the page. Text only ever enters it as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

/** `element("p.note", {role: "alert"}, "text")`. Attributes are optional, and empty children are left out. */
function element(selector, ...children) {
  const [name, ...classes] = selector.split(".");
  const node = document.createElement(name);
  if (classes.length) node.className = classes.join(" ");
  for (const [key, value] of Object.entries(children[0]?.constructor === Object ? children.shift() : {})) {
    if (typeof value === "function") node[key] = value;
    else node.setAttribute(key, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const fill = (node, ...children) => node.replaceChildren(...children.flat().filter(Boolean));
const button = (label, onclick, kind = "plain") => element(`button.${kind}`, { type: "button", onclick }, label);

/** A line at the foot of the screen, with a way back if there is one. */
function announce(text, undo) {
  const dismiss = () => fill(byId("toast"));
  fill(byId("toast"), element("span", text), undo && button("Undo", () => (dismiss(), undo())));
  clearTimeout(announce.timer);
  announce.timer = setTimeout(dismiss, 8000);
}

/** A question in a dialog. Each choice is [label, action, kind]. */
function ask(title, content, ...choices) {
  const dialog = byId("question");
  const buttons = [...choices, [choices.length ? "Cancel" : "Close"]].map(([label, action, kind]) =>
    button(label, () => (dialog.close(), action?.()), kind),
  );
  fill(dialog, element("h2", { id: "question-title" }, title), content, element("div.stack", buttons));
  dialog.showModal();
  return buttons;
}

function offerModels(select, chosen, onchange) {
  fill(select, DATA.models.map((model) => element("option", { value: model.name }, model.title)));
  select.value = chosen.name;
  select.onchange = () => onchange(MODELS.get(select.value));
}

/** Tapping the chosen category again takes it back. */
function categoryButtons(chosen, choose) {
  return [...CATEGORIES].map(([category, colour]) => {
    const attributes = { type: "button", "aria-pressed": category === chosen, onclick: () => choose(category === chosen ? null : category) };
    return element(`button.category.${category}`, attributes, capitalised(category), element("small", colour));
  });
}

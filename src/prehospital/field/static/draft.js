// The patient being entered. Each tab stores its own; one that a closed tab left is offered, never filled in unasked.

const DRAFT_KEY = `draft.${newId()}`;

/** `typed` holds each box's text, and `casualty` whose reassessment this is. */
const asDraft = (stored) => ({ tag: "", ...stored, values: record(stored?.values), typed: record(stored?.typed) });
const isBlank = ({ tag, values, typed, category }) => !tag && !category && !Object.keys({ ...values, ...typed }).length;

let draft = asDraft();

function keepDraft() {
  store.put([DRAFT_KEY, isBlank(draft) ? null : { ...draft, format_version: FORMAT_VERSION }]);
}

function takeOverDraft(key) {
  draft = asDraft(store.get(key));
  keepDraft();
  if (!store.unsaved.size) store.put([key, null]);
}

/** After a reload, the tab goes on with its own draft. */
function resumeOwnDraft() {
  try {
    const earlier = sessionStorage.getItem(`${PREFIX}draft`);
    sessionStorage.setItem(`${PREFIX}draft`, DRAFT_KEY);
    if (earlier) takeOverDraft(earlier);
  } catch {
    // The draft is still offered among the others.
  }
}

function otherDrafts() {
  const keys = store.keys("draft.").filter((key) => key !== DRAFT_KEY);
  return keys.map((key) => ({ ...asDraft(store.get(key)), key })).sort((a, b) => b.at - a.at);
}

/** Sets or clears a value. Returns the earlier GCS findings that it contradicts, which give way to it. */
function setValue(name, value, typed) {
  for (const [part, entry] of [[draft.values, value], [draft.typed, typed]]) {
    if (entry === undefined) delete part[name];
    else part[name] = entry;
  }
  const agrees = !DATA.gcs.names.includes(name) || examsLeft(draft.values).length;
  const dropped = agrees ? [] : DATA.gcs.names.filter((other) => other !== name && other in draft.values);
  dropped.forEach((other) => delete draft.values[other]);
  draft.at = Date.now();
  return dropped;
}

/** The model's questions whose box holds something that is no possible value. */
const mistyped = (model) =>
  model.questions.map(({ name }) => name).filter((name) => {
    return draft.typed[name] && parseNumber(variableOf(model, name), draft.typed[name]) === undefined;
  });

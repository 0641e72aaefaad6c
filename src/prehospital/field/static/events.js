// The board's format: a set of events that only grows, so that any two boards merge by union. See docs/field.md.

const FORMAT = "prehospital-board";
const FORMAT_VERSION = 1;
const LATEST_TIME = 8e15;

/** A responder's triage categories, the most urgent first. Nothing in the product sets one. */
const CATEGORIES = new Map([
  ["immediate", "red"], ["delayed", "yellow"], ["minimal", "green"], ["expectant", "grey"], ["dead", "black"],
]);
const urgency = (category) => Math.max([...CATEGORIES.keys()].indexOf(category), 0);

const newId = () => [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
const tagKey = (tag) => tag.normalize("NFKC").trim().toUpperCase();
const inOrder = (a, b) => a.order - b.order || (a.id < b.id ? -1 : 1);

const isText = (value) => typeof value === "string" && value !== "";
const isTexts = (value) => Array.isArray(value) && value.every(isText);
const isTime = (value) => Number.isInteger(value) && value >= 0 && value < LATEST_TIME;
const isObject = (value) => isBand(value) && !Array.isArray(value);

function isValue(value) {
  if (!isObject(value)) return isText(value) || typeof value === "boolean" || Number.isFinite(value);
  const ends = Object.entries(value);
  return ends.length > 0 && ends.every(([end, edge]) => ["from", "below"].includes(end) && Number.isFinite(edge));
}

const SHAPES = new Map(Object.entries({
  entry: ({ casualty, tag, values, follows = [], category, replaces }) =>
    isText(casualty) && isText(tag) && isTexts(follows) &&
    (values === undefined || (isObject(values) && Object.values(values).every(isValue))) &&
    (category === undefined || ((category === null || CATEGORIES.has(category)) && isTexts(replaces))),
  join: ({ casualties }) => Array.isArray(casualties) && casualties.every(isTexts),
  strike: ({ target }) => isText(target),
  undo: ({ target }) => isText(target),
}));

function isEvent(event) {
  return (
    isObject(event) && event.format_version === FORMAT_VERSION && isText(event.id) && isText(event.device) &&
    isTime(event.at) && isTime(event.order) && Boolean(SHAPES.get(event.type)?.(event))
  );
}

const boardFile = (events) => JSON.stringify({ format: FORMAT, format_version: FORMAT_VERSION, events: [...events].sort(inOrder) });

function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** An exported board's events: all of them, or an error. */
function readBoardFile(text) {
  const file = parseJson(text);
  if (file?.format !== FORMAT) throw new Error("This is not an exported board. Choose the .json file, not the CSV.");
  if (file.format_version > FORMAT_VERSION) throw new Error("This board is from a newer page. Update this one first.");
  if (!Array.isArray(file.events) || !file.events.every(isEvent)) throw new Error("This board file is damaged.");
  return file.events;
}

/** The events that stand, in order. A strike or an undo cancels its target, unless it is cancelled itself. */
function standing(events) {
  const cancelled = new Set();
  const newestFirst = [...events].sort(inOrder).reverse();
  return newestFirst.filter((event) => !cancelled.has(event.id) && cancelled.add(event.target)).reverse();
}

/** The casualties that the events describe. Records are joined only by a responder, never by their tags. */
function casualtiesOf(events) {
  const live = standing(events);
  const parents = new Map();
  const root = (id) => (parents.has(id) ? root(parents.get(id)) : id);
  for (const ids of live.flatMap((event) => (event.type === "join" ? event.casualties : []))) {
    const [first, ...others] = new Set(ids.map(root));
    others.forEach((other) => parents.set(other, first));
  }
  const records = groupBy(live.filter((event) => event.type === "entry"), (entry) => root(entry.casualty));
  const casualties = [...records].map(([id, entries]) => casualtyOf(id, entries));
  for (const sharing of groupBy(casualties, (casualty) => tagKey(casualty.tag)).values()) {
    sharing.forEach((casualty) => (casualty.sharingTag = sharing.map((other) => other.id)));
  }
  return casualties;
}

/** Categories that were set unaware of each other all stand, and the most urgent counts, whatever the clocks said. */
function casualtyOf(id, entries) {
  const triaged = entries.filter((entry) => entry.category !== undefined);
  const replaced = new Set(triaged.flatMap((entry) => entry.replaces));
  const categories = [...new Set(triaged.filter((entry) => !replaced.has(entry.id)).map((entry) => entry.category))];
  categories.sort((a, b) => urgency(a) - urgency(b));
  return {
    id,
    entries,
    tag: entries[entries.length - 1].tag,
    assessments: entries.filter((entry) => entry.values),
    triageIds: triaged.map((entry) => entry.id),
    category: categories[0] ?? null,
    disputed: categories.length > 1,
  };
}

/** Whether one assessment was made in the knowledge of another. Two devices' clocks cannot tell that. */
const supersedes = (later, earlier) =>
  later.order > earlier.order &&
  ((later.device === earlier.device && later.casualty === earlier.casualty) || Boolean(later.follows?.includes(earlier.id)));

function groupBy(things, keyOf) {
  const groups = new Map();
  for (const thing of things) {
    const key = keyOf(thing);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(thing);
  }
  return groups;
}

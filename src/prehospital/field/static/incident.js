// The incident's events as this tab knows them, kept in step with storage.

const eventKey = (event) => `event.${event.id}`;
const unsavedEventKeys = () => [...store.unsaved.keys()].filter((key) => key.startsWith("event."));

const incident = {
  events: new Map(),
  unreadable: 0,
  device: store.get("device") ?? newId(),
  casualties: [],
  onChange: () => {},

  /** Catches up with storage, which another tab may have changed. */
  load() {
    const keys = new Set([...store.keys("event."), ...unsavedEventKeys()]);
    const found = [...keys].map((key) => this.events.get(key) ?? store.get(key));
    this.events = new Map(found.filter(isEvent).map((event) => [eventKey(event), event]));
    this.unreadable = keys.size - this.events.size;
    this.changed();
  },

  unknownAmong(events) {
    return events.filter((event) => !this.events.has(eventKey(event)));
  },

  merge(events) {
    const pairs = this.unknownAmong(events).map((event) => [eventKey(event), event]);
    pairs.forEach(([key, event]) => this.events.set(key, event));
    store.putAll(pairs);
    navigator.storage?.persist?.();
    this.changed();
  },

  /** A new event comes after every event known here, even if another device's clock was ahead. */
  add(fields) {
    const order = [...this.events.values()].reduce((least, event) => Math.max(least, event.order + 1), Date.now());
    this.merge([{ format_version: FORMAT_VERSION, id: newId(), device: this.device, at: Date.now(), order, ...fields }]);
  },

  /** This device's last action that still stands. */
  lastAction() {
    return standing(this.events.values()).filter((event) => event.device === this.device && event.type !== "undo").pop();
  },

  find(id) {
    return this.casualties.find((casualty) => casualty.id === id || casualty.entries.some((entry) => entry.casualty === id));
  },

  /** Deletes for good. The mark tells other tabs to forget what they hold in memory. */
  wipe() {
    store.unsaved.clear();
    store.putAll([...store.keys("event.").map((key) => [key, null]), ["wiped", Date.now()]]);
    store.putAll(store.keys("draft.").map((key) => [key, null]));
    this.load();
  },

  changed() {
    this.casualties = casualtiesOf(this.events.values());
    this.onChange();
  },
};

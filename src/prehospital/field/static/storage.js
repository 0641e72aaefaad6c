// What is kept on the device. Each event and each tab's draft has a key of its own, so no tab overwrites another's.

const PREFIX = "prehospital.";

/** Local storage that never throws. What it cannot store stays in memory, is reported, and is tried again. */
const store = {
  unsaved: new Map(),
  onHealth: () => {},

  get(key) {
    try {
      return this.unsaved.has(key) ? this.unsaved.get(key) : parseJson(localStorage.getItem(PREFIX + key));
    } catch {
      return null;
    }
  },

  keys(start) {
    try {
      return Object.keys(localStorage).filter((key) => key.startsWith(PREFIX + start)).map((key) => key.slice(PREFIX.length));
    } catch {
      return [];
    }
  },

  /** Stores each [key, value]. A null removes the key. */
  put(...pairs) {
    this.putAll(pairs);
  },

  putAll(pairs) {
    for (const [key, value] of new Map([...this.unsaved, ...pairs])) {
      try {
        if (value === null) localStorage.removeItem(PREFIX + key);
        else localStorage.setItem(PREFIX + key, JSON.stringify(value));
        this.unsaved.delete(key);
      } catch {
        this.unsaved.set(key, value);
      }
    }
    this.onHealth();
  },
};

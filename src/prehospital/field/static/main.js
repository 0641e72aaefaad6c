// Starting the page, switching its views, and keeping it in step with other tabs.

function startTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => store.get("dark") ?? system.matches;
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    byId("theme").textContent = isDark() ? "Light" : "Dark";
  };
  byId("theme").onclick = () => (store.put(["dark", !isDark()]), apply());
  system.onchange = apply;
  apply();
}

function show(view) {
  document.body.dataset.view = view;
  for (const name of ["score", "board"]) byId(`to-${name}`).setAttribute("aria-current", name === view);
  if (view === "board") drawBoard();
  history.replaceState({ view }, "");
  scrollTo(0, 0);
}

function drawAlarm() {
  fill(
    byId("alarm"),
    store.unsaved.size && [element("b", "NOT STORED. This device's storage is full or blocked. Keep this tab open."), button("Export now", exportBoard)],
    incident.unreadable && element("b", `${counted(incident.unreadable, "stored entry", "stored entries")} cannot be read by this page, and not shown.`),
  );
}

/** An import in another tab sends a storage event for each entry, so they are handled together. */
function followOtherTabs() {
  let pending;
  addEventListener("storage", ({ key }) => {
    if (key === `${PREFIX}wiped`) {
      store.unsaved.clear();
      forgetDraft();
    }
    pending ??= setTimeout(() => {
      pending = undefined;
      if (!store.get(DRAFT_KEY)) keepDraft();
      incident.load();
      drawCalculator();
    }, 30);
  });
  addEventListener("pageshow", ({ persisted }) => persisted && incident.load());
}

/** Alone as a file, the page asks for nothing else. Hosted, it installs. */
function installIfHosted() {
  if (!location.protocol.startsWith("http")) return;
  document.head.append(element("link", { rel: "manifest", href: "manifest.webmanifest", crossorigin: "use-credentials" }));
  navigator.serviceWorker?.register("service-worker.js").then(() => navigator.serviceWorker.ready).then(
    () => fill(byId("offline"), "Ready to work offline."),
    () => {},
  );
  fill(byId("offline"), "Not stored for offline use yet. That needs HTTPS; otherwise save this page as a file.");
}

store.onHealth = drawAlarm;
incident.onChange = () => (drawBoard(), drawCasualty(), drawAlarm());
store.put(["device", incident.device]);
startTheme();
startCalculator();
startBoard();
startHandover();
incident.load();
followOtherTabs();
installIfHosted();
for (const view of ["score", "board"]) byId(`to-${view}`).onclick = () => show(view);
addEventListener("beforeunload", (event) => unsavedEventKeys().length && event.preventDefault());
show(history.state?.view ?? "score");

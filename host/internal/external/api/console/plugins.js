const swapping = {
  /** These two are null until the first answer. */
  allowed: null,
  history: null,
  plugin: null,
  file: null,
  /** What is under way, and the view of what came of the last action. */
  busy: null,
  outcome: null,
};

async function pollPlugins(signal) {
  swapping.allowed = (await request("v1/plugins", { signal })).swap;
  // A history that cannot be read yet is no outage.
  swapping.history = await request("v1/plugins/history", { signal }).catch((error) => ({ error }));
}

function pluginsPage() {
  const plugins = fleetPlugins().sort((a, b) => a.name.localeCompare(b.name));
  const headings = ["Plugin", "Version", "Share of time", "#Records", "#Per record", "#Errors", "#Memory", "Own metrics"];
  return [card("Plugins", table(headings, plugins.map(pluginRow))), changeCard(plugins), card("History", historyTable())];
}

function pluginRow({ name, each, share, total }) {
  const versions = Map.groupBy(each, (plugin) => plugin.sha256);
  const counters = Map.groupBy(each.flatMap((plugin) => Object.entries(plugin.counters)), ([counter]) => counter);
  return [
    [name, " ", muted(each[0].roles.join(", "))],
    [...versions].map(([digest, on]) => h("div", { title: digest },
      code(shortDigest(digest)),
      on[0].state !== "live" && [" ", badge(on[0].state)],
      versions.size > 1 && muted(` on ${plural(on.length, "instance")}`))),
    [shareBar(share), ` ${percent(share)}`],
    perSecond(rate(`records ${name}`)),
    total("records") > 0 ? duration(total("seconds") / total("records")) : "",
    count(total("errors")),
    bytes(total("memory_bytes")),
    [
      [...counters].map(([counter, values]) => h("div", null, `${counter}: ${count(sum(values, ([, value]) => value))}`)),
      Object.entries(each[0].gauges).map(([gauge, value]) => h("div", null, `${gauge}: ${value} here`)),
    ],
  ];
}

function changeCard(plugins) {
  if (swapping.allowed === false) return card("Change a plugin", empty("Swaps are off, by plugins.swap: false."));
  const chosen = plugins.find(({ name }) => name === swapping.plugin) ?? plugins.find(({ each }) => each[0].roles.includes("processor")) ?? plugins[0];
  const { name, sha256, version, pinned, can_roll_back: canRollBack } = chosen.each[0];
  const { file, busy } = swapping;
  const choose = (change) => {
    Object.assign(swapping, change, { outcome: null });
    render();
  };
  const button = (id, label, possible, onclick) =>
    h("button", { id, type: "button", class: id === "swap" && "primary", disabled: Boolean(busy) || pinned || !possible, onclick }, label);
  return card("Change a plugin",
    h("div", { class: "row" },
      h("select", { id: "plugin", "aria-label": "Plugin", onchange: (event) => choose({ plugin: event.target.value }) },
        plugins.map((plugin) => h("option", { value: plugin.name, selected: plugin === chosen }, plugin.name))),
      h("label", { class: "file" },
        h("input", { id: "module", type: "file", accept: ".wasm", onchange: (event) => choose({ file: takeFile(event.target) }) }),
        file ? `${file.name} (${bytes(file.size)})` : "Choose a module…"),
      button("shadow", "Shadow", file, () => shadow(name, file)),
      h("select", { id: "shadow-for", "aria-label": "How long to shadow" }, ["10s", "3s", "30s", "2m"].map((span) => h("option", { value: span }, `for ${span}`))),
      button("swap", "Swap", file, () => swap(name, file, sha256)),
      checkbox("rebuild", "Rebuild the globals that it feeds"),
      button("rollback", "Roll back", canRollBack, () => rollBack(name, version)),
    ),
    h("div", { id: "outcome", role: "status" },
      busy ? h("p", { class: "notice warn" }, busy) : swapping.outcome?.(),
      pinned && empty("This plugin is pinned by sha256.")),
  );
}

/** Empties the input, so that choosing the same file after a rebuild is a change again. */
function takeFile(input) {
  const [file] = input.files;
  input.value = "";
  return file;
}

async function act(busy, name, suffix, options, view) {
  swapping.busy = busy;
  render();
  try {
    const answer = await requestWithToken(`v1/plugins/${encodeURIComponent(name)}${suffix}`, options);
    swapping.outcome = () => view(answer);
  } catch (error) {
    swapping.outcome = () => errorNotice(error);
  }
  swapping.busy = null;
  render();
}

async function swap(name, file, current) {
  const rebuild = byId("rebuild");
  const query = new URLSearchParams({ if_current: current, rebuild: rebuild.checked });
  const effect = rebuild.checked
    ? `Every instance will replay the globals that ${name} feeds through ${file.name}, replace their contents, and then run it. Other state is kept.`
    : `Every instance will run ${file.name} from its next commit. State is kept.`;
  if (await confirmed(`Swap ${name}?`, effect)) {
    rebuild.checked = false;
    await act(`Swapping ${name}, and waiting out its probation…`, name, `?${query}`, { method: "PUT", body: file }, swapResult);
  }
}

async function rollBack(name, version) {
  if (await confirmed(`Roll back ${name}?`, "Every instance will go back to the version before. State and output stay as they are.")) {
    await act(`Rolling back ${name}…`, name, `/rollback?version=${version}`, { method: "POST" }, swapResult);
  }
}

function shadow(name, file) {
  const span = byId("shadow-for").value;
  return act(`Running ${file.name} beside ${name} for ${span}…`, name, `/shadow?for=${span}`, { method: "POST", body: file }, shadowResult);
}

function swapResult({ plugin, version, sha256, outcome, reason, warnings }) {
  return [
    h("p", { class: `notice ${toneOf(outcome)}` }, `${plugin} version ${version} (${shortDigest(sha256)}): ${outcome.replace("_", " ")}. ${reason ?? ""}`),
    warnings?.map((warning) => h("p", { class: "notice warn" }, warning)),
  ];
}

function shadowResult({ compared, differing, errors, differing_writes: writes, relative_cost: cost, samples }) {
  if (compared === 0) return h("p", { class: "notice warn" }, "No record came, so nothing was compared.");
  const outputs = (list) => (list?.length > 0 ? list.map((output) => h("div", null, datum(output))) : muted("nothing"));
  const rows = (samples ?? []).map((sample) => [[h("div", null, muted(place(sample))), datum(sample.input)], outputs(sample.live), outputs(sample.candidate)]);
  return [
    h("p", { class: `notice ${differing + writes > 0 ? "warn" : "good"}` },
      `Compared ${plural(compared, "record")}: ${count(differing)} differ (${percent(differing / compared)}), with ${plural(errors, "error")} and ${plural(writes, "differing write")}.`,
      cost > 0 && ` The candidate takes ${cost.toFixed(2)} times as long.`),
    rows.length > 0 && table(["Input", "Live", "Candidate"], rows),
  ];
}

function historyTable() {
  const { history } = swapping;
  if (!history || history.error) return history ? errorNotice(history.error) : empty("Loading…");
  const rows = (history.versions ?? [])
    .filter((entry) => history.versions.some((other) => other.plugin === entry.plugin && other.version > 0))
    .sort((a, b) => Date.parse(b.time) - Date.parse(a.time) || b.version - a.version)
    .map((entry) => [
      entry.version > 0 ? new Date(entry.time).toLocaleString() : "",
      entry.plugin,
      entry.version,
      code(shortDigest(entry.sha256)),
      entry.origin,
      [badge(entry.outcome), entry.reason && h("div", null, datum(entry.reason))],
      h("div", { class: "cutovers" }, entry.cutovers?.map((cutover) => h("div", { class: "muted" }, place(cutover)))),
    ]);
  return table(["When", "Plugin", "#Version", "SHA-256", "By", "Outcome", "Took over at"], rows, "No plugin has been swapped.");
}

const PAGE_SIZE = 50;

/** The last query: its `result` is null while it runs, and has `entries` or an `error` after. */
let lookup = null;

const storePath = (store) => `v1/${store.global ? "globals" : "stores"}/${encodeURIComponent(store.name)}/keys`;

/** Scans the first store, so that the page opens on something. */
async function openBrowser() {
  const stores = model.topology.stores;
  if (!lookup && stores.length > 0) {
    runLookup({ path: storePath(stores.find((store) => !store.global) ?? stores[0]), text: "" });
  }
}

function submitLookup(exact) {
  runLookup({ path: byId("store").value, text: byId("key").value, base64: byId("base64").checked, stale: byId("stale").checked, exact });
}

async function runLookup(query, cursor = "", before = []) {
  const current = (lookup = { query, result: null, before });
  render();
  // In base64, a key such as ".." is no step of a path.
  const key = query.base64 ? query.text : btoa(Array.from(new TextEncoder().encode(query.text), (byte) => String.fromCharCode(byte)).join(""));
  const parameters = new URLSearchParams({ encoding: "base64", stale: Boolean(query.stale), ...(!query.exact && { prefix: key, limit: PAGE_SIZE, cursor }) });
  try {
    const answer = await request(`${query.path}${query.exact ? `/${encodeURIComponent(key)}` : ""}?${parameters}`, { reviver: keepDigits });
    current.result = query.exact ? { entries: [answer] } : { entries: [...before, ...answer.entries], cursor: answer.cursor };
  } catch (error) {
    current.result = { error };
  }
  render();
}

function lookupResult() {
  const { query, result, before } = lookup ?? { before: [] };
  const entries = (list, whenEmpty) => table(["Key", "Value", "#Partition"], list.map((entry) => [datum(entry.key), datum(entry.value), entry.partition]), whenEmpty);
  if (!result) return entries(before, "Loading…");
  if (result.error?.status === 404) return empty(`${result.error.message}. Windows are stored as KEY@START, which a scan finds.`);
  if (result.error) return errorNotice(result.error);
  return [
    entries(result.entries, query.text === "" ? "This store is empty." : "No key begins with that."),
    result.cursor && h("button", { id: "more", type: "button", onclick: () => runLookup(query, result.cursor, result.entries) }, "Show more"),
  ];
}

function statePage() {
  const stores = model.topology.stores;
  if (stores.length === 0) return card("State", empty("This pipeline has no stores and no globals."));
  const onsubmit = (event) => {
    event.preventDefault();
    submitLookup(event.submitter.id === "get");
  };
  return card("State",
    h("form", { class: "row", onsubmit },
      h("select", { id: "store", "aria-label": "Store", onchange: () => submitLookup(false) },
        stores.map((store) => h("option", { value: storePath(store), selected: storePath(store) === lookup?.query.path }, store.global ? `${store.name} (global)` : store.name))),
      h("input", { id: "key", "aria-label": "Key or prefix", placeholder: "Key or prefix", value: lookup?.query.text, spellcheck: "false", autocomplete: "off" }),
      h("button", { id: "scan", class: "primary" }, "Scan by prefix"),
      h("button", { id: "get" }, "Get key"),
      checkbox("base64", "Key is base64", lookup?.query.base64),
      checkbox("stale", "Let a standby answer", lookup?.query.stale),
    ),
    h("div", { id: "entries" }, lookupResult()),
  );
}

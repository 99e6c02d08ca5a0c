// The scripts of this folder are joined into one module. Each page is a
// function from `model` to elements, and render() makes the document match.

const POLL_MILLIS = 1000;

const model = {
  topology: null,
  /** The instances as /v1/fleet lists them, and the statuses of those that answer. */
  fleet: [],
  statuses: [],
  group: null,
  rates: new Map(),
  /** The last two minutes, for the sparklines. */
  trend: [],
  /** Why the last poll failed, and when one last worked. */
  outage: null,
  lastSeen: null,
};

/** A page's `poll` fetches what only it needs. */
const pages = {
  overview: { view: overviewPage },
  instances: { view: instancesPage },
  plugins: { view: pluginsPage, poll: pollPlugins },
  state: { view: statePage, poll: openBrowser },
  failures: { view: failuresPage, poll: pollFailures },
};

function currentPage() {
  const name = location.hash.slice(1);
  return Object.hasOwn(pages, name) ? name : "overview";
}

async function poll() {
  try {
    const signal = AbortSignal.timeout(8000);
    const [fleet, group] = await Promise.all([request("v1/fleet", { signal }), request("v1/group", { signal })]);
    const statuses = fleet.instances.flatMap((instance) => instance.status ?? []);
    // Only a restart or a deployment changes the topology.
    if (["started", "deployment"].some((field) => statuses[0][field] !== model.statuses[0]?.[field])) {
      model.topology = await request("v1/topology", { signal });
    }
    Object.assign(model, { fleet: fleet.instances, statuses, group, outage: null, lastSeen: new Date() });
    measureRates();
    await pages[currentPage()].poll?.(signal);
  } catch (error) {
    if (error.status === 401 && model.outage?.status !== 401) {
      askForToken("This instance shows nothing without a token.");
    }
    model.outage = error;
  }
  render();
}

/** What is wrong anywhere in the fleet, worst first. */
function problems() {
  const found = [];
  for (const { endpoint, status, error } of model.fleet) {
    if (!status) {
      found.push({ tone: "bad", word: "degraded", text: `${endpoint || "An instance"} does not answer: ${error}` });
      continue;
    }
    for (const broker of status.unreachable_brokers ?? []) {
      found.push({ tone: "bad", word: "degraded", text: `${endpoint} cannot connect to the broker ${broker}` });
    }
    for (const problem of status.problems) {
      found.push({ tone: status.healthy ? "warn" : "bad", word: status.state, text: `${endpoint}: ${problem}` });
    }
  }
  if (model.group?.state.endsWith("Rebalance")) {
    found.push({ tone: "warn", word: "rebalancing", text: "The group is rebalancing." });
  }
  return found.sort((a, b) => (b.tone === "bad") - (a.tone === "bad"));
}

function outageNotice() {
  if (model.outage.status === 401) {
    return { tone: "warn", word: "locked", text: "The token is missing or wrong. Press Token to enter it." };
  }
  const shown = model.lastSeen ? ` What you see is from ${model.lastSeen.toLocaleTimeString()}.` : "";
  return { tone: "bad", word: "disconnected", text: `Disconnected: ${model.outage.message}. Retrying.${shown}` };
}

function render() {
  const name = currentPage();
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  if (!model.lastSeen && !model.outage) return;

  const notices = model.outage ? [outageNotice()] : problems();
  const { tone, word } = notices[0] ?? { tone: "good", word: "healthy" };
  const application = model.statuses[0]?.application ?? "";
  document.title = `${application || "wasmstreams"}: ${word}`;
  show("application", application);
  show("verdict", word).className = `badge ${tone}`;
  show("notices", notices.map((notice) => h("p", { class: `notice ${notice.tone}` }, notice.text)));
  const content = model.lastSeen ? pages[name].view() : empty("There is nothing to show yet.");
  show("page", h("div", { id: `${name}-page` }, content)).classList.toggle("outdated", Boolean(model.outage));
}

async function start() {
  byId("enter-token").onclick = () => askForToken("Swaps and rollbacks always need a token.");
  onhashchange = () => {
    render();
    // The next poll reports an outage.
    if (model.lastSeen) pages[currentPage()].poll?.().then(render, () => {});
  };
  render();
  for (;;) {
    if (!document.hidden || !model.lastSeen) await poll();
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLIS));
  }
}

// By then the constants of the other files exist.
queueMicrotask(start);

// Text only ever enters the page as text nodes.

const SVG_TAGS = new Set(["svg", "g", "rect", "path", "text", "title", "polyline"]);
const EVENTS = ["onclick", "onchange", "onsubmit"];

const byId = (id) => document.getElementById(id);

/** Flattens children, leaving out null, undefined and false. */
function nodesOf(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

/** Makes an element. An attribute that is false or null is left out. */
function h(tag, attributes, ...children) {
  const element = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (EVENTS.includes(name)) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(children));
  return element;
}

/** Changes only what differs, so that focus, selections and typed text survive a poll. */
function patch(parent, wanted) {
  wanted.forEach((next, i) => {
    const old = parent.childNodes[i];
    if (!old) {
      parent.append(next);
    } else if (old.nodeName !== next.nodeName || old.id !== next.id) {
      old.replaceWith(next);
    } else if (old instanceof Text) {
      if (old.data !== next.data) old.data = next.data;
    } else {
      for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      for (const event of EVENTS) old[event] = next[event];
      patch(old, [...next.childNodes]);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function show(id, ...children) {
  patch(byId(id), nodesOf(children));
  return byId(id);
}

const card = (title, ...content) => h("section", { class: "card" }, h("h2", null, title), content);
const empty = (text) => h("p", { class: "empty" }, text);
const muted = (text) => h("span", { class: "muted" }, text);
const code = (text) => h("code", null, text);
const shareBar = (share) => h("progress", { value: share, max: 1 });
const errorNotice = (error) => h("p", { class: "notice bad", role: "alert" }, error.message);

function facts(pairs) {
  return h("dl", null, pairs.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]));
}

function checkbox(id, label, checked) {
  return h("label", null, h("input", { id, type: "checkbox", checked: Boolean(checked) }), ` ${label}`);
}

const TONES = {
  good: ["running", "Stable", "live", "loaded"],
  bad: ["stuck", "unreachable", "Dead", "failed", "rolled_back", "stopped"],
  plain: ["replaced", "Empty"],
};

const toneOf = (state) => Object.keys(TONES).find((name) => TONES[name].includes(state)) ?? "warn";
const badge = (state) => h("span", { class: `badge ${toneOf(state)}` }, state.replace("_", " "));

/** A heading that begins with # is that of a column of numbers. */
function table(headings, rows, whenEmpty) {
  if (rows.length === 0) return empty(whenEmpty);
  const align = (i) => ({ class: headings[i].startsWith("#") && "number" });
  return h("div", { class: "scroll" }, h("table", null,
    h("thead", null, h("tr", null, headings.map((heading, i) => h("th", align(i), heading.replace("#", ""))))),
    h("tbody", null, rows.map((row) => h("tr", null, row.map((cell, i) => h("td", align(i), cell))))),
  ));
}

/** Shows a dialog, and resolves to the value of the button that closed it. */
function ask(id) {
  const dialog = byId(id);
  if (!dialog.open) {
    dialog.returnValue = "";
    dialog.showModal();
  }
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

async function confirmed(title, text) {
  show("confirm-title", title);
  show("confirm-text", text);
  return (await ask("confirm-dialog")) === "yes";
}

/** A wider topology would shrink past reading, so it scrolls. */
const MAX_FITTED_WIDTH = 1200;

function overviewPage() {
  const total = (field) => sum(model.statuses, (status) => status.records[field]);
  const measured = (name) => (model.rates.size > 0 ? perSecond(rate(name)) : "…");
  const plugins = fleetPlugins();
  return [
    h("div", { class: "tiles" },
      tile("in", "Records in", measured("in"), `${count(total("in"))} since start`),
      tile("out", "Records out", measured("out"), `${count(total("out"))} since start`),
      tile("lag", "Lag", count(sum(model.statuses, (status) => status.lag)), "offsets left to process"),
      tile("failed", "Failed records", measured("failed"),
        h("a", { href: "#failures" }, `${count(total("skipped"))} skipped, ${count(total("dead_lettered"))} dead-lettered`)),
    ),
    h("div", { class: "columns" },
      card("Topology", h("div", { class: "scroll" }, drawTopology(plugins))),
      h("div", null, pluginTimeCard(plugins), fleetCard(), groupCard()),
    ),
  ];
}

function tile(name, title, figure, detail) {
  const values = model.trend.map((point) => point[name]);
  const top = Math.max(1, ...values);
  const points = values.map((value, i) => `${(i / Math.max(1, values.length - 1)) * 100},${29 - (value / top) * 26}`);
  return h("section", { class: "card tile", id: `tile-${name}` },
    h("h2", null, title),
    h("strong", null, figure),
    h("svg", { viewBox: "0 0 100 30", preserveAspectRatio: "none", "aria-hidden": "true" }, h("polyline", { points: points.join(" ") })),
    h("p", { class: "muted" }, detail),
  );
}

function pluginTimeCard(plugins) {
  const rows = plugins.filter((plugin) => plugin.share > 0).slice(0, 6).map(({ name, share }) => [name, shareBar(share), percent(share)]);
  return card("Time in plugins", table(["Plugin", "", "#Share"], rows, "No plugin has run yet."));
}

function fleetCard() {
  const rows = model.fleet.map(({ endpoint, status }) => [
    code(endpoint),
    badge(status?.state ?? "unreachable"),
    status?.tasks.filter((task) => !task.standby).length,
    status && count(status.lag),
  ]);
  return card("Instances", table(["Address", "State", "#Tasks", "#Lag"], rows));
}

function drawTopology(plugins) {
  const { boxes, links, width, height } = layOut(model.topology);
  return h("svg", { class: width > MAX_FITTED_WIDTH ? "topology" : "topology fitted", width, height, viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Topology" },
    links.map(drawLink),
    boxes.map((box) => drawBox(box, plugins)),
  );
}

function drawLink({ stops, label, lookup }) {
  const half = BOX.down / 2;
  const steps = stops.slice(1).map(({ x, y, width }, i) =>
    `C${stops[i].x},${y - half / 2} ${x},${y - half * 1.5} ${x},${y - 5}` + (width === 0 ? `V${y + BOX.height}` : ""));
  const { x, y } = stops.at(-1);
  return h("g", { class: lookup ? "link lookup" : "link" },
    h("path", { d: `M${stops[0].x},${stops[0].y + BOX.height}${steps.join("")}` }),
    h("path", { class: "arrow", d: `M${x - 4},${y - 6}h8l-4,6z` }),
    label && h("text", { x: x + 9, y: y - 6 }, clip(label, 24)),
  );
}

function describeBox({ kind, lead }) {
  const stores = lead.stores?.length > 0 ? ` → ${lead.stores.join(", ")}` : "";
  return `${kind} · ${kind === "processor" ? lead.plugin + stores : (lead.topic ?? lead.topics.join(", "))}`;
}

function drawBox(box, plugins) {
  const { lead, nodes, kind } = box;
  const ids = nodes.map((node) => node.id);
  // Every instance reads all of a global.
  const copies = kind === "global" ? model.statuses.length : 1;
  const troubles = [["skipped", "skipped"], ["dead_lettered", "dead-lettered"], ["late", "late"]]
    .map(([field, word]) => [nodeTotal(ids, field) / copies, word])
    .filter(([n]) => n > 0)
    .map(([n, word]) => `${count(n)} ${word}`);
  const lag = lead.kind === "source" ? [`lag ${count(nodeTotal([lead.id], "lag") / copies)}`] : [];
  const notes = [...lag, ...troubles].join(" · ");
  const busiest = plugins.find(({ name, share }) => share > 0 && nodes.some((node) => [node.plugin, node.key, node.value].includes(name)));
  const time = busiest ? `${clip(busiest.name, 14)} ${percent(busiest.share)}` : "";
  const failing = ids.some((id) => rate(`failed ${id}`) > 0);

  const right = BOX.width - 12;
  const text = (className, x, y, content) => h("text", { class: className, x, y, "text-anchor": x === right && "end" }, content);
  return h("g", { class: `box ${kind}${failing ? " failing" : ""}`, "data-node": lead.id, transform: `translate(${box.x - BOX.width / 2},${box.y})` },
    h("title", null, [lead.name, describeBox(box), notes, busiest && `${busiest.name} takes ${percent(busiest.share)} of all plugin time`].filter(Boolean).join("\n")),
    h("rect", { class: "frame", width: BOX.width, height: BOX.height, rx: 8 }),
    h("rect", { class: "stripe", x: 8, y: 10, width: 3, height: BOX.height - 20, rx: 1.5 }),
    text("name", 20, 21, clip(lead.name, 26)),
    text("name", right, 21, perSecond(rate(`in ${lead.id}`) / copies)),
    text("detail", 20, 39, clip(describeBox(box), 36)),
    text("detail total", right, 39, count(nodeTotal([lead.id], "in") / copies)),
    text(troubles.length > 0 ? "trouble" : "detail", 20, 56, clip(notes, 48 - time.length)),
    text(busiest === plugins[0] ? "hot" : "detail", right, 56, time),
  );
}

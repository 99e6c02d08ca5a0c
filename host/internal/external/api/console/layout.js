const BOX = { width: 340, height: 66, across: 36, down: 30, margin: 8 };

/**
 * Turns the topology into boxes and links. A global is one box, and so is a
 * repartition: `lead` gives its counts, and all its `nodes` give failures.
 */
function graphOf(topology) {
  const boxes = new Map();
  const boxOf = new Map();
  for (const node of topology.nodes) {
    const key = node.global ? `global ${node.name}` : node.repartition ? `repartition ${node.topic}` : node.id;
    if (!boxes.has(key)) {
      const kind = node.global ? "global" : node.repartition ? "repartition" : node.kind;
      boxes.set(key, { kind, lead: node, nodes: [], width: BOX.width });
    }
    const box = boxes.get(key);
    box.nodes.push(node);
    if (node.kind === "source") box.lead = node;
    boxOf.set(node.id, box);
  }
  const flows = topology.edges.map((edge) => ({ from: boxOf.get(edge.from), to: boxOf.get(edge.to), label: edge.output }));
  const lookups = topology.nodes.flatMap((node) =>
    (node.globals ?? []).map((name) => ({ from: boxes.get(`global ${name}`), to: boxOf.get(node.id), lookup: true })));
  return { boxes: [...boxes.values()], links: [...flows, ...lookups].filter((link) => link.from !== link.to) };
}

/** Puts each box in a row below its parents, and a global just above its first reader. */
function assignRows({ boxes, links }) {
  const rowOf = (box) =>
    (box.row ??= Math.max(0, ...links.filter((link) => link.to === box && !link.lookup).map((link) => rowOf(link.from) + 1)));
  boxes.forEach(rowOf);
  for (const box of boxes.filter((box) => box.kind === "global")) {
    const readers = links.filter((link) => link.from === box).map((link) => link.to.row);
    box.row = readers.length > 0 ? Math.min(...readers) - 1 : 0;
  }
}

/** Centres a row's items under their parents, as far as they fit. */
function placeRow(items) {
  for (const item of items) {
    item.wanted = item.parents.length > 0 ? sum(item.parents, (parent) => parent.x) / item.parents.length : null;
  }
  const rank = (item) => item.wanted ?? (item.kind === "global" ? 2e6 : 1e6);
  items.sort((a, b) => rank(a) - rank(b));
  let edge = -Infinity;
  for (const item of items) {
    item.x = Math.max(item.wanted ?? (edge === -Infinity ? 0 : edge), edge + item.width / 2);
    edge = item.x + item.width / 2 + BOX.across;
  }
  const drawn = items.filter((item) => item.wanted !== null);
  const shift = sum(drawn, (item) => item.wanted - item.x) / (drawn.length || 1);
  for (const item of items) item.x += shift;
}

/** Gives each box its centre `x` and top `y`, and each link the `stops` that it passes. */
function layOut(topology) {
  const graph = graphOf(topology);
  assignRows(graph);
  const items = [...graph.boxes];
  for (const box of items) box.parents = [];
  for (const link of graph.links) {
    // A link takes a place in each row that it crosses, so that it runs behind no box.
    link.stops = [link.from];
    for (let row = link.from.row + 1; row < link.to.row; row++) {
      link.stops.push({ row, width: 0, parents: [link.stops.at(-1)] });
    }
    link.to.parents.push(link.stops.at(-1));
    items.push(...link.stops.slice(1));
    link.stops.push(link.to);
  }
  const rows = Math.max(...items.map((item) => item.row)) + 1;
  for (let row = 0; row < rows; row++) placeRow(items.filter((item) => item.row === row));

  const left = Math.min(...items.map((item) => item.x - item.width / 2)) - BOX.margin;
  for (const item of items) {
    item.x -= left;
    item.y = BOX.margin + item.row * (BOX.height + BOX.down);
  }
  const width = Math.max(...items.map((item) => item.x + item.width / 2)) + BOX.margin;
  return { ...graph, width, height: rows * (BOX.height + BOX.down) - BOX.down + 2 * BOX.margin };
}

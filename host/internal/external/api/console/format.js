const count = (n) => Math.round(n).toLocaleString("en");
const percent = (share) => `${Math.round(share * 100)}%`;
const shortDigest = (digest) => digest.slice(0, 12);
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const sum = (items, pick) => items.reduce((total, item) => total + pick(item), 0);
const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const place = ({ topic, partition, offset }) => `${topic}[${partition}] offset ${offset}`;

function perSecond(rate) {
  return `${rate > 0 && rate < 10 ? rate.toFixed(1) : count(rate)}/s`;
}

function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, n)) / 10));
  return `${(n / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"], [1e-3, "ms"], [1e-6, "µs"]];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? units.at(-1);
  return `${(seconds / size).toFixed(seconds / size < 10 ? 1 : 0)} ${unit}`;
}

/** Shows a key or a value as the API gave it: text as it is, the rest as JSON. */
function datum(value) {
  if (value === "" || value === null) return muted(value === "" ? "empty" : "null");
  return h("code", { class: "datum" }, typeof value === "string" ? value : JSON.stringify(value));
}

/** Null until the first answer. */
let failures = null;

async function pollFailures(signal) {
  if (byId("hold")?.checked) return;
  ({ failures } = await request("v1/failures?fleet=true", { signal }));
}

function failuresPage() {
  const rows = failures?.map((failure) => [
    [h("div", null, new Date(failure.time).toLocaleString()), muted(failure.endpoint)],
    [h("div", null, failure.node), muted([failure.plugin, failure.stage].filter(Boolean).join(" · "))],
    [datum(failure.error), failure.stack?.map((frame) => h("div", { class: "muted" }, `at ${frame}`))],
    failure.topic === ""
      ? muted(`a timer in partition ${failure.partition}`)
      : facts([["at", place(failure)], ["key", datum(failure.key)], ["value", datum(failure.value)]]),
    badge(failure.outcome),
  ]);
  return card("Recent failed records",
    h("p", { class: "muted" }, "The last 100 of the running instances, newest first. Keys and values are cut to 1 KiB. ", checkbox("hold", "Hold this list still")),
    rows ? table(["When", "Node", "Error", "Record", "Outcome"], rows, "No record has failed.") : empty("Loading…"),
  );
}

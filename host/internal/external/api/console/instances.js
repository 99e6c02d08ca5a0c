function instancesPage() {
  return h("div", { class: "columns" }, h("div", null, model.fleet.map(instanceCard)), groupCard());
}

function groupCard() {
  const { id, state, state_since: since, generation, members, leader } = model.group;
  if (model.topology.nodes.every((node) => node.global)) {
    return card("Group", empty("A pipeline of globals alone joins no group."));
  }
  const leading = members.find((member) => member.member_id === leader);
  return card("Group", facts([
    ["Id", code(id)],
    ["State", [badge(state), since && muted(` since ${new Date(since).toLocaleTimeString()}`)]],
    ["Generation", generation],
    ["Leader", leading ? code(leading.endpoint ?? leading.member_id) : muted("none")],
    ["Guarantee", code(model.statuses[0].guarantee)],
  ]));
}

function restoreProgress({ state, restore_remaining: left, restore_total: total }) {
  if (state === "restoring" && total > 0) return [shareBar(1 - left / total), ` ${count(left)} offsets left`];
  return left > 0 ? `${count(left)} offsets behind` : "";
}

function instanceCard({ endpoint, process_id: process, status, error }) {
  const title = [code(endpoint || process), " ", badge(status?.state ?? "unreachable")];
  if (!status) return card(title, errorNotice({ message: error }));

  const tasks = status.tasks.map((task) => [
    code(task.id),
    task.standby ? "standby" : "active",
    badge(task.state),
    task.inputs.map((input) => h("div", null, `${input.topic} at ${count(input.position)}`)),
    restoreProgress(task),
    task.thread,
    task.standby ? "" : count(task.lag),
  ]);
  const globals = status.globals.map(({ name, loaded, lag }) => [name, badge(loaded ? "loaded" : "loading"), count(lag)]);
  return card(title,
    h("p", { class: "muted" }, [
      `Up ${duration((Date.parse(status.time) - Date.parse(status.started)) / 1000)}`,
      plural(status.commits, "commit"),
      plural(status.aborts, "abort"),
      `${bytes(status.cache_bytes)} in cache`,
      `${bytes(status.disk_bytes)} on disk`,
    ].join(" · ")),
    table(["Task", "Role", "State", "Input", "Restore", "#Thread", "#Lag"], tasks, "This instance has no tasks."),
    globals.length > 0 && table(["Global", "State", "#Lag"], globals),
  );
}

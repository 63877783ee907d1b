// The views that are one table each.
import { age, badge, count, el, heading, holderLink, href, meter, nodeLink, table } from "./dom.js";
import { search, searchBox } from "./route.js";
import { action, list, state } from "./server.js";

const id = (item) => [item.kind, item.namespace, item.name, item.id].join("/");
const why = (item) => item.reason && el("span.why", {}, badge(item.reason), item.message);

function listView(name, title, about, whenEmpty, columns) {
  return (root) => {
    const rows = table(columns, id, whenEmpty);
    root.append(heading(title, about, searchBox("Search")), rows.element);
    return () => {
      const matches = search();
      const texts = (item) =>
        Object.values(item)
          .flat()
          .filter((value) => typeof value === "string");
      rows.show(
        list(name).filter((item) => matches(...texts(item), `${item.namespace}/${item.name}`)),
        matches.active ? "Nothing matches." : whenEmpty,
      );
    };
  };
}

export const waiting = listView(
  "waiting",
  "Waiting",
  "In the order in which it is served. Open one to see what would let it in.",
  "Nothing waits. Every GPU pod, claim and gang has its place.",
  [
    ["Kind", (item) => item.kind],
    ["Name", (item) => holderLink(item.kind, item.namespace, item.name)],
    ["Priority", (item) => count(item.priority)],
    ["Age", (item) => age(item.created)],
    ["Why", why],
    ["Action", ({ kind, namespace, name }) => action("Retry", "retry", { kind, namespace, name })],
  ],
);

export const claims = listView(
  "claims",
  "Claims",
  "GPUs that are held for a VM or a pod, also while it is stopped.",
  "There are no claims. A tenant orders GPUs by creating a GPUClaim.",
  [
    ["Claim", (item) => holderLink("claim", item.namespace, item.name)],
    ["Phase", (item) => badge(item.phase)],
    ["Class", (item) => item.className],
    ["GPUs", (item) => count(item.count)],
    ["Node", (item) => nodeLink(item.node)],
    ["User", (item) => item.user],
    ["Why it waits", why],
  ],
);

export const gangs = listView(
  "gangs",
  "Gangs",
  "Pods that are placed together, or not at all.",
  "There are no gangs. Annotate a Job’s template with berth.dev/topology-required to make one.",
  [
    ["Gang", (item) => holderLink("gang", item.namespace, item.name)],
    ["Phase", (item) => badge(item.phase)],
    ["Owner", (item) => item.owner || "plain pods"],
    ["Size", (item) => count(item.size)],
    ["Domain", (item) => item.domain],
    ["Why it waits", why],
  ],
);

export const groups = listView(
  "groups",
  "GPU groups",
  "Each is one GPU that pods share.",
  "No GPU is shared. A pod asks for part of one with the annotation gpu-fraction.",
  [
    ["Group", (item) => el("code", { title: `${item.id}\n${item.gpu}` }, item.id.slice(0, 8))],
    ["State", (item) => badge(item.state)],
    ["Node", (item) => nodeLink(item.node)],
    ["Used", (item) => el("span.use", {}, meter(item.used, 1), count(item.used))],
    [
      "Sharers",
      (item) =>
        el(
          "span.names",
          {},
          item.sharers.map((name) =>
            el("a", { href: href("holder", "pod", ...name.split("/")) }, name),
          ),
        ),
    ],
    ["Action", (item) => action("Sync", "sync", { group: item.id })],
  ],
);

const limit = ({ key, used, limit: most }) =>
  el(
    "div.limit",
    {},
    el("code", {}, key),
    meter(used, most),
    el("span", {}, `${count(used)} of ${count(most)}`),
    used >= most && badge(used > most ? "Over" : most === 0 ? "None allowed" : "Full"),
  );

export const budgets = listView(
  "budgets",
  "Budgets",
  "What a tenant uses also counts in each budget above it.",
  "There are no budgets, so no tenant has a limit. A GPUBudget with a namespace’s name gives it one.",
  [
    [
      "Budget",
      (item) =>
        el(
          "span",
          { style: { "padding-left": `${item.depth * 1.4}em` } },
          item.depth > 0 && "└ ",
          el(
            "a",
            { href: `#/fleet?colour=tenant&q=${encodeURIComponent(`${item.name}/`)}` },
            item.name,
          ),
        ),
    ],
    [
      "GPUs used, by key",
      (item) => [
        item.limits.map(limit),
        item.limits.length === 0 && "no limit of its own",
        item.problem && el("p.error", {}, item.problem),
      ],
    ],
  ],
);

export function activity(root) {
  const millis = (seconds) => `${(seconds * 1000).toFixed(1)} ms`;
  const entries = table(
    [
      ["Age", (item) => age(item.time)],
      ["What", (item) => badge(item.what)],
      ["Subject", (item) => item.subject],
      ["Detail", (item) => item.detail],
    ],
    id,
    "",
    (item) => item.time,
  );
  const verticles = table(
    [
      ["Verticle", (item) => item.name],
      ["Queue", (item) => count(item.queued)],
      ["Handled", (item) => count(item.handled)],
      ["Latency", (item) => millis(item.latency)],
      ["Loop lag", (item) => millis(item.lag)],
    ],
    id,
    "Nothing has been measured yet.",
  );
  root.append(
    heading(
      "Activity",
      "The latest decisions and actions, and how each verticle keeps up.",
      searchBox("Search"),
    ),
    el("div.columns", {}, entries.element, verticles.element),
  );
  return () => {
    const matches = search();
    entries.show(
      state.activity.entries.filter((item) => matches(item.what, item.subject, item.detail)),
      state.activity.leading || state.activity.observing
        ? "No decision to show yet."
        : "This replica is a standby, and decides nothing.",
    );
    verticles.show(state.activity.verticles);
  };
}

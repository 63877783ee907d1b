// The views that are one table each.
import { retry, sync } from "./actions.js";
import {
  age,
  badge,
  count,
  dueAt,
  heading,
  holderLink,
  meter,
  nodeLink,
  objectKey,
  searchedTable,
  table,
  view,
  why,
} from "./cells.js";
import { html } from "./lit.js";
import { searchBox } from "./route.js";
import { item, list, state } from "./state.js";

const listView = (name, title, about, whenEmpty, columns) => () =>
  html`${heading(title, about, searchBox())}${searchedTable(
    columns,
    list(name),
    objectKey,
    whenEmpty,
  )}`;

export const waiting = listView(
  "waiting",
  "Waiting",
  "In the order in which it is served. Open one to see what would let it in.",
  "Nothing waits. Every GPU pod, claim and gang has its place.",
  [
    ["Kind", (each) => each.kind],
    ["Name", (each) => holderLink(each.kind, each.namespace, each.name)],
    ["Tier", (each) => badge(each.tier)],
    ["Priority", (each) => count(each.priority)],
    ["Age", (each) => age(each.created)],
    ["Why", why],
    ["Action", retry],
  ],
);

export const idleFor = (claim) =>
  claim.phase === "Bound" && (claim.idleSince ? age(claim.idleSince) : "unknown");

export const CLAIM_COLUMNS = [
  ["Claim", (each) => holderLink("claim", each.namespace, each.name)],
  ["Phase", (each) => badge(each.phase)],
  ["Class", (each) => each.className],
  ["GPUs", (each) => count(each.count)],
  ["Node", (each) => nodeLink(each.node)],
  ["User", (each) => each.user],
  ["Idle for", idleFor],
  ["Why it waits", why],
];

export const claims = listView(
  "claims",
  "Claims",
  "GPUs that are held for a VM or a pod, also while it is stopped.",
  "There are no claims. A tenant orders GPUs by creating a GPUClaim.",
  CLAIM_COLUMNS,
);

export const hasFailed = (node) => (item("nodes", node)?.state ?? "NotReady") === "NotReady";

/** A host with no GPU is not among the nodes, so only the gang's own reason tells of that. */
export const isStricken = (gang) =>
  gang.reason === "HostFailed" ||
  gang.message.includes("HostFailed: ") ||
  gang.ranks.some((rank) => !rank.done && item("nodes", rank.node) && hasFailed(rank.node));

export const gangPhase = (gang) =>
  isStricken(gang)
    ? [badge(gang.phase, "bad"), " ", badge("a host has failed", "bad")]
    : badge(gang.phase);

export const gangs = listView(
  "gangs",
  "Gangs",
  "Pods that are placed together, or not at all.",
  "There are no gangs. Annotate a Job’s template with berth.dev/topology-required to make one.",
  [
    ["Gang", (each) => holderLink("gang", each.namespace, each.name)],
    ["Phase", gangPhase],
    ["Owner", (each) => each.owner || "plain pods"],
    ["Size", (each) => count(each.size)],
    ["Domain", (each) => each.domain],
    ["Why it waits", why],
  ],
);

export const groups = listView(
  "groups",
  "GPU groups",
  "Each is one GPU that pods share.",
  "No GPU is shared. A pod asks for part of one with the annotation gpu-fraction.",
  [
    [
      "Group",
      ({ id, gpu }) => ({
        text: `${id} ${gpu}`,
        view: html`<code title="${id} ${gpu}">${id.slice(0, 8)}</code>`,
      }),
    ],
    ["State", (each) => badge(each.state)],
    ["Node", (each) => nodeLink(each.node)],
    [
      "Used",
      ({ used }) => ({
        text: count(used),
        view: html`<span class="use">${meter(used, 1).view}${count(used)}</span>`,
      }),
    ],
    [
      "Sharers",
      ({ sharers }) => ({
        text: sharers.join(" "),
        view: html`<span class="names"
          >${view(sharers.map((name) => holderLink("pod", ...name.split("/"))))}</span
        >`,
      }),
    ],
    ["Action", (each) => sync("Sync", { group: each.id })],
  ],
);

export const EVICTION_COLUMNS = [
  ["Victim", (each) => holderLink("pod", each.namespace, each.name)],
  ["Node", (each) => nodeLink(each.node)],
  ["Tier", (each) => badge(each.tier)],
  ["Cause", (each) => each.cause],
  ["For", ({ waiter }) => holderLink(...waiter.split(/[ /]/))],
  ["Phase", (each) => badge(each.phase)],
  ["Evicted", (each) => dueAt(each.notBefore)],
];

export const preemptions = listView(
  "evictions",
  "Preemptions",
  "The pods that make way for a waiter, or are to. Activity has those that are over.",
  "Nothing is being evicted, and no eviction is planned.",
  EVICTION_COLUMNS,
);

const millis = (seconds) => `${(seconds * 1000).toFixed(1)} ms`;

export function activity() {
  const { entries, verticles, leading, observing } = state.activity;
  return html`${heading(
      "Activity",
      "The latest decisions and actions, and how each verticle keeps up.",
      searchBox(),
    )}
    <div class="columns">
      ${searchedTable(
        [
          ["Age", (each) => age(each.time)],
          ["What", (each) => badge(each.what)],
          ["Outcome", (each) => badge(each.outcome)],
          ["Subject", (each) => each.subject],
          ["Detail", (each) => each.detail],
        ],
        entries,
        objectKey,
        leading || observing
          ? "No decision to show yet."
          : "This replica is a standby, and decides nothing.",
      )}
      ${table(
        [
          ["Verticle", (each) => each.name],
          ["Queue", (each) => count(each.queued)],
          ["Handled", (each) => count(each.handled)],
          ["Latency", (each) => millis(each.latency)],
          ["Loop lag", (each) => millis(each.lag)],
        ],
        verticles,
        objectKey,
        "Nothing has been measured yet.",
      )}
    </div>`;
}

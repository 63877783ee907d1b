// One node, holder or waiter, with the same explanation as `berth why`.
import { retry, sync } from "./actions.js";
import {
  age,
  answered,
  badge,
  count,
  dueAt,
  empty,
  heading,
  holderLink,
  holderPage,
  link,
  nodeLink,
  objectKey,
  section,
  summary,
  table,
  view,
  why,
} from "./cells.js";
import { cells, domainName, groupBy, topology, troubles } from "./gpus.js";
import { EVICTION_COLUMNS, gangPhase, hasFailed, idleFor } from "./lists.js";
import { html, nothing } from "./lit.js";
import { answerTo, withQuery } from "./requests.js";
import { item, list, state } from "./state.js";

const USE_COLUMNS = [
  [
    "Holder",
    (use) =>
      use.vacant
        ? "a vacant slot"
        : holderLink(use.kind === "claim" ? "claim" : "pod", use.namespace, use.name),
  ],
  [
    "Kind",
    (use) =>
      use.gang
        ? link(`gang ${use.gang}`, holderPage("gang", use.namespace, use.gang))
        : badge(use.kind),
  ],
  ["Tier", (use) => badge(use.tier)],
  ["GPUs", (use) => count(use.milli / 1000)],
  ["Node", (use) => nodeLink(use.node)],
  [
    "GPU group",
    ({ group }) => group && link(group.slice(0, 8), `#/groups?q=${encodeURIComponent(group)}`),
  ],
];

const AHEAD_COLUMNS = [
  ["Kind", (each) => each.kind],
  ["Name", (each) => holderLink(each.kind, each.namespace, each.name)],
  ["Age", (each) => age(each.created)],
  ["Reason", (each) => badge(each.reason)],
];

/** The vacant slots of one gang on one node look alike. */
const usesTable = (uses, whenEmpty) =>
  table(USE_COLUMNS, uses, (use, index) => (use.vacant ? index : objectKey(use)), whenEmpty);
const ifAny = (items, title, draw) => (items.length ? section(title, draw(items)) : nothing);

const describe = (answer) =>
  html`<div class="card summary">
      <p>${answer.subject} ${answer.state}. ${view(badge(answer.tier))}</p>
      ${answer.reason
        ? html`<p>${view(why(answer))}</p>
            <p>
              Ahead of it: ${answer.aheadCount ?? "unknown"}. Expected start:
              ${view(dueAt(answer.expectedStart))}.
            </p>`
        : nothing}
      ${answer.ignoredRequests.map(
        (message) => html`<p>${view(why({ reason: "RequestIgnored", message }))}</p>`,
      )}
      ${answer.unknown.length
        ? html`<small
            >Who holds what it
            needs${answer.unknown.includes("remedies") ? ", and what would let it in, are" : " is"}
            unknown without the right to read the whole cluster.</small
          >`
        : nothing}
    </div>
    ${ifAny(
      answer.remedies,
      "The smallest change that would let it in",
      (all) =>
        html`<ul class="card remedies">
          ${all.map((each) => html`<li>${each}</li>`)}
        </ul>`,
    )}
    ${ifAny(
      answer.evictions,
      answer.reason ? "Who makes way for it" : "It makes way for another",
      (all) => table(EVICTION_COLUMNS, all, objectKey),
    )}
    ${ifAny(answer.holders, "Who holds what it needs", usesTable)}
    ${ifAny(answer.ahead, "Who is ahead of it, and competes with it", (all) =>
      table(AHEAD_COLUMNS, all, objectKey),
    )}`;

const explanation = (kind, namespace, name) =>
  answered(answerTo(withQuery("why", { kind, namespace, name })), describe);

const title = (kind, namespace, name) =>
  heading(
    `${kind} ${namespace}/${name}`,
    "",
    item("waiting", `${kind}/${namespace}/${name}`) && retry({ kind, namespace, name }),
  );

export function holder(kind, namespace, name) {
  const own = list("nodes")
    .flatMap((each) => each.uses)
    .filter(
      (use) =>
        use.namespace === namespace &&
        use.name === name &&
        !use.vacant &&
        (use.kind === "claim") === (kind === "claim"),
    );
  const claim =
    kind === "claim" &&
    (state.tenant?.claims ?? list("claims")).find(
      (each) => each.namespace === namespace && each.name === name,
    );
  return html`${title(kind, namespace, name)}
  ${claim
    ? summary(
        badge(claim.phase),
        `${count(claim.count)} of class ${claim.className}`,
        claim.user ? `used by ${claim.user}` : "no user",
        idleFor(claim) && ["idle for ", idleFor(claim)],
      )
    : nothing}
  ${explanation(kind, namespace, name)} ${ifAny(own, "What it holds", usesTable)}`;
}

export function gang(namespace, name) {
  const found = item("gangs", `${namespace}/${name}`);
  const ranks = found?.ranks.filter((each) => !each.done) ?? [];
  const several = ranks.some((each) => each.set !== ranks[0].set);
  const rank = (each) =>
    html`<a
      class="rank ${each.pod ? "gang" : "vacant"}"
      href=${each.pod ? holderPage("pod", namespace, each.pod) : nothing}
      title=${each.pod || "vacant"}
      >${several ? `${each.set} ` : ""}${each.rank}</a
    >`;
  const host = ({ node, here }) =>
    html`<div class="host">
      ${view(nodeLink(node) || "no host")}<span class="cells">${here.map(rank)}</span>${view(
        item("nodes", node) && hasFailed(node) && badge("NotReady"),
      )}
    </div>`;
  return html`${title("gang", namespace, name)}
  ${found
    ? summary(
        gangPhase(found),
        found.owner || "plain pods",
        `${count(found.size)} pods`,
        found.domain,
        ranks.length > 0 && "Numbers are ranks. A dashed one has no pod.",
      )
    : nothing}
  ${found && !found.reason ? nothing : explanation("gang", namespace, name)}
  ${topology(
    groupBy(ranks, (each) => each.node).map(([node, here]) => ({ node, here, path: here[0].path })),
    (each) => each.node,
    host,
  )}`;
}

export function node(name) {
  const machine = item("nodes", name);
  return html`${heading(
    `Node ${name}`,
    "",
    html`<a class="button" href="#/what-if?cordon=${encodeURIComponent(name)}"
      >What if it were cordoned?</a
    >`,
    sync("Sync its groups", { node: name }),
  )}
  ${machine
    ? html`${summary(
        { view: cells(machine, false) },
        badge(machine.state),
        ...troubles(machine),
        machine.className,
        domainName(machine.path, 0),
        machine.keptFor && `freed GPUs are kept for ${machine.keptFor}`,
      )}
      ${usesTable(machine.uses, "Nothing holds a GPU here.")}`
    : empty("There is no such node with GPUs.")}`;
}

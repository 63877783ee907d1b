// Draws a node's GPUs, and nodes under their blocks and racks.
import { badge, count, holderPage } from "./cells.js";
import { html, nothing, repeat } from "./lit.js";
import { state } from "./state.js";

export const KINDS = { pod: "P", share: "S", claim: "C", gang: "G", lost: "!" };
const MAX_CELLS = 64;
const PALETTE = 12;
const byName = new Intl.Collator("en", { numeric: true }).compare;

const looks = new Map(JSON.parse(localStorage.looks ?? "[]"));

/** A colour and a mark that no other tenant has, while there are enough. The browser remembers them. */
export function tenantLook(tenant) {
  if (!looks.has(tenant)) {
    const taken = new Set([...looks.values()].map(([, mark]) => mark));
    const marks = [...`${tenant.slice(1).replace(/[^a-z0-9]/g, "")}23456789`].map(
      (second) => tenant[0] + second,
    );
    looks.set(tenant, [
      `t${looks.size % PALETTE}`,
      marks.find((mark) => !taken.has(mark)) ?? marks[0],
    ]);
    localStorage.looks = JSON.stringify([...looks]);
  }
  return looks.get(tenant);
}

/** The next user of the browser may not know the other tenants' names. */
export function forgetLooks() {
  looks.clear();
  localStorage.removeItem("looks");
}

/** One list of uses for each GPU: a whole one has one, a shared one its sharers, a free one none. */
export function cardsOf(machine) {
  const whole = machine.uses
    .filter((use) => !use.group)
    .flatMap((use) =>
      Array(Math.min(Math.ceil(use.milli / 1000), MAX_CELLS)).fill([{ ...use, milli: 1000 }]),
    );
  const groups = groupBy(
    machine.uses.filter((use) => use.group),
    (use) => use.group,
  ).map(([, uses]) => uses);
  const free = Math.max(0, Math.min(machine.gpus, MAX_CELLS) - whole.length - groups.length);
  return [...whole, ...groups, ...Array(free).fill([])].slice(0, MAX_CELLS);
}

export const isOverdrawn = (machine) => cardsOf(machine).length > machine.gpus;

export const troubles = (machine) => [
  machine.unhealthyGpus > 0 && badge(`${machine.unhealthyGpus} unhealthy`, "bad"),
  isOverdrawn(machine) && badge(`${cardsOf(machine).length} held, ${machine.gpus} offered`, "bad"),
];

export function cells(machine, byTenant, wanted = () => true) {
  const part = (use) => {
    const [colour, mark] =
      byTenant && use.kind !== "lost" ? tenantLook(use.namespace) : [use.kind, KINDS[use.kind]];
    const page = holderPage(
      use.gang ? "gang" : use.kind === "claim" ? "claim" : "pod",
      use.namespace,
      use.gang || use.name,
    );
    return html`<a
      class="part ${colour} ${wanted(use) ? "" : "dim"} ${use.vacant ? "vacant" : ""}"
      href=${page}
      title="${use.vacant ? "vacant slot of gang" : use.kind} ${use.namespace}/${use.name}: ${count(
        use.milli / 1000,
      )} GPU"
      tabindex="-1"
      .style=${`height: ${use.milli / 10}%`}
      >${use.milli >= 450 ? mark : ""}</a
    >`;
  };
  const used = machine.uses.reduce((sum, use) => sum + use.milli, 0) / 1000;
  return html`<span
    class="cells"
    role="img"
    aria-label="${count(used)} of ${machine.gpus} GPUs in use"
    >${cardsOf(machine).map(
      (uses) => html`<span class="cell ${uses.length ? "" : "free"}">${uses.map(part)}</span>`,
    )}${machine.gpus > MAX_CELLS
      ? html`<small>+${count(machine.gpus - MAX_CELLS)}</small>`
      : nothing}</span
  >`;
}

export function groupBy(items, keyOf) {
  const groups = new Map();
  items.forEach((item) => groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]));
  return [...groups].sort(([one], [other]) => byName(one, other));
}

export const domainName = (path, from, to) =>
  path
    .slice(from, to)
    .map((value, i) => `${state.levels[from + i].split("/").pop()} ${value || "(none)"}`)
    .join(" · ");

/** Each item has a path. */
export function topology(items, keyOf, draw) {
  const depth = Math.max(0, state.levels.length - 1);
  const first = ([name]) => name;
  // A rack that is out of sight is not laid out, so it says how tall it will be.
  const rack = ([name, hosts]) =>
    html`<div
      class="card rack ${name ? "" : "alone"}"
      .style=${`contain-intrinsic-height: auto ${24 + 28 * hosts.length}px`}
    >
      ${name ? html`<h3>${name}</h3>` : nothing}
      <div class="hosts">${repeat(hosts, keyOf, draw)}</div>
    </div>`;
  const block = ([name, inBlock]) =>
    html`<section>
      ${name ? html`<h2>${name}</h2>` : nothing}
      <div class="racks">
        ${repeat(
          groupBy(inBlock, (item) => domainName(item.path, depth)),
          first,
          rack,
        )}
      </div>
    </section>`;
  return html`<div class="map">
    ${repeat(
      groupBy(items, (item) => domainName(item.path, 0, depth)),
      first,
      block,
    )}
  </div>`;
}

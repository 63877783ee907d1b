// The fleet, with a cell for each GPU, and one node of it.
import {
  badge,
  count,
  el,
  follow,
  heading,
  holderLink,
  href,
  meter,
  nodeLink,
  table,
} from "./dom.js";
import { choice, route, search, searchBox } from "./route.js";
import { action, list, state } from "./server.js";

const KINDS = { pod: "P", share: "S", claim: "C", gang: "G", lost: "!" };
const MAX_CELLS = 64;
const MAX_TENANTS = 16;
const PALETTE = 8;

const holderOf = (use) =>
  use.gang
    ? ["gang", use.namespace, use.gang]
    : [use.kind === "claim" ? "claim" : "pod", use.namespace, use.name];
const looks = new Map();

/** Tenants get colours in the order in which they are first drawn, and a mark that no other has if their name allows. */
function tenantLook(tenant) {
  if (!looks.has(tenant)) {
    const taken = new Set([...looks.values()].map(([, mark]) => mark));
    const marks = [...(tenant.slice(1).replace(/[^a-z0-9]/g, "") + "23456789")].map(
      (second) => tenant[0] + second,
    );
    looks.set(tenant, [
      `t${looks.size % PALETTE}`,
      marks.find((mark) => !taken.has(mark)) ?? marks[0],
    ]);
  }
  return looks.get(tenant);
}

/** One list of uses for each GPU: a whole one has one, a shared one its sharers, a free one none. */
function cardsOf(machine) {
  const whole = machine.uses
    .filter((use) => !use.group)
    .flatMap((use) => Array(Math.min(use.milli / 1000, MAX_CELLS)).fill([{ ...use, milli: 1000 }]));
  const groups = new Map();
  machine.uses
    .filter((use) => use.group)
    .forEach((use) => groups.set(use.group, [...(groups.get(use.group) ?? []), use]));
  const free = Math.max(0, Math.min(machine.gpus, MAX_CELLS) - whole.length - groups.size);
  return [...whole, ...groups.values(), ...Array(free).fill([])].slice(0, MAX_CELLS);
}

function cells(machine, byTenant, wanted = () => true) {
  const part = (use) => {
    const [colour, mark] =
      byTenant && use.kind !== "lost" ? tenantLook(use.namespace) : [use.kind, KINDS[use.kind]];
    const title = `${use.kind} ${use.namespace}/${use.name}: ${count(use.milli / 1000)} GPU`;
    return el(
      `a.part.${colour}${wanted(use) ? "" : ".dim"}`,
      {
        href: href(...(use.gang ? [] : ["holder"]), ...holderOf(use)),
        title,
        tabindex: -1,
        style: { height: `${use.milli / 10}%` },
      },
      use.milli >= 450 ? mark : "",
    );
  };
  const used = machine.uses.reduce((sum, use) => sum + use.milli, 0) / 1000;
  return el(
    "span.cells",
    { role: "img", "aria-label": `${count(used)} of ${machine.gpus} GPUs in use` },
    cardsOf(machine).map((uses) =>
      el(`span.cell${uses.length ? "" : ".free"}`, {}, uses.map(part)),
    ),
    machine.gpus > MAX_CELLS && el("small", {}, `+${count(machine.gpus - MAX_CELLS)}`),
  );
}

const unhealthy = (machine) =>
  machine.unhealthyGpus > 0 && el("span.badge.bad", {}, `${machine.unhealthyGpus} unhealthy`);

const pool = (each) =>
  el(
    "div.card.pool",
    {},
    el(
      "h2",
      {},
      each.name,
      el("small", {}, `${count(each.nodes)} ${each.nodes === 1 ? "node" : "nodes"}`),
    ),
    el("p", {}, el("strong", {}, count(each.used)), ` of ${count(each.capacity)} GPUs used`),
    meter(each.used, each.capacity),
    el("small", {}, `${count(each.free)} free · ${count(each.fragmented)} idle on shared GPUs`),
  );

function groupBy(items, keyOf) {
  const groups = new Map();
  items.forEach((item) => groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]));
  return [...groups].sort(([one], [other]) => one.localeCompare(other, "en", { numeric: true }));
}

const domainName = (path, from, to) =>
  path
    .slice(from, to)
    .map((value, i) => `${state.levels[from + i].split("/").pop()} ${value || "(none)"}`)
    .join(" · ");

/** Draws items under their blocks and racks. Each has a path. */
export function topology(container, items, keyOf, draw, stampOf) {
  const depth = Math.max(0, state.levels.length - 1);
  const same = () => true;
  const blocks = groupBy(items, (item) => domainName(item.path, 0, depth));
  const sections = follow(
    container,
    blocks,
    ([name]) => name,
    ([name]) => el("section", {}, name && el("h2", {}, name), el("div.racks")),
    same,
  );
  for (const [block, inBlock] of blocks) {
    const racks = groupBy(inBlock, (item) => domainName(item.path, depth));
    const cards = follow(
      sections.get(block).element.lastChild,
      racks,
      ([name]) => name,
      ([name]) =>
        el(`div.card.rack${name ? "" : ".alone"}`, {}, name && el("h3", {}, name), el("div.hosts")),
      same,
    );
    racks.forEach(([rack, inRack]) =>
      follow(cards.get(rack).element.lastChild, inRack, keyOf, draw, stampOf),
    );
  }
}

export function fleet(root) {
  const [pools, legend, map, empty] = [
    el("div.pools"),
    el("div.legend"),
    el("div.map"),
    el("p.empty.card"),
  ];
  const stamps = new WeakMap();
  root.append(
    heading(
      "Fleet",
      "Each cell is one GPU. A share is drawn to scale.",
      searchBox("Search nodes, tenants, holders"),
      choice("Show", "show", [
        ["", "all nodes"],
        ["free", "with a free GPU"],
        ["sick", "not Ready or unhealthy"],
        ...Object.keys(KINDS).map((kind) => [kind, `with kind ${kind}`]),
      ]),
      choice("Colour by", "colour", [
        ["", "kind"],
        ["tenant", "tenant"],
      ]),
    ),
    pools,
    legend,
    map,
    empty,
  );
  return () => {
    const { query } = route();
    const [matches, show, byTenant] = [
      search(),
      query.get("show"),
      query.get("colour") === "tenant",
    ];
    const about = (machine) => [machine.name, machine.className, ...machine.path];
    const isWanted = (machine) => (use) =>
      matches(...about(machine), `${use.namespace}/${use.name}`, use.gang);
    const shown =
      {
        free: (each) => cardsOf(each).some((uses) => !uses.length),
        sick: (each) => each.state !== "Ready" || each.unhealthyGpus > 0,
      }[show] ?? ((each) => !show || each.uses.some((use) => use.kind === show));
    const machines = list("nodes").filter(
      (each) => shown(each) && (matches(...about(each)) || each.uses.some(isWanted(each))),
    );
    const tenants = byTenant
      ? [...new Set(machines.flatMap((each) => each.uses.map((use) => use.namespace)))].sort()
      : [];
    const keys = byTenant
      ? tenants.slice(0, MAX_TENANTS).map((tenant) => [...tenantLook(tenant), tenant])
      : Object.entries(KINDS).map(([kind, mark]) => [kind, mark, kind]);
    follow(pools, list("classes"), (each) => each.name, pool);
    follow(
      legend,
      [...keys, ["", "", "free"]],
      String,
      ([colour, mark, name]) =>
        el(
          "span",
          {},
          el(
            `span.cell${colour ? "" : ".free"}`,
            {},
            colour && el(`span.part.${colour}`, {}, mark),
          ),
          name,
        ),
      String,
    );
    const stampOf = (machine) => {
      if (stamps.get(machine)?.query !== `${query}`) stamps.set(machine, { query: `${query}` });
      return stamps.get(machine);
    };
    topology(
      map,
      machines,
      (each) => each.name,
      (each) =>
        el(
          "div.host",
          {},
          nodeLink(each.name),
          cells(each, byTenant, isWanted(each)),
          each.state !== "Ready" && badge(each.state),
          unhealthy(each),
          each.keptFor && el("span.badge", { title: `kept for ${each.keptFor}` }, "Kept"),
        ),
      stampOf,
    );
    empty.hidden = machines.length > 0;
    empty.textContent = list("nodes").length
      ? "No node matches."
      : "No node has a GPU. Run `berth doctor` to see what is missing.";
  };
}

export const usesTable = (whenEmpty) =>
  table(
    [
      [
        "Holder",
        (use) =>
          holderLink(
            ...(use.gang && use.gang !== use.name
              ? ["pod", use.namespace, use.name]
              : holderOf(use)),
          ),
      ],
      [
        "Kind",
        (use) =>
          use.gang
            ? el("a", { href: href("gang", use.namespace, use.gang) }, `gang ${use.gang}`)
            : badge(use.kind),
      ],
      ["GPUs", (use) => count(use.milli / 1000)],
      ["Node", (use) => nodeLink(use.node)],
      [
        "GPU group",
        (use) =>
          use.group &&
          el("a", { href: `#/groups?q=${encodeURIComponent(use.group)}` }, use.group.slice(0, 8)),
      ],
    ],
    (use) => use,
    whenEmpty,
  );

export function node(root, name) {
  const summary = el("div");
  const uses = usesTable("Nothing holds a GPU here.");
  root.append(
    heading(
      `Node ${name}`,
      "",
      el(
        "a.button",
        { href: `#/what-if?cordon=${encodeURIComponent(name)}` },
        "What if it were cordoned?",
      ),
      action("Sync its groups", "sync", { node: name }),
    ),
    summary,
    uses.element,
  );
  return () => {
    const machine = state.lists.nodes?.get(name);
    follow(
      summary,
      [machine],
      () => name,
      () =>
        !machine
          ? el("p.empty.card", {}, "There is no such node with GPUs.")
          : el(
              "div.card.summary",
              {},
              cells(machine, false),
              badge(machine.state),
              unhealthy(machine),
              [
                machine.className,
                domainName(machine.path, 0),
                machine.keptFor && `freed GPUs are kept for ${machine.keptFor}`,
              ]
                .filter(Boolean)
                .join(" · "),
            ),
    );
    uses.show(machine?.uses ?? []);
  };
}

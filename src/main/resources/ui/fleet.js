// The fleet, with a cell for each GPU.
import { namespacesUnder } from "./budgets.js";
import { badge, count, empty, heading, holderLink, meter, nodeLink, view } from "./cells.js";
import {
  cardsOf,
  cells,
  domainName,
  isOverdrawn,
  KINDS,
  tenantLook,
  topology,
  troubles,
} from "./gpus.js";
import { guard, html, nothing } from "./lit.js";
import { isStricken } from "./lists.js";
import { choice, parameter, route, search, searchBox, setParameter } from "./route.js";
import { list, state } from "./state.js";

const MAX_TENANTS = 16;
const MAX_TROUBLES = 8;
const FILTERS = {
  "": ["all nodes", () => true],
  free: [
    "with a free GPU",
    (each) =>
      !["NotReady", "Cordoned"].includes(each.state) && cardsOf(each).some((uses) => !uses.length),
  ],
  sick: [
    "not Ready or unhealthy",
    (each) => each.state === "NotReady" || each.unhealthyGpus > 0 || isOverdrawn(each),
  ],
  cordoned: ["cordoned", (each) => each.state === "Cordoned"],
  tainted: ["tainted", (each) => each.state === "Tainted"],
  ...Object.fromEntries(
    Object.keys(KINDS).map((kind) => [
      kind,
      [`with kind ${kind}`, (each) => each.uses.some((use) => use.kind === kind)],
    ]),
  ),
};

const pool = (each) =>
  html`<div class="card pool">
    <h2>${each.name}<small>${count(each.nodes)} ${each.nodes === 1 ? "node" : "nodes"}</small></h2>
    <p><strong>${count(each.used)}</strong> of ${count(each.capacity)} GPUs used</p>
    ${meter(each.used, each.capacity).view}
    <small>${count(each.free)} free · ${count(each.fragmented)} idle on shared GPUs</small>
    ${(each.claimable ?? each.free) === each.free
      ? nothing
      : html`<small
          >Its GPUClass shows ${count(each.claimable)} free: it counts whole units, on nodes that a
          claim can use.</small
        >`}
  </div>`;

/** What has no cell, or looks well in one. */
function trouble() {
  const all = [
    ...list("claims")
      .filter((each) => each.phase === "Lost")
      .map((each) => [
        badge("Lost"),
        " claim ",
        holderLink("claim", each.namespace, each.name),
        ` holds no GPU. ${each.message}`,
      ]),
    ...list("gangs")
      .filter(isStricken)
      .map((each) => [
        "gang ",
        holderLink("gang", each.namespace, each.name),
        " ",
        badge("a host has failed", "bad"),
        " ",
        each.message,
      ]),
    ...list("nodes")
      .filter(isOverdrawn)
      .map((each) => ["node ", nodeLink(each.name), " ", troubles(each)]),
  ];
  return all.length === 0
    ? nothing
    : html`<ul class="card trouble">
        ${all.slice(0, MAX_TROUBLES).map((each) => html`<li>${view(each)}</li>`)}${all.length >
        MAX_TROUBLES
          ? html`<li>and ${all.length - MAX_TROUBLES} more</li>`
          : nothing}
      </ul>`;
}

function legend(machines, byTenant) {
  const keys = byTenant
    ? [...new Set(machines.flatMap((each) => each.uses.map((use) => use.namespace)))]
        .sort()
        .slice(0, MAX_TENANTS)
        .map((tenant) => [...tenantLook(tenant), tenant])
    : Object.entries(KINDS).map(([kind, mark]) => [kind, mark, kind]);
  return html`<div class="legend">
    ${keys.map(
      ([colour, mark, name]) =>
        html`<span
          ><span class="cell"><span class="part ${colour}">${mark}</span></span
          >${name}</span
        >`,
    )}<span><span class="cell free"></span>free</span>
  </div>`;
}

function map() {
  const [matches, byTenant, budget] = [
    search(),
    parameter("colour") === "tenant",
    parameter("budget"),
  ];
  const tenants = namespacesUnder(budget);
  const badges = (each) => [
    each.state !== "Ready" && badge(each.state),
    ...troubles(each),
    each.keptFor && badge(`Kept for ${each.keptFor}`),
  ];
  const about = (each) => [
    each.name,
    each.className,
    domainName(each.path, 0),
    ...badges(each).map((one) => one?.text ?? ""),
  ];
  const isWanted = (machine) => (use) =>
    (!budget || tenants.has(use.namespace)) &&
    (!matches.active || matches(...about(machine), `${use.namespace}/${use.name}`, use.gang));
  const [, shown] = FILTERS[parameter("show")] ?? FILTERS[""];
  const machines = list("nodes").filter(
    (each) =>
      shown(each) &&
      ((!budget && (!matches.active || matches(...about(each)))) || each.uses.some(isWanted(each))),
  );
  const filter = `${route().query} ${[...tenants]}`;
  const host = (each) =>
    guard(
      [each, filter],
      () =>
        html`<div class="host">
          ${view(nodeLink(each.name))}${cells(each, byTenant, isWanted(each))}${view(badges(each))}
        </div>`,
    );
  return html`<div class="pools">${list("classes").map(pool)}</div>
    ${trouble()} ${legend(machines, byTenant)}
    ${machines.length
      ? topology(machines, (each) => each.name, host)
      : empty(
          list("nodes").length
            ? "No node matches."
            : "No node has a GPU. Run `berth doctor` to see what is missing.",
        )}`;
}

export const fleet = () =>
  html`${heading(
    "Fleet",
    "Each cell is one GPU. A share is drawn to scale.",
    parameter("budget") &&
      html`<button type="button" @click=${() => setParameter("budget", "")}>
        Budget ${parameter("budget")} ✕
      </button>`,
    searchBox("Search nodes, tenants, holders"),
    choice(
      "Show",
      "show",
      Object.entries(FILTERS).map(([value, [text]]) => [value, text]),
    ),
    choice("Colour by", "colour", [
      ["", "kind"],
      ["tenant", "tenant"],
    ]),
  )}
  ${guard([state.version, location.hash], map)}`;

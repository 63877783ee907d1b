// The budgets: what each may have, what is left, and its share.
import { badge, count, heading, link, meter, objectKey, searchedTable, view } from "./cells.js";
import { html } from "./lit.js";
import { href, searchBox } from "./route.js";
import { list } from "./state.js";

const namespaceOf = (budget) => budget.replace(/ \(default\)$/, "");

/** Each budget is listed after its parent. */
export function namespacesUnder(name) {
  const names = new Set([name]);
  list("budgets").forEach((each) => names.has(each.parent) && names.add(each.name));
  return new Set([...names].map(namespaceOf));
}

export function limit({ key, used, limit: most, left, leftUnder }, budget) {
  const amounts = `${count(used)} of ${count(most)}`;
  const rest = `${count(left)} left${leftUnder === budget ? "" : ` under ${leftUnder}`}`;
  const state = used >= most && badge(used > most ? "Over" : most === 0 ? "None allowed" : "Full");
  return {
    text: [key, amounts, rest, state.text].join(" "),
    view: html`<div class="limit">
      <code>${key}</code>${meter(used, most).view}<span>${amounts}</span
      ><span>${rest} ${view(state)}</span>
    </div>`,
  };
}

export function share(each) {
  const tiers = ["Guaranteed", "Fair", "Spare"]
    .map((tier) => [tier, each[tier.toLowerCase()]])
    .filter(([, gpus]) => gpus > 0)
    .map(([tier, gpus]) =>
      badge(`${count(gpus)} ${tier}`, tier === "Guaranteed" ? "good" : "plain"),
    );
  const text = `guarantee ${count(each.guarantee)}, share ${count(each.share)}`;
  return {
    text: [each.pool, text, ...tiers.map((tier) => tier.text)].join(" "),
    view: html`<div class="names">
      <code>${each.pool}</code><span>${text}</span>${view(tiers)}
    </div>`,
  };
}

export const hours = ({ gpuHours, allowance }) =>
  gpuHours == null
    ? "unknown"
    : `${gpuHours.toFixed(1)}${allowance == null ? "" : ` of ${count(allowance)}`}`;

const problem = (text) => text && { text, view: html`<p class="error">${text}</p>` };

const COLUMNS = [
  [
    "Budget",
    ({ name, depth }) => ({
      text: name,
      view: html`<span .style=${`padding-left: ${Math.min(depth, 6) * 1.4}em`}
        >${depth > 0 ? "└\u00a0" : ""}<a
          href=${`#/fleet?${new URLSearchParams({ colour: "tenant", budget: name })}`}
          >${name}</a
        ></span
      >`,
    }),
  ],
  [
    "GPUs used, by key",
    (each) => [
      each.limits.map((one) => limit(one, each.name)),
      each.limits.length === 0 && "no limit of its own",
      problem(each.problem),
    ],
  ],
  ["Shares and tiers", (each) => [each.shares.map(share), problem(each.overcommitted)]],
  ["GPU-hours", hours],
  ["As a tenant", (each) => link("open", href("tenant", namespaceOf(each.name)))],
];

export const budgets = () =>
  html`${heading("Budgets", "What a tenant uses also counts in each budget above it.", searchBox())}
  ${searchedTable(
    COLUMNS,
    list("budgets"),
    objectKey,
    "There are no budgets, so no tenant has a limit. A GPUBudget with a namespace’s name gives it one.",
  )}`;

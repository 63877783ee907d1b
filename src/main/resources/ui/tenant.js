// One namespace, as anybody who may view it sees it.
import { hours, limit, share } from "./budgets.js";
import {
  age,
  answered,
  badge,
  count,
  dueAt,
  empty,
  heading,
  holderLink,
  objectKey,
  section,
  summary,
  table,
  view,
  why,
} from "./cells.js";
import { CLAIM_COLUMNS } from "./lists.js";
import { html, nothing } from "./lit.js";
import { answerTo, withQuery } from "./requests.js";
import { switchTo } from "./session.js";
import { state } from "./state.js";

const quota = (namespace, own) =>
  html`${summary(
      `${count(own.used)} GPUs in use`,
      `GPU-hours in this period: ${hours(own)}`,
      own.problem && badge(own.problem, "bad"),
    )}
    <div class="card padded">
      ${view([
        own.limits.map((each) => limit(each, namespace)),
        own.limits.length === 0 && "It has no limit.",
        own.shares.map(share),
      ])}
    </div>`;

const status = ({ namespace, quota: own, waiting, claims, classes }) =>
  html` ${own
    ? quota(namespace, own)
    : empty("It has no GPUQuota. Berth keeps one while a namespace has a budget or a waiter.")}
  ${section(
    "Waiting",
    table(
      [
        ["Kind", (each) => each.kind],
        ["Name", (each) => holderLink(each.kind, namespace, each.name)],
        ["Position", (each) => `${each.position ?? "unknown"}`],
        ["Expected start", (each) => dueAt(each.expectedStart)],
        ["Tier", (each) => badge(each.tier)],
        ["Age", (each) => age(each.created)],
        ["Why", why],
      ],
      waiting,
      objectKey,
      "Nothing waits.",
    ),
  )}
  ${claims.length ? section("Claims", table(CLAIM_COLUMNS, claims, objectKey)) : nothing}
  ${classes.length
    ? section(
        "GPU classes",
        table(
          [
            ["Class", (each) => each.name],
            ["Free", (each) => count(each.free)],
            ["Most on one node", (each) => count(each.maxFreePerNode)],
          ],
          classes,
          objectKey,
        ),
      )
    : nothing}`;

function change(event) {
  event.preventDefault();
  switchTo(event.target.elements.other.value);
}

export function tenant(namespace = "") {
  const own = state.user.namespace;
  return html`${heading(
    `Namespace ${own || namespace}`,
    "A position counts only the waiters that compete for the same GPUs or budget.",
    own &&
      html`<form class="tools" @submit=${change}>
        <input
          id="other"
          aria-label="Another namespace"
          placeholder="Another namespace"
          required
        /><button>Open</button>
      </form>`,
  )}
  ${own ? status(state.tenant) : answered(answerTo(withQuery("tenant", { namespace })), status)}`;
}

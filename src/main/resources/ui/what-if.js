// What Berth would do with a manifest, or with a node cordoned.
import { answered, badge, heading, section, table, why } from "./cells.js";
import { guard, html, live, nothing } from "./lit.js";
import { call, withQuery } from "./requests.js";
import { parameter } from "./route.js";
import { list, redraw, state } from "./state.js";

const EXAMPLE = `apiVersion: v1
kind: Pod
metadata: {name: trial}
spec:
  containers:
    - name: main
      resources: {limits: {nvidia.com/gpu: 2}}`;

const COLUMNS = [
  ["Object", (row) => row.objects],
  ["Would", (row) => badge(row.would)],
  ["Node", (row) => row.nodes],
  ["Tier", (row) => badge(row.tier)],
  ["Why", why],
];

/** By history entry, so that Back finds what was pasted and answered. A new entry starts from the last manifest. */
const drafts = new Map();
let last;

export function forgetDraft() {
  drafts.clear();
  last = null;
}

async function run(draft) {
  const answer = (draft.answer = {});
  redraw();
  const body = { manifest: draft.manifest, cordon: draft.cordon.trim() };
  Object.assign(
    answer,
    await call("POST", withQuery("plan", { namespace: state.user.namespace }), body).then(
      (value) => ({ value }),
      (error) => ({ error: error.message }),
    ),
  );
  redraw();
}

const rows = (all) => table(COLUMNS, all, (_, index) => index);

const forecast = (value) =>
  html`<p class="card summary"><strong>${value.summary}</strong></p>
    ${value.rows.length ? rows(value.rows) : nothing}
    ${value.waitingAlready.length
      ? section("Waiting already", rows(value.waitingAlready))
      : nothing}`;

export function whatIf() {
  const { mayAct, namespace } = state.user;
  const may = mayAct || Boolean(namespace);
  if (!drafts.has(history.state)) {
    const fresh = {
      manifest: parameter("cordon") ? "" : (last?.manifest ?? ""),
      cordon: parameter("cordon"),
    };
    drafts.set(history.state, fresh);
    if (fresh.cordon && may) setTimeout(() => run(fresh));
  }
  const draft = (last = drafts.get(history.state));
  const submit = (event) => {
    event.preventDefault();
    run(draft);
  };
  return html`${heading(
      "What if",
      namespace
        ? "Checks a manifest against what is left of your budget. Nothing is changed."
        : "Runs Berth’s own placement on a copy of the cluster. Nothing is changed.",
    )}
    <form class="card what-if" @submit=${submit}>
      <label for="manifest">What you would give to kubectl apply, as YAML or JSON</label>
      <textarea
        id="manifest"
        rows="10"
        spellcheck="false"
        placeholder=${EXAMPLE}
        .value=${live(draft.manifest)}
        @input=${(event) => (draft.manifest = event.target.value)}
      ></textarea>
      <div class="tools">
        ${namespace
          ? nothing
          : html`<label
                >Cordon a node
                <input
                  id="cordon"
                  list="nodes"
                  placeholder="none"
                  .value=${live(draft.cordon)}
                  @input=${(event) => (draft.cordon = event.target.value)}
              /></label>
              <datalist id="nodes">
                ${guard([state.lists.nodes], () =>
                  list("nodes").map((each) => html`<option value=${each.name}></option>`),
                )}
              </datalist>`}
        <button class="primary" ?disabled=${!may}>Show what would happen</button>
        ${may ? nothing : html`<small>This needs the ClusterRole berth-operator.</small>`}
      </div>
    </form>
    <div id="forecast" aria-live="polite">
      ${draft.answer ? answered(draft.answer, forecast) : nothing}
    </div>`;
}

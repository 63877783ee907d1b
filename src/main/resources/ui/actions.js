// The buttons with which an operator acts. Each says how that went.
import { html, nothing } from "./lit.js";
import { call } from "./requests.js";
import { item, list, redraw, state } from "./state.js";

/** Long enough for a decision to be written, watched and published. */
const OUTCOME_AFTER = 2500;
let next;

function say(text, then = () => say(""), after = 10_000) {
  clearTimeout(next);
  state.toast = text;
  if (text) next = setTimeout(then, after);
  redraw();
}

function action(label, path, body, outcome) {
  const act = () =>
    call("POST", path, body).then(
      ({ done }) =>
        say(
          done,
          () =>
            say(state.connected ? outcome() : "Berth does not answer, so the outcome is unknown."),
          OUTCOME_AFTER,
        ),
      (error) => say(`Refused: ${error.message}`),
    );
  const { mayAct } = state.user;
  return {
    text: "",
    view: html`<button
      type="button"
      @click=${act}
      ?disabled=${!mayAct}
      title=${mayAct ? nothing : "This needs the ClusterRole berth-operator."}
    >
      ${label}
    </button>`,
  };
}

export const retry = ({ kind, namespace, name }) =>
  action("Retry", "retry", { kind, namespace, name }, () => {
    const wait = item("waiting", `${kind}/${namespace}/${name}`);
    return `After the retry, ${kind} ${namespace}/${name} ${wait ? `still waits: ${wait.reason}` : "no longer waits"}.`;
  });

/** Of one group, or of all on a node. */
export const sync = (label, { group, node }) =>
  action(label, "sync", { group, node }, () => {
    const left = list("groups").filter((each) => each.id === group || each.node === node);
    return `After the sync: ${left.map((each) => `group ${each.id.slice(0, 8)} is ${each.state}`).join(", ") || "no shared GPU is left"}.`;
  });

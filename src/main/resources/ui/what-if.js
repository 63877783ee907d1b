// What Berth would do with a manifest, or with a node cordoned.
import { badge, el, follow, heading, nodeLink, table } from "./dom.js";
import { route } from "./route.js";
import { call, list, state } from "./server.js";

const EXAMPLE = `apiVersion: v1
kind: Pod
metadata: {name: trial, namespace: default}
spec:
  containers:
    - name: main
      resources: {limits: {nvidia.com/gpu: 2}}`;
const FATES = {
  placed: "Placed",
  moved: "Moved",
  lost: "Lost",
  waiting: "Waits",
  ignored: "Left alone",
};

export function whatIf(root) {
  const manifest = el("textarea", {
    id: "manifest",
    rows: 10,
    spellcheck: "false",
    placeholder: EXAMPLE,
  });
  const cordon = el("input", {
    id: "cordon",
    list: "nodes",
    value: route().query.get("cordon"),
    placeholder: "none",
  });
  const [nodes, result] = [
    el("datalist", { id: "nodes" }),
    el("div", { id: "forecast", "aria-live": "polite" }),
  ];
  const rows = table(
    [
      [
        "Object",
        (item) => `${item.kind} ${item.namespace ? `${item.namespace}/` : ""}${item.name}`,
      ],
      ["Outcome", (item) => badge(item.fate)],
      [
        "Node",
        (item) => [
          item.from &&
            item.from !== item.node && [nodeLink(item.from), " → ", !item.node && "none"],
          nodeLink(item.node),
        ],
      ],
      ["Why", (item) => el("span.why", {}, badge(item.reason), item.message)],
    ],
    (item) => item,
    "Nothing would change, and nothing would wait.",
  );
  const run = async (event) => {
    event?.preventDefault();
    result.replaceChildren(el("p.empty", {}, "Working it out…"));
    result.replaceChildren(
      await call("POST", "plan", { manifest: manifest.value, cordon: cordon.value.trim() }).then(
        (forecast) =>
          rows.show(
            Object.entries(FATES).flatMap(([name, fate]) =>
              forecast[name].map((item) => ({ ...item, fate })),
            ),
          ),
        (error) => el("p.error.card.summary", { role: "alert" }, error.message),
      ),
    );
  };
  const { mayAct } = state.user;
  root.append(
    heading("What if", "Runs Berth’s own placement on a copy of the cluster. Nothing is changed."),
    el(
      "form.card.what-if",
      { onsubmit: run },
      el(
        "label",
        { for: "manifest" },
        "Add pods, Deployments, Jobs, claims, budgets or nodes, as YAML or JSON",
      ),
      manifest,
      el(
        "div.tools",
        {},
        el("label", {}, "Cordon a node", cordon, nodes),
        el("button.primary", { disabled: !mayAct }, "Show what would happen"),
        !mayAct && el("small", {}, "This needs the ClusterRole berth-operator."),
      ),
    ),
    result,
  );
  if (cordon.value && mayAct) run();
  return () =>
    follow(
      nodes,
      list("nodes").map((each) => each.name),
      String,
      (name) => el("option", { value: name }),
    );
}

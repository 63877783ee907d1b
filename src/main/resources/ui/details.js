// One holder or waiter, with the same explanation as `berth why`.
import {
  age,
  badge,
  count,
  el,
  follow,
  heading,
  holderLink,
  href,
  nodeLink,
  table,
} from "./dom.js";
import { topology, usesTable } from "./fleet.js";
import { action, call, list, state } from "./server.js";

function describe(why) {
  const ahead = table(
    [
      ["Kind", (item) => item.kind],
      ["Name", (item) => holderLink(item.kind, item.namespace, item.name)],
      ["Age", (item) => age(item.created)],
      ["Reason", (item) => badge(item.reason)],
    ],
    (item) => item,
    "",
  );
  return el(
    "div.explanation",
    {},
    el(
      "div.card.summary",
      {},
      el("p", {}, `${why.subject} ${why.state}.`),
      why.reason && el("p.why", {}, badge(why.reason), why.message),
      why.ignoredRequests.map((each) => el("p.why", {}, badge("RequestIgnored"), each)),
    ),
    why.remedies.length > 0 && [
      el("h2", {}, "The smallest change that would let it in"),
      el(
        "ul.card.remedies",
        {},
        why.remedies.map((each) => el("li", {}, each)),
      ),
    ],
    why.holders.length > 0 && [
      el("h2", {}, "Who holds what it needs"),
      usesTable("").show(why.holders),
    ],
    why.aheadCount > 0 && [
      el("h2", {}, `Ahead of it: ${count(why.aheadCount)}`),
      ahead.show(why.ahead),
    ],
  );
}

/** Asks again when the object's own row has changed, and not for every change to the cluster. */
function explanation(kind, namespace, name) {
  const element = el("div", {}, el("p.empty", {}, "Asking…"));
  let asked = null;
  const update = async (stamp) => {
    if (stamp === asked) return;
    asked = stamp;
    const answer = await call("GET", `why?${new URLSearchParams({ kind, namespace, name })}`).then(
      describe,
      (error) => el("p.empty.card", {}, error.message),
    );
    if (stamp === asked) element.replaceChildren(answer);
  };
  return { element, update };
}

export function holder(root, kind, namespace, name) {
  const why = explanation(kind, namespace, name);
  const uses = usesTable("");
  const held = el("div", {}, el("h2", {}, "What it holds"), uses.element);
  const retry = action("Retry", "retry", { kind, namespace, name });
  root.append(heading(`${kind} ${namespace}/${name}`, "", retry), why.element, held);
  return () => {
    const own = list("nodes")
      .flatMap((each) => each.uses)
      .filter(
        (use) =>
          use.namespace === namespace &&
          use.name === name &&
          (use.kind === "claim") === (kind === "claim"),
      );
    const wait = state.lists.waiting?.get(`${kind}/${namespace}/${name}`);
    uses.show(own);
    held.hidden = own.length === 0;
    retry.hidden = !wait;
    why.update(JSON.stringify([own, wait]));
  };
}

export function gang(root, namespace, name) {
  const [summary, map] = [el("div"), el("div.map")];
  const why = explanation("gang", namespace, name);
  const retry = action("Retry", "retry", { kind: "gang", namespace, name });
  root.append(heading(`gang ${namespace}/${name}`, "", retry), summary, why.element, map);
  const rank = (each, several) =>
    el(
      `${each.pod ? "a" : "span"}.rank.${each.pod ? "gang" : "vacant"}`,
      { href: each.pod && href("holder", "pod", namespace, each.pod), title: each.pod || "vacant" },
      `${several ? `${each.set} ` : ""}${each.rank}`,
    );
  return () => {
    const item = state.lists.gangs?.get(`${namespace}/${name}`);
    const ranks = item?.ranks.filter((each) => !each.done) ?? [];
    const several = ranks.some((each) => each.set !== ranks[0].set);
    const hosts = new Map();
    ranks.forEach(
      (each) =>
        hosts.get(each.node)?.ranks.push(each) ?? hosts.set(each.node, { ...each, ranks: [each] }),
    );
    follow(
      summary,
      item ? [item] : [],
      () => name,
      () =>
        el(
          "div.card.summary",
          {},
          badge(item.phase),
          [item.owner || "plain pods", `${count(item.size)} pods`, item.domain]
            .filter(Boolean)
            .join(" · "),
          ranks.length > 0 && el("small", {}, "Numbers are ranks. A dashed one has no pod."),
        ),
    );
    topology(
      map,
      [...hosts.values()],
      (host) => host.node,
      (host) =>
        el(
          "div.host",
          {},
          nodeLink(host.node) || "no host",
          el(
            "span.cells",
            {},
            host.ranks.map((each) => rank(each, several)),
          ),
        ),
      () => item,
    );
    retry.hidden = why.element.hidden = Boolean(item) && !item.reason;
    why.update(JSON.stringify([item?.phase, item?.reason, item?.message]));
  };
}

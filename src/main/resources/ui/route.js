// What the address bar says. Every view, filter and search is in it, so any can be shared.
import { el } from "./dom.js";

export function route() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const decode = (part) => new URLSearchParams(`x=${part.replaceAll("+", "%2B")}`).get("x");
  const [view, ...names] = path.split("/").map(decode);
  return { path, view: view || "fleet", names, query: new URLSearchParams(query) };
}

function setQuery(name, value) {
  const { path, query } = route();
  if (value) query.set(name, value);
  else query.delete(name);
  history.replaceState(null, "", `#/${path || "fleet"}${query.size ? `?${query}` : ""}`);
  dispatchEvent(new Event("filter"));
}

export const searchBox = (label) =>
  el("input", {
    type: "search",
    id: "search",
    placeholder: `${label}  ( / )`,
    "aria-label": label,
    value: route().query.get("q"),
    oninput: (event) => setQuery("q", event.target.value),
  });

export const choice = (label, name, options) =>
  el(
    "label",
    {},
    label,
    el(
      "select",
      { name, onchange: (event) => setQuery(name, event.target.value) },
      options.map(([value, text]) =>
        el("option", { value, selected: value === (route().query.get(name) ?? "") }, text),
      ),
    ),
  );

/** A test of whether some texts have every word that is searched for. */
export function search() {
  const words = (route().query.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (...texts) => words.every((word) => texts.join(" ").toLowerCase().includes(word));
  return Object.assign(matches, { active: words.length > 0 });
}

// What the address bar says. Every view, filter and search is in it, so any can be shared.
import { html, live } from "./lit.js";
import { redraw } from "./state.js";

export function route() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const decode = (part) => new URLSearchParams(`x=${part.replaceAll("+", "%2B")}`).get("x");
  const [view, ...names] = path.split("/").map(decode);
  return { path, view, names, query: new URLSearchParams(query) };
}

export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
export const parameter = (name) => route().query.get(name) ?? "";

export function setParameter(name, value) {
  const { path, query } = route();
  if (value) query.set(name, value);
  else query.delete(name);
  history.replaceState(history.state, "", `#/${path}${query.size ? `?${query}` : ""}`);
  redraw();
}

export const searchBox = (label = "Search") =>
  html`<input
    type="search"
    id="search"
    placeholder="${label}  ( / )"
    aria-label=${label}
    .value=${live(parameter("q"))}
    @input=${(event) => setParameter("q", event.target.value)}
  />`;

export const choice = (label, name, options) =>
  html`<label
    >${label}
    <select name=${name} @change=${(event) => setParameter(name, event.target.value)}>
      ${options.map(
        ([value, text]) =>
          html`<option value=${value} .selected=${live(value === parameter(name))}>
            ${text}
          </option>`,
      )}
    </select></label
  >`;

/** A test of whether some texts have every word that is searched for. A word that ends in a slash is a whole namespace. */
export function search() {
  const words = parameter("q").toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (...texts) => {
    const all = ` ${texts.join(" ").toLowerCase()}`;
    return words.every((word) => all.includes(word.endsWith("/") ? ` ${word}` : word));
  };
  return Object.assign(matches, { active: words.length > 0 });
}

const places = new Map();
let entry;

/** Draws the view of a new address at its top, and that of an earlier one where it was left. */
export function arrive() {
  if (!history.state) history.replaceState(Math.random(), "");
  entry = history.state;
  const place = places.get(entry) ?? 0;
  redraw();
  document.querySelector("main").focus({ preventScroll: true });
  scrollTo(0, place);
}

history.scrollRestoration = "manual";
// The address changes a moment before the view does.
const notePlace = () => history.state === entry && places.set(entry, scrollY);
addEventListener("scroll", notePlace);
addEventListener("click", notePlace, true);

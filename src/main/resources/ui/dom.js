// Builds elements. Strings only ever become text nodes.

export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style")
      Object.entries(value).forEach(([rule, to]) => element.style.setProperty(rule, to));
    else if (value !== false && value != null)
      element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...children.flat(2).filter((child) => child != null && child !== false));
  return element;
}

const drawn = new WeakMap();

/** Makes a container's children follow a list. Only changed items are drawn again, which keeps focus. */
export function follow(container, items, keyOf, draw, stampOf = (item) => item) {
  const before = drawn.get(container) ?? new Map();
  const now = new Map();
  for (const item of items) {
    const old = before.get(keyOf(item));
    const stamp = stampOf(item);
    now.set(keyOf(item), old && old.stamp === stamp ? old : { stamp, element: draw(item) });
  }
  before.forEach((old, key) => now.get(key) === old || old.element.remove());
  let next = container.firstChild;
  for (const { element } of now.values()) {
    if (element === next) next = next.nextSibling;
    else container.insertBefore(element, next);
  }
  drawn.set(container, now);
  return now;
}

const MAX_ROWS = 300;

/** A table that follows a list. Each column is a heading and a function from an item to its cell. */
export function table(columns, keyOf, whenEmpty, stampOf) {
  const body = el("tbody");
  const grid = el(
    "table",
    {},
    el(
      "thead",
      {},
      el(
        "tr",
        {},
        columns.map(([name]) => el("th", { scope: "col" }, name)),
      ),
    ),
    body,
  );
  const note = el("p.empty");
  const row = (item) =>
    el(
      "tr",
      {},
      columns.map(([, cell]) => el("td", {}, cell(item))),
    );
  return {
    element: el("div.card", {}, grid, note),
    show(items, empty = whenEmpty) {
      follow(body, items.slice(0, MAX_ROWS), keyOf, row, stampOf);
      grid.hidden = items.length === 0;
      note.hidden = items.length > 0 && items.length <= MAX_ROWS;
      note.textContent = items.length
        ? `The first ${MAX_ROWS} of ${count(items.length)}. Search to see others.`
        : empty;
      return this.element;
    },
  };
}

export const count = (number) => number.toLocaleString("en", { maximumFractionDigits: 3 });
export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
export const nodeLink = (name) => (name ? el("a", { href: href("node", name) }, name) : "");
export const holderLink = (kind, namespace, name) =>
  el(
    "a",
    {
      href: href(
        kind === "gang" ? "gang" : "holder",
        ...(kind === "gang" ? [] : [kind]),
        namespace,
        name,
      ),
    },
    `${namespace}/${name}`,
  );

const TONES = {
  good: ["Ready", "Attached", "Released", "Open", "Bound", "Placed", "Ungated"],
  bad: [
    "NotReady",
    "PartlyReleased",
    "Lost",
    "Closed",
    "HostFailed",
    "WriteFailed",
    "InvalidGang",
    "InvalidRequest",
    "Deleting",
  ],
};

export function badge(word) {
  const tone = Object.keys(TONES).find((each) => TONES[each].includes(word)) ?? "plain";
  return word ? el(`span.badge.${tone}`, {}, word) : "";
}

export function meter(used, limit) {
  const part = used > 0 ? Math.min(1, used / limit) : 0;
  return el(
    `span.meter${used >= limit ? ".full" : ""}`,
    { "aria-hidden": "true" },
    el("span", { style: { width: `${part * 100}%` } }),
  );
}

function since(time) {
  const seconds = Math.max(0, Math.floor((Date.now() - Date.parse(time)) / 1000));
  const [unit, size] = [
    ["d", 86400],
    ["h", 3600],
    ["m", 60],
  ].find(([, each]) => seconds >= 2 * each) ?? ["s", 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

export const age = (time) =>
  el("time.age", { datetime: time, title: new Date(time).toLocaleString() }, since(time));

export function refreshAges() {
  document
    .querySelectorAll("time.age")
    .forEach((each) => each.replaceChildren(since(each.dateTime)));
}

export const heading = (title, about, ...tools) =>
  el(
    "div.heading",
    {},
    el("div", {}, el("h1", {}, title), about && el("p", {}, about)),
    el("div.tools", {}, tools),
  );

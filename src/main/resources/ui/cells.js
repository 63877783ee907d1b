// What tables and summaries are made of. A cell is text, a {text, view} or a list of cells, so a search finds exactly what a row shows.
import { html, nothing, repeat } from "./lit.js";
import { href, search } from "./route.js";
import { state } from "./state.js";

const MAX_ROWS = 300;
const TONES = {
  good: [
    "Ready",
    "Attached",
    "Released",
    "Open",
    "Bound",
    "Placed",
    "Ungated",
    "Done",
    "Guaranteed",
    "be placed",
  ],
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
    "Evicting",
    "Refused",
    "Over",
    "be refused",
    "be lost",
    "be evicted",
    "be deleted",
  ],
};

const parts = (cell) => [cell].flat(4).filter(Boolean);
export const view = (cell) => parts(cell).map((part) => part.view ?? part);
const textOf = (cell) =>
  parts(cell)
    .map((part) => part.text ?? part)
    .join(" ");

export const count = (number) => number.toLocaleString("en", { maximumFractionDigits: 3 });
export const link = (text, to) => ({ text, view: html`<a href=${to}>${text}</a>` });
export const nodeLink = (name) =>
  name && (state.user.namespace ? name : link(name, href("node", name)));
export const holderPage = (kind, namespace, name) =>
  kind === "gang" ? href("gang", namespace, name) : href("holder", kind, namespace, name);
export const holderLink = (kind, namespace, name) =>
  link(`${namespace}/${name}`, holderPage(kind, namespace, name));

export const badge = (
  text,
  tone = Object.keys(TONES).find((each) => TONES[each].includes(text)) ?? "plain",
) => text && { text, view: html`<span class="badge ${tone}">${text}</span>` };

export const why = ({ reason, message }) => [badge(reason), reason && " ", message];

export const meter = (used, limit) => ({
  text: "",
  view: html`<span class="meter ${used >= limit ? "full" : ""}" aria-hidden="true"
    ><span .style=${`width: ${used > 0 ? Math.min(1, used / limit) * 100 : 0}%`}></span
  ></span>`,
});

/** How long ago a time was, or how far off it is. */
export function age(time) {
  const seconds = Math.abs(Math.floor((Date.now() - Date.parse(time)) / 1000));
  const [unit, size] = [
    ["d", 86400],
    ["h", 3600],
    ["m", 60],
  ].find(([, each]) => seconds >= 2 * each) ?? ["s", 1];
  const text = `${Math.floor(seconds / size)}${unit}`;
  return {
    text,
    view: html`<time datetime=${time} title=${new Date(time).toLocaleString()}>${text}</time>`,
  };
}

export const dueAt = (time) =>
  !time ? "unknown" : Date.parse(time) > Date.now() ? ["in ", age(time)] : "now";

export const heading = (title, about, ...tools) =>
  html`<div class="heading">
    <div>
      <h1>${title}</h1>
      ${about ? html`<p>${about}</p>` : nothing}
    </div>
    <div class="tools">
      ${view(tools.map((tool) => tool && (tool.view ? tool : { view: tool })))}
    </div>
  </div>`;

export const section = (title, content) =>
  html`<h2>${title}</h2>
    ${content}`;
export const empty = (text) => html`<p class="empty card">${text}</p>`;
export const summary = (...cells) =>
  html`<div class="card summary">
    ${cells.filter((cell) => parts(cell).length).map((cell) => html`<span>${view(cell)}</span>`)}
  </div>`;

/** An answer that cannot be brought up to date stays, under the reason. */
export const answered = ({ value, error }, draw) =>
  html`${error ? html`<p class="error card summary" role="alert">${error}</p>` : nothing}${value
    ? draw(value)
    : error
      ? nothing
      : empty("Asking…")}`;

/** Each column is a heading and a function from an item to its cell. A column that is empty in every row is left out. */
export function table(columns, items, keyOf, whenEmpty = "") {
  const rows = items
    .slice(0, MAX_ROWS)
    .map((item, index) => [keyOf(item, index), columns.map(([, cell]) => cell(item))]);
  const shown = columns
    .map((_, at) => at)
    .filter((at) => rows.some(([, cells]) => parts(cells[at]).length));
  return items.length === 0
    ? empty(whenEmpty)
    : html`<div class="card">
        <table>
          <thead>
            <tr>
              ${shown.map((at) => html`<th scope="col">${columns[at][0]}</th>`)}
            </tr>
          </thead>
          <tbody>
            ${repeat(
              rows,
              ([key]) => key,
              ([, cells]) =>
                html`<tr>
                  ${repeat(
                    shown,
                    String,
                    (at) =>
                      html`<td
                        class=${parts(cells[at]).length ? "" : "blank"}
                        data-label=${columns[at][0]}
                      >
                        <div>${view(cells[at])}</div>
                      </td>`,
                  )}
                </tr>`,
            )}
          </tbody>
        </table>
        ${items.length > MAX_ROWS
          ? html`<p class="empty">
              The first ${MAX_ROWS} of ${count(items.length)}. Search to see others.
            </p>`
          : nothing}
      </div>`;
}

/** The same, with only the rows that match the search. */
export function searchedTable(columns, items, keyOf, whenEmpty) {
  const matches = search();
  return matches.active
    ? table(
        columns,
        items.filter((item) => matches(...columns.map(([, cell]) => textOf(cell(item))))),
        keyOf,
        "Nothing matches.",
      )
    : table(columns, items, keyOf, whenEmpty);
}

export const objectKey = (item) =>
  [item.kind, item.namespace, item.name, item.node, item.group, item.id].join("/");

// One month's GPU-hours, as a chart by day and as a table.
import { answered, count, empty, heading, searchedTable } from "./cells.js";
import { groupBy, tenantLook } from "./gpus.js";
import { html, svg } from "./lit.js";
import { answerTo, withQuery } from "./requests.js";
import { choice, parameter, searchBox } from "./route.js";
import { state } from "./state.js";

const MONTHS = 14;
const MAX_KEYS = 16;
const ASK_EVERY = 10_000;
const sum = (rows) => rows.reduce((total, row) => total + row.gpuHours, 0);
const rounded = (hours) => count(hours < 1 ? hours : Math.round(hours * 10) / 10);

function monthsAgo(months) {
  const now = new Date();
  return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - months))
    .toISOString()
    .slice(0, 7);
}

function chart({ month, days, totals }) {
  const keyOf = (row) =>
    parameter("by") === "class" || state.user.namespace ? row.className : row.budget;
  const length = new Date(Date.UTC(month.slice(0, 4), month.slice(5), 0)).getUTCDate();
  const byDay = groupBy(days, (row) => row.day);
  const most = Math.max(...byDay.map(([, rows]) => sum(rows)), 1e-6);
  const bar = ([day, rows]) => {
    let top = 100;
    return groupBy(rows, keyOf).map(([key, own]) => {
      const height = (sum(own) / most) * 100;
      top -= height;
      return svg`<rect class=${tenantLook(key)[0]} x=${day.slice(8) - 0.9} width="0.8" y=${top} height=${height}><title>${day}, ${key}: ${rounded(sum(own))} GPU-hours</title></rect>`;
    });
  };
  const keys = groupBy(totals, keyOf)
    .sort(([, one], [, other]) => sum(other) - sum(one))
    .slice(0, MAX_KEYS);
  return html`<figure class="card chart">
    <figcaption>GPU-hours a day, up to ${rounded(most)}</figcaption>
    <svg
      viewBox="0 0 ${length} 100"
      preserveAspectRatio="none"
      role="img"
      aria-label="GPU-hours on each day of ${month}"
    >
      ${byDay.map(bar)}
    </svg>
    <div class="days">
      ${Array.from({ length }, (_, day) => html`<span>${day % 5 === 0 ? day + 1 : ""}</span>`)}
    </div>
    <div class="legend">
      ${keys.map(
        ([key]) =>
          html`<span
            ><span class="cell"><span class="part ${tenantLook(key)[0]}"></span></span>${key}</span
          >`,
      )}
    </div>
  </figure>`;
}

const COLUMNS = [
  ["Budget", (row) => row.budget],
  ["Under", (row) => row.parents],
  ["Class", (row) => row.className],
  ["GPU-hours", (row) => rounded(row.gpuHours)],
];

export function usage() {
  const query = { month: parameter("month") || monthsAgo(0), namespace: state.user.namespace };
  const months = Array.from({ length: MONTHS }, (_, ago) => [
    ago ? monthsAgo(ago) : "",
    monthsAgo(ago),
  ]);
  return html`${heading(
    "Usage",
    "What each namespace was charged, in days of UTC.",
    searchBox(),
    choice("Month", "month", months),
    !state.user.namespace &&
      choice("Colour by", "by", [
        ["", "budget"],
        ["class", "class"],
      ]),
    html`<a class="button" href="api/${withQuery("usage", { ...query, format: "csv" })}" download
      >Download CSV</a
    >`,
  )}
  ${answered(answerTo(withQuery("usage", query), Math.floor(Date.now() / ASK_EVERY)), (report) =>
    report.days.length === 0
      ? empty(`No use is stored for ${report.month}.`)
      : html`${chart(report)}
          <h2>${rounded(report.gpuHours)} GPU-hours in ${report.month}</h2>
          ${searchedTable(COLUMNS, report.totals, (row) =>
            [row.budget, row.parents, row.className].join(),
          )}`,
  )}`;
}

// Draws the page: its header, and the view that the address bar names.
import { budgets } from "./budgets.js";
import { empty } from "./cells.js";
import { gang, holder, node } from "./details.js";
import { fleet } from "./fleet.js";
import { activity, claims, gangs, groups, preemptions, waiting } from "./lists.js";
import { html, keyed, nothing, render } from "./lit.js";
import { arrive, route } from "./route.js";
import { resume, signIn, signInForm, signOut } from "./session.js";
import { list, redraw, state } from "./state.js";
import { tenant } from "./tenant.js";
import { usage } from "./usage.js";
import { whatIf } from "./what-if.js";

/** Each is a function, and the name of its tab if it has one. The first is the start page. */
const COMMON = {
  usage: [usage, "Usage"],
  "what-if": [whatIf, "What if"],
  holder: [holder],
  gang: [gang],
};
const OF_TENANT = { tenant: [tenant, "Namespace"], ...COMMON };
const OF_CLUSTER = {
  fleet: [fleet, "Fleet"],
  waiting: [waiting, "Waiting"],
  budgets: [budgets, "Budgets"],
  preemptions: [preemptions, "Preemptions"],
  claims: [claims, "Claims"],
  gangs: [gangs, "Gangs"],
  groups: [groups, "GPU groups"],
  activity: [activity, "Activity"],
  ...COMMON,
  node: [node],
  tenant: [tenant],
};
const STALE_AFTER = 10_000;

const isDark = () =>
  (localStorage.theme ??
    (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";

function switchTheme() {
  localStorage.theme = isDark() ? "light" : "dark";
  redraw();
}

function staleness() {
  const silence = Date.now() - state.heardAt;
  if (!state.connected || silence > STALE_AFTER)
    return `This page is stale: it last heard from Berth ${Math.round(silence / 1000)} s ago. Reconnecting…`;
  return state.problems.length ? `Berth's own view is stale: ${state.problems.join("; ")}` : "";
}

function liveness() {
  const { observing, leading } = state.lists ? state.activity : { leading: true };
  return `● Live${observing ? ", only observing" : leading ? "" : ", on a standby"}`;
}

function draw() {
  const { user } = state;
  const loaded = Boolean(user && (state.lists || state.tenant));
  const views = user?.namespace ? OF_TENANT : OF_CLUSTER;
  const { path, view, names } = route();
  const name = !view || (user?.namespace && view === "fleet") ? Object.keys(views)[0] : view;
  const [show, tab] = Object.hasOwn(views, name)
    ? views[name]
    : [() => empty("There is no such view.")];
  const stale = loaded && staleness();
  const waiters = list("waiting").length;
  document.title = user ? `${names.at(-1) ?? tab ?? name} · Berth` : "Berth";
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  document.body.classList.toggle("stale", Boolean(stale));
  render(
    html`<header>
        <a class="brand" href="#/"><img src="ui/icon.svg" alt="" width="22" height="22" />Berth</a>
        <nav aria-label="Views">
          ${Object.entries(user ? views : {})
            .filter(([, [, label]]) => label)
            .map(
              ([each, [, label]]) =>
                html`<a href="#/${each}" aria-current=${each === name ? "page" : "false"}
                  >${label}${each === "waiting" && waiters
                    ? html`<span class="badge">${waiters}</span>`
                    : nothing}</a
                >`,
            )}
        </nav>
        <span id="link" role="status">${loaded ? (stale ? "○ Stale" : liveness()) : ""}</span>
        <button id="theme" type="button" @click=${switchTheme}>
          ${isDark() ? "Light" : "Dark"}
        </button>
        ${user
          ? html`<span id="user"
              ><span title=${user.name}>${user.name.split(":").pop()}</span
              ><button type="button" @click=${signOut}>Sign out</button></span
            >`
          : nothing}
      </header>
      <div id="banner" role="alert" ?hidden=${!stale}>${stale || ""}</div>
      <main tabindex="-1">
        ${loaded
          ? keyed(path, show(...names))
          : user || state.signInProblem === null
            ? empty("Loading…")
            : signInForm()}
      </main>
      <div id="toast" role="status" ?hidden=${!state.toast}>${state.toast}</div>`,
    document.body,
  );
}

/** Returns whether the address had a token, which it then no longer has. */
function follow() {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (token) {
    history.replaceState(null, "", "#/");
    signIn(token);
  }
  arrive();
  return Boolean(token);
}

addEventListener("redraw", draw);
addEventListener("hashchange", follow);
addEventListener("keydown", (event) => {
  const box = document.getElementById("search");
  if (event.key === "/" && !event.target.matches("input, textarea") && box) {
    event.preventDefault();
    box.focus();
  }
});
setInterval(draw, 1000);
if (!follow()) resume();

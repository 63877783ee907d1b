// Signs in, and shows the view that the address bar names.
import { el, refreshAges } from "./dom.js";
import { route } from "./route.js";
import { call, connect, disconnect, list, state } from "./server.js";
import { fleet, node } from "./fleet.js";
import { activity, budgets, claims, gangs, groups, waiting } from "./lists.js";
import { gang, holder } from "./details.js";
import { whatIf } from "./what-if.js";

const VIEWS = {
  fleet,
  node,
  waiting,
  budgets,
  claims,
  gangs,
  gang,
  groups,
  holder,
  activity,
  "what-if": whatIf,
};
const TABS = {
  fleet: "Fleet",
  waiting: "Waiting",
  budgets: "Budgets",
  claims: "Claims",
  gangs: "Gangs",
  groups: "GPU groups",
  activity: "Activity",
  "what-if": "What if",
};
const STALE_AFTER = 10_000;
const main = document.querySelector("main");
const byId = (id) => document.getElementById(id);
let shown = null;

function draw() {
  showLink();
  if (!state.user || !state.lists) return;
  const { path, view, names } = route();
  if (shown?.path !== path) {
    main.replaceChildren();
    const mount = Object.hasOwn(VIEWS, view)
      ? VIEWS[view]
      : () => main.append(el("p.empty", {}, "There is no such view."));
    shown = { path, update: mount(main, ...names) };
    document.title = `${[...names].pop() ?? TABS[view] ?? view} · Berth`;
  }
  for (const tab of document.querySelectorAll("nav a")) {
    tab.setAttribute("aria-current", tab.hash === `#/${view}` ? "page" : "false");
  }
  byId("waiters").textContent = list("waiting").length || "";
  shown.update?.();
}

function showLink() {
  const silence = Date.now() - state.heardAt;
  const lost = state.user && state.lists && (!state.connected || silence > STALE_AFTER);
  const problem = lost
    ? `This page is stale: it last heard from Berth ${Math.round(silence / 1000)} s ago. Reconnecting…`
    : state.user &&
      state.problems.length > 0 &&
      `Berth's own view is stale: ${state.problems.join("; ")}`;
  const text =
    !state.user || !state.lists
      ? ""
      : problem
        ? "○ Stale"
        : `● Live${state.activity.observing ? ", only observing" : state.activity.leading ? "" : ", on a standby"}`;
  if (byId("link").textContent !== text) byId("link").textContent = text;
  byId("banner").textContent = problem || "";
  byId("banner").hidden = !problem;
  document.body.classList.toggle("stale", Boolean(problem));
}

function enter(user) {
  state.user = user;
  const signOut = () => call("DELETE", "session").then(() => askForToken());
  byId("user").replaceChildren(
    el("span", { title: user.name }, user.name.split(":").pop()),
    el("button", { type: "button", onclick: signOut }, "Sign out"),
  );
  document
    .querySelector("nav")
    .replaceChildren(
      ...Object.entries(TABS).map(([view, name]) =>
        el(
          "a",
          { href: `#/${view}` },
          name,
          view === "waiting" && el("span.badge", { id: "waiters" }),
        ),
      ),
    );
  main.replaceChildren(el("p.empty", {}, "Loading the cluster…"));
  connect(draw, askForToken);
}

const signIn = (token) =>
  call("POST", "session", null, { Authorization: `Bearer ${encodeURI(token.trim())}` }).then(
    enter,
    (error) => askForToken(error.message),
  );

function askForToken(problem) {
  disconnect();
  shown = null;
  [byId("user"), document.querySelector("nav")].forEach((each) => each.replaceChildren());
  const input = el("input", { id: "token", type: "password", autocomplete: "off", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(input.value);
  };
  main.replaceChildren(
    el(
      "form.card.sign-in",
      { onsubmit },
      el("h1", {}, "Sign in"),
      el("label", { for: "token" }, "A Kubernetes token"),
      input,
      problem && el("p.error", { role: "alert" }, problem),
      el("button.primary", {}, "Sign in"),
      el(
        "p",
        {},
        "Its user needs the ClusterRole berth-viewer, or berth-operator to act. For a service account: ",
        el("code", {}, "kubectl create token NAME"),
      ),
    ),
  );
  input.focus();
  showLink();
}

function start() {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (token) {
    history.replaceState(null, "", "#/fleet");
    disconnect();
    shown = null;
    signIn(token);
  } else if (!state.user) {
    call("GET", "session").then(enter, (error) =>
      askForToken(error.status !== 401 && error.message),
    );
  } else {
    shown = null;
    draw();
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = theme === "dark" ? "Light" : "Dark";
}

setTheme(
  localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"),
);
byId("theme").addEventListener("click", () =>
  setTheme((localStorage.theme = byId("theme").textContent.toLowerCase())),
);
addEventListener("hashchange", start);
addEventListener("filter", draw);
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea") && byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
setInterval(() => [showLink, refreshAges].forEach((step) => step()), 1000);
start();

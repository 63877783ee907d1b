// Signs in and out, in all tabs together.
import { connect, disconnect } from "./feed.js";
import { forgetLooks } from "./gpus.js";
import { html } from "./lit.js";
import { call, forgetAnswers, withQuery } from "./requests.js";
import { redraw, state } from "./state.js";
import { forgetDraft } from "./what-if.js";

const tabs = new BroadcastChannel("berth-session");

function become(user, signInProblem = "") {
  [disconnect, forgetAnswers, forgetDraft].forEach((step) => step());
  Object.assign(state, { user, signInProblem, toast: "" });
  if (user) {
    localStorage.namespace = user.namespace;
    connect((problem) => become(null, problem));
  }
  redraw();
}

/** A service account that may not see the cluster may well see its own namespace. */
const session = (method, namespace, headers) =>
  call(method, withQuery("session", { namespace }), null, headers).catch((error) => {
    const own = /^system:serviceaccount:([^:]+):/.exec(error.user)?.[1];
    return own && !namespace ? session(method, own, headers) : Promise.reject(error);
  });

export const resume = () =>
  session("GET", localStorage.namespace ?? "").then(become, (error) =>
    become(null, error.status === 401 ? "" : error.message),
  );

export const signIn = (token, namespace = "") =>
  session("POST", namespace.trim(), { Authorization: `Bearer ${encodeURI(token.trim())}` }).then(
    (user) => {
      become(user);
      tabs.postMessage("in");
    },
    (error) => become(null, error.message),
  );

export const switchTo = (namespace) =>
  session("GET", namespace.trim()).then(become, (error) => {
    state.toast = error.message;
    redraw();
  });

/** Berth takes no token that comes with this cookie, so it need not be up now. */
export function signOut() {
  document.cookie = "berth-signed-out=true; path=/; max-age=31536000; samesite=strict";
  tabs.postMessage("out");
  forgetLooks();
  become(null);
  call("DELETE", "session").catch(() => {});
}

tabs.onmessage = ({ data }) => (data === "out" ? become(null) : resume());

function submit(event) {
  event.preventDefault();
  const { token, namespace } = event.target.elements;
  signIn(token.value, namespace.value);
  token.value = "";
}

export const signInForm = () => html`
  <form class="card sign-in" @submit=${submit}>
    <h1>Sign in</h1>
    <label for="token">A Kubernetes token</label>
    <input id="token" type="password" autocomplete="off" required autofocus />
    <label for="namespace">Your namespace, if you may view only that</label>
    <input id="namespace" autocapitalize="off" />
    ${state.signInProblem ? html`<p class="error" role="alert">${state.signInProblem}</p>` : ""}
    <button class="primary">Sign in</button>
    <p>
      A tenant needs the role view in a namespace. To see all tenants, you need the ClusterRole
      berth-viewer, or berth-operator to act. For a service account:
      <code>kubectl create token NAME</code>
    </p>
  </form>
`;

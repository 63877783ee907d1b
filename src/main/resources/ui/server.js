// The way to Berth: requests, and the event-bus bridge with its snapshot and changes.
import { el } from "./dom.js";

export const state = {
  user: null,
  levels: [],
  lists: null,
  activity: null,
  problems: [],
  heardAt: 0,
  connected: false,
};
export const list = (name) => [...(state.lists[name]?.values() ?? [])];

export async function call(method, path, body, headers = {}) {
  const reply = await fetch(`api/${path}`, {
    method,
    headers,
    body: body && JSON.stringify(body),
  }).catch(() => Promise.reject(new Error("Berth does not answer.")));
  const answer = await reply.json().catch(() => ({}));
  if (!reply.ok)
    throw Object.assign(new Error(answer.error ?? `Berth answered ${reply.status}.`), {
      status: reply.status,
    });
  return answer;
}

let hideToast;

/** A button that posts an action, and says how that went. */
export function action(label, path, body) {
  const onclick = async () => {
    const toast = document.getElementById("toast");
    toast.textContent = await call("POST", path, body).then(
      (answer) => answer.done,
      (error) => error.message,
    );
    toast.hidden = false;
    clearTimeout(hideToast);
    hideToast = setTimeout(() => (toast.hidden = true), 6000);
  };
  const { mayAct } = state.user;
  return el(
    "button",
    {
      type: "button",
      onclick,
      disabled: !mayAct,
      title: !mayAct && "This needs the ClusterRole berth-operator.",
    },
    label,
  );
}

function merge(message) {
  for (const [name, { set, keys }] of Object.entries(message.lists)) {
    const items = state.lists[name] ?? new Map();
    set.forEach(([key, item]) => items.set(key, item));
    state.lists[name] = keys ? new Map(keys.map((key) => [key, items.get(key)])) : items;
  }
  Object.assign(state, {
    levels: message.levels,
    activity: message.activity,
    problems: message.problems ?? [],
  });
  Object.assign(state, { revision: message.to, heardAt: Date.now(), connected: true });
}

let socket;

/** Follows the feed, and reconnects until the token is refused. */
export function connect(changed, signedOut, failures = 0) {
  const own = new WebSocket(
    new URL("eventbus/websocket", location.href.split("#")[0]).href.replace(/^http/, "ws"),
  );
  const send = (frame) => own.readyState === WebSocket.OPEN && own.send(JSON.stringify(frame));
  const pings = setInterval(() => send({ type: "ping" }), 5000);
  let early = [];
  const askForSnapshot = () => {
    early = [];
    send({
      type: "send",
      address: "ui.snapshot",
      replyAddress: `snapshot.${Math.random()}`,
      body: {},
    });
  };
  socket = own;
  own.binaryType = "arraybuffer";
  own.onopen = () => {
    send({ type: "register", address: "ui.changes" });
    askForSnapshot();
  };
  own.onmessage = ({ data }) => {
    const frame = JSON.parse(typeof data === "string" ? data : new TextDecoder().decode(data));
    if (frame.type === "err") return own.close();
    if (frame.type !== "rec") return undefined;
    if (frame.address !== "ui.changes") {
      state.lists = {};
      merge(frame.body);
      early.forEach((message) => message.from === state.revision && merge(message));
      early = null;
      failures = 0;
    } else if (early) early.push(frame.body);
    else if (frame.body.from === state.revision) merge(frame.body);
    else askForSnapshot();
    return changed();
  };
  own.onclose = () => {
    clearInterval(pings);
    if (socket !== own) return;
    state.connected = false;
    changed();
    setTimeout(
      async () => {
        const refusal = await call("GET", "session").then(
          () => null,
          (error) => ([401, 403].includes(error.status) ? error : null),
        );
        if (socket !== own) return;
        if (refusal) signedOut(refusal.message);
        else connect(changed, signedOut, failures + 1);
      },
      Math.min(500 * 2 ** failures, 5000),
    );
  };
}

export function disconnect() {
  const last = socket;
  socket = null;
  last?.close();
  Object.assign(state, { user: null, lists: null, connected: false });
}

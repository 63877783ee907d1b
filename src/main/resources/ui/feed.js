// Keeps the state current: over the event-bus bridge, or for a tenant by asking every few seconds.
import { call, withQuery } from "./requests.js";
import { redraw, state } from "./state.js";

const POLL_MILLIS = 2000;
const isRefusal = (error) => [401, 403].includes(error?.status);
let current = null;
let revision;

function merge(message) {
  for (const [name, { set, keys }] of Object.entries(message.lists)) {
    const items = state.lists[name] ?? new Map();
    set.forEach(([key, item]) => items.set(key, item));
    state.lists[name] = keys ? new Map(keys.map((key) => [key, items.get(key)])) : items;
  }
  if (message.to !== revision) state.version++;
  revision = message.to;
  Object.assign(state, {
    levels: message.levels,
    activity: message.activity,
    problems: message.problems ?? state.problems,
    heardAt: Date.now(),
    connected: true,
  });
}

function listen(signedOut, failures) {
  const socket = new WebSocket(
    new URL("eventbus/websocket", location.href.split("#")[0]).href.replace(/^http/, "ws"),
  );
  const send = (frame) =>
    socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(frame));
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
  current = socket;
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    send({ type: "register", address: "ui.changes" });
    askForSnapshot();
  };
  socket.onmessage = ({ data }) => {
    const frame = JSON.parse(typeof data === "string" ? data : new TextDecoder().decode(data));
    if (frame.type === "err") socket.close();
    if (frame.type !== "rec" || current !== socket) return;
    if (frame.address !== "ui.changes") {
      state.lists = {};
      revision = null;
      merge(frame.body);
      early.forEach((message) => message.from === revision && merge(message));
      early = null;
      failures = 0;
    } else if (early) early.push(frame.body);
    else if (frame.body.from === revision) merge(frame.body);
    else askForSnapshot();
    redraw();
  };
  socket.onclose = () => {
    clearInterval(pings);
    if (current !== socket) return;
    state.connected = false;
    redraw();
    setTimeout(
      async () => {
        const error = await call("GET", "session").then(
          () => null,
          (failure) => failure,
        );
        if (current !== socket) return;
        if (isRefusal(error)) signedOut(error.message);
        else listen(signedOut, failures + 1);
      },
      Math.min(500 * 2 ** failures, 5000),
    );
  };
}

async function poll(signedOut, own) {
  const path = withQuery("tenant", { namespace: state.user.namespace });
  const answer = await call("GET", path, null, {}, 10_000).catch((error) => error);
  if (current !== own) return;
  if (isRefusal(answer)) return signedOut(answer.message);
  state.connected = !(answer instanceof Error);
  if (state.connected) {
    // The status lists no running pods, so a page about one has to ask again each time.
    Object.assign(state, {
      tenant: answer,
      problems: answer.problems,
      heardAt: Date.now(),
      version: state.version + 1,
    });
  }
  redraw();
  const timer = setTimeout(() => poll(signedOut, own), POLL_MILLIS);
  own.close = () => clearTimeout(timer);
}

/** Goes on until the token is refused. */
export function connect(signedOut) {
  if (state.user.namespace) poll(signedOut, (current = { close() {} }));
  else listen(signedOut, 0);
}

export function disconnect() {
  const last = current;
  current = null;
  last?.close();
  Object.assign(state, { lists: null, tenant: null, connected: false, problems: [] });
}

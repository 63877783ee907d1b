// All that the page shows. Whatever changes it calls redraw.

export const state = {
  /** Has a namespace if it may see only that one. */
  user: null,
  signInProblem: null,
  levels: [],
  /** The whole cluster, by list and key. */
  lists: null,
  /** One namespace, for a tenant. */
  tenant: null,
  activity: null,
  /** Changes whenever an answer that rests on the cluster may have. */
  version: 0,
  problems: [],
  heardAt: 0,
  connected: false,
  toast: "",
};

export const list = (name) => [...(state.lists?.[name]?.values() ?? [])];
export const item = (name, key) => state.lists?.[name]?.get(key);
export const redraw = () => dispatchEvent(new Event("redraw"));

// The parts of Lit that the page uses. Lit sets every value as text, never as markup.
export { html, nothing, render, svg } from "./lit/lit-html.js";
export { guard } from "./lit/directives/guard.js";
export { keyed } from "./lit/directives/keyed.js";
export { live } from "./lit/directives/live.js";
export { repeat } from "./lit/directives/repeat.js";

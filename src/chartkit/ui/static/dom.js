// Building elements and wording. Strings become text nodes, so a chart's text is never markup.

export const byId = (id) => document.getElementById(id);

/** `h("p.soft", {id: "a", onclick}, "text", child)`. Children that are false or empty are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const isShape = ["svg", "rect", "path"].includes(tag);
  const element = isShape
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const drawn = new WeakMap();

/** Fill `element` again only if `data` changed, so that focus and what is unfolded are kept. */
export function redraw(element, data, draw) {
  const snapshot = JSON.stringify(data);
  if (drawn.get(element) === snapshot) return;
  drawn.set(element, snapshot);
  fill(element, draw());
}

const ICONS = {
  good: "M4.5 10.5l3.5 3.5 7.5-8",
  warning: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.1",
  error: "M10 2.5a7.5 7.5 0 100 15 7.5 7.5 0 000-15zM10 6v5M10 13.8v.1",
  note: "M10 2.5a7.5 7.5 0 100 15 7.5 7.5 0 000-15zM10 9.5V14M10 6.3v.1",
  close: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  download: "M10 3v10M5.5 9l4.5 4.5L14.5 9M4 17h12",
  folder: "M2.5 5h5l2 2h8v9h-15z",
  preview: "M3 3.5h14v13H3zM7.7 3.5v13M12.3 3.5v13",
  listen: "M3 8v4h3l4 4V4L6 8zM13 7.5a3.5 3.5 0 010 5M15.2 5a7 7 0 010 10",
  sync: "M2 10h3l2-6 3.5 12L13 8l1.5 2H18",
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));

/** `kind` is good, warning, error or note. The words carry the meaning; the colour only helps. */
export const badge = (kind, text) => h(`span.badge.${kind}`, icon(kind), text);

export const banner = (kind, content, action) =>
  h(`div.banner.${kind}`, icon(kind), h("div.grow", content), action);

export const waiting = (text) => h("p.waiting", { role: "status" }, text);

export function announce(text) {
  byId("announcer").textContent = text;
}

export function setProgress(bar, done, total) {
  if (total > 1) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
}

export function openDialog(title, body, footer, { wide = false } = {}) {
  const dialog = byId("dialog");
  const close = h("button.quiet.square", { "aria-label": "Close", onclick: () => dialog.close() }, icon("close"));
  dialog.classList.toggle("wide", wide);
  fill(dialog, h("header", h("h2", { id: "dialog-title" }, title), close), body, footer && h("footer", footer));
  dialog.showModal();
  return dialog;
}

export const number = (value, places = 0) => value.toLocaleString("en", { maximumFractionDigits: places });

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function size(bytes) {
  return bytes < 2 ** 20 ? `${number(Math.ceil(bytes / 2 ** 10))} KB` : `${number(bytes / 2 ** 20, 1)} MB`;
}

const optionLabels = new Map();

/** The library's messages name options by their flags. `sentence` gives the page's labels. */
export function nameOptions(options) {
  for (const { flag, label } of options) optionLabels.set(flag, label);
}

/** A message of the library's as a sentence. A file name or "osu!" at its start keeps its case. */
export function sentence(message) {
  const text = message.replace(/ \(see `chartkit \w+`\)/g, "").replace(/(?<![\w-])--[a-z-]+/g, (flag) =>
    optionLabels.has(flag) ? `the option “${optionLabels.get(flag)}”` : flag);
  const isWord = /^(?!chartkit)[a-z]+[ ,]/.test(text);
  return (isWord ? capitalised(text) : text) + (/[.?]$/.test(text) ? "" : ".");
}

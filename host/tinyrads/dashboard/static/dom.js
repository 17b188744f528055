// Builds elements. Strings only ever become text nodes, so no name or log line is read as markup.

export const $ = (selector) => document.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

/** An attribute whose value is a function is a listener for the event of that name. */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Leaves the same text alone, so that it stays selected and is not read out again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function badge(element, state, text = state) {
  element.dataset.state = state;
  write(element, text);
}

const sources = new WeakMap();

/** Shows `items` in a list. An item that has not changed keeps its element, and so its focus. */
export function list(element, items, build) {
  const old = sources.get(element) ?? new Map();
  const keys = items.map((item) => JSON.stringify(item));
  const now = new Map(keys.map((key, n) => [key, old.get(key) ?? build(items[n])]));
  for (const [key, child] of old) if (!now.has(key)) child.remove();
  [...now.values()].forEach((child, n) => {
    if (element.children[n] !== child) element.insertBefore(child, element.children[n] ?? null);
  });
  sources.set(element, now);
}

export const figure = (value) => String(Number(value.toPrecision(3)));

export const clock = (date) => date.toLocaleTimeString([], { hourCycle: "h23" });

// Building elements. Text is only ever appended as text, so no name can become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

const shown = new WeakMap();

/** Builds a container's content again only when `data` differs, and keeps the reader's place in it. */
export function show(container, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(container) === key) return;
  shown.set(container, key);
  const controls = () => [...container.querySelectorAll("a, button, input, summary, [tabindex]")];
  const label = (control) => control.getAttribute("aria-label") ?? control.textContent;
  const focused = controls().find((control) => control === document.activeElement);
  const opened = [...container.querySelectorAll("details[open] > summary")].map(label);
  const pages = [...container.querySelectorAll(".more")].map((more) => Number(more.value));
  container.replaceChildren(...present([build()]));
  container.querySelectorAll(".more").forEach((more, index) => {
    while (!more.hidden && Number(more.value) < pages[index]) more.click();
  });
  for (const summary of container.querySelectorAll("summary")) {
    summary.parentElement.open = opened.includes(label(summary));
  }
  if (focused) {
    const successor = controls().find((control) => label(control) === label(focused));
    (successor ?? container).focus({ preventScroll: true });
  }
}

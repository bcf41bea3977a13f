// Elements and controls. Text enters the page only as text nodes, so no name can become markup.

function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const aside = (...words) => el("p.aside", {}, words.filter(Boolean).join(" "));
const section = (title, ...children) => el("section", {}, el("h2", {}, title), children);
const controls = (...children) => el("div.controls", {}, children);
const swatch = (colour) => el("i.swatch", { style: { background: colour } });
const terms = (pairs) =>
  el(
    "dl",
    {},
    pairs.map(([a, b]) => [el("dt", {}, a), el("dd", {}, b)]),
  );
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const brief = (value) => (value == null ? "–" : Number(value.toPrecision(3)).toString());
const percent = (value) => (value == null ? "–" : `${Math.round(value)}%`);

/** Say why a view is empty. The reason marks commands with backticks. */
function nothing(reason) {
  const parts = reason.split("`").map((part, place) => (place % 2 ? el("code", {}, part) : part));
  return el("p.missing", {}, parts);
}

/** A menu that sets a key of the state. `options` are pairs of a value and its text. */
function menu(key, title, options, chosen = state[key]) {
  const onchange = (event) => update({ [key]: options[event.target.selectedIndex][0] });
  const items = options.map(([value, text]) => el("option", { selected: value === chosen }, text));
  return el("label.field", {}, title, el("select", { id: key, onchange }, items));
}

function checkbox(id, checked, change, ...words) {
  const onchange = (event) => change(event.target.checked);
  return el("label.check", {}, el("input", { type: "checkbox", id, checked, onchange }), words);
}

/** A section whose contents are made only once it is opened. */
function folded(key, title, contents) {
  const summary = el("summary", { id: key }, title);
  const open = Boolean(state[key]);
  const ontoggle = ({ target }) => target.open !== open && update({ [key]: target.open });
  return el("section", {}, el("details", { open, ontoggle }, summary, open && contents()));
}

function table(selector, headings, rows) {
  const head = el(
    "tr",
    {},
    headings.map((words) => el("th", { scope: "col" }, words)),
  );
  const body = el(selector, {}, el("thead", {}, head), el("tbody", {}, rows));
  return el("div.scroll", { tabindex: 0 }, body);
}

const tableRow = (title, cells, selector = "tr") =>
  el(
    selector,
    {},
    el("th", { scope: "row" }, title),
    cells.map((cell) => el("td", {}, cell)),
  );

/** A percentage as a bar, with its interval as a whisker. */
function bar([value, low, high], colour) {
  const whisker = low != null && el("u", { style: { left: `${low}%`, width: `${high - low}%` } });
  const length = el("b", { style: { width: `${value ?? 0}%`, background: colour } });
  return el("div.bar", { "aria-hidden": "true" }, length, whisker);
}

/** A slider from 0 to `last` with a button that plays it. `show` draws a value and names it. */
function timeline({ id, title, last, start, perSecond, show, autoplay }) {
  const output = el("output", { "aria-hidden": "true" });
  const slider = el("input", { type: "range", id, max: last, value: start, "aria-label": title });
  const button = el("button", { id: `${id}-play` }, "Play");
  let position = start;
  let request = null;

  function move(to) {
    slider.value = Math.floor((position = to));
    slider.setAttribute("aria-valuetext", (output.textContent = show(position)));
  }
  function pause() {
    cancelAnimationFrame(request);
    request = null;
    button.textContent = "Play";
  }
  function play() {
    let before = null;
    const tick = (now) => {
      // A hidden tab gets no frames, and should not jump to the end when it is shown again.
      move(Math.min(last, position + (Math.min(now - (before ?? now), 250) / 1000) * perSecond));
      before = now;
      if (position < last && slider.isConnected) request = requestAnimationFrame(tick);
      else pause();
    };
    if (position >= last) move(0);
    button.textContent = "Pause";
    request = requestAnimationFrame(tick);
  }

  button.addEventListener("click", () => (request ? pause() : play()));
  slider.addEventListener("input", () => {
    pause();
    move(slider.valueAsNumber);
  });
  afterRender(() => {
    move(start);
    if (autoplay && !matchMedia("(prefers-reduced-motion: reduce)").matches) play();
  });
  return el("div.timeline", {}, button, slider, output);
}

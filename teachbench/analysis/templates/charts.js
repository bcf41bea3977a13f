// Charts, drawn by Plotly.

const HEAT = [
  [0, "#f1f5f9"],
  [0.5, "#6baed6"],
  [1, "#08306b"],
];
const PALETTE = [
  "#0072b2",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#56b4e9",
  "#663300",
  "#d55e00",
  "#444",
];

/** Plotly reads tags and entities in its text. */
const literal = (text) => String(text).replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** Plotly is 5 MB of code, so it runs only when the first chart is wanted. */
function plotly() {
  if (!window.Plotly)
    document.head.append(el("script", {}, document.getElementById("plotly").text));
  return window.Plotly;
}

function axis(title, options = {}) {
  return {
    title: { text: literal(title), standoff: 6, font: { size: 12, color: "#566170" } },
    gridcolor: "#edf0f3",
    linecolor: "#b9c1cb",
    zeroline: false,
    automargin: true,
    fixedrange: true,
    ...options,
  };
}

const progressAxis = () => axis("share of training gone", { range: [0, 100], ticksuffix: "%" });

function draw(node, traces, layout) {
  const usual = {
    height: node.clientHeight,
    margin: { l: 10, r: 14, t: 10, b: 10 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1f2933" },
    hoverlabel: { namelength: -1, bgcolor: "white" },
    legend: { orientation: "h", y: 1, yanchor: "bottom", x: 0, traceorder: "normal" },
    showlegend: false,
    dragmode: false,
  };
  plotly().react(
    node,
    traces,
    { ...usual, ...layout },
    { displayModeBar: false, responsive: true },
  );
}

const frame = (title, height) =>
  el("div.chart", { role: "img", "aria-label": title, style: { height: `${height}px` } });

function chart(title, height, traces, layout) {
  const node = frame(title, height);
  afterRender(() => draw(node, traces, layout));
  return node;
}

const intervalText = ({ low, high }, at) =>
  low[at] === high[at] ? "" : `[${brief(low[at])}, ${brief(high[at])}]`;

/** The traces of a mean and its interval. */
function curveTraces(curve, { name, colour, dash, symbol }, opacity = 0.13) {
  const edge = {
    x: curve.x,
    mode: "lines",
    line: { width: 0 },
    hoverinfo: "skip",
    showlegend: false,
    connectgaps: true,
  };
  const alpha = Math.round(255 * opacity)
    .toString(16)
    .padStart(2, "0");
  const line = {
    x: curve.x,
    y: curve.mean,
    name: literal(name),
    text: curve.mean.map((mean, at) => `${brief(mean)} ${intervalText(curve, at)}`),
    hoverinfo: "name+text+x",
    mode: "lines+markers",
    line: { color: colour, dash, width: 2 },
    marker: { symbol, size: 7, maxdisplayed: curve.x.length > 21 ? 10 : 0 },
    cliponaxis: false,
    connectgaps: true,
  };
  const band = { ...edge, y: curve.high, fill: "tonexty", fillcolor: colour + alpha };
  return [{ ...edge, y: curve.low }, band, line];
}

const level = (value) => ({
  type: "line",
  xref: "paper",
  x0: 0,
  x1: 1,
  y0: value,
  y1: value,
  layer: "below",
  line: { color: "#566170", dash: "dot", width: 1.5 },
});

/** A level at the score of a board's best scripted policy, if it has one. */
function scriptLevel({ scripts }) {
  return scripts.slice(0, 1).map(([name, score]) => ({
    ...level(Number(score)),
    label: {
      text: literal(`best scripted policy: ${name}`),
      font: { size: 11 },
      textposition: "start",
      yanchor: Number(score) > 0 ? "top" : "bottom",
    },
  }));
}

/** A small chart of a curve for each teacher that has one. Wide bands may leave its frame. */
function pairChart(title, pair, curveOf, { reference, ticksuffix } = {}) {
  const sides = pair.filter(curveOf);
  const values = [...sides.flatMap((side) => curveOf(side).mean), reference].filter(
    (x) => x != null,
  );
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = 0.15 * (high - low || Math.abs(high) || 1);
  const traces = sides.flatMap((side) => curveTraces(curveOf(side), side));
  return el(
    "div",
    {},
    el("h3", {}, title),
    chart(title, 190, traces, {
      xaxis: progressAxis(),
      yaxis: axis("", {
        ticksuffix,
        range: values.length ? [low - margin, high + margin] : [0, 1],
      }),
      shapes: reference == null ? [] : [level(reference)],
      hovermode: "x unified",
    }),
  );
}

const pairKey = (pair) =>
  el(
    "p.key",
    {},
    pair.map((side) =>
      el(
        "span",
        {},
        el("b", { style: { color: side.colour } }, side.dash === "solid" ? "●" : "■"),
        side.name,
      ),
    ),
  );

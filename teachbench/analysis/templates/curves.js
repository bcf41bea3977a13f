// Learning curves, with teachers that can be turned on and off.

const MOST_AT_FIRST = 6;
const MARKS = [
  ["circle", "●"],
  ["square", "■"],
  ["diamond", "◆"],
  ["triangle-up", "▲"],
  ["triangle-down", "▼"],
  ["x", "✖"],
  ["star", "★"],
  ["cross", "✚"],
];
const X_AXES = {
  steps: ["Steps", "environment steps"],
  trained_steps: ["Steps that the student learned from", "steps that the student learned from"],
  budget: ["Share of training", "% of the training budget"],
  threshold: ["Score to exceed", "score to exceed"],
};

/** Markers tell teachers apart without colour. */
function lookOf(place) {
  const [symbol, sign] = MARKS[place % MARKS.length];
  const teacher = data.teachers[place];
  const dash = teacher.control
    ? "dash"
    : ["solid", "dot", "dashdot"][Math.floor(place / MARKS.length) % 3];
  return { ...teacher, symbol, sign, dash };
}

/** The baseline, the control, the user's own beside published ones, and then the best. */
function shownAtFirst(teachers) {
  const isFixed = (each) =>
    data.teachers[each].control || data.teachers[each].label === baselineLabel();
  const others = teachers.filter((each) => !isFixed(each));
  others.sort((a, b) => data.teachers[a].published - data.teachers[b].published);
  return [...teachers.filter(isFixed), ...others.slice(0, MOST_AT_FIRST - 1)];
}

function legend(teachers, shown) {
  const entry = (each) => {
    const { name, colour, sign } = lookOf(each);
    const toggle = (on) =>
      update({ shown: on ? [...shown, each] : shown.filter((x) => x !== each) });
    const mark = el("span.mark", { "aria-hidden": "true", style: { color: colour } }, sign);
    return checkbox(`show-${each}`, shown.includes(each), toggle, mark, name);
  };
  const all = (title, chosen) =>
    el("button", { id: `show-${title}`, onclick: () => update({ shown: chosen }) }, title);
  return el(
    "fieldset.legend",
    { id: "legend-scroll", "aria-label": "Teachers shown" },
    controls(all("All", teachers), all("None", [])),
    teachers.map(entry),
  );
}

function curveTable(curves, teachers, xTitle) {
  const count = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  const rows = teachers.flatMap((each) =>
    curves[each].x.map((x, at) => {
      const cells = [count.format(x), brief(curves[each].mean[at]), intervalText(curves[each], at)];
      return tableRow(data.teachers[each].name, cells);
    }),
  );
  return table("table.facts", ["Teacher", xTitle, "Mean", "95% interval"], rows);
}

function curvesView() {
  const [challenges, place] = challengeMenu((each) => boardOf(each));
  // A metric that is measured once, at the end, has no curve of its own.
  const hasCurves = (each) => Object.keys(boardOf(place, each)?.curves ?? {}).length > 0;
  const drawn = [metric(), scoreMetric()].find(hasCurves);
  if (!drawn) return nothing("No run has finished.");
  const board = boardOf(place, drawn);
  const kinds = Object.keys(board.curves);
  const kind = kinds.includes(state.axis) ? state.axis : kinds[0];
  const curves = board.curves[kind];
  const teachers = board.rows
    .map((row) => row.teacher)
    .filter((each) => curves[each] && passesFilters(data.teachers[each]));
  const shown = state.shown ?? shownAtFirst(teachers);
  const visible = teachers.filter((each) => shown.includes(each));
  const opacity = Math.min(0.14, 0.5 / visible.length); // Bands add up.
  const traces = visible.flatMap((each) => curveTraces(curves[each], lookOf(each), opacity));
  const isProfile = kind === "threshold";
  const title = isProfile ? "How many runs exceed each score" : "Learning curves";
  const layout = {
    xaxis: axis(X_AXES[kind][1], { rangemode: "tozero", hoverformat: ".3~s" }),
    yaxis: axis(isProfile ? "% of runs" : drawn.meaning, {
      rangemode: drawn.percentage ? "tozero" : "normal",
    }),
    hovermode: visible.length > 12 ? "closest" : "x unified",
    shapes: scriptLevel(board),
  };
  return [
    section(
      title,
      aside(
        "A line is the mean over seeds. Its band is a 95% interval, which needs two seeds that differ.",
        drawn !== metric() && `“${metric().title}” has no curve, so this is the score.`,
      ),
      controls(
        challenges,
        metricMenu(),
        kinds.length > 1 &&
          menu(
            "axis",
            "Horizontal axis",
            kinds.map((x) => [x, X_AXES[x][0]]),
            kind,
          ),
        filterMenus(),
      ),
      el(
        "div.with-legend",
        {},
        visible.length
          ? chart(title, innerWidth < 760 ? 340 : 500, traces, layout)
          : el("div", {}, nothing("No teacher with a finished run is selected.")),
        legend(teachers, shown),
      ),
    ),
    folded("values", "The same values as a table", () =>
      curveTable(curves, visible, X_AXES[kind][0]),
    ),
  ];
}

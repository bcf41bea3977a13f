// What two teachers gave their students: the tasks over time, and how the steps went.

const PERIODS = 10;
const MAZE_MEASURES = new Map([
  ["needs_key", ["Mazes that need the key", percent]],
  ["solvable", ["Mazes that can be solved", percent]],
  ["path_length", ["Shortest path to the goal, in cells", brief]],
  ["walls", ["Walls in a maze", brief]],
  ["doors", ["Doors in a maze", brief]],
  ["lava", ["Cells of lava in a maze", brief]],
]);

/** Return the title of one of the tasks' numbers, and the function that formats it. */
const measureOf = (name, tests) =>
  (tests?.grids && MAZE_MEASURES.get(name)) || [`Mean ${name.replaceAll("_", " ")}`, brief];

const named = (list, wanted) => list?.find(({ name }) => name === wanted);
const namesIn = (pair, listOf) => [
  ...new Set(pair.flatMap((side) => (listOf(side) ?? []).map(({ name }) => name))),
];

/** The tasks' numbers that both teachers have. One that needs a box has more, in mazes. */
function sharedTrends(pair) {
  const able = pair.filter((side) => side.curriculum.trends);
  const isShared = (name) => able.every((side) => named(side.curriculum.trends, name));
  return namesIn(able, (side) => side.curriculum.trends).filter(isShared);
}

/** The places of a period's tasks in a curriculum's lists. */
function placesIn({ counts }, period) {
  const start = counts.slice(0, period).reduce((sum, count) => sum + count, 0);
  return Array.from({ length: counts[period] }, (_, at) => start + at);
}

/** One range for both teachers and all periods, so that movement can be seen. */
function parameterAxis(name, pair) {
  const axes = pair.map((side) => named(side.curriculum.axes, name)).filter(Boolean);
  const values = axes.flatMap((each) => [...each.values, ...(each.range ?? [])]);
  const { type } = axes[0];
  const title = name.replaceAll("_", " ");
  if (type === "category") {
    const options = [...new Set(values)].sort().map(literal);
    const order = { categoryorder: "array", categoryarray: options };
    return axis(title, { type, ...order, range: [-0.5, options.length - 0.5] });
  }
  const known = values.filter((x) => x != null).map((x) => (type === "log" ? Math.log10(x) : x));
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const margin = 0.03 * (high - low || 1);
  const ticks = type === "log" ? { dtick: high - low > 3 ? 1 : "D2", tickformat: "~g" } : {};
  return axis(title, { type, range: [low - margin, high + margin], ...ticks });
}

/** Draw a period's tasks over two parameters, or count them along the only one. */
function drawPoints(node, curriculum, period, names, pair) {
  const places = placesIn(curriculum, period);
  const columns = names.map((name) => {
    const { values, type } = named(curriculum.axes, name) ?? { values: [] };
    return type === "category" ? values.map(literal) : values;
  });
  const [xaxis, yaxis] = names.map((name) => parameterAxis(name, pair));
  const outcomes = [
    ["mastered", "#0072b2", "circle", 1],
    ["not mastered", "#d55e00", "x-thin", 0],
  ];
  const traces = outcomes.map(([name, color, symbol, flag]) => {
    const own = places.filter((at) => curriculum.mastered[at] === flag);
    const [x, y] = columns.map((column) => own.map((at) => column[at]));
    const marker = { color, symbol, size: 7, opacity: 0.8, line: { color, width: flag ? 0 : 1.5 } };
    if (yaxis) return { name, x, y, mode: "markers", marker };
    const [start, end] = xaxis.range;
    const xbins = xaxis.type === "linear" ? { start, end, size: (end - start) / 20 } : {};
    return {
      name,
      x,
      type: "histogram",
      xbins,
      marker: { color, pattern: { shape: flag ? "" : "/" } },
    };
  });
  draw(node, traces, {
    xaxis,
    yaxis: yaxis ?? axis("tasks"),
    barmode: "stack",
    showlegend: true,
    margin: { l: 10, r: 14, t: 30, b: 10 },
  });
}

function drawMazes(node, curriculum, period) {
  fill(
    node,
    placesIn(curriculum, period).map((at) => {
      const outcome = curriculum.mastered[at] ? "✓ solved" : "✗ not solved";
      return el("figure", {}, mazePicture(curriculum.grids[at]), el("figcaption", {}, outcome));
    }),
  );
}

function curriculumSection(pair) {
  const all = namesIn(pair, (side) => side.curriculum.axes);
  // Points that share a group would hide each other, so at first groups are counted.
  const group = pair
    .flatMap((side) => side.curriculum.axes ?? [])
    .find((x) => x.type === "category");
  const across = all.includes(state.across) ? state.across : (group?.name ?? all[0]);
  const others = all.filter((name) => name !== across);
  const up = ["", ...others].includes(state.up) ? state.up : group ? "" : others[0];
  const names = [across, up].filter(Boolean);
  const painters = [];
  const pictures = panels(pair, "curriculum", ({ curriculum, name }) => {
    if (!curriculum.grids && !curriculum.axes.length)
      return nothing("These tasks have no parameters to draw.");
    const node = curriculum.grids ? el("div.gallery") : frame(`Training tasks of ${name}`, 320);
    const [note, examples] = [el("p.aside"), el("ul.aside")];
    painters.push((period) => {
      if (curriculum.grids) drawMazes(node, curriculum, period);
      else drawPoints(node, curriculum, period, names, pair);
      fill(
        examples,
        curriculum.examples?.[period].map((text) => el("li", {}, text)),
      );
      const count = curriculum.counts[period];
      fill(
        note,
        count
          ? `${counted(count, "task")} drawn at random, from ${counted(curriculum.seeds, "seed")}.`
          : "No training episode ended in this part of the run.",
      );
    });
    return [node, note, curriculum.examples && examples];
  });
  if (!painters.length) return section("The tasks that they chose", pictures);
  let painted = null;
  const show = (position) => {
    const period = (state.period = Math.floor(position));
    if (period !== painted) painters.forEach((paint) => paint(period));
    painted = period;
    return `${10 * period}–${10 * (period + 1)}% of training`;
  };
  const grids = pair.flatMap((side) => side.curriculum.grids ?? []);
  const options = (list) => list.map((name) => [name, name]);
  return section(
    "The tasks that they chose",
    all.length > 1 &&
      controls(
        menu("across", "Horizontal axis", options(all), across),
        menu("up", "Vertical axis", [...options(others), ["", "Number of tasks"]], up),
      ),
    timeline({
      id: "period",
      title: "Part of training",
      last: PERIODS - 1,
      perSecond: 1.2,
      show,
      start: state.period ?? PERIODS - 1,
    }),
    pictures,
    grids.length > 0 && mazeKey(grids),
  );
}

function trendsSection(pair, tests) {
  const trend = (name) => {
    const [title, format] = measureOf(name, tests);
    return pairChart(title, pair, (side) => named(side.curriculum.trends, name), {
      reference: new Map(tests?.means).get(name),
      ticksuffix: format === percent ? "%" : "",
    });
  };
  const names = sharedTrends(pair);
  return (
    names.length > 0 &&
    section(
      "How the tasks changed",
      aside(
        "Means over each tenth of training, with 95% intervals over seeds.",
        "Where the test tasks have a mean too, it is a dotted line.",
      ),
      pairKey(pair),
      el("div.multiples", {}, names.map(trend)),
    )
  );
}

function sharesChart({ diagnostics, name }, kind) {
  if (!diagnostics[kind].length) {
    return nothing(
      kind === "tags" ? "This teacher does not label its tasks." : "No episode ended.",
    );
  }
  const traces = diagnostics[kind].map((share, at) => ({
    type: "bar",
    x: diagnostics.x,
    y: share.values,
    name: literal(share.name),
    marker: { color: share.colour ?? PALETTE[at] },
    text: share.values.map(percent),
    textposition: "none",
    hoverinfo: "name+text+x",
  }));
  return chart(`Shares of the steps of ${name}`, 250, traces, {
    xaxis: progressAxis(),
    yaxis: axis("share of steps", { range: [0, 100], ticksuffix: "%" }),
    barmode: "stack",
    bargap: 0.05,
    hovermode: "x unified",
    showlegend: true,
    margin: { l: 10, r: 14, t: 30, b: 10 },
  });
}

function stepsSection(pair) {
  const hasTags = pair.some((side) => side.diagnostics.tags?.length);
  const kind = (hasTags && state.shares) || "outcomes";
  const options = [
    ["outcomes", "How the episode ended"],
    ["tags", "The teacher's label for the task"],
  ];
  return section(
    "Where the steps went",
    pair.some((side) => !side.diagnostics.missing) &&
      aside(
        "Tasks that are always mastered, or always failed, teach little. Partly solved: over",
        "halfway to the return that counts as mastered. Scouting: the teacher tried tasks out,",
        "and the student did not learn from them. In a gap, nothing was recorded.",
      ),
    hasTags && controls(menu("shares", "Split by", options, kind)),
    panels(pair, "diagnostics", (side) => sharesChart(side, kind)),
  );
}

function loggedSection(pair) {
  const names = namesIn(pair, (side) => side.diagnostics.logged);
  const small = (name) =>
    pairChart(name.replace(".", ": ").replaceAll("_", " "), pair, (side) =>
      named(side.diagnostics.logged, name),
    );
  return (
    names.length > 0 &&
    folded("logged", "What the students and teachers logged", () => [
      pairKey(pair),
      el("div.multiples", {}, names.map(small)),
    ])
  );
}

// Which test tasks each teacher's students mastered.

const MOST_CONTRASTS = 8;
const MASTERED = "% of seeds that mastered it";
const heatScale = {
  colorscale: HEAT,
  colorbar: { thickness: 10, ticksuffix: "%", outlinewidth: 0 },
};

const taskTitle = (tests, task) =>
  [`Task ${task}`, tests.groups?.[task]].filter(Boolean).join(", ");
const taskText = (tests, task) =>
  [taskTitle(tests, task), tests.texts[task]].filter(Boolean).join(": ");

function familiesTable(tests, pair) {
  const rows = pair[0].mastery.groups.map(([group], at) => {
    const example = tests.grids && mazePicture(tests.grids[tests.groups.indexOf(group)]);
    const cells = pair.map(({ mastery, colour }) => {
      const estimate = mastery.groups[at].slice(1);
      return el("span", {}, percent(estimate[0]), bar(estimate, colour));
    });
    return tableRow(el("span", {}, example, group), cells);
  });
  return table(
    "table.families.facts",
    ["Kind of test task", ...pair.map((side) => side.name)],
    rows,
  );
}

function planeChart({ plane: [[xName, x], [yName, y]] }, side) {
  const marker = {
    ...heatScale,
    color: side.mastery.plane,
    cmin: 0,
    cmax: 100,
    symbol: "square",
    size: Math.min(24, 210 / Math.sqrt(x.length)),
    line: { color: "#b9c1cb", width: 0.5 },
  };
  const text = side.mastery.plane.map((share) => `${percent(share)} mastered`);
  const [xaxis, yaxis] = [xName, yName].map((name) =>
    axis(name.replaceAll("_", " "), { showgrid: false }),
  );
  const trace = { x, y, text, marker, mode: "markers", hoverinfo: "x+y+text" };
  return chart(`Test tasks mastered under ${side.name}`, 320, [trace], { xaxis, yaxis });
}

/** A stripe for each test task, in one order for both teachers. */
function stripeChart(tests, side, order) {
  const shares = order.map((task) => side.mastery.tasks[task]);
  const text = order.map(
    (task, at) =>
      `${literal(taskTitle(tests, task))}<br>${literal(tests.texts[task])}<br>${shares[at]}${MASTERED}`,
  );
  const trace = {
    ...heatScale,
    type: "heatmap",
    z: [shares],
    text: [text],
    zmin: 0,
    zmax: 100,
    hoverinfo: "text",
  };
  const xaxis = axis(`${counted(order.length, "test task")}, the most mastered first`, {
    showticklabels: false,
    ticks: "",
  });
  return chart(`Test tasks mastered under ${side.name}`, 120, [trace], {
    xaxis,
    yaxis: { visible: false },
  });
}

/** The tasks on which the two teachers' students are furthest apart, one of each kind. */
function contrasts(tests, pair) {
  const gap = (task) => Math.abs(pair[0].mastery.tasks[task] - pair[1].mastery.tasks[task]);
  const ranked = [...tests.texts.keys()].filter(gap).sort((a, b) => gap(b) - gap(a));
  const kinds = ranked.map((task) => tests.groups?.[task] ?? task);
  const tasks = ranked.filter((_, at) => kinds.indexOf(kinds[at]) === at).slice(0, MOST_CONTRASTS);
  if (!tasks.length) return aside("Both teachers' students mastered the same tasks.");
  const shares = (task) => pair.map((side) => percent(side.mastery.tasks[task]));
  const figure = (task) =>
    el(
      "figure",
      {},
      mazePicture(tests.grids[task], taskText(tests, task)),
      el("figcaption", {}, shares(task).join(" vs ")),
    );
  return [
    el("h3", {}, "The test tasks on which they differ most"),
    aside(`The share of seeds that mastered each: ${pair[0].name} vs ${pair[1].name}.`),
    tests.grids
      ? el("div.gallery", {}, tasks.map(figure))
      : table(
          "table.facts",
          ["Task", ...pair.map((side) => side.name)],
          tasks.map((task) => tableRow(taskText(tests, task), shares(task))),
        ),
  ];
}

function masterySection(tests, pair) {
  const title = "The test tasks that their students mastered";
  if (!tests) return section(title, nothing(pair[0].mastery.missing));
  const total = (task) => pair.reduce((sum, side) => sum + side.mastery.tasks[task], 0);
  const order = [...tests.texts.keys()].sort((a, b) => total(b) - total(a));
  return section(
    title,
    aside("At the end of training. The darker a task, the more seeds mastered it."),
    panels(pair, "mastery", (side) =>
      tests.plane ? planeChart(tests, side) : stripeChart(tests, side, order),
    ),
    tests.groups && familiesTable(tests, pair),
    pair.length > 1 && !tests.plane && contrasts(tests, pair),
    tests.grids && mazeKey(tests.grids),
  );
}

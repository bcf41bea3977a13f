// Two teachers side by side on one challenge.

const STEP_TITLES = new Map([
  ["mastered", "Steps on tasks that were mastered"],
  ["partly solved", "Steps on tasks that were partly solved"],
  ["failed", "Steps on tasks that were failed"],
  ["scouting", "Steps spent trying tasks out"],
  ["a second student", "Steps spent on a second student"],
]);
const CLEAR_GAP = 0.1;
const MOST_DIFFERENCES = 3;

/** The means of the training tasks beside those of the test, the most unlike first. */
function taskFacts(pair, tests) {
  const testMeans = new Map(tests?.means);
  const facts = sharedTrends(pair).map((name) => {
    const [title, format] = measureOf(name, tests);
    const values = pair.map((side) => named(side.curriculum.trends, name)?.whole ?? NaN);
    const test = testMeans.get(name);
    // A gap counts against the box's range, or else against the means. The test's mean keeps two
    // tiny ones from seeming far apart.
    const range = named(pair[0].curriculum.axes, name)?.range;
    const size = Math.max(...values.map(Math.abs)) + Math.abs(test ?? 0) / 10;
    const gap = Math.abs(values[0] - values[1]) / (range ? range[1] - range[0] : size) || 0;
    const texts = [...values, test].map((value) => format(Number.isNaN(value) ? null : value));
    return { title, texts, gap };
  });
  return facts.sort((a, b) => b.gap - a.gap);
}

function factsTable(pair, facts) {
  const hasTests = facts.length > 0;
  const row = (title, cellOf) => tableRow(title, [...pair.map(cellOf), ...(hasTests ? [""] : [])]);
  const share = (name) =>
    row(STEP_TITLES.get(name), ({ diagnostics }) =>
      diagnostics.missing ? NO_VALUE : percent(named(diagnostics.outcomes, name)?.whole ?? 0),
    );
  const outcomes = namesIn(pair, (side) => side.diagnostics.outcomes);
  const scouts = !outcomes.length && pair.some((side) => side.row.cells.scouting !== NO_VALUE);
  const headings = ["", ...pair.map((side) => [swatch(side.colour), side.name])];
  return table("table.facts", hasTests ? [...headings, "Test tasks"] : headings, [
    row("Final score", (side) => estimateCell(side.row.cells.mean)),
    row("Seeds", (side) => side.row.cells.seeds),
    scouts && row("Steps that the student did not learn from", (side) => side.row.cells.scouting),
    facts.map(({ title, texts }) => tableRow(title, texts)),
    outcomes.map(share),
  ]);
}

function headline(pair) {
  const scores = pair.map((side) => `${side.row.cells.mean.split(" ")[0]}% with ${side.name}`);
  const notes = pair
    .filter((side) => side.row.note)
    .map((side) => `${side.name} (${side.row.note})`);
  return [
    el("p.verdict", {}, `Test tasks mastered: ${scores.join(", and ")}.`),
    notes.length > 0 && aside(`Note on ${notes.join(", and on ")}.`),
  ];
}

/** Say what differs most. Whether that caused the scores is for the reader to judge. */
function differences(pair, facts) {
  const item = ({ title, texts: [first, second, test] }) =>
    el(
      "li",
      {},
      el("b", {}, `${title}: `),
      `${first} with ${pair[0].name}, and ${second} with ${pair[1].name}.`,
      test !== NO_VALUE && ` The test tasks have ${test}.`,
    );
  const clear = facts.filter(({ gap }) => gap > CLEAR_GAP).slice(0, MOST_DIFFERENCES);
  return (
    clear.length > 0 &&
    el(
      "div",
      { id: "differences" },
      el("p", {}, "Their training tasks differ most in this:"),
      el("ul", {}, clear.map(item)),
    )
  );
}

function descriptions(challenge, pair) {
  const keyed = challenge.tests?.grids && new Map(challenge.tests.means).get("needs_key");
  const summary =
    challenge.summary + (keyed ? ` ${percent(keyed)} of the test mazes need the key.` : "");
  const all = [
    [challenge.name, summary],
    ...pair.map((side) => [teacherName(side), teacherText(side)]),
  ];
  return terms(all.filter(([, text]) => text));
}

function learningChart(place, pair) {
  const board = boardOf(place, scoreMetric());
  const traces = pair.flatMap((side) => curveTraces(board.curves.steps[side.row.teacher], side));
  return chart("Learning curves", 290, traces, {
    xaxis: axis("environment steps", { rangemode: "tozero", hoverformat: ".3~s" }),
    yaxis: axis(scoreMetric().meaning, { rangemode: "tozero" }),
    shapes: scriptLevel(board),
    hovermode: "x unified",
    showlegend: true,
    margin: { l: 10, r: 14, t: 30, b: 10 },
  });
}

function compareView() {
  const [challenges, place] = challengeMenu((each) => each !== OVERALL);
  const challenge = data.challenges[place];
  if (!challenge?.students) {
    return el(
      "section",
      {},
      controls(challenges),
      nothing(challenge?.missing ?? "No run has finished."),
    );
  }
  const [menus, pair] = pairMenus(place, "curriculum");
  const facts = taskFacts(pair, challenge.tests);
  const picture = ({ title, source, missing }) =>
    section(title, missing ? nothing(missing) : el("img", { src: source, alt: title }));
  return [
    el(
      "section",
      {},
      controls(challenges, menus),
      headline(pair),
      differences(pair, facts),
      descriptions(challenge, pair),
      el("div.pair", {}, factsTable(pair, facts), learningChart(place, pair)),
    ),
    curriculumSection(pair),
    trendsSection(pair, challenge.tests),
    stepsSection(pair),
    masterySection(challenge.tests, pair),
    challenge.pictures?.map(picture),
    loggedSection(pair),
  ];
}

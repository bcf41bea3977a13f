// Two teachers side by side on one challenge.

const STEP_TITLES = new Map([
  ["mastered", "Steps on tasks that were mastered"],
  ["partly solved", "Steps on tasks that were partly solved"],
  ["failed", "Steps on tasks that were failed"],
  ["scouting", "Steps spent trying tasks out"],
  ["a second student", "Steps spent on a second student"],
]);

/** The means of the training tasks beside those of the test, the most unlike first. */
function taskFacts(pair, testMeans) {
  const facts = namesIn(pair, (side) => side.curriculum.trends).map((name) => {
    const [title, format] = measureOf(name, pair);
    const values = pair.map((side) => named(side.curriculum.trends, name)?.whole);
    const test = testMeans.get(name);
    const range = named(pair[0].curriculum.axes, name)?.range;
    const scale = range ? range[1] - range[0] : Math.max(...[...values, test ?? 0].map(Math.abs));
    const gap = values.includes(null) ? 0 : Math.abs(values[0] - values[1]) / scale || 0;
    return { title, texts: [...values, test].map(format), gap };
  });
  return facts.sort((a, b) => b.gap - a.gap);
}

function factsTable(pair, facts) {
  const hasTests = facts.length > 0;
  const row = (title, cellOf) => tableRow(title, [...pair.map(cellOf), ...(hasTests ? [""] : [])]);
  const share = (name) => row(STEP_TITLES.get(name), ({ diagnostics }) =>
    diagnostics.missing ? NO_VALUE : percent(named(diagnostics.outcomes, name)?.whole ?? 0));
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

/** Say what differs most. Whether that caused the scores is for the reader to judge. */
function differenceText(pair, facts) {
  const scores = pair.map((side) => `${side.row.cells.mean.split(" ")[0]}% under ${side.name}`);
  const headline = el("p.verdict", {}, `Of the test tasks, students master ${scores.join(", and ")}.`);
  if (!facts[0]?.gap) return headline;
  const { title, texts: [first, second, test] } = facts[0];
  return [headline, el("p", { id: "difference" },
    `Their training tasks differ most in “${title}”: ${first} under ${pair[0].name}, and `,
    `${second} under ${pair[1].name}.`, test !== NO_VALUE && ` The test tasks have ${test}.`)];
}

function learningChart(place, pair) {
  const { curves, scripts } = boardOf(place, scoreMetric());
  const traces = pair.flatMap((side) => curveTraces(curves.steps[side.row.teacher], side));
  return chart("Learning curves", 290, traces, {
    xaxis: axis("environment steps", { rangemode: "tozero", hoverformat: ".3~s" }),
    yaxis: axis(scoreMetric().meaning, { rangemode: "tozero" }),
    shapes: scripts.slice(0, 1).map(([name, score]) => level(`best script: ${name}`, +score)),
    hovermode: "x unified", showlegend: true, margin: { l: 10, r: 14, t: 30, b: 10 },
  });
}

function compareView() {
  const [challenges, place] = challengeMenu((each) => each !== OVERALL);
  const challenge = data.challenges[place];
  if (!challenge?.students) {
    return el("section", {}, controls(challenges), nothing(challenge?.missing ?? "No run has finished."));
  }
  const [menus, pair] = pairMenus(place, "curriculum");
  const testMeans = new Map(challenge.tests?.means);
  const facts = taskFacts(pair, testMeans);
  const descriptions = [[challenge.name, challenge.summary], ...pair.map((x) => [x.name, x.about])];
  const picture = ({ title, source, missing }) =>
    section(title, missing ? nothing(missing) : el("img", { src: source, alt: title }));
  return [
    el("section", {},
      controls(challenges, menus),
      differenceText(pair, facts),
      terms(descriptions.filter(([, text]) => text).map(([name, text]) => [name, text.replaceAll("`", "")])),
      el("div.pair", {}, factsTable(pair, facts), learningChart(place, pair))),
    curriculumSection(pair),
    trendsSection(pair, testMeans),
    stepsSection(pair),
    masterySection(challenge.tests, pair),
    challenge.pictures?.map(picture),
    loggedSection(pair),
  ];
}

// The leaderboard: the verdict, and a table that sorts and filters.

const FINDINGS = { better: "▲ better", worse: "▼ worse", undecided: "undecided" };
const NO_VALUE = "–";

/** Read the number at the start of a cell, such as "<0.001", "1,200 s" or "4.0 [1.0, 7.0]". */
const leadingNumber = (text) => parseFloat(text.replace(/^</, "").replace(/,(?=\d)/g, ""));

function estimateCell(text) {
  const [value, interval] = text.split(/ (?=\[)/);
  return [value, interval && [" ", el("small", {}, interval)]];
}

/** A column whose cells are text. `rising` says that less is better, so it sorts upward first. */
const textColumn = (key, title, meaning, text, rising = false) => ({
  key,
  title,
  meaning,
  text,
  rising,
  value: (row) => leadingNumber(text(row)),
  cell: (row) => el("td", {}, estimateCell(text(row))),
});

function teacherColumn() {
  const cell = ({ teacher: place, note }) => {
    const teacher = data.teachers[place];
    const remark = note && !teacher.control && el("small", {}, note);
    return el("th", { scope: "row" }, swatch(teacher.colour), teacherName(teacher), remark);
  };
  const value = (row) => data.teachers[row.teacher].name;
  return { key: "teacher", title: "Teacher", rising: true, cell, value };
}

/** A challenge's means, shaded from the lowest to the highest. Each leads to the reasons. */
function challengeColumn(place) {
  const rows = new Map(boardOf(place).rows.map((row) => [row.teacher, row]));
  const competing = [...rows.values()].filter(({ teacher }) => !data.teachers[teacher].control);
  const means = competing.map(({ mean }) => mean[0]).filter((mean) => mean != null);
  const [low, high] = [Math.min(...means), Math.max(...means)];
  const value = ({ teacher }) => rows.get(teacher)?.mean[0] ?? NaN;
  const cell = (row) => {
    if (Number.isNaN(value(row))) return el("td.heat", {}, NO_VALUE);
    const text = rows.get(row.teacher).cells.mean;
    const onclick = () =>
      update({ view: "compare", challenge: place, first: row.teacher, second: null });
    const shade = data.teachers[row.teacher].control ? 0 : (value(row) - low) / (high - low || 1);
    const background = `rgb(66 146 198 / ${0.6 * shade})`;
    // The menu of challenges leads to the same view, so the keyboard need not pass every cell.
    const button = el("button", { onclick, title: text, tabindex: -1 }, text.split(" ")[0]);
    return el("td.heat", { style: { background } }, button);
  };
  return { key: `challenge-${place}`, title: challengeName(place), kind: "heat", value, cell };
}

function findingColumn(baseline) {
  const cell = ({ against: [finding, p], teacher }) => {
    const { label, control } = data.teachers[teacher];
    if (!finding)
      return el(
        "td.undecided",
        {},
        label === baseline ? "baseline" : control ? "not ranked" : NO_VALUE,
      );
    const chance = el("small", {}, `p ${p.startsWith("<") ? `< ${p.slice(1)}` : `= ${p}`}`);
    return el("td", {}, el(`span.${finding}`, {}, FINDINGS[finding]), " ", state.more && chance);
  };
  const meaning =
    `Better or worse only if chance is an unlikely cause (p < 0.05), by ${data.test} ` +
    "with Holm's correction for the number of teachers. Intervals have no such correction, " +
    "so one may exclude 0 in an undecided row. Undecided does not mean equal.";
  const value = ({ against: [finding, p] }) =>
    ({ better: 2, undecided: 0, worse: -2 })[finding] - leadingNumber(p);
  return { key: "finding", title: "Finding", meaning, cell, value };
}

function columnsOf(board, rows) {
  const [baseline, { title, meaning, percentage }] = [baselineLabel(), metric()];
  const own = (key) => (row) => row.cells[key];
  const versus = (at) => (row) => row.against[at];
  const bars = (row) => el("td.bars", {}, bar(row.mean, data.teachers[row.teacher].colour));
  const more = [
    textColumn(
      "iqm",
      "Middle half",
      "The interquartile mean (IQM): the mean without the lowest " +
        "and highest quarter of the runs.",
      own("iqm"),
    ),
    textColumn(
      "auc",
      "Mean over training",
      "The area under the learning curve (AUC), as its " +
        "mean height. It is higher for a student that learns sooner.",
      own("auc"),
    ),
    textColumn("gap", "Short of 100", "The optimality gap.", own("optimality_gap"), true),
    textColumn("ratio", `Ratio to ${baseline}`, "A ratio of means.", versus(3)),
    textColumn(
      "improvement",
      `Chance to beat ${baseline}`,
      "The probability that one run of " +
        "this teacher beats one of the baseline's on the same challenge.",
      versus(4),
    ),
    textColumn(
      "scouting",
      "Scouting",
      "The share of steps that the student did not learn from, " +
        "because the teacher used them to try tasks out.",
      own("scouting"),
      true,
    ),
  ];
  const columns = [
    teacherColumn(),
    textColumn(
      "rank",
      "Rank",
      "The ranks that the tests of all pairs leave open. 1–7 means that " +
        "the teacher may be anywhere from first to seventh.",
      own("rank"),
      true,
    ),
    {
      ...textColumn(
        "mean",
        title,
        `The ${meaning}, as a mean over seeds. Brackets hold a 95% ` +
          "interval, which needs two seeds that differ.",
        own("mean"),
      ),
      value: (row) => row.mean[0] ?? NaN,
    },
    percentage && { key: "bar", kind: "bars", cell: bars },
    textColumn("difference", `Minus ${baseline}`, "Its mean minus the baseline's.", versus(2)),
    findingColumn(baseline),
    ...(state.more
      ? more
      : board.challenges?.length > 1
        ? board.challenges.map(challengeColumn)
        : []),
    textColumn(
      "cpu",
      "CPU time",
      `A run's time as a multiple of ${data.baselines[0]}'s on the ` +
        "same processor, or else in seconds.",
      own("cpu"),
      true,
    ),
    textColumn(
      "seeds",
      "Seeds",
      "How often the run was repeated with other random numbers.",
      own("seeds"),
    ),
  ];
  const isUsed = ({ text, key }) =>
    key === "finding"
      ? rows.some(({ against }) => against[0])
      : !text || key === "mean" || rows.some((row) => text(row) !== NO_VALUE);
  return columns.filter((column) => column && isUsed(column));
}

/** Order the rows. Those without a value come last, whichever the direction. */
function sorted(rows, column, rising) {
  const lacks = (row) => Number.isNaN(column.value(row));
  const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b) : a - b);
  return [...rows].sort(
    (a, b) =>
      lacks(a) - lacks(b) || (rising ? 1 : -1) * compare(column.value(a), column.value(b)) || 0,
  );
}

function heading(column) {
  const { key, title, meaning, kind } = column;
  if (!column.value) return el(`td.${kind}`, { style: { border: 0 } });
  const isSorted = state.sort?.key === key;
  const rising = isSorted ? !state.sort.rising : Boolean(column.rising);
  const onclick = () => update({ sort: { key, rising } });
  const order = isSorted && (state.sort.rising ? "ascending" : "descending");
  return el(
    kind ? `th.${kind}` : "th",
    { scope: "col", "aria-sort": order, "data-key": key },
    el("button", { id: `sort-${key}`, title: meaning, onclick }, title),
  );
}

function boardTable(rows, columns) {
  const by = columns.find(({ key }) => key === state.sort?.key);
  const line = (row) => {
    const cells = columns.map((column) => {
      const cell = column.cell(row);
      cell.dataset.key = column.key;
      return cell;
    });
    return el(data.teachers[row.teacher].control ? "tr.reference" : "tr", {}, cells);
  };
  const body = el("tbody", {}, (by ? sorted(rows, by, state.sort.rising) : rows).map(line));
  const head = el("thead", {}, el("tr", {}, columns.map(heading)));
  return el("div.scroll", { id: "board-scroll" }, el("table", { id: "board" }, head, body));
}

function boardNotes(board, place, shown) {
  const control = board.rows.map((row) => data.teachers[row.teacher]).find((each) => each.control);
  const scripts = board.scripts.map(([name, score]) => `${name} ${score}`).join(", ");
  const challenge = data.challenges[place];
  return [
    shown < board.rows.length &&
      aside(`Showing ${shown} of ${board.rows.length}. Ranks and findings still count them all.`),
    board.challenges?.length > 1 &&
      !state.more &&
      aside("Select a challenge's score to see what that teacher did there."),
    control &&
      aside(
        "The control, in italics, trains on tasks like the test's, which no",
        "teacher is told. It shows what a good choice of tasks is worth, and is not ranked.",
      ),
    scripts && aside(`Scores of scripted policies, which never learn: ${scripts}.`),
    aside(...(challenge ? [challenge.summary, ...challenge.about] : board.about)),
  ];
}

function leaderboardView() {
  const [challenges, place] = challengeMenu((each) => boardOf(each));
  const board = boardOf(place);
  if (!board) return nothing("No run has finished.");
  const { tally, rows: tests } = board.against[state.baseline];
  const untested = ["", NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE];
  const all = board.rows.map((row, at) => ({ ...row, against: tests?.[at] ?? untested }));
  const rows = all.filter((row) => passesFilters(data.teachers[row.teacher]));
  const columns = columnsOf(board, all);
  const isWhole = place === OVERALL || !metric().overall;
  const verdict = isWhole ? metric().verdicts[state.baseline] : `${challengeName(place)}: ${tally}`;
  const meanings = columns.filter((each) => each.meaning).map((each) => [each.title, each.meaning]);
  const teachers = rows.map((row) => data.teachers[row.teacher]).filter(teacherText);
  return [
    el(
      "section",
      {},
      el("p.verdict", { id: "verdict" }, verdict),
      aside(
        isWhole && all.length > 2 && tally,
        "A teacher chooses the tasks on which a student",
        "trains. The student's score is the percentage of a fixed set of test tasks that it masters.",
      ),
      controls(
        challenges,
        metricMenu(),
        menu(
          "baseline",
          "Baseline",
          data.baselines.map((label, at) => [at, label]),
        ),
        filterMenus(),
        checkbox("more", state.more, (more) => update({ more }), "More statistics"),
      ),
      rows.length ? boardTable(rows, columns) : nothing("No teacher here passes both filters."),
      boardNotes(board, place, rows.length),
    ),
    watchPreview(place),
    section("What the columns mean", terms(meanings)),
    teachers.length > 0 &&
      folded("descriptions", "What the teachers do", () =>
        terms(teachers.map((each) => [teacherName(each), teacherText(each)])),
      ),
  ];
}

// The data, and what the reader has chosen. Teachers, challenges, metrics and baselines are known
// by their places in the data's lists.

const data = JSON.parse(document.getElementById("data").textContent);
const OVERALL = -1;
const NOBODY = -1;
const FIRST_CHOICES = {
  view: "leaderboard",
  challenge: OVERALL,
  metric: 0,
  baseline: 0,
  first: null,
  second: null,
};
const state = { ...FIRST_CHOICES, family: "", knowledge: "", sort: null };
// The two teachers of a comparison differ in lightness and in line, as well as in hue.
const SIDES = [
  { colour: "#4b2e9e", dash: "solid", symbol: "circle" },
  { colour: "#12a383", dash: "dash", symbol: "square" },
];
const KNOWLEDGE = {
  no: "None",
  low: "Low: what counts as success",
  high: "High: an easy task or a guide",
};

const metric = () => data.metrics[state.metric];
const baselineLabel = () => data.baselines[state.baseline];
const boardOf = (place, of = metric()) => (place === OVERALL ? of.overall : of.boards[place]);
const scoreMetric = () => data.metrics.find(({ name }) => name === "score");
const challengeName = (place) => (place === OVERALL ? "Overall" : data.challenges[place].name);

/** A menu of the places that pass a test, and the one in force: the reader's, or else the first. */
function challengeMenu(test) {
  const places = [OVERALL, ...data.challenges.keys()].filter(test);
  const place = places.includes(state.challenge) ? state.challenge : places[0];
  const options = places.map((each) => [each, challengeName(each)]);
  return [menu("challenge", "Challenge", options, place), place];
}

const metricMenu = () =>
  menu(
    "metric",
    "Metric",
    data.metrics.map((x, at) => [at, x.title]),
  );

function filterMenus() {
  const families = [...new Set(data.teachers.map(({ family }) => family))].sort();
  const levels = Object.entries(KNOWLEDGE).filter(([level]) =>
    data.teachers.some(({ knowledge }) => knowledge === level),
  );
  return [
    families.length > 1 &&
      menu("family", "Family", [["", "All"], ...families.map((name) => [name, name])]),
    levels.length > 1 && menu("knowledge", "Expert knowledge", [["", "Any"], ...levels]),
  ];
}

const passesFilters = (teacher) =>
  ["family", "knowledge"].every((key) => !state[key] || state[key] === teacher[key]);

/** Menus for two teachers on a challenge. At first they are the best and worst that have `view`. */
function pairMenus(place, view) {
  const { students } = data.challenges[place];
  const rows = boardOf(place, scoreMetric()).rows.filter(({ teacher }) => students[teacher]);
  const all = rows.map(({ teacher }) => teacher);
  const able = all.filter((teacher) => !students[teacher][view].missing);
  const candidates = able.length > 1 ? able : [...new Set([...able, ...all])];
  const competing = candidates.filter((teacher) => !data.teachers[teacher].control);
  const first = all.includes(state.first) ? state.first : (competing[0] ?? all[0]);
  const others = all.filter((teacher) => teacher !== first);
  const worst = competing.findLast((teacher) => teacher !== first) ?? others[0] ?? NOBODY;
  const second = [NOBODY, ...others].includes(state.second) ? state.second : worst;
  const options = (teachers) => teachers.map((each) => [each, data.teachers[each].name]);
  const menus = [
    menu("first", "Teacher", options(all), first),
    others.length > 0 && menu("second", "Beside", [[NOBODY, "Nobody"], ...options(others)], second),
  ];
  const pair = [first, second]
    .filter((each) => each !== NOBODY)
    .map((each, side) => ({
      ...data.teachers[each],
      ...students[each],
      ...SIDES[side],
      row: rows.find(({ teacher }) => teacher === each),
    }));
  return [menus, pair];
}

const teacherText = ({ about, settings }) =>
  [about.replaceAll("`", ""), settings && `Changed settings: ${settings}.`]
    .filter(Boolean)
    .join(" ");

function teacherName(teacher) {
  const title = teacherText(teacher) || null;
  const link = { href: teacher.link, target: "_top" };
  return el(teacher.link ? "a" : "span", { title, ...(teacher.link && link) }, teacher.name);
}

const sideTitle = (side) => el("h3", {}, swatch(side.colour), side.name);

/** A panel for each teacher, or the reason that it has none. A shared reason is given once. */
function panels(pair, view, draw) {
  const reasons = new Set(pair.map((side) => side[view].missing));
  if (reasons.size === 1 && !reasons.has(undefined)) return nothing(pair[0][view].missing);
  const panel = (side) =>
    el("div", {}, sideTitle(side), side[view].missing ? nothing(side[view].missing) : draw(side));
  return el("div.pair", {}, pair.map(panel));
}

// The address holds names, so that a link outlasts a report with more runs.
const NAMES = {
  challenge: data.challenges.map(({ name }) => name),
  metric: data.metrics.map(({ name }) => name),
  baseline: data.baselines,
  first: data.teachers.map(({ label }) => label),
  second: data.teachers.map(({ label }) => label),
};

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  state.view = Object.hasOwn(VIEWS, given.get("view")) ? given.get("view") : FIRST_CHOICES.view;
  for (const [key, names] of Object.entries(NAMES)) {
    const place = names.indexOf(given.get(key));
    state[key] = place < 0 ? FIRST_CHOICES[key] : place;
  }
}

function writeAddress(isNewView) {
  if (location.protocol === "about:") return; // A notebook's frame has no address.
  const given = new URLSearchParams({ view: state.view });
  for (const [key, names] of Object.entries(NAMES)) {
    if (state[key] !== FIRST_CHOICES[key] && names[state[key]]) given.set(key, names[state[key]]);
  }
  history[isNewView ? "pushState" : "replaceState"](null, "", `#${given}`);
}

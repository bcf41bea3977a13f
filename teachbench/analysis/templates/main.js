// Drawing the view in force. Every choice changes the state, and the view is then made anew.

const VIEWS = {
  leaderboard: ["Leaderboard", leaderboardView],
  curves: ["Curves", curvesView],
  compare: ["Compare", compareView],
  watch: ["Watch", watchView],
  runs: ["Runs", runsView],
};
const main = document.querySelector("main");
const pending = [];

/** Put off work that needs its element to be in the page, and to have a size. */
function afterRender(work) {
  pending.push(work);
}

function render() {
  const focused = document.activeElement?.id;
  const scrolled = [...main.querySelectorAll("[id$=-scroll]")].map((x) => [
    x.id,
    x.scrollLeft,
    x.scrollTop,
  ]);
  for (const node of main.querySelectorAll(".js-plotly-plot")) window.Plotly.purge(node);
  fill(
    document.querySelector("nav"),
    Object.entries(VIEWS).map(([view, [title]]) => {
      const current = view === state.view && "page";
      return el(
        "button",
        { id: `view-${view}`, "aria-current": current, onclick: () => update({ view }) },
        title,
      );
    }),
  );
  main.style.minHeight = `${main.offsetHeight}px`; // Or the page would jump while it is shorter.
  fill(main, VIEWS[state.view][1]());
  for (const work of pending.splice(0)) work();
  main.style.minHeight = "";
  for (const [id, left, top] of scrolled) document.getElementById(id)?.scrollTo(left, top);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function update(changes) {
  const isNewView = "view" in changes && changes.view !== state.view;
  Object.assign(state, changes);
  writeAddress(isNewView);
  render();
  if (isNewView) scrollTo(0, 0);
}

function openAddress() {
  readAddress();
  render();
}

addEventListener("popstate", openAddress);
tiles.addEventListener("load", openAddress); // A canvas cannot draw from it sooner.

// Trained students playing the same test task.

const PLAYERS = {
  walker: { painter: walkerPainter, stepsPerSecond: 50 },
  maze: { painter: mazePainter, stepsPerSecond: 8 },
};

const hasFilms = (place) =>
  Object.values(data.challenges[place]?.students ?? {}).some(({ episodes }) => episodes.films);

function player(place, pair) {
  const recorded = pair.find((side) => side.episodes.films)?.episodes;
  if (!recorded) return { scenes: panels(pair, "episodes") };
  const { tests } = data.challenges[place];
  // At first, a task of middling difficulty, or an easier one if that shows a success.
  const easier = recorded.films.slice(0, Math.floor(recorded.films.length / 2) + 1);
  const usual = Math.max(
    0,
    easier.findLastIndex((film) => film.success),
  );
  const at = recorded.tasks.includes(state.task) ? recorded.tasks.indexOf(state.task) : usual;
  const painters = [];
  const scenes = panels(pair, "episodes", ({ episodes, name }) => {
    const film = episodes.films[at];
    const canvas = el(`canvas.${film.kind}`, {
      role: "img",
      "aria-label": `The student of ${name}`,
    });
    painters.push(PLAYERS[film.kind].painter(canvas, film));
    const outcome = film.success ? "✓ Masters the task" : "✗ Does not master the task";
    const details = `a return of ${brief(film.return)} in ${counted(film.length, "step")}`;
    return [canvas, aside(`${outcome}: ${details} (${episodes.about}).`)];
  });
  const last = Math.max(...pair.map((side) => side.episodes.films?.[at].length ?? 0));
  const show = (step) => {
    for (const paint of painters) paint(step);
    return `step ${Math.floor(step)} of ${last}`;
  };
  const perSecond = PLAYERS[recorded.films[at].kind].stepsPerSecond * (state.speed ?? 1);
  const options = recorded.tasks.map((task) => [
    task,
    tests ? taskText(tests, task) : `Task ${task}`,
  ]);
  return {
    menus: [
      menu("task", "Test task, from easy to hard", options, recorded.tasks[at]),
      menu(
        "speed",
        "Speed",
        [0.5, 1, 2, 4].map((speed) => [speed, `${speed}×`]),
        state.speed ?? 1,
      ),
    ],
    scenes: [
      aside(options[at][1]),
      timeline({ id: "step", title: "Step", last, start: 0, perSecond, show, autoplay: true }),
      scenes,
      tests?.grids && mazeKey([tests.grids[recorded.tasks[at]]]),
    ],
  };
}

/** The player alone, under the leaderboard, if there is anything to watch. */
function watchPreview(chosen) {
  const place = chosen === OVERALL ? [...data.challenges.keys()].find(hasFilms) : chosen;
  if (!hasFilms(place)) return null;
  const [, pair] = pairMenus(place, "episodes");
  return section(
    `Trained students on a test task of ${challengeName(place)}`,
    player(place, pair).scenes,
  );
}

function watchView() {
  const hasAny = [...data.challenges.keys()].some(hasFilms);
  const isOffered = (each) => (hasAny ? hasFilms(each) : data.challenges[each]?.students);
  const [challenges, place] = challengeMenu(isOffered);
  if (place === undefined) return nothing("No run has finished.");
  const [teachers, pair] = pairMenus(place, "episodes");
  const { menus, scenes } = player(place, pair);
  return section(
    "Watch the trained students",
    aside(
      menus
        ? "One student of each teacher played these tasks again for this report. One that " +
            "acts at random may fare otherwise than in its scored test."
        : "There is nothing to play.",
    ),
    controls(challenges, teachers, menus),
    scenes,
  );
}

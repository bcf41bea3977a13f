// What was run: each challenge's settings, the runs that did not finish, and the software.

function runsView() {
  const [challenges, place] = challengeMenu((each) => each !== OVERALL);
  const challenge = data.challenges[place];
  return [
    challenge &&
      section(
        "Settings",
        controls(challenges),
        aside(challenge.summary, ...challenge.about),
        terms(challenge.settings),
      ),
    document.getElementById("runs").content.cloneNode(true),
  ];
}

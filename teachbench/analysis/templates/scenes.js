// Mazes and walkers on canvases. Their tiles, shapes and colours come from the environments.

const tiles = el("img", { src: data.tiles.source });
const LARGEST_MAZE = 480;
const WALKER_VIEW = { width: 1080, height: 600, scale: 0.54, ahead: 400, above: 50 };

function paintMaze(canvas, cells, width, holding = 0) {
  const { size } = data.tiles;
  const side = Math.max(4, Math.min(size, Math.floor(LARGEST_MAZE / width)));
  Object.assign(canvas, { width: side * width, height: (side * cells.length) / width });
  const pen = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  cells.forEach((code, at) => {
    const [x, y] = [side * (at % width), side * Math.floor(at / width)];
    pen.drawImage(tiles, size * code, size * holding, size, size, x, y, side, side);
  });
}

/** Draw a maze from its text. A mark that stands for no cell is floor. */
function mazePicture(grid, title = "a maze") {
  const rows = grid.split("/");
  const cells = [...rows.join("")].map((sign) => Math.max(0, data.tiles.characters.indexOf(sign)));
  const canvas = el("canvas", { role: "img", "aria-label": title });
  paintMaze(canvas, cells, rows[0].length || 1);
  return canvas;
}

/** Name the kinds of cell that these mazes have. */
function mazeKey(grids) {
  const names = { ">": "agent", G: "goal", K: "key", D: "locked door", L: "lava" };
  const used = Object.keys(names).filter(
    (x) => x === ">" || grids.some((grid) => grid.includes(x)),
  );
  return el(
    "p.key",
    {},
    used.map((sign) => el("span", {}, mazePicture(sign, ""), names[sign])),
  );
}

/** Return a function that draws the episode at a step. Frames hold the cells that changed. */
function mazePainter(canvas, { frames, shape: [height, width] }) {
  return (step) => {
    const cells = new Array(height * width).fill(0);
    const seen = frames.slice(0, Math.floor(step) + 1);
    for (const [, places, codes] of seen) places.forEach((place, at) => (cells[place] = codes[at]));
    paintMaze(canvas, cells, width, seen.at(-1)[0]);
  };
}

const cssColour = ([red, green, blue, alpha = 255]) =>
  `rgb(${red} ${green} ${blue} / ${alpha / 255})`;

function shapePainter([points, inside, outline, width]) {
  const path = new Path2D();
  for (let at = 0; at < points.length; at += 2) path.lineTo(points[at], points[at + 1]);
  if (!points.length) path.arc(0, 0, 9, 0, 2 * Math.PI); // A hand.
  if (inside) path.closePath();
  // An opaque shape is edged in its own colour, or seams would show between slices of ground.
  const edge = outline ?? (inside.length === 3 ? inside : null);
  return (pen) => {
    if (inside) Object.assign(pen, { fillStyle: cssColour(inside) }).fill(path);
    if (edge)
      Object.assign(pen, { strokeStyle: cssColour(edge), lineWidth: 1.4 * width }).stroke(path);
  };
}

/** The same for a walker. Frames hold the change in each part's x, y and angle, in hundredths. */
function walkerPainter(canvas, film) {
  const { width, height, scale, ahead, above } = WALKER_VIEW;
  const pen = Object.assign(canvas, { width, height }).getContext("2d");
  const [scenery, parts] = [film.scenery.map(shapePainter), film.parts.map(shapePainter)];
  const poses = [];
  for (const changes of film.frames)
    poses.push(changes.map((x, at) => x + (poses.at(-1)?.[at] ?? 0)));

  return (step) => {
    const moment = step >= film.length ? poses.length - 1 : step / film.stride;
    const [before, after] = [poses[Math.floor(moment)], poses[Math.ceil(moment)]];
    const pose = before.map((value, at) => value + (moment % 1) * (after[at] - value));
    const [x, y] = pose.slice(3 * film.head);
    pen.resetTransform();
    Object.assign(pen, { fillStyle: cssColour(film.sky), lineJoin: "round" });
    pen.fillRect(0, 0, width, height);
    pen.setTransform(
      scale,
      0,
      0,
      -scale,
      width / 2 - scale * (x + ahead),
      height / 2 + scale * (y + above),
    );
    for (const paint of scenery) paint(pen);
    parts.forEach((paint, part) => {
      pen.save();
      pen.translate(pose[3 * part], pose[3 * part + 1]);
      pen.rotate(pose[3 * part + 2] / 100);
      paint(pen);
      pen.restore();
    });
  };
}

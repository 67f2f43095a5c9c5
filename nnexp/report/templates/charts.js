// Draws the Vega-Lite panels that Python defined, and plays the ticked rows through the epochs.

const data = JSON.parse(document.querySelector("#data").textContent);
const table = document.querySelector("#verdicts");
const slider = document.querySelector("#epoch");
const playButton = document.querySelector("#play");
const darkMode = matchMedia("(prefers-color-scheme: dark)");

const MOST_FITS = 8;
const MOST_STOPS = 40;
const STOP_MILLISECONDS = 280;

const views = new Map(); // by figure
const colours = new Map(); // by row, for as long as it is ticked
let stops = [];
let timer = null;
let drawing = Promise.resolve();

function themed() {
  const ink = getComputedStyle(document.documentElement).getPropertyValue("--ink");
  return {
    background: "transparent",
    axis: { labelColor: ink, titleColor: ink },
    legend: { labelColor: ink, titleColor: ink },
    title: { color: ink, subtitleColor: ink },
  };
}

async function draw(figure, panels) {
  for (const view of views.get(figure) ?? []) view.finalize();
  const places = panels.map(() => document.createElement("div"));
  figure.querySelector(".panels").replaceChildren(...places);
  figure.hidden = !panels.length;
  const options = {
    config: themed(),
    actions: false,
    renderer: "svg",
    tooltip: { theme: darkMode.matches ? "dark" : "light" },
  };
  const embedded = panels.map((panel, at) =>
    vegaEmbed(places[at], { ...panel, config: data.config, width: "container" }, options),
  );
  views.set(
    figure,
    (await Promise.all(embedded)).map((each) => each.view),
  );
}

/**
 * A row has its verdict's colour if that is free, and else one that no verdict has. It keeps it
 * while others are ticked and unticked.
 */
function tickedRows() {
  const boxes = [...table.querySelectorAll("input:checked")];
  const rows = boxes.map((box) => data.rows[box.closest("tbody").dataset.row]);
  for (const row of colours.keys()) if (!rows.includes(row)) colours.delete(row);
  for (const row of [...rows].sort((a, b) => b.winner - a.winner)) {
    const taken = [...colours.values()];
    const free = [row.colour, ...data.palette].find((colour) => !taken.includes(colour));
    if (!colours.has(row))
      colours.set(row, free ?? data.palette[taken.length % data.palette.length]);
    boxes[rows.indexOf(row)].style.accentColor = colours.get(row);
  }
  return rows;
}

function describe(rows, withFits) {
  const items = rows.map((row) => {
    const item = document.createElement("li");
    item.textContent = `${row.name}${row.winner ? " ★" : ""}: ${row.verdict}`;
    item.style.setProperty("--colour", colours.get(row));
    return item;
  });
  document.querySelector("#legend").replaceChildren(...items);
  const byReason = new Map();
  for (const row of rows) {
    const isLeftOut = hasFit(row) && !withFits.includes(row);
    const reason = isLeftOut ? `Only ${MOST_FITS} fits are shown at a time` : row.missing;
    if (reason) byReason.set(reason, [...(byReason.get(reason) ?? []), row.name]);
  }
  const notes = [...byReason].map(([reason, names]) => `${reason}: ${names.join(", ")}.`);
  document.querySelector("#missing").textContent = rows.length
    ? notes.join(" ")
    : "Tick rows in the table to draw them here.";
}

function hasFit(row) {
  return row.fit.length || row.units.length;
}

/** The epochs at which a fit was kept; without any, a spread of the curves' own. */
function stopsFor(rows) {
  const sorted = (lists) => [...new Set(lists.flat())].sort((a, b) => a - b);
  const kept = sorted(rows.map((row) => row.epochs));
  const all = sorted(rows.map((row) => row.curves?.epoch ?? []));
  const step = Math.ceil(all.length / MOST_STOPS);
  const some = kept.length > 1 ? kept : all.filter((_, at) => at % step === 0);
  return sorted([some, all.slice(-1)]);
}

async function drawTicked() {
  const rows = tickedRows();
  const withFits = rows.filter(hasFit).slice(0, MOST_FITS);
  describe(rows, withFits);
  stops = stopsFor(rows);
  slider.max = Math.max(stops.length - 1, 0);
  slider.value = slider.max;
  document.querySelector("#player").hidden = stops.length < 2;
  const chosen = rows
    .filter((row) => row.curves)
    .map((row) => ({ ...row.curves, colour: colours.get(row) }))
    .sort((a, b) => b.epoch.at(-1) - a.epoch.at(-1)); // a shorter run lies on top
  const charts = chosen.length ? data.charts : [];
  await draw(
    document.querySelector("#curves"),
    charts.map((it) => ({ ...it, datasets: { chosen } })),
  );
  await draw(
    document.querySelector("#fit"),
    withFits.flatMap((row) => row.fit),
  );
  await draw(
    document.querySelector("#units"),
    withFits.flatMap((row) => row.units),
  );
  showEpoch();
}

function showEpoch() {
  const epoch = stops[slider.value] ?? 0;
  document.querySelector("#player output").value = epoch || "";
  slider.setAttribute("aria-valuetext", `epoch ${epoch}`);
  for (const id of ["#curves", "#fit"]) {
    for (const view of views.get(document.querySelector(id)) ?? []) {
      view.signal("epoch", epoch).runAsync();
    }
  }
}

function pause() {
  clearInterval(timer);
  timer = null;
  playButton.textContent = "Play";
}

function play() {
  if (slider.value === slider.max) slider.value = 0;
  showEpoch();
  playButton.textContent = "Pause";
  timer = setInterval(() => {
    slider.stepUp();
    showEpoch();
    if (slider.value === slider.max) pause();
  }, STOP_MILLISECONDS);
}

async function drawAll() {
  await drawTicked();
  for (const figure of document.querySelectorAll("[data-kind]")) {
    await draw(figure, data.figures[figure.dataset.section][figure.dataset.kind]);
  }
}

/** One drawing at a time, or a quick second tick would be overtaken by the first. */
function schedule(task) {
  pause();
  document.body.ariaBusy = "true";
  const last = drawing.then(task).finally(() => {
    if (drawing === last) document.body.ariaBusy = "false";
  });
  drawing = last;
}

table.addEventListener("change", () => schedule(drawTicked));
document.querySelector("#clear").addEventListener("click", () => {
  for (const box of table.querySelectorAll("input:checked")) box.checked = false;
  schedule(drawTicked);
});
slider.addEventListener("input", () => {
  pause();
  showEpoch();
});
playButton.addEventListener("click", () => (timer ? pause() : play()));
darkMode.addEventListener("change", () => schedule(drawAll));
schedule(drawAll);

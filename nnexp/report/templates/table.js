// Sorts and filters the table of verdicts. Each configuration is one tbody.

const table = document.querySelector("#verdicts");
const filters = document.querySelector("#filters");
const showAll = document.querySelector("#all");
let mostRows = 24;

function filter() {
  const wanted = [...filters.querySelectorAll("select")].filter((select) => select.value);
  const rows = [...table.tBodies];
  const matching = rows.filter((row) =>
    wanted.every((select) => row.dataset[select.dataset.column] === select.value),
  );
  const shown = new Set(
    matching.filter((row, at) => at < mostRows || row.querySelector("input:checked, .star")),
  );
  for (const row of rows) row.hidden = !shown.has(row);
  showAll.hidden = shown.size === matching.length;
  showAll.textContent = `Show all ${matching.length}`;
  filters.querySelector("#count").value = `${shown.size} of ${rows.length} shown`;
}

/** Scores come best first, within each metric. A diverged network has none and comes last. */
function sortKey(row, column) {
  const cell = row.rows[0].cells[column];
  if ("score" in cell.dataset) {
    const score = Number(cell.dataset.score);
    return [row.dataset.metric, Number.isNaN(score) ? Number.MAX_VALUE : score];
  }
  return "sort" in cell.dataset ? ["", Number(cell.dataset.sort)] : [cell.textContent, 0];
}

function sortBy(heading) {
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const keyed = [...table.tBodies].map((row) => [...sortKey(row, heading.cellIndex), row]);
  keyed.sort((a, b) => direction * (a[0].localeCompare(b[0]) || a[1] - b[1]));
  table.append(...keyed.map((each) => each[2]));
  filter();
}

for (const heading of table.tHead.rows[0].cells) {
  heading.addEventListener("click", () => sortBy(heading));
}
showAll.addEventListener("click", () => {
  mostRows = Infinity;
  filter();
});
filters.addEventListener("change", filter);
filter();

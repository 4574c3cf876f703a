// Laying out thousands of rows is what makes a page slow, so only the first matches are shown until more are asked for.
const [search, shown, all] = ["search", "shown", "all"].map(id => document.getElementById(id));
const body = document.querySelector("#everyone tbody");
const headings = [...document.querySelectorAll("#everyone th")];
const plain = text => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const rows = [...body.rows].map(row => {
  const cells = [...row.cells].map(cell => cell.textContent);
  return { row, cells, text: plain(cells.join(" ")) };
});
let limit = 200;

function show() {
  const words = plain(search.value).split(/\s+/);
  let matches = 0;
  for (const { row, text } of rows) {
    row.hidden = !words.every(word => text.includes(word)) || ++matches > limit;
  }
  shown.textContent = `${Math.min(matches, limit)} of ${rows.length} shown`;
  all.hidden = matches <= limit;
}

headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const compare = heading.classList.contains("number")
    ? (a, b) => (a === "" ? -1 : a) - (b === "" ? -1 : b)
    : new Intl.Collator(undefined, { numeric: true }).compare;
  headings.forEach(other => other.removeAttribute("aria-sort"));
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  rows.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
  body.replaceChildren(...rows.map(({ row }) => row));
  show();
}));
search.addEventListener("input", show);
all.addEventListener("click", () => { limit = Infinity; show(); });
show();

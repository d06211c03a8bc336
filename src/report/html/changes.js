// @ts-check
// Sorts, filters and pages each table of changes. Only one page of rows is ever in the document.

/** Cells past the table's last column are only for the filter.
 * @typedef {{cells: string[], text?: string}} Row */

/** @param {number} count */
const grouped = (count) => count.toLocaleString("en-US");

/**
 * A cell without a figure goes last, in either direction.
 * @param {Row[]} rows
 * @param {number} column
 * @param {boolean} isNumber
 * @param {number} direction 1 for ascending, or -1
 * @returns {Row[]}
 */
function sorted(rows, column, isNumber, direction) {
  const keyed = rows.map((row) => {
    const cell = row.cells[column];
    if (!isNumber) return { row, key: cell.toLowerCase() };
    const figure = parseFloat(cell.replace(/[≥,]/g, ""));
    return { row, key: Number.isNaN(figure) ? direction * Infinity : figure };
  });
  keyed.sort((a, b) => (a.key < b.key ? -direction : a.key > b.key ? direction : 0));
  return keyed.map(({ row }) => row);
}

/** @param {HTMLElement} section */
function enliven(section) {
  const [search] = section.getElementsByTagName("input");
  const [status] = section.getElementsByTagName("select");
  const [range] = section.getElementsByTagName("output");
  const [previous, next] = section.getElementsByTagName("button");
  const [body] = section.getElementsByTagName("tbody");
  const [data] = section.getElementsByTagName("script");
  const headings = [...section.getElementsByTagName("th")];
  const length = Number(section.dataset.rows);
  /** @type {Row[]} */
  const all = JSON.parse(data.text).map((/** @type {string[]} */ cells) => ({ cells }));
  let [ordered, matching, first] = [all, all, 0];

  /** @param {number} start */
  function show(start) {
    if (start < 0 || (start > 0 && start >= matching.length)) return;
    first = start;
    const page = matching.slice(first, first + length);
    body.replaceChildren();
    for (const { cells } of page) {
      const row = Object.assign(body.insertRow(), { className: cells[0] });
      headings.forEach(({ className }, column) => {
        Object.assign(row.insertCell(), { textContent: cells[column], className });
      });
    }
    const last = first + page.length;
    range.value = last ? `${grouped(first + 1)}–${grouped(last)} of ${grouped(matching.length)}` : "No match";
    // A disabled button would lose the keyboard's focus.
    previous.ariaDisabled = String(first === 0);
    next.ariaDisabled = String(last === matching.length);
  }

  function filter() {
    const words = search.value.toLowerCase().split(" ").filter(Boolean);
    /** @param {Row} row */
    const text = (row) => (row.text ??= row.cells.slice(headings.length - 2).join(" ").toLowerCase());
    matching = ordered.filter(
      (row) =>
        (!status.value || row.cells[0] === status.value) && words.every((word) => text(row).includes(word)),
    );
    show(0);
  }

  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const isNumber = heading.className === "number";
      const ascends = heading.ariaSort ? heading.ariaSort === "descending" : !isNumber;
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = ascends ? "ascending" : "descending";
      ordered = sorted(all, column, isNumber, ascends ? 1 : -1);
      filter();
    });
  });
  search.addEventListener("input", filter);
  status.addEventListener("change", filter);
  previous.addEventListener("click", () => show(first - length));
  next.addEventListener("click", () => show(first + length));
  show(0);
  section.classList.add("live");
}

for (const section of document.querySelectorAll("section")) {
  if (section.classList.contains("changes")) enliven(section);
}

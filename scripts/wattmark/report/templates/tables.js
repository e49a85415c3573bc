const collator = new Intl.Collator("en", { numeric: true, sensitivity: "base" });
const phone = matchMedia("(max-width: 40rem)");
const PHONE_ROWS = 8;
const tables = new Map(); // by its element: what a link may ask of a table

// A word matches from the start of a word, and a number only whole: 32 finds neither fp32 nor 32,768.
function pattern(word) {
  const start = /^\d/.test(word) ? "(?<![\\p{L}\\d]|\\d[.,])" : /^\p{L}/u.test(word) ? "(?<![\\p{L}\\d])" : "";
  const end = /^[\d.,]+$/.test(word) ? "(?!\\d|[.,]\\d)" : "";
  return new RegExp(start + word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&") + end, "iu");
}

// Only the rows that are shown stay in the document, so a long table costs no more than a short one.
function enliven(grid, index) {
  const body = grid.querySelector("tbody");
  const headings = [...grid.querySelectorAll("th")];
  const names = headings.map((heading) => heading.textContent);
  const form = grid.querySelector("form");
  const controls = [...grid.querySelectorAll("select, input")];
  const more = grid.querySelector(".more");
  const status = grid.querySelector("[role=status]");
  const pageRows = phone.matches ? PHONE_ROWS : Number(grid.dataset.page);
  const original = [...body.rows];
  const texts = new Map();
  let ordered = original;
  let limit = pageRows;

  function textOf(row) {
    if (!texts.has(row)) texts.set(row, [row.dataset.words, ...[...row.cells].map((cell) => cell.textContent)].join(" "));
    return texts.get(row);
  }

  const valueOf = (control) => (control.type === "checkbox" ? control.checked : control.value.trim());

  function test(control) {
    const cell = (row, name) => row.cells[names.indexOf(name)].textContent;
    if (control.name === "flagged") return (row) => cell(row, "Flags") !== "";
    if (control.name !== "words") return (row) => cell(row, control.name) === control.value;
    const patterns = valueOf(control).split(/\s+/).map(pattern);
    return (row) => patterns.every((each) => each.test(textOf(row)));
  }

  function show() {
    const tests = controls.filter(valueOf).map(test);
    const matching = ordered.filter((row) => tests.every((passes) => passes(row)));
    const shown = matching.slice(0, limit);
    body.replaceChildren();
    for (const row of shown) {
      body.appendChild(row).hidden = false;
      [...row.cells].forEach((cell, column) => (cell.dataset.label = names[column]));
    }
    const of = `${shown.length.toLocaleString("en")} of ${matching.length.toLocaleString("en")}`;
    status.textContent = tests.length ? `${of} matching rows.` : shown.length < matching.length ? `${of} rows.` : "";
    if (!matching.length) status.textContent = "No row matches the filters.";
    more.hidden = shown.length === matching.length;
    if (form) form.querySelector(".clear").hidden = !tests.length;
  }

  function setFilters(values) {
    for (const control of controls) control[control.type === "checkbox" ? "checked" : "value"] = values[control.name] ?? "";
    limit = pageRows;
    show();
  }

  // The filters belong to the entry in the browser's history, so Back brings them back, applied.
  function remember() {
    const values = Object.fromEntries(controls.map((control) => [control.name, valueOf(control)]));
    history.replaceState({ ...history.state, [index]: values }, "");
  }

  function sortBy(heading) {
    const column = headings.indexOf(heading);
    const isNumeric = heading.classList.contains("number");
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const keyed = original.map((row) => {
      const text = row.cells[column].dataset.key ?? row.cells[column].textContent;
      return { row, isEmpty: text === "", key: isNumeric ? Number(text) : text };
    });
    const compare = isNumeric ? (a, b) => a - b : collator.compare;
    keyed.sort((a, b) => a.isEmpty - b.isEmpty || sign * compare(a.key, b.key));
    ordered = keyed.map(({ row }) => row);
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    show();
  }

  function reveal(anchor) {
    const place = ordered.findIndex((row) => row.id === anchor);
    if (place < 0 || ordered[place].isConnected) return;
    setFilters({});
    limit = Math.max(limit, place + 1);
    show();
  }

  for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
  form?.addEventListener("submit", (event) => event.preventDefault());
  form?.addEventListener("input", () => {
    limit = pageRows;
    show();
    remember();
  });
  form?.querySelector(".clear").addEventListener("click", () => {
    setFilters({});
    remember();
  });
  more.addEventListener("click", () => {
    limit *= 5;
    show();
  });
  const restore = () => history.state?.[index] && setFilters(history.state[index]);
  tables.set(grid, { setFilters, remember, restore, reveal });
  show();
  restore();
}

document.querySelectorAll(".grid").forEach(enliven);

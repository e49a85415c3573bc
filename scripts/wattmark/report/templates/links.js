// A link may lead to a row that is filtered out, or into a part that is folded.
function arrive() {
  const anchor = location.hash.slice(1);
  if (!anchor) return;
  for (const table of tables.values()) table.reveal(anchor);
  const target = document.getElementById(anchor);
  document.querySelector(".arrived")?.classList.remove("arrived");
  if (!target) return;
  if (target.tagName === "TR") target.classList.add("arrived");
  for (let part = target; part; part = part.parentElement) if (part.tagName === "DETAILS") part.open = true;
  target.querySelector(":scope > .on-phone-folded")?.setAttribute("open", "");
  return target;
}

if (phone.matches) for (const part of document.querySelectorAll(".on-phone-folded")) part.open = false;
arrive()?.scrollIntoView();

addEventListener("popstate", () => {
  arrive();
  for (const table of tables.values()) table.restore();
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  for (const table of tables.values()) if (history.state === null || link.dataset.filter) table.remember();
  history.pushState(history.state, "", link.hash);
  const target = arrive();
  const table = link.dataset.filter && tables.get(target.querySelector(".grid"));
  if (table) {
    table.setFilters(JSON.parse(link.dataset.filter));
    table.remember();
  }
  target.scrollIntoView({ block: target.tagName === "TR" ? "center" : "start" });
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
});

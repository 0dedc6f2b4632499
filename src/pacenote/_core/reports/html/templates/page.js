// Sections, the filter and printing.

const refreshWithin = (node) => node.querySelectorAll(".chart").forEach(refresh);
new ResizeObserver(() => requestAnimationFrame(() => refreshWithin(document))).observe(
  document.body,
);
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (target.matches(".embedded")) target.append(target.querySelector("template").content);
    refreshWithin(target);
  },
  true,
);

// The address holds the section and the filter, as in #w3&filter=nova, so that a link, a reload and
// Back all lead to the same view. Which sections are open is kept with the history's entry.

const filter = document.getElementById("filter");
const sections = [...document.querySelectorAll(".workload")];
const address = (id, words) =>
  `#${[id, words && new URLSearchParams({ filter: words })].filter(Boolean).join("&")}`;

function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  return {
    target: document.getElementById([...parts.keys()].find((key) => key !== "filter")),
    words: parts.get("filter") ?? "",
  };
}

/** Hides what the words do not match. The section that the address names is always shown. */
function applyFilter(words, target) {
  const wanted = words.toLowerCase().split(/\s+/),
    matches = new Map();
  if (target?.closest("[data-row]")) matches.set(target.closest("[data-row]").dataset.row, true);
  for (const row of document.querySelectorAll("[data-row]")) {
    const text = (row.querySelector("summary") ?? row).textContent.toLowerCase();
    if (!matches.has(row.dataset.row))
      matches.set(
        row.dataset.row,
        wanted.every((word) => text.includes(word)),
      );
    row.hidden = !matches.get(row.dataset.row);
  }
  for (const link of document.querySelectorAll("nav a"))
    link.hash = address((link.dataset.to ??= link.hash.slice(1)), words);
  const shown = [...matches.values()].filter(Boolean).length;
  document.getElementById("matches").textContent = words.trim()
    ? `${shown} of ${matches.size} shown for “${words}”`
    : "";
}

function followAddress() {
  const { target, words } = readAddress(),
    opened = history.state?.opened;
  if (filter) applyFilter((filter.value = words), target);
  if (opened) for (const section of sections) section.open = opened.includes(section.id);
  else
    for (let part = target; part; part = part.parentElement)
      if (part.matches("details")) part.open = true;
  refreshWithin(document);
  // On a return, the browser scrolls to where the reader was.
  if (opened) return;
  target?.querySelector("summary")?.focus({ preventScroll: true });
  target?.scrollIntoView();
  remember();
}

function remember() {
  history.replaceState(
    { opened: sections.filter((section) => section.open).map((section) => section.id) },
    "",
  );
}

let typing = false;
filter?.addEventListener("input", () => {
  // One entry of the history for each search, and not for each letter.
  history[typing ? "replaceState" : "pushState"](history.state, "", address("", filter.value));
  typing = true;
  applyFilter(filter.value);
  refreshWithin(document);
});
filter?.addEventListener("change", () => (typing = false));
addEventListener("hashchange", () => {
  typing = false;
  followAddress();
});
document.addEventListener("click", ({ target }) => {
  if (target.closest(".workload > summary")) setTimeout(remember);
  if (target.closest("nav a")?.hash !== location.hash) return;
  history.replaceState(null, ""); // the address will not change, so nothing else would follow it
  followAddress();
});
followAddress();

const folded = [];
addEventListener("beforeprint", () => {
  folded.push(...document.querySelectorAll("details:not([open], .embedded)"));
  for (const part of folded) part.open = true;
  document.body.classList.add("printing");
  refreshWithin(document);
});
addEventListener("afterprint", () => {
  for (const part of folded.splice(0)) part.open = false;
  document.body.classList.remove("printing");
  refreshWithin(document);
});

// Starts the page.

for (const figure of document.querySelectorAll(".chart")) {
  figure.querySelector(".download").addEventListener("click", () => downloadChart(figure));
  if (!figure.closest(".view")) requestChart(figure);
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(refitCharts, 200);
});

let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const fold of unfolded) fold.open = true;
  for (const place of [...waiting.keys()]) takeWork(place);
});
addEventListener("afterprint", () => unfolded.forEach((fold) => (fold.open = false)));

const reading = new IntersectionObserver(
  (entries) => {
    const entered = entries.find((entry) => entry.isIntersecting);
    if (!entered) return;
    for (const link of document.querySelectorAll("nav a")) {
      link.ariaCurrent = link.hash === `#${entered.target.id}` ? "true" : null;
    }
  },
  { rootMargin: "-25% 0px -74% 0px" },
);
document.querySelectorAll("section").forEach((section) => reading.observe(section));

for (const explorer of document.querySelectorAll(".explorer")) enqueue(explorer, () => startExplorer(explorer));
document.body.dataset.ready = "";

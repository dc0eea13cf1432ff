// Draws the Vega-Lite specs.

const NARROW = 520;
const drawn = new Map();

function requestChart(figure) {
  enqueue(figure, () => drawChart(figure));
}

function fitted(spec, room) {
  const single = (spec.mark || spec.layer) && !spec.encoding?.row && !spec.encoding?.column;
  if (!single || typeof spec.width === "object" || spec.usermeta?.fixed) return spec;
  // Labels on both sides need room, so such a chart is drawn wider than a phone and shrunk.
  const labelled = typeof spec.height === "object";
  const width = Math.max(labelled ? 460 : 300, room);
  const shape = spec.usermeta?.aspect ? { height: width * spec.usermeta.aspect } : {};
  const text = JSON.stringify({ ...spec, data: undefined });
  const legends = room < NARROW ? text.replaceAll('"columns":4', '"columns":2') : text;
  return { ...JSON.parse(legends), data: spec.data, width, ...shape };
}

function withRows(figure, rows) {
  if (!drawn.has(figure)) drawn.set(figure, {});
  return Object.assign(drawn.get(figure), rows && { rows });
}

// Without `rows`, the chart keeps those that it has.
async function drawChart(figure, rows) {
  const state = withRows(figure, rows);
  const plot = figure.querySelector(".plot");
  const room = plot.clientWidth || 640;
  const spec = { ...settings.specs[figure.dataset.spec] };
  if (state.rows) spec.data = { name: "rows", values: state.rows };
  const config = { ...settings.config, font: getComputedStyle(document.body).fontFamily };
  const options = { config, actions: false, renderer: "svg" };
  // Holding the height keeps the page from jumping while the chart is replaced.
  plot.style.minHeight = `${plot.offsetHeight}px`;
  state.view?.finalize();
  state.view = null;
  try {
    const sized = fitted(spec, room);
    // Set after compiling, because Vega-Lite warns needlessly about it on charts with rows.
    const autosize = { type: "fit-x", contains: "padding" };
    const patch = (compiled) => (sized === spec ? compiled : { ...compiled, autosize });
    const { view } = await vegaEmbed(plot, sized, { ...options, patch });
    Object.assign(state, { view, room });
    // A grid that would have to shrink past reading scrolls instead.
    const natural = plot.querySelector("svg").getAttribute("width");
    plot.classList.toggle("wide", typeof spec.width === "object" && natural > 1.4 * room);
  } catch (error) {
    plot.textContent = "This chart could not be drawn.";
    console.error(error);
  }
  plot.style.minHeight = "";
}

// Swaps the rows without compiling the spec again, which a slider needs to feel smooth.
function updateChart(figure, rows) {
  const { view } = withRows(figure, rows);
  if (!view || waiting.has(figure)) return requestChart(figure);
  view.data("rows", rows).runAsync();
}

async function downloadChart(figure) {
  const svg = await drawn.get(figure).view.toSVG();
  const href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  Object.assign(document.createElement("a"), { href, download: `${figure.dataset.name}.svg` }).click();
  URL.revokeObjectURL(href);
}

function refitCharts() {
  for (const [figure, { room }] of drawn) {
    const now = figure.querySelector(".plot").clientWidth;
    if (now && Math.abs(now - room) > 24) requestChart(figure);
  }
}

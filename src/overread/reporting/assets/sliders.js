// The threshold slider looks up points that Python computed. The prevalence slider reweights
// them by Bayes' rule, which is the only arithmetic in the page.

const PREVALENCES = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20,
  25, 30, 35, 40, 45, 50, 60, 70, 80, 90,
].map((inPercent) => inPercent / 100);

function outcomes({ sensitivity, specificity }, prevalence) {
  const found = sensitivity * prevalence;
  const missed = prevalence - found;
  const cleared = specificity * (1 - prevalence);
  const falseAlerts = 1 - prevalence - cleared;
  const [ppv, npv] = [found / (found + falseAlerts), cleared / (cleared + missed)];
  return { sensitivity, specificity, prevalence, ppv, npv, found, missed, cleared, falseAlerts };
}

// As formats.py does, this adds digits before it lets a value pass for nothing or for perfect.
function shortOf(value, digits, ends) {
  const honest = (places) => ends.includes(value) || !ends.includes(Number(value.toFixed(places)));
  const places = [digits, digits + 1, digits + 2].find(honest);
  if (places) return value.toFixed(places);
  const end = Math.round(value);
  if (Math.abs(value - end) < 1e-11) return end.toFixed(digits);
  return value > end ? `<${end + 10 ** -digits}` : `>${end - 10 ** -digits}`;
}

const percent = (share) => (Number.isNaN(share) ? "–" : `${shortOf(100 * share, 1, [0, 100])}%`);

function score(value) {
  const rounded = Number(value?.toPrecision?.(4));
  if (Number.isNaN(rounded)) return "–";
  return String(rounded === 1 || Math.abs(rounded) >= 1e4 ? Number(value.toPrecision(10)) : rounded);
}

function perThousand(share) {
  const amount = 1000 * share;
  return amount >= 9.95 ? Math.round(amount).toLocaleString("en") : shortOf(amount, 1, [0]).replace(/\.0$/, "");
}

function presets(dial, items, choose) {
  const button = ([name, value]) => element("button", { type: "button", value, onclick: () => choose(value) }, name);
  dial.querySelector(".presets").replaceChildren(...items.map(button));
}

function press(dial, value) {
  for (const button of dial.querySelectorAll(".presets button")) {
    button.ariaPressed = String(Number(button.value) === value);
  }
}

// `points` run from the lowest threshold up. One that is an operating point has its `names`,
// and `opening` marks the one to start on.
function setSliders(view, points) {
  const [thresholdDial, prevalenceDial] = view.querySelectorAll(".dial");
  const [threshold, prevalence, typed] = view.querySelectorAll("input");
  const { observed } = points[0];
  const stated = points[0].stated?.split(" ").map(Number) ?? [];
  const stops = [...new Set([...PREVALENCES, observed, ...stated])].sort((a, b) => a - b);
  let at = Math.max(0, points.findIndex((point) => point.opening));
  // The reader's own prevalence survives a change of model, but not of finding or dataset.
  let share = view.own?.observed === observed ? view.own.share : (stated[0] ?? observed);

  function show() {
    const now = outcomes(points[at], share);
    const texts = { threshold: score(points[at].threshold) };
    for (const name of ["prevalence", "sensitivity", "specificity", "ppv", "npv"]) texts[name] = percent(now[name]);
    const [sick, alerts, wrong, missed] = [share, now.found + now.falseAlerts, now.falseAlerts, now.missed].map(perThousand);
    const raised = `The model raises ${alerts} alert${alerts === "1" ? "" : "s"}, ${wrong} of them`;
    texts.sentence = view.querySelector("[data-agreement]")
      ? `Of 1,000 cases, the comparator calls ${sick} positive. ${raised} labelled negative, and leaves ${missed} of the positives unflagged.`
      : `Of 1,000 cases, ${sick} ${sick === "1" ? "has" : "have"} the finding. ${raised} false, and misses ${missed}.`;
    for (const shown of view.querySelectorAll("[data-show]")) {
      const name = shown.dataset.show;
      shown.textContent = texts[name];
      if (name !== "sentence") shown.dataset.value = now[name] ?? points[at][name];
    }
    Object.assign(threshold, { value: at, ariaValueText: texts.threshold });
    Object.assign(prevalence, { value: stops.findLastIndex((stop) => stop <= share), ariaValueText: texts.prevalence });
    press(thresholdDial, at);
    press(prevalenceDial, share);
    const { sensitivity, specificity } = now;
    updateChart(view.querySelector(".chart"), [{ sensitivity, specificity, prevalence: share }]);
  }

  function chooseThreshold(index) {
    at = index;
    show();
  }

  function choosePrevalence(value) {
    share = value;
    view.own = { observed, share };
    if (document.activeElement !== typed) typed.value = "";
    show();
  }

  thresholdDial.hidden = points.length < 2;
  Object.assign(threshold, { max: points.length - 1, oninput: () => chooseThreshold(threshold.valueAsNumber) });
  Object.assign(prevalence, { max: stops.length - 1, oninput: () => choosePrevalence(stops[prevalence.value]) });
  typed.oninput = () => typed.valueAsNumber > 0 && typed.valueAsNumber < 100 && choosePrevalence(typed.valueAsNumber / 100);
  if (view.own?.observed !== observed) typed.value = "";
  presets(thresholdDial, points.flatMap((point, index) => (point.names?.split("\n") ?? []).map((name) => [name, index])), chooseThreshold);
  presets(prevalenceDial, [["As in this data", observed], ...stated.map((value) => [percent(value), value])], choosePrevalence);
  show();
}

// Menus, and the views that follow them.

const frames = new Map();
const linked = {};

function frame(index) {
  if (!frames.has(index)) frames.set(index, unpack(document.querySelectorAll(".frame")[index]));
  return frames.get(index);
}

async function unpack(script) {
  const text = atob(script.textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const columns = Object.entries(await new Response(stream).json());
  const plain = ({ levels, values }) => (levels ? values.map((code) => levels[code] ?? null) : values);
  return Object.fromEntries(columns.map(([name, column]) => [name, plain(column)]));
}

function matching(columns, keys, choice) {
  const names = Object.keys(columns);
  const tests = keys.map((key) => [columns[key], choice[key]]);
  const rows = [];
  for (let at = 0; at < columns[names[0]].length; at++) {
    if (tests.every((test) => test[0][at] === test[1])) {
      rows.push(Object.fromEntries(names.map((name) => [name, columns[name][at]])));
    }
  }
  return rows;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function tableCell(value, isFigure) {
  const text = typeof value === "number" ? value.toLocaleString("en") : (value ?? "");
  if (!isFigure) {
    // A long name such as a file's may break after an underscore, or it would push figures out of sight.
    const parts = text.split(/(?<=_)/).flatMap((part, at) => (at ? [element("wbr"), part] : [part]));
    return element("td", { className: text.length > 36 ? "prose" : "" }, ...parts);
  }
  const cut = text.indexOf(" (");
  if (cut < 0) return element("td", { className: "n" }, text);
  return element("td", { className: "n range" }, text.slice(0, cut + 1), element("small", {}, text.slice(cut + 1)));
}

function fillTable(view, rows) {
  const figures = JSON.parse(view.dataset.figures);
  const columns = JSON.parse(view.dataset.columns)
    .map(([title, name], at) => [name, figures[at], title])
    .filter(([name]) => rows.some((row) => row[name] !== null));
  const heading = ([, isFigure, title]) => element("th", { scope: "col", className: isFigure ? "n" : "" }, title);
  const line = (row) => element("tr", {}, ...columns.map(([name, isFigure]) => tableCell(row[name], isFigure)));
  view.querySelector("table").replaceChildren(
    element("thead", {}, element("tr", {}, ...columns.map(heading))),
    element("tbody", {}, ...rows.map(line)),
  );
}

async function fillView(view, choice) {
  const rows = matching(await frame(view.dataset.frame), JSON.parse(view.dataset.keys), choice);
  view.hidden = !rows.length;
  if (!rows.length) return;
  if (view.dataset.kind === "Table") fillTable(view, rows);
  else if (view.dataset.kind === "Chart") await drawChart(view.querySelector(".chart"), rows);
  else setSliders(view, rows);
}

async function startExplorer(explorer) {
  const choices = await frame(explorer.dataset.frame);
  const menus = [...explorer.querySelectorAll(".menus select")];
  // What the reader last picked comes back as soon as the other menus allow it again.
  const { picked, followers } = (linked[explorer.dataset.frame] ??= { picked: {}, followers: [] });
  followers.push(follow);

  function follow() {
    const choice = {};
    let left = choices[menus[0].name].map((_, at) => at);
    for (const menu of menus) {
      const column = choices[menu.name];
      const offered = [...new Set(left.map((at) => column[at]))];
      const value = offered.includes(picked[menu.name]) ? picked[menu.name] : offered[0];
      menu.replaceChildren(...offered.map((text) => new Option(text, text)));
      Object.assign(menu, { value, disabled: false });
      choice[menu.name] = value;
      left = left.filter((at) => column[at] === value);
    }
    for (const view of explorer.querySelectorAll(".view")) enqueue(view, () => fillView(view, choice));
  }

  for (const menu of menus) {
    menu.addEventListener("change", () => {
      picked[menu.name] = menu.value;
      for (const follower of followers) follower();
    });
  }
  follow();
}

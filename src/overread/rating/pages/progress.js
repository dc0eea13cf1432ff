// The organiser's overview: people and their links, agreement, and comments.

import { button, byId, call, element } from "./common.js";

const interval = ([value, low, high], digits = 2) => {
  if (value === null) return "–";
  const range = low === null ? "" : ` (${low.toFixed(digits)} to ${high.toFixed(digits)})`;
  return element("span", {}, value.toFixed(digits), element("span", { className: "quiet" }, range));
};

function fill(id, headings, rows, whenEmpty) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const lines = rows.length
    ? [row("th", headings), ...rows.map((cells) => row("td", cells))]
    : [element("tr", { className: "quiet" }, element("td", {}, whenEmpty))];
  byId(id).replaceChildren(...lines);
}

function showLink(name, token) {
  const value = new URL(`../${token}/`, location.href).href;
  const field = element("input", { value, readOnly: true, ariaLabel: `Link for ${name}` });
  field.onfocus = () => field.select();
  const words = element("span", {}, `Link for ${name}. Copy it now: it is shown only once.`);
  byId("links").prepend(element("div", { className: "link" }, words, field));
  field.focus();
}

async function add(role) {
  const name = byId("new-name").value;
  showLink(name, (await call("people", { name, role })).token);
  byId("new-name").value = "";
  await refresh();
}

async function relink({ id, name, active }) {
  if (active && !confirm(`Give ${name} a new link? The present one stops working.`)) return;
  showLink(name, (await call(`people/${id}/link`, {})).token);
  await refresh();
}

async function revoke({ id, name }) {
  if (!confirm(`End the link of ${name}? Their ratings stay, and others get their remaining cases.`))
    return;
  await call(`people/${id}/link`, undefined, { method: "DELETE" });
  await refresh();
}

function personRow(person) {
  const { name, role, active, done, total, cannot, seconds, repeats, matched } = person;
  const bar = element("progress", { max: total || 1, value: done });
  const actions = [button("New link", () => relink(person))];
  if (active) actions.push(button("Revoke", () => revoke(person)));
  const rater = role === "rater";
  return [
    [name, element("span", { className: "quiet" }, rater ? "" : " adjudicator", active ? "" : " revoked")],
    rater ? element("div", { className: "row" }, bar, `${done} of ${total}`) : "",
    rater ? `${cannot}` : "",
    seconds === null ? "" : `${seconds.toFixed(1)} s`,
    repeats ? `${matched} of ${repeats}` : "",
    element("div", { className: "row" }, actions),
  ];
}

async function refresh() {
  const { figures, people, agreement, comments } = await call("overview");
  const card = ([label, value]) => element("div", {}, element("b", {}, value), label);
  byId("figures").replaceChildren(...Object.entries(figures).map(card));
  fill(
    "people",
    ["Name", "Progress", "Cannot rate", "Median time", "Repeats matched", ""],
    people.map(personRow),
    "Add a rater to get their private link.",
  );
  fill(
    "agreement",
    ["Question", "Cases read twice or more", ...Object.keys(agreement[0]?.measures ?? {})],
    agreement.map((row) => [
      row.finding,
      `${row.cases}`,
      ...Object.values(row.measures).map((measure) => interval(measure)),
    ]),
    "No case has two ratings yet.",
  );
  fill("comments", ["Case", "Rater", "Comment"], comments, "None yet.");
}

export function progressTab() {
  byId("add-rater").onclick = () => add("rater");
  byId("add-adjudicator").onclick = () => add("adjudicator");
  byId("new-name").onkeydown = (event) => void (event.key === "Enter" && add("rater"));
  return { id: "progress-tab", title: "Progress", open: refresh, refresh };
}

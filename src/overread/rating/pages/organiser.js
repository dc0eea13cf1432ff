// The organiser's page. An adjudicator gets the same page with the disagreements only.

import { Refused, button, byId, call, element, keyOf } from "./common.js";
import { disputesTab } from "./disputes.js";
import { imagesTab } from "./masking.js";
import { progressTab } from "./progress.js";

const REFRESH_MS = 5000;
let active = null;

addEventListener("unhandledrejection", ({ reason }) => {
  byId("banner").textContent =
    reason instanceof Refused ? reason.message : "No connection to the server. Nothing was changed.";
});
addEventListener("pointerdown", () => (byId("banner").textContent = ""));
addEventListener("keydown", (event) => {
  if (!event.target.matches("input, select") && active?.press?.(keyOf(event))) event.preventDefault();
});

const study = await call("study");
const tabs = [
  ...(study.role === "organiser" ? [progressTab(), imagesTab()] : []),
  disputesTab(study),
];
const buttons = tabs.map((tab) => button(tab.title, () => open(tab)));

function open(tab) {
  active = tab;
  tabs.forEach((other, index) => {
    byId(other.id).hidden = other !== tab;
    buttons[index].ariaPressed = other === tab;
  });
  tab.open();
}

byId("tabs").append(...buttons);
byId("name").append(element("span", {}, study.name));
setInterval(() => document.hidden || active.refresh?.(), REFRESH_MS);
open(tabs[0]);

// Settling the cases on which raters differ. Votes are shown without names.

import { button, byId, call, element, keyCap, keysFor, randomId } from "./common.js";
import { Viewer, loadPicture } from "./viewer.js";

let study, viewer, keys;
let disputes = [];
let position = 0;
let onScreen = null;

async function show(wanted) {
  position = (wanted + disputes.length) % disputes.length || 0;
  const dispute = disputes[position];
  const open = disputes.filter(({ settled }) => settled === null).length;
  onScreen = null;
  viewer.show(null);
  byId("dispute-message").textContent = dispute ? "" : "The raters do not differ on any case.";
  byId("reopen").disabled = !dispute || dispute.settled === null;
  if (!dispute) return;
  const finding = study.findings.length > 1 ? `: ${study.findings[dispute.finding]}` : "";
  byId("dispute-title").textContent = `Disagreement ${position + 1} of ${disputes.length}${finding}`;
  byId("dispute-state").textContent = `${standing(dispute)} ${open} still to settle.`;
  byId("verdicts").replaceChildren(...study.options.map((_, option) => verdict(dispute, option)));
  const quote = (comment) => element("blockquote", {}, comment);
  byId("dispute-comments").replaceChildren(...dispute.comments.map(quote));
  const picture = await loadPicture(`disputes/${dispute.case}/image`);
  if (dispute !== disputes[position]) return;
  viewer.show(picture);
  onScreen = dispute;
}

function standing({ settled, tied }) {
  if (settled !== null) return `Settled as ${study.options[settled]}.`;
  return tied ? "No majority: it has no label until you settle it." : "The majority stands for now.";
}

function verdict(dispute, option) {
  const count = dispute.votes[option];
  const votes = element("span", { className: "votes" }, count ? `${count} vote${count > 1 ? "s" : ""}` : "");
  const label = [keyCap(keys[option]), element("span", {}, study.options[option]), votes];
  const made = button(label, () => settle(option), "choice");
  return Object.assign(made, { ariaPressed: dispute.settled === option });
}

async function settle(answer) {
  const dispute = onScreen;
  if (!dispute) return;
  const { finding } = dispute;
  await call("adjudications", { request: randomId(), case: dispute.case, finding, answer });
  dispute.settled = answer;
  if (dispute === onScreen) await show(position + (answer === null ? 0 : 1));
}

function press(key) {
  if (!keys.includes(key)) return viewer.press(key);
  settle(keys.indexOf(key));
  return true;
}

export function disputesTab(described) {
  study = described;
  keys = keysFor(study.options);
  viewer = new Viewer(byId("dispute-viewer"));
  byId("previous-dispute").onclick = () => show(position - 1);
  byId("next-dispute").onclick = () => show(position + 1);
  byId("reopen").onclick = () => settle(null);
  async function open() {
    disputes = await call("disputes");
    await show(0);
  }
  return { id: "disputes-tab", title: "Disagreements", open, press };
}

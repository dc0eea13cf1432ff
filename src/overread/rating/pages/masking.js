// The organiser's preview of what raters see, for masking text and releasing held images.

import { button, byId, call, element } from "./common.js";
import { Viewer, loadPicture } from "./viewer.js";

const STATES = {
  ready: "Raters get this image.",
  held: "Held back: its header declares burned-in text. Mask the text, then release it.",
  unreadable: "Raters do not get this image, because it could not be read.",
};
let viewer;
let shown = { position: 0 };

async function show(position) {
  const state = byId("case-filter").value;
  const view = (shown = await call(`cases?position=${position}${state && `&state=${state}`}`));
  byId("case-name").textContent = view.name ?? "No such images";
  byId("case-state").textContent = view.count
    ? `${view.position + 1} of ${view.count}. ${STATES[view.state]}`
    : "";
  byId("masks").replaceChildren(...view.masks.map(maskRow));
  byId("releasing").replaceChildren();
  byId("mask-message").textContent = "";
  viewer.show(null);
  if (!view.count) return;
  const picture = await loadPicture(`cases/${view.id}/image`).catch((error) => {
    byId("mask-message").textContent = error.message;
  });
  if (view !== shown || !picture) return;
  viewer.show(picture);
  // Offered only once the preview is on the screen, so that nothing is released unseen.
  if (view.state === "held") byId("releasing").append(...releaseButtons(view));
}

async function change(...request) {
  await call(...request);
  await show(shown.position);
}

function maskRow({ id, everywhere }) {
  const remove = () => change(`masks/${id}`, undefined, { method: "DELETE" });
  const words = element("span", {}, everywhere ? "Mask on every image" : "Mask on this image");
  return element("div", { className: "row spread" }, words, button("Remove", remove));
}

function releaseButtons({ id, held, masks }) {
  const label = masks.length ? "Release with the mask" : "No text here: release";
  const all = () =>
    confirm(`Release all ${held} held images? Check first that the masks cover every layout.`) &&
    change("release", { case: null });
  const one = button(label, () => change("release", { case: id }), "primary");
  return held > 1 ? [one, button(`Release all ${held} held images`, all)] : [one];
}

function addMask(box) {
  if (box.x0 === box.x1 || box.y0 === box.y1) return;
  change("masks", { ...box, case: byId("mask-scope").value === "one" ? shown.id : null });
}

export function imagesTab() {
  viewer = new Viewer(byId("mask-viewer"), { onBox: addMask });
  byId("previous-case").onclick = () => show(shown.position - 1);
  byId("next-case").onclick = () => show(shown.position + 1);
  byId("case-filter").onchange = () => show(0);
  const open = () => show(shown.position);
  return { id: "images-tab", title: "Images and masks", open, press: (key) => viewer.press(key) };
}

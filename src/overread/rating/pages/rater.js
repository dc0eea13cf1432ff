// The rater's page. A key shows the next image at once; saving goes on behind it.

import { Choices } from "./choices.js";
import { Refused, byId, call, keyOf } from "./common.js";
import { Outbox } from "./outbox.js";
import { Viewer, loadPicture } from "./viewer.js";

const LOADED_AHEAD = 4;
const HEARTBEAT_MS = 5000;
const SLOW_MS = 2000;

const viewer = new Viewer(byId("viewer"));
const pictures = new Map();
let server = await firstState();
const { recent, study } = server;
const choices = new Choices(byId("choices"), study, (answers) => answer("rated", answers));
let current = null; // { task, since } once its image is on the screen
let restored = null; // the answer that was just undone
let trouble = null;
let epoch = 0; // counts answers, so that a reply from before the latest one can be ignored

const outbox = new Outbox(study.owner, {
  acknowledged: accept,
  failed: fail,
  rejected(error) {
    alert(`One answer was not saved: ${error.message}`);
    location.reload();
  },
});

async function firstState() {
  for (;;) {
    try {
      return await call("state");
    } catch (error) {
      byId("message").textContent = error instanceof Refused ? error.message : "Connecting…";
      await new Promise((resume) => setTimeout(resume, HEARTBEAT_MS));
    }
  }
}

function accept(reply) {
  if (reply.masks !== server.masks) {
    pictures.clear();
    current = null;
  }
  server = reply;
  trouble = null;
  render();
}

function fail(error) {
  trouble = error.status === 403 ? "revoked" : "offline";
  render();
}

async function refresh() {
  if (outbox.waiting.length || trouble === "revoked") return;
  const asked = epoch;
  try {
    const reply = await call("state");
    if (asked === epoch) accept(reply);
  } catch (error) {
    fail(error);
  }
}

/** The server's last word, with the answers that it has not acknowledged yet laid over it. */
function standing() {
  let { queue, done } = server;
  for (const { task, action } of outbox.waiting) {
    const open = queue.includes(task);
    const rest = queue.filter((other) => other !== task);
    done += action === "undone" ? -!open : +open;
    queue = action === "undone" ? [task, ...rest] : rest;
  }
  return { queue, done };
}

function load(task) {
  if (pictures.has(task)) return;
  const slot = {};
  pictures.set(task, slot);
  loadPicture(`images/${task}`).then(
    (picture) => {
      slot.picture = picture;
      render();
    },
    (error) => {
      setTimeout(() => pictures.delete(task), SLOW_MS);
      if (error.status === 410) refresh();
      else fail(error);
    },
  );
}

function render() {
  const { queue, done } = standing();
  const task = trouble === "revoked" ? undefined : queue[0];
  const wanted = [...queue.slice(0, LOADED_AHEAD), recent.at(-1)?.task];
  for (const held of pictures.keys()) if (!wanted.includes(held)) pictures.delete(held);
  if (task) queue.slice(0, LOADED_AHEAD).forEach(load);
  if (!current || current.task !== task) present(task);

  byId("count").textContent = `${done} of ${server.total}`;
  Object.assign(byId("progress"), { max: server.total || 1, value: done });
  byId("undo").disabled = !recent.length;
  byId("last").textContent = recent.length ? `Last: ${choices.describe(recent.at(-1).answers)}` : "";
  byId("answering").disabled = !current;
  byId("message").textContent = current ? "" : waitingMessage(task, done);
  showConnection();
}

function present(task) {
  const picture = pictures.get(task)?.picture;
  viewer.show(picture ?? null);
  current = picture ? { task, since: performance.now() } : null;
  byId("viewer").dataset.task = current?.task ?? "";
  const earlier = restored?.task === task ? restored : null;
  choices.set(earlier?.answers);
  if (earlier) byId("comment").value = earlier.comment;
}

function waitingMessage(task, done) {
  if (trouble === "revoked") return "This link is no longer valid.";
  if (trouble) return "Waiting for the connection…";
  if (task || done < server.total) return "Loading…";
  if (outbox.waiting.length) return "Saving…";
  return done ? "All done, and everything is saved. Thank you." : "No images are ready for you yet.";
}

function showConnection() {
  const count = outbox.waiting.length;
  const slow = count && Date.now() - parseInt(outbox.waiting[0].request) > SLOW_MS;
  const state = trouble ?? (slow ? "offline" : count ? "saving" : "saved");
  const kept = count
    ? `${count} ${count === 1 ? "answer is" : "answers are"} kept on this device, not yet saved.`
    : "Everything so far is saved.";
  const [status, banner] = {
    saved: ["Saved", ""],
    saving: ["Saving", ""],
    offline: ["No connection", `No connection to the server; trying again. ${kept}`],
    revoked: ["Link ended", `This link has ended. Ask the organiser for a new one. ${kept}`],
  }[state];
  Object.assign(byId("status"), { textContent: status, className: state });
  if (byId("banner").textContent !== banner) byId("banner").textContent = banner;
}

function send(message) {
  epoch++;
  byId("comment").value = "";
  outbox.add(message);
  render();
}

function answer(action, answers = null) {
  if (!current) return;
  const { task, since } = current;
  const comment = byId("comment").value.trim();
  recent.push({ task, answers, comment });
  restored = null;
  send({ task, action, answers, comment, seconds: Math.round(performance.now() - since) / 1000 });
}

function undo() {
  if (!recent.length || trouble === "revoked") return;
  restored = recent.pop();
  send({ task: restored.task, action: "undone" });
}

function onKey(event) {
  if (byId("help").open) return;
  if (event.target === byId("comment")) {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
    return;
  }
  const undoing = (event.ctrlKey || event.metaKey) && event.key === "z" && !event.repeat;
  const key = undoing ? "u" : keyOf(event);
  if (!key || (key === "enter" && event.target.tagName === "BUTTON")) return;
  const action = {
    u: undo,
    backspace: undo,
    x: () => answer("cannot rate"),
    c: () => byId("comment").focus(),
    h: () => byId("help").showModal(),
  }[key];
  action?.();
  if (action || choices.press(key) || viewer.press(key)) event.preventDefault();
}

addEventListener("keydown", onKey);
// A clicked button must not keep the focus, or a later Enter or space would press it again.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("beforeunload", (event) => outbox.waiting.length && event.preventDefault());
byId("undo").onclick = undo;
byId("cannot").onclick = () => answer("cannot rate");
byId("open-help").onclick = () => byId("help").showModal();
byId("close-help").onclick = () => byId("help").close();
byId("name").textContent = study.name;
byId("instructions").textContent = byId("reminder").textContent = study.instructions;
byId("how").textContent = choices.single
  ? "Press an option's key, or tap it. That saves your rating and shows the next image."
  : "Press a finding's key, or tap, to change it. Enter saves and shows the next image.";
if (study.instructions && !server.done && !outbox.waiting.length) byId("help").showModal();
setInterval(refresh, HEARTBEAT_MS);
setInterval(showConnection, 500);
outbox.flush();
render();

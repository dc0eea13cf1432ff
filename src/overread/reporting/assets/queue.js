// Work waits in a queue and is done a piece at a time, nearest the screen first, so that the page
// answers at once however much it holds.

const waiting = new Map();
let working = false;

function enqueue(place, work) {
  waiting.set(place, work);
  if (!working) drainQueue();
}

function takeWork(place) {
  const work = waiting.get(place);
  waiting.delete(place);
  return work();
}

function distanceFromScreen(place) {
  const { top, bottom } = place.getBoundingClientRect();
  return Math.max(0, top - innerHeight, -bottom);
}

async function drainQueue() {
  working = true;
  document.body.ariaBusy = "true";
  while (waiting.size) {
    await new Promise((resume) => setTimeout(resume));
    const [nearest] = [...waiting.keys()].sort((a, b) => distanceFromScreen(a) - distanceFromScreen(b));
    if (nearest) await takeWork(nearest).catch(console.error);
  }
  working = false;
  document.body.ariaBusy = "false";
}

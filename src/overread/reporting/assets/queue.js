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
  // A hidden view has no place of its own, and takes that of what comes before it.
  while (place.hidden) place = place.previousElementSibling ?? place.parentElement;
  const { top, bottom } = place.getBoundingClientRect();
  return Math.max(0, top - innerHeight, -bottom);
}

async function drainQueue() {
  working = true;
  document.body.ariaBusy = "true";
  while (waiting.size) {
    await new Promise((resume) => setTimeout(resume));
    const places = [...waiting.keys()];
    const distances = places.map(distanceFromScreen);
    const nearest = places[distances.indexOf(Math.min(...distances))];
    if (nearest) await takeWork(nearest).catch(console.error);
  }
  working = false;
  document.body.ariaBusy = "false";
}

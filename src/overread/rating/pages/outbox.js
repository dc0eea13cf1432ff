// Answers on their way to the server. Each stays in the browser's storage, across reloads,
// until the server has acknowledged it. They are sent one at a time, in the order given.

import { Refused, call, randomId } from "./common.js";

const RETRY_MS = 1000;

export class Outbox {
  /** `listener` hears `acknowledged(reply)`, `failed(error)` and `rejected(error)`. */
  constructor(owner, listener) {
    this.prefix = `overread:${owner}:`;
    this.listener = listener;
    // One storage key an answer, so that two tabs cannot overwrite each other's.
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
    this.waiting = keys.sort().map((key) => JSON.parse(localStorage.getItem(key)));
  }

  add(answer) {
    this.clock = Math.max(Date.now(), (this.clock ?? 0) + 1);
    const stamped = { ...answer, request: `${this.clock}-${randomId()}` };
    this.waiting.push(stamped);
    this.flush();
    localStorage.setItem(this.prefix + stamped.request, JSON.stringify(stamped));
  }

  async flush() {
    if (this.sending || !this.waiting.length) return;
    this.sending = true;
    let outcome;
    try {
      outcome = await call("ratings", this.waiting[0]);
    } catch (error) {
      outcome = error;
    }
    this.sending = false;
    // A revoked link keeps its answers: they are sent if the rater is given a new one.
    if (outcome instanceof Error && (!(outcome instanceof Refused) || outcome.status === 403)) {
      if (outcome.status !== 403) setTimeout(() => this.flush(), RETRY_MS);
      return this.listener.failed(outcome);
    }
    localStorage.removeItem(this.prefix + this.waiting.shift().request);
    if (outcome instanceof Refused) this.listener.rejected(outcome);
    else this.listener.acknowledged(outcome);
    this.flush();
  }
}

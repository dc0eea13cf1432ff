// The buttons and keys that give a rating.

import { button, element, keyCap, keysFor } from "./common.js";

/** With one question, a key rates. With several, a finding's key steps it and Enter rates. */
export class Choices {
  constructor(root, { options, findings }, rate) {
    Object.assign(this, { options, findings, rate, single: findings.length === 1 });
    this.keys = keysFor(this.single ? options : findings);
    this.buttons = findings.map((_, finding) =>
      options.map((name, option) => {
        const label = [this.single ? keyCap(this.keys[option]) : null, element("span", {}, name)];
        return button(label, () => this.choose(finding, option), "choice");
      }),
    );
    root.className = this.single ? "options" : "findings";
    root.replaceChildren(...(this.single ? this.oneQuestion() : this.manyQuestions()));
    this.set(null);
  }

  oneQuestion() {
    const [name] = this.findings;
    return [...(name === "label" ? [] : [element("h2", {}, name)]), ...this.buttons[0]];
  }

  manyQuestions() {
    const rows = this.findings.map((name, finding) =>
      element(
        "div",
        { className: "finding", role: "group", ariaLabel: name },
        element("span", {}, keyCap(this.keys[finding]), name),
        element("div", {}, this.buttons[finding]),
      ),
    );
    const save = button([keyCap("↵"), "Save and next"], () => this.rate([...this.answers]), "primary");
    return [element("div", { className: "rows" }, rows), save];
  }

  /** Show these answers as chosen. With none, every finding starts at the first option. */
  set(answers) {
    this.answers = [...(answers ?? this.findings.map(() => (this.single ? null : 0)))];
    this.buttons.forEach((row, finding) =>
      row.forEach((choice, option) => {
        choice.ariaPressed = option === this.answers[finding];
        choice.classList.toggle("resting", !this.single && option === 0);
      }),
    );
  }

  choose(finding, option) {
    if (this.single) return this.rate([option]);
    this.answers[finding] = option;
    this.set(this.answers);
  }

  /** Act on a key, and say whether it was one of these. */
  press(key) {
    const index = this.keys.indexOf(key);
    if (!this.single && key === "enter") this.rate([...this.answers]);
    else if (index < 0) return false;
    else if (this.single) this.rate([index]);
    else this.choose(index, (this.answers[index] + 1) % this.options.length);
    return true;
  }

  describe(answers) {
    if (!answers) return "cannot rate";
    if (this.single) return this.options[answers[0]];
    const marked = this.findings.filter((_, finding) => answers[finding] > 0);
    return marked.join(", ") || `all ${this.options[0]}`;
  }
}

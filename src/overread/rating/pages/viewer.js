// Shows one image, with zoom, pan, and window and level, by mouse, touch or key.

import { button, element, request } from "./common.js";

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Fetch bare pixels and draw them off screen, so that showing them later costs nothing. */
export async function loadPicture(path) {
  const response = await request(path, undefined, { patience: 120_000 });
  const numbers = (name) => response.headers.get(name).split(",").map(Number);
  const [height, width, channels, bits] = numbers("x-pixels");
  const buffer = await response.arrayBuffer();
  const values = bits === 8 ? new Uint8Array(buffer) : new Uint16Array(buffer);
  const canvas = element("canvas", { width, height });
  const picture = { canvas, values, channels, bits, window: numbers("x-window") };
  paint(picture, ...picture.window);
  return picture;
}

/** Map the values from `low` to `high`, as shares of the full range, onto black to white. */
function paint({ canvas, values, channels, bits }, low, high) {
  const top = 2 ** bits - 1;
  const grey = new Uint8ClampedArray(top + 1);
  for (let value = 0; value <= top; value++) grey[value] = (255 * (value / top - low)) / (high - low);
  const context = canvas.getContext("2d");
  const image = context.createImageData(canvas.width, canvas.height);
  const { data } = image;
  const step = channels === 3 ? 1 : 0;
  for (let from = 0, to = 0; from < values.length; from += channels, to += 4) {
    data[to] = grey[values[from]];
    data[to + 1] = grey[values[from + step]];
    data[to + 2] = grey[values[from + 2 * step]];
    data[to + 3] = 255;
  }
  context.putImageData(image, 0, 0);
}

export class Viewer {
  /** With `onBox`, dragging draws a rectangle and reports its corners as shares of the image. */
  constructor(root, { onBox } = {}) {
    this.onBox = onBox;
    this.pointers = new Map();
    this.stage = element("div", { className: "stage" });
    this.box = element("div", { className: "box", hidden: true });
    const slider = (min, max) =>
      element("input", { type: "range", min, max, step: "any", oninput: () => this.rewindow() });
    // Both are relative to the image's own window: level in widths, and width in doublings.
    this.level = slider(-1, 1);
    this.width = slider(-4, 2);
    const zoom = (label, name, factor) =>
      Object.assign(button(label, () => this.zoomBy(factor)), { ariaLabel: name });
    const tools = element(
      "div",
      { className: "tools" },
      element("label", {}, "Level", this.level),
      element("label", {}, "Window", this.width),
      zoom("−", "Zoom out", 1 / 1.5),
      zoom("+", "Zoom in", 1.5),
      button("Reset", () => this.reset()),
    );
    root.append(this.stage, tools);
    this.listen();
    this.show(null);
  }

  show(picture) {
    this.picture = picture;
    this.stage.replaceChildren(...(picture ? [picture.canvas, this.box] : []));
    if (picture) {
      // The sliders must reach the whole stored range, however narrow the image's own window.
      const [low, high] = picture.window;
      this.level.min = Math.min(-1, -(low + high) / 2 / (high - low));
      this.level.max = Math.max(1, (1 - (low + high) / 2) / (high - low));
      this.width.max = Math.max(2, -Math.log2(high - low));
    }
    this.reset();
  }

  reset() {
    Object.assign(this, { zoom: 1, x: 0, y: 0 });
    this.level.value = this.width.value = 0;
    if (this.picture?.altered) this.rewindow();
    this.place();
  }

  rewindow() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (!this.picture) return;
      const [low, high] = this.picture.window;
      const [level, width] = [this.level.valueAsNumber, this.width.valueAsNumber];
      const centre = (low + high) / 2 + level * (high - low);
      const half = ((high - low) * 2 ** width) / 2;
      paint(this.picture, centre - half, centre + half);
      this.picture.altered = Math.abs(level) + Math.abs(width) > 1e-9;
    });
  }

  nudgeWindow(level, width) {
    this.level.valueAsNumber += level;
    this.width.valueAsNumber += width;
    this.rewindow();
  }

  place() {
    if (!this.picture) return;
    const { canvas } = this.picture;
    const { clientWidth, clientHeight } = this.stage;
    const scale = this.zoom * Math.min(clientWidth / canvas.width, clientHeight / canvas.height);
    const slack = (size, room) => Math.max(size * scale - room, 0) / 2;
    const [dx, dy] = [slack(canvas.width, clientWidth), slack(canvas.height, clientHeight)];
    [this.x, this.y] = [clamp(this.x, -dx, dx), clamp(this.y, -dy, dy)];
    canvas.style.transform = `translate(-50%, -50%) translate(${this.x}px, ${this.y}px) scale(${scale})`;
  }

  /** Zoom about a point on the screen, or about the middle. */
  zoomBy(factor, point) {
    const frame = this.stage.getBoundingClientRect();
    const px = point ? point.x - frame.x - frame.width / 2 : 0;
    const py = point ? point.y - frame.y - frame.height / 2 : 0;
    const change = clamp(this.zoom * factor, 1, 32) / this.zoom;
    this.zoom *= change;
    this.x = px + (this.x - px) * change;
    this.y = py + (this.y - py) * change;
    this.place();
  }

  /** Act on a key, and say whether it was one of the viewer's. */
  press(key) {
    const action = {
      "+": () => this.zoomBy(1.5),
      "=": () => this.zoomBy(1.5),
      "-": () => this.zoomBy(1 / 1.5),
      r: () => this.reset(),
      arrowup: () => this.nudgeWindow(-0.05, 0),
      arrowdown: () => this.nudgeWindow(0.05, 0),
      arrowleft: () => this.nudgeWindow(0, -0.15),
      arrowright: () => this.nudgeWindow(0, 0.15),
    }[key];
    action?.();
    return Boolean(action);
  }

  listen() {
    const { stage } = this;
    new ResizeObserver(() => this.place()).observe(stage);
    stage.oncontextmenu = (event) => event.preventDefault();
    stage.ondblclick = (event) => (this.zoom > 1 ? this.reset() : this.zoomBy(2.5, event));
    stage.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 400), event);
    });
    stage.onpointerdown = (event) => {
      stage.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, event);
      this.corner = this.pointers.size === 1 ? event : null;
    };
    stage.onpointermove = (event) => this.pointers.has(event.pointerId) && this.drag(event);
    stage.onpointerup = stage.onpointercancel = (event) => {
      this.pointers.delete(event.pointerId);
      if (!this.box.hidden && this.corner) this.onBox(this.shares(this.corner, event));
      this.box.hidden = true;
    };
  }

  drag(event) {
    const before = this.pointers.get(event.pointerId);
    const other = [...this.pointers.values()].find((pointer) => pointer !== before);
    this.pointers.set(event.pointerId, event);
    const [dx, dy] = [event.x - before.x, event.y - before.y];
    if (other) {
      const apart = (point) => Math.hypot(point.x - other.x, point.y - other.y) || 1;
      this.zoomBy(apart(event) / apart(before), other);
    } else if (event.shiftKey || event.buttons === 2) {
      this.nudgeWindow(dy / 500, dx / 200);
    } else if (this.onBox && this.picture && this.corner) {
      this.drawBox(this.corner, event);
    } else {
      this.x += dx;
      this.y += dy;
      this.place();
    }
  }

  drawBox(a, b) {
    const frame = this.stage.getBoundingClientRect();
    const [width, height] = [Math.abs(a.x - b.x), Math.abs(a.y - b.y)];
    this.box.hidden = Math.min(width, height) < 4;
    Object.assign(this.box.style, {
      left: `${Math.min(a.x, b.x) - frame.x}px`,
      top: `${Math.min(a.y, b.y) - frame.y}px`,
      width: `${width}px`,
      height: `${height}px`,
    });
  }

  shares(a, b) {
    const shown = this.picture.canvas.getBoundingClientRect();
    const along = (axis, size) =>
      [a, b].map((p) => clamp((p[axis] - shown[axis]) / size, 0, 1)).sort((m, n) => m - n);
    const [[x0, x1], [y0, y1]] = [along("x", shown.width), along("y", shown.height)];
    return { x0, y0, x1, y1 };
  }
}

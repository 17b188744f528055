// Drawing the zone on a frozen frame. Points are in the frame's own pixels.

import { act, onSubmit, tell } from "./api.js";
import { chosen } from "./boards.js";
import { $, svg } from "./dom.js";

const RIM = 6; // around the frame, so that a corner on its edge is easy to grab

const canvas = $("#canvas");
const outlines = svg("g");
let sketch = null; // {frame, shapes, width, height}
let open = null; // the shape that clicks add corners to
let dragged = null; // a corner

function edit(next) {
  [sketch, open, dragged] = [next, null, null];
  canvas.classList.toggle("open", Boolean(sketch));
  $("#drawing").hidden = !sketch;
  $("#watching").hidden = Boolean(sketch);
  if (!sketch) return;
  const { frame, width, height } = sketch;
  canvas.setAttribute("viewBox", `${-RIM} ${-RIM} ${width + 2 * RIM} ${height + 2 * RIM}`);
  const backdrop = svg("image", { href: `data:image/png;base64,${frame}`, width, height });
  canvas.replaceChildren(backdrop, outlines);
  draw();
}

function draw() {
  outlines.replaceChildren(...sketch.shapes.flatMap(parts));
}

function parts(shape) {
  const outline = svg(shape === open ? "polyline" : "polygon", { points: shape.join(" ") });
  const dots = shape.map(([x, y], n) => {
    const [nextX, nextY] = shape[(n + 1) % shape.length];
    const middle = [(x + nextX) / 2, (y + nextY) / 2];
    return handle("between", middle, 1.6, () => shape.splice(n + 1, 0, (dragged = middle)));
  });
  const corners = shape.map((corner, n) =>
    handle("corner", corner, 3, (event) => {
      if (event.button) removeCorner(shape, n);
      else if (shape === open && n === 0 && shape.length > 2) open = null;
      else dragged = corner;
    }),
  );
  return [outline, ...(shape === open ? [] : dots), ...corners];
}

function handle(style, [cx, cy], r, pointerdown) {
  return svg("circle", { class: style, cx, cy, r, pointerdown });
}

function removeCorner(shape, n) {
  shape.splice(n, 1);
  sketch.shapes = sketch.shapes.filter((other) => other === open || other.length > 2);
}

function place(event) {
  const { x, y } = new DOMPoint(event.x, event.y).matrixTransform(canvas.getScreenCTM().inverse());
  const within = (value, most) => Math.round(Math.min(Math.max(value, 0), most));
  return [within(x, sketch.width), within(y, sketch.height)];
}

canvas.addEventListener("pointerdown", (event) => {
  if (event.target.tagName !== "circle" && !event.button) {
    if (!open) sketch.shapes.push((open = []));
    open.push((dragged = place(event)));
  }
  canvas.setPointerCapture(event.pointerId);
  draw();
});
canvas.addEventListener("pointermove", (event) => {
  if (!dragged) return;
  Object.assign(dragged, place(event));
  draw();
});
canvas.addEventListener("lostpointercapture", () => (dragged = null));
canvas.addEventListener("contextmenu", (event) => event.preventDefault());

$("#sketch").addEventListener("click", async () => {
  edit((await act("sketch", { board: chosen }))?.result);
});
$("#clear-zone").addEventListener("click", () => edit({ ...sketch, shapes: [] }));
$("#leave-zone").addEventListener("click", () => edit(null));

onSubmit("#save_zone", async ({ output }) => {
  const shapes = sketch.shapes.filter((shape) => shape.length > 2);
  if (!(await act("save_zone", { output, shapes, frame: sketch.frame }))) return;
  edit(null);
  $("#train [name=zone]").value = output;
  $("#train [name=carry_on]").checked = false;
  $("#more").open = true;
  tell(`Saved ${output}. A model learns its zone, so start a training to watch this one.`);
});

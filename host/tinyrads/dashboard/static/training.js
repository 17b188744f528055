// Starting and steering a training, and each board's loss.

import { act, onSubmit } from "./api.js";
import { plot } from "./chart.js";
import { $, figure, html, list, write } from "./dom.js";
import { progress } from "./live.js";

const COLOURS = 6;
const ALLOWED = {
  start: ["none", "stopped", "failed", "done"],
  pause: ["running"],
  stop: ["running", "paused"],
  resume: ["paused", "stopped", "failed"],
};

export function showTraining({ training, model }) {
  const status = training?.status ?? "none";
  for (const [id, when] of Object.entries(ALLOWED)) $(`#${id}`).disabled = !when.includes(status);
  write($("#run"), training ? progress(training) : "");

  const bar = $("#progress");
  bar.hidden = ALLOWED.start.includes(status);
  if (training?.total) bar.value = training.done / training.total;
  else bar.removeAttribute("value");

  const lines = Object.entries((training ?? model)?.losses ?? {})
    .filter(([, points]) => points.length)
    .map(([name, points], n) => ({ name, points, style: `series-${n % COLOURS}` }));
  const end = Math.max(training?.total ?? model?.epochs ?? 0, 1);
  $("#losses").toggleAttribute("hidden", !lines.length);
  if (lines.length) plot($("#losses"), { lines, x: [0, end], label: String, log: true });
  const latest = lines.map(({ name, points, style }) => [name, figure(points.at(-1)[1]), style]);
  list($("#legend"), latest, ([name, loss, style]) => html("li", { class: style }, `${name}: ${loss}`));

  const notes = (training?.notes ?? []).toReversed().map((text) => ["quiet", text]);
  if (training?.error) notes.unshift(["bad", training.error]);
  list($("#notes"), notes, ([style, text]) => html("li", { class: style }, text));
}

onSubmit("#train", (fields) => act("train", fields));
for (const name of ["pause", "stop", "resume"]) {
  $(`#${name}`).addEventListener("click", () => act(name));
}

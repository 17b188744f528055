// The chosen board's scores against its threshold, and the control for that.

import { act, onSubmit } from "./api.js";
import { plot } from "./chart.js";
import { $, figure, write } from "./dom.js";

const SPAN = 60; // seconds shown
const GAP = 4; // seconds without a reading that break the line
const CEILING = 8; // thresholds: one wild score must not flatten all the others

const field = $("#threshold [name=threshold]");
const slider = $("#slider"); // doublings of the model's threshold
let current = null;

export function showScores({ time, boards, shown, model }) {
  const threshold = model?.threshold > 0 ? model.threshold : null;
  if (threshold !== current) {
    [current, slider.value] = [threshold, 0];
    field.value = threshold ? figure(threshold) : "";
  }
  const proposed = current && field.value && field.value !== figure(current);
  field.disabled = slider.disabled = !current;
  $("#apply").disabled = !proposed;

  const { score, threshold: own } = boards.find((b) => b.number === shown?.number)?.event ?? {};
  write($("#reading"), score + own >= 0 ? `${figure(score)} against ${figure(own)}` : "");

  const [scores, thresholds, bands] = [[], [], []];
  const readings = shown?.scores.filter(([when]) => when > time - SPAN) ?? [];
  readings.forEach(([when, value, limit, state], n) => {
    const [from, next] = [when - time, (readings[n + 1]?.[0] ?? time) - time];
    const to = Math.min(next, from + GAP);
    scores.push([from, value && Math.min(value, CEILING * limit)]);
    thresholds.push([from, limit]);
    if (to < next) for (const line of [scores, thresholds]) line.push([to, null]);
    if (bands.at(-1)?.state === state && bands.at(-1).to === from) bands.at(-1).to = to;
    else if (state !== "normal") bands.push({ state, from, to });
  });
  const cut = readings.some(([, value, limit]) => value > CEILING * limit);
  write($("#cut"), cut ? `(drawn up to ${CEILING} times the threshold)` : "");
  const level = proposed ? [-SPAN, 0].map((x) => [x, field.valueAsNumber]) : [];
  plot($("#scores"), {
    lines: [
      { style: "threshold", points: thresholds },
      { style: "proposed", points: level },
      { style: "series-0", points: scores },
    ],
    bands,
    x: [-SPAN, 0],
    label: (x) => (x ? `${x} s` : "now"),
  });
}

slider.addEventListener("input", () => (field.value = figure(current * 2 ** slider.value)));
field.addEventListener("input", () => (slider.value = Math.log2(field.value / current)));
onSubmit("#threshold", (fields) => act("threshold", fields));

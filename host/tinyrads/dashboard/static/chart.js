// A line chart in SVG.

import { figure, svg } from "./dom.js";

const LEFT = 44;
const RIGHT = 14;
const TOP = 8;
const BOTTOM = 20;

/** Round values from `low` to `high`, about `count` of them. */
function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

/**
 * lines: [{style, points: [[x, y]]}], in which a y of null leaves a gap
 * bands: [{state, from, to}], shaded behind the lines
 * x: [least, most]; label: the text for an x; log: whether y is logarithmic
 */
export function plot(element, { lines, bands = [], x: [start, end], label, log = false }) {
  const { width, height } = element.getBoundingClientRect();
  const warp = log ? Math.log10 : (y) => y;
  const drawable = (y) => y !== null && Number.isFinite(warp(y));
  const ys = lines.flatMap((line) => line.points.map(([, y]) => y)).filter(drawable).map(warp);
  const low = log ? Math.floor(Math.min(...ys, 0)) : 0;
  const high = log ? Math.ceil(Math.max(...ys, low + 1)) : 1.1 * Math.max(...ys, 0) || 1;
  const across = (x) => LEFT + ((width - LEFT - RIGHT) * (x - start)) / (end - start);
  const up = (y) => height - BOTTOM - ((height - TOP - BOTTOM) * (y - low)) / (high - low);

  const shades = bands.map(({ state, from, to }) =>
    svg("rect", {
      "data-state": state,
      x: across(from),
      y: TOP,
      width: across(to) - across(from),
      height: height - TOP - BOTTOM,
    }),
  );
  const rows = ticks(low, high, 4).filter((y) => !log || Number.isInteger(y)).flatMap((y) => [
    svg("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: up(y), y2: up(y) }),
    svg("text", { x: LEFT - 6, y: up(y) + 4, "text-anchor": "end" }, short(log ? 10 ** y : y)),
  ]);
  const columns = ticks(start, end, 6).filter(Number.isInteger).map((x) =>
    svg("text", { x: across(x), y: height - 4, "text-anchor": "middle" }, label(x)),
  );
  const paths = lines.map(({ style, points }) => {
    const steps = points.map(([x, y], n) => {
      if (!drawable(y)) return "";
      const place = `${across(x).toFixed(1)} ${up(warp(y)).toFixed(1)}`;
      return n && drawable(points[n - 1][1]) ? `L${place}` : `M${place}h0`;
    });
    return svg("path", { class: style, d: steps.join("") });
  });
  element.replaceChildren(...shades, ...rows, ...columns, ...paths);
}

const short = (y) => (y && (y < 1e-3 || y >= 1e5) ? y.toExponential(0) : figure(y));

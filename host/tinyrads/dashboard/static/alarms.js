// Past alarms and faults.

import { remark } from "./boards.js";
import { $, clock, figure, html, list, write } from "./dom.js";

export function showAlarms({ alarms }) {
  write($("#alarm-count"), String(alarms.length || "none"));
  list($("#alarms"), alarms, entry);
}

function entry(alarm) {
  const src = `alarms/${alarm.number}.jpg`;
  const thumbnail = html("img", { src, alt: `Alarm ${alarm.number}`, loading: "lazy" });
  return html(
    "li",
    {},
    alarm.pictured && html("button", { click: () => enlarge(alarm, src) }, thumbnail),
    html("p", {}, html("time", {}, clock(new Date(alarm.time))), ` ${alarm.board}`),
    html("p", {}, html("b", { "data-state": alarm.state }, alarm.state), ` ${cause(alarm)}`),
  );
}

function cause(alarm) {
  return [alarm.score && `score ${figure(alarm.score)}`, remark(alarm)].filter(Boolean).join(": ");
}

function enlarge(alarm, src) {
  $("#viewer img").src = $("#viewer a").href = src;
  write($("#viewer p"), `${new Date(alarm.time).toLocaleString()}, ${alarm.board}, ${cause(alarm)}`);
  $("#viewer").showModal();
}

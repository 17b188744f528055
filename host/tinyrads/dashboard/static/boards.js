// The list of boards, the choice of one, and its log.

import { act, onSubmit, tell } from "./api.js";
import { $, badge, clock, html, list, write } from "./dom.js";

const WORST_FIRST = ["alarm", "fault", "lost", "silent", "starting", "busy", "learning", "suspect", "beside"];

export let chosen = null; // a board's number

/** What goes with a state: the fault, the reason or the columns to blame. */
export const remark = (event) => event.fault ?? event.detail ?? event.why?.join(", ") ?? "";

export function showBoards({ boards, shown, model }) {
  if (!boards.some((board) => board.number === chosen)) chosen = boards[0]?.number ?? null;
  $("#no-boards").hidden = boards.length > 0;
  list($("#boards"), boards.map(({ number, name }) => ({ number, name })), card);
  boards.forEach((board, n) => update($("#boards").children[n], board, model));
  showOverall(boards.map((board) => board.event.state));

  write($("#log-name"), boards.find((board) => board.number === shown?.number)?.name ?? "");
  list($("#log"), shown?.log.toReversed() ?? [], ([time, text]) =>
    html("li", {}, html("time", {}, clock(new Date(1000 * time))), html("span", {}, text)),
  );
}

function card({ number, name }) {
  const remove = (event) => {
    event.stopPropagation();
    act("remove", { board: number });
  };
  return html(
    "li",
    { click: () => (chosen = number) },
    html("button", { class: "name" }, name),
    html("span", { class: "badge" }),
    html("button", { class: "remove", "aria-label": `Remove ${name}`, click: remove }, "×"),
    html("p", { class: "quiet source" }),
    html("p", { class: "quiet runs" }),
  );
}

function update(item, { number, port, feed, hello, event }, model) {
  item.dataset.state = event.state;
  item.ariaCurrent = String(number === chosen);
  badge(item.querySelector(".badge"), event.state);
  write(item.querySelector(".source"), [port, feed ?? hello?.sensor].filter(Boolean).join(" · "));
  const name = hello?.checksum === model?.checksum ? model?.name : `model ${hello?.checksum}`;
  write(item.querySelector(".runs"), hello ? `${name} · ${hello.network}` : "");
}

function showOverall(states) {
  const odd = states.filter((state) => state !== "normal");
  const worst = WORST_FIRST.find((state) => odd.includes(state)) ?? odd[0];
  const count = odd.filter((state) => state === worst).length;
  if (worst) badge($("#overall"), worst, `${worst}: ${count} of ${states.length}`);
  else if (states.length) badge($("#overall"), "normal", "all normal");
  else badge($("#overall"), "none", "no boards");
  document.title = worst ? `${worst} · tinyrads` : "tinyrads";
}

function offer({ name, port, status, network }) {
  const connect = async (event) => {
    if (await act("connect", { port })) event.target.parentElement.hidden = true;
  };
  return html(
    "li",
    {},
    html("p", {}, name, html("span", { class: "quiet" }, ` ${network ?? status}`)),
    html("button", { click: connect }, "Connect"),
  );
}

onSubmit("#find", async () => {
  const reply = await act("find");
  if (!reply) return;
  $("#found").replaceChildren(...reply.result.map(offer));
  if (!reply.result.length) tell("No new Nano 33 BLE is on USB. Use a cable that carries data.");
});
onSubmit("#connect", (fields) => act("connect", fields));
onSubmit("#add_virtual", (fields) => act("add_virtual", fields));

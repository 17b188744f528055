// The chosen board's picture, and capturing from it.

import { act, onSubmit } from "./api.js";
import { chosen, remark } from "./boards.js";
import { $, badge, write } from "./dom.js";

const WATCHING = ["normal", "beside", "suspect", "alarm", "fault"];
const picture = $("#picture");

export function showLive({ boards, shown }) {
  const board = boards.find(({ number }) => number === shown?.number);
  const state = board?.event.state ?? "";
  write($("#name"), board?.name ?? "Live");
  badge($("#state"), state);
  write($("#detail"), WATCHING.includes(state) ? hint(board) : "");
  $("#stage").dataset.state = state;
  $("#stage").classList.toggle("blind", board?.hello?.frames === 0);
  write($("#curtain"), curtain(board, shown));

  const source = shown?.picture && `boards/${shown.number}/picture.jpg?${shown.picture}`;
  if (source && picture.complete && picture.getAttribute("src") !== source) picture.src = source;
  picture.hidden = !picture.getAttribute("src")?.startsWith(`boards/${shown?.number}/`);

  const job = board?.job;
  $("#start-capture").disabled = !board || board.busy;
  $("#sketch").disabled = !shown?.picture;
  $("#cancel").hidden = job?.status !== "running";
  write($("#job"), job ? job.error || `${job.title}: ${progress(job)}` : "");
  $("#job").classList.toggle("bad", Boolean(job?.error));
}

export function progress({ status, title, task, done, total }) {
  const step = [task !== title && task.toLowerCase(), total && `${done} of ${total}`];
  return [status, step.filter(Boolean).join(" ")].filter(Boolean).join(", ");
}

function hint({ event, hello, known }) {
  return remark(event) || (hello.frames && !known ? "Load its model for zone and heat map." : "");
}

/** Covers a picture that is not current, and says why. */
function curtain(board, shown) {
  if (!board) return "No board is connected.";
  const { event, hello } = board;
  if (event.state === "starting") return "Starting. The first build of a firmware takes a while.";
  if (event.state === "learning") return `Learning its scene: ${event.gathered} samples.`;
  if (!WATCHING.includes(event.state)) return remark(event) || event.state;
  if (!hello.frames) return remark(event) || "This board has no camera.";
  return shown.fresh ? "" : remark(event) || "Waiting for a picture.";
}

onSubmit("#capture", (fields) => act("capture", { board: chosen, ...fields }));
$("#cancel").addEventListener("click", () => act("cancel", { board: chosen }));

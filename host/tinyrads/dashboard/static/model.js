// The model in hand: what it holds, its file, and sending it to boards.

import { act, onSubmit, tell } from "./api.js";
import { chosen } from "./boards.js";
import { $, figure, html, list } from "./dom.js";

let numbers = [];
let named = null;

export function showModel({ model, boards }) {
  numbers = boards.map((board) => board.number);
  if (model && model.name !== named) $("#file [name=model]").value = named = model.name;
  $("#no-model").hidden = Boolean(model);
  $("#save").disabled = !model;
  $("#send").disabled = $("#send-all").disabled = !boards.length;
  const cells = Object.entries(model ? facts(model) : {}).flatMap(([name, text]) => [
    ["dt", name],
    ["dd", text, name],
  ]);
  list($("#model"), cells, ([tag, text]) => html(tag, {}, text));
}

function facts({ name, saved, kind, network, weights, epochs, needs, window, threshold, checksum }) {
  return {
    Name: saved ? name : `${name} (not saved)`,
    Network: `${network}, ${weights.toLocaleString("en")} weights`,
    Trained: `on ${kind}, ${epochs} epochs`,
    Alarm: `${needs} of ${window} above ${figure(threshold)}`,
    Checksum: checksum,
  };
}

onSubmit("#file", async (fields, action) => {
  if ((await act(action, fields)) && action === "save") tell(`Saved ${fields.model}.`);
});
$("#send").addEventListener("click", () => act("send", { board: chosen }));
$("#send-all").addEventListener("click", async () => {
  for (const board of numbers) if (!(await act("send", { board }))) break;
});

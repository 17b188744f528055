// Asks for the state again and again, and shows it. The page keeps none of its own.

import { showAlarms } from "./alarms.js";
import { get } from "./api.js";
import { chosen, showBoards } from "./boards.js";
import { $, write } from "./dom.js";
import { showLive } from "./live.js";
import { showModel } from "./model.js";
import { showScores } from "./scores.js";
import { showTraining } from "./training.js";
import "./zone.js";

const PERIOD = 200; // ms
const PANELS = [showBoards, showLive, showScores, showModel, showTraining, showAlarms];

let last = { boards: [], alarms: [], shown: null, time: 0, folder: "" };

/** With no word from the server, no board is known to be in any state. */
function unheard(state) {
  const event = { state: "silent", detail: "The dashboard does not answer." };
  return { ...state, boards: state.boards.map((board) => ({ ...board, event })) };
}

async function refresh() {
  const state = await get(`state?board=${chosen}`).catch(() => null);
  setTimeout(refresh, PERIOD);
  last = state ?? unheard(last);
  $("#offline").hidden = Boolean(state);
  document.body.classList.toggle("offline", !state);
  write($("#folder"), last.folder);
  for (const show of PANELS) show(last);
}

refresh();

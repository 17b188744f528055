// Talks to the server. Paths are relative, so each carries the token of the page's own address.

import { $, html, list, write } from "./dom.js";

const PATIENCE = 4000; // ms for a reply that takes no work

export async function get(path) {
  const reply = await fetch(path, { signal: AbortSignal.timeout(PATIENCE) });
  if (!reply.ok) throw new Error(reply.statusText);
  return reply.json();
}

/** Resolves to `{result}`, or to nothing if the server refuses or the user declines. */
export async function act(name, fields = {}) {
  const reply = await fetch(`do/${name}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(fields),
  })
    .then((response) => response.json())
    .catch(() => ({ error: "The dashboard does not answer. See the terminal that started it." }));
  if (reply.question) {
    return (await agrees(reply.question)) ? act(name, { ...fields, agreed: true }) : null;
  }
  tell(reply.error ?? "", true);
  return reply.error ? null : reply;
}

/** Calls `handle` with the typed fields of a form, and with the value of the button pressed. */
export function onSubmit(selector, handle) {
  const form = $(selector);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const named = [...form.elements].filter((input) => input.name);
    handle(Object.fromEntries(named.map((i) => [i.name, valueOf(i)])), event.submitter?.value);
  });
}

function valueOf(input) {
  if (input.type === "checkbox") return input.checked;
  return input.type === "number" && input.value ? input.valueAsNumber : input.value;
}

export function tell(text, bad = false) {
  write($("#message span"), text);
  $("#message").hidden = !text;
  $("#message").classList.toggle("bad", bad);
}

function agrees(question) {
  const dialog = $("#question");
  write($("#question p"), question);
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

async function suggestFiles() {
  for (const [id, names] of Object.entries(await get("files").catch(() => ({})))) {
    list($(`#${id}`), names, (value) => html("option", { value }));
  }
}

$("#message button").addEventListener("click", () => tell(""));
document.addEventListener("focusin", (event) => event.target.list && suggestFiles());
suggestFiles();

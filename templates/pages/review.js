// The server renders every part of the page. This script sends keys and clicks to it, and swaps
// the parts that come back. The address holds the chosen row and the search, so a reload keeps them.
"use strict";

const byId = (id) => document.getElementById(id);
const address = new URL(location);
const token = address.searchParams.get("token");
const GONE =
  "fifc does not answer. Every label that this page has confirmed is in the model file. " +
  "Run the review command again, and open the address that it prints.";

async function request(path, fields = {}, method = "GET") {
  const form = new URLSearchParams(fields);
  const url = `${path}?${new URLSearchParams({ token })}`;
  const sent = method === "GET" ? fetch(`${url}&${form}`) : fetch(url, { method, body: form });
  const response = await sent.catch(() => Promise.reject(new Error(GONE)));
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

function swap(html) {
  const parts = document.createElement("template");
  parts.innerHTML = html;
  const focused = document.activeElement.id;
  for (const part of [...parts.content.children]) byId(part.id).replaceChildren(...part.childNodes);
  if (focused) byId(focused)?.focus();
}

function complain(problem, place = byId("problem")) {
  place.textContent = problem?.message ?? "";
}

// One request at a time: a key pressed early must not label a row that nobody has seen yet.
async function show(path, fields = {}, method = "GET") {
  if (document.body.ariaBusy === "true") return false;
  document.body.ariaBusy = "true";
  try {
    swap(await request(path, { find: address.searchParams.get("find") ?? "", ...fields }, method));
    complain(null);
    byId("detail").scrollTop = 0;
    settle();
    return true;
  } catch (problem) {
    complain(problem);
    return false;
  } finally {
    document.body.ariaBusy = "false";
  }
}

let counting, reading;
function settle() {
  for (const [name, value] of Object.entries(byId("place").dataset)) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  history.replaceState(null, "", address);
  document.querySelector("#queue [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  // A large file takes a while to score again, so its alerts are counted when the user pauses.
  clearTimeout(counting);
  const count = document.querySelector("#alert-count.stale");
  if (count) counting = setTimeout(() => countAlerts(count).catch(complain), 1500);
  clearTimeout(reading);
  if (byId("events")) reading = setTimeout(() => showEvents(byId("events")).catch(complain), 150);
}

async function showEvents(section) {
  const html = await request("events", byId("place").dataset);
  if (section.isConnected) swap(html);
}

async function countAlerts(count) {
  count.textContent = await request("alerts");
  count.classList.remove("stale");
}

let previews = 0;
const cutoffChoice = () => ({ share: `${byId("share").value}%`, honour: byId("honour").checked ? 1 : "" });

async function previewCutoff() {
  const number = ++previews;
  byId("save-cutoff").disabled = true;
  byId("preview").classList.add("stale");
  await new Promise((done) => setTimeout(done, 150));
  if (number !== previews) return;
  try {
    const html = await request("cutoff", cutoffChoice());
    if (number !== previews) return;
    swap(html);
    complain(null, byId("cutoff-problem"));
    byId("preview").classList.remove("stale");
    byId("save-cutoff").disabled = false;
  } catch (problem) {
    if (number === previews) complain(problem, byId("cutoff-problem"));
  }
}

const actions = {
  open: (fields) => show("view", fields),
  skip: (fields) => show("skip", fields, "POST"),
  undo: (fields) => show("undo", fields, "POST"),
  async answer(fields) {
    if (await show("answer", { ...fields, note: byId("note").value }, "POST")) byId("note").value = "";
  },
  async search({ find }) {
    if (!(await show("view", { find, again: 1 }))) return;
    byId("find").value = find;
    byId("detail").focus();
  },
  cutoff() {
    const { share, honour } = byId("rule").dataset;
    byId("share").value = share;
    byId("slider").value = Math.log10(share);
    byId("honour").checked = Boolean(honour);
    byId("cutoff").showModal();
    previewCutoff();
  },
  async finish() {
    if (await show("finish", byId("place").dataset)) byId("finish").showModal();
  },
  async stop() {
    if (await show("stop", byId("place").dataset, "POST")) document.body.classList.add("stopped");
    else byId("finish").close();
  },
  copy: () => navigator.clipboard.writeText(byId("export-command").textContent).then(() => (byId("copy").textContent = "Copied")),
  help: () => byId("help").showModal(),
  close: () => document.querySelector("dialog[open]").close(),
};

document.addEventListener("click", (event) => {
  const { action, key, ...fields } = event.target.closest("[data-action]")?.dataset ?? {};
  if (action) actions[action](fields);
});

// A key presses the button that shows it, so the two cannot come to differ.
const SAME_AS = { ArrowDown: "j", ArrowUp: "k", ArrowLeft: "h", ArrowRight: "l" };
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]")) return;
  if (event.target.matches("input")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.id === "note")) byId("detail").focus();
    return;
  }
  // Shift decides between a row and its group, so that Caps Lock cannot label a whole group.
  const letter = event.shiftKey && byId("group") ? event.key.toUpperCase() : event.key.toLowerCase();
  const key = SAME_AS[event.key] ?? (event.key.length === 1 ? letter : event.key);
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) {
    control.focus();
    control.select();
  } else if (!event.repeat || control.dataset.action === "open") {
    control.click();
  }
});

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  actions.search({ find: byId("find").value });
});
byId("slider").addEventListener("input", () => {
  byId("share").value = Number((10 ** byId("slider").value).toPrecision(2));
  previewCutoff();
});
byId("share").addEventListener("input", () => {
  byId("slider").value = Math.log10(byId("share").value);
  previewCutoff();
});
byId("honour").addEventListener("change", previewCutoff);
byId("cutoff-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  await show("cutoff", cutoffChoice(), "POST");
  byId("cutoff").close();
});
// Another tab or a command may have changed the model in the meantime.
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !document.body.matches(".stopped")) show("view", byId("place").dataset);
});
settle();

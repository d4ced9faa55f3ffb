// Choosing the rules and the opponents, and finding the tab's match again after a reload.
"use strict";

// A field with its name, and a line about it. Each of `values` is a value, its words and its line.
function labelled(name, value, values, about = "") {
  const field = values.length ? make("select", "", ...values.map(([own, words]) => new Option(words, own))) : make("input", "");
  const line = make("small", "");
  const explain = () => (line.textContent = values[field.selectedIndex]?.[2] ?? about);
  field.value = value;
  field.addEventListener("change", explain);
  explain();
  return { field, label: make("label", "", name, field, line) };
}

const agentValues = () => lobby.agents.map((name, number) => [number, name, lobby.about_agents[number]]);

function fillBasics() {
  const preset = labelled("Rules", lobby.preset, Object.entries(lobby.about_presets).map(([name, about]) => [name, name, about]));
  const everyone = labelled("Opponents", 0, agentValues());
  Object.assign(preset.field, { id: "preset", onchange: fillOptions });
  Object.assign(everyone.field, { id: "everyone", onchange: fillOpponents });
  $("basics").replaceChildren(preset.label, everyone.label);
  fillOptions();
}

function fillOptions() {
  const labels = Object.entries(lobby.options).map(([option, { name, about, values }]) => {
    const { field, label } = labelled(name, lobby.presets[$("preset").value][option], values, about);
    field.name = option;
    return label;
  });
  $("options").replaceChildren(...labels);
  $("lobby-form").elements.players.onchange = fillOpponents;
  fillOpponents();
}

function fillOpponents() {
  const seats = Array.from({ length: $("lobby-form").elements.players.value - 1 }, (_, at) =>
    labelled(`Seat ${at + 1}`, $("everyone").value, agentValues()).label);
  $("opponents").replaceChildren(...seats);
}

function openLobby() {
  $("lobby-error").textContent = "";
  $("cancel").hidden = !table;
  $("lobby").showModal();
}

async function mayLeave() {
  if (!table || state.scenes.at(-1).phase === "over") return true;
  noteAction();
  await settled();
  $("leave").returnValue = "";
  $("leave").showModal();
  await new Promise((done) => ($("leave").onclose = done));
  return $("leave").returnValue === "leave";
}

function sitDown(id, opened) {
  sessionStorage.setItem("table", (table = id));
  exchanged = [];
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  follow(opened);
}

$("new").onclick = openLobby;
$("cancel").onclick = () => $("lobby").close();

$("lobby-form").onsubmit = async (event) => {
  event.preventDefault();
  if ($("deal").ariaDisabled === "true") return;
  enable("deal", false);
  try {
    if (!(await mayLeave())) return $("lobby").close();
    const opened = await api("tables", {
      preset: $("preset").value,
      options: Object.fromEntries(new FormData(event.target)),
      opponents: [...$("opponents").querySelectorAll("select")].map((field) => Number(field.value)),
    });
    if (table) api(`tables/${table}`, undefined, "DELETE");
    noteAction();
    sitDown(opened.table, opened);
  } catch (error) {
    $("lobby-error").textContent = error.message;
    $("lobby-error").scrollIntoView();
  } finally {
    enable("deal", true);
  }
};

// A duplicated tab gets a copy of the first one's storage. So it asks whether that match is taken.
const tabs = new BroadcastChannel("president");
tabs.onmessage = ({ data }) => table && data.wanted === table && tabs.postMessage({ taken: table });

function isTaken(id) {
  tabs.postMessage({ wanted: id });
  const answered = new Promise((done) => tabs.addEventListener("message", ({ data }) => data.taken === id && done(true)));
  return Promise.race([answered, sleep(500)]);
}

(async () => {
  lobby = await api("lobby");
  fillBasics();
  offerRecord();
  const id = sessionStorage.getItem("table");
  const resumed = id && !(await isTaken(id)) && await api(`tables/${id}`).catch(() => null);
  if (resumed) return sitDown(id, resumed);
  sessionStorage.removeItem("table");
  openLobby();
})().catch((error) => say(error.message, "refused"));

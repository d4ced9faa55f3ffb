// Choosing the rules and the opponents, and finding the tab's match again after a reload.
"use strict";

const form = $("lobby-form");
let wanted = { everyone: null, seats: [] }; // the opponents that were chosen, whether they fit or not
let fit = { fitting: [], suggested: null };
let checking = null; // the latest question of who fits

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

function chosenRules() {
  const { preset, ...options } = Object.fromEntries(new FormData(form));
  return { preset, options };
}

function fillPresets(chosen) {
  const labels = Object.entries(lobby.about_presets).map(([name, about]) => {
    const field = Object.assign(make("input", ""), { type: "radio", name: "preset", value: name, checked: name === chosen });
    field.onchange = () => fillOptions();
    return make("label", "", field, make("b", "", name), make("small", "", about));
  });
  $("presets").replaceChildren(...labels);
}

// Each field shows the chosen preset's value, unless `changes` has another.
function fillOptions(changes = {}) {
  const shown = { ...lobby.presets[chosenRules().preset], ...changes };
  const groups = Object.entries(lobby.groups).map(([title, options]) => {
    const labels = Object.entries(options).map(([option, { name, about, values }]) => {
      const { field, label } = labelled(name, shown[option], values, about);
      Object.assign(field, { name: option, onchange: checkRules });
      return label;
    });
    return make("details", "", make("summary", "", title), ...labels);
  });
  $("options").replaceChildren(...groups);
  return checkRules();
}

// The server says who can play these rules, or why nobody can.
function checkRules() {
  const asked = api("opponents", chosenRules()).then((answer) => {
    if (asked !== checking) return;
    const changed = JSON.stringify(answer) !== JSON.stringify(fit);
    fit = answer;
    if (changed || $("opponents").children.length !== form.elements.players.value - 1) fillOpponents();
    $("lobby-error").textContent = "";
  }, (error) => asked === checking && ($("lobby-error").textContent = error.message));
  return (checking = asked);
}

function opponentField(name, choice, choose) {
  const values = fit.fitting.map((number) => [number, lobby.agents[number], lobby.about_agents[number]]);
  const made = labelled(name, [choice, wanted.everyone, fit.suggested].find((number) => fit.fitting.includes(number)), values);
  made.field.onchange = () => choose(Number(made.field.value));
  return made;
}

function fillSeats() {
  const seats = Array.from({ length: form.elements.players.value - 1 }, (_, at) =>
    opponentField(`Seat ${at + 1}`, wanted.seats[at], (number) => (wanted.seats[at] = number)).label);
  $("opponents").replaceChildren(...seats);
}

function fillOpponents() {
  const { field, label } = opponentField("Opponents", wanted.everyone, (number) => {
    wanted = { everyone: number, seats: [] };
    fillSeats();
  });
  field.id = "everyone";
  $("field").replaceChildren(label);
  fillSeats();
}

function openLobby(message = "") {
  $("lobby-error").textContent = message;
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

function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
}

function sitDown(id, opened) {
  sessionStorage.setItem("table", (table = id));
  exchanged = [];
  closeDialogs();
  follow(opened);
}

// This tab has no table now, so there is no match to leave or to go back to.
function tableClosed(message) {
  sessionStorage.removeItem("table");
  table = null;
  setReady(false);
  closeDialogs();
  openLobby(message);
}

// After a reload the lobby shows what this tab last dealt with, if the server still has that preset.
function fillLobby() {
  const last = JSON.parse(sessionStorage.getItem("choices"));
  const fits = last && last.preset in lobby.presets;
  if (fits) wanted = last.wanted;
  fillPresets(fits ? last.preset : lobby.preset);
  return fillOptions(fits ? last.options : {});
}

$("new").onclick = () => lobby && openLobby();
$("cancel").onclick = () => $("lobby").close();
$("lobby").onclose = () => table || $("lobby").showModal(); // behind the first one there is nothing

form.onsubmit = async (event) => {
  event.preventDefault();
  if ($("deal").ariaDisabled === "true") return;
  enable("deal", false);
  try {
    await checkRules();
    if ($("lobby-error").textContent) return;
    if (!(await mayLeave())) return $("lobby").close();
    const opponents = [...$("opponents").querySelectorAll("select")].map((field) => Number(field.value));
    const opened = await api("tables", { ...chosenRules(), opponents });
    if (table) api(`tables/${table}`, undefined, "DELETE").catch(() => {}); // if not, it times out
    sessionStorage.setItem("choices", JSON.stringify({ ...chosenRules(), wanted }));
    noteAction();
    sitDown(opened.table, opened);
  } catch (error) {
    $("lobby-error").textContent = error.message;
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
  lobby = await persistently("lobby");
  await fillLobby();
  offerRecord();
  const id = sessionStorage.getItem("table");
  const found = id && !(await isTaken(id)) && await persistently(`tables/${id}`).catch((refusal) => refusal);
  if (found?.scenes) return sitDown(id, found);
  tableClosed(found?.message);
})().catch((error) => say(error.message, "refused"));

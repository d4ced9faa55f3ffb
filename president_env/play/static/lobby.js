// Choosing the rules and the opponents, and finding the tab's match again after a reload.
"use strict";

function labelled(text, field, value) {
  field.value = value;
  return make("label", "", text[0].toUpperCase() + text.slice(1).replaceAll("_", " "), field);
}

const listOf = (values) => make("select", "", ...values.map((value) => new Option(value.replaceAll("_", " "), value)));
const agentOptions = () => lobby.agents.map((name, number) => new Option(name, number));

function fillOptions() {
  const choices = { ...lobby.choices, players: ["3", "4", "5", "6", "7", "8"] };
  const fields = Object.entries(lobby.presets[$("preset").value]).map(([option, value]) => {
    const field = choices[option] ? listOf(choices[option]) : make("input", "");
    field.name = option;
    return labelled(option, field, value);
  });
  $("options").replaceChildren(...fields);
  $("lobby-form").elements.players.onchange = fillOpponents;
  fillOpponents();
}

function fillOpponents() {
  const seats = Array.from({ length: $("lobby-form").elements.players.value - 1 }, (_, at) =>
    labelled(`seat ${at + 1}`, make("select", "", ...agentOptions()), $("everyone").value));
  $("opponents").replaceChildren(...seats);
}

function openLobby() {
  $("lobby-error").textContent = "";
  $("lobby").showModal();
}

$("new").onclick = openLobby;
$("preset").onchange = fillOptions;
$("everyone").onchange = fillOpponents;
$("lobby-form").onsubmit = async (event) => {
  event.preventDefault();
  $("deal").disabled = true;
  try {
    const opened = await api("tables", {
      preset: $("preset").value,
      options: Object.fromEntries(new FormData(event.target)),
      opponents: [...$("opponents").querySelectorAll("select")].map((field) => Number(field.value)),
    });
    if (table) api(`tables/${table}`, undefined, "DELETE");
    sessionStorage.setItem("table", (table = opened.table));
    $("lobby").close();
    show(opened);
  } catch (error) {
    $("lobby-error").textContent = error.message;
  }
  $("deal").disabled = false;
};

(async () => {
  lobby = await api("lobby");
  $("preset").append(...listOf(Object.keys(lobby.presets)).children);
  $("preset").value = lobby.preset;
  $("everyone").append(...agentOptions());
  fillOptions();
  const resumed = table && await api(`tables/${table}`).catch(() => null);
  if (resumed) show(resumed);
  else openLobby();
})().catch((error) => say(error.message, true));

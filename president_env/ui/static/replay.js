// Stepping through the scenes that the page carries.
"use strict";

const scenes = JSON.parse($("scenes").textContent);
const slider = $("step");

function seenBy(scene, seer) {
  if (scene.seer !== null || seer === null) return scene;
  const secret = (event) => event.other !== null && event.player !== seer && event.other !== seer;
  return {
    ...scene, seer,
    players: scene.players.map((player, p) => (p === seer ? player : { ...player, hand: null })),
    events: scene.events.map((event) => (secret(event) ? { ...event, text: "Cards change hands." } : event)),
    note: scene.turn === seer ? scene.note : "",
  };
}

function go(step) {
  slider.value = step;
  const scene = seenBy(scenes[slider.value], $("view").value === "" ? null : Number($("view").value));
  drawScene(scene);
  $("prompt").textContent = scene.note ?? "";
  $("count").textContent = `${slider.value} / ${slider.max}`;
}

slider.max = scenes.length - 1;
$("view").append(...scenes[0].players.map((player, p) => new Option(`As ${player.name}`, p)));
$("view").hidden = scenes[0].seer !== null;
$("view").onchange = slider.oninput = () => go(slider.value);
$("back").onclick = () => go(slider.valueAsNumber - 1);
$("next").onclick = () => go(slider.valueAsNumber + 1);
document.onkeydown = (event) => {
  if (event.target.matches("input, select")) return;
  $({ ArrowLeft: "back", ArrowRight: "next" }[event.key])?.click();
};
go(0);

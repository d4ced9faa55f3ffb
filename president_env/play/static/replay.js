// Stepping through the steps that the page carries.
"use strict";

const steps = JSON.parse($("scenes").textContent);
const slider = $("step");

function seenBy(frame, seer) {
  if (frame.seer !== null || seer === null) return frame;
  const secret = (event) => event.other !== null && event.player !== seer && event.other !== seer;
  return {
    ...frame, seer,
    players: frame.players.map((player, p) => (p === seer ? player : { ...player, hand: null })),
    events: frame.events.map((event) => (secret(event) ? { ...event, text: "Cards change hands." } : event)),
    note: frame.turn === seer ? frame.note : "",
  };
}

function go(step) {
  slider.value = step;
  const seer = $("view").value === "" ? null : Number($("view").value);
  const frame = seenBy(steps[slider.value], seer);
  const hand = steps.slice(0, slider.valueAsNumber + 1).filter((earlier) => earlier.hand === frame.hand);
  drawFrame(frame);
  $("log-list").replaceChildren();
  addToLog(hand.flatMap((earlier) => seenBy(earlier, seer).events));
  $("prompt").textContent = frame.note ?? "";
  $("count").textContent = `${slider.value} / ${slider.max}`;
}

slider.max = steps.length - 1;
$("view").append(...steps[0].players.map((player, p) => new Option(`As ${player.name}`, p)));
$("view").hidden = steps[0].seer !== null;
$("view").onchange = slider.oninput = () => go(slider.value);
$("back").onclick = () => go(slider.valueAsNumber - 1);
$("next").onclick = () => go(slider.valueAsNumber + 1);
document.onkeydown = (event) => {
  if (event.target.matches("input, select")) return;
  $({ ArrowLeft: "back", ArrowRight: "next" }[event.key])?.click();
};
go(0);

// Stepping through the frames that the page carries, a hand at a time.
"use strict";

let hands = []; // the frames of each hand
let shown = { hand: 0, step: 0, seer: null }; // `hand` is an index into those

// The frames are stored as gzip, since each is nearly the same as the one before it.
async function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Who may see an event's cards is decided in render/narration.py. This only picks the right words.
function heardBy(event, seer) {
  const hidden = seer !== null && event.secret && !event.secret.witnesses.includes(seer);
  return hidden ? { ...event, cards: [], text: event.secret.text } : event;
}

function seenBy(frame, seer) {
  if (seer === null) return frame;
  return {
    ...frame,
    seer,
    players: frame.players.map((player, p) => (p === seer ? player : { ...player, hand: null })),
    events: frame.events.map((event) => heardBy(event, seer)),
    note: frame.turn === seer ? frame.note : "",
  };
}

function show(place) {
  shown = { ...shown, ...place };
  const frames = hands[shown.hand];
  const frame = seenBy(frames[shown.step], shown.seer);
  drawFrame(frame);
  $("log-list").replaceChildren();
  addToLog(frames.slice(0, shown.step + 1).flatMap((earlier) => seenBy(earlier, shown.seer).events));
  $("prompt").textContent = frame.note ?? "";
  $("which-hand").selectedIndex = shown.hand;
  $("view").value = shown.seer ?? "";
  Object.assign($("step"), { max: frames.length - 1, value: shown.step });
  $("count").textContent = `${shown.step} / ${frames.length - 1}`;
  // The address keeps the place, for a reload or a link.
  history.replaceState(null, "", `#hand=${frame.hand}&step=${shown.step}&as=${shown.seer ?? ""}`);
}

// A step past either end of a hand goes on into its neighbour.
function stepBy(change) {
  const step = shown.step + change;
  if (hands[shown.hand][step]) return show({ step });
  const hand = shown.hand + change;
  if (hands[hand]) show({ hand, step: change > 0 ? 0 : hands[hand].length - 1 });
}

// Whatever the address lacks or gets wrong is taken from the start of the replay.
function placeInAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const numberOf = (name) => Number.parseInt(given.get(name), 10);
  const hand = Math.max(hands.findIndex(([first]) => first.hand === numberOf("hand")), 0);
  const step = hands[hand][numberOf("step")] ? numberOf("step") : 0;
  const canChoose = !$("view").hidden && hands[hand][0].players[numberOf("as")];
  return { hand, step, seer: canChoose ? numberOf("as") : null };
}

function listen() {
  $("which-hand").onchange = () => show({ hand: $("which-hand").selectedIndex, step: 0 });
  $("view").onchange = () => show({ seer: $("view").value === "" ? null : Number($("view").value) });
  $("step").oninput = () => show({ step: $("step").valueAsNumber });
  $("back").onclick = () => stepBy(-1);
  $("next").onclick = () => stepBy(1);
  window.onhashchange = () => show(placeInAddress());
  // These two keys always step, even in a list or on the slider. The other arrows still work there.
  document.onkeydown = (event) => {
    const change = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!change || $("rules").open || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    stepBy(change);
  };
}

unpacked($("replay").textContent).then((replay) => {
  hands = replay.hands;
  const [first] = hands[0];
  $("which-hand").append(...hands.map(([frame]) => new Option(`Hand ${frame.hand}`)));
  $("view").append(...first.players.map((player, p) => new Option(`As ${player.name}`, p)));
  $("view").hidden = first.seer !== null;
  $("show-rules").onclick = () => showRules(replay.rules);
  listen();
  show(placeInAddress());
});

// A match: sending moves, and showing what follows at a pace that can be followed.
"use strict";

const hand = new Hand((cards) => send(cards.join(" ")));
let table = null;
let state = null;
let lobby = null;
let exchanged = []; // our part in the exchange, until we have seen it

async function api(path, body, method = body ? "POST" : "GET") {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Is `president serve` still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

// A screen reader gets each sentence in turn, with the cards in words.
function speak(text) {
  const named = (_, rank, sign) => cardLabel(rank.replace("10", "T") + Object.keys(SUITS).find((suit) => SUITS[suit][0] === sign));
  $("spoken").append(make("p", "", text.replace(/(10|[2-9JQKA])([♦♣♥♠])/g, named)));
  while ($("spoken").children.length > 30) $("spoken").firstChild.remove();
}

function say(text, className = "") {
  Object.assign($("prompt"), { textContent: text, className });
  if (text) speak(text);
}

const isReady = () => document.body.dataset.state === "ready";
const pause = (beats) => sleep(beats * $("pace").value);

function setReady(ready) {
  document.body.dataset.state = ready ? "ready" : "waiting";
  enable("hint", ready);
  enable("pass", ready && state.choices.some((choice) => choice.move === "pass"));
  if (!ready) hand.offer([]);
}

// If the page is behind the server, it shows where the match really is.
const request = (path, body) => api(`tables/${table}/${path}`, { ...body, step: state.step })
  .catch((error) => (error.status === 409 ? api(`tables/${table}`) : Promise.reject(error)));

async function send(move) {
  if (!isReady()) return;
  const at = table;
  noteAction();
  setReady(false);
  try {
    const next = await request("moves", { move });
    if (at === table) follow(next);
  } catch (error) {
    if (at === table) await offerMove(error.message);
  }
}

function draw(frame, events) {
  const focused = $("hand").contains(document.activeElement) || document.activeElement === document.body;
  drawFrame(frame, "button");
  hand.paint();
  if (focused) hand.focus();
  addToLog(events);
  for (const event of frame.events) speak(event.text);
  exchanged.push(...frame.events.filter(({ kind, player, other }) => other === frame.seer || (kind === "tribute" && player === frame.seer)));
  const received = exchanged.filter((event) => event.other === frame.seer).flatMap((event) => event.cards);
  for (const button of hand.buttons) button.classList.toggle("fresh", received.includes(button.dataset.card));
}

// Show these frames, and then the others' moves one by one until the turn is ours.
async function follow(first) {
  const at = table;
  setReady(false);
  try {
    for (let next = first; at === table; next = await nextMove()) {
      state = next;
      await show(next, at);
      if (!next.waiting || at !== table) break;
    }
    if (at === table && state.scenes.at(-1).phase !== "over") await offerMove();
  } catch (error) {
    if (at === table) say(error.message, "refused");
  }
}

async function show({ scenes, waiting, log }, at) {
  say("");
  for (const [number, frame] of scenes.entries()) {
    if (at !== table) return;
    draw(frame, log ?? frame.events);
    const next = scenes[number + 1];
    if (frame.result && next.phase !== "over") await pause(1).then(() => at === table && finishHand(frame, next));
    else if (frame.phase === "over") return finishMatch(scenes[number - 1] ?? frame, frame);
    else if (next) await pause(1);
    else if (exchanged.length && (frame.phase !== "give" || !waiting)) await showExchange(exchanged.splice(0));
  }
}

async function nextMove() {
  const frame = state.scenes.at(-1), at = table, answer = request("next");
  const beat = pause(frame.events[0]?.kind === "pass" ? 0.7 : 1);
  const thinking = setTimeout(() => at === table && say(`${frame.players[frame.turn].name} is thinking`, "thinking"), 300 + Number($("pace").value));
  const [next] = await Promise.all([answer.finally(() => clearTimeout(thinking)), beat]);
  return next;
}

const finishHand = (frame, next, at = table) => showResult(frame, next, () => api(`tables/${at}/reviews/${frame.hand}`));

async function finishMatch(frame, last) {
  sessionStorage.setItem("record", JSON.stringify(await api(`tables/${table}/record`)) + "\n");
  offerRecord();
  await finishHand(frame, last);
  await settled();
  openLobby();
}

// The tab keeps its last finished match, whatever becomes of that table.
function offerRecord() {
  const record = sessionStorage.getItem("record");
  $("download-last").hidden = !record;
  if (record) $("download").href = $("download-last").href = URL.createObjectURL(new Blob([record]));
}

async function offerMove(refusal) {
  const offered = state, frame = state.scenes.at(-1), top = toBeat(frame);
  await settled();
  if (offered !== state) return;
  setReady(true);
  hand.offer(state.choices, state.exact_suits, top?.cards.length);
  $("play").textContent = { give: "Give", decree: "Decree" }[frame.phase] ?? "Play";
  if (refusal) return say(refusal, "refused");
  say({
    open: "You open, with the 3♣.",
    give: `Choose ${counted(frame.players[frame.seer].owes, "card")} to give back.`,
    decree: "You may change one rule.",
    play: top ? "Your turn: play or pass." : "Your lead.",
  }[frame.phase]);
  speak(`${top ? `To beat: ${top.cards.map(cardLabel).join(", ")}. ` : ""}You hold ${frame.players[frame.seer].hand.map(cardLabel).join(", ")}.`);
  if (document.activeElement === document.body || document.activeElement.matches("#controls *, dialog:not([open]) *")) hand.focus();
  if (frame.phase !== "decree") return;
  enable("play", true);
  offerDecrees(frame, state.choices, send);
}

onPress("pass", () => send("pass"));
onPress("play", () => (state.scenes.at(-1).phase === "decree" ? $("decree").showModal() : hand.commit(hand.raised)));
onPress("hint", async () => {
  const asked = position;
  const told = await api(`tables/${table}/hint`).then(({ text }) => [text], (error) => [error.message, "refused"]);
  if (asked === position) say(...told);
});

$("show-rules").onclick = () => {
  $("rules-list").replaceChildren(...(state?.rules ?? []).map((sentence) => make("li", "", sentence)));
  $("rules").showModal();
};

$("pace").value = localStorage.getItem("pace") ?? $("pace").value;
$("pace").onchange = () => localStorage.setItem("pace", $("pace").value);

document.onkeydown = (event) => {
  if (document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  $({ p: "pass", h: "hint" }[event.key.toLowerCase()])?.click();
};

for (const id of ["hint", "pass", "play"]) enable(id, false);

// A match: sending moves, and showing what follows at a pace that can be followed.
"use strict";

const hand = new Hand(send, offerDeclarations, cardsPicked);
let table = null;
let state = null;
let lobby = null;
let exchanged = []; // our part in the exchange, until we have seen it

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

// What is enabled follows from the state, here and nowhere else.
function updateControls() {
  const ready = isReady();
  const phase = state?.scenes.at(-1).phase;
  enable("hint", ready);
  enable("pass", ready && state.choices.some((choice) => choice.move === "pass"));
  enable("play", ready && (phase === "decree" || hand.raised.length > 0));
  if (ready) $("play").textContent = { give: "Give", decree: "Decree" }[phase] ?? "Play";
}

function setReady(ready) {
  document.body.dataset.state = ready ? "ready" : "waiting";
  $("pass").classList.remove("hinted");
  if (!ready) hand.offer([]);
  updateControls();
}

// A refusal is about the cards that were tried before.
function cardsPicked() {
  if ($("prompt").className === "refused") say(task(state.scenes.at(-1)));
  updateControls();
}

// Ask the server about this table, by `api` or `persistently`. If it has closed, the lobby says so.
async function askTable(how, path, body) {
  const at = table;
  try {
    return await how(`tables/${at}${path}`, body);
  } catch (error) {
    if (error.status === 404 && at === table) tableClosed(error.message);
    throw error;
  }
}

// If the page is behind the server, it shows where the match really is.
const request = (path, step, body) => askTable(persistently, `/${path}`, { ...body, step })
  .catch((error) => (error.status === 409 ? askTable(persistently, "") : Promise.reject(error)));

// Several moves are the cards of one gift.
async function send(...moves) {
  if (!isReady()) return;
  const at = table;
  noteAction();
  setReady(false);
  try {
    let next = { step: state.step, scenes: [] };
    for (const move of moves) {
      const answer = await request("moves", next.step, { move });
      next = { ...answer, scenes: [...next.scenes, ...answer.scenes] };
    }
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
    if (frame.result && next.phase !== "over") await pause(1).then(() => at === table && showResult(frame, next));
    else if (frame.phase === "over") return finishMatch(frame);
    else if (next) await pause(1);
    else if (exchanged.length && (frame.phase !== "give" || !waiting)) await showExchange(exchanged.splice(0));
  }
}

async function nextMove() {
  const frame = state.scenes.at(-1), at = table, answer = request("next", state.step);
  const beat = pause(frame.events[0]?.kind === "pass" ? 0.7 : 1);
  const thinking = setTimeout(() => at === table && say(`${frame.players[frame.turn].name} is thinking`, "thinking"), 300 + Number($("pace").value));
  const [next] = await Promise.all([answer.finally(() => clearTimeout(thinking)), beat]);
  return next;
}

async function finishMatch(last) {
  const at = table;
  const [record, { scenes }] = await Promise.all(["/record", "/hands"].map((path) => askTable(persistently, path)));
  sessionStorage.setItem("record", JSON.stringify(record) + "\n");
  offerRecord();
  await showResult(scenes.at(-1), last);
  await settled();
  if (at === table) openLobby();
}

// The tab keeps its last finished match, whatever becomes of that table.
function offerRecord() {
  const record = sessionStorage.getItem("record");
  $("download-last").hidden = !record;
  if (record) $("download").href = $("download-last").href = URL.createObjectURL(new Blob([record]));
}

const cardsOwed = (frame) => (frame.phase === "give" ? frame.players[frame.seer].owes : 0);

// What the player is to do now, in a sentence.
function task(frame) {
  if (frame.phase === "open") return `You open, with the ${state.opening_card.map(cardText)}.`;
  if (frame.phase === "give") return `Choose ${counted(cardsOwed(frame), "card")} to give back.`;
  if (frame.phase === "decree") return "You may change one rule.";
  const top = toBeat(frame);
  if (!top) return "Your lead.";
  return top.player === frame.seer ? "Beat your own play, or pass to end the trick." : "Your turn: play or pass.";
}

async function offerMove(refusal) {
  const offered = state, frame = state.scenes.at(-1), top = toBeat(frame);
  await settled();
  if (offered !== state || !table) return;
  hand.offer(state.choices, { exactSuits: state.exact_suits, size: top?.cards.length, owes: cardsOwed(frame) });
  setReady(true);
  if (refusal) return say(refusal, "refused");
  say(task(frame));
  speak(`${top ? `To beat: ${top.cards.map(cardLabel).join(", ")}. ` : ""}You hold ${frame.players[frame.seer].hand.map(cardLabel).join(", ")}.`);
  if (document.activeElement === document.body || document.activeElement.matches("#controls *, dialog:not([open]) *")) hand.focus();
  if (frame.phase === "decree" && (await undisturbed())) offerDecrees(frame, state.choices);
}

$("pass").onclick = () => send("pass"); // where that is not allowed, the server says why
onPress("play", () => {
  const frame = state.scenes.at(-1);
  if (frame.phase === "decree") offerDecrees(frame, state.choices);
  else hand.commit(hand.raised);
});
onPress("hint", async () => {
  const asked = position;
  const hint = await askTable(api, "/hint").catch((error) => error);
  if (asked !== position) return;
  if (!hint.moves) return say(hint.message, "refused");
  say(hint.text);
  hand.hint(hint.cards);
  $("pass").classList.toggle("hinted", hint.moves[0][0] === "pass");
});

$("show-rules").onclick = () => showRules(state?.rules ?? []);

$("pace").value = localStorage.getItem("pace") ?? $("pace").value;
$("pace").onchange = () => localStorage.setItem("pace", $("pace").value);

document.onkeydown = (event) => {
  if (document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  $({ p: "pass", h: "hint" }[event.key.toLowerCase()])?.click();
};

updateControls();

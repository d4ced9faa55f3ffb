// A match: sending moves, and showing what follows at a pace that can be followed.
"use strict";

const hand = new Hand((cards) => send(cards.join(" ")));
let table = sessionStorage.getItem("table"); // a reload keeps it, and each tab has its own
let state = null;
let lobby = null;

async function api(path, body, method = body ? "POST" : "GET") {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Is `president serve` still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

function say(text, refused = false) {
  $("prompt").textContent = text;
  $("prompt").classList.toggle("refused", refused);
}

function setBusy(busy) {
  document.body.dataset.state = busy ? "waiting" : "ready";
  $("hint").disabled = busy;
  $("pass").disabled = busy || !state.choices.some((choice) => choice.move === "pass");
  if (busy) hand.offer([]);
}

async function send(move) {
  if (document.body.dataset.state !== "ready") return;
  setBusy(true);
  try {
    await show(await api(`tables/${table}/moves`, { move, step: state.step }));
  } catch (error) {
    if (error.status === 409) return show(await api(`tables/${table}`));
    offerMove();
    say(error.message, true);
  }
}

async function show(next) {
  state = next;
  setBusy(true);
  say("");
  for (const [at, frame] of next.scenes.entries()) {
    if (state !== next) return; // a new match has begun
    drawFrame(frame, "button");
    hand.paint();
    const received = frame.events.filter((event) => event.other === frame.seer).flatMap((event) => event.cards);
    for (const button of hand.buttons) button.classList.toggle("fresh", received.includes(button.dataset.card));
    if (frame.result && next.scenes[at + 1].phase === "over") await pause(1);
    else if (frame.result) await pause(1).then(() => showResult(frame, false));
    else if (at < next.scenes.length - 1) await pause(received.length ? 2.5 : frame.events[0]?.kind === "pass" ? 0.7 : 1);
  }
  const last = next.scenes.at(-1);
  if (last.phase !== "over") return offerMove();
  await showResult(last, true);
  openLobby();
}

const pause = (beats) => new Promise((done) => setTimeout(done, beats * $("pace").value));

function offerMove() {
  const frame = state.scenes.at(-1);
  const top = frame.pile.findLast((play) => !play.social);
  setBusy(false);
  hand.offer(state.choices, state.exact_suits, top?.cards.length);
  $("play").textContent = { give: "Give", decree: "Decree" }[frame.phase] ?? "Play";
  say({
    open: "You open, with the 3♣.",
    give: `Choose ${counted(frame.players[frame.seer].owes, "card")} to give back.`,
    decree: "You may change one rule.",
    play: top ? "Your turn: play or pass." : "Your lead.",
  }[frame.phase]);
  if (frame.phase === "decree") offerDecrees(frame);
  else if (document.activeElement === document.body || document.activeElement.disabled) hand.focus();
}

function offerDecrees(frame) {
  const buttons = state.choices.map(({ move }) => {
    const button = make("button", "", lobby.decrees[move] ?? "Change nothing.");
    button.onclick = () => { $("decree").close(); send(move); };
    return button;
  });
  const ranks = frame.players[frame.seer].hand.map((card) => card[0].replace("T", "10"));
  $("decree-hand").textContent = `You hold ${ranks.join(" ")}.`;
  $("decree-list").replaceChildren(...buttons);
  $("play").disabled = false;
  $("decree").showModal();
}

function showResult(frame, final) {
  const byScore = [...frame.players.keys()].sort((a, b) => frame.players[b].score - frame.players[a].score);
  const order = final ? byScore : frame.result.order;
  const row = (tag, className, cells) => make("tr", className, ...cells.map((cell) => make(tag, "", String(cell))));
  const drinks = (...cells) => (frame.drinking ? cells : []);
  const rows = order.map((p) => {
    const player = frame.players[p], gain = frame.result?.gains[p];
    const cells = [player.name, player.finished, player.score + (gain ? ` (+${gain})` : "")];
    return row("td", p === frame.seer ? "you" : "", [...cells, ...drinks(player.sips, player.refills)]);
  });
  const header = row("th", "", ["Player", "Title", "Points", ...drinks("Sips", "Refills")]);
  $("result-table").replaceChildren(header, ...rows);
  const winners = frame.events.filter((event) => event.kind === "match").map((event) => event.text);
  $("result-title").textContent = final ? winners.join(" ") : `Hand ${frame.hand} is over`;
  const seating = state.scenes[state.scenes.indexOf(frame) + 1]?.seating ?? frame.seating;
  $("result-note").textContent = String(seating) === String(frame.seating)
    ? "" : `New seating: ${seating.map((p) => frame.players[p].name).join(", ")}.`;
  $("download").hidden = !final;
  $("download").href = `api/tables/${table}/record`;
  $("go-on").textContent = final ? "New match" : "Next hand";
  $("result").showModal();
  document.body.dataset.state = final ? "over" : "result";
  return new Promise((done) => ($("result").onclose = () => { document.body.dataset.state = "waiting"; done(); }));
}

$("pass").onclick = () => send("pass");
$("play").onclick = () => (state.scenes.at(-1).phase === "decree" ? $("decree").showModal() : send(hand.raised.join(" ")));
$("hint").onclick = async () => {
  try {
    const { agent, moves } = await api(`tables/${table}/hint`);
    const liked = moves.slice(0, 4).filter(([, odds]) => odds >= 0.005);
    say(`${agent} would play: ` + liked.map(([move, odds]) =>
      `${move.replace(/[2-9TJQKA][DCHS]?/g, (card) => `${card[0].replace("T", "10")}${SUITS[card[1]]?.[0] ?? ""} `).trim()} (${Math.round(odds * 100)}%)`).join(", "));
  } catch (error) {
    say(error.message, true);
  }
};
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

// What the match stops for: the exchange, a decree, the result, and the review of a hand.
"use strict";

async function ask(id) {
  await settled();
  $(id).returnValue = "";
  $(id).showModal();
  document.body.dataset.state = id;
  await new Promise((done) => ($(id).onclose = done));
  document.body.dataset.state = "waiting";
  noteAction();
  return $(id).returnValue;
}

function showExchange(events) {
  $("exchange-list").replaceChildren(...events.flatMap((event) => [make("p", "", event.text), fan(event.cards)]));
  return ask("exchange");
}

function offerDecrees(frame, choices, choose) {
  const buttons = choices.map(({ move }) => {
    const button = make("button", "", lobby.decrees[move] ?? "Change nothing.");
    button.onclick = () => { $("decree").close(); choose(move); };
    return button;
  });
  $("decree-hand").replaceChildren(fan(frame.players[frame.seer].hand));
  $("decree-list").replaceChildren(...buttons);
  $("decree").showModal();
}

// `next` is the frame that follows: the next deal, or the end of the match.
function showResult(frame, next, findings) {
  const final = next.phase === "over";
  const order = [...(frame.result?.order ?? frame.players.keys())];
  if (final) order.sort((a, b) => frame.players[b].score - frame.players[a].score);
  const row = (tag, className, cells) => make("tr", className, ...cells.map((cell) => make(tag, "", String(cell))));
  const drinks = (...cells) => (frame.drinking ? cells : []);
  const rows = order.map((p) => {
    const player = frame.players[p], gain = frame.result?.gains[p];
    const cells = [player.name, player.finished, player.score + (gain ? ` (+${gain})` : "")];
    return row("td", p === frame.seer ? "you" : "", [...cells, ...drinks(player.sips, player.refills)]);
  });
  $("result-table").replaceChildren(row("th", "", ["Player", "Title", "Points", ...drinks("Sips", "Refills")]), ...rows);
  const winners = next.events.filter((event) => event.kind === "match").map((event) => event.text);
  $("result-title").textContent = final ? winners.join(" ") : `Hand ${frame.hand} is over`;
  $("result-note").textContent = String(next.seating) === String(frame.seating)
    ? "" : `New seating: ${next.seating.map((p) => frame.players[p].name).join(", ")}.`;
  $("download").hidden = !final;
  $("go-on").textContent = final ? "New match" : "Next hand";
  let asked = null;
  $("show-review").onclick = () => showReview((asked ??= findings()));
  return ask("result");
}

function findingElement({ scene, text, clear }) {
  const top = toBeat(scene);
  const others = scene.seating.filter((p) => p !== scene.seer).map((p) => scene.players[p]);
  const table = { give: "You were giving back.", decree: "You were decreeing." }[scene.phase]
    ?? (top ? `To beat, from ${scene.players[top.player].name}:` : "It was your lead.");
  return make(
    "section", clear ? "finding costly" : "finding",
    make("p", "", [table, ...orderInForce(scene)].join(" ")), top && fan(top.cards),
    make("p", "", `Cards left: ${others.map((player) => `${player.name} had ${player.cards}`).join(", ")}. You held:`),
    fan(scene.players[scene.seer].hand),
    make("p", "verdict", text),
  );
}

async function showReview(answer) {
  const waiting = make("p", "thinking", "expert is going through your hand");
  $("review-list").replaceChildren(waiting);
  $("review").showModal();
  const shown = await answer.then(
    ({ findings }) => (findings.length ? findings.map(findingElement) : [make("p", "", "expert found no better move.")]),
    (error) => [make("p", "refused", error.message)],
  );
  waiting.replaceWith(...shown); // which does nothing if a later review has taken its place
}

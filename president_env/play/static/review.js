// Finished hands: their results, and the coach's review of each.
"use strict";

// The players in the order of their places or, at the match's end, of their scores.
function resultRows(frame, byScore = false) {
  const order = [...frame.result.order];
  if (byScore) order.sort((a, b) => frame.players[b].score - frame.players[a].score);
  const row = (tag, className, cells) => make("tr", className, ...cells.map((cell) => make(tag, "", String(cell))));
  const drinks = (...cells) => (frame.drinking ? cells : []);
  const rows = order.map((p) => {
    const player = frame.players[p], gain = frame.result.gains[p];
    const cells = [player.name, player.finished, player.score + (gain ? ` (+${gain})` : "")];
    return row("td", p === frame.seer ? "you" : "", [...cells, ...drinks(player.sips, player.refills)]);
  });
  return [row("th", "", ["Player", "Title", "Points", ...drinks("Sips", "Refills")]), ...rows];
}

// `next` is the frame that follows: the next deal, or the end of the match.
const showResult = (frame, next) => ask("result", () => fillResult(frame, next));

function fillResult(frame, next) {
  const final = next.phase === "over";
  $("result-table").replaceChildren(...resultRows(frame, final));
  $("result-title").textContent = final ? next.events.find((event) => event.kind === "match").text : `Hand ${frame.hand} is over`;
  $("result-note").textContent = String(next.seating) === String(frame.seating)
    ? "" : `New seating: ${next.seating.map((p) => frame.players[p].name).join(", ")}.`;
  $("download").hidden = !final;
  $("go-on").textContent = final ? "New match" : "Next hand";
  $("show-review").onclick = () => showReview(frame.hand);
}

// Opens a dialog at once, and fills it when the server has answered.
async function showAnswer(id, path, meanwhile, elementsOf) {
  const waiting = make("p", "thinking", meanwhile);
  $(`${id}-list`).replaceChildren(waiting);
  $(id).showModal();
  const shown = await askTable(api, `/${path}`).then(elementsOf, (error) => [make("p", "refused", error.message)]);
  waiting.replaceWith(...shown); // which does nothing if a later answer has taken its place
}

function finishedHandElement(frame, newest) {
  const review = make("button", "", "Review");
  review.onclick = () => showReview(frame.hand);
  const summary = make("summary", "", `Hand ${frame.hand}: you were ${frame.players[frame.seer].finished}`);
  return Object.assign(make("details", "", summary, make("table", "", ...resultRows(frame)), review), { open: newest });
}

$("show-hands").onclick = () => table && showAnswer("hands", "hands", "Fetching the results", ({ scenes }) => (scenes.length
  ? scenes.reverse().map((frame, at) => finishedHandElement(frame, at === 0))
  : [make("p", "", "No hand is finished yet.")]));

function markedHand(cards, played, better) {
  const element = fan(cards);
  for (const card of element.querySelectorAll(".card")) {
    for (const [mark, marked] of Object.entries({ played, better })) {
      if (!marked.includes(card.dataset.card)) continue;
      card.classList.add(mark);
      card.ariaLabel += `, ${mark}`;
    }
  }
  return element;
}

function findingElement({ scene, played, better, text }) {
  const top = toBeat(scene);
  const others = scene.seating.filter((p) => p !== scene.seer).map((p) => scene.players[p]);
  const table = { give: "You were giving back.", decree: "You were decreeing." }[scene.phase]
    ?? (top ? `To beat, from ${scene.players[top.player].name}:` : "It was your lead.");
  return make(
    "section", "finding",
    make("p", "", [...orderInForce(scene), table].join(". ")), top && make("div", "fan", ...inSlots(playedCards(top))),
    make("p", "", `Cards left: ${others.map((player) => `${player.name} had ${player.cards}`).join(", ")}. You held:`),
    markedHand(scene.players[scene.seer].hand, played, better),
    make("p", "key", played.length > 0 && make("span", "played", "your move"), better.length > 0 && make("span", "better", "the better move")),
    make("p", "verdict", text),
  );
}

function showReview(hand) {
  $("review-title").textContent = `Your costliest choices in hand ${hand}`;
  showAnswer("review", `reviews/${hand}`, "The coach is going through your hand", ({ findings, otherwise }) => (findings.length
    ? findings.map(findingElement)
    : [make("p", "", otherwise)]));
}

// Picking cards by click, drag and key. What is legal comes from the server's list of choices.
"use strict";

const rankOf = (cards) => cards.find((card) => !isJoker(card))?.[0] ?? "X";
const jokersIn = (cards) => cards.filter(isJoker).length;

class Hand {
  // `send` takes the cards to play; the server refuses an illegal set and says why.
  constructor(send) {
    Object.assign(this, { send, choices: [], raised: [], focused: null });
    $("hand").addEventListener("pointerdown", (event) => this.drag(event));
    $("hand").addEventListener("keydown", (event) => this.key(event));
    $("hand").addEventListener("click", (event) => {
      const card = event.target.closest(".card")?.dataset.card;
      if (card && !this.dragged && (event.detail < 2 || card !== this.focused)) this.toggle(card);
      this.dragged = false;
    });
  }

  get buttons() { return [...$("hand").querySelectorAll(".card")]; }

  // `size` is that of the set to beat, for asking why a dimmed card does not go.
  offer(choices, exactSuits = false, size = 1) {
    Object.assign(this, { choices, exactSuits, size, raised: [] });
    this.paint();
  }

  // The legal sets that could include these cards: those with fewest jokers first, then the smallest.
  fitting(cards) {
    const others = (set) => set.length - jokersIn(set);
    const includes = (set) => this.exactSuits
      ? cards.every((card) => set.includes(card))
      : [rankOf(set), "X"].includes(rankOf(cards)) && others(set) >= others(cards) && jokersIn(set) >= jokersIn(cards);
    return this.choices.map((choice) => choice.cards).filter(includes)
      .sort((a, b) => jokersIn(a) - jokersIn(b) || a.length - b.length);
  }

  // These cards, with more of their rank up to `size`.
  filled(cards, size) {
    const more = this.buttons.map((button) => button.dataset.card).filter((card) => card[0] === rankOf(cards));
    return [...new Set([...cards, ...more])].slice(0, Math.max(size, cards.length));
  }

  withRaised(card) {
    if (this.exactSuits && this.fitting([...this.raised, card]).length) return [...new Set([...this.raised, card])];
    const goes = (other) => other !== card && (other[0] === card[0] || isJoker(other) || isJoker(card));
    return [...this.raised.filter(goes), card];
  }

  toggle(card) {
    if (!this.choices.length) return;
    this.focused = card;
    if (!this.fitting([card]).length) return this.send(this.filled([card], this.size));
    this.raised = this.raised.includes(card) ? this.raised.filter((other) => other !== card) : this.withRaised(card);
    this.paint();
  }

  // Play the smallest legal set that holds these cards. A joker is never added unasked.
  commit(cards) {
    const set = this.fitting(cards).find((fit) => (this.exactSuits || rankOf(fit) === rankOf(cards)) && jokersIn(fit) === jokersIn(cards));
    // Of several things that a joker could stand for in these cards, the last listed is declared.
    const named = this.exactSuits && this.choices.findLast((choice) => String(choice.cards) === String(set));
    if (named && jokersIn(set)) return this.send([named.move]);
    this.send(set && this.exactSuits ? set : this.filled(cards, set?.length ?? this.size));
  }

  paint() {
    const buttons = this.buttons;
    const stop = buttons.find((button) => button.dataset.card === this.focused)
      ?? buttons.find((button) => this.fitting([button.dataset.card]).length) ?? buttons[0];
    for (const button of buttons) {
      const card = button.dataset.card;
      const dimmed = this.choices.some((choice) => choice.cards.length) && !this.fitting([card]).length;
      button.classList.toggle("raised", this.raised.includes(card));
      button.classList.toggle("dimmed", dimmed);
      button.ariaPressed = this.raised.includes(card);
      button.ariaLabel = cardLabel(card) + (dimmed ? ", cannot be played" : "");
      button.tabIndex = button === stop ? 0 : -1;
    }
    enable("play", this.raised.length > 0);
  }

  focus() { ($("hand").querySelector("[tabindex='0']") ?? $("pass")).focus({ preventScroll: true }); }

  key(event) {
    const buttons = this.buttons, at = buttons.indexOf(event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to !== undefined) {
      this.focused = buttons.at(to % buttons.length).dataset.card;
      this.paint();
      this.focus();
    } else if (event.key === "Enter" && this.choices.length) {
      this.commit(this.raised.length ? this.raised : [event.target.dataset.card]);
    } else return;
    event.preventDefault();
  }

  drag(down) {
    const button = down.target.closest(".card");
    this.dragged = false;
    if (!button || !this.choices.length) return;
    const cards = this.withRaised(button.dataset.card);
    const moving = this.buttons.filter((other) => cards.includes(other.dataset.card));
    const overTable = (event) => event.clientY < $("felt").getBoundingClientRect().bottom;
    button.setPointerCapture(down.pointerId);
    button.onpointermove = (event) => {
      const [x, y] = [event.clientX - down.clientX, event.clientY - down.clientY];
      this.dragged ||= Math.hypot(x, y) > 10;
      if (!this.dragged) return;
      for (const card of moving) {
        card.classList.add("dragged");
        card.style.transform = `translate(${x}px, ${y}px)`;
      }
      $("felt").classList.toggle("target", overTable(event));
    };
    button.onpointerup = button.onpointercancel = (event) => {
      button.onpointermove = button.onpointerup = button.onpointercancel = null;
      for (const card of moving) {
        card.classList.remove("dragged");
        card.style.transform = "";
      }
      $("felt").classList.remove("target");
      if (this.dragged && event.type === "pointerup" && overTable(event)) this.commit(cards);
      setTimeout(() => (this.dragged = false)); // after the click that ends a drag
    };
  }
}

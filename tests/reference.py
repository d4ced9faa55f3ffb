"""President written the slow, obvious way, from the rulebook. It shares no code with the engine.

Cards are names such as "TD", and moves are in the rulebook's notation. Shuffling is not a rule,
so the deals and all other lots are handed in. A declared joker lies on the table as "X=7H".
"""

from itertools import combinations

RANKS = "3456789TJQKA2"
SUITS = "DCHS"
PLAY_RULES = {
    "match_skips": ["off", "on"],
    "bigger_sets": ["off", "on"],
    "twos": ["high", "clear", "clear_any"],
    "social_fours": ["off", "on"],
    "pass_locks": ["off", "on"],
    "quads": ["plain", "clear", "revolution"],
}


def strength(card):
    return (RANKS + "X").index(card[0]), (SUITS + "BR").index(card[1])


def rank_of(cards):
    """Wild jokers come last in a set."""
    return cards[0][0]


def real(card):
    return "XB" if "=" in card else card


def steps(cards):
    """The ranks that a play counts as, from -1 for a joker below the 3."""
    return sorted(("L" + RANKS + "UX").index(card[-2]) - 1 for card in cards if card != "X=*")


def is_sequence(cards):
    return "XB" not in cards and "XR" not in cards and len(set(steps(cards))) > 1


def suits_of(cards):
    return {card[-1] for card in cards} & set(SUITS)


class Reference:
    def __init__(self, options, lots, reward="points", sip_cost=0.0):
        """`lots` tells each `deal`, `seating`, first `dealer`, and `stalemate`'s order."""
        self.options, self.lots = options, lots
        self.listed = {}
        self.reward, self.sip_cost = reward, sip_cost
        self.n = options["players"]
        self.by_suit = options["equal_rank"] == "higher_suit"
        self.suited = (
            self.by_suit
            or options["sequences"] != "none"
            or options["suit_lock"]
            or options["spade_three"]
            or bool(options["jokers_beyond"] and options["jokers"] and options["wild_jokers"])
            or options["opening"] in ("card", "holder")
            or options["later_lead"] == "holder"
        )
        self.first_card = (
            "3C" if options["opening"] == "three_of_clubs" else options["opening_card"]
        )
        words = {True: "on", False: "off"}
        self.rule = {name: words.get(options[name], options[name]) for name in PLAY_RULES}
        self.powers = dict(options["powers"])
        self.powers |= {"8": "clear"} if options["eights_clear"] else {}
        self.powers |= {"J": "back"} if options["jack_back"] else {}
        self.ranks = RANKS[: options["ranks"]]
        self.deck = [rank + suit for rank in self.ranks for suit in SUITS]
        self.deck += ["XB", "XR"][: options["jokers"]]
        self.seating = list(range(self.n))
        self.scores, self.sips, self.refills = [0] * self.n, [0] * self.n, [0] * self.n
        self.ranking, self.hands_played, self.over = None, 0, False
        self.start_hand()

    def height(self, card):
        """Of equal ranks, which is paid first."""
        order = "CDHS" if self.suited and not self.by_suit else SUITS
        return strength(card)[0], (order + "BR").index(card[1])

    def holder(self, card):
        held = [card for hand in self.hands for card in hand]
        card = card if card in held else min(held, key=self.height)
        return next(player for player in range(self.n) if card in self.hands[player])

    def round_from(self, player):
        """Everybody in turn order, starting at `player`'s left and ending with them."""
        at = self.seating.index(player)
        return self.seating[at + 1 :] + self.seating[: at + 1]

    def start_hand(self):
        if self.ranking and self.options["reseat"]:
            self.seating = list(self.ranking)
        if self.options["shuffle_seats"] and self.hands_played % self.options["shuffle_seats"] == 0:
            self.seating = self.lots.seating()
        if self.ranking:
            dealer = self.ranking[-1]
        else:
            dealer = (
                self.lots.dealer() if self.options["opening"] == "draw" else self.round_from(0)[-2]
            )
        served = self.round_from(dealer)
        if self.options["deal_from"] == "president":
            first = (self.ranking or self.seating)[0]
            served = [first, *self.round_from(first)]
        self.hands = [list(hand) for hand in self.lots.deal()]
        sizes = [0] * self.n
        for card in range(self.n * (self.options["hand_size"] or 0) or len(self.deck)):
            sizes[served[card % self.n]] += 1
        assert [len(hand) for hand in self.hands] == sizes, "D2"
        dealt = {card for hand in self.hands for card in hand}
        assert len(dealt & set(self.deck)) == sum(sizes), "C1"
        self.face_down = [card for card in self.deck if card not in dealt]

        self.finished, self.duties, self.revolution, self.opening = {}, [], False, False
        self.played, self.passed_on, self.gave, self.got = (
            [[] for _ in range(self.n)] for _ in range(4)
        )
        self.events, self.passes, self.by_card = [], 0, False
        self.sips_before = list(self.sips)
        self.clear_table()
        if self.ranking:
            self.to_play = self.ranking[0 if self.options["later_lead"] == "president" else -1]
            for place in range(2 if self.n > 3 else 1):
                rich, poor = self.ranking[place], self.ranking[-1 - place]
                for _ in range(self.options["exchange"][place]):
                    self.hand_over("tribute", poor, rich, max(self.hands[poor], key=self.height))
                    self.duties.append(("give", rich, poor))
            if self.options["decrees"]:
                self.duties.append(("decree", self.ranking[0], None))
            self.by_card = self.options["later_lead"] == "holder"
            self.find_leader()
        elif self.options["opening"] == "draw":
            self.to_play = self.round_from(dealer)[0]
        else:
            self.to_play = self.opener = self.holder(self.first_card)
            self.opening, self.by_card = self.options["opening"] != "holder", True

    def find_leader(self):
        if self.by_card:
            self.to_play = self.opener = self.holder(self.options["opening_card"])

    def note(self, kind, player, move=None, receiver=None):
        self.events.append((kind, player, receiver, move))

    def history(self, player):
        """The hand's events as `player` saw them: kind, seat, receiver's seat and move."""
        seat = [player, *self.round_from(player)].index
        blind = "tribute" if self.options["blind_tribute"] else None
        return [
            (kind, seat(who), None, move)
            if receiver is None
            else (
                kind,
                seat(who),
                seat(receiver),
                move if player == who or player == receiver and kind != blind else None,
            )
            for kind, who, receiver, move in self.events
        ]

    def hand_over(self, kind, giver, taker, card):
        self.note(kind, giver, card if self.suited and card[0] != "X" else card[0], taker)
        self.hands[giver].remove(card)
        self.hands[taker].append(card)
        self.gave[giver].append(card)
        if not (kind == "tribute" and self.options["blind_tribute"]):
            self.got[taker].append(card)

    def clear_table(self):
        self.pile, self.passers, self.last_player, self.owner = [], set(), None, None
        self.jack_back = self.locked = False

    @property
    def reversed(self):
        lowered = bool(self.pile) and "lower" in self.powers_of(self.pile[-1])
        return (self.revolution + self.jack_back + lowered) % 2 == 1

    def powers_of(self, cards):
        """The power of each card of a play, by the rank that it counts as."""
        if rank_of(cards) == "4" and self.rule["social_fours"] == "on":
            return []
        if is_sequence(cards):
            return [self.powers.get(("L" + RANKS + "U")[step + 1]) for step in steps(cards)]
        return [self.powers.get(rank_of(cards))] * len(cards)

    def is_in(self, player):
        return player not in self.finished

    @property
    def player(self):
        return self.duties[0][1] if self.duties else self.to_play

    @property
    def phase(self):
        if self.over:
            return "over"
        return self.duties[0][0] if self.duties else "open" if self.opening else "play"

    def sets(self, sizes):
        """The acting player's sets, by name."""
        jokers = sorted(card for card in self.hands[self.player] if card[0] == "X")
        found = {"X" * size: jokers[:size] for size in sizes if size <= len(jokers)}
        for rank in RANKS:
            held = sorted((c for c in self.hands[self.player] if c[0] == rank), key=strength)
            for size in sizes:
                if self.suited:
                    found |= {"".join(cards): list(cards) for cards in combinations(held, size)}
                elif size <= len(held):
                    found[rank * size] = sorted(held, key=lambda card: card[1] != "C")[:size]
            for size in sizes if self.options["wild_jokers"] and not self.suited else ():
                for wild in range(1, min(len(jokers), size - 1) + 1):
                    if (name := rank * (size - wild)) in found:
                        found[name + "X" * wild] = found[name] + jokers[:wild]
        return found

    def plays(self):
        """All that the acting player could lay, by name. A hand is listed only once, for speed."""
        hand = tuple(self.hands[self.player])
        if hand not in self.listed:
            self.listed[hand] = self.list_plays()
        return self.listed[hand]

    def list_plays(self):
        found, hand = self.sets([1, 2, 3, 4]), self.hands[self.player]
        wild = self.suited and self.options["wild_jokers"] and "XB" in hand
        beyond = wild and self.options["jokers_beyond"]
        more = []
        for cards in found.values() if wild else ():
            if cards != ["XB"]:
                more += [[*cards, f"X={cards[0][0]}{s}"] for s in SUITS if s not in suits_of(cards)]
                more += [[*cards, "X=*"]] * (len(cards) == 4 and beyond)
        ladder = "L" * beyond + self.ranks + "U" * (beyond and "2" in self.ranks)
        for suit in SUITS if self.options["sequences"] != "none" else ():
            for low, high in combinations(range(len(ladder) + 1), 2):
                run = [rank + suit for rank in ladder[low:high]]
                lacking = [card for card in run if card not in hand]
                if len(run) >= 3 and len(lacking) <= wild:
                    more += [] if lacking else [run]
                    for declared in (lacking or run) if wild else ():
                        more.append([*(card for card in run if card != declared), f"X={declared}"])
        return found | {"".join(cards): cards for cards in more}

    def may_play(self, cards):
        if self.opening:
            return self.first_card in cards
        if not self.pile:
            return True
        top = self.pile[-1]
        if self.options["spade_three"] and (top, cards) == (["XB"], ["3S"]):
            return True
        if self.locked and cards != ["XB"] and suits_of(cards) != suits_of(top):
            return False
        if not (is_sequence(cards) or is_sequence(top)):
            return self.set_beats(cards)
        if not (is_sequence(cards) and is_sequence(top) and len(cards) == len(top)):
            return False
        ours, theirs = ([-n if self.reversed else n for n in steps(play)] for play in (cards, top))
        return min(ours) > (max(theirs) if self.options["sequences"] == "disjoint" else min(theirs))

    def set_beats(self, cards):
        rank, top = cards[0][0], self.pile[-1]
        if rank == "4" and self.rule["social_fours"] == "on":
            return True
        if rank == "2" and self.rule["twos"] == "clear_any":
            return True
        if self.powers.get(rank) == "burn":
            return True
        if len(cards) != len(top):
            return len(cards) > len(top) and self.rule["bigger_sets"] == "on"
        if rank == top[0][0]:
            if self.by_suit:
                return max(map(strength, cards)) > max(map(strength, top))
            return self.options["equal_rank"] == "any"
        if "X" in (rank, rank_of(top)):
            return rank == "X"
        return (RANKS.index(rank) > RANKS.index(top[0][0])) != self.reversed

    def legal_moves(self):
        if self.phase == "give":
            lowest = min(self.hands[self.player], key=strength)[0]
            free = self.options["give_back"] == "any"
            return {f"give {name}" for name in self.sets([1]) if free or name[0] == lowest}
        if self.phase == "decree":
            changes = {
                f"decree {name}={value}"
                for name, values in PLAY_RULES.items()
                for value in values
                if value != self.rule[name]
            }
            return changes | {"decree none"}
        moves = {name for name, cards in self.plays().items() if self.may_play(cards)}
        may_pass = self.pile or self.options["lead_pass"] and not self.opening
        return moves | {"pass"} if may_pass else moves

    def move(self, move):
        """Make a move and return everybody's reward."""
        assert move in self.legal_moves()
        player = self.player
        if move.startswith("give"):
            self.hand_over("give", player, self.duties[0][2], self.sets([1])[move[5:]][0])
            self.duties.pop(0)
            self.find_leader()
        elif move.startswith("decree"):
            self.note("decree", player, move)
            if move != "decree none":
                name, value = move[7:].split("=")
                self.rule[name] = value
            self.duties.pop(0)
        elif move == "pass":
            self.note("pass", player, move)
            self.passers.add(player)
            if self.pile and not is_sequence(self.pile[-1]):
                self.passed_on[player].append(self.pile[-1][0][0] * len(self.pile[-1]))
            self.sip(player)
            self.passes += 1
            if self.passes == 20:
                for drawn in [p for p in self.lots.stalemate() if p not in self.finished][:-1]:
                    self.finished[drawn] = min(self.places_left())
                return self.end_hand()
            if self.last_player is None:
                self.last_player = player
            elif player == self.last_player and self.rule["pass_locks"] == "off":
                self.win_trick()
                return [0.0] * self.n
            self.go_on(player, 0)
        else:
            social = move[0] == "4" and self.rule["social_fours"] == "on"
            self.note("social" if social else "play", player, move)
            self.lay(player, self.plays()[move])
            if len(self.finished) == self.n - 1:
                return self.end_hand()
        return [0.0] * self.n

    def run(self):
        count = 0
        for cards in reversed(self.pile):
            if cards[0][0] != self.pile[-1][0][0] or is_sequence(cards) or len(cards) > 4:
                break
            count += len(cards)
        return count

    def lay(self, player, cards):
        rank = cards[0][0]
        for card in cards:
            self.hands[player].remove(real(card))
        self.played[player] += map(real, cards)
        self.opening, self.last_player, self.passes = False, player, 0
        powers = self.powers_of(cards)
        clears = "clear" in powers or "burn" in powers
        if not self.hands[player]:
            worst = self.ranks[0 if self.revolution else -1] + "X"
            forbidden = clears or any(card[0] in worst for card in cards)
            foul = self.options["forbidden_finish"] and forbidden
            self.finished[player] = (max if foul else min)(self.places_left())
            self.note("foul" if foul else "out", player)
            came_first = self.finished[player] == 0 and len(self.places_left()) > 1
            if self.options["presidents_fall"] and self.ranking and came_first:
                president = self.ranking[0]
                if self.is_in(president):
                    self.finished[president] = max(self.places_left())
                    self.note("fall", president)
        if rank == "4" and self.rule["social_fours"] == "on":
            for everybody in range(self.n):
                self.sip(everybody)
            self.go_on(player, 0)
            return
        top = self.pile[-1] if self.pile else []
        countered = self.options["spade_three"] and (top, cards) == (["XB"], ["3S"])
        if self.options["suit_lock"]:
            self.locked = cards != ["XB"] and (self.locked or suits_of(cards) == suits_of(top))
        self.pile.append(cards)
        self.owner = player
        if len(cards) >= (5 if is_sequence(cards) else 4) and self.rule["quads"] == "revolution":
            self.revolution = not self.revolution
            self.note("revolution", player)
        if "back" in powers and not self.jack_back:
            self.jack_back = True
            self.note("jack_back", player)
        twos_clear = rank == "2" and self.rule["twos"] != "high"
        quads_clear = self.run() >= 4 and self.rule["quads"] == "clear"
        if clears or countered or twos_clear or quads_clear:
            self.win_trick()
        elif len(self.finished) < self.n - 1:
            matched = self.run() - len(cards) if self.rule["match_skips"] == "on" else 0
            self.go_on(player, matched + powers.count("skip"))
        else:
            self.go_on(player, 0)

    def places_left(self):
        return set(range(self.n)) - set(self.finished.values())

    def go_on(self, player, skips):
        for other in self.round_from(player):
            if other == self.last_player:
                self.come_round()
                return
            locked_out = other in self.passers and self.rule["pass_locks"] == "on"
            if locked_out or not self.is_in(other):
                continue
            if not skips:
                self.to_play = other
                return
            skips -= 1
            self.note("skip", other)
            self.sip(other)

    def come_round(self):
        waiting = [self.last_player]
        if self.rule["pass_locks"] == "on":
            waiting = [
                p for p in waiting + self.round_from(self.last_player) if p not in self.passers
            ]
        waiting = [player for player in waiting if self.is_in(player)]
        if self.options["own_play"] and self.pile and waiting:
            self.to_play = waiting[0]
        else:
            self.win_trick()

    def win_trick(self):
        candidates = [self.last_player, *self.round_from(self.last_player)]
        self.to_play = next(player for player in candidates if self.is_in(player))
        self.note("clear", self.to_play)
        self.clear_table()

    def sip(self, player):
        self.sips[player] += 1
        if self.ranking and player in self.ranking[:-1][:2] and self.sips[player] % 10 == 0:
            self.refills[self.ranking[-1]] += 1

    def end_hand(self):
        (left,) = self.places_left()
        self.ranking = sorted(range(self.n), key=lambda player: self.finished.get(player, left))
        self.hands_played += 1
        rewards = [0.0] * self.n
        for place, player in enumerate(self.ranking):
            points = self.options["points"][place] if place < len(self.options["points"]) else 0
            self.scores[player] += points
            if self.reward == "points":
                rewards[player] = points
            elif self.reward == "place":
                rewards[player] = 1 - 2 * place / (self.n - 1)
            rewards[player] -= self.sip_cost * (self.sips[player] - self.sips_before[player])
        winners = [p for p in range(self.n) if self.scores[p] == max(self.scores)]
        decided = len(winners) == 1 and max(self.scores) >= self.options["target"]
        self.over = decided or self.hands_played == self.options["max_hands"]
        if not self.over:
            self.start_hand()
        elif self.reward == "win":
            for winner in winners:  # each winner takes their share of one unit from the others
                for player in range(self.n):
                    rewards[player] += (1 if player == winner else -1 / (self.n - 1)) / len(winners)
        return rewards

    def observation(self, player, version=0):
        """What `player` knows, by the names and in the encodings of the manual."""
        seats = [player, *self.round_from(player)[:-1]]

        def counts(cards, ranks=RANKS + "X" * (version > 0)):
            return [sum(card[0] == rank for card in cards) for rank in ranks]

        def shown(cards):
            named = [rank + suit in cards for rank in RANKS for suit in SUITS]
            return named + ["XB" in cards] * (version == 2) if self.suited else counts(cards)

        hand, limit = self.hands[player], self.options["max_hands"]
        at_least = [count >= k for count in counts(hand) for k in (1, 2, 3, 4)][:54]
        top = self.pile[-1] if self.pile else []
        known = {
            "hand": shown(hand) if self.suited else at_least,
            "phase": [self.phase == name for name in ("play", "open", "give", "decree", "over")],
            "play_rules": [self.rule[n] == v for n, values in PLAY_RULES.items() for v in values],
            "revolution": [self.reversed],
            "turn": [seat == self.player for seat in seats],
            "owner": [seat == self.owner for seat in seats],
            "last": [seat == self.last_player for seat in seats],
            "passed": [seat in self.passers for seat in seats],
            "to_beat": shown([real(c) if self.suited else rank_of(top) + c[1] for c in top]),
            "unseen": shown(
                [card for seat in seats[1:] for card in self.hands[seat]] + self.face_down
            ),
            "gave": shown(self.gave[player]),
            "got": shown(self.got[player]),
            "run": [self.run()],
            "hands_left": [min(limit - self.hands_played, 127) if limit else 0],
        }
        for k, seat in enumerate(seats):
            known |= {
                f"played_{k}": counts(self.played[seat], RANKS),
                f"passed_on_{k}": [
                    sum(2**n for n in range(4) if rank * (n + 1) in self.passed_on[seat])
                    for rank in RANKS
                ],
                f"cards_{k}": [len(self.hands[seat])],
                f"owed_{k}": [sum(duty[:2] == ("give", seat) for duty in self.duties)],
                f"place_{k}": [self.finished.get(seat, -1) + 1],
                f"title_{k}": [self.ranking.index(seat) + 1 if self.ranking else 0],
                f"score_{k}": [min(self.scores[seat], 127)],
                f"sips_{k}": [min(self.sips[seat] - self.sips_before[seat], 127)],
            }
        known = self.in_version_1(known, seats) if version else known
        return known | self.in_version_2(seats) if version == 2 else known

    def in_version_2(self, seats):
        def by_seat(value, width=1):
            return [n for player in seats for n in value(player)] + [0] * width * (8 - self.n)

        options, top = self.options, self.pile[-1] if self.pile else []
        deck, limit = [rank + suit for rank in RANKS for suit in SUITS], options["max_hands"] or 0
        covered = [] if top == ["XB"] else steps(top)
        led = self.by_card and not self.duties
        holder_card = options["opening_card"] if options["later_lead"] == "holder" else None
        other_powers = dict(options["powers"])
        switches = "suit_lock", "spade_three", "jokers_beyond"
        return {
            "to_beat_ranks": [step in covered for step in range(-1, 14)],
            "to_beat_suits": [suit in suits_of(top) for suit in SUITS],
            "locked": [self.locked],
            "opener": by_seat(lambda p: [led and p == self.opener]),
            "passes": [self.passes * options["lead_pass"]],
            "played_cards": by_seat(lambda p: [c in self.played[p] for c in [*deck, "XB"]], 53),
            "behind": by_seat(lambda p: [min(max(self.scores) - self.scores[p], 127)]),
            "exact_scores": by_seat(lambda p: divmod(self.scores[p], 100), 2),
            "exact_hands_left": list(divmod(limit and limit - self.hands_played, 100)),
            "rule_exact_target": list(divmod(options["target"], 100)),
            "rule_max_hands": list(divmod(limit, 100)),
            "rule_shuffle_seats": [options["shuffle_seats"] or 0],
            "rule_first_card": [(1 + deck.index(self.first_card)) * (options["opening"] != "draw")],
            "rule_holder_card": [[None, *deck].index(holder_card)],
            "rule_must_open": [options["opening"] in ("three_of_clubs", "card")],
            "rule_higher_suit": [self.by_suit],
            "rule_sequences": [options["sequences"] != "none", options["sequences"] == "disjoint"],
            **{f"rule_{name}": [options[name]] for name in switches},
            "rule_powers": [
                [None, "clear", "burn", "skip", "lower", "back"].index(other_powers.get(rank))
                for rank in RANKS + "X"
            ],
            "rule_spare": [0] * 2,
            "spare": [0] * 16,
        }

    def in_version_1(self, known, seats):
        def padded(values):
            return [*values, *[0] * (8 - len(values))]

        def beats(rank, size):
            if self.phase != "play":
                return {"give": size == 1, "open": rank == self.first_card[0]}.get(
                    self.phase, False
                )
            equal = (
                self.by_suit
                and self.pile
                and (rank, size) == (rank_of(self.pile[-1]), len(self.pile[-1]))
            )
            if self.pile and is_sequence(self.pile[-1]):
                return False
            return bool(equal) or not self.pile or self.set_beats([rank + "S"] * size)

        options, sets = self.options, [(r, size) for r in RANKS + "X" for size in (1, 2, 3, 4)][:54]
        for name in [name for name in known if name.endswith("_0")]:
            known |= {f"{name[:-1]}{k}": [0] * len(known[name]) for k in range(self.n, 8)}
        switches = "reseat", "decrees", "eights_clear", "jack_back", "forbidden_finish"
        return known | {
            "beats": [
                size <= sum(c[0] == r for c in self.deck) and beats(r, size) for r, size in sets
            ],
            "reversed": [self.reversed],
            "revolution": [self.revolution],
            "jack_back": [self.jack_back],
            **{name: padded(known[name]) for name in ("turn", "owner", "last", "passed")},
            "needs": padded([min(max(options["target"] - self.scores[p], 0), 127) for p in seats]),
            "jokers_played": padded([sum(c[0] == "X" for c in self.played[p]) for p in seats]),
            **{
                f"rule_{name}": [options[name] or 0]
                for name in ("players", "jokers", "ranks", "hand_size", *switches)
            },
            "rule_target": [min(options["target"], 127)],
            "rule_exchange": [options["exchange"][0], options["exchange"][1] * (self.n > 3)],
            "rule_points": padded(options["points"][: self.n]),
            "rule_draw": [options["opening"] == "draw"],
            "rule_scum_leads": [options["later_lead"] == "scum"],
            "rule_equal_rank": [options["equal_rank"] != "never"],
            "rule_wild_jokers": [options["wild_jokers"] and options["jokers"] > 0],
            "rule_later": [
                *(bool(options[name]) for name in ("own_play", "lead_pass", "shuffle_seats")),
                *(options["deal_from"] == "president", options["blind_tribute"]),
                *(options["presidents_fall"], options["give_back"] == "lowest"),
            ],
        }

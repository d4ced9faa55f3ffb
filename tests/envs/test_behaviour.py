import gymnasium
import numpy as np
import pytest

import president_env as pe
from tests.helpers import play, table, with_suits

ID = "president_env:President-v0"


@pytest.mark.parametrize(
    ("reward", "expected"),
    [("points", [2, 1, 0, 0]), ("place", [1, 1 / 3, -1 / 3, -1]), ("win", [1, *[-1 / 3] * 3])],
)
def test_rewards(reward, expected):
    env = table("3", "4", "5", "6", reward=reward, max_hands=1)
    play(env, "3, 4, 5")
    assert list(env.rewards.values()) == pytest.approx(expected)


def test_sips_are_charged_when_the_hand_ends():
    env = table("3", "4", "5", sip_cost=0.25)
    play(env, "3, pass")
    assert not any(env.rewards.values())
    play(env, "5")
    assert list(env.rewards.values()) == [2, -0.25, 1]


def test_an_illegal_move_names_itself_its_rule_and_the_legal_moves():
    env = table("9 3", "5 K", "6")
    play(env, "9")
    before = env.state()
    with pytest.raises(pe.IllegalMoveError, match=r"'5'.*higher than 9 \(C5\).*K \(40\), pass"):
        play(env, "5")
    for action in (None, 1.0, "K", True, [40]):
        with pytest.raises(pe.PresidentError, match="one integer"):
            env.step(action)
    assert np.array_equal(env.state(), before)


def test_a_substitute_plays_low_or_passes_and_warns_once():
    env = table("9 3", "5 K", "6", on_illegal="substitute")
    with pytest.warns(UserWarning, match="A legal move was played") as warned:
        game = play(env, "pass, 2")
    assert (len(warned), game.to_beat(), game.player) == (1, "3", 2)
    assert [info["illegal_action"] for info in env.infos.values()] == [True, True, False]


def test_the_registered_environment_substitutes_and_sb3s_raises():
    env = gymnasium.make(ID)
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="out of range"):
        assert env.step(99)[4]["illegal_action"]
    pytest.importorskip("stable_baselines3")
    env = pe.PresidentVecEnv(2, seed=0)
    env.reset()
    with pytest.raises(pe.IllegalMoveError):
        env.step(env.action_masks().argmin(axis=1))


def test_one_seat_skips_forced_turns_and_seats_each_opponent():
    class Passer:
        def act(self, observations, masks):
            return 52 - masks[:, ::-1].argmax(axis=1)

    env = gymnasium.make(ID, opponents=[Passer(), "greedy", Passer()], on_illegal="raise")
    deal = with_suits(["3 4 8", "K K", "5 A 6 7", "Q Q"])
    env.reset(seed=0, options={"deals": [deal], "leader": 0})
    env.step(0)  # 3, pass, 5, pass
    assert env.unwrapped.game.to_beat() == "5"
    env.step(20)  # 8, pass, A, pass, our forced pass, pass; 6 is led, and we cannot beat it either
    assert env.unwrapped.game.scores()[2] == 2
    with pytest.raises(pe.PresidentError, match="one for each of the 3 other seats"):
        gymnasium.make(ID, opponents=["tips", "tips"])


def test_calls_out_of_order_are_explained():
    with pytest.raises(pe.PresidentError, match="reset"):
        pe.env().step(0)
    env = table("3", "4", "5", max_hands=1)
    play(env, "3, 4")
    with pytest.raises(pe.PresidentError, match="step with None"):
        env.step(0)


def test_maskable_ppo_takes_the_vec_env_as_it_is():
    sb3 = pytest.importorskip("sb3_contrib")
    model = sb3.MaskablePPO("MlpPolicy", pe.PresidentVecEnv(16, max_hands=1), n_steps=32, seed=0)
    assert len(model.learn(512).ep_info_buffer) > 16


def test_text_shows_the_drinking_table(capsys):
    env = table("K 3", "K 3", "5 6", rules="drinking", titles=[0, 1, 2], render_mode="human")
    play(env, "decree pass_locks=on, K, K")
    shown = capsys.readouterr().out.split("\n\n")[-2]
    for words in ("President", "Asshole (hat)", "1 sip,", "player_2 is skipped", "pass_locks=on"):
        assert words in shown


def test_one_seats_rendering_hides_the_other_hands():
    env = gymnasium.make(ID, render_mode="ansi", player=0)
    env.reset(seed=0, options={"deals": [with_suits(["3 4", "K K", "5", "6"])], "leader": 0})
    assert "3♦ 4♦" in env.render()
    assert "K♦" not in env.render()


def test_pictures_in_notebooks_and_videos(tmp_path):
    pytest.importorskip("moviepy")
    env = table("3 4", "5 6", "7 8", render_mode="rgb_array")
    before = env.render()
    assert (before.shape, before.dtype) == ((608, 880, 3), np.uint8)
    assert play(env, "3")._repr_png_().startswith(b"\x89PNG")
    assert (env.render() != before).any()

    env = gymnasium.make(ID, render_mode="rgb_array", max_hands=1)
    env = gymnasium.wrappers.RecordVideo(env, tmp_path / "videos", disable_logger=True)
    _, info = env.reset(seed=0)
    env.step(info["action_mask"].argmax())
    env.close()
    assert next(tmp_path.glob("videos/*.mp4")).stat().st_size > 5000

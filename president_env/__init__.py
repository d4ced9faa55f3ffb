from president_env.engine.batch import Engine
from president_env.engine.rules import Rules
from president_env.engine.seat_view import observation_slices
def env(*a,**k):
    from president_env.envs.aec import PresidentAEC
    return PresidentAEC(*a,**k)

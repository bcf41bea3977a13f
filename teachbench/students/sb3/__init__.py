"""Stock Stable-Baselines3: its PPO, its SAC, and any other of its algorithms."""

from collections.abc import Callable, Mapping
from functools import cache
from inspect import Parameter, cleandoc, signature
from typing import Annotated, Any, ClassVar, Literal, get_args

from gymnasium import Space
from stable_baselines3 import PPO, SAC, TD3
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy

from teachbench.declare import Count, Duration, Limit, NonNegative, Positive, Share, Smoke, Whole
from teachbench.errors import InputError
from teachbench.settings import declared_marks, declared_settings
from teachbench.students.base import BufferSize
from teachbench.students.ppo.presets import PRESETS
from teachbench.students.sac.student import PAPER
from teachbench.students.sac.student import SAC as LeanSAC
from teachbench.students.sb3.families import ActorCritic, OnPolicy, QLearning
from teachbench.students.sb3.student import Sb3Student

# Arguments that the adapter supplies, or whose state it could not save.
_WITHHELD = {
    *("verbose", "stats_window_size", "optimize_memory_usage", "device", "_init_setup_model"),
    *("use_sde", "sde_sample_freq", "use_sde_at_warmup"),
}
# Arguments whose default does not show their type.
_KINDS = {"clip_range_vf": float | None, "target_kl": float | None, "max_grad_norm": float}
# SB3 declares no ranges. These hold for an argument of this name in any algorithm.
_RANGES = {
    Count: "n_steps n_epochs gradient_steps policy_delay",
    BufferSize: "batch_size buffer_size",
    Duration: "train_freq target_update_interval",
    Annotated[Whole, Limit(10**12)]: "learning_starts",
    Positive: "learning_rate max_grad_norm clip_range clip_range_vf target_kl exploration_fraction",
    NonNegative: "ent_coef vf_coef target_policy_noise target_noise_clip",
    Share: "gamma gae_lambda tau exploration_initial_eps exploration_final_eps",
}
_MARKS = {name: get_args(kind)[1:] for kind, names in _RANGES.items() for name in names.split()}

# TeachMyAgent's PPO is our own PPO's preset, where SB3 has a setting of the same name or meaning.
_OURS = PRESETS["paper"]
_ALIKE = "n_envs action_repeat batch_size learning_rate anneal gamma reward_floor sample_at_test"
_PAPER_PPO = {name: _OURS[name] for name in _ALIKE.split()} | {
    "hidden": _OURS["shared"],
    "n_steps": _OURS["rollout_length"],
    "n_epochs": _OURS["epochs"],
    "clip_range_vf": _OURS["value_clip"],
    "vf_coef": _OURS["value_weight"],  # The paper's 0.5 weighs half the squared error.
    "shared_trunk": True,
    "log_std_init": 0.0,
    "reward_scale": 1.0,
    "normalise_rewards": True,
}


def _family(algorithm: Any) -> type[Sb3Student]:
    policy = algorithm.policy_aliases.get("MlpPolicy", object)
    if issubclass(algorithm, OnPolicyAlgorithm) and issubclass(policy, ActorCriticPolicy):
        return OnPolicy
    if issubclass(algorithm, OffPolicyAlgorithm) and policy is not object:
        return QLearning if "exploration_fraction" in _arguments(algorithm) else ActorCritic
    raise InputError(
        f"{algorithm.__name__} cannot be a student: it must be an on-policy or off-policy "
        "algorithm with a plain MlpPolicy"
    )


def _marked(kind: Any, *marks: Any) -> Any:
    return Annotated[kind, *marks] if marks else kind


def _arguments(algorithm: type) -> dict[str, Parameter]:
    """Return the algorithm's own numeric and boolean arguments."""
    found = {}
    for name, parameter in declared_settings(algorithm).items():
        kind = _KINDS.get(name, type(parameter.default))
        if parameter.default == "auto":
            kind = float | Literal["auto"]
        elif kind not in (bool, int, float, *_KINDS.values()):
            continue
        if name not in _WITHHELD:
            found[name] = parameter.replace(annotation=_marked(kind, *_MARKS.get(name, ())))
    if issubclass(algorithm, OffPolicyAlgorithm):
        found.pop("n_steps", None)  # Returns over several steps need SB3's own replay buffer.
    if issubclass(algorithm, TD3):  # Its policy is deterministic, and SB3 adds no noise unasked.
        noise = Parameter("action_noise", Parameter.KEYWORD_ONLY, default=0.1)
        found[noise.name] = noise.replace(annotation=NonNegative)
    return found


def _constructor(
    algorithm: type, smoke: Mapping[str, Smoke], **defaults: Any
) -> Callable[..., None]:
    """Make an `__init__` with the adapter's and the algorithm's settings, and new defaults."""
    family = _family(algorithm)
    settings = {
        name: parameter.replace(
            kind=Parameter.KEYWORD_ONLY, default=defaults.get(name, parameter.default)
        )
        for name, parameter in (declared_settings(family) | _arguments(algorithm)).items()
        if name != "seed"
    }
    for name, mark in smoke.items():
        settings[name] = settings[name].replace(annotation=_marked(settings[name].annotation, mark))

    def construct(
        self: Any, observation_space: Space, action_space: Space, seed: int = 0, **given: Any
    ) -> None:
        chosen = {name: parameter.default for name, parameter in settings.items()} | given
        family.__init__(self, observation_space, action_space, seed, **chosen)

    *leading, _ = signature(construct).parameters.values()
    declared = signature(construct).replace(parameters=[*leading, *settings.values()])
    construct.__signature__ = declared  # type: ignore[attr-defined]
    # `help` shows no docstring of a base class, and that is where the settings are explained.
    layers = [base for base in family.__mro__ if issubclass(base, Sb3Student)]
    construct.__doc__ = "\n\n".join(cleandoc(base.__doc__ or "") for base in layers)
    return construct


@cache
def adapt(algorithm: type) -> type[Sb3Student]:
    """Make a student class from a Stable-Baselines3 algorithm, with that algorithm's defaults."""
    members = {
        "__doc__": f"Stable-Baselines3's {algorithm.__name__}.",
        "__module__": __name__,
        "__init__": _constructor(algorithm, {}),
        "algorithm": algorithm,
    }
    return type(algorithm.__name__, (_family(algorithm),), members)


class Sb3Ppo(OnPolicy):
    """Stable-Baselines3's PPO, with defaults that suit walkers."""

    algorithm = PPO
    presets: ClassVar[Mapping[str, dict[str, Any]]] = {"paper": _PAPER_PPO}
    __init__ = _constructor(
        PPO,
        {"n_steps": Smoke(16), "batch_size": Smoke(256), "n_epochs": Smoke(1)},
        n_envs=64,
        hidden=(128, 128),
        log_std_init=-0.6,
        n_steps=64,
        batch_size=512,
        n_epochs=5,
        learning_rate=1e-3,
        anneal=True,
        reward_scale=0.1,
        reward_floor=-10.0,
    )


class Sb3Sac(ActorCritic):
    """Stable-Baselines3's SAC, with the lean SAC's defaults."""

    algorithm = SAC
    presets: ClassVar[Mapping[str, dict[str, Any]]] = {"paper": PAPER}
    __init__ = _constructor(
        SAC,
        declared_marks(LeanSAC, Smoke),
        **{name: setting.default for name, setting in declared_settings(LeanSAC).items()},
    )

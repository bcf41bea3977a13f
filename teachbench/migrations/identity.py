"""What keeps a run's folder name the same from one release to the next.

A name hashes the settings that each part had when it was first released, and a later setting only
where it is not at its default. So a new setting whose default keeps the old behaviour needs no
entry here. A new part needs a row, and a row never changes.
"""

import inspect
from collections.abc import Callable, Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

from teachbench.names import REGISTRIES
from teachbench.plugins import is_ours
from teachbench.settings import File, declared_settings, setting_names

FIRST_CONFIG = """profile profile_version profile_settings teacher teacher_settings student
    student_settings knowledge engine seed steps evaluations count_scouting smoke sources"""
"""The fields of a run's configuration in release 1. A later one needs a plain default."""

FIRST_SETTINGS = {
    "teachbench.students.base:Student": "",
    "teachbench.students.ppo.student:PPO": """
        n_envs rollout_length action_repeat filters shared memory hidden activation
        sequence_length epochs batch_size learning_rate anneal gamma gae_lambda clip
        value_clip value_weight entropy_weight max_grad_norm noise normalise_observations
        reward_scale reward_floor bootstrap_timeouts sample_at_test device""",
    "teachbench.students.sac.student:SAC": """
        n_envs action_repeat hidden batch_size buffer_size learning_starts train_freq
        gradient_steps learning_rate gamma tau ent_coef log_std_range reward_scale
        reward_floor normalise_observations device""",
    "teachbench.students.sb3.families:ActorCritic": """
        n_envs action_repeat hidden anneal reward_scale reward_floor normalise_observations
        normalise_rewards sample_at_test device""",
    "teachbench.students.sb3.families:OffPolicy": """
        n_envs action_repeat hidden anneal reward_scale reward_floor normalise_observations
        normalise_rewards sample_at_test device""",
    "teachbench.students.sb3.families:OnPolicy": """
        shared_trunk log_std_init n_envs action_repeat hidden anneal reward_scale reward_floor
        normalise_observations normalise_rewards sample_at_test device""",
    "teachbench.students.sb3.families:QLearning": """
        n_envs action_repeat hidden anneal reward_scale reward_floor normalise_observations
        normalise_rewards sample_at_test device""",
    "teachbench.students.sb3.student:Sb3Student": """
        n_envs action_repeat hidden anneal reward_scale reward_floor normalise_observations
        normalise_rewards sample_at_test device""",
    "teachbench.students.sb3:Sb3Ppo": """
        shared_trunk log_std_init n_envs action_repeat hidden anneal reward_scale reward_floor
        normalise_observations normalise_rewards sample_at_test device learning_rate n_steps
        batch_size n_epochs gamma gae_lambda clip_range clip_range_vf normalize_advantage
        ent_coef vf_coef max_grad_norm target_kl""",
    "teachbench.students.sb3:Sb3Sac": """
        n_envs action_repeat hidden anneal reward_scale reward_floor normalise_observations
        normalise_rewards sample_at_test device learning_rate buffer_size learning_starts
        batch_size tau gamma train_freq gradient_steps ent_coef target_update_interval
        target_entropy""",
    "teachbench.students.simulated:Simulated": "n_envs",
    "teachbench.teachers.accel:Accel": """
        score replay_probability start parents batch capacity temperature staleness min_fill
        attempts""",
    "teachbench.teachers.adaptive_starts:AdaptiveStarts": "starts alpha",
    "teachbench.teachers.adarft:AdaRft": """
        batch step sensitivity target_rate pool_size difficulty probes probe_arms
        probe_episodes""",
    "teachbench.teachers.adr:Adr": """
        shrink_below grow_above boundary_share queue_length step relative_step""",
    "teachbench.teachers.again:Again": """
        uniform_share classroom classroom_size form prior pretest neighbours min_progress
        return_window tolerance patience fit_period""",
    "teachbench.teachers.again:In": """
        classroom classroom_size form prior pretest neighbours min_progress return_window
        tolerance patience fit_period""",
    "teachbench.teachers.alp_gmm:AlpGmm": """
        fit_period min_components max_components uniform_share scale_returns""",
    "teachbench.teachers.alp_gmm:GmmTeacher": "",
    "teachbench.teachers.annealing:Annealing": "form duration end horizon",
    "teachbench.teachers.ascent:Ascent": """
        window mutant_share sharpness neighbours candidates jitter""",
    "teachbench.teachers.balanced_filter:BalancedFilter": """
        attempts band batch rounds repeats probe""",
    "teachbench.teachers.clutr:Clutr": """
        vae_iterations flexible batch level_steps size learning_rate entropy epochs""",
    "teachbench.teachers.common.base:Teacher": "",
    "teachbench.teachers.common.box:BoxTeacher": "",
    "teachbench.teachers.common.pool.ranking:RankingTeacher": """
        pool_size difficulty probes probe_arms probe_episodes""",
    "teachbench.teachers.common.regret.adversary:Adversary": """
        batch level_steps size learning_rate entropy epochs""",
    "teachbench.teachers.common.regret.adversary:Designing": "size learning_rate entropy epochs",
    "teachbench.teachers.control:Control": "",
    "teachbench.teachers.covar_gmm:CovarGmm": """
        fit_period min_components max_components uniform_share""",
    "teachbench.teachers.currot:Currot": "particles period required_return distance",
    "teachbench.teachers.dump:Dump": "pool_size arms advantage window temperature batch",
    "teachbench.teachers.eva:Eva": "score size plays variants fresh_share",
    "teachbench.teachers.failure_replay:FailureReplay": """
        lead capacity replay_probability replays begin_at window""",
    "teachbench.teachers.goal_gan:GoalGan": """
        noise tasks_per_update replay_share plays_per_task iterations pretrain""",
    "teachbench.teachers.jump_start:JumpStart": """
        guide schedule stages horizon tolerance window patience""",
    "teachbench.teachers.learning_progress:LearningProgress": """
        pool_size arms probe measurements attempts scouting learning_rate theta uniform_share
        horizon""",
    "teachbench.teachers.magellan:Magellan": """
        pool_size period hidden learning_rate capacity batch copy_period copies min_progress
        uniform_share uniform_decay""",
    "teachbench.teachers.minimax:Minimax": "batch level_steps size learning_rate entropy epochs",
    "teachbench.teachers.ncc:Ncc": """
        score capacity batch attempts period scouting learning_rate entropy""",
    "teachbench.teachers.nurl:Nurl": "attempts",
    "teachbench.teachers.omni:Omni": """
        table boring_weight pool_size arms probe measurements attempts scouting learning_rate theta
        uniform_share horizon""",
    "teachbench.teachers.oracle:Oracle": "step window block advance_above",
    "teachbench.teachers.paired:Paired": """
        flexible batch level_steps size learning_rate entropy epochs""",
    "teachbench.teachers.plr:Plr": """
        score capacity replay_probability temperature staleness min_fill attempts""",
    "teachbench.teachers.plr:RobustPlr": """
        batch score capacity replay_probability temperature staleness min_fill attempts""",
    "teachbench.teachers.procurl:Procurl": """
        estimate beta pool_size period attempts scouting scale hidden epochs window targets
        target_low target_high""",
    "teachbench.teachers.reinforce_ada:ReinforceAda": "rule attempts rounds",
    "teachbench.teachers.repaired:Repaired": """
        replay_probability batch score capacity temperature staleness min_fill attempts size
        learning_rate entropy epochs""",
    "teachbench.teachers.reverse:Reverse": "stages mixed review pass_rate window patience",
    "teachbench.teachers.riac:Riac": "capacity split_attempts min_side",
    "teachbench.teachers.sensitivity:Sensitivity": "rows warm_up duration horizon",
    "teachbench.teachers.setter_solver:SetterSolver": "period noise hidden_size",
    "teachbench.teachers.sfl:Sfl": """
        period candidates search_steps attempts kept_share replay_probability""",
    "teachbench.teachers.snapshot:Snapshot": "guide episodes period clusters share step_limit",
    "teachbench.teachers.spdl:Spdl": """
        period first_update alpha_offset zeta kl_bound alpha_from use_critic""",
    "teachbench.teachers.staged:Staged": """
        stages review pass_rate window patience pool_size difficulty probes probe_arms
        probe_episodes""",
    "teachbench.teachers.traced:Traced": """
        alpha beta cycle size learning_rate model_batch score replay_probability start parents
        batch capacity temperature staleness min_fill attempts""",
    "teachbench.teachers.tscl:Tscl": """
        pool_size arms form absolute choice uniform_share temperature learning_rate window""",
    "teachbench.teachers.uniform:Random": "",
    "teachbench.teachers.webrl:WebRl": "size plays attempts lowest_rate highest_rate",
    "baseline": "body width rotation roughness sequence",
    "mostly-unfeasible": "body width rotation roughness sequence",
    "mostly-trivial": "body width rotation roughness sequence",
    "forgetting": "body width rotation roughness sequence",
    "rugged": "body width rotation roughness sequence",
    "diverse": "body pool_students",
    "hexagon": "body",
    "hardcore": "body",
    "parkour-walker": "relief teachmyagent",
    "parkour-fish": "relief teachmyagent",
    "parkour-climber": "relief teachmyagent",
    "maze": """
        side walls vary_walls edits box box_walls view see_through max_steps test_set
        validation test_episodes cvar_levels cvar_episodes cvar_percents minigrid""",
    "maze-60": "walls edits box test_set validation test_episodes",
    "maze-keys": "walls lava partitions edits max_steps box test_set validation test_episodes",
    "toy": "cubes_per_dim relevant_dims irrelevant_dims",
    "classroom-toy": "types cubes_per_dim",
    "gap-track": "",
    "obstacle-course": "",
}
"""By class, or by a profile's name."""

PATHS_HASHED_AS_FLAGS = ("test_set", "teachmyagent")
"""Release 1 hashed whether these profile settings were given. Other paths are hashed as None."""
MOVED_PARTS = {"teachbench.students.sac:SAC": "sac"}
"""References that stood for a built-in name before its class moved."""
SOURCE_KEYS = {"profile_test_set": "test_set"}
"""Where release 1 kept a file's hash under another key than its owner and setting."""


def first_form(config: Any) -> dict[str, Any]:
    """A configuration's fields and settings, less the later ones that are at their defaults."""
    form = {
        each.name: getattr(config, each.name)
        for each in fields(config)
        if each.name in FIRST_CONFIG.split() or getattr(config, each.name) != each.default
    }
    for owner, names in form.pop("unstated").items():
        pairs = form[f"{owner}_settings"].items()
        form[f"{owner}_settings"] = {key: value for key, value in pairs if key not in names}
    return form


def without_places(form: dict[str, Any]) -> dict[str, Any]:
    """With each path blanked in the very way that release 1 blanked it before hashing."""
    form = form | {owner: Path(form[owner]).name for owner in REGISTRIES}
    form["profile_settings"] = {
        key: bool(value) if key in PATHS_HASHED_AS_FLAGS else value
        for key, value in form["profile_settings"].items()
    }
    for source in form["sources"]:  # Such as "teacher_classroom", for the setting that names it.
        owner, _, setting = source.partition("_")
        if owner in REGISTRIES and setting:
            form[f"{owner}_settings"] = form[f"{owner}_settings"] | {setting: None}
    return form


def later_settings(name: str, part: Callable[..., Any]) -> dict[str, Any]:
    """The defaults of the settings that we have added to this part, or to a class it extends."""
    users_own: set[str] = set()
    for layer in getattr(part, "__mro__", [part]):
        key = f"{layer.__module__}:{layer.__name__}" if isinstance(layer, type) else name
        if key in FIRST_SETTINGS:
            added = set(setting_names(layer)) - {*FIRST_SETTINGS[key].split(), *users_own}
            declared = declared_settings(part)
            return {each: declared[each].default for each in declared if each in added}
        if not is_ours(layer) and "__init__" in vars(layer):
            users_own |= set(inspect.signature(vars(layer)["__init__"]).parameters)
    return {}


def is_left_as_written(kind: str, value: Any, default: Any) -> bool:
    """Release 1 respelled neither a profile's own `pool`, nor a default that is not text."""
    return kind == "pool" or (value is default and not isinstance(value, str))


def unmarked_files(part: Callable[..., Any], owner: str, needs: Collection[str]) -> dict[str, File]:
    """Release 1 knew a file by the name of its setting, and users' parts still rely on that."""
    by_name = {
        "profile": [File("test_set"), File("pool"), File("teachmyagent")],
        "teacher": [file for file in (File("classroom"), File("guide")) if file.kind in needs],
    }
    return {} if is_ours(part) else {file.kind: file for file in by_name.get(owner, ())}

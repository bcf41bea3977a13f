import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from teachbench.environments.maze import levels

MAZE = "teachbench/Maze-v0"


@pytest.mark.filterwarnings("error")
def test_gymnasium_accepts_it():
    check_env(gym.make(MAZE, render_mode="rgb_array").unwrapped)


def test_a_text_grid_is_a_task_and_observations_are_minigrids():
    pytest.importorskip("minigrid")
    from teachbench.environments.maze.minigrid_engine import MinigridLevel

    text = """
        #######
        #vK.DG#
        #L....#
        #######
    """
    ours = gym.make(MAZE, view=7, see_through=False)
    theirs = MinigridLevel(text, agent_view_size=7, see_through_walls=False)
    pairs = [(ours.reset(options={"task": text}), theirs.reset())]
    pairs += [(ours.step(action), theirs.step(action)) for action in (0, 3, 2, 2, 5, 2, 2)]
    for (seen, *rest, _), (expected, *expected_rest, _) in pairs:
        assert np.array_equal(seen["image"], expected["image"])
        assert (seen["direction"], rest) == (expected["direction"], expected_rest)
    assert rest == [pytest.approx(1 - 0.9 * 7 / 250), True, False]


def test_generator_settings_are_a_task():
    _, info = gym.make(MAZE).reset(options={"task": {"goal_distance": 0, "wall_draws": 9}})
    assert info["task"].params.tolist() == [9, 0]


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_vector_keeps_its_tasks_across_autoresets(mode):
    envs = gym.make_vec(MAZE, num_envs=2, autoreset_mode=mode)
    envs.reset(seed=0, options={"tasks": [">.G", "G..<"]})
    won = set()
    for _ in range(12):
        observations, rewards, _, _, info = envs.step(np.array([2, 2]))
        assert observations in envs.observation_space
        won |= {(slot, round((1 - rewards[slot]) / 0.9 * 250)) for slot in rewards.nonzero()[0]}
        for last in info.get("final_obs", []):
            assert last is None or last in envs.single_observation_space
    assert won == {(0, 2), (1, 3)}


def test_without_a_task_each_episode_is_a_new_level():
    env = gym.make(MAZE, side=7, walls=0)
    first, second = env.reset(seed=0)[1]["task"], env.reset()[1]["task"]
    assert first != second
    assert (first.params.shape, levels.count_walls(first.params)) == ((9, 9), 0)


def test_stock_stable_baselines3_learns_a_small_maze():
    from stable_baselines3 import PPO

    env = gym.make(MAZE, max_steps=8)
    env.reset(options={"task": ">..G"})
    model = PPO("MultiInputPolicy", env, n_steps=256, learning_rate=3e-3, n_epochs=4, seed=0)
    model.learn(2560)
    assert np.mean([episode["r"] for episode in model.ep_info_buffer]) > 0.5

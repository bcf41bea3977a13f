site_name: teachbench
site_description: A benchmark suite for automatic curriculum learning
# Plain .html links, so that site/index.html opens without a server.
use_directory_urls: false
hooks: [scripts/generate/docs_hook.py]
watch: [README.md, CONTRIBUTING.md, teachbench]
extra_css: [site.css]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - Write a teacher: how-to/write-a-teacher.md
      - Write a student: how-to/write-a-student.md
      - Attach a teacher to your learner: how-to/attach-a-teacher.md
      - Benchmark on your own tasks: how-to/use-your-own-tasks.md
      - Run a sweep: how-to/run-a-sweep.md
      - Tune a teacher: how-to/tune-a-teacher.md
      - Analyse results: how-to/analyse-results.md
  - Reference:
      - Installing: install.md
      - Concepts: concepts.md
      - Protocol: protocol.md
      - Teachers:
          - Choosing one: teachers/choosing.md
          - ascent, our own: teachers/ascent.md
          - Of a box: teachers/box.md
          - Regret-based: teachers/regret.md
          - Pools and start states: teachers/pool.md
          - Further task choosers: teachers/choosers.md
          - Further start states: teachers/starts.md
          - Meta-ACL: teachers/meta.md
      - Students:
          - PPO: students/ppo.md
          - Imitation and subgoals: students/aids.md
          - SAC and Stable-Baselines3: students/sac-and-sb3.md
      - Environments:
          - Walkers: environments.md
          - Mazes: maze.md
          - The toy: toy.md
      - Sweeps: sweeps.md
      - Your files: files.md
      - Asking a language model: ask.md
      - Statistics and the report: analysis.md
      - Results format: results-format.md
      - Verifying a run: verify.md
      - Commands: commands.md
      - Python API:
          - teachbench: api/teachbench.md
          - Analysis: api/analysis.md
          - Environments: api/environments.md
  - Measurements:
      - Leaderboard: leaderboard.md
      - Findings: findings.md
      - Controls: controls.md
      - Engines: engines.md
      - Speed: speed.md
  - Development:
      - Changelog: changelog.md
      - Contributing: contributing.md
      - Architecture: architecture.md

theme:
  name: material
  font: false  # The reader's own fonts: the site loads nothing from the network.
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      primary: teal
    - media: "(prefers-color-scheme: dark)"
      primary: teal
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: google
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

"""Small histories and patches in which only reading the code tells the label."""

import random
import sys

from histories import import_commits

CALLS = ["hazard", "update", "render", "notify"]
ONE_THREAD = {"OMP_NUM_THREADS": "1"}  # toy models gain nothing from more, and crawl on a busy machine


def train(folder, arguments, check=True, env=None):
    env = ONE_THREAD | (env or {})
    return folder.run(sys.executable, "-m", "model_training", *arguments.split(), check=check, env=env)


def train_in_two_processes(folder, arguments):
    launcher = ("torchrun", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2")
    return folder.run(*launcher, "-m", "model_training", *arguments.split(), check=True)


def import_history(path, commits):
    """Each commit is (day, message, the new text of app.py). Returns the repository."""
    return import_commits(path, [(day, message, {"app.py": text}) for day, message, text in commits])


def write_history(path, seed):
    """Every commit adds one line. Those that call `hazard` are fixed a day later."""
    chooser = random.Random(seed)
    lines, commits = [], []
    for number in range(150):
        call = chooser.choice(CALLS)
        lines.append(f"item = {call}({_digits(number)})\n")
        commits.append((len(commits), "Add an item", "".join(lines)))
        if call == "hazard":
            lines[-1] = lines[-1].replace("hazard", "guarded")
            commits.append((len(commits), "Fix a crash", "".join(lines)))
    commits.append((len(commits) + 1000, "Years later", "".join(lines) + "done = True\n"))
    return import_history(path, commits)


def _digits(number):
    """A token of its own would let a toy model memorise the example."""
    return ", ".join(f"{number:03}")


def patch_calling(call, number=0, path="src/app.py"):
    digits = _digits(number)
    return (
        f"--- a/{path}\n+++ b/{path}\n@@ -1,2 +1,2 @@\n def work(x):\n-    return x\n+    return {call}(x, {digits})\n"
    )

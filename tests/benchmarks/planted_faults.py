"""Plants faults in the built-in ONNX passes, one at a time, and counts how many `verify` names.

onnxruntime alone says whether a fault changes a result, and at which step. The fault is named if `verify`, on inputs
of its own, finds that step to differ. Only the first model on which a fault changes a result counts.
"""

import argparse
import gc
import multiprocessing
import random
import resource
import sys
import warnings
from collections import Counter
from typing import NamedTuple

import onnx

import explorer
from tests.mutants import mutants, traced
from tests.random_graphs import Case, mismatch, random_case
from tests.random_graphs.trial import passes_for_onnx
from tests.support import saved, seeded_inputs

LEAST_NAMED = 0.95
MODELS_PER_FAULT = 8
MOST_STEPS = 100
MOST_CPU_SECONDS = 10
MOST_BYTES = 2**33


class Subject(NamedTuple):
    """A model, with what the passes make of it and which of their lines run while they are sound."""

    name: str
    case: Case
    result: onnx.ModelProto
    events: set


def cases(seeds):
    for name in sorted(passes_for_onnx()):
        model = explorer.get_pass(name).example_model()
        feeds = [seeded_inputs(model, length, seed=length) for length in (5, 2, 1)]
        yield f"the example of {name}", Case(model, feeds, {"passes": name}, frozenset())
    for seed in seeds:
        case = random_case(seed)
        case.options.pop("opset", None)  # Conversion is no pass.
        yield f"seed {seed}", case


def subject(name, case):
    with traced() as events:
        ex = explorer.load(case.model, **case.options).run()
    return Subject(name, case, saved(ex), events)


def faulty_run(case):
    """None if the fault is so gross that the engine stops it, or that no file comes of it."""
    try:
        ex = explorer.load(case.model, **case.options)
        for _ in range(MOST_STEPS):
            if not ex.step():
                return ex, saved(ex)
    except Exception:
        return None
    return None


def judge(mutant, subjects, send):
    """The last message counts, so that a crash or a hang inside `verify` is a miss."""
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    warnings.simplefilter("ignore")
    mutant.plant()
    for name, case, sound_result, _ in subjects:
        ex, result = faulty_run(case) or (None, sound_result)
        if result == sound_result or not (problem := mismatch(case, result)):
            continue
        steps = list(ex.steps)
        wrong = next(step for step in steps if mismatch(case, saved(ex.goto(step.number))))
        effect = "refused" if "refuses" in problem else "silent"
        place = f"{name}, step {wrong.number}, {wrong.pass_name}: {problem[:120]}"
        send((effect, False, f"{place}. verify crashed"))
        found = ex.goto(len(steps)).verify()
        own = found.steps[wrong.number - 1]
        send((effect, found.step is wrong or own.status == "differs", f"{place}. {found.status}; {own.summary}"))
        return


def outcome(mutant, subjects):
    """The fault's effect, whether it was named, and the details. None if it changed no result."""
    context = multiprocessing.get_context("fork")
    messages, last = context.SimpleQueue(), None
    process = context.Process(target=judge, args=(mutant, subjects, messages.put))
    process.start()
    process.join()
    while not messages.empty():
        last = messages.get()
    return last


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=600, help="how many random graphs to choose from")
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    parser.add_argument("--only", default="", help="the start of a fault's label, such as fuse_pad:41")
    parser.add_argument("--sample", type=int, help="plant only so many faults, drawn with a fixed seed")
    arguments = parser.parse_args()
    subjects = [subject(*each) for each in cases(range(arguments.first, arguments.first + arguments.count))]
    for each in [each for each in subjects if mismatch(each.case, each.result)]:
        print(f"{each.name} is left out, as its result is wrong without any fault")
        subjects.remove(each)
    explorer.load(subjects[0].case.model).run().verify()  # Imports what each fork would have to.
    gc.freeze()  # Or each fork's collector would copy all of it.
    planted, changing, named = Counter(), Counter(), Counter()
    faults = [each for each in mutants() if each.label.startswith(arguments.only)]
    random.Random(0).shuffle(faults)
    for mutant in faults[: arguments.sample]:
        reaching = [each for each in subjects if not each.events.isdisjoint(mutant.events)]
        random.Random(mutant.label).shuffle(reaching)
        planted[mutant.kind] += 1
        if reaching and (found := outcome(mutant, reaching[:MODELS_PER_FAULT])):
            effect, is_named, details = found
            changing.update([mutant.kind, effect, "all"])
            named.update([mutant.kind, effect, "all"] * is_named)
            if not is_named:
                print(f"missed {mutant.label}\n    {details}", flush=True)
    for kind, count in {**planted, "all": planted.total()}.items():
        print(f"{kind}: {count:,} planted, {changing[kind]:,} change a result, {named[kind]:,} named")
    print(f"Of those that leave a model that runs: {changing['silent']:,} change a result, {named['silent']:,} named")
    return named["all"] < LEAST_NAMED * changing["all"]


if __name__ == "__main__":
    sys.exit(main())

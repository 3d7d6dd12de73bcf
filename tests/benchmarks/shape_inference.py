"""The inferred shapes of random nodes of every op, against those that onnxruntime computes.

Arguments: how many nodes of each op, and then the ops to try if not all.
"""

import multiprocessing
import sys
from collections import Counter

from tests.shape_sweep.draw import MAKERS
from tests.shape_sweep.sweep import Trial, false_beliefs


def try_seeds(op_type, seeds, pipe):
    for seed in seeds:
        trial = Trial(op_type, seed)
        pipe.send(false_beliefs(trial.model, trial.feeds))


def outcomes(op_type, count):
    """Some empty tensors kill the runtime's process. That counts as a refusal, and another process goes on."""
    found = []
    while len(found) < count:
        receiver, sender = multiprocessing.Pipe(duplex=False)
        arguments = op_type, range(len(found), count), sender
        worker = multiprocessing.get_context("fork").Process(target=try_seeds, args=arguments)
        worker.start()
        sender.close()
        try:
            while len(found) < count:
                found.append(receiver.recv())
        except EOFError:
            worker.join()
            found.append(None if worker.exitcode < 0 else ["The trial raised an exception."])
        worker.join()
    return found


def main(count="1000", *op_types):
    totals, never_run = Counter(), []
    for op_type in op_types or sorted(MAKERS):
        found = outcomes(op_type, int(count))
        ran, wrong = sum(each is not None for each in found), [seed for seed, each in enumerate(found) if each]
        totals.update(ops=min(ran, 1), ran=ran, wrong=len(wrong))
        if not ran:
            never_run.append(op_type)
        if wrong:
            print(f"{op_type}: {len(wrong)} of {ran} wrong, at seeds {wrong[:8]}. {found[wrong[0]][0]}", flush=True)
    print(f"{totals['ran']:,} nodes of {totals['ops']} ops ran, and {totals['wrong']} were inferred wrongly.")
    print("The runtime ran none of:", *never_run)
    return totals["wrong"] > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Spares a suite the time of autotuning. Tilekern and Triton draw the same config for the same kernel and key."""

import math
import random


def _launch_once(launch, **_):
    launch()
    return [1.0, 1.0, 1.0]


def install():
    from triton.runtime.autotuner import Autotuner

    prune = Autotuner.prune_configs

    def draw(tuner, kwargs):
        configs = list(prune(tuner, kwargs))
        if kwargs.get("warmup", True):
            return configs
        given = tuner.nargs | kwargs
        key = [value for name in tuner.keys if isinstance(value := given.get(name), int)]
        random.Random(f"{tuner.base_fn.__name__} {key}").shuffle(configs)
        tuner.do_bench, args = _launch_once, list(tuner.nargs.values())
        fitting = (each for each in configs if math.isfinite(tuner._bench(*args, config=each, **kwargs)[0]))
        return [next(fitting, configs[0])]

    Autotuner.prune_configs = draw

"""Triton's decorators and launch syntax. Nothing is timed: an autotuned kernel takes the config that the user chose."""

import os

import _host
import triton

_captures = []
knobs_in_use = []


def start_capture():
    """Gives the list that launches go into from now on, as functions that make them."""
    _captures.append([])
    return _captures[-1]


def end_capture():
    _captures.pop()


def is_capturing():
    return bool(_captures)


def _with_knobs(named):
    """Adds the options that the script has chosen through Triton's knobs or their variables."""
    language, runtime = triton.knobs.language, triton.knobs.runtime
    options = {} if language.fp32_default is None else {"default_dot_input_precision": language.fp32_default}
    options.update({} if language.default_fp_fusion else {"enable_fp_fusion": False})
    options.update(named)
    options.update({"enable_fp_fusion": False} if language.force_disable_fp_fusion else {})
    options.update({"debug": True} if runtime.debug else {})
    return options


def _launch(kernel, grid, named, missing):
    if knobs_in_use or os.environ.by_script:
        named = named if _host.is_unknown(isinstance(named, dict)) else _with_knobs(named)
    if not _captures:
        _host.launch(kernel, grid, named, missing)
        return
    # A graph keeps the addresses and the grid as they are now.
    named = {name: value[...] if _host.is_tensor(value) else value for name, value in named.items()}
    grid = grid(named) if callable(grid) else grid
    _captures[-1].append(lambda: _host.launch(kernel, grid, dict(named), missing))


def _by_name(kernel, args, kwargs):
    names = _host.parameter_names(kernel)
    if len(args) > len(names):
        raise TypeError(f"'{kernel.__name__}' takes {len(names)} arguments, but the launch gives {len(args)}")
    named = dict(zip(names, args))
    for name in kwargs:
        if name in named:
            raise TypeError(f"the launch of '{kernel.__name__}' gives '{name}' twice")
    return {**named, **kwargs, **_host.overrides(kernel)}


def _is_like(value, earlier, declared):
    """Whether an argument has the type that a signature declares, or else the type of the one that was compiled for."""
    if _host.is_unknown([value, earlier]):
        return True  # The launch says so itself.
    if declared == "constexpr":
        return value == earlier
    if declared is not None:
        return _host.type_name(value) == declared or not isinstance(declared, str)
    return _host.type_name(value) == _host.type_name(earlier) and (_host.is_tensor(value) or earlier != 1 or value == 1)


class CompiledKernel:
    """What a launch or `warmup` gives. It can be launched again."""

    def __init__(self, kernel, named, types=None):
        self._types = types or {}
        self._kernel = kernel
        self._named = named

    def __getitem__(self, grid):
        def launch(*args, stream=None):
            names = _host.parameter_names(self._kernel)
            if len(args) != len(names):
                names = _host.run_time_parameter_names(self._kernel)
            # Its constants and types are those that it was compiled with, whatever it is given.
            run_time = _host.run_time_parameter_names(self._kernel)
            given = {name: value for name, value in zip(names, args) if name in run_time}
            for name, value in given.items():
                if not _is_like(value, self._named.get(name), self._types.get(name)):
                    _host.guess(f"'{name}' is given another type or constant than the kernel was compiled for")
            named = {**self._named, **given, **_host.overrides(self._kernel)}
            _launch(self._kernel, grid, named, None)

        return launch

    def __getattr__(self, name):
        # Scripts size their grids by these two, and any positive value should give a right result.
        if name in ("n_regs", "shared"):
            _host.assume("the script asks what a compiled kernel uses, and is told 32 registers and 1 KiB shared")
            return _host.resources()[name == "shared"]
        if name == "_init_handles":
            return lambda: None
        if name == "metadata":
            return self
        if name in ("num_warps", "num_stages"):
            return self._named.get(name, 4 if name == "num_warps" else 3)
        if name == "name":
            return self._kernel.__name__
        return _host.unknown(f"'{name}' of a compiled kernel is not known while host code is followed")


class Launchable:
    """A kernel, or a decorator around one. A decorator adds arguments in `_complete` and passes them on."""

    def __init__(self, fn):
        self.fn = fn
        self.base_fn = fn.base_fn if isinstance(fn, Launchable) else fn

    def __getitem__(self, grid):
        return lambda *args, **kwargs: self.run(*args, grid=grid, warmup=False, **kwargs)

    def __getattr__(self, name):
        if name == "arg_names":
            return _host.parameter_names(self.base_fn)
        if isinstance(self.fn, Launchable) or name == "__name__":
            return getattr(self.fn, name)
        return _host.unknown(f"'{name}' of the kernel '{self.base_fn.__name__}' is not followed")

    def run(self, *args, grid, warmup=False, **kwargs):
        named = _by_name(self.base_fn, args, kwargs)
        missing = None
        layer = self
        while isinstance(layer, Launchable):
            unknown = layer._complete(named, kwargs)
            missing = unknown if _host.is_unknown(unknown) else missing
            named.update(_host.overrides(self.base_fn))
            layer = layer.fn
        if not warmup:
            _launch(self.base_fn, grid, named, missing)
        return CompiledKernel(self.base_fn, named)

    def warmup(self, *args, grid=None, **kwargs):
        return self.run(*args, grid=grid, warmup=True, **kwargs)

    def _complete(self, named, kwargs):
        """Gives an unknown value if that stands for arguments which it could not add."""
        return None


class Config:
    def __init__(self, kwargs, num_warps=4, num_stages=3, num_ctas=1, maxnreg=None, pre_hook=None, **hints):
        self.kwargs = kwargs
        self.num_warps = num_warps
        self.num_stages = num_stages
        self.num_ctas = num_ctas
        self.maxnreg = maxnreg
        self.pre_hook = pre_hook

    def all_kwargs(self):
        values = {**self.kwargs, "num_warps": self.num_warps, "num_stages": self.num_stages}
        if self.num_ctas != 1:
            values["num_ctas"] = self.num_ctas
        if self.maxnreg is not None:
            values["maxnreg"] = self.maxnreg
        return values

    def __str__(self):
        return ", ".join([f"{name}={value!r}" for name, value in self.all_kwargs().items()])


class Autotuner(Launchable):
    def __init__(self, fn, configs, key, prune_configs_by, reset_to_zero, hooks, restore_value):
        Launchable.__init__(self, fn)
        self.configs = configs if _host.is_unknown(configs) else list(configs or [Config({})])
        self.keys = key
        self.cache = {}
        self._prune = (prune_configs_by or {}).get("early_config_prune")
        self._reset_to_zero = reset_to_zero or []
        self._hooks = hooks
        self._restore_value = restore_value or []

    def _candidates(self, named, kwargs):
        if _host.is_unknown(self.configs) or not (_host.is_unknown(self._prune) or callable(self._prune)):
            return self.configs
        positional = {name: value for name, value in named.items() if name not in kwargs}
        pruned = self._prune if _host.is_unknown(self._prune) else self._prune(self.configs, positional, **kwargs)
        if _host.is_unknown(pruned):
            reason = f"all of this kernel's configs are offered, as pruning is not followed: {_host.cause(pruned)}"
            _host.remark(reason)
            _host.guess(reason)
            return self.configs
        pruned = list(pruned)
        if not pruned:
            raise RuntimeError(f"pruning leaves '{self.base_fn.__name__}' no config")
        return pruned

    def _complete(self, named, kwargs):
        configs = self._candidates(named, kwargs)
        if _host.is_unknown(configs):
            self.best_config = Config(_host.overrides(self.base_fn))
            return _host.first_unknown(configs)
        config = configs[_host.choose_config(self.base_fn, configs)]
        overrides = _host.overrides(self.base_fn)
        changed = {name: overrides.get(name, value) for name, value in config.kwargs.items()}
        self.best_config = Config(changed, config.num_warps, config.num_stages, config.num_ctas, config.maxnreg)
        named.update({**self.best_config.all_kwargs(), **overrides})
        if self._hooks and len(configs) > 1:
            _host.guess("the hooks that triton.autotune calls around each trial are not followed")
        # Triton clears these after it has timed the configs, which it does once for each key.
        if self._reset_to_zero and len(configs) > 1:
            key = repr([named.get(name) for name in self.keys])
            for name in self._reset_to_zero if key not in self.cache else []:
                named[name].zero_()
            self.cache[key] = config
        if config.pre_hook is not None:
            config.pre_hook(named)
        return None


class Heuristics(Launchable):
    def __init__(self, fn, values):
        Launchable.__init__(self, fn)
        self.values = values

    def _complete(self, named, kwargs):
        if _host.is_unknown(self.values):
            return _host.first_unknown(self.values)
        overrides = _host.overrides(self.base_fn)
        for name, compute in self.values.items():
            if name not in overrides:
                named[name] = compute(named)
        return None


def autotune(
    configs,
    key=(),
    prune_configs_by=None,
    reset_to_zero=None,
    restore_value=None,
    pre_hook=None,
    post_hook=None,
    warmup=None,
    rep=None,
    use_cuda_graph=False,
    do_bench=None,
    cache_results=False,
    **options,
):
    return lambda fn: Autotuner(fn, configs, key, prune_configs_by, reset_to_zero, pre_hook or post_hook, restore_value)


def heuristics(values):
    return lambda fn: Heuristics(fn, values)


class _Source:
    def __init__(self, fn, signature, constexprs=None, attrs=None):
        names = _host.parameter_names(fn)
        self.fn = fn
        self.signature = signature
        self.constants = {
            names[key[0]] if isinstance(key, tuple) else key: value for key, value in (constexprs or {}).items()
        }
        self.aligned = [
            names[key[0]] for key, facts in (attrs or {}).items() if ["tt.divisibility", 16] in map(list, facts)
        ]


def _launch_from_types(source, named):
    reason = "triton.compile gives only the types of the arguments"
    types = {name: f"{kind}:16" if name in source.aligned else kind for name, kind in source.signature.items()}
    unknown = {name: _host.unknown_of_type(kind, reason) for name, kind in types.items() if name not in named}
    _host.launch(source.fn, _host.unknown(reason), {**named, **unknown, **_host.overrides(source.fn)}, None)


def compile_op(src, target=None, options=None):
    named = {**src.constants, **(options or {})}
    _host.unless_launched(lambda: _launch_from_types(src, named))
    return CompiledKernel(src.fn, named, src.signature)


@_host.module("triton.compiler")
class compiler:
    ASTSource = _Source
    compile = compile_op

    @_host.module("triton.compiler.compiler")
    class compiler:
        ASTSource = _Source
        compile = compile_op


def launcher(kernel, grid):
    return Launchable(kernel)[grid]


def _tuners(kernel):
    inner = _tuners(kernel.fn) if isinstance(kernel, Launchable) else []
    return [kernel, *inner] if isinstance(kernel, Autotuner) else inner


def configs_of(kernel):
    return [(str(config), dict(config.all_kwargs())) for tuner in _tuners(kernel)[:1] for config in tuner.configs]


def tuning_of(kernel):
    """The members of TuningRules, in order."""
    tuners = _tuners(kernel)
    return (
        [name for tuner in tuners for name in tuner.keys],
        [name for tuner in tuners for name in tuner._reset_to_zero],
        [name for tuner in tuners for name in tuner._restore_value],
        any([tuner._hooks or config.pre_hook for tuner in tuners for config in tuner.configs]),
        any([tuner._prune is not None for tuner in tuners]),
    )

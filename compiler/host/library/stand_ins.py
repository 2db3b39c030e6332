"""Modules that scripts use around their launches and that change no tensor."""

import _host
import _tilekern


def _expect(holds, what):
    if holds is not True:
        _host.may_fail(f"{what} is not known to be valid")


class _Inert:
    """Takes any call or `with`, and leaves a function that it decorates as it is. Any other attribute is a doubt."""

    def __init__(self, *args, **kwargs):
        self.is_inert = True

    def __getattr__(self, name):
        if not name.startswith("__"):
            _host.may_fail(f"the attribute '{name}' is not followed")
        return self

    def __call__(self, *args, **kwargs):
        return args[0] if len(args) == 1 and not kwargs and callable(args[0]) else self

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        return False


class _Stream(_Inert):
    def write(self, text):
        _expect(_host.is_unknown(text) or isinstance(text, str), "what is written")

    def flush(self):
        pass


class _Marks:
    def __getattr__(self, name):
        return _Inert()


def _clock():
    return _host.unknown_number("the time is not known while host code is followed")


def _log(message, *args, exc_info=None, stack_info=False, stacklevel=1, extra=None):
    pass


def _set_level(level):
    _expect(isinstance(level, int) or level in ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"), "this level")


class _Logger(_Inert):
    """Also a handler."""

    debug = info = warning = error = critical = exception = staticmethod(_log)
    setLevel = staticmethod(_set_level)

    def addHandler(self, handler):
        pass

    def setFormatter(self, formatter):
        pass


@_host.module("logging")
class logging:
    DEBUG, INFO, WARNING, ERROR, CRITICAL = 10, 20, 30, 40, 50
    StreamHandler, Formatter = _Logger, _Inert
    debug = info = warning = error = _log

    def getLogger(name=None):
        _expect(name is None or isinstance(name, str), "this logger's name")
        return _Logger()

    def basicConfig(*, level=0, format="", datefmt=None, stream=None, force=False, **options):
        _set_level(level)
        _expect(not options and (not format or "%(" in format), "this configuration")


def _filter_warnings(action, *args, **kwargs):
    if action == "error":
        _host.guess("warnings that are made errors are not followed")
    _expect(action in ("ignore", "always", "default", "module", "once"), "this filter")


@_host.module("warnings")
class warnings:
    filterwarnings = simplefilter = _filter_warnings
    catch_warnings = _Inert

    def warn(message, category=None, stacklevel=1, source=None):
        pass


@_host.module("gc")
class gc:
    def collect(generation=2):
        _expect(generation in (0, 1, 2), "this generation")


@_host.module("time")
class time:
    time = perf_counter = monotonic = time_ns = perf_counter_ns = _clock

    def sleep(seconds):
        _expect(seconds >= 0, "this time")


class _Environment:
    """It holds only what every machine and the script set, so that a script gives one repro everywhere."""

    def __init__(self):
        self.by_script = {}

    def copy(self):
        everywhere = {key: _host.unknown(f"the environment variable {key} is not known") for key in ("HOME", "PATH")}
        return {**everywhere, **self.by_script}

    def __contains__(self, key):
        if key not in self.copy():
            _host.assume(f"the script is told that the environment variable {key} is not set")
        return key in self.copy()

    def get(self, key, default=None):
        return self[key] if key in self else default

    def __getitem__(self, key):
        return self.copy()[key]

    def __setitem__(self, key, value):
        self.by_script[key] = value

    def __delitem__(self, key):
        del self.by_script[key]

    def __iter__(self):
        return iter(self.copy())

    def __len__(self):
        return len(self.copy())

    def __getattr__(self, name):
        return getattr(self.copy() if name in ("keys", "values", "items") else self.by_script, name)


@_host.module("os")
class os:
    environ = _Environment()

    def getenv(key, default=None):
        return os.environ.get(key, default)

    def _exit(status):
        exit(status)


@_host.module("sys")
class sys:
    argv = ["script.py"]
    path = [_host.unknown("sys.path is not known")]
    modules = _host.unknown("sys.modules is not known")
    platform = "linux"
    version_info = (3, 12, 0, "final", 0)
    maxsize = 2**63 - 1
    stdout = stderr = _Stream()

    def exit(status=None):
        exit(status)


class _Random:
    """Gives Python's numbers. Without a seed, they are those of the seed 0."""

    def __init__(self, seed=None):
        self.seed(seed)

    def seed(self, seed=None):
        if seed is not None and not isinstance(seed, int):
            _host.guess("only an integer is followed as the seed of the random module")
        self._is_seeded = seed is not None
        self._next_word = _host.twister(abs(seed) if isinstance(seed, int) else 0)

    def getrandbits(self, k):
        if k < 0:
            raise ValueError("the number of bits cannot be negative")
        if not self._is_seeded:
            _host.assume("the script does not seed the random module, so the seed is 0")
        return sum([self._next_word() >> max(0, at + 32 - k) << at for at in range(0, k, 32)])

    def random(self):
        return (self.getrandbits(27) * 2**26 + self.getrandbits(26)) / 2**53

    def uniform(self, a, b):
        return a + (b - a) * self.random()

    def randrange(self, *bounds):
        span = range(*bounds)
        if not span:
            raise ValueError("there is no number to choose from")
        while (position := self.getrandbits(len(span).bit_length())) >= len(span):
            pass
        return span[position]

    def randint(self, a, b):
        return self.randrange(a, b + 1)

    def choice(self, items):
        return items[self.randrange(len(items)) if len(items) else 0]

    def choices(self, population, weights=None, *, cum_weights=None, k=1):
        if weights is not None or cum_weights is not None:
            return self.__getattr__("choices with weights")
        return [population[int(self.random() * len(population))] for _ in range(k)]

    def shuffle(self, items):
        for i in range(len(items) - 1, 0, -1):
            j = self.randrange(i + 1)
            items[i], items[j] = items[j], items[i]

    def sample(self, population, k):
        count = len(population)
        if not 0 <= k <= count:
            raise ValueError("the sample is larger than the population, or negative")
        # From a population that is large for its sample, Python draws positions until they differ.
        if count > 21 + (4 ** (((3 * k - 1).bit_length() + 1) // 2) if k > 5 else 0):
            drawn = {}
            while len(drawn) < k:
                drawn[self.randrange(count)] = None
            return [population[position] for position in drawn]
        items = list(population)
        for last in range(count - 1, count - 1 - k, -1):
            j = self.randrange(last + 1)
            items[last], items[j] = items[j], items[last]
        return items[count - k :][::-1]

    def __getattr__(self, name):
        _host.guess(f"random.{name} is not followed")
        return _host.unknown(f"random.{name} is not followed")


@_host.module("random")
class random:
    Random = _Random
    _shared = _Random()
    seed, getrandbits, random, uniform = _shared.seed, _shared.getrandbits, _shared.random, _shared.uniform
    randrange, randint, choice, choices = _shared.randrange, _shared.randint, _shared.choice, _shared.choices
    shuffle, sample = _shared.shuffle, _shared.sample


class _Raises:
    def __init__(self, expected=Exception, match=None):
        self._expected = expected
        self._pattern = match
        self.value = _host.unknown("what pytest.raises has caught is not followed")

    def __enter__(self):
        return self

    def __exit__(self, kind, exception, traceback):
        if exception is None:
            _host.unchecked("the script expects an error here, and following it gives none")
        elif self._pattern is not None and not _is_plainly_within(self._pattern, str(exception)):
            _host.unchecked("whether the error's words match the script's pattern is not followed")
        return exception is not None and isinstance(exception, self._expected)


def _is_plainly_within(pattern, text):
    return isinstance(pattern, str) and pattern in text and not any([sign in pattern for sign in "\\^$*+?()[]{}"])


@_host.module("pytest")
class pytest:
    mark, fixture = _Marks(), _Inert()
    raises = _Raises

    def param(*values, **marks):
        return values[0] if len(values) == 1 else values

    def skip(reason="", **options):
        raise RuntimeError(f"the test skips itself: {reason}")

    def fail(reason="", **options):
        raise AssertionError(reason)

    xfail = skip


def _copy(value, copies):
    """`copies` is None for a shallow copy, and else has each object that has been copied, with its copy."""
    if value is None or isinstance(value, (bool, int, float, str, range)):
        return value
    for original, made in copies or ():
        if original is value:
            return made

    def part(item):
        return item if copies is None else _copy(item, copies)

    if _host.is_tensor(value):
        made = value.detach() if copies is None else _copy_with_storage(value, copies)
        made.requires_grad = value.requires_grad
    elif type(value) in (list, tuple, set, _tilekern.torch_size()):
        made = type(value)([part(item) for item in value])
    elif isinstance(value, dict):
        made = value.copy()
        made.update({key: part(item) for key, item in value.items()})
    else:
        _host.guess("copying this object is not followed")
        return _host.unknown("copying this object is not followed")
    if copies is not None:
        copies.append((value, made))
    return made


def _copy_with_storage(tensor, copies):
    """A view stays a view, of a copy of all its memory."""
    whole = _host.whole_storage(tensor)
    earlier = [made for original, made in copies if _host.is_tensor(original) and _is_same_memory(original, whole)]
    if earlier and earlier[0].dtype != tensor.dtype:
        raise NotImplementedError("copying two types of view of one tensor is not followed")
    memory = earlier[0] if earlier else whole.detach().clone()
    return memory.detach().as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def _is_same_memory(tensor, whole):
    return _host.whole_storage(tensor).data_ptr() == whole.data_ptr()


@_host.module("copy")
class copy:
    def copy(value):
        return _copy(value, None)

    def deepcopy(value):
        return _copy(value, [])


class _Namespace:
    def __init__(self, **values):
        for name, value in values.items():
            setattr(self, name, value)


class _ArgumentParser:
    """Parses an empty command line."""

    def __init__(self, *args, **kwargs):
        self._values = {}

    def add_argument(self, *flags, default=None, action=None, dest=None, type=None, required=False, **options):
        flag = ([flag for flag in flags if flag.startswith("--")] or flags)[0]
        if default is None and action in ("store_true", "store_false"):
            default = action == "store_false"
        elif isinstance(default, str) and type is not None:
            default = type(default)
        if required or (not flag.startswith("-") and options.get("nargs") not in ("?", "*")):
            default = _host.unknown(f"the command-line argument '{flag}' has no default")
        self._values[dest or flag.lstrip("-").replace("-", "_")] = default

    def add_argument_group(self, *args, **kwargs):
        return self

    add_mutually_exclusive_group = add_argument_group

    def set_defaults(self, **values):
        self._values.update(values)

    def parse_args(self, args=None):
        return _host.unknown("parsing a list of arguments is not followed") if args else _Namespace(**self._values)

    def parse_known_args(self, args=None):
        return self.parse_args(args), []


@_host.module("argparse")
class argparse:
    ArgumentParser = _ArgumentParser
    Namespace = _Namespace


@_host.module("flag_gems.runtime")
class flag_gems_runtime:
    import torch

    torch_device_fn = torch.cuda
    device = _Namespace(name="cuda", vendor_name="nvidia")
